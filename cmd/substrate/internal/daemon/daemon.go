// Package daemon reads the settings, and builds from them a service and its server.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api"
	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake/otlp"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A Daemon is an open data directory and all that serves it.
type Daemon struct {
	Config  Config
	Version string
	Log     *slog.Logger

	Ledger   *ledger.Ledger
	Scores   *score.Keeper
	Composer *compose.Composer
	Service  *service.Service

	// GatewayAddress is where the gateway listens, in the form that a client takes, if it is on.
	GatewayAddress string

	server          *api.Server
	serveGateway    func(context.Context) error // nil if it is off
	listeners       []net.Listener
	gatewayListener net.Listener   // nil if the gateway is off, or its port is taken
	takenPorts      []string       // those that could not be opened
	closers         []func() error // run in reverse
}

// Open opens the data directory and the listeners. The caller may use the
// Daemon's parts, and must then call [Daemon.Run] or [Daemon.Close].
// now is the one clock that every part reads.
func Open(config Config, version string, log *slog.Logger, now func() time.Time) (*Daemon, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	d := &Daemon{Config: config, Version: version, Log: log}
	if err := d.build(now); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	d.warnOfSharedUser()
	d.warnOfSilence()
	d.announce()
	return d, nil
}

// build makes each part from those before it.
func (d *Daemon) build(now func() time.Time) error {
	c := &d.Config
	zone, _ := event.Zone(cmp.Or(c.Timezone, "UTC")) // Validate has checked it.
	rules, err := c.Judges.NewRules()
	if err != nil {
		return err
	}
	sources, err := c.puller(now, d.Log)
	if err != nil {
		return err
	}
	d.Composer, err = compose.New(compose.Options{
		MemoryPath: c.Memory, FileBudget: c.MemoryFileBudget, TotalBudget: c.MemoryTotalBudget, Rules: rules, Log: d.Log,
	})
	if err != nil {
		return err
	}
	d.closers = append(d.closers, d.Composer.Close)

	if err := d.openLedger(now); err != nil {
		return err
	}
	d.Scores, err = score.Open(d.Ledger, score.Options{
		Dir: c.Data, Zone: zone, Interval: c.SyncInterval, Pinned: c.Agent, Goodhart: c.Alerts.Goodhart, Log: d.Log,
		Health: func(agent string) score.Health { return d.Service.BoardHealth(agent) },
	})
	if err != nil {
		return err
	}
	d.closers = append(d.closers, d.Scores.Close)

	secret, err := auth.OpenSecret(c.Data)
	if err != nil {
		return err
	}
	tokens, err := auth.NewChecker(secret, c.PlatformTokens, now)
	if err != nil {
		return err
	}
	if err := d.listen(); err != nil {
		return err
	}
	judges, err := d.openJudges(rules)
	if err != nil {
		return err
	}
	d.Service, err = service.New(service.Options{
		Ledger: d.Ledger, Scores: d.Scores, Composer: d.Composer, Tokens: tokens, Judges: judges, Sources: sources,
		Dir:          c.Data,
		Zone:         zone,
		ZoneIsSet:    c.Timezone != "",
		SyncInterval: c.SyncInterval,
		TextMonths:   c.Retention.TextMonths,
		RemindAfter:  c.Incidents.RemindAfter,
		Check:        c.Check,
		Hidden:       c.HiddenDimensions,
		Traces:       otlp.Options{Dir: filepath.Join(c.Data, "waiting"), AgentAttributes: c.Traces.AgentAttributes, Rules: c.Traces.Scores, Log: d.Log},
		Review:       compose.ReviewOptions{Reasons: c.Review.Reasons, Describe: rules.Describe},
		Report:       c.reportPolicy(),
		TakenPorts:   d.takenPorts,
		EngineToken:  service.EngineToken{File: c.EngineTokenFile, Mode: c.EngineTokenMode, Agent: c.Agent},
		Log:          d.Log,
	})
	if err != nil {
		return err
	}
	d.Service.RecallHealth(context.Background())
	d.server = api.New(api.Options{Service: d.Service, Tokens: tokens, Version: d.Version, Log: d.Log, Simulated: c.Simulated})
	return errors.Join(d.openGateway(tokens), d.addWebhook(), d.addFleet(), d.recordIdentityFile())
}

func (d *Daemon) openLedger(now func() time.Time) (err error) {
	c := &d.Config
	d.Ledger, err = ledger.Open(c.Data, ledger.Options{
		Now: now, Dimensions: score.Dimensions(), OnlyAgent: c.Agent, MinFree: max(c.MinFreeMiB<<20, 1), Log: d.Log,
		LoadChanged: paceCollector,
	})
	if errors.Is(err, ledger.ErrLocked) {
		return fmt.Errorf("%w; stop the other daemon, or give this one another --data", err)
	}
	if err != nil {
		return err
	}
	d.closers = append(d.closers, d.Ledger.Close)
	paceCollector(ledger.Quiet, ledger.Quiet)
	if c.Agent != "" && slices.ContainsFunc(d.Ledger.Agents(), func(id string) bool { return id != c.Agent }) {
		return fmt.Errorf("%s holds other agents, so this daemon cannot be pinned with --agent; give it a --data of its own", c.Data)
	}
	return nil
}

// Run serves until ctx ends or the ledger stops, then closes the Daemon.
func (d *Daemon) Run(ctx context.Context) error {
	serving, stopServing := context.WithCancel(ctx)
	defer stopServing()
	// Workers outlive the server, because a request in progress may be waiting for one.
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()

	var workers sync.WaitGroup
	workers.Go(func() { d.Service.Run(working) })
	var ledgerErr error
	workers.Go(func() {
		select {
		case <-d.Ledger.Stopped():
			ledgerErr = d.Ledger.Err()
			stopServing()
		case <-working.Done():
		}
	})

	d.Log.Info("serving", "listen", d.Addresses(), "data", d.Config.Data, "version", d.Version,
		"records", d.Ledger.Size(), "agents", len(d.Ledger.Agents()))
	serveErr := d.serve(serving)
	stopWorking()
	workers.Wait()
	err := errors.Join(serveErr, ledgerErr, d.Close())
	if err == nil {
		d.Log.Info("stopped")
	}
	return err
}

// Close releases everything that the Daemon holds.
func (d *Daemon) Close() (err error) {
	for _, closer := range slices.Backward(d.closers) {
		err = errors.Join(err, closer())
	}
	d.closers = nil
	return err
}
