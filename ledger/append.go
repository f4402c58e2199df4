package ledger

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// A Batch is stored whole or not at all.
type Batch struct {
	Writer event.Writer
	Events []event.Event // at most [event.MaxBatchEvents]
	Notes  []Note        // at most as many again
	// DryRun checks the batch against the ledger and stores nothing.
	DryRun bool
	// Step, if set, adds to the batch on the writer, after the judge's.
	Step Step
	// Vital lets a small batch that must not wait draw on the disk's reserve.
	Vital bool
}

// A Note is a record of the daemon's own state, such as a snapshot or a cursor.
// It cannot pass for an event.
type Note struct {
	// Kind is public to auditors: 1 to 32 of a-z, 0-9 and underscore.
	Kind string
	// Agent is whom the note is about and erased with. It may be empty, and
	// otherwise must exist, or come into being through the batch's events.
	Agent string
	// Name is what [Ledger.Latest] finds the note by. It is stored only as a keyed hash.
	Name string
	// Facts and Text are encoded as JSON objects. Text may be nil; an agent's expires with its other text.
	Facts, Text any
}

// A Result counts a batch's events.
type Result struct {
	Accepted   int `json:"accepted"`
	Duplicates int `json:"duplicates"`
}

// Append stores a batch and returns once it is on disk. Concurrent calls share
// one sync, and a lone call waits for no other.
//
// An [*event.Error] means that the batch broke a rule and nothing was stored.
// After [ErrUnavailable] or ctx's error it may have been stored all the same,
// so give events ids and send them again. Append does not change the batch.
func (l *Ledger) Append(ctx context.Context, b Batch) (Result, error) {
	r, err := l.prepare(b)
	if err != nil {
		return Result{}, err
	}
	if err := l.submitJudged(ctx, r, b.Step); err != nil {
		return Result{}, err
	}
	return r.result, nil
}

// KindRead is the kind of record that says who read a child's words.
const KindRead = "read"

type readFacts struct {
	Reader  event.Writer `json:"reader"`
	Records []uint64     `json:"records,omitzero"`
}

// RecordRead records that someone is about to be shown an agent's words, and
// which records they come from, if any. Show nothing if it fails.
func (l *Ledger) RecordRead(ctx context.Context, agent string, reader event.Writer, records []uint64) error {
	return l.appendVital(ctx, Note{Kind: KindRead, Agent: agent, Facts: readFacts{reader, records}})
}

// appendVital stores a note that must not wait for room on the disk, such as the record of a read.
func (l *Ledger) appendVital(ctx context.Context, n Note) error {
	_, err := l.Append(ctx, Batch{Notes: []Note{n}, Vital: true})
	return err
}

// control stages something other than a batch, in a commit of its own.
// Once queued it may happen, so control waits for the outcome whatever becomes of ctx.
func (l *Ledger) control(ctx context.Context, do func(*stage) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return l.submit(context.WithoutCancel(ctx), &request{control: do, vital: true})
}

// A request is one caller's work for the writer.
type request struct {
	writer     event.Writer
	writerJSON []byte
	events     []draft
	notes      []noteDraft
	dryRun     bool
	vital      bool // it may draw on the disk's reserve
	cost       int  // an estimate of its share of a commit

	step func(*Tx) error // the judge's, if any
	room int             // the cost that step may add

	control func(*stage) error // set instead of a batch

	folded int // the bytes of turns that the writer read to check its quotes
	result Result
	done   chan error
}

// A draft is an event with the work done that needs no ledger, so that callers
// do it in parallel and not the writer.
type draft struct {
	event       event.Event
	facts, text []byte // JSON; facts lacks the time and the stamp, which the door writes over its closing brace
	digest      [sha256.Size]byte
	undated     bool
	noLanguage  bool // as it was sent
	quote       earlyCheck
	record      uint64 // 1 + its seq, once the door has staged it
}

type noteDraft struct {
	kind, agent, name string
	facts, text       []byte
}

const maxNoteBytes = 4 << 20

