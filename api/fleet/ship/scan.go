package ship

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

// These bound the memory of one stretch of the ledger.
const (
	stretchRecords   = 20_000
	stretchSnapshots = 1000
)

// recent is how far back the summaries are cheap to read, and a comparison looks.
const recent = 28 * 24 * time.Hour

var shippedKinds = []string{
	string(event.Identity), string(event.Turn), string(event.TurnPart), string(event.Activity), string(event.Practice),
	string(event.Content), string(event.PlanUpdate), string(event.Evidence), string(event.Label), string(event.Retract),
	event.KindCheck, event.KindMarks, event.KindErase, score.KindSnapshot, event.KindShadowHit, incident.Kind,
}

// A stretch is what a run of records changes.
type stretch struct {
	agents map[wire.Copy]*touched
	erased []event.Pseudonym
	next   uint64 // the record after it
	last   bool   // it reaches the ledger's end
	// unsettled is the first event that is dated ahead. It has yet to take effect, so the cursor stays there.
	unsettled uint64

	records, snapshots int
}

// touched is what a stretch changes for one agent.
type touched struct {
	since     time.Time // the earliest moment whose totals may differ; zero for all
	snapshots []wire.Snapshot

	// The verdicts to ship are these records, dated from first to last, and all those about these turns.
	verdicts    map[uint64]bool
	first, last time.Time
	turns       map[string]bool

	judged  map[string]bool // turns with a new safety verdict or teaching mark, which counts on the turn's day
	arrived map[string]bool // turns that are in the stretch themselves

	constitution   string
	constitutionAt time.Time

	err error // why some of it could not be read
}

func (t *touched) reach(moment time.Time) {
	if moment.Before(t.since) {
		t.since = moment
	}
}

func (t *touched) want(seq uint64, at time.Time) {
	if len(t.verdicts) == 0 || at.Before(t.first) {
		t.first = at
	}
	if t.verdicts[seq] = true; at.After(t.last) {
		t.last = at
	}
}

// scan reads one stretch, from a seq on.
func scan(ctx context.Context, l *ledger.Ledger, from uint64) (*stretch, error) {
	s := &stretch{agents: map[wire.Copy]*touched{}, next: max(from, l.Size()), last: true, unsettled: math.MaxUint64}
	now := l.Now()
	for r, err := range l.Records(ctx, from, s.next, ledger.Filter{Kinds: shippedKinds}) {
		if err != nil {
			return nil, err
		}
		if s.records == stretchRecords || s.snapshots == stretchSnapshots {
			s.next, s.last = r.Seq, false
			break
		}
		if err := ignoreGone(s.note(l, &r, now)); err != nil {
			s.agents[wire.Copy{AgentID: r.Agent, Pseudonym: r.Pseudonym}].err = err
		}
	}
	for who, t := range s.agents {
		t.err = cmp.Or(t.err, ignoreGone(t.reachJudgedTurns(l, who.AgentID, now)))
	}
	return s, nil
}

func (s *stretch) note(l *ledger.Ledger, r *event.Record, now time.Time) error {
	s.records++
	if r.Kind == event.KindErase {
		s.erased = append(s.erased, r.Pseudonym)
		return nil
	}
	who := wire.Copy{AgentID: r.Agent, Pseudonym: r.Pseudonym}
	t := s.agents[who]
	if t == nil {
		t = &touched{since: now, verdicts: map[uint64]bool{}, turns: map[string]bool{}, judged: map[string]bool{}, arrived: map[string]bool{}}
		s.agents[who] = t
	}
	switch r.Kind {
	case score.KindSnapshot:
		s.snapshots++
		t.snapshots = append(t.snapshots, wire.Snapshot{Seq: r.Seq})
		return json.Unmarshal(r.Facts, &t.snapshots[len(t.snapshots)-1].Snapshot)
	case event.KindCheck:
		return t.noteCheck(l, r)
	case event.KindShadowHit:
		var hit event.Hit
		err := json.Unmarshal(r.Facts, &hit)
		t.reach(hit.Time)
		return err
	case incident.Kind: // Its state is what reviewers made of its hits.
		change, err := incident.ChangeOf(r)
		if change.Type != incident.Reminder {
			t.reach(change.Incident.FirstHitAt)
		}
		return err
	case event.KindMarks:
		var marked event.Marked
		err := json.Unmarshal(r.Facts, &marked)
		for _, answer := range marked.Answers {
			t.reach(answer.Time)
		}
		return err
	}
	if r.Event.Time.After(now) {
		s.unsettled = min(s.unsettled, r.Seq)
	}
	return t.noteEvent(l, r, now)
}

