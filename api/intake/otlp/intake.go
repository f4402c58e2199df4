package otlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

// Options configure an [Intake].
type Options struct {
	Ledger *ledger.Ledger
	Record intake.Recorder
	// Dir keeps spans and scores until their agent is known. It is made when first needed.
	// Without it they are rejected.
	Dir string
	// AgentAttributes name a span's agent, the most trusted first.
	// The default is langfuse.trace.metadata.agent_id, then gen_ai.agent.id.
	AgentAttributes []string
	Rules           []intake.ScoreRule
	Log             *slog.Logger
}

// An Intake stores spans and scores under their agents. It is safe for concurrent use.
type Intake struct {
	Options
	scores  *intake.Scorebook
	busy    busyTraces
	gaps    recentGaps
	gateway gatewayCalls

	// mu guards hold, and is held from finding a trace's agent unknown until its
	// spans are in the hold. Whoever names the agent looks there afterwards.
	mu      sync.Mutex
	hold    *hold
	seen    uint64 // the ledger's size when a trace was last looked up
	settled uint64 // the seq up to which Settle has looked
}

// A Sender is who made a request. Agent is empty if its token is bound to none.
type Sender struct {
	Writer event.Writer
	Agent  string
}

// NewIntake picks up whatever was waiting in o.Dir.
func NewIntake(o Options) (*Intake, error) {
	if len(o.AgentAttributes) == 0 {
		o.AgentAttributes = []string{"langfuse.trace.metadata.agent_id", "gen_ai.agent.id"}
	}
	o.Log = cmp.Or(o.Log, slog.Default())
	h, err := openHold(o.Dir)
	in := &Intake{Options: o, scores: intake.NewScorebook(o.Ledger, o.Record, o.Rules), hold: h}
	in.busy.done = map[agentTrace]chan struct{}{}
	return in, err
}

func errOtherAgent() error {
	return &event.Error{Code: event.CodeForbidden, Index: -1, Message: "the token is bound to another agent than the one named here"}
}

// Traces returns once every span that it does not reject is on disk. After an
// error some may be, and sending them again does no harm. If nothing is kept
// because its agent was erased or is not this daemon's, that is the error.
func (in *Intake) Traces(ctx context.Context, from Sender, traces ptrace.Traces) (Receipt, error) {
	var receipt Receipt
	var ids []string
	byTrace := map[string][]spanPart{}
	for _, s := range spansOf(traces, in.AgentAttributes, &receipt) {
		if from.Agent != "" {
			if s.names() && s.Part.AgentID != from.Agent && !s.Idle {
				return receipt, errOtherAgent()
			}
			s.Part.AgentID, s.Hint = from.Agent, false
		}
		// Checked now, so that no span is acknowledged and then refused.
		trial := s.ownedBy(intake.TrialAgent)
		if err := trial.Part.Validate(in.Ledger.Now()); err != nil {
			receipt.reject(1, err.Error())
			continue
		}
		if byTrace[s.Part.ID] == nil {
			ids = append(ids, s.Part.ID)
		}
		byTrace[s.Part.ID] = append(byTrace[s.Part.ID], s)
	}
	parts, err := in.assign(from.Writer, ids, byTrace, &receipt)
	owners := map[string]string{}
	for _, p := range slices.Backward(parts) {
		owners[p.Part.ID] = p.Part.AgentID
	}
	if err == nil {
		err = in.store(ctx, from.Writer, parts, &receipt)
	}
	for id, owner := range owners {
		if err == nil {
			err = in.release(ctx, id, owner)
		}
	}
	if err == nil && !receipt.kept {
		err = receipt.refusal
	}
	return receipt, err
}

// names reports whether the span is sure of its agent.
func (s *spanPart) names() bool { return s.Part.AgentID != "" && !s.Hint }

// ownedBy returns the span as its trace's agent's, unless it names its own.
func (s *spanPart) ownedBy(owner string) spanPart {
	owned := *s
	if !s.names() {
		owned.Part.AgentID = owner
	}
	return owned
}

// assign returns the parts whose agent is known, and puts the rest in the hold.
func (in *Intake) assign(w event.Writer, ids []string, byTrace map[string][]spanPart, receipt *Receipt) (parts []spanPart, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	anyHeld := false
	for _, id := range ids {
		spans := essential(byTrace[id])
		owner := ""
		if slices.ContainsFunc(spans, func(s spanPart) bool { return !s.names() }) {
			if owner, err = in.owner(id, spans); errors.Is(err, ledger.ErrErased) {
				receipt.reject(len(spans), "the trace's agent was erased")
				receipt.refusal = err
				continue
			} else if err != nil {
				return nil, err
			}
		}
		if owner != "" || spans[0].names() {
			for _, s := range spans {
				parts = append(parts, s.ownedBy(owner))
			}
			continue
		}
		list, err := in.worthHolding(w, id, spans)
		if err != nil {
			return nil, err
		}
		if len(list) == 0 {
			continue
		}
		switch err := in.wait(id, list...); {
		case errors.Is(err, errHoldFull):
			receipt.reject(len(list), err.Error())
		case err != nil:
			return nil, err
		default:
			anyHeld, receipt.kept = true, true
			receipt.remark(fmt.Sprintf("some spans name no agent in %s, and wait a day for a span of their trace that does", in.AgentAttributes[0]))
		}
	}
	if anyHeld {
		err = unavailable(in.hold.sync())
	}
	return parts, err
}

