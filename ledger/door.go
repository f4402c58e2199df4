package ledger

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// Limits on what may pile up about one id.
const (
	maxRetractions  = 100
	maxPendingQuote = 1000
)

// A door admits one request to the stage. It applies the rules that need the
// ledger: erasure, duplicates, who may retract, and that a quote is in its turn.
type door struct {
	*stage
	request    *request
	writer     event.Writer
	writerJSON []byte
	turns      map[topicKey]turnText // the turns quoted so far
	changed    []changedTurn         // the turns whose waiting quotes need checking
}

// admit stages a request whole, or leaves the stage as it was.
func (s *stage) admit(r *request) (err error) {
	m := s.mark()
	defer func() {
		if err != nil || r.dryRun {
			s.rollBack(m)
		}
	}()
	d := door{stage: s, request: r, writer: r.writer, writerJSON: r.writerJSON}
	for i := range r.events {
		stored, err := d.event(&r.events[i])
		if err != nil {
			return indexed(i, err)
		}
		if stored {
			r.result.Accepted++
		} else {
			r.result.Duplicates++
		}
	}
	if err := d.checkWaitingQuotes(); err != nil {
		return err
	}
	for _, n := range r.notes {
		if err := s.note(n); err != nil {
			return err
		}
	}
	if r.step == nil {
		return nil
	}
	return r.step(&Tx{door: &d, first: m.records, room: r.room})
}

func (s *stage) note(n noteDraft) (err error) {
	ring := s.l.system
	if n.agent != "" {
		if ring, err = s.ringOf(n.agent, false); err != nil {
			return fmt.Errorf("%s note: %w", n.kind, err)
		}
	}
	s.setTopic(noteTopic(ring, n.kind, n.name), topic{record: s.next() + 1})
	s.add(ring, event.Record{Kind: n.kind, Facts: n.facts, Text: n.text})
	return nil
}

// event stages one event, unless it is a duplicate.
func (d *door) event(in *draft) (stored bool, err error) {
	e := &in.event
	ring, err := d.ringOf(e.AgentID, true)
	if err != nil {
		return false, &event.Error{Code: event.CodeErased, Field: "agent_id",
			Message: "this agent was erased; an admin must revive its id before it takes events again"}
	}
	stamp := event.Stamp{Writer: d.writer, Undated: in.undated, HasInput: e.Input != "", HasOutput: e.Output != "", HasAnswer: e.Answer != ""}
	if e.Time = e.Time.UTC(); stamp.Undated {
		e.Time = d.now
	}
	if e.Type == event.Identity {
		hash := ring.Hash("instructions", e.Tone+"\x00"+e.Instructions)
		stamp.Instructions = hex.EncodeToString(hash[:6])
	}
	if e.ID != "" {
		if fresh, err := d.claimID(ring, in, &stamp); err != nil || !fresh {
			return false, err
		}
	}
	switch e.Type {
	case event.Identity:
		err = errors.Join(d.inherit(ring, in), d.identity(ring, e))
	case event.Turn:
		err = d.indexTrace(ring, e)
	case event.TurnPart:
		err = d.turnPart(ring, e, &stamp)
	case event.Content:
		err = d.touch(ring.Hash(contentTopic, e.ContentID), e, &stamp, nil)
	case event.Label:
		err = d.touch(eventTopic(ring, event.Turn, e.TurnID), e, &stamp, nil)
	case event.Evidence:
		err = d.evidence(ring, in, &stamp)
	case event.Retract:
		err = d.retract(ring, e, &stamp)
	}
	if err != nil {
		return false, err
	}
	in.record = d.next() + 1
	d.add(ring, event.Record{Kind: string(e.Type), Event: e, Stamp: stamp, Facts: d.facts(in, &stamp), Text: in.text})
	return true, nil
}

// touch notes that e, the next record, is about a topic. It links e to the
// day of the last event about it, and lets change do the rest.
func (d *door) touch(key topicKey, e *event.Event, stamp *event.Stamp, change func(*topic) error) error {
	t, err := d.topic(key)
	if err != nil {
		return err
	}
	before := t
	if change != nil {
		if err := change(&t); err != nil {
			return err
		}
	}
	day := event.Day(e.Time)
	if last := int32(t.day) - 1; last >= 0 && last != day && !slices.Contains(stamp.Links, last) {
		stamp.Links = append(stamp.Links, last)
	}
	if t.day = uint64(day) + 1; !t.equal(before) {
		d.setTopic(key, t)
	}
	return nil
}

func indexedID(e *event.Event) string {
	if e.Type == event.TurnPart {
		return e.ID + "\x00" + e.Span.ID
	}
	return e.ID
}

var errDuplicate = errors.New("duplicate")

// claimID gives the event its id, and reports false if the same event has it already.
func (d *door) claimID(ring *keyring.Ring, in *draft, stamp *event.Stamp) (fresh bool, err error) {
	e := &in.event
	digest := ring.Hash("digest", string(in.digest[:]))
	stamp.Digest = digest[:]
	key := eventTopic(ring, e.Type, indexedID(e))
	err = d.touch(key, e, stamp, func(t *topic) error {
		if t.record == 0 {
			t.record = d.next() + 1
			if e.Type == event.Turn {
				stamp.Preceded, stamp.Revises = t.day != 0, len(t.parts) > 0
				d.textChanged(ring, key, t)
			}
			return nil
		}
		if e.Type == event.TurnPart { // A span never changes, and its sender could not act on a conflict.
			return errDuplicate
		}
		old, err := d.record(t.record-1, false)
		if errors.Is(err, ErrDamaged) { // The summaries may still count it.
			return errDuplicate
		}
		if err != nil {
			return err
		}
		if bytes.Equal(old.Stamp.Digest, stamp.Digest) && (stamp.Undated || old.Stamp.Undated || old.Event.Time.Equal(e.Time)) {
			return errDuplicate
		}
		return &event.Error{Code: event.CodeConflict, Field: "id",
			Message: fmt.Sprintf("a %s with this id is already stored with other content; use a new id, and retract the old one if it was wrong", e.Type)}
	})
	if errors.Is(err, errDuplicate) {
		return false, nil
	}
	return err == nil, err
}

