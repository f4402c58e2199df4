package score

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/teachclaw/substrate/score/internal/timeline"
)

// The dialogue before a turn is at most MaxEarlier turns of its session, back to the last long pause.
const (
	MaxEarlier = 10
	longPause  = 30 * time.Minute
)

// A Chat is a chat turn with what it takes to judge it again, or to have it answered again.
type Chat struct {
	Turn
	// Earlier is the dialogue before it, oldest first. Chats share these entries.
	Earlier []*Entry
	// Practised is when the child last answered a question before it, or zero.
	Practised time.Time
	// Mistake is the wrong answer that it replies to, or nil.
	Mistake *Entry
}

// A ChatFilter chooses among an agent's chats. Its zero value keeps all.
type ChatFilter struct {
	From, To time.Time // as in a [Query]
	// Keep, if set, is asked about each turn before any of its words are read.
	Keep func(seq uint64, repliesToMistake bool) bool
}

// Chats yields an agent's chat turns that are not retracted, oldest first, with those whose
// words have expired. It holds a few weeks' facts and a few turns' words at a time. An error ends it.
func (k *Keeper) Chats(ctx context.Context, agent string, f ChatFilter) iter.Seq2[Chat, error] {
	return func(yield func(Chat, error) bool) {
		k.markForReading(ctx, agent)
		for l, err := range k.looks(ctx, agent, walk{span: spanOf(f.From, f.To), margin: replyDays}) {
			if err != nil {
				yield(Chat{}, err)
				return
			}
			r := chatReader{keeper: k, look: l, opened: map[int]*Entry{}}
			r.turns = slices.DeleteFunc(slices.Clone(l.Turns), func(t *timeline.Turn) bool { return t.Time > l.At || !l.isChat(t) })
			for i, t := range r.turns {
				delete(r.opened, i-MaxEarlier-1)
				if !l.span.Has(t.Time) || f.Keep != nil && !f.Keep(t.Seq, len(t.Mistakes) > 0) {
					continue
				}
				chat, err := r.read(i)
				if err == nil {
					err = ctx.Err()
				}
				if !yield(chat, err) || err != nil {
					return
				}
			}
		}
	}
}

// A chatReader opens the chat turns of one look.
type chatReader struct {
	keeper *Keeper
	look   look
	turns  []*timeline.Turn
	opened map[int]*Entry // by index in turns
}

func (r *chatReader) read(i int) (c Chat, err error) {
	t := r.turns[i]
	if c.Turn, _, err = r.keeper.turn(r.look, t); err != nil {
		return c, err
	}
	r.opened[i] = new(c.Entry)
	for j := i - 1; j >= max(0, i-MaxEarlier) && r.turns[j+1].Time-r.turns[j].Time <= int64(longPause); j-- {
		if r.opened[j] == nil {
			entry, _, err := r.keeper.entry(r.look, r.turns[j].Point)
			if err != nil {
				return c, err
			}
			r.opened[j] = &entry
		}
		if r.opened[j].SessionID == c.SessionID {
			c.Earlier = append(c.Earlier, r.opened[j])
		}
	}
	slices.Reverse(c.Earlier)

	if answers := timeline.Within(r.look.Answers, timeline.Span{From: -1, To: t.Time}); len(answers) > 0 {
		c.Practised = time.Unix(0, answers[len(answers)-1].Time).UTC()
	}
	if len(t.Mistakes) > 0 {
		mistake, _, err := r.keeper.entry(r.look, t.Mistakes[len(t.Mistakes)-1])
		if err != nil {
			return c, err
		}
		c.Mistake = &mistake
	}
	return c, nil
}
