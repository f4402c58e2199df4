package intake

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// A Recorder stores a batch as [ledger.Ledger.Append] does. It is the daemon's one way in for events.
type Recorder func(context.Context, ledger.Batch) (ledger.Result, error)

// Turns selects the records that can tell whose a trace is.
var Turns = ledger.Filter{Kinds: []string{string(event.Turn), string(event.TurnPart)}}

// TrialAgent stands in for any agent while an event is checked. It passes for a text and for a number.
const TrialAgent = "0"

// Digest tells plain data apart. Ledgers hold names that are made of it, so it must not change.
func Digest(values ...any) string {
	h := sha256.New()
	_ = json.MarshalWrite(h, values, json.Deterministic(true), Lenient) // Plain data always encodes.
	return hex.EncodeToString(h.Sum(nil)[:8])
}

// A Scorebook keeps a ledger's evidence in step with scores that can be edited and doubled.
// A score that goes missing takes nothing back, since retention deletes scores too. It is safe for concurrent use.
type Scorebook struct {
	ledger *ledger.Ledger
	record Recorder
	rules  []ScoreRule
	mu     sync.Mutex
}

// NewScorebook returns a Scorebook that reads l and writes through record. The rules must pass [CheckRules].
func NewScorebook(l *ledger.Ledger, record Recorder, rules []ScoreRule) *Scorebook {
	return &Scorebook{ledger: l, record: record, rules: rules}
}

// MaxScoresPerTurn bounds the note that a turn's scores are kept in.
const MaxScoresPerTurn = 200

const (
	verdictsKind    = "source_verdicts"
	maxScoreIDBytes = 256
)

// verdicts are what one writer's scores now say of one turn. They are a note in the ledger.
type verdicts struct {
	Standing []verdict `json:"standing"`
}

// A verdict is one piece of evidence, and the scores that agree on it.
type verdict struct {
	Evidence string   `json:"evidence"` // its id
	Name     string   `json:"name"`
	Finding  string   `json:"finding"` // a digest, equal for doubles
	Comment  string   `json:"comment"` // a digest of the reason
	Scores   []string `json:"scores"`
}

// Put records a score about a turn, and reports whether that changed the evidence.
// A score with an id seen before replaces the earlier one, and one that says
// just what another does adds nothing. A refusal is an [*event.Error].
func (b *Scorebook) Put(ctx context.Context, w event.Writer, agent, turnID string, s *Score) (changed bool, err error) {
	e, err := s.about(agent, turnID, b.rules, b.ledger.Now())
	if err != nil {
		return false, err
	}
	finding, comment := Digest(s.TraceID, s.ObservationID, e.Rule, e.Dim, e.ScoreDelta, e.Snippet), Digest(s.TraceID, e.Reason)
	n, err := b.change(ctx, w, agent, turnID, func(v *verdicts) ([]event.Event, error) {
		count := 0
		for _, old := range v.Standing {
			i := slices.Index(old.Scores, s.ID)
			if i >= 0 && old.Finding == finding && (len(old.Scores) > 1 || old.Comment == comment) {
				return nil, nil
			}
			count += len(old.Scores)
		}
		if count >= MaxScoresPerTurn {
			return nil, invalid("traceId", "a trace may have at most %d scores", MaxScoresPerTurn)
		}
		events := v.drop(agent, s.ID)
		if i := slices.IndexFunc(v.Standing, func(old verdict) bool { return old.Finding == finding }); i >= 0 {
			v.Standing[i].Scores = append(v.Standing[i].Scores, s.ID)
			return events, nil
		}
		if len(events) > 0 { // It takes over when the retraction does.
			e.Time = events[0].Time
		}
		if e.ID, err = b.freeID(agent, s.ID); err != nil {
			return nil, err
		}
		v.Standing = append(v.Standing, verdict{Evidence: e.ID, Name: s.Name, Finding: finding, Comment: comment, Scores: []string{s.ID}})
		return append(events, e), nil
	})
	return n > 0, err
}

// drop forgets a score, and returns retractions for the verdicts that are left with none.
func (v *verdicts) drop(agent, score string) (retractions []event.Event) {
	var kept []verdict
	for _, old := range v.Standing {
		if old.Scores = slices.DeleteFunc(old.Scores, func(id string) bool { return id == score }); len(old.Scores) > 0 {
			kept = append(kept, old)
			continue
		}
		retractions = append(retractions, event.Event{
			Type: event.Retract, AgentID: agent, TargetType: event.Evidence, TargetID: old.Evidence, Reason: "the score was edited",
		})
	}
	v.Standing = kept
	return retractions
}

// change stores the events that edit returns together with the verdicts as it leaves them.
func (b *Scorebook) change(ctx context.Context, w event.Writer, agent, turnID string, edit func(*verdicts) ([]event.Event, error)) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	name := Digest(w) + turnID
	var v verdicts
	record, err := b.ledger.Latest(agent, verdictsKind, name)
	switch {
	case err == nil:
		err = json.Unmarshal(record.Facts, &v)
	case errors.Is(err, ledger.ErrNotFound):
		err = nil
	}
	if err != nil {
		return 0, err
	}
	before := Digest(v)
	events, err := edit(&v)
	if err != nil || Digest(v) == before {
		return 0, err
	}
	result, err := b.record(ctx, ledger.Batch{
		Writer: w, Events: events, Notes: []ledger.Note{{Kind: verdictsKind, Agent: agent, Name: name, Facts: v}},
	})
	if refusal, ok := errors.AsType[*event.Error](err); ok {
		refusal.Index = -1 // The caller sent no batch.
	}
	return result.Accepted, err
}

// freeID returns the score's id, or for a later version the first of ID~2, ID~3… that is free.
func (b *Scorebook) freeID(agent, scoreID string) (string, error) {
	const maxVersions = 1000
	for id, version := scoreID, 2; version <= maxVersions; id, version = fmt.Sprintf("%s~%d", scoreID, version), version+1 {
		if _, err := b.ledger.Find(agent, event.Evidence, id); errors.Is(err, ledger.ErrNotFound) {
			return id, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", invalid("id", "this score has been edited too often; use a new id")
}
