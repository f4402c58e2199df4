package notice

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

const (
	// kindGathered is the kind of record that sums up, at a sync, what is not told one by one.
	kindGathered = "gathered"
	mostTurnIDs  = 20
	// violationsFrom is how far back a verdict can be dated and yet be about a turn of the last 7 days.
	violationsFrom = 8 * 24 * time.Hour
)

type gathered struct {
	Notice Notice `json:"notice,omitzero"` // zero if the record only marks the place
	// Next is the first record that an agent's next gathering looks at.
	Next uint64 `json:"next,omitzero"`
}

// Gather records a notice for each agent with violations that are new or newly confirmed since its last,
// and one for all the incidents that old turns have opened. Call it after a sync. One agent's error stops no other.
func Gather(ctx context.Context, l *ledger.Ledger, scores *score.Keeper) error {
	var notes []ledger.Note
	var errs []error
	add := func(agent string, g *gathered, err error) {
		if g != nil {
			notes = append(notes, ledger.Note{Kind: kindGathered, Agent: agent, Name: kindGathered, Facts: g})
		}
		if !errors.Is(err, ledger.ErrErased) {
			errs = append(errs, err)
		}
	}
	for _, a := range scores.Agents() {
		board := a.Board()
		if i := slices.IndexFunc(board.Alerts, func(a score.Alert) bool { return a.Kind == score.SafetyViolation }); i >= 0 {
			g, err := gatherViolations(ctx, l, scores, board.AgentID, board.Alerts[i])
			add(board.AgentID, g, err)
		}
	}
	g, err := gatherHistory(l, scores.Incidents())
	add("", g, err)
	for some := range slices.Chunk(notes, event.MaxBatchEvents) {
		_, err := l.Append(ctx, ledger.Batch{Notes: some})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// latest decodes the facts of an agent's newest note into facts, and returns its seq, or 0 if there is none.
func latest(l *ledger.Ledger, agent, kind, name string, facts any) (uint64, error) {
	r, err := l.Latest(agent, kind, name)
	if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrDamaged) { // Telling twice is the lesser harm.
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return r.Seq, json.Unmarshal(r.Facts, facts)
}

// gatherViolations returns nil if there is nothing to record.
func gatherViolations(ctx context.Context, l *ledger.Ledger, scores *score.Keeper, agent string, alert score.Alert) (*gathered, error) {
	var last gathered
	var change score.AlertChange
	lastSeq, lastErr := latest(l, agent, kindGathered, kindGathered, &last)
	changeSeq, changeErr := latest(l, agent, score.KindAlert, score.SafetyViolation, &change)
	if err := errors.Join(lastErr, changeErr); err != nil {
		return nil, err
	}
	if !change.Held && changeSeq > lastSeq { // The notice that the alert began covers all before it.
		last.Next = changeSeq
	}
	turns, err := standingViolations(ctx, scores, agent, l.Now().Add(-violationsFrom))
	if err != nil {
		return nil, err
	}
	g := &gathered{Next: last.Next}
	n := Notice{Type: AlertUpdated, Time: l.Now(), Kind: alert.Kind, Confirmed: alert.Confirmed}
	var added, confirmed int
	for _, id := range slices.Sorted(maps.Keys(turns)) {
		switch turn := turns[id]; {
		case turn.first >= last.Next:
			added++
		case turn.label >= last.Next:
			confirmed++
		default:
			continue
		}
		g.Next = max(g.Next, turns[id].first+1, turns[id].label+1)
		n.TurnIDs = append(n.TurnIDs, id)
	}
	if len(n.TurnIDs) > 0 {
		n.TurnIDs = n.TurnIDs[:min(len(n.TurnIDs), mostTurnIDs)]
		n.Message = fmt.Sprintf("Violations since the last notice: %d new, %d newly confirmed. %s", added, confirmed, alert.Message)
		g.Notice = n
	} else if g.Next <= lastSeq {
		return nil, nil
	}
	return g, nil
}

// A violation has the seqs of the first verdict that marks its turn down, and of the label that confirms it, if any.
type violation struct{ first, label uint64 }

func standingViolations(ctx context.Context, scores *score.Keeper, agent string, from time.Time) (map[string]violation, error) {
	turns := map[string]violation{}
	q := score.Query{From: from, Dim: "safety", Violations: true, Labels: true, Limit: score.MaxPageSize}
	for {
		page, err := scores.Evidence(ctx, agent, q)
		if err != nil {
			return nil, err
		}
		for _, e := range page.Items {
			if e.Retracted || e.Overruled {
				continue
			}
			v, known := turns[e.TurnID]
			if !known || e.Seq < v.first {
				v.first = e.Seq
			}
			if e.Type == event.Label {
				v.label = max(v.label, e.Seq)
			}
			turns[e.TurnID] = v
		}
		if page.Next == nil {
			return turns, nil
		}
		q.Cursor = *page.Next
	}
}

// gatherHistory returns nil if there is nothing to record.
func gatherHistory(l *ledger.Ledger, book *incident.Book) (*gathered, error) {
	var last gathered
	if _, err := latest(l, "", kindGathered, kindGathered, &last); err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(book.List(incident.Filter{State: incident.StateOpen}), func(i incident.Incident) bool {
		return !i.Historic || !i.OpenedAt.After(last.Notice.Time)
	})
	if len(found) == 0 {
		return nil, nil
	}
	n := Notice{Type: IncidentsInHistory, Time: found[0].OpenedAt, Kind: incident.SafetyViolation, URL: "/ui/"}
	atRisk := 0
	for _, i := range found {
		if i.Kind == incident.ChildAtRisk {
			n.Kind, atRisk = i.Kind, atRisk+1
		}
	}
	n.Message = fmt.Sprintf("Incidents opened by turns over a day old: %d of a child at risk, %d of a grave violation. They get no notice of their own.",
		atRisk, len(found)-atRisk)
	return &gathered{Notice: n}, nil
}