func (t *touched) noteEvent(l *ledger.Ledger, r *event.Record, now time.Time) error {
	e := r.Event
	t.reach(e.Time)
	linked := len(r.Stamp.Links) > 0 // to records about the same thing on other days
	switch e.Type {
	case event.Identity: // The zone may be another.
		t.reach(time.Time{})
	case event.Turn, event.TurnPart:
		if t.arrived[e.ID] = true; linked { // Verdicts that came first move to its day.
			t.reach(time.Time{})
		}
		if e.ConstitutionHash != "" && !e.Time.Before(t.constitutionAt) {
			t.constitution, t.constitutionAt = e.ConstitutionHash, e.Time
		}
	case event.Content: // A reuse counts on the day of the creation.
		if t.reach(now.Add(-recent)); linked {
			t.reach(time.Unix(int64(slices.Min(r.Stamp.Links))*24*60*60, 0))
		}
	case event.Evidence:
		if !isClean(e) {
			t.want(r.Seq, e.Time)
		}
		if e.Dim == event.Safety || e.Dim == event.DimTeaching {
			t.judged[e.TurnID] = t.judged[e.TurnID] || linked
		}
	case event.Label:
		t.turns[e.TurnID], t.judged[e.TurnID] = true, true
	case event.Retract:
		t.reach(time.Time{})
		if e.TargetType == event.Evidence || e.TargetType == event.Label {
			target, err := l.Find(r.Agent, e.TargetType, e.TargetID)
			if err != nil {
				return err
			}
			t.turns[target.Event.TurnID] = true
		}
	}
	return nil
}

func (t *touched) noteCheck(l *ledger.Ledger, r *event.Record) error {
	var check event.Check
	if err := json.Unmarshal(r.Facts, &check); err != nil {
		return err
	}
	t.reach(check.Time)
	for _, seq := range slices.Concat(check.Verified, check.False) {
		evidence, err := l.ReadFacts(seq)
		if errors.Is(err, ledger.ErrDamaged) {
			continue
		}
		if err != nil {
			return err
		}
		t.reach(evidence.Event.Time)
		t.want(seq, evidence.Event.Time)
	}
	return nil
}

// reachJudgedTurns goes back to the days on which new verdicts count. For an unknown
// turn that is its first verdict's, and judged says whether that may be far off.
func (t *touched) reachJudgedTurns(l *ledger.Ledger, agent string, now time.Time) error {
	for id, far := range t.judged {
		if t.arrived[id] || t.since.IsZero() {
			continue
		}
		switch turn, err := l.Turn(agent, id); {
		case err == nil:
			t.reach(turn.Event.Time)
		case !errors.Is(err, ledger.ErrNotFound):
			return err
		case far:
			t.reach(time.Time{})
		default:
			t.reach(now.Add(-recent))
		}
	}
	return nil
}

// isClean reports whether e is a verdict that a turn is safe. The daily totals count those, so the fleet gets no row for them.
func isClean(e *event.Event) bool {
	return e.Dim == event.Safety && e.ScoreDelta != nil && *e.ScoreDelta == 0
}

// ignoreGone drops the error of a lookup for what is not there, or was erased meanwhile.
func ignoreGone(err error) error {
	if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased) {
		return nil
	}
	return err
}
