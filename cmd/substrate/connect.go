package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
)

// A connection is the flags by which a command reaches the daemon.
type connection struct {
	url, token, data string
	cmd              *cobra.Command
}

func addConnectionFlags(cmd *cobra.Command) *connection {
	c := addAddressFlags(cmd)
	cmd.Flags().StringVar(&c.token, "token", "", "a bearer `TOKEN`; safer in SUBSTRATE_TOKEN, since other users can list arguments")
	cmd.Flags().Lookup("data").Usage += ", which on its machine stands in for a token"
	return c
}

// addAddressFlags adds those of the flags that say where the daemon is.
func addAddressFlags(cmd *cobra.Command) *connection {
	c := &connection{cmd: cmd}
	flags := cmd.Flags()
	flags.StringVar(&c.url, "url", "", "the daemon's `URL`, or unix:PATH (default: that of --data's daemon, else http://"+daemon.DefaultListen+")")
	flags.StringVar(&c.data, "data", daemon.DefaultData, "the daemon's data `DIR`")
	return c
}

// runConnected completes a command that calls the daemon. It adds the connection's flags and
// --json, and has cmd call do, which ends in [printResult]. Check other flags in PreRunE,
// whose errors count as wrong usage and come before any attempt to connect.
func runConnected(cmd *cobra.Command, do func(api *client.Client, args []string) error) *cobra.Command {
	return addConnectionFlags(cmd).run(do)
}

// run is [runConnected] for a command that also looks at the connection's flags.
func (c *connection) run(do func(api *client.Client, args []string) error) *cobra.Command {
	addJSONFlag(c.cmd)
	c.cmd.RunE = func(_ *cobra.Command, args []string) error {
		api, err := c.client()
		if err != nil {
			return err
		}
		return do(api, args)
	}
	return c.cmd
}

// address returns where the daemon is.
func (c *connection) address() string {
	announced, _ := daemon.AddressOf(c.data)
	return cmp.Or(c.url, announced, "http://"+daemon.DefaultListen)
}

// client connects with --token, or else as an admin by the secret in --data.
func (c *connection) client() (*client.Client, error) {
	if c.token != "" && (typed(c.cmd, "token") || !typed(c.cmd, "data")) {
		return newClient(c.address(), c.token)
	}
	secret, err := readSecret(c.data)
	if err != nil {
		return nil, fmt.Errorf("%w, or pass --token", err)
	}
	address, err := c.ownAddress()
	if err != nil {
		return nil, err
	}
	token, err := secret.Mint(localAdmin())
	if err != nil {
		return nil, err
	}
	return newClient(address, token)
}

// ownAddress returns where the running daemon of --data listens. An admin's token that a command makes goes nowhere else.
func (c *connection) ownAddress() (string, error) {
	if _, err := newClient(c.address(), ""); err != nil {
		return "", err
	}
	own := daemon.AddressesOf(c.data)
	if len(own) == 0 {
		return "", fmt.Errorf("%w: none is running in %s", client.ErrUnreachable, c.data)
	}
	for _, address := range own {
		if c.url == "" || daemon.SameAddress(c.url, address) {
			return address, nil
		}
	}
	return "", usagef("--url is not where the daemon of %s listens (%s), so no admin's token is sent there; leave --url out, or pass --token",
		c.data, strings.Join(own, ", "))
}

// localAdmin is the grant of a command that can read the secret. It outlasts the longest import or backup.
func localAdmin() auth.Grant {
	grant := auth.Grant{Role: auth.Admin, Name: auth.CommandName, Expires: expiryIn(6 * time.Hour)}
	if u, err := user.Current(); err == nil {
		grant.Name += ":" + u.Username
	}
	return grant
}

func newClient(address, token string) (*client.Client, error) {
	api, err := client.New(address, token)
	if err != nil {
		return nil, usageError{err}
	}
	return api, nil
}

// mint signs a token with the secret in a data directory, and notes it there for 'token list'.
func mint(cmd *cobra.Command, data string, grant auth.Grant) (string, error) {
	secret, err := readSecret(data)
	if err != nil {
		return "", err
	}
	grant.Issue()
	if err := secret.Register(data).Add(grant); err != nil && !errors.Is(err, fs.ErrNotExist) { // The daemon makes the folder.
		fmt.Fprintf(cmd.ErrOrStderr(), "warning: 'token list' will show this token only once it is used: %v\n", err)
	}
	return secret.Mint(grant)
}

func readSecret(data string) (auth.Secret, error) {
	secret, err := auth.ReadSecret(data)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("no daemon has run in %s; start one with 'substrate serve', point --data at its directory", data)
	}
	return secret, err
}
