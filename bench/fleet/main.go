// Fleet measures one fleet server under simulated sidecars, each with one agent, and prints a Markdown table.
//
// It starts a PostgreSQL of its own, unless -postgres names one, where it works in a
// schema that it drops at the end. The server runs in this process, and is reached
// over loopback with a new connection for each request.
package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

// A volume is how many of each an agent has, in a day or a shipment.
type volume struct{ verdicts, snapshots int }

const (
	inFlight = 64
	reads    = 5
)

func main() {
	postgres := flag.String("postgres", "", "a PostgreSQL `URL` (default: start one, with Debian's pg_virtualenv)")
	agents := flag.Int("agents", 10_000, "sidecars, each with one agent")
	var perDay volume
	flag.IntVar(&perDay.verdicts, "verdicts", 4, "pieces of evidence on each day of an agent's history")
	flag.IntVar(&perDay.snapshots, "snapshots", 2, "snapshots on each day of an agent's history")
	flag.Parse()
	if *agents < 1 || perDay.snapshots < 1 || perDay.verdicts < 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, *postgres, *agents, perDay)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	ctx      context.Context
	out      io.Writer
	db       *pgx.Conn
	url      string
	auditor  string
	http     http.Client
	sidecars []*sidecar
}

func run(ctx context.Context, out io.Writer, postgres string, agents int, perDay volume) (err error) {
	if postgres == "" {
		var stop func() error
		if postgres, stop, err = startPostgres(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, stop()) }()
	}
	address, err := url.Parse(postgres)
	if err != nil || address.Scheme == "" {
		return errors.New("-postgres must be like postgres://USER:PASSWORD@HOST:5432/DATABASE")
	}
	schema, query := "substrate_bench_"+strings.ToLower(rand.Text()[:8]), address.Query()
	query.Set("search_path", schema)
	address.RawQuery = query.Encode()
	b := &bench{ctx: ctx, out: out, http: http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	if b.db, err = pgx.Connect(ctx, address.String()); err != nil {
		return err
	}
	if _, err := b.db.Exec(ctx, "CREATE SCHEMA "+schema); err != nil {
		return err
	}
	defer func() {
		_, dropErr := b.db.Exec(context.Background(), "DROP SCHEMA "+schema+" CASCADE")
		err = errors.Join(err, dropErr)
	}()

	server, err := fleet.Open(ctx, fleet.Options{Postgres: address.String()})
	if err != nil {
		return err
	}
	defer server.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- server.Serve(serving, listener) }()
	defer func() {
		stop()
		err = errors.Join(err, <-served)
	}()

	b.url, b.sidecars = "http://"+listener.Addr().String(), make([]*sidecar, agents)
	for i := range b.sidecars {
		if b.sidecars[i], err = newSidecar(i, server.Secret()); err != nil {
			return err
		}
	}
	if b.auditor, err = server.Secret().Mint(auth.Grant{Role: auth.Auditor, Expires: time.Now().Add(24 * time.Hour)}); err != nil {
		return err
	}
	return b.measure(perDay)
}

func (b *bench) measure(perDay volume) error {
	zone, err := event.Zone(zoneName)
	if err != nil {
		return err
	}
	var settings string
	if err := b.db.QueryRow(b.ctx, `SELECT format('PostgreSQL %s, fsync %s, synchronous_commit %s, shared_buffers %s', current_setting('server_version'),
		current_setting('fsync'), current_setting('synchronous_commit'), current_setting('shared_buffers'))`).Scan(&settings); err != nil {
		return err
	}
	agents := len(b.sidecars)
	fmt.Fprintf(b.out, "%d simulated sidecars, %d days each, with %d verdicts and %d snapshots a day. %s.\n\n| Measure | Result | |\n|---|---|---|\n",
		agents, historyDays, perDay.verdicts, perDay.snapshots, settings)

	now := time.Now().In(zone)
	took, err := b.ship(func(i int) ([]byte, error) { return b.sidecars[i].history(now, perDay) })
	if err != nil {
		return err
	}
	fmt.Fprintf(b.out, "| Load the history | %.1f s | making it included |\n", took.Seconds())

	if err := b.timeRound("One sync, every child in a lesson", (*sidecar).sync, now.Add(time.Second)); err != nil {
		return err
	}
	if err := b.timeRound("One sync, every child away", (*sidecar).heartbeat, now.Add(2*time.Second)); err != nil {
		return err
	}
	if err := b.timeReads(); err != nil {
		return err
	}
	return b.reportSizes(map[string]int{
		"agent_days": agents * historyDays, "agent_score_evidence": agents * (historyDays*perDay.verdicts + syncVerdicts),
		"agent_snapshots": agents * (historyDays*perDay.snapshots + 1), "fleet_logs": agents, "fleet_agents": agents,
	})
}

