package ship

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
)

const (
	// exchangeKind is the kind and name of the note that says how far the ledger has been reported.
	exchangeKind    = "fleet_exchange"
	exchangeTimeout = 10 * time.Second
	mostQuotes      = 20 // of one incident
)

var reportedKinds = ledger.Filter{Kinds: append(notice.Kinds(), event.KindErase)}

// A Handler carries out the fleet's orders of one kind. One whose error is [incident.ErrUnknown] or that
// something is not found counts as done. After any other error it is offered again, and the rest go on.
type Handler func(context.Context, wire.Order) error

// An exchange is the state of what does not wait for a shipment: erasures, incidents and notices
// on their way to the fleet, and orders on their way back. It runs beside the shipments.
type exchange struct {
	*ledger.Follower
	next     uint64                    // the first record not yet reported
	done     []int64                   // the orders carried out since the last report
	again    *time.Timer               // for the next report that the fleet asked for
	openSent atomic.Pointer[time.Time] // when every open incident was last reported
	trouble  atomic.Pointer[error]     // with an item or an order, which holds up nothing else
}

func (s *Shipper) followForExchange() (err error) {
	x, l := &s.exchange, s.options.Ledger
	x.Follower, err = l.Follow(context.Background(), ledger.Job{
		Name: exchangeKind, CursorKind: exchangeKind, Filter: reportedKinds,
		Step: func(ctx context.Context, round *ledger.Round) error {
			x.next = max(x.next, round.Next)
			err := s.Exchange(ctx)
			round.Next = x.next
			return err
		},
		Heartbeat: Heartbeat, Backoff: backoff.Policy{First: leastWait, Last: exchangeTimeout}, Log: s.options.Log,
	})
	if err != nil {
		return err
	}
	x.again = time.AfterFunc(Heartbeat, x.Wake)
	s.options.Scores.Incidents().OnUnstored(func(incident.Change) {
		x.openSent.Store(nil)
		x.Wake()
	})
	return nil
}

// Exchange reports all that is new, and carries out the fleet's orders. It must not be called during [Shipper.Run].
func (s *Shipper) Exchange(ctx context.Context) error {
	if err := s.reportOpenIncidents(ctx); err != nil {
		return err
	}
	for more := true; more; {
		report, next, err := s.nextReport(ctx)
		if err == nil {
			err = s.report(ctx, report)
		}
		if err != nil {
			return err
		}
		s.exchange.next = next
		more = len(s.exchange.done) > 0 || max(len(report.Erased), len(report.Incidents), len(report.Notices)) == wire.MaxItems
	}
	return nil
}

// reportOpenIncidents does so at the start and at each heartbeat, for a fleet that is new or has gone back in time.
func (s *Shipper) reportOpenIncidents(ctx context.Context) error {
	x, now := &s.exchange, time.Now()
	if last := x.openSent.Load(); last != nil && now.Sub(*last) < Heartbeat {
		return nil
	}
	x.openSent.Store(&now)
	x.trouble.Store(nil)
	for some := range slices.Chunk(s.options.Scores.Incidents().List(incident.Filter{State: incident.StateOpen}), wire.MaxItems) {
		report := new(wire.Report)
		for _, i := range some {
			s.addIncident(report, i.ID)
		}
		if err := s.report(ctx, report); err != nil {
			x.openSent.Store(nil)
			return err
		}
	}
	return nil
}

// nextReport reads as many records as one report holds, and returns the seq after them.
func (s *Shipper) nextReport(ctx context.Context) (report *wire.Report, next uint64, err error) {
	l := s.options.Ledger
	report, next = new(wire.Report), l.Size()
	for r, err := range l.Records(ctx, s.exchange.next, next, reportedKinds) {
		if err != nil {
			return nil, 0, err
		}
		if max(len(report.Erased), len(report.Incidents), len(report.Notices)) == wire.MaxItems {
			return report, r.Seq, nil
		}
		switch r.Kind {
		case event.KindErase:
			report.Erased = append(report.Erased, r.Pseudonym)
		case incident.Kind:
			if change, err := incident.ChangeOf(&r); err == nil {
				s.addIncident(report, change.Incident.ID)
			}
		default:
			if n, due, _ := notice.Of(&r); due && l.Now().Sub(r.Recorded) < wire.NoticeLife {
				report.Notices = append(report.Notices, wire.Notice{Notice: n, Pseudonym: r.Pseudonym})
			}
		}
	}
	return report, next, nil
}

