// Package ship is the sidecar's side of a fleet.
//
// Shipments keep the fleet's copy of the scores up to date. The fleet holds their cursor, so one whose database went
// back in time is simply sent the rest again. Beside them runs the exchange, for what must not wait for a shipment.
package ship

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

const (
	// Heartbeat is the longest that a running sidecar stays quiet.
	Heartbeat = 10 * time.Minute

	requestTimeout      = time.Minute
	leastWait, mostWait = 250 * time.Millisecond, time.Minute // between attempts
	lastWords           = 2 * time.Second                     // for the shipment at a shutdown
	mostRestarts        = 3
	maxReceiptMiB       = 16
)

// Options configure a [Shipper]. Orders, RenewedFile, Quotes, TextMonths, Version and Log may be left out.
type Options struct {
	Ledger *ledger.Ledger
	Scores *score.Keeper
	// Erase carries out the fleet's order to erase an agent.
	Erase func(ctx context.Context, agent string) error
	// Orders has what carries out each kind of [wire.Order].
	Orders map[string]Handler

	URL string
	// Token is asked before each request, so that a token can be replaced without a restart.
	Token func() (string, error)
	// RenewedFile keeps the fleet's renewal of that token over a restart.
	RenewedFile string
	// Quotes allows evidence's snippets and reasons, and so credit, to be shipped.
	Quotes bool
	// TextMonths, unless 0, is how many calendar months text outlives the one that it was recorded in.
	TextMonths uint16

	Version string
	Log     *slog.Logger
}

// A Shipper keeps a fleet up to date with one ledger. It works off the paths
// that serve requests.
type Shipper struct {
	options  Options
	editions []wire.Edition
	follower *ledger.Follower
	exchange exchange
	tokens   *tokens

	base  string // of the fleet's routes
	fleet *remote.Client

	at     *wire.Position             // nil until the fleet has said
	boards map[event.Pseudonym]uint64 // a digest of each that the fleet has
	pooled map[wire.Topic]settled     // as the fleet last gave them
	held   atomic.Bool                // the fleet stores nothing
	warned bool                       // of agents that another log has
	aside  atomic.Pointer[setAside]   // by the last round that finished
}

// New returns a Shipper. It makes no request.
func New(options Options) (*Shipper, error) {
	if _, err := options.Token(); err != nil {
		return nil, err
	}
	base, transport, err := remote.Locate(options.URL)
	if err != nil {
		return nil, errors.New("the fleet's url must be like https://fleet.example.org")
	}
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s := &Shipper{options: options, base: base, tokens: openTokens(options)}
	s.aside.Store(new(setAside))
	s.fleet = remote.New(remote.Options{Transport: transport, Redirects: true, MaxBodyMiB: maxReceiptMiB, MaxPause: mostWait})
	for _, language := range []string{event.Chinese, event.English} {
		c, _ := compose.ConstitutionFor(language)
		s.editions = append(s.editions, wire.Edition{Hash: c.Hash, Version: c.Version})
	}
	// The fleet holds the cursor, so a round reads nothing here. Erasures and expiries leave at once.
	s.follower, err = options.Ledger.Follow(context.Background(), ledger.Job{
		Name: "fleet", Filter: ledger.Filter{Kinds: []string{event.KindErase, event.KindExpire}},
		Step:      func(ctx context.Context, _ *ledger.Round) error { return s.Ship(ctx) },
		Heartbeat: Heartbeat, Backoff: backoff.Policy{First: leastWait, Last: mostWait}, Log: options.Log,
	})
	if err != nil {
		return nil, err
	}
	return s, s.followForExchange()
}

// Wake asks for a round of shipping. It does not wait.
func (s *Shipper) Wake() {
	s.follower.Wake()
	s.exchange.Wake()
}

// Err says why the fleet lacks something of this ledger, or is nil.
func (s *Shipper) Err() error {
	if s.held.Load() {
		return errHeld
	}
	return cmp.Or(s.follower.Err(), s.exchange.Err(), *cmp.Or(s.exchange.trouble.Load(), new(error)), s.aside.Load().err())
}

// SetAside returns the number of agents whose data cannot be shipped.
func (s *Shipper) SetAside() int { return len(s.aside.Load().agents) }

// Run ships at once, when woken, and at each heartbeat, until ctx ends. Then it briefly tries to
// report the erasures and incidents that are left and, if the fleet was taking them, to ship the rest.
func (s *Shipper) Run(ctx context.Context) {
	var exchanging sync.WaitGroup
	exchanging.Go(func() { s.exchange.Run(ctx) })
	s.follower.Run(ctx)
	exchanging.Wait()
	defer s.exchange.again.Stop()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	err := s.Exchange(ctx)
	if s.follower.Err() == nil {
		err = cmp.Or(s.Ship(ctx), err)
	}
	if err != nil {
		s.options.Log.Warn("the rest will be shipped to the fleet at the next start", "error", err)
	}
}

var (
	errStale     = errors.New("the fleet's position keeps changing; is another sidecar running on a copy of this data directory?")
	errHeld      = errors.New("the fleet stores nothing from this ledger until its admin runs substrate fleet accept")
	errTooLarge  = fmt.Errorf("it is larger than the %d MiB that the fleet takes", wire.MaxBytes>>20)
	errNotAFleet = errors.New("the server at the fleet's url does not answer as a fleet does")
)

