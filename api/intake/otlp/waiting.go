package otlp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// Score records one of Langfuse's scores as evidence, or keeps it until its trace
// names the agent: the SDK sends scores sooner than spans. A refusal is an [*event.Error].
func (in *Intake) Score(ctx context.Context, from Sender, s *intake.Score) error {
	agent := cmp.Or(from.Agent, s.Agent())
	if s.Agent() != "" && s.Agent() != agent {
		return errOtherAgent()
	}
	if s.Timestamp.IsZero() {
		s.Timestamp = in.Ledger.Now()
	}
	if err := s.Check(in.Rules, in.Ledger.Now()); err != nil {
		return err
	}
	if agent == "" {
		var err error
		if agent, err = in.ownerOrWait(from.Writer, s); err != nil || agent == "" {
			return err
		}
		// An earlier version of this score may still be waiting.
		if err := in.release(ctx, s.TraceID, agent); err != nil {
			return err
		}
	}
	return in.putScore(ctx, from.Writer, agent, s)
}

func (in *Intake) ownerOrWait(w event.Writer, s *intake.Score) (string, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if agent, err := in.findTrace(s.TraceID); !errors.Is(err, ledger.ErrNotFound) {
		return agent, err
	}
	if err := in.wait(s.TraceID, waiting{Writer: w, Score: s}); errors.Is(err, errHoldFull) {
		return "", &event.Error{Code: event.CodeTooLarge, Index: -1, Message: err.Error()}
	} else if err != nil {
		return "", err
	}
	return "", unavailable(in.hold.sync())
}

func (in *Intake) putScore(ctx context.Context, w event.Writer, agent string, s *intake.Score) error {
	turnID, err := TurnOfScore(in.Ledger, agent, s)
	if err != nil {
		return err
	}
	_, err = in.scores.Put(ctx, w, agent, turnID, s)
	return err
}

// findTrace returns a trace's agent, and notes from where in the ledger a turn
// may yet name it. The caller holds in.mu.
func (in *Intake) findTrace(traceID string) (string, error) {
	in.seen = in.Ledger.Size()
	return in.Ledger.FindTrace(traceID)
}

// waiting returns what the hold has of a trace. The caller holds in.mu.
func (in *Intake) waiting(traceID string) ([]waiting, error) {
	list, err := in.hold.get(traceID)
	if errors.Is(err, errHoldDamaged) {
		in.Log.Error("spans that waited for their agent are lost", "error", err)
		err = in.hold.remove(hashOf(traceID))
	}
	return list, unavailable(err)
}

// wait adds to the hold, but for spans that it has already. The caller holds in.mu.
func (in *Intake) wait(traceID string, arrived ...waiting) error {
	list, err := in.waiting(traceID)
	if err != nil {
		return err
	}
	has := map[string]bool{}
	list = slices.DeleteFunc(append(list, arrived...), func(w waiting) bool {
		if w.Span == nil {
			return false
		}
		again := has[w.Span.Part.Span.ID]
		has[w.Span.Part.Span.ID] = true
		return again
	})
	return unavailable(in.hold.put(traceID, list, in.Ledger.Now(), in.seen))
}

// release moves what waits of a trace to its agent. If that agent was erased
// or is not this daemon's, it is deleted.
func (in *Intake) release(ctx context.Context, traceID, agent string) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	list, err := in.waiting(traceID)
	if err != nil || list == nil {
		return err
	}
	var receipt Receipt
	parts := map[event.Writer][]spanPart{}
	for _, w := range list {
		if w.Span != nil {
			parts[w.Writer] = append(parts[w.Writer], w.Span.ownedBy(agent))
		}
	}
	for writer, parts := range parts {
		if err := in.store(ctx, writer, parts, &receipt); err != nil {
			return err
		}
	}
	for _, w := range list {
		if w.Score == nil {
			continue
		}
		err := in.putScore(ctx, w.Writer, agent, w.Score)
		if _, refused := errors.AsType[*event.Error](err); refused || errors.Is(err, ledger.ErrErased) {
			receipt.reject(1, err.Error())
		} else if err != nil {
			return err
		}
	}
	if receipt.Rejected > 0 {
		in.Log.Warn("spans or scores that waited for their agent were refused", "count", receipt.Rejected, "reason", receipt.Message())
	}
	return unavailable(in.hold.remove(hashOf(traceID)))
}

// Settle releases what waits for a turn that has since arrived by another route,
// or just before a crash, and deletes what has waited a day. Call it before each sync.
// It costs nothing while nothing waits.
func (in *Intake) Settle(ctx context.Context) error {
	in.mu.Lock()
	idle, from := len(in.hold.files) == 0, in.settled
	if !idle {
		from = max(from, in.hold.earliest())
	}
	in.mu.Unlock()
	if idle {
		return nil
	}
	end := in.Ledger.Size()
	for r, err := range in.Ledger.Records(ctx, from, end, intake.Turns) {
		if err != nil {
			return err
		}
		if err := in.release(ctx, cmp.Or(r.Event.TraceID, r.Event.ID), r.Agent); err != nil {
			return err
		}
	}

	in.mu.Lock()
	defer in.mu.Unlock()
	in.settled = max(in.settled, end)
	expired, err := in.hold.expire(in.Ledger.Now())
	if expired > 0 {
		in.Log.Warn("deleted traces that named no agent within a day", "traces", expired)
	}
	return err
}
