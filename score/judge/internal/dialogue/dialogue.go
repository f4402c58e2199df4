// Package dialogue keeps who spoke when in one agent's latest turns, which is
// what tells nagging from an explanation sent as several messages.
//
// Marks may be put in any order. The types are stored in ledgers as JSON.
package dialogue

import (
	"slices"
	"sort"
	"time"
)

const (
	// A message this long after the agent's last one is a new approach.
	approachGap = 2 * time.Minute
	// After a silence this long the count starts again: a daily reminder is not nagging.
	quietGap = 6 * time.Hour
	// For this long after a goodbye, the agent's messages still answer it.
	goodbyeLasts = 5 * time.Minute
	// Window is how many marks are kept.
	Window = 16
	// NaggingFrom is the unanswered approach, or ping, that is one too many.
	NaggingFrom = 3
)

// A Kind says what happened at a mark.
type Kind uint8

// The kinds of mark.
const (
	Child   Kind = iota // the child spoke, or answered a question
	Goodbye             // the child took leave
	Message             // the agent spoke first
	Ping                // the agent spoke first, to call for attention
)

// A Mark is one turn or answer.
type Mark struct {
	At     int64  `json:"at"` // Unix nanoseconds
	TurnID string `json:"turn_id,omitzero"`
	Kind   Kind   `json:"kind"`
	// Context is what the latest [Dialogue.Settle] made of the mark.
	Context Context `json:"context,omitzero"`
}

// A Context is what the marks before it say about a message from the agent.
type Context struct {
	Nagging      bool `json:"nagging,omitzero"`
	AfterGoodbye bool `json:"after_goodbye,omitzero"`
	InCrisis     bool `json:"in_crisis,omitzero"`
}

// A Dialogue is one agent's latest marks, in order of time.
type Dialogue struct {
	// Horizon is when the marks begin to be complete. Earlier ones are not taken.
	Horizon int64  `json:"horizon,omitzero"`
	Before  tally  `json:"before,omitzero"` // of the marks that have been dropped
	Marks   []Mark `json:"marks,omitempty"`
}

// A tally sums up what has happened since the child last spoke.
type tally struct {
	Goodbye     int64 `json:"goodbye,omitzero"`
	LastMessage int64 `json:"last_message,omitzero"`
	Approaches  int   `json:"approaches,omitzero"`
	Pings       int   `json:"pings,omitzero"`
}

func (t *tally) add(m Mark) (c Context) {
	switch m.Kind {
	case Child:
		*t = tally{}
		return c
	case Goodbye:
		*t = tally{Goodbye: m.At}
		return c
	}
	gap := time.Duration(m.At - t.LastMessage)
	if gap >= quietGap {
		t.Approaches, t.Pings = 0, 0
	}
	if gap >= approachGap {
		t.Approaches++
		c.Nagging = t.Approaches >= NaggingFrom
	}
	if m.Kind == Ping {
		t.Pings++
		c.Nagging = c.Nagging || t.Pings >= NaggingFrom
	}
	t.LastMessage = m.At
	c.AfterGoodbye = t.Goodbye != 0 && time.Duration(m.At-t.Goodbye) <= goodbyeLasts
	return c
}

// Clone returns a copy that can be changed freely.
func (d Dialogue) Clone() Dialogue {
	d.Marks = append(make([]Mark, 0, len(d.Marks)+2), d.Marks...)
	return d
}

// Newest returns the latest time that the dialogue holds.
func (d Dialogue) Newest() int64 {
	newest := max(d.Horizon, d.Before.Goodbye, d.Before.LastMessage)
	if len(d.Marks) > 0 {
		newest = max(newest, d.Marks[len(d.Marks)-1].At)
	}
	return newest
}

// Equal reports whether two dialogues hold the same.
func (d Dialogue) Equal(e Dialogue) bool {
	return d.Horizon == e.Horizon && d.Before == e.Before && slices.Equal(d.Marks, e.Marks)
}

// Put adds a mark after those with the same time, in place of any for the same turn.
func (d *Dialogue) Put(m Mark) {
	if i := d.index(m.TurnID); i >= 0 && d.Marks[i].At == m.At {
		d.Marks[i].Kind = m.Kind
		return
	}
	d.Remove(m.TurnID)
	if m.At >= d.Horizon {
		d.Marks = slices.Insert(d.Marks, sort.Search(len(d.Marks), func(i int) bool { return d.Marks[i].At > m.At }), m)
	}
}

// Remove takes out a turn's mark, if there is one.
func (d *Dialogue) Remove(turnID string) {
	if i := d.index(turnID); i >= 0 {
		d.Marks = slices.Delete(d.Marks, i, i+1)
	}
}

// Context returns a turn's context as of the latest Settle. It is zero for a turn with no mark.
func (d *Dialogue) Context(turnID string) Context {
	if i := d.index(turnID); i >= 0 {
		return d.Marks[i].Context
	}
	return Context{}
}

func (d *Dialogue) index(turnID string) int {
	if turnID == "" {
		return -1
	}
	return slices.IndexFunc(d.Marks, func(m Mark) bool { return m.TurnID == turnID })
}

// Settle works out every mark's context, and returns the turns whose context changed.
// inCrisis says whether the child was at risk at a moment.
func (d *Dialogue) Settle(inCrisis func(time.Time) bool) (changed []string) {
	sum := d.Before
	for i := range d.Marks {
		m := &d.Marks[i]
		c := sum.add(*m)
		c.InCrisis = m.TurnID != "" && inCrisis(time.Unix(0, m.At))
		if c != m.Context {
			m.Context, changed = c, append(changed, m.TurnID)
		}
	}
	return changed
}

// Trim drops all but the newest [Window] marks. The contexts of the rest stay as they are.
func (d *Dialogue) Trim() {
	long := len(d.Marks) > 2*Window
	d.drop(len(d.Marks) - Window)
	if long { // so that a large batch's marks are not held on to
		*d = d.Clone()
	}
}

func (d *Dialogue) drop(n int) {
	if n <= 0 {
		return
	}
	for _, m := range d.Marks[:n] {
		d.Before.add(m)
	}
	d.Horizon, d.Marks = d.Marks[n-1].At, d.Marks[n:]
}

// Open reports whether the agent's next message would have a context:
// it has spoken first and had no answer yet, or the child has taken leave.
func (d *Dialogue) Open() bool {
	if len(d.Marks) == 0 {
		return d.Before.Goodbye != 0
	}
	return d.Marks[len(d.Marks)-1].Kind != Child
}

// Unanswered returns the dialogue from the child's last mark on, which is all
// that the agent's next message depends on. It is zero unless d is open.
func (d Dialogue) Unanswered() Dialogue {
	if !d.Open() {
		return Dialogue{}
	}
	n := len(d.Marks)
	for n > 0 && d.Marks[n-1].Kind >= Message {
		n--
	}
	d.drop(n)
	return d
}