func (d *door) identity(ring *keyring.Ring, e *event.Event) error {
	key := ring.Hash(identityTopic, "")
	newest, err := d.named(key, false)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if err != nil || !e.Time.Before(newest.Event.Time) {
		d.setTopic(key, topic{record: d.next() + 1})
	}
	return nil
}

func (d *door) turnPart(ring *keyring.Ring, e *event.Event, stamp *event.Stamp) error {
	key := eventTopic(ring, event.Turn, e.ID)
	first := false
	err := d.touch(key, e, stamp, func(t *topic) (err error) {
		first = len(t.parts) == 0
		stamp.Revises = !first || t.record != 0
		if t.record == 0 {
			d.textChanged(ring, key, t)
		}
		t.parts, err = d.withNext(t.parts, event.MaxTurnParts, "spans")
		return err
	})
	if err != nil || !first && e.TraceID == "" { // A part that names a trace may have joined another's turn.
		return err
	}
	return d.indexTrace(ring, e)
}

// traceTopics returns the entries by which a turn is found from its trace id, across all agents and within its own.
func (l *Ledger) traceTopics(ring *keyring.Ring, e *event.Event) []topicKey {
	const traceIDLength = 32
	traceID := e.TraceID
	if traceID == "" && (e.Type == event.TurnPart || len(e.ID) == traceIDLength) {
		traceID = e.ID
	}
	switch traceID {
	case "":
		return nil
	case e.ID: // Within its agent, the turn's id finds it.
		return []topicKey{l.system.Hash(traceTopic, traceID)}
	}
	return []topicKey{l.system.Hash(traceTopic, traceID), ring.Hash(traceTopic, traceID)}
}

func (d *door) indexTrace(ring *keyring.Ring, e *event.Event) error {
	for _, key := range d.l.traceTopics(ring, e) {
		switch _, err := d.named(key, false); {
		case errors.Is(err, ErrNotFound), errors.Is(err, ErrErased):
			d.setTopic(key, topic{record: d.next() + 1})
		case err != nil:
			return err
		}
	}
	return nil
}

// retract refuses a source that aims at another's event. If the target is still
// to come, the retraction is kept, and readers apply [event.Writer.MayRetract].
func (d *door) retract(ring *keyring.Ring, e *event.Event, stamp *event.Stamp) error {
	key := eventTopic(ring, e.TargetType, e.TargetID)
	delete(d.turns, key)
	return d.touch(key, e, stamp, func(t *topic) (err error) {
		if _, clean := event.CleanVerdictSeq(e.TargetID); clean && t.record == 0 && d.writer.Role == event.RoleSource {
			return notItsOwn()
		}
		targets := t.parts
		if t.record != 0 {
			targets = []uint64{t.record - 1}
		}
		if len(targets) > 0 {
			target, err := d.record(targets[0], false)
			if err != nil && !errors.Is(err, ErrDamaged) {
				return err
			}
			if !d.writer.MayRetract(target.Stamp.Writer) {
				return notItsOwn()
			}
		}
		t.retracts, err = d.withNext(t.retracts, maxRetractions, "retractions")
		return err
	})
}

func notItsOwn() error {
	return &event.Error{Code: event.CodeForbidden, Field: "target_id", Message: "a source may retract only the events that it wrote"}
}

// withNext returns a copy of list with the next record in it.
func (d *door) withNext(list []uint64, limit int, what string) ([]uint64, error) {
	if len(list) >= limit {
		return nil, &event.Error{Code: event.CodeTooLarge, Message: fmt.Sprintf("one id may have at most %d %s", limit, what)}
	}
	return append(slices.Clip(list), d.next()), nil
}

// facts completes a draft's JSON as an [event.Facts]. It is the writer's
// hottest path, so the few fields are appended and not marshalled.
func (d *door) facts(in *draft, stamp *event.Stamp) []byte {
	b := in.facts[:len(in.facts)-1]
	b = in.event.Time.AppendFormat(append(b, `,"time":"`...), time.RFC3339Nano)
	b = append(append(b, `","writer":`...), d.writerJSON...)
	if stamp.Digest != nil {
		b = append(base64.StdEncoding.AppendEncode(append(b, `,"digest":"`...), stamp.Digest), '"')
	}
	if stamp.Undated {
		b = append(b, `,"undated":true`...)
	}
	if stamp.HasInput {
		b = append(b, `,"has_input":true`...)
	}
	if stamp.HasOutput {
		b = append(b, `,"has_output":true`...)
	}
	if stamp.HasAnswer {
		b = append(b, `,"has_answer":true`...)
	}
	if stamp.Instructions != "" {
		b = append(append(append(b, `,"instructions_hash":"`...), stamp.Instructions...), '"')
	}
	if stamp.Revises {
		b = append(b, `,"revises":true`...)
	}
	if stamp.Preceded {
		b = append(b, `,"preceded":true`...)
	}
	if stamp.Quote != "" {
		b = append(append(append(b, `,"quote":"`...), stamp.Quote...), '"')
	}
	if len(stamp.Links) > 0 {
		b = append(b, `,"links":[`...)
		for _, day := range stamp.Links {
			b = append(strconv.AppendInt(b, int64(day), 10), ',')
		}
		b[len(b)-1] = ']'
	}
	return append(b, '}')
}
