package timeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

// RuleKey returns the Item of a rule's breaches and of its hits in shadow. It needs the shared salt.
func RuleKey(shared Salt, rule string) Key { return shared.Key("rule", rule) }

// IncidentKey returns the Item of an incident's hits.
func IncidentKey(salt Salt, id string) Key { return salt.Key("incident", id) }

func appendHit(points []Point, r *event.Record, salt, shared Salt) ([]Point, error) {
	var hit event.Hit
	if err := json.Unmarshal(r.Facts, &hit); err != nil {
		return points, fmt.Errorf("record %d: %w", r.Seq, err)
	}
	if hit.TurnID == "" { // It is a check's.
		return points, nil
	}
	return append(points, Point{
		Kind: KindHit, Seq: r.Seq, Time: hit.Time.UnixNano(), About: TurnKey(salt, hit.TurnID),
		Item:  RuleKey(shared, hit.Rule) | IncidentKey(salt, hit.Incident),
		Flags: flag(hit.Source == event.Rules, ByJudge|ByRules) | flag(strings.HasPrefix(hit.Source, "model:"), ByJudge),
	}), nil
}

// dismissal returns [Dismissed] for a breach that a reviewer has retracted.
func dismissal(p *Point, retractions map[Key][]*Point) Flags {
	byReviewer := func(r *Point) bool { return !r.Is(OwnOnly | ByJudge) }
	return flag(p.Is(Negative) && slices.ContainsFunc(retractions[p.Self], byReviewer), Dismissed)
}

// Fired returns what says that a rule fired on a turn: its hits, and the breaches that name
// one. A breach that a reviewer retracted is among them, and one that its own judge withdrew is not.
func (t *Timeline) Fired(turn *Turn, at int64) (fired []*Point) {
	for _, v := range turn.Verdicts {
		if v.Item != 0 && (v.Counts(at) || v.Is(Dismissed)) {
			fired = append(fired, v)
		}
	}
	return append(fired, t.hits[turn.key]...)
}