// worthHolding leaves out the idle spans that link no other to a root. The caller holds in.mu.
func (in *Intake) worthHolding(w event.Writer, traceID string, spans []spanPart) (list []waiting, err error) {
	held, err := in.waiting(traceID)
	t := tree{nodes: map[string]*node{}}
	for _, h := range held {
		if h.Span != nil {
			t.nodes[h.Span.Part.Span.ID] = &node{Event: h.Span.Part}
		}
	}
	t.add(spans)
	t.needed()
	for _, s := range spans {
		if t.nodes[s.Part.Span.ID] != nil {
			list = append(list, waiting{Writer: w, Span: &s})
		}
	}
	return list, err
}

// essential puts a trace's roots first, and marks as idle the spans that only
// repeat an earlier one's metadata, so that tools do not use up a turn's parts.
func essential(spans []spanPart) []spanPart {
	slices.SortFunc(spans, outermostFirst)
	type siblings struct {
		marks
		parent string
	}
	seen := map[siblings]bool{}
	for i := range spans {
		s := &spans[i]
		p := &s.Part
		if s.Idle || p.Span.Root || hasContent(p) || p.Span.Use == event.UseDraft || p.Span.Use == event.UseInternal {
			continue
		}
		key := siblings{parent: p.Span.Parent, marks: marks{
			agent: p.AgentID, hint: s.Hint, mode: p.Mode, trigger: p.Trigger, constitutionHash: p.ConstitutionHash,
			prefixHash: p.PrefixHash, session: p.SessionID, variant: p.Variant, blocked: p.Blocked,
		}}
		s.Idle, seen[key] = seen[key], true
	}
	return spans
}

func outermostFirst(a, b spanPart) int { return event.OutermostFirst(a.Part, b.Part) }

// owner returns the agent of a trace's spans that name none, or nothing if that is not yet known.
func (in *Intake) owner(traceID string, arrived []spanPart) (string, error) {
	if agent, err := in.findTrace(traceID); !errors.Is(err, ledger.ErrNotFound) {
		return agent, err
	}
	list, err := in.waiting(traceID)
	spans := slices.Clone(arrived)
	for _, w := range list {
		if w.Span != nil {
			spans = append(spans, *w.Span)
		}
	}
	hasRoot := slices.ContainsFunc(spans, func(s spanPart) bool { return s.Part.Span.Root && !s.Idle })
	// A hint makes a new agent only once the root, which ends last, has said nothing better.
	spans = slices.DeleteFunc(spans, func(s spanPart) bool {
		_, unknown := in.Ledger.Agent(s.Part.AgentID)
		return s.Part.AgentID == "" || s.Hint && !hasRoot && unknown != nil
	})
	if len(spans) == 0 {
		return "", err
	}
	return slices.MinFunc(spans, func(a, b spanPart) int { return cmp.Or(stat.TrueFirst(!a.Hint, !b.Hint), outermostFirst(a, b)) }).Part.AgentID, err
}

// storeParts appends parts in as many batches as they need.
func (in *Intake) storeParts(ctx context.Context, w event.Writer, parts []event.Event, receipt *Receipt) error {
	for len(parts) > 0 {
		n := 0
		for size := 0; n < min(len(parts), event.MaxBatchEvents) && size < event.MaxBatchBytes/2; n++ {
			p := &parts[n]
			size += len(p.Input) + len(p.Output) + len(p.Model) + len(p.Mode) + len(p.ConstitutionHash) + len(p.PrefixHash) +
				len(p.SessionID) + len(p.Variant)
		}
		if err := in.storeBatch(ctx, w, parts[:n], receipt); err != nil {
			return err
		}
		parts = parts[n:]
	}
	return nil
}

// storeBatch leaves out the parts that the ledger refuses.
func (in *Intake) storeBatch(ctx context.Context, w event.Writer, parts []event.Event, receipt *Receipt) error {
	for len(parts) > 0 {
		_, err := in.Record(ctx, ledger.Batch{Writer: w, Events: parts})
		refusal, refused := errors.AsType[*event.Error](err)
		if !refused || refusal.Index < 0 {
			receipt.kept = receipt.kept || err == nil
			return err
		}
		// The parts are valid, so the fault is their agent's or a full turn's, and later ones share it.
		bad, before := parts[refusal.Index], len(parts)
		rest := slices.DeleteFunc(parts[refusal.Index:], func(p event.Event) bool {
			return p.AgentID == bad.AgentID && (p.ID == bad.ID || refusal.Code != event.CodeTooLarge)
		})
		parts = parts[:refusal.Index+len(rest)]
		receipt.reject(before-len(parts), refusal.Message)
		if refusal.Code != event.CodeTooLarge {
			refusal.Index, receipt.refusal = -1, refusal
		}
	}
	return nil
}

// unavailable marks a fault of the hold's disk as one that may pass.
func unavailable(err error) error {
	if err == nil || errors.Is(err, errHoldFull) {
		return err
	}
	return fmt.Errorf("%w: %w", ledger.ErrUnavailable, err)
}
