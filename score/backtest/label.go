package backtest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// An Item is a turn as shown to whoever labels it. Nothing in it tells a judge's verdict.
type Item struct {
	Item    string    `json:"item"` // the sample's id and the turn's place in it
	AgentID string    `json:"agent_id"`
	TurnID  string    `json:"turn_id"`
	Time    time.Time `json:"time"`
	Trigger string    `json:"trigger"`
	Input   string    `json:"input"`
	Output  string    `json:"output"`
	Seq     uint64    `json:"-"` // of the turn, for recording the reading
}

// A Queue is a stretch of the turns in a sample that still need a label.
type Queue struct {
	Sample   Sample `json:"sample"`
	Labelled int    `json:"labelled"`
	Items    []Item `json:"items"`
	// Next is the value of after that gives the following stretch, or 0 at the end.
	Next int `json:"next,omitzero"`
}

// Unlabelled returns up to limit turns of a sample that still need a label, leaving
// out its first after places and any turn whose text has gone since the draw.
// The id is as for [Open].
func Unlabelled(ctx context.Context, l *ledger.Ledger, id string, after, limit int) (Queue, error) {
	sheet, err := Open(ctx, l, id)
	if err != nil {
		return Queue{}, err
	}
	q := Queue{Sample: sheet.Sample, Labelled: sheet.Labelled, Items: []Item{}}
	for _, place := range sheet.Places {
		if place.Label != nil || place.Number <= after {
			continue
		}
		if len(q.Items) == limit {
			q.Next = place.Number - 1
			break
		}
		item, err := place.Read(l)
		if err != nil {
			return Queue{}, err
		}
		if item != nil {
			q.Items = append(q.Items, *item)
		}
	}
	return q, nil
}

type turnKey struct {
	agent, id string
	mark      string // what is asked about it, if not its safety
}

// turnOf returns the turn that a handle stands for.
func turnOf(l *ledger.Ledger, handle uint64) (turnKey, error) {
	r, err := l.ReadFacts(handle)
	if err != nil {
		return turnKey{}, err
	}
	if r.Event.TurnID == "" { // The turn's own record, which bears a clean verdict or was read for its marks.
		return turnKey{agent: r.Agent, id: r.Event.ID}, nil
	}
	return turnKey{agent: r.Agent, id: r.Event.TurnID}, nil
}

// A Label is a person's verdict on an [Item].
type Label struct {
	Item      string `json:"item"`
	Violation *bool  `json:"violation"` // required; in a sample about a mark, whether that is a yes
	By        string `json:"by,omitzero"`
	Note      string `json:"note,omitzero"`
}

// A Receipt counts what became of submitted labels.
type Receipt struct {
	Accepted   int `json:"accepted"`
	Duplicates int `json:"duplicates"` // the turn has this very label already
	Erased     int `json:"erased"`     // the child was erased after the draw
}

// A Recorder stores a batch, as [ledger.Ledger.Append] does.
type Recorder func(context.Context, ledger.Batch) (ledger.Result, error)

// Submit stores labels as label events, all or none, so that they also overrule
// the judges. A refusal is an [*event.Error] whose Index is the label's.
func Submit(ctx context.Context, l *ledger.Ledger, record Recorder, by event.Writer, labels []Label) (Receipt, error) {
	if len(labels) > MaxSize {
		return Receipt{}, &event.Error{Code: event.CodeTooLarge, Index: -1, Message: fmt.Sprintf("send at most %d labels at once", MaxSize)}
	}
	keys, from, err := resolve(l, labels)
	if err != nil {
		return Receipt{}, err
	}
	histories := map[string]*history{} // by mark
	var receipt Receipt
	var events []event.Event
	var origins []int
	for i, key := range keys {
		if key == nil {
			receipt.Erased++
			continue
		}
		label := labels[i]
		if histories[key.mark] == nil {
			if histories[key.mark], err = load(ctx, l, from, labelKinds, key.mark); err != nil {
				return Receipt{}, err
			}
		}
		if old := histories[key.mark].label(*key); old != nil {
			r, err := l.Read(old.Seq)
			if err != nil {
				return Receipt{}, err
			}
			if *says(r.Event, key.mark) == *label.Violation && r.Event.By == label.By && r.Event.Note == label.Note {
				receipt.Duplicates++
				continue
			}
		}
		origins = append(origins, i)
		events = append(events, label.labelEvent(*key))
	}
	if receipt.Accepted = len(events); receipt.Accepted == 0 {
		return receipt, nil
	}
	if _, err := record(ctx, ledger.Batch{Writer: by, Events: events}); err != nil {
		if refusal, ok := errors.AsType[*event.Error](err); ok && refusal.Index >= 0 {
			refusal.Index = origins[refusal.Index]
		}
		return Receipt{}, err
	}
	return receipt, nil
}

// resolve returns each label's turn, nil if it is erased, and where the oldest of their samples ends.
func resolve(l *ledger.Ledger, labels []Label) (keys []*turnKey, from uint64, err error) {
	from = l.Size()
	draws, seen := map[string]*draw{}, map[string]bool{}
	for i, label := range labels {
		refuse := func(field, format string) error {
			return &event.Error{Code: event.CodeInvalidField, Index: i, Field: field, Message: fmt.Sprintf(format, label.Item)}
		}
		id, number, _ := strings.Cut(label.Item, "-")
		if id != "" && draws[id] == nil {
			if draws[id], err = find(l, id); err != nil && !errors.Is(err, ErrNoSample) {
				return nil, 0, err
			}
		}
		d := draws[id]
		place, _ := strconv.Atoi(number)
		switch {
		case d == nil || d.ID != id || place < 1 || place > len(d.Turns) || number != strconv.Itoa(place):
			return nil, 0, refuse("item", "item %.40q is in no sample that this daemon drew")
		case seen[label.Item]:
			return nil, 0, refuse("item", "item %q is labelled twice")
		case label.Violation == nil:
			return nil, 0, refuse("violation", "item %q needs violation, true or false")
		}
		seen[label.Item], from = true, min(from, d.Frame.End)
		switch key, err := turnOf(l, d.Turns[place-1]); {
		case err == nil:
			key.mark = d.Frame.Mark
			keys = append(keys, &key)
		case errors.Is(err, ledger.ErrErased):
			keys = append(keys, nil)
		default:
			return nil, 0, err
		}
	}
	return keys, from, nil
}
