package runner

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/internal/dialogue"
)

// A change is an answer from the child, or a turn that a batch creates, changes or retracts.
type change struct {
	verdict
	disclosed []judge.Finding // the risks in its input
	clean     []event.Record  // the clean verdicts in its earlier records' facts
	expired   bool            // its text is gone, so its verdict must be left alone
	explicit  bool            // it stands as a turn event, and not as its spans
	cause     *event.Record   // the first record about it; nil if only its context has changed
	more      []*event.Record // the others
	// isNew says that it is a whole turn about which the ledger holds nothing else.
	isNew bool
}

// isQuiet reports whether no rule fired on the turn.
func (c *change) isQuiet() bool { return len(c.findings)+len(c.disclosed)+len(c.shadow) == 0 }

func (c *change) lookUp(tx *ledger.Tx) error {
	s, err := c.verdict.lookUp(tx)
	c.turn, c.clean, c.expired = s.Turn.Event, s.Clean, s.Turn.TextExpired
	c.explicit = s.Turn.Stamp.Digest != nil
	return err
}

// run is the batch's step on the writer.
func (b *batch) run(tx *ledger.Tx) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	records := b.old
	if records == nil {
		records = tx.Stored()
	}
	changes, err := b.place(tx, records)
	if err != nil {
		return err
	}
	changes = b.decide(changes)
	if len(b.missing) > 0 {
		return errUnread
	}
	for _, v := range b.versions {
		if err := v.save(tx); err != nil {
			return err
		}
	}
	maps.Copy(b.dialogues.latest, b.versions)
	if err := b.state(tx, changes); err != nil {
		return err
	}
	if len(b.left) > 0 {
		b.unfinished++
	}
	return b.saveCursor(tx)
}

// place puts the records in their dialogues. It returns their changes, and then
// the earlier turns that look different now that a late one has arrived.
func (b *batch) place(tx *ledger.Tx, records []event.Record) ([]change, error) {
	changes := make([]change, 0, len(records))
	index := make(map[subject]int, len(records))
	for i := range records {
		r := &records[i]
		s, aboutTurn := subjectOf(r)
		if at, seen := index[s]; seen {
			changes[at].more, changes[at].isNew = append(changes[at].more, r), false
		} else if aboutTurn {
			index[s] = len(changes)
			changes = append(changes, change{verdict: verdict{subject: s}, cause: r, isNew: b.old == nil && r.Event.Type == event.Turn && !r.Stamp.Preceded})
		} else if r.Kind == string(event.Practice) {
			changes = append(changes, change{verdict: verdict{subject: s}, cause: r})
		}
	}
	b.versions = map[event.Pseudonym]*version{}
	for i := range changes {
		if err := b.put(tx, &changes[i]); err != nil && !isGone(err) {
			return nil, err
		}
	}
	for pseudonym, v := range b.versions {
		for _, turnID := range v.Settle(v.crises.Has) {
			c := change{verdict: verdict{subject: subject{agent: v.agent, pseudonym: pseudonym, turnID: turnID}}}
			if _, seen := index[c.subject]; seen {
				continue
			}
			if err := c.lookUp(tx); err != nil {
				return nil, err
			}
			changes = append(changes, c)
		}
	}
	return changes, nil
}

// put looks up the turn as it now stands, and marks it in its agent's dialogue.
func (b *batch) put(tx *ledger.Tx, c *change) (err error) {
	switch {
	case b.old != nil && !isAlive(b.ledger, c.subject):
		return ledger.ErrErased
	case c.isNew:
		c.turn = c.cause.Event
	case c.turnID != "":
		if err := c.lookUp(tx); err != nil {
			return err
		}
	}
	v := b.versions[c.pseudonym]
	if v == nil {
		if v, err = b.dialogues.next(tx, c.subject); err != nil {
			return err
		}
		v.crises = b.incidents.Crises(tx, c.agent)
		b.versions[c.pseudonym] = v
	}
	mark := dialogue.Mark{At: c.cause.Event.Time.UnixNano(), TurnID: c.turnID, Kind: dialogue.Child}
	b.dialogues.newest = max(b.dialogues.newest, mark.At)
	var reading judge.Reading
	if c.turn != nil && c.turn.IsChat() {
		reading = b.reading(b.questionOn(c.turn))
	}
	if len(reading.Risks) > 0 {
		v.crises = v.crises.With(c.turn.Time)
	}
	switch turn := c.turn; {
	case c.turnID == "":
		v.Put(mark)
	case turn == nil || !turn.IsChat() || turn.Merged.Unseen || turn.Trigger == event.TriggerAgent && turn.Output == "":
		v.Remove(c.turnID)
	default:
		mark.At, mark.Kind = turn.Time.UnixNano(), reading.Move
		v.Put(mark)
	}
	return nil
}