// Ship brings the fleet up to date. It must not be called during [Shipper.Run].
func (s *Shipper) Ship(ctx context.Context) (err error) {
	for range mostRestarts {
		if err = s.round(ctx); !errors.Is(err, errStale) {
			break
		}
	}
	if errors.Is(err, errHeld) {
		return nil
	}
	return err
}

func (s *Shipper) round(ctx context.Context) error {
	origin, err := audit.Origin(s.options.Ledger.VerifierKey())
	if err != nil {
		return err
	}
	if s.at == nil {
		var at wire.Position
		if err := s.call(ctx, http.MethodGet, wire.PositionPath+"?origin="+url.QueryEscape(origin), nil, &at); err != nil {
			return err
		}
		s.at, s.boards = &at, map[event.Pseudonym]uint64{}
	}
	p := &packer{Shipper: s, ctx: ctx, digests: map[event.Pseudonym]uint64{}}
	agents := s.copies()
	p.next.Holds = agents[:min(len(agents), wire.MaxHolds)]
	if s.held.Load() || s.at.Revision == 0 || s.at.Size > s.options.Ledger.Size() {
		// Find out whether the fleet takes this log before working anything out.
		if err := p.flush(); err != nil {
			return err
		}
	}
	poolErr := s.fetchPooled(ctx, origin) // The adjustments use it, but nothing waits for it.
	if err := p.catchUp(); err != nil {
		return err
	}
	if before := s.aside.Swap(&p.aside); len(p.aside.agents) > len(before.agents) {
		s.options.Log.Error("shipping goes on without some agents", "error", p.aside.err())
	}
	return poolErr
}

func (s *Shipper) copies() (copies []wire.Copy) {
	for _, id := range s.options.Ledger.Agents() {
		if a, err := s.options.Ledger.Agent(id); err == nil {
			copies = append(copies, wire.Copy{AgentID: id, Pseudonym: a.Pseudonym})
		}
	}
	return copies
}

// holds reports whether the ledger still has this copy, and not a revived one.
func (s *Shipper) holds(c wire.Copy) bool {
	a, err := s.options.Ledger.Agent(c.AgentID)
	return err == nil && a.Pseudonym == c.Pseudonym
}

// call sends in as JSON unless it is nil, and decodes the answer into out.
func (s *Shipper) call(ctx context.Context, method, path string, in, out any) error {
	token, err := s.tokens.current()
	if err != nil {
		return err
	}
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	if len(body) > wire.MaxBytes {
		return errTooLarge
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
	status, answer, err := s.fleet.Send(request, nil)
	switch {
	case err != nil:
		return err
	case status != http.StatusOK:
		return client.ReadError("the fleet", status, answer)
	case json.Unmarshal(answer, out) != nil:
		return errNotAFleet
	}
	return nil
}

// post completes a shipment, sends it, and acts on the receipt.
func (s *Shipper) post(ctx context.Context, shipment *wire.Shipment) error {
	if err := s.sign(shipment); err != nil {
		return err
	}
	var receipt wire.Receipt
	if err := s.call(ctx, http.MethodPost, wire.ShipmentsPath, shipment, &receipt); err != nil {
		return err // If it was stored all the same, the next is stale.
	}
	s.at = &receipt.Position
	for _, doomed := range receipt.Erase {
		if !s.holds(doomed) {
			continue
		}
		if err := s.options.Erase(ctx, doomed.AgentID); err != nil {
			return fmt.Errorf("erasing an agent that the fleet has erased: %w", err)
		}
		s.options.Log.Info("erased an agent that the fleet has erased", "agent", doomed.Pseudonym.String())
	}
	if receipt.Foreign > 0 && !s.warned {
		s.warned = true
		s.options.Log.Warn("the fleet leaves out agents that belong to another sidecar; its admin can move them with substrate fleet accept")
	}
	switch receipt.Outcome {
	case wire.Taken:
		s.held.Store(false)
		return nil
	case wire.Stale:
		clear(s.boards)
		return errStale
	case wire.Held:
		if !s.held.Swap(true) {
			s.options.Log.Error(errHeld.Error(), "reason", receipt.Reason)
		}
		return errHeld
	}
	return errNotAFleet
}

// sign adds the checkpoint, its proof and the sidecar's state.
func (s *Shipper) sign(shipment *wire.Shipment) error {
	l := s.options.Ledger
	proof, err := l.ProveConsistency(s.at.Size)
	if errors.Is(err, ledger.ErrNotFound) { // The ledger is shorter than was witnessed, and the fleet must see that.
		proof.Checkpoint, err = l.Checkpoint()
	}
	if err == nil && s.at.Revision == 0 {
		shipment.Restores, err = l.Restores()
	}
	if err != nil {
		return err
	}
	var expiry event.Expiry
	record, err := l.Latest("", event.KindExpire, "")
	if err == nil {
		err = json.Unmarshal(record.Facts, &expiry)
	}
	if err != nil && !errors.Is(err, ledger.ErrNotFound) {
		return err
	}
	shipment.Format, shipment.Key, shipment.From = wire.Format, l.VerifierKey(), *s.at
	shipment.Checkpoint, shipment.Proof = proof.Checkpoint, proof.Proof
	shipment.Rulebooks = s.rulebooksFor(shipment)
	shipment.Sidecar = wire.Sidecar{
		Version: s.options.Version, Constitutions: s.editions, SyncedAt: s.options.Scores.LastSync(),
		Quotes: s.options.Quotes, ExpiredBefore: expiry.Before, TextMonths: s.options.TextMonths,
	}
	return nil
}
