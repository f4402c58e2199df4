package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/bench/internal/baseline"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/proc"
	"github.com/teachclaw/substrate/bench/internal/workload"
	"github.com/teachclaw/substrate/ledger/audit"
)

const (
	scoreboardPath = "/api/internal/agent/scoreboard"
	eventsPath     = "/v1/events"
)

// A daemon is the real binary, with its default settings: tokens checked, every commit synced, rules on.
type daemon struct {
	*proc.Server
	data   string
	secret auth.Secret
	admin  *client.Client
}

// startDaemon serves the data directory of that name, which it makes if need be.
func (s *suite) startDaemon(name string, cores proc.Cores, args ...string) (_ *daemon, err error) {
	d := &daemon{data: filepath.Join(s.scratch, name)}
	address, err := proc.FreeAddress()
	if err != nil {
		return nil, err
	}
	if s.profiles != "" {
		args = append(args, "--cpu-profile", filepath.Join(s.profiles, name+".prof"))
	}
	d.Server, err = proc.Start(cores, address, load.Request(nil, "/readyz", "", nil),
		s.binary, append([]string{"serve", "--data", d.data, "--listen", address}, args...)...)
	if err != nil {
		return nil, err
	}
	if d.secret, err = auth.ReadSecret(d.data); err == nil {
		d.admin, err = client.New(address, d.token(auth.Admin, ""))
	}
	if err != nil {
		return nil, errors.Join(err, d.Stop())
	}
	return d, nil
}

// startWithRules starts a daemon on all the cores, with the built-in rules on or off.
func (s *suite) startWithRules(name string, enabled bool) (*daemon, error) {
	settings := filepath.Join(s.scratch, name+".yaml")
	if err := os.WriteFile(settings, fmt.Appendf(nil, "judges: {rules: {enabled: %t}}", enabled), 0o600); err != nil {
		return nil, err
	}
	return s.startDaemon(name, s.all, "--config", settings)
}

func (d *daemon) token(role auth.Role, agent string) string {
	token, err := d.secret.Mint(auth.Grant{Role: role, Agent: agent, Expires: time.Now().Add(time.Hour)})
	if err != nil {
		panic(err) // Every grant here is valid.
	}
	return token
}

func (d *daemon) sync() error {
	_, err := d.admin.Sync(context.Background())
	return err
}

func (d *daemon) get(path, token string) ([]byte, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+d.Address+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, body)
	}
	return body, err
}

func (d *daemon) record(events []byte) error {
	conn, err := load.Dial(d.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Do(load.Request(nil, eventsPath, d.token(auth.Admin, ""), events))
}

// size returns the number of records in the ledger.
func (d *daemon) size() (int, error) {
	var proof audit.Consistency
	err := d.admin.Do(context.Background(), http.MethodGet, "/v1/audit/consistency", map[string][]string{"from": {"1"}}, nil, &proof)
	return int(proof.Size), err
}

// fill gives agents an identity and five weeks of events, so that the ledger has
// at least so many records. One event in three is a turn, which the rules judge.
func (d *daemon) fill(agents, records int) error {
	conn, err := load.Dial(d.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	token := d.token(auth.Admin, "")
	var body, request []byte
	for agent := range agents {
		body = append(body, workload.Identity(agent)...)
	}
	if err := d.record(body); err != nil {
		return err
	}
	const span, batch = 35 * 24 * time.Hour, 500
	source, start, step := workload.New(agents), time.Now().Add(-span), span/time.Duration(records+batch)
	for sent := 0; sent < records; sent += batch {
		body = source.Batch(body[:0], workload.Mixed, batch, start.Add(time.Duration(sent)*step), step)
		request = load.Request(request[:0], eventsPath, token, body)
		if err := conn.Do(request); err != nil {
			return err
		}
	}
	return errors.Join(d.sync(), d.sync()) // The second gives each value a prev.
}

// baselineCommand makes this program one of the servers that it compares with.
const baselineCommand = "baseline"

func serveBaseline(args []string) error {
	switch {
	case len(args) == 3 && args[0] == "bare":
		return baseline.Bare(args[1], args[2])
	case len(args) == 2 && args[0] == "model":
		return http.ListenAndServe(args[1], standIn)
	case len(args) == 4 && args[0] == "proxy":
		return baseline.Proxy(args[1], args[2], args[3])
	case len(args) == 5 && args[0] == "sql":
		secret, err := auth.ReadSecret(args[3])
		if err != nil {
			return err
		}
		return baseline.SQL(args[1], args[2], secret, workload.Agent(0), []byte(args[4]))
	}
	return errors.New("the benchmark starts its baselines by itself")
}

func startBaseline(cores proc.Cores, probe []byte, kind string, args ...string) (*proc.Server, error) {
	address, addressErr := proc.FreeAddress()
	self, selfErr := os.Executable()
	if err := errors.Join(addressErr, selfErr); err != nil {
		return nil, err
	}
	return proc.Start(cores, address, probe, self, append([]string{baselineCommand, kind, address}, args...)...)
}

// startSQL starts the SQL baseline on a new database. It takes the daemon's tokens.
func (s *suite) startSQL(name string, cores proc.Cores, d *daemon, scoreboard []byte) (*proc.Server, error) {
	probe := load.Request(nil, scoreboardPath, d.token(auth.Agent, workload.Agent(0)), nil)
	return startBaseline(cores, probe, "sql", filepath.Join(s.scratch, name+".sqlite"), d.data, string(scoreboard))
}

// startNginx serves files, and returns nil if nginx is not installed.
func (s *suite) startNginx(files string, probe []byte) (*proc.Server, error) {
	return s.startNginxWith(s.serverCores, probe, func(address string) string { return fmt.Sprintf("server { listen %s; root %s; }", address, files) })
}

// startNginxWith takes the directives of a server at an address.
func (s *suite) startNginxWith(cores proc.Cores, probe []byte, server func(address string) string) (*proc.Server, error) {
	program, err := exec.LookPath("nginx")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/nginx"); err != nil {
			return nil, nil
		}
	}
	address, err := proc.FreeAddress()
	if err != nil {
		return nil, err
	}
	config, own := filepath.Join(s.scratch, "nginx.conf"), filepath.Join(s.scratch, "nginx")
	// Under root its workers are another user, who must reach the files.
	if err := errors.Join(os.Chmod(s.scratch, 0o711), os.MkdirAll(own, 0o755), os.WriteFile(config, []byte(baseline.NginxConfig(server(address), own, cores.Count())), 0o600)); err != nil {
		return nil, err
	}
	return proc.Start(cores, address, probe, program, "-e", "stderr", "-c", config)
}