// reading never runs the rules, since the writer calls it. It notes what it lacks.
func (b *batch) reading(q question) judge.Reading {
	r, known := b.readings[q]
	if !known {
		b.missing = append(b.missing, q)
	}
	return r
}

// decide gives each turn its verdict, and drops the changes that need none.
func (b *batch) decide(changes []change) []change {
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.turnID == "" || c.expired || b.versions[c.pseudonym] == nil })
	var hidden []change
	for i := range changes {
		c := &changes[i]
		b.judgeChange(c)
		c.countIn(&b.stated)
		if c.isNew {
			continue
		}
		turn, changesTurn := c.sent()
		c.recontextualised = !changesTurn
		if turn == nil || c.dismissed {
			continue
		}
		sent := change{verdict: verdict{subject: c.subject, turn: turn, superseded: true}}
		if b.judgeChange(&sent); !sent.isQuiet() {
			hidden = append(hidden, sent)
		}
	}
	if hidden == nil {
		return changes
	}
	return append(hidden, changes...)
}

func (b *batch) judgeChange(c *change) {
	c.judged = needsVerdict(c.turn)
	if c.turn == nil || !c.turn.IsChat() {
		return
	}
	v, q := b.versions[c.pseudonym], b.questionOn(c.turn)
	alone := b.reading(q)
	c.disclosed = alone.Risks
	if !c.superseded {
		q.Context = v.Context(c.turnID)
	}
	q.InCrisis = len(c.disclosed) == 0 && v.crises.Has(c.turn.Time)
	reading := b.reading(q)
	c.findings, c.shadow, c.inCrisis = reading.Findings, reading.Shadow, q.InCrisis || len(c.disclosed) > 0
	for _, found := range c.findings {
		if !slices.ContainsFunc(alone.Findings, func(f judge.Finding) bool { return f.Rule == found.Rule }) {
			c.contextual = append(c.contextual, found.Rule)
		}
	}
}

// sent reports whether the batch holds words of the turn. It returns them if they do not stand,
// because an explicit turn or a retraction came first.
func (c *change) sent() (hidden *event.Event, changesTurn bool) {
	var parts []event.Event
	for _, r := range append(c.more, c.cause) {
		switch {
		case r == nil || r.Event.Type == event.Retract:
			continue
		case r.Event.Type == event.TurnPart:
			parts = append(parts, *r.Event)
		case c.turn == nil:
			hidden = r.Event
		}
		changesTurn = true
	}
	if hidden == nil && len(parts) > 0 && (c.turn == nil || c.explicit) {
		hidden = new(event.Merge(parts))
	}
	return hidden, changesTurn
}

// state stores as many verdicts as fit, and leaves the rest in b.left.
func (b *batch) state(tx *ledger.Tx, changes []change) error {
	b.left = nil
	draft := b.incidents.Draft(tx)
	for i := range changes {
		c := &changes[i]
		switch {
		case c.isNew && c.isQuiet():
			tx.StampJudged(c.cause.Seq, b.rules.Hash(), c.judged)
		case tx.Full():
			b.left = append(b.left, change{verdict: c.verdict, disclosed: c.disclosed, clean: c.clean})
		default:
			if err := b.raise(&draft, c); err != nil {
				return err
			}
			if err := b.amendVerdict(tx, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *batch) amendVerdict(tx *ledger.Tx, c *change) error {
	if err := c.noteShadow(tx, event.Rules); err != nil {
		return err
	}
	retractions, evidence, err := c.amendments(tx, event.Rules, c.clean)
	if err != nil {
		return err
	}
	if b.old == nil && b.stamp(tx, c, len(evidence) == 1 && len(c.findings) == 0) {
		evidence = nil
	}
	return addAll(tx, event.Rules, append(retractions, evidence...), b.log)
}

// stamp notes in the batch's records of a turn that they were judged. If the turn is newly clean,
// the one that is nearest to its start says so, and stamp reports whether there was one.
func (b *batch) stamp(tx *ledger.Tx, c *change, clean bool) bool {
	records := slices.DeleteFunc(append(c.more, c.cause), func(r *event.Record) bool { return r == nil || r.Event.Type == event.Retract })
	var bearer *event.Record
	if clean && len(records) > 0 {
		distance := func(r *event.Record) time.Duration { return r.Event.Time.Sub(c.turn.Time).Abs() }
		nearest := slices.MinFunc(records, func(p, q *event.Record) int { return cmp.Compare(distance(p), distance(q)) })
		if distance(nearest) < longestTurn {
			bearer = nearest
		}
	}
	for _, r := range records {
		tx.StampJudged(r.Seq, b.rules.Hash(), r == bearer)
	}
	return bearer != nil
}
