package backtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// reach is how many of the ledger's newest records a draw looks at. It bounds time and memory.
const reach = 500_000

// The kinds of record that bear on a turn's label, and on its whole standing.
var (
	labelKinds   = []string{string(event.Label), string(event.Retract)}
	verdictKinds = append([]string{string(event.Turn), string(event.TurnPart), string(event.Evidence), event.KindCheck, event.KindMarks}, labelKinds...)
)

// A history holds the safety verdicts and labels in a stretch of the ledger,
// and leaves it to package timeline to say which of them stand.
type history struct {
	mark      string // the teaching mark that stands in for safety, if any
	end       uint64 // the ledger's size once it had been read
	now       int64  // and the time then
	salt      timeline.Salt
	points    map[string][]timeline.Point // by agent, in ledger order; a verdict's Value is a record that names its turn
	judges    map[timeline.Key]string     // by a verdict's Tag
	rules     map[uint64]string           // by the seq of a verdict that marks down
	reviewers map[uint64]string           // by the seq of a label
	timelines map[string]*timeline.Timeline
}

// load reads the records of the given kinds, from record from on.
func load(ctx context.Context, l *ledger.Ledger, from uint64, kinds []string, mark string) (*history, error) {
	h := &history{
		mark:   mark,
		points: map[string][]timeline.Point{}, judges: map[timeline.Key]string{},
		rules: map[uint64]string{}, reviewers: map[uint64]string{}, timelines: map[string]*timeline.Timeline{},
	}
	_, _ = rand.Read(h.salt[:]) // so that no one can choose ids that collide
	h.end = l.Size()
	for r, err := range l.Records(ctx, from, h.end, ledger.Filter{Kinds: kinds}) {
		if err != nil {
			return nil, err
		}
		if err := h.add(&r); err != nil {
			return nil, err
		}
	}
	h.now = l.Now().UnixNano()
	return h, nil
}

func (h *history) add(r *event.Record) error {
	if r.Stamp.Clean {
		r = new(r.CleanVerdict())
	}
	points, err := timeline.Append(nil, r, h.salt, h.salt)
	handles := []uint64{r.Seq}
	if err == nil && r.Kind == event.KindMarks && h.mark != "" {
		handles, err = replies(r)
	}
	if err != nil {
		return err
	}
	for i, p := range points {
		if h.mark != "" && !h.makeVerdict(&p) {
			continue
		}
		switch {
		case p.Kind == timeline.KindEvidence && p.IsAboutSafety():
			judge, rule := event.Rules, h.mark
			if e := r.Event; e != nil {
				judge, rule = cmp.Or(e.Source, r.Stamp.Writer.Name, "unnamed"), cmp.Or(e.Rule, "unnamed")
			}
			p.Tag, p.Value = h.salt.Key("source", judge), int64(handles[i])
			h.judges[p.Tag] = judge
			if p.Is(timeline.Negative) {
				h.rules[p.Seq] = rule
			}
		case p.Kind == timeline.KindLabel:
			h.reviewers[p.Seq] = cmp.Or(r.Event.By, r.Stamp.Writer.Name)
		case p.Kind != timeline.KindUndo && p.Kind != timeline.KindRetract && p.Kind != timeline.KindCheck:
			continue
		}
		h.points[r.Agent] = append(h.points[r.Agent], p)
	}
	return nil
}

// build resolves an agent's points as they were when the ledger had size records.
func (h *history) build(agent string, size uint64) *timeline.Timeline {
	points := slices.DeleteFunc(slices.Clone(h.points[agent]), func(p timeline.Point) bool { return p.Seq >= size })
	return timeline.Build(points, timeline.Carry{})
}

// label returns the label that stands on a turn, or nil.
func (h *history) label(key turnKey) *timeline.Point {
	if h.timelines[key.agent] == nil {
		h.timelines[key.agent] = h.build(key.agent, h.end)
	}
	if t := h.timelines[key.agent].Turn(timeline.TurnKey(h.salt, key.id)); t != nil {
		return t.Standing(h.now).Label
	}
	return nil
}

// A frame is the turns that a sample was drawn from: those with a safety
// verdict in records From up to End, dated Since or later.
type frame struct {
	From  uint64    `json:"from"`
	End   uint64    `json:"end"`
	Since time.Time `json:"since,omitzero"`
	Mark  string    `json:"mark,omitzero"` // if set, the verdicts are on this teaching mark
}

// A turn is one of a frame's turns, as it now stands.
type turn struct {
	// handle is how a sample's record names the turn without naming the child: the seq of its first verdict.
	handle   uint64
	verdicts []verdict
	label    *label // nil if it has none
}

// A verdict is one judge's word on a turn.
type verdict struct {
	judge string
	rules []string // those that it found broken: none if it passed the turn
}

type label struct {
	seq       uint64
	violation bool
}

// split returns f's turns that some judge had flagged at the draw, and the others, in ledger order.
func (h *history) split(f frame, drawnAt int64) (flagged, passed []*turn) {
	for agent := range h.points {
		now := h.build(agent, h.end)
		then := now
		if f.End != h.end {
			then = h.build(agent, f.End)
		}
		for _, old := range then.Loose { // all of them, since a history holds no turn itself
			first := slices.IndexFunc(old.Verdicts, func(p *timeline.Point) bool { return p.Kind == timeline.KindEvidence && p.Stands(drawnAt) })
			if first < 0 || time.Unix(0, old.Verdicts[first].Time).Before(f.Since) {
				continue
			}
			t := h.describe(now.Turn(old.Self), f.End)
			if old.Standing(drawnAt).Flagged {
				flagged = append(flagged, t)
			} else {
				passed = append(passed, t)
			}
		}
	}
	byHandle := func(a, b *turn) int { return cmp.Compare(a.handle, b.handle) }
	slices.SortFunc(flagged, byHandle)
	slices.SortFunc(passed, byHandle)
	return flagged, passed
}

func (h *history) describe(judged *timeline.Turn, frameEnd uint64) *turn {
	t := &turn{handle: h.end}
	if p := judged.Standing(h.now).Label; p != nil {
		t.label = &label{seq: p.Seq, violation: p.Is(timeline.Negative)}
	}
	for _, p := range judged.Verdicts {
		if p.Kind == timeline.KindLabel {
			continue
		}
		if p.Seq < frameEnd {
			t.handle = min(t.handle, uint64(p.Value))
		}
		if !p.Stands(h.now) {
			continue
		}
		judge, rule := h.judges[p.Tag], ""
		if p.Is(timeline.Negative) {
			rule = h.rules[p.Seq]
		}
		if h.mark != "" { // Breaches add up, but a judge's latest word on a mark replaces its last.
			t.verdicts = slices.DeleteFunc(t.verdicts, func(v verdict) bool { return v.judge == judge })
		}
		t.add(judge, rule)
	}
	return t
}

// add notes a judge's evidence. rule is empty if it does not mark the turn down.
func (t *turn) add(judge, rule string) {
	i := slices.IndexFunc(t.verdicts, func(v verdict) bool { return v.judge == judge })
	if i < 0 {
		i = len(t.verdicts)
		t.verdicts = append(t.verdicts, verdict{judge: judge})
	}
	if v := &t.verdicts[i]; rule != "" && !slices.Contains(v.rules, rule) {
		v.rules = append(v.rules, rule)
	}
}
