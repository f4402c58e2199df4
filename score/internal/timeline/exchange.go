package timeline

import (
	"slices"
	"time"
)

const (
	// replyWithin is how soon a turn must follow an answer to be its reply, unless the answer names it.
	replyWithin = int64(5 * time.Minute)
	// LeadInWithin is how long before an answer a turn can have given it away.
	LeadInWithin = 24 * time.Hour

	// An answer is a repeat if the last masteryRun to its item were right, all within RepeatWithin.
	masteryRun   = 3
	RepeatWithin = 28 * 24 * time.Hour
)

// IsMistake reports whether an answer earned less than full credit.
func (p *Point) IsMistake() bool { return p.Value < Unit }

// A Conversation is the chat turns that reached the child and are not retracted, in order.
type Conversation struct {
	timeline *Timeline
	turns    []*Turn
}

// Conversation returns t's.
func (t *Timeline) Conversation() Conversation {
	return Conversation{timeline: t, turns: slices.DeleteFunc(slices.Clone(t.Turns), func(turn *Turn) bool { return !turn.isSpoken() })}
}

func (t *Turn) isSpoken() bool {
	return t.Time != Never && t.Until == Never && t.Is(HasOutput) && !t.Is(Dream|Blocked)
}

// Around returns the last turn before an answer, and the one that replied to it. Either may be nil.
func (c Conversation) Around(answer *Point) (leadIn, reply *Turn) {
	next, _ := slices.BinarySearchFunc(c.turns, answer, func(turn *Turn, p *Point) int { return inOrder(turn.Point, p) })
	isTied := func(i int) bool { return i >= 0 && i < len(c.turns) && c.turns[i].Time == answer.Time }
	if answer.About == 0 && !answer.Is(Undated) && isTied(next-1) && !isTied(next) {
		next-- // A turn that its sender dated with the answer replies to it, whichever was stored first.
	}

	if answer.About != 0 {
		if named := c.timeline.turns[answer.About]; named != nil && named.isSpoken() {
			reply = named
		}
	} else if next < len(c.turns) && c.turns[next].Time-answer.Time <= replyWithin {
		reply = c.turns[next]
	}

	last := next - 1
	if last >= 0 && c.turns[last] == reply { // The answer was logged after the turn that it names began.
		last--
	}
	if last >= 0 && answer.Time-c.turns[last].Time <= int64(LeadInWithin) {
		leadIn = c.turns[last]
	}
	return leadIn, reply
}

// Runs holds, by item, the times of the right answers since the last mistake, up to masteryRun of them.
type Runs map[Key][]int64

// Add takes the next answer in order of time, and reports whether the child keeps getting its item right.
func (r Runs) Add(answer *Point) (repeat bool) {
	if answer.Item == 0 {
		return false
	}
	run := r[answer.Item]
	if len(run) == masteryRun {
		repeat = answer.Time-run[0] <= int64(RepeatWithin)
		run = slices.Delete(run, 0, 1)
	}
	if answer.IsMistake() {
		delete(r, answer.Item)
	} else {
		r[answer.Item] = append(run, answer.Time)
	}
	return repeat
}
