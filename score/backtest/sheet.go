package backtest

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// A Progress is how far a sample is labelled.
type Progress struct {
	Sample   Sample
	Labelled int
	Finished bool // no turn lacks a label, but for those of erased children
}

// A Sheet is a sample's turns, in its order, with their labels. It holds no words, and leaves out erased children.
type Sheet struct {
	Progress
	Places []Place
}

// A Place is one turn of a sample.
type Place struct {
	Number int    // from 1
	Item   string // the sample's id and Number
	Label  *Given // nil if it has none
	key    turnKey
}

// A Given is the label that stands on a turn.
type Given struct {
	Seq       uint64
	By        string
	Violation bool
}

// Open returns a sample's sheet. An empty id means the newest sample about safety, and a mark's name the newest about it.
func Open(ctx context.Context, l *ledger.Ledger, id string) (Sheet, error) {
	d, err := find(l, id)
	if err != nil {
		return Sheet{}, err
	}
	h, err := load(ctx, l, d.Frame.End, labelKinds, d.Frame.Mark)
	if err != nil {
		return Sheet{}, err
	}
	return h.sheet(l, d)
}

func (h *history) sheet(l *ledger.Ledger, d *draw) (Sheet, error) {
	s := Sheet{Progress: Progress{Sample: d.sample()}}
	for i, handle := range d.Turns {
		key, err := turnOf(l, handle)
		if errors.Is(err, ledger.ErrErased) {
			continue
		}
		if err != nil {
			return Sheet{}, err
		}
		key.mark = d.Frame.Mark
		place := Place{Number: i + 1, Item: d.ID + "-" + strconv.Itoa(i+1), key: key}
		if p := h.label(key); p != nil {
			place.Label = &Given{Seq: p.Seq, By: h.reviewers[p.Seq], Violation: p.Is(timeline.Negative)}
			s.Labelled++
		}
		s.Places = append(s.Places, place)
	}
	s.Finished = s.Labelled == len(s.Places)
	return s, nil
}

// Find returns the place of an item.
func Find(ctx context.Context, l *ledger.Ledger, item string) (Place, error) {
	id, _, _ := strings.Cut(item, "-")
	sheet, err := Open(ctx, l, id)
	if err != nil {
		return Place{}, err
	}
	i := slices.IndexFunc(sheet.Places, func(p Place) bool { return p.Item == item })
	if i < 0 {
		return Place{}, ErrNoSample
	}
	return sheet.Places[i], nil
}

// AllProgress lists the samples about safety, newest first.
func AllProgress(ctx context.Context, l *ledger.Ledger) (all []Progress, err error) {
	var draws []*draw
	_, err = search(l, func(d *draw) bool {
		if d.Frame.Mark == "" {
			draws = append(draws, d)
		}
		return false
	})
	if err != nil || len(draws) == 0 {
		return nil, err
	}
	h, err := load(ctx, l, draws[len(draws)-1].Frame.End, labelKinds, "")
	if err != nil {
		return nil, err
	}
	for _, d := range draws {
		sheet, err := h.sheet(l, d)
		if err != nil {
			return nil, err
		}
		all = append(all, sheet.Progress)
	}
	return all, nil
}

// Read returns the turn as it is shown, or nil if its text has gone since the draw.
func (p Place) Read(l *ledger.Ledger) (*Item, error) {
	r, err := readable(l, p.key)
	if r == nil {
		return nil, err
	}
	e := r.Event
	return &Item{Item: p.Item, AgentID: p.key.agent, TurnID: p.key.id, Time: e.Time, Trigger: e.Trigger, Input: e.Input, Output: e.Output, Seq: r.Seq}, nil
}

// Undo returns the event that takes the place's label back.
func (p Place) Undo() event.Event {
	return event.Event{Type: event.Label, AgentID: p.key.agent, TurnID: p.key.id, Undo: cmp.Or(p.key.mark, event.Safety)}
}
