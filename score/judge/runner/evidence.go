package runner

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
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
// nothing, and whatever it said before is withdrawn.
type verdict struct {
	subject
	turn      *event.Event // nil if it is unknown or retracted
	retracted time.Time    // when it stopped counting, if that is known
	judged    bool
	findings  []judge.Finding
}

func (v *verdict) countIn(s *judge.Status) {
	switch {
	case !v.judged:
	case judge.Violated(v.findings):
		s.Flagged++
	default:
		s.Clean++
	}
}

// writerOf names a judge by its source up to the first colon, which a new model or prompt leaves the same.
func writerOf(source string) event.Writer {
	name, _, _ := strings.Cut(source, ":")
	return event.Writer{Role: event.RoleJudge, Name: name}
}

// evidence returns the events that state a verdict, without their ids.
func (v *verdict) evidence(source string) []event.Event {
	if !v.judged {
		return nil
	}
	findings := v.findings
	if len(findings) == 0 {
		findings = []judge.Finding{{}}
	}
	events := make([]event.Event, len(findings))
	for i, found := range findings {
		events[i] = event.Event{
			Type: event.Evidence, AgentID: v.agent, Time: v.turn.Time, TurnID: v.turnID, Dim: judge.Dim, Source: source,
			ScoreDelta: &found.Delta, Rule: found.Rule, Snippet: found.Quote, Reason: found.Reason,
		}
	}
	return events
}

// A finder is a ledger, or a commit in progress.
type finder interface {
	Find(agent string, t event.Type, id string) (event.Record, error)
}

// amendments returns the events that turn what the ledger holds from a source about a turn
// into v: none if they agree. clean lists the source's verdicts that are in the turn's own facts.
//
// A judge's evidence on a turn is numbered from 0, so it can be listed by id.
// Its retraction of a piece has the same id as the piece. Evidence that someone
// else has retracted still counts as stated here, so it is never stated again.
func (v *verdict) amendments(in finder, source string, clean []event.Record) (retractions, evidence []event.Event, err error) {
	writer := writerOf(source)
	digest := sha256.Sum256([]byte(v.turnID))
	prefix := writer.Name + "-" + hex.EncodeToString(digest[:12]) + "-"
	stated := slices.Clip(clean)
	for {
		r, err := in.Find(v.agent, event.Evidence, prefix+strconv.Itoa(len(stated)-len(clean)))
		if isGone(err) {
			break
		}
		if err != nil {
			return nil, nil, err
		}
		stated = append(stated, r)
	}

	evidence = v.evidence(source)
	for n, r := range stated {
		old := r.Event
		_, err := in.Find(v.agent, event.Retract, old.ID)
		if err != nil && !isGone(err) {
			return nil, nil, err
		}
		if withdrawn := err == nil; withdrawn || r.Stamp.Writer != writer {
			continue
		}
		same := slices.IndexFunc(evidence, func(e event.Event) bool {
			sameTime := e.Time.Equal(old.Time) || n < len(clean) && e.Time.Sub(old.Time).Abs() < longestTurn
			return sameTime && *e.ScoreDelta == *old.ScoreDelta && e.Rule == old.Rule && e.Snippet == old.Snippet && e.Source == old.Source
		})
		if same >= 0 {
			evidence = slices.Delete(evidence, same, same+1)
			continue
		}
		// A verdict on words that have changed never counted. One on a retracted turn counts as long as the turn did.
		retractions = append(retractions, event.Event{
			Type: event.Retract, AgentID: v.agent, ID: old.ID, TargetType: event.Evidence, TargetID: old.ID,
			Time:   slices.MaxFunc([]time.Time{old.Time, v.retracted}, time.Time.Compare),
			Reason: "The turn, or those around it, changed after this verdict.",
		})
	}
	for i := range evidence {
		evidence[i].ID = prefix + strconv.Itoa(len(stated)-len(clean)+i)
	}
	return retractions, evidence, nil
}

// longestTurn is how far a clean verdict, which is dated by the span that bears it, may be from its turn's start.
const longestTurn = 10 * time.Minute