// addIncident adds one as it now stands, unless it is erased. Words that cannot be read do not keep it back.
func (s *Shipper) addIncident(report *wire.Report, id string) {
	if slices.ContainsFunc(report.Incidents, func(i wire.Incident) bool { return i.ID == id }) {
		return
	}
	book := s.options.Scores.Incidents()
	found, err := book.Find(id)
	if err != nil {
		return
	}
	detail := incident.Detail{Incident: found}
	if s.options.Quotes {
		if whole, err := book.Read(id); err == nil {
			detail, detail.Quotes = whole, whole.Quotes[max(0, len(whole.Quotes)-mostQuotes):]
		}
	}
	// An agent whose very first record could not be stored has no pseudonym yet.
	if agent, err := s.options.Ledger.Agent(found.AgentID); !errors.Is(err, ledger.ErrErased) {
		report.Incidents = append(report.Incidents, wire.Incident{Detail: detail, Pseudonym: agent.Pseudonym})
	}
}

// report sends a report, and acts on the reply.
func (s *Shipper) report(ctx context.Context, report *wire.Report) error {
	x := &s.exchange
	report.Done = x.done
	reply, err := s.send(ctx, report)
	if err != nil {
		return err
	}
	x.done = nil
	x.again.Reset(max(time.Duration(reply.AgainMillis)*time.Millisecond, leastWait))
	if reply.Refused > 0 {
		x.trouble.Store(new(fmt.Errorf("the fleet left out %d incidents or notices; is its token bound to another agent?", reply.Refused)))
	}
	for _, order := range reply.Orders {
		switch err := s.carryOut(ctx, order); {
		case ignoreGone(err) == nil, errors.Is(err, incident.ErrUnknown):
			x.done = append(x.done, order.ID)
		case ctx.Err() == nil:
			x.trouble.Store(new(fmt.Errorf("the fleet's order to %s is not carried out yet: %w", order.Kind, err)))
		}
	}
	if len(reply.Orders) > 0 && len(x.done) == len(reply.Orders) && reply.Refused == 0 {
		x.trouble.Store(nil)
	}
	if len(x.done) < len(reply.Orders) {
		x.again.Reset(exchangeTimeout)
	}
	return nil
}

func (s *Shipper) carryOut(ctx context.Context, order wire.Order) error {
	handle := s.options.Orders[order.Kind]
	switch {
	case !s.holds(order.Copy):
		return ledger.ErrErased
	case handle == nil:
		return errors.New("this sidecar is too old for it")
	}
	return handle(ctx, order)
}

func (s *Shipper) send(ctx context.Context, report *wire.Report) (reply wire.Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	report.Key = s.options.Ledger.VerifierKey()
	if report.Checkpoint, err = s.options.Ledger.Checkpoint(); err != nil {
		return reply, err
	}
	token, err := s.tokens.current()
	if err != nil {
		return reply, err
	}
	err = s.call(ctx, http.MethodPost, wire.ExchangePath, report, &reply)
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Status == http.StatusNotFound {
		return reply, errors.New("the server at the fleet's url takes no incidents or erasures; if it is a fleet, upgrade it")
	}
	if err == nil && reply.AgainMillis == 0 {
		return reply, errNotAFleet
	}
	if reply.Token != "" {
		s.tokens.renew(token, reply.Token)
	}
	return reply, err
}

// ConfirmErasure tells the fleet of an erasure now. It returns nil only if the fleet has nothing left under the id.
func (s *Shipper) ConfirmErasure(ctx context.Context, agent string, pseudonym event.Pseudonym) error {
	reply, err := s.send(ctx, &wire.Report{Erased: []event.Pseudonym{pseudonym}, AskKept: agent})
	if err == nil && reply.Kept {
		return errors.New("the fleet has this id from another sidecar, whose data only its admin can erase")
	}
	return err
}