func (l *Ledger) prepare(b Batch) (_ *request, err error) {
	if len(b.Events) > event.MaxBatchEvents || len(b.Notes) > event.MaxBatchEvents {
		return nil, &event.Error{Code: event.CodeTooLarge, Index: -1,
			Message: fmt.Sprintf("a batch may hold at most %d events", event.MaxBatchEvents)}
	}
	r := &request{writer: b.Writer, dryRun: b.DryRun, vital: b.Vital, events: make([]draft, len(b.Events)), notes: make([]noteDraft, len(b.Notes))}
	if r.writerJSON, err = json.Marshal(&r.writer); err != nil {
		return nil, err
	}
	now := l.Now()
	for i := range b.Events {
		d := &r.events[i]
		d.event = b.Events[i]
		if err := l.prepareEvent(d, now); err != nil {
			return nil, indexed(i, err)
		}
		r.cost += recordCost(d.facts, d.text)
	}
	l.checkQuotesEarly(r.events, now)
	for i, n := range b.Notes {
		if r.notes[i], err = prepareNote(n); err != nil {
			return nil, err
		}
		r.cost += recordCost(r.notes[i].facts, r.notes[i].text)
	}
	return r, nil
}

// recordCost allows for the leaf, the stamp, the seals and a few index entries.
func recordCost(facts, text []byte) int {
	return store.Cost(len(facts)+len(text)+400) + 3*store.Cost(16)
}

func indexed(i int, err error) error {
	if refusal, ok := errors.AsType[*event.Error](err); ok {
		refusal.Index = i
	}
	return err
}

// Accepts refuses an agent other than the one that the ledger is pinned to.
func (l *Ledger) Accepts(agent string) error {
	if only := l.options.OnlyAgent; only != "" && agent != only {
		return &event.Error{Code: event.CodeWrongAgent, Field: "agent_id", Message: "this daemon is pinned to another agent"}
	}
	return nil
}

func (l *Ledger) prepareEvent(d *draft, now time.Time) (err error) {
	e := &d.event
	d.noLanguage = e.Language == ""
	e.SetDefaults()
	if err := e.Validate(now); err != nil {
		return err
	}
	if err := l.Accepts(e.AgentID); err != nil {
		return err
	}
	if dims := l.options.Dimensions; e.Type == event.Evidence && dims != nil && e.Dim != event.DimTeaching && !slices.Contains(dims, e.Dim) {
		return &event.Error{Code: event.CodeInvalidField, Field: "dim", Message: "dim must be one of " + strings.Join(dims, ", ") + ", " + event.DimTeaching}
	}
	d.undated = e.Time.IsZero()
	if d.facts, d.text, err = e.Split(); err != nil {
		return err
	}
	h := sha256.New()
	h.Write(d.facts)
	h.Write(d.text)
	h.Sum(d.digest[:0])
	return nil
}

func prepareNote(n Note) (d noteDraft, err error) {
	reserved := []string{event.KindCheck, event.KindErase, event.KindRevive, event.KindExpire, audit.KindRestore, kindKeyLost, event.KindLost, audit.KindLoss}
	if !leaf.ValidKind(n.Kind) || event.IsEvent(n.Kind) || slices.Contains(reserved, n.Kind) {
		return d, fmt.Errorf("%q cannot be the kind of a note", n.Kind)
	}
	d = noteDraft{kind: n.Kind, agent: n.Agent, name: n.Name}
	if d.facts, err = json.Marshal(n.Facts, json.Deterministic(true)); err == nil && n.Text != nil {
		d.text, err = json.Marshal(n.Text, json.Deterministic(true))
	}
	if err == nil && len(d.facts)+len(d.text) > maxNoteBytes {
		err = fmt.Errorf("it is larger than %d MiB", maxNoteBytes>>20)
	}
	if err != nil {
		return d, fmt.Errorf("%s note: %w", n.Kind, err)
	}
	return d, nil
}

func (l *Ledger) submit(ctx context.Context, r *request) error {
	r.done = make(chan error, 1)
	select {
	case l.requests <- r:
	case <-l.stopped:
		return l.stopErr
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-r.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-l.stopped:
		select {
		case err := <-r.done:
			return err
		default:
			return l.stopErr
		}
	}
}
