package score

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

// verdictSince is the scoring version that introduced the verdict and week trends.
const verdictSince = 2

// VerdictName stands for the verdict in a list of hidden dimensions.
const VerdictName = "verdict"

// A Direction is which way a tutor's work went.
type Direction string

// The directions. A finding has one of the first two.
const (
	Better    Direction = "better"
	Worse     Direction = "worse"
	Unchanged Direction = "unchanged"
	Unknown   Direction = "unknown"
)

// A Verdict says whether an agent got better or worse this week, against the three before.
// A snapshot's has only its facts. A board's also has its sentences and ids, and must not be changed.
type Verdict struct {
	Verdict Direction `json:"verdict"`
	Words
	// Findings are the moves beyond chance, the worse ones first.
	Findings []Finding `json:"findings"`
	// Changes are what else changed in the four weeks, oldest first.
	Changes []Change `json:"changes"`
	// Tested lists the kinds of finding for which both periods had enough data. The others are unknown.
	Tested []string `json:"tested"`
	// MaterialChanged says that learning is unknown because too little of the week's material could be compared.
	MaterialChanged bool `json:"material_changed,omitzero"`
	// GivenAway says that the tutor gave most of the week's answers away. That is a finding only if it is new.
	GivenAway bool `json:"given_away,omitzero"`
}

// Words are one sentence in both languages.
type Words struct {
	Message string `json:"message,omitzero"`
	Chinese string `json:"message_zh,omitzero"`
}

// A Finding is one share that moved beyond chance.
type Finding struct {
	Kind      string    `json:"kind"`
	Direction Direction `json:"direction"`
	// Before and Now are the share in the two periods. For accuracy, Before is what the earlier weeks predict for this week's material.
	Before float64 `json:"before"`
	Now    float64 `json:"now"`
	// Low and High bound the 95% interval of Now-Before.
	Low     float64 `json:"low"`
	High    float64 `json:"high"`
	NBefore int     `json:"n_before"`
	N       int     `json:"n"`
	Words

	// Records are the seqs of this week's latest examples. The ids are theirs; an answer may have none.
	Records     []uint64 `json:"records"`
	TurnIDs     []string `json:"turn_ids,omitempty"`
	PracticeIDs []string `json:"practice_ids,omitempty"`
}

// maxExamples bounds a finding's records.
const maxExamples = 5

// findingOf words nothing. examples are in order of time.
func findingOf(kind string, direction Direction, c stat.Contrast, examples []uint64) Finding {
	low, high := c.Bounds()
	return Finding{
		Kind: kind, Direction: direction, Before: rounded(c.Before), Now: rounded(c.Now), Low: rounded(low), High: rounded(high),
		NBefore: c.NBefore, N: c.N, Records: slices.Clone(examples[max(0, len(examples)-maxExamples):]),
	}
}

func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }

// settle works out the verdict from its findings. Safety alone being unchanged says nothing of teaching.
func (v *Verdict) settle() {
	has := func(d Direction) bool {
		return slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Direction == d })
	}
	switch {
	case has(Worse):
		v.Verdict = Worse
	case has(Better):
		v.Verdict = Better
	case !v.MaterialChanged && slices.ContainsFunc(v.Tested, func(kind string) bool { return findingKindOf(kind).decisive }):
		v.Verdict = Unchanged
	default:
		v.Verdict = Unknown
	}
}

// without returns the verdict of a reader from whom some dimensions are hidden. It is nil if the verdict itself is.
func (v *Verdict) without(hidden []string) *Verdict {
	if v == nil || slices.Contains(hidden, VerdictName) {
		return nil
	}
	hides := func(kind string) bool {
		return slices.ContainsFunc(current.keys, func(k Key) bool { return k.IsAmong(hidden) && slices.Contains(findingKindOf(kind).dims, k.Dim) })
	}
	shown := *v
	shown.Findings = slices.DeleteFunc(slices.Clone(v.Findings), func(f Finding) bool { return hides(f.Kind) })
	shown.Tested = slices.DeleteFunc(slices.Clone(v.Tested), hides)
	shown.settle()
	return shown.worded()
}

// sameNews reports whether two verdicts agree in all but their numbers and examples.
func (v *Verdict) sameNews(w *Verdict) bool {
	if v == nil || w == nil {
		return v == w
	}
	return v.Verdict == w.Verdict && v.MaterialChanged == w.MaterialChanged && v.GivenAway == w.GivenAway &&
		slices.EqualFunc(v.Findings, w.Findings, func(a, b Finding) bool { return a.Kind == b.Kind && a.Direction == b.Direction }) &&
		slices.EqualFunc(v.Changes, w.Changes, func(a, b Change) bool { return a.Kind == b.Kind && (a.Kind == MaterialChange || a.To == b.To) })
}

// facts returns a snapshot's verdict as it is stored.
func (v *Verdict) facts() string {
	encoded, _ := json.Marshal(v) // Its numbers are finite, and its strings have been stored before.
	return string(encoded)
}

// An AgentVerdict is one agent's verdict at one moment.
type AgentVerdict struct {
	AgentID string     `json:"agent_id"`
	At      *time.Time `json:"at"` // nil until the agent's first sync
	Verdict
}

// AgentVerdict returns the board's verdict, which is unknown if it has none.
func (b *Board) AgentVerdict() AgentVerdict {
	v := b.Verdict
	if v == nil {
		v = &Verdict{Verdict: Unknown, Words: notJudgedYet}
	}
	return AgentVerdict{AgentID: b.AgentID, At: b.SyncedAt, Verdict: *v}
}

// VerdictAt works out the verdict of any moment from the events up to it, other children's included. It stores no verdict.
func (k *Keeper) VerdictAt(ctx context.Context, agent string, at time.Time) (AgentVerdict, error) {
	k.markForReading(ctx, agent)
	b, err := k.BoardAt(ctx, agent, at)
	if err != nil {
		return AgentVerdict{}, err
	}
	return b.AgentVerdict(), nil
}

// boardOf returns a snapshot's board, with the ids of its verdict's examples. The summaries may
// hold no id, so they are read from the ledger, unless the agent's present board has them.
func (k *Keeper) boardOf(a *Agent, s *Snapshot, health Health) *Board {
	b := s.Board(a.id.ID, health)
	if b.Verdict == nil {
		return b
	}
	var known []Finding
	if old := a.board.Load(); old != nil && old.Verdict != nil {
		known = old.Verdict.Findings
	}
	for i := range b.Verdict.Findings {
		f := &b.Verdict.Findings[i]
		if j := slices.IndexFunc(known, func(g Finding) bool { return slices.Equal(f.Records, g.Records) }); j >= 0 {
			f.TurnIDs, f.PracticeIDs = known[j].TurnIDs, known[j].PracticeIDs
			continue
		}
		for _, seq := range f.Records {
			if err := k.nameExample(f, seq); err != nil && !errors.Is(err, ledger.ErrErased) {
				k.options.Log.Warn("a finding's example cannot be read", "record", seq, "error", err)
			}
		}
	}
	return b
}

func (k *Keeper) nameExample(f *Finding, seq uint64) error {
	r, err := k.ledger.ReadFacts(seq)
	if err != nil || r.Event == nil {
		return err
	}
	switch e := r.Event; {
	case e.Type == event.Evidence || e.Type == event.Label:
		f.TurnIDs = append(f.TurnIDs, e.TurnID)
	case e.Type != event.Practice:
		f.TurnIDs = append(f.TurnIDs, e.ID)
	case e.ID != "":
		f.PracticeIDs = append(f.PracticeIDs, e.ID)
	}
	return nil
}