func (b *bench) request(method, path, token string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(b.ctx, method, b.url+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := b.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.300s", path, response.Status, answer)
	}
	return answer, err
}

// ship sends one shipment from each sidecar, and fails unless every one is taken.
func (b *bench) ship(body func(sidecar int) ([]byte, error)) (time.Duration, error) {
	senders, ctx := errgroup.WithContext(b.ctx)
	senders.SetLimit(inFlight)
	started := time.Now()
	for i := 0; i < len(b.sidecars) && ctx.Err() == nil; i++ {
		senders.Go(func() error {
			var r wire.Receipt
			content, err := body(i)
			if err == nil {
				content, err = b.request(http.MethodPost, wire.ShipmentsPath, b.sidecars[i].token, content)
			}
			if err == nil && (json.Unmarshal(content, &r) != nil || r.Outcome != wire.Taken) {
				err = fmt.Errorf("a shipment was not taken: %s", content)
			}
			b.sidecars[i].at = r.Position
			return err
		})
	}
	err := errors.Join(senders.Wait(), b.ctx.Err())
	return time.Since(started), err
}

// timeRound makes a shipment for each sidecar, and then times the sending of them all.
func (b *bench) timeRound(name string, pack func(*sidecar, time.Time) ([]byte, error), now time.Time) (err error) {
	bodies := make([][]byte, len(b.sidecars))
	for i, s := range b.sidecars {
		if bodies[i], err = pack(s, now); err != nil {
			return err
		}
	}
	took, err := b.ship(func(i int) ([]byte, error) { return bodies[i], nil })
	if err == nil {
		fmt.Fprintf(b.out, "| %s | %.1f s | %.0f shipments a second, of %.1f kB |\n", name, took.Seconds(), float64(len(bodies))/took.Seconds(), float64(len(bodies[0]))/1000)
	}
	return err
}

func (b *bench) timeReads() error {
	for _, path := range []string{"/v1/agents", "/ui/", "/v1/compare", "/ui/attribution", "/ui/agents/" + b.sidecars[0].AgentID, "/v1/fleet/logs"} {
		var times []time.Duration
		var answer []byte
		for range reads {
			started := time.Now()
			var err error
			if answer, err = b.request(http.MethodGet, path, b.auditor, nil); err != nil {
				return err
			}
			times = append(times, time.Since(started))
		}
		if path == "/v1/compare" {
			var c stat.Comparison
			if err := json.Unmarshal(answer, &c); err != nil || c.Fleet.Agents+c.Fleet.LeftOut != len(b.sidecars) {
				return errors.Join(err, fmt.Errorf("the comparison covers %d agents", c.Fleet.Agents+c.Fleet.LeftOut))
			}
		}
		slices.Sort(times)
		fmt.Fprintf(b.out, "| `GET %s` | %d ms | median of %d; the slowest took %d ms; %d kB |\n", path, times[reads/2].Milliseconds(), reads, times[reads-1].Milliseconds(), len(answer)/1000)
	}
	return nil
}

// reportSizes prints what a row takes on disk, and fails if a table lacks rows that were shipped.
func (b *bench) reportSizes(shipped map[string]int) error {
	for _, table := range []string{"fleet_logs", "fleet_agents", "agent_score_summary", "agent_days", "agent_score_evidence", "agent_snapshots"} {
		var rows, size int
		if err := b.db.QueryRow(b.ctx, `SELECT count(*), pg_total_relation_size($1) FROM `+table, table).Scan(&rows, &size); err != nil {
			return err
		}
		if want, known := shipped[table]; rows == 0 || known && rows != want {
			return fmt.Errorf("%s has %d rows, and %d were shipped", table, rows, want)
		}
		fmt.Fprintf(b.out, "| A row of `%s` | %d bytes | with indexes; %d rows |\n", table, size/rows, rows)
	}
	return nil
}
