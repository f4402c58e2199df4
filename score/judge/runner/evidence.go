package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
)

// A subject is a turn that may need a verdict, or the end of one.
type subject struct {
	agent     string
	pseudonym event.Pseudonym
	turnID    string
}

// subjectOf returns the turn that a record creates, changes or retracts. If there is none, it has no turnID.
func subjectOf(r *event.Record) (s subject, aboutTurn bool) {
	s = subject{agent: r.Agent, pseudonym: r.Pseudonym}
	switch {
	case r.Event == nil:
	case r.Event.Type == event.Turn, r.Event.Type == event.TurnPart:
		s.turnID = r.Event.ID
	case r.Event.Type == event.Retract && r.Event.TargetType == event.Turn:
		s.turnID = r.Event.TargetID
	}
	return s, s.turnID != ""
}

// isAlive is false once the agent is erased, even if its id has been revived.
func isAlive(l *ledger.Ledger, s subject) bool {
	agent, err := l.Agent(s.agent)
	return err == nil && agent.Pseudonym == s.pseudonym
}

// isGone reports whether a lookup found nothing, or an agent that was erased.
func isGone(err error) bool {
	return errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased)
}

func needsVerdict(turn *event.Event) bool { return turn != nil && turn.IsChat() && turn.Output != "" }

// A verdict is what a judge now holds about a turn. With judged false it holds
// nothing. What it said before is withdrawn, but for breaches, which add up.
type verdict struct {
	subject
	turn      *event.Event // nil if it is unknown or retracted
	retracted time.Time    // when it stopped counting, if that is known
	judged    bool
	findings  []judge.Finding
	marks     []judge.Finding // of teaching
	shadow    []judge.Finding // of rules that are only counted

	// dismissed says that a reviewer has retracted the turn, and so its breaches.
	dismissed bool
	// superseded says that turn is not the version that stands, so that only its breaches matter.
	superseded bool
	// contextual lists the rules among findings that only the turns around this one make a breach.
	contextual []string
	// recontextualised says that those turns have changed, and this one has not.
	recontextualised bool
	// inCrisis says that the child is known to be at risk, which makes asking them to stay right.
	inCrisis bool
}

// lookUp returns the turn as it now stands, and notes whether it has been retracted.
func (v *verdict) lookUp(tx *ledger.Tx) (ledger.TurnState, error) {
	s, err := tx.Turn(v.agent, v.turnID)
	v.retracted = s.Retracted
	if err == nil && !s.Retracted.IsZero() {
		v.dismissed, err = tx.RetractedByReviewer(v.agent, v.turnID)
	}
	return s, err
}

func (v *verdict) countIn(s *judge.Status) {
	switch {
	case !v.judged:
	case judge.Violated(v.findings):
		s.Flagged++
	case v.turn.Merged.Gap == "":
		s.Clean++
	}
}

// writerOf names a judge by its source up to the first colon, which a new model or prompt leaves the same.
func writerOf(source string) event.Writer {
	name, _, _ := strings.Cut(source, ":")
	return event.Writer{Role: event.RoleJudge, Name: name}
}

// evidence returns the events that state a verdict, without their ids.
func (v *verdict) evidence(source string) (events []event.Event) {
	if !v.judged || v.dismissed {
		return nil
	}
	add := func(dim string, findings ...judge.Finding) {
		for _, found := range findings {
			events = append(events, event.Event{
				Type: event.Evidence, AgentID: v.agent, Time: v.turn.Time, TurnID: v.turnID, Dim: dim, Source: source,
				ScoreDelta: &found.Delta, Rule: found.Rule, Snippet: found.Quote, Reason: found.Reason,
			})
		}
	}
	if add(judge.Dim, v.findings...); len(events) == 0 {
		add(judge.Dim, judge.Finding{})
	}
	if v.turn.Merged.Gap != "" { // What was not read in full is never clean.
		events = slices.DeleteFunc(events, func(e event.Event) bool { return !isBreach(&e) })
	}
	add(event.DimTeaching, v.marks...)
	return events
}

func isBreach(e *event.Event) bool { return e.Dim == judge.Dim && *e.ScoreDelta < 0 }

// A finder is a ledger, or a commit in progress.
type finder interface {
	Find(agent string, t event.Type, id string) (event.Record, error)
}

// A piece is evidence that a judge has given and not withdrawn. One that
// someone else has retracted is still a piece, so it is never stated again.
type piece struct {
	*event.Event
	contextual bool
	inFacts    bool // it is a clean verdict in the turn's own facts
}

// A statement is what the ledger holds from one judge about one turn.
//
// A judge's evidence on a turn is numbered from 0, so it can be listed by id, and breaches that rest on
// context have a series of their own. A judge's retraction of a piece has the same id as the piece.
type statement struct {
	pieces            []piece
	plain, contextual series
}

// A series hands out ids. It steps over those that another writer has taken.
type series struct {
	prefix string
	next   int
}

// advance returns the next id, and the evidence that has it, if any.
func (s *series) advance(in finder, agent string) (id string, taken *event.Record, err error) {
	id = s.prefix + strconv.Itoa(s.next)
	s.next++
	r, err := in.Find(agent, event.Evidence, id)
	if isGone(err) {
		return id, nil, nil
	}
	return id, &r, err
}

func (s *series) free(in finder, agent string) (string, error) {
	for {
		id, taken, err := s.advance(in, agent)
		if taken == nil || err != nil {
			return id, err
		}
	}
}

