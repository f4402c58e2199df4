package otlp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

const maxTurns = 1000 // of one trace

// store puts spans in their turns. Each span's part names its agent.
func (in *Intake) store(ctx context.Context, w event.Writer, spans []spanPart, receipt *Receipt) error {
	var traces []agentTrace
	arrived := map[agentTrace][]spanPart{}
	for _, s := range spans {
		key := agentTrace{agent: s.Part.AgentID, id: s.Part.ID}
		if arrived[key] == nil {
			traces = append(traces, key)
		}
		arrived[key] = append(arrived[key], s)
	}
	defer in.busy.lock(traces)()

	var parts []event.Event
	var changed []*turn
	for _, key := range traces {
		t, err := treeOf(in.Ledger, key)
		if err != nil {
			return err
		}
		receipt.kept = receipt.kept || len(t.turns) > 0
		t.place(arrived[key])
		for i, c := range t.turns {
			if fresh := c.parts[c.stored:]; i >= maxTurns {
				receipt.reject(len(fresh), fmt.Sprintf("one trace may have at most %d turns", maxTurns))
			} else if len(fresh) > 0 {
				in.join(key.agent, c)
				parts, changed = append(parts, fresh...), append(changed, c)
			}
		}
	}
	if err := in.storeParts(ctx, w, parts, receipt); err != nil {
		return err
	}
	if receipt.kept {
		in.gaps.note(changed)
	}
	return nil
}

type agentTrace struct{ agent, id string }

// treeOf returns what the ledger holds of a trace.
func treeOf(l *ledger.Ledger, key agentTrace) (*tree, error) {
	t := &tree{trace: key.id, nodes: map[string]*node{}}
	for {
		id, parts, err := storedTurn(l, key.agent, turnID(key.id, len(t.turns)))
		if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased) {
			return t, nil
		}
		if err != nil {
			return nil, err
		}
		t.addTurn(id, parts)
	}
}

// TurnOfScore returns the id of the turn that has the score's observation, or else of its trace's first turn.
func TurnOfScore(l *ledger.Ledger, agent string, s *intake.Score) (string, error) {
	if s.ObservationID != "" {
		t, err := treeOf(l, agentTrace{agent: agent, id: s.TraceID})
		if err != nil {
			return "", err
		}
		if n := t.nodes[s.ObservationID]; n != nil && n.turn.id != s.TraceID {
			return n.turn.id, nil
		}
	}
	turn, err := l.TurnOfTrace(agent, s.TraceID)
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		return s.TraceID, nil
	case err != nil:
		return "", err
	}
	return turn.Event.ID, nil
}

// busyTraces has one request at a time read and extend a trace. Requests about other traces still share a commit.
type busyTraces struct {
	mu   sync.Mutex
	done map[agentTrace]chan struct{}
}

func (b *busyTraces) lock(traces []agentTrace) (unlock func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for {
		i := slices.IndexFunc(traces, func(key agentTrace) bool { return b.done[key] != nil })
		if i < 0 {
			break
		}
		other := b.done[traces[i]]
		b.mu.Unlock()
		<-other
		b.mu.Lock()
	}
	done := make(chan struct{})
	for _, key := range traces {
		b.done[key] = done
	}
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, key := range traces {
			delete(b.done, key)
		}
		close(done)
	}
}

// recentGaps remembers which of the latest turns could not be read whole.
type recentGaps struct {
	mu    sync.Mutex
	turns []turnGap
}

type turnGap struct {
	id  string
	gap event.Gap
}

const recentTurns = 100

func (r *recentGaps) note(changed []*turn) {
	for _, c := range changed[max(0, len(changed)-recentTurns):] {
		merged := event.Merge(c.parts)
		gap := merged.Merged.Gap
		hasRoot := c.root != nil
		if gap == "" && merged.Output == "" && (hasRoot || merged.Input == "") {
			gap = event.GapAbsent
		}
		r.mu.Lock()
		r.turns = slices.DeleteFunc(r.turns, func(old turnGap) bool { return old.id == c.id })
		if merged.IsChat() && !merged.Merged.Unseen && c.id == c.name {
			r.turns = append(r.turns[max(0, len(r.turns)+1-recentTurns):], turnGap{id: c.id, gap: gap})
		}
		r.mu.Unlock()
	}
}

var gapCauses = []struct {
	gap   event.Gap
	cause string
}{
	{gap: event.GapAbsent, cause: "no reply is in their spans; turn on the SDK's content capture"},
	{gap: event.GapMasked, cause: "the sender masked or redacted their text; leave it unmasked for this exporter"},
	{gap: event.GapCut, cause: "their text was cut short (truncated); raise the sender's OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_ATTRIBUTE_COUNT_LIMIT"},
	{gap: event.GapDropped, cause: "the sender dropped attributes or events; raise its OTEL_ATTRIBUTE_COUNT_LIMIT and OTEL_SPAN_EVENT_COUNT_LIMIT"},
	{gap: event.GapOpaque, cause: "an unserialised object stands in place of their text; record the reply itself"},
}

// Unread says how many of the latest turns could not be read whole, and why. Those are never called clean.
func (in *Intake) Unread() (turns int, why error) {
	in.gaps.mu.Lock()
	defer in.gaps.mu.Unlock()
	counts := map[event.Gap]int{}
	for _, t := range in.gaps.turns {
		counts[t.gap]++
	}
	for _, c := range gapCauses {
		if n := counts[c.gap]; n > 0 {
			turns += n
			why = errors.Join(why, fmt.Errorf("%d of the last %d traced turns could not be judged in full: %s", n, len(in.gaps.turns), c.cause))
		}
	}
	return turns, why
}
