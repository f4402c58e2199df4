package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/gateway/scripted"
	"github.com/teachclaw/substrate/bench/internal/baseline"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/proc"
	"github.com/teachclaw/substrate/bench/internal/workload"
)

const (
	conversationBytes = 40 << 10
	openStreams       = 200
	callsDuringReads  = 20 // a second
)

// A gatewayDaemon has one agent, with notes, and a gateway to a model.
type gatewayDaemon struct {
	*daemon
	modelClient
	notes string
}

func (s *suite) startGateway(name, modelURL string) (*gatewayDaemon, error) {
	g := &gatewayDaemon{notes: filepath.Join(s.scratch, name+"-notes")}
	address, err := proc.FreeAddress()
	if err := errors.Join(err, os.Mkdir(g.notes, 0o755), os.WriteFile(filepath.Join(g.notes, "profile.md"), []byte(workload.Notes(4<<10)), 0o644)); err != nil {
		return nil, err
	}
	g.daemon, err = s.startDaemon(name, s.all, "--agent", workload.Agent(0), "--memory", g.notes, "--gateway", address, "--openai-url", modelURL+"/v1")
	if err != nil {
		return nil, err
	}
	g.modelClient = modelClient{address: address, token: g.daemon.token(auth.Gateway, workload.Agent(0))}
	if err := g.fill(1, 100); err != nil {
		return nil, errors.Join(err, g.Stop())
	}
	return g, nil
}

// gateway measures what the gateway adds to a call, with composing, guard and ledger all on.
func (s *suite) gateway() error {
	probe := load.Request(nil, "/v1/chat/completions", "", []byte("{}"))
	model, err := startBaseline(s.all, probe, "model")
	if err != nil {
		return err
	}
	defer model.Stop() //nolint:errcheck // The figures are in by then.
	g, err := s.startGateway("gateway", "http://"+model.Address)
	if err != nil {
		return err
	}
	defer g.Stop() //nolint:errcheck // As above.

	// The conversation is held through the gateway, so that each call has all of it to replay.
	var c conversation
	for len(c) < conversationBytes {
		message := childMessage()
		if _, _, err := g.call(c.request(scripted.Name, false, message)); err != nil {
			return err
		}
		c = c.after(message)
	}
	return errors.Join(s.addedLatency(g, model.Address, probe, c), s.readsDuringCalls(g, c), s.streamsHeldOpen(g, c), s.repeatedBytes())
}

func (s *suite) addedLatency(g *gatewayDaemon, model string, probe []byte, c conversation) error {
	bare, err := startBaseline(s.all, probe, "proxy", model, filepath.Join(s.scratch, "proxy.log"))
	if err != nil {
		return err
	}
	defer bare.Stop() //nolint:errcheck // As above.
	nginx, err := s.startNginxWith(s.all, probe, func(address string) string { return baseline.NginxProxy(address, model) })
	if err != nil {
		return err
	}
	var nginxClient modelClient
	if nginx != nil {
		defer nginx.Stop() //nolint:errcheck // As above.
		nginxClient.address = nginx.Address
	}
	for _, way := range []string{"not streamed", "streamed"} {
		stream := way == "streamed"
		var direct, ours, bares, nginxes latencies
		if err := s.short.alternate(s.short.caller(&direct, modelClient{address: model}, c, stream), s.short.caller(&ours, g.modelClient, c, stream),
			s.short.caller(&bares, modelClient{address: bare.Address}, c, stream), s.short.caller(&nginxes, nginxClient, c, stream)); err != nil {
			return err
		}
		s.report.figure("Gateway: the direct call, "+way, "ms", direct.whole, none)
		s.report.compare("Gateway: added to a 40 KB call, "+way, "ms", ours.whole.less(direct.whole),
			rival{name: "bare proxy that syncs a line", values: bares.whole.less(direct.whole), target: atMost(2)})
		if nginx != nil { // It adds next to nothing, so a ratio would be noise.
			s.report.figure("Gateway: what nginx adds as a proxy, "+way, "ms", nginxes.whole.less(direct.whole), none)
		}
		if stream {
			s.report.compare("Gateway: time to the first sentence", "ms", ours.first, rival{name: "direct", values: direct.first}, rival{name: "bare proxy", values: bares.first})
		}
	}
	return nil
}

func (s *suite) streamsHeldOpen(g *gatewayDaemon, c conversation) error {
	before, err := g.Memory("VmRSS")
	if err != nil {
		return err
	}
	for range openStreams {
		rest, err := g.open(context.Background(), c.request(stallModel, true, childMessage()))
		if err != nil {
			return err
		}
		defer rest.Close()
	}
	during, err := g.Memory("VmRSS")
	s.report.figure(fmt.Sprintf("Gateway: resident memory added by %d open streams", openStreams), "MiB", series{during - before}, none)
	return err
}

func (s *suite) readsDuringCalls(g *gatewayDaemon, c conversation) error {
	read := load.Request(nil, scoreboardPath, g.daemon.token(auth.Agent, workload.Agent(0)), nil)
	var quiet, busy readings
	err := s.short.alternate(s.short.reader(&quiet, g.Server, read), func() error {
		var group errgroup.Group
		group.Go(s.short.reader(&busy, g.Server, read))
		for range s.short.turn * callsDuringReads / time.Second {
			group.Go(func() error {
				_, _, err := g.call(c.request(scripted.Name, true, childMessage()))
				return err
			})
			time.Sleep(time.Second / callsDuringReads)
		}
		return group.Wait()
	})
	s.report.compare(fmt.Sprintf("Gateway: scoreboard reads during %d streamed calls/s", callsDuringReads), "requests/s", busy.rate,
		rival{name: "its quiet value", values: quiet.rate, target: atLeast(0.9)})
	return err
}

// repeatedBytes holds 50 turns, with a note written in each and a sync in every tenth, and
// counts the bytes with which each request to the model begins as the one before did.
func (s *suite) repeatedBytes() error {
	bodies := make(chan string, 1)
	model := httptest.NewServer(scripted.Model(func(r *http.Request, body string) scripted.Reply {
		bodies <- body
		return standIn(r, body)
	}))
	defer model.Close()
	g, err := s.startGateway("gateway-prefix", model.URL)
	if err != nil {
		return err
	}
	defer g.Stop() //nolint:errcheck // As above.
	var c conversation
	var journal, before string
	var repeated, sent int
	for turn := 1; turn <= 50; turn++ {
		message := childMessage()
		if _, _, err := g.call(c.request(scripted.Name, false, message)); err != nil {
			return err
		}
		body, shared := <-bodies, 0
		for shared < min(len(body), len(before)) && body[shared] == before[shared] {
			shared++
		}
		if turn > 1 {
			repeated, sent = repeated+shared, sent+len(body)
		}
		before, c = body, c.after(message)
		journal += fmt.Sprintf("- Turn %d: added tops and bottoms again; bars cut into sixths helped.\n", turn)
		if err = os.WriteFile(filepath.Join(g.notes, "journal.md"), []byte(journal), 0o644); err == nil && turn%10 == 0 {
			err = g.sync()
		}
		if err != nil {
			return err
		}
	}
	s.report.figure("Gateway: request bytes that repeat the request before, over 50 turns", "%", series{100 * float64(repeated) / float64(sent)}, atLeast(96))
	return nil
}
