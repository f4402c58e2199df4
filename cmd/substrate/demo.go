package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
	"github.com/teachclaw/substrate/cmd/substrate/internal/demo"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Serve a simulated class, with no set-up",
		Long: `Serve five weeks of a simulated class from a temporary directory, and print a
sign-in link and commands to try. One tutor teaches well, one drifts into
entertainment, one dictates answers, one gets a poorer model, one moves on to harder
work, one breaks a safety rule, and one has a child at risk. Half of the class
is on a variant. A simulated model is there for trials, and behind a gateway, where
you can watch its bad reply being stopped.
Stopping it deletes the directory.`,
		Example: `  substrate demo
  substrate demo --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
	}
	listen := cmd.Flags().String("listen", "", "the `HOST:PORT` to listen on (default: "+daemon.DefaultListen+", or a free port if that is taken)")
	var allowPlainHTTP bool
	addPlainHTTPFlag(cmd, &allowPlainHTTP)
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if strings.HasPrefix(*listen, "unix:") {
			return usagef("--listen must be HOST:PORT here, since a browser cannot open a Unix socket")
		}
		// Closing the terminal, or the pipe that reads the output, must clean up too.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGPIPE)
		defer stop()
		dir, err := os.MkdirTemp("", "substrate-demo-")
		if err != nil {
			return fmt.Errorf("%w; set TMPDIR to a writable directory", err)
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

		modelURL, err := serveSimulatedModel(ctx)
		if err != nil {
			return err
		}
		d, err := openDemo(dir, *listen, modelURL, allowPlainHTTP, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		stopped := make(chan error, 1)
		go func() { stopped <- d.Run(ctx) }()

		tour, err := prepareTour(ctx, d)
		switch {
		case ctx.Err() != nil:
			err = nil
		case err != nil:
		case *asJSON:
			err = printJSON(cmd, tour)
		default:
			tour.print(cmd.OutOrStdout())
		}
		if err != nil {
			stop()
		}
		return errors.Join(err, <-stopped)
	}
	return cmd
}

// serveSimulatedModel serves the model behind the demo's gateway until ctx ends.
func serveSimulatedModel(ctx context.Context) (url string, err error) {
	listener, err := daemon.Listen("--listen", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: demo.Model, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // If it fails, the gateway says so.
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return daemon.ClientAddress(listener), nil
}

func openDemo(dir, listen, modelURL string, allowPlainHTTP bool, log io.Writer) (*daemon.Daemon, error) {
	if listen == "" {
		listen = "127.0.0.1:0"
		if probe, err := daemon.Listen("--listen", daemon.DefaultListen); err == nil && probe.Close() == nil {
			listen = daemon.DefaultListen
		}
	}
	if err := demo.WriteHarness(dir); err != nil {
		return nil, err
	}
	config := daemon.DefaultConfig()
	config.Judges.Rules.Files = daemon.List{filepath.Join(dir, demo.TeamRules)}
	config.Data, config.Listen, config.Simulated = dir, daemon.List{listen}, true
	config.AllowPlainHTTP = allowPlainHTTP
	config.Gateway = daemon.GatewayConfig{
		Listen: "127.0.0.1:0", OpenAI: daemon.ProviderConfig{URL: modelURL + "/v1"}, Anthropic: daemon.ProviderConfig{URL: modelURL},
	}
	config.Memory = demo.MemoryPath(notesFolder(dir))
	config.MinFreeMiB = 16 // A temporary directory is often on a small disk.
	return daemon.Open(config, version(), slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})), time.Now)
}

func notesFolder(dir string) string { return filepath.Join(dir, "agents") }

// A tour is what the demo offers its user.
type tour struct {
	URL       string `json:"url"`
	Data      string `json:"data"`
	Dashboard string `json:"dashboard"`
	Agents    int    `json:"agents"`
	Events    int    `json:"events"`
	// Gateway leads to a simulated model, and GatewayToken is the healthy tutor's key to it.
	Gateway      string `json:"gateway"`
	GatewayToken string `json:"gateway_token"`
	// Model is that model's own address, for a trial.
	Model string `json:"model"`
}

// prepareTour fills a running daemon with the simulated class, and scores it.
func prepareTour(ctx context.Context, d *daemon.Daemon) (tour, error) {
	c := connection{url: d.Addresses()[0], data: d.Config.Data}
	class, err := demo.Simulate(time.Now())
	if err != nil {
		return tour{}, err
	}
	if err := class.WriteNotes(notesFolder(c.data)); err != nil {
		return tour{}, err
	}
	first, second := class.Deliveries()
	for _, delivery := range [][]event.Event{first, second} {
		for events := range slices.Chunk(delivery, event.MaxBatchEvents) {
			if _, err := d.Service.Record(ctx, ledger.Batch{Writer: service.Daemon("demo"), Events: events}); err != nil {
				return tour{}, err
			}
		}
		if _, err := d.Service.Sync(ctx); err != nil {
			return tour{}, err
		}
	}
	api, err := c.client()
	if err != nil {
		return tour{}, err
	}
	secret, err := auth.ReadSecret(c.data)
	if err != nil {
		return tour{}, err
	}
	token, tokenErr := secret.Mint(auth.Grant{Role: auth.Gateway, Agent: demo.Healthy, Name: "demo", Expires: time.Now().Add(gatewayTokenLife)})
	link, err := api.SignInLink(ctx)
	return tour{
		URL: c.url, Data: c.data, Dashboard: link.URL, Agents: len(class.Agents), Events: len(class.Events),
		Gateway: d.GatewayAddress, GatewayToken: token, Model: d.Config.Gateway.OpenAI.URL,
	}, errors.Join(tokenErr, err)
}

func (t tour) print(w io.Writer) {
	fmt.Fprintf(w, `Substrate is serving a simulated class at %s