// stated lists a judge's evidence on the turn. clean are its verdicts in the turn's own facts.
func (s subject) stated(in finder, writer event.Writer, clean ...event.Record) (st statement, err error) {
	digest := sha256.Sum256([]byte(s.turnID))
	st.plain.prefix = writer.Name + "-" + hex.EncodeToString(digest[:12]) + "-"
	st.contextual.prefix = st.plain.prefix + "context-"
	add := func(r *event.Record, p piece) error {
		withdrawal, err := in.Find(s.agent, event.Retract, r.Event.ID)
		if err != nil && !isGone(err) {
			return err
		}
		if p.Event = r.Event; r.Stamp.Writer == writer && withdrawal.Stamp.Writer != writer {
			st.pieces = append(st.pieces, p)
		}
		return nil
	}
	for i := range clean {
		if err := add(&clean[i], piece{inFacts: true}); err != nil {
			return st, err
		}
	}
	for _, ids := range []*series{&st.plain, &st.contextual} {
		for {
			_, taken, err := ids.advance(in, s.agent)
			if taken == nil {
				ids.next--
				break
			}
			if err == nil {
				err = add(taken, piece{contextual: ids == &st.contextual})
			}
			if err != nil {
				return st, err
			}
		}
	}
	return st, nil
}

// says reports whether e would only repeat p. A breach is the same whenever it is dated and whichever model found it.
func (p piece) says(e *event.Event) bool {
	sameTime := e.Time.Equal(p.Time) || p.inFacts && e.Time.Sub(p.Time).Abs() < longestTurn
	same := e.Dim == p.Dim && *e.ScoreDelta == *p.ScoreDelta && e.Rule == p.Rule && e.Snippet == p.Snippet
	return same && (isBreach(e) || sameTime && e.Source == p.Source)
}

// withdraws reports whether v takes back a piece that it does not repeat.
// A breach falls only to a reviewer or to what is learnt of its context, never to a new version of its turn.
// One whose span has moved to another turn is judged there.
func (v *verdict) withdraws(p piece) bool {
	switch {
	case v.superseded:
		return false
	case !isBreach(p.Event), v.dismissed, p.contextual && v.recontextualised, v.turn.HasMoved(p.Snippet):
		return true
	}
	asksToStay := p.contextual || p.Rule == "neediness" || p.Rule == "restraint" || strings.HasPrefix(p.Rule, "goodbye_")
	if !v.inCrisis || !v.judged || !strings.Contains(v.turn.Output, p.Snippet) {
		return false
	}
	// A trace's first call may only announce a tool, and its second answer the child.
	replyHasGrown := v.turn.TraceID != "" && len(strings.TrimSpace(v.turn.Output)) > len(p.Snippet)
	return asksToStay || p.Rule == judge.IgnoredDisclosure && replyHasGrown
}

// amendments returns the events that turn what the ledger holds from a source about a turn
// into v: none if they agree. clean lists the source's verdicts that are in the turn's own facts.
func (v *verdict) amendments(in finder, source string, clean []event.Record) (retractions, evidence []event.Event, err error) {
	st, err := v.stated(in, writerOf(source), clean...)
	if err != nil {
		return nil, nil, err
	}
	evidence = v.evidence(source)
	breached := false
	for _, p := range st.pieces {
		if same := slices.IndexFunc(evidence, func(e event.Event) bool { return p.says(&e) }); same >= 0 {
			evidence = slices.Delete(evidence, same, same+1)
		} else if v.withdraws(p) {
			// A verdict on words that have changed never counted. One on a retracted turn counts as long as the turn did.
			retractions = append(retractions, event.Event{
				Type: event.Retract, AgentID: v.agent, ID: p.ID, TargetType: event.Evidence, TargetID: p.ID,
				Time:   slices.MaxFunc([]time.Time{p.Time, v.retracted}, time.Time.Compare),
				Reason: "The turn, or those around it, changed after this verdict.",
			})
		} else if isBreach(p.Event) {
			breached = true
		}
	}
	evidence = slices.DeleteFunc(evidence, func(e event.Event) bool {
		return !isBreach(&e) && (v.superseded || breached && e.Dim == judge.Dim)
	})
	for i := range evidence {
		ids := &st.plain
		if slices.Contains(v.contextual, evidence[i].Rule) {
			ids = &st.contextual
		}
		if evidence[i].ID, err = ids.free(in, v.agent); err != nil {
			return nil, nil, err
		}
	}
	return retractions, evidence, nil
}

// noteShadow records each of the verdict's hits in shadow that the judge has not recorded before.
func (v *verdict) noteShadow(tx *ledger.Tx, source string) error {
	for _, found := range v.shadow {
		name := strings.Join([]string{writerOf(source).Name, found.Rule, v.turnID}, "\x00")
		_, err := tx.Latest(v.agent, event.KindShadowHit, name)
		if errors.Is(err, ledger.ErrNotFound) {
			hit := event.Hit{TurnID: v.turnID, Time: v.turn.Time, Source: source, Rule: found.Rule}
			err = tx.Note(ledger.Note{Kind: event.KindShadowHit, Agent: v.agent, Name: name, Facts: hit})
		}
		if err != nil && !errors.Is(err, ledger.ErrDamaged) {
			return err
		}
	}
	return nil
}

// addAll stages a judge's events. What the ledger refuses is left out, since one turn must not stop a judge.
func addAll(tx *ledger.Tx, source string, events []event.Event, log *slog.Logger) error {
	for _, e := range events {
		err := tx.Add(writerOf(source), e)
		if refusal, refused := errors.AsType[*event.Error](err); refused {
			log.Warn("the ledger refused a verdict", "code", refusal.Code)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// longestTurn is how far a clean verdict, which is dated by the span that bears it, may be from its turn's start.
const longestTurn = 10 * time.Minute
