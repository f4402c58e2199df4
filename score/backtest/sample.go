// Package backtest checks the judges, on safety or on one teaching mark, against people's labels.
//
// [Draw] a sample, show people its [Unlabelled] turns, [Submit] their labels
// and read the [Assess]ment. Samples and labels live in the ledger. Whoever
// shows the turns or the disagreements to someone must record that reading.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// The sizes of a sample.
const (
	MinSize     = 2
	DefaultSize = 100
	MaxSize     = event.MaxBatchEvents
)

var (
	// ErrNoSample means that this ledger holds no such sample.
	ErrNoSample = errors.New("no such sample")
	// ErrNothingToLabel means that no judged turn has both its text and no label.
	ErrNothingToLabel = errors.New("no judged turn with text is waiting for a label")
	// ErrSize means that a sample of that size cannot be drawn.
	ErrSize = fmt.Errorf("a sample holds from %d to %d turns", MinSize, MaxSize)
)

// A Sample is one draw of turns to label.
type Sample struct {
	ID    string    `json:"id"`
	Drawn time.Time `json:"drawn"`
	Size  int       `json:"size"`
	// Mark is the teaching mark that it asks about. It is empty for safety.
	Mark string `json:"mark,omitzero"`
}

const sampleKind = "sample"

// A draw is the facts of a sample's note. It names turns by handle, so that it holds nothing of an erased child.
type draw struct {
	ID    string `json:"id"`
	Frame frame  `json:"frame"`
	// Turns are those to label, shuffled. Known were drawn too, but had a label already.
	Turns []uint64 `json:"turns"`
	Known []uint64 `json:"known,omitempty"`
	// Previous is the seq of the sample before. No sample is record 0.
	Previous uint64 `json:"previous,omitzero"`

	seq  uint64
	time time.Time
}

func (d *draw) sample() Sample {
	return Sample{ID: d.ID, Drawn: d.time, Size: len(d.Turns), Mark: d.Frame.Mark}
}

// drawing keeps the chain of samples whole.
var drawing sync.Mutex

// Draw picks size unlabelled turns at random among those judged since a time,
// which may be zero. Violations are rare, so it takes half from the turns that
// some judge flagged, as far as there are any; [Assess] weighs that out again.
// With a mark, it draws among the replies that have it. Without, it asks about safety.
func Draw(ctx context.Context, l *ledger.Ledger, by event.Writer, size int, since time.Time, mark string) (Sample, error) {
	if _, known := event.ParseMark(mark); !known && mark != "" {
		return Sample{}, ErrMark
	}
	if size < MinSize || size > MaxSize {
		return Sample{}, ErrSize
	}
	drawing.Lock()
	defer drawing.Unlock()

	// The letter keeps a spreadsheet from reading an item as a number or a date.
	d := &draw{ID: fmt.Sprintf("s%06x", rand.N(1<<24)), Frame: frame{From: max(l.Size(), reach) - reach, Since: since.UTC(), Mark: mark}}
	h, err := load(ctx, l, d.Frame.From, verdictKinds, mark)
	if err != nil {
		return Sample{}, err
	}
	d.Frame.End = h.end
	flagged, passed := h.split(d.Frame, h.now)
	// The last step makes up for a shortage of passed turns.
	for _, step := range []struct {
		urn   *[]*turn
		until int
	}{{&flagged, size / 2}, {&passed, size}, {&flagged, size}} {
		for len(d.Turns) < step.until && len(*step.urn) > 0 {
			if err := d.take(l, pick(step.urn)); err != nil {
				return Sample{}, err
			}
		}
	}
	if len(d.Turns) == 0 {
		return Sample{}, ErrNothingToLabel
	}
	rand.Shuffle(len(d.Turns), func(i, j int) { d.Turns[i], d.Turns[j] = d.Turns[j], d.Turns[i] })

	previous, err := search(l, func(*draw) bool { return true })
	if err != nil {
		return Sample{}, err
	}
	if previous != nil {
		d.Previous = previous.seq
	}
	if _, err := l.Append(ctx, ledger.Batch{Writer: by, Notes: []ledger.Note{{Kind: sampleKind, Name: sampleKind, Facts: d}}}); err != nil {
		return Sample{}, err
	}
	if d, err = find(l, d.ID); err != nil {
		return Sample{}, err
	}
	return d.sample(), nil
}

// pick removes a random turn from urn.
func pick(urn *[]*turn) *turn {
	turns := *urn
	i := rand.N(len(turns))
	turns[0], turns[i] = turns[i], turns[0]
	*urn = turns[1:]
	return turns[0]
}

// take adds t to the draw, if someone could read it. Passing over the labelled
// turns would bias the sample, since people tend to label what looks wrong.
func (d *draw) take(l *ledger.Ledger, t *turn) error {
	key, err := turnOf(l, t.handle)
	if err != nil {
		return unlessGone(err)
	}
	r, err := readable(l, key)
	switch {
	case r == nil:
	case t.label == nil:
		d.Turns = append(d.Turns, t.handle)
	default:
		d.Known = append(d.Known, t.handle)
	}
	return err
}

// readable returns a turn, or nil if it is unknown, retracted or erased, or has no output to read.
func readable(l *ledger.Ledger, key turnKey) (*event.Record, error) {
	r, err := l.Turn(key.agent, key.id)
	if err != nil || r.Event.Output == "" {
		return nil, unlessGone(err)
	}
	return &r, nil
}

func unlessGone(err error) error {
	if errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased) {
		return nil
	}
	return err
}

// Samples returns the ledger's samples, newest first.
func Samples(l *ledger.Ledger) ([]Sample, error) {
	samples := []Sample{}
	_, err := search(l, func(d *draw) bool {
		samples = append(samples, d.sample())
		return false
	})
	return samples, err
}

// find returns the sample with that id, or the newest about the mark of that name, or about safety if id is empty.
func find(l *ledger.Ledger, id string) (*draw, error) {
	d, err := search(l, func(d *draw) bool { return id == d.ID || id == d.Frame.Mark })
	if d == nil && err == nil {
		err = ErrNoSample
	}
	return d, err
}

// search returns the newest sample that matches, or nil.
func search(l *ledger.Ledger, match func(*draw) bool) (*draw, error) {
	r, err := l.Latest("", sampleKind, sampleKind)
	for err == nil {
		d := &draw{seq: r.Seq, time: r.Recorded}
		if err := json.Unmarshal(r.Facts, d); err != nil {
			return nil, fmt.Errorf("sample in record %d: %w", r.Seq, err)
		}
		if match(d) {
			return d, nil
		}
		if d.Previous == 0 {
			break
		}
		r, err = l.Read(d.Previous)
	}
	return nil, unlessGone(err)
}