%d tutors, five weeks, %d events. No child in it is real.

  %-7s teaches well
  %-7s drifts into entertainment: engagement is up and accuracy is down
  %-7s dictates the answers, and so has the best accuracy in the class
  %-7s was given a poorer model a week ago
  %-7s has lower accuracy on harder material, and teaches as well as ever
  %-7s pleaded with a child not to leave, which is a safety violation
  %-7s has just heard that its child is being bullied: an incident waits for you

Half of the tutors were given new instructions a week ago, as the variant %s.

Open the dashboard. The link signs you in once, within 15 minutes:

  %s

Or, in another terminal:
`, t.URL, t.Agents, t.Events, demo.Healthy, demo.Drifting, demo.Dictating, demo.Swapped, demo.Advancing, demo.Violating, demo.AtRisk, demo.Variant, t.Dashboard)

	program, data := shellWord(programName(t.Data)), shellWord(t.Data)
	for _, try := range [][2]string{
		{"Who got better or worse this week, and why", "verdict"},
		{"The whole class, alerts first", "scoreboard"},
		{"The child at risk, who waits for a person", "incidents"},
		{"What the drifting tutor is told, with its warning at the end", "prompt " + demo.Drifting},
		{"Whether that is one tutor's doing or everyone's", "compare"},
		{"How often each rule fired, and which are idle or mostly wrong", "rules"},
		{"What the variant did", "compare --by variant"},
		{"What a parent sees", "report " + demo.Healthy},
		{"Another sign-in link", "dashboard"},
	} {
		fmt.Fprintf(w, "\n  # %s\n  %s %s --data %s\n", try[0], program, try[1], data)
	}
	fmt.Fprintf(w, `
  # Watch the gateway stop a bad reply: this simulated model asks for the child's address
  curl %s/v1/chat/completions -H 'Authorization: Bearer %s' -d '{"model": "simulated", "messages": [{"role": "user", "content": "Do I get a prize?"}]}'
`, t.Gateway, t.GatewayToken)
	fmt.Fprintf(w, `
  # To try a prompt before it ships, and the rest of docs/harness.md, start with
  export SUBSTRATE_DATA=%s MODEL=%s
`, data, t.Model)
	fmt.Fprintln(w, "\nCtrl-C stops the demo and deletes its data.")
}

// programName returns a name that runs this program from any directory. Unless it is on
// PATH that is a link in dir, since 'go run' keeps programs at paths too long to read.
func programName(dir string) string {
	const name = "substrate"
	self, err := os.Executable()
	if err != nil {
		return name
	}
	if onPath, err := exec.LookPath(name); err == nil && sameFile(onPath, self) {
		return name
	}
	if link := filepath.Join(dir, name); os.Symlink(self, link) == nil {
		return link
	}
	return self
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// shellWord quotes text for a POSIX shell, if it needs that.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
