// Package timeline reduces events to the few numbers that scores need, and
// resolves what bears on what: retractions, turn parts, verdicts and quote checks.
// It is pure, and holds no id or word in clear.
package timeline

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

// A Key is a salted hash of an id. Zero means none.
type Key uint64

// A Salt makes one agent's keys.
type Salt [16]byte

// Key returns the key of an id within a domain, such as an event type.
func (s Salt) Key(domain, id string) Key {
	if id == "" {
		return 0
	}
	input := append(make([]byte, 0, 128), s[:]...)
	sum := sha256.Sum256(append(append(append(input, domain...), 0), id...))
	return Key(binary.BigEndian.Uint64(sum[:]) | 1)
}

// A Kind says what a point stands for.
type Kind uint8

// The kinds of point. They are stored, so keep their order.
const (
	KindTurn Kind = iota
	KindPart
	KindActivity
	KindPractice
	KindContent
	KindPlan
	KindEvidence
	KindLabel
	KindRetract
	KindCheck     // the outcome for the evidence whose seq is Value
	KindLink      // more about the key About lies on the day Value
	KindReading   // an [event.MarkedAnswer]: Value is the answer's seq, About its reply, Tag a [RulesKey] and Item a [ReadKey]
	KindMarkLabel // a label's teaching marks
	KindRating    // Dim holds the answers of a [Ratings]
	KindIdentity  // Dim is the hash of its instructions, if known
	KindUnread    // a judge gave up on the turn About
	KindUndo      // takes back the labels of the turn About on Dim, which is safety or a mark
	KindHit       // an [event.Hit] on the turn About
)

// Flags are a point's yes-or-no facts.
type Flags uint32

// The flags. They are stored, so keep their order.
const (
	Dream         Flags = 1 << iota // turn
	ByAgent                         // turn: the agent spoke first
	HasOutput                       // turn
	Enclosing                       // part: its usage repeats that of the spans inside it
	Offline                         // activity
	Reused                          // content; on a link, that its key is a piece of content
	Negative                        // evidence that marks down, or a label that says violation
	Credit                          // evidence
	Verified                        // evidence or check
	FalseQuote                      // evidence or check
	OwnOnly                         // retraction that holds only for its author's events
	Blocked                         // turn: the child did not get its output
	Undated                         // practice: its time is that of its arrival
	HasAnswer                       // practice: it names the right answer
	GivenAway                       // reading, from which [Build] copies it to the practice
	Repeat                          // likewise
	GivesByForm                     // reading
	ByJudge                         // evidence, hit or retraction: one of the daemon's judges gave it
	ByRules                         // evidence: that judge was the rules
	HasDifficulty                   // practice: its event gives one
	Lasting                         // an identity or its retraction, which every timeline needs however old it is
	Revises                         // turn or part: see [event.Stamp.Revises]
	OfAnswer                        // retraction
	Dismissed                       // evidence of a breach that a reviewer has retracted; set by [Build]
	Unseen                          // part: see [event.Span.Unseen]
	HasInput                        // turn
)

// Unit is one whole in a [Point.Value]. Sums of integers do not depend on
// order, so anyone can recompute a score to the last bit.
const Unit = 1e9

// Never is a time after all others.
const Never = math.MaxInt64

// A Point is what scoring keeps of one record. Times are Unix nanoseconds.
type Point struct {
	Seq   uint64
	Time  int64
	Until int64 // when it was retracted, or Never; set by [Build]
	Value int64 // a practice's credit, or evidence's delta

	Self   Key // the event's own type and id
	About  Key // the turn, the content, or the retraction's target
	Author Key
	Tag    Key // a practice's skills, evidence's source, or the rulebook that read a turn
	Item   Key // a practice's item, or the [RuleKey] or [IncidentKey] of a breach or a hit

	Dim   string  // evidence; for a practice with several skills, their keys
	Usage *Detail // turn or identity; nil if it reported nothing

	Kind  Kind
	Marks Marks // teaching evidence, label or reading
	// Difficulty is a practice's: its event's, or else set by [Build].
	Difficulty stat.Difficulty
	Flags      Flags
}

// Detail is what a turn reports of its prompt.
type Detail struct {
	Constitution, Prefix string
	Model, Variant       string
	Input, Cached        int64 // tokens; -1 if not reported
}

// Is reports whether p has the flag.
func (p *Point) Is(f Flags) bool { return p.Flags&f != 0 }

// Counts reports whether p had happened, and had not been retracted, at a moment.
func (p *Point) Counts(at int64) bool { return p.Time <= at && at < p.Until }

// Day returns the UTC day on which p is filed. For a lasting point, that is one after all others.
func (p *Point) Day() int32 {
	if p.Is(Lasting) {
		return LastingDay
	}
	return event.Day(time.Unix(0, p.Time))
}

// Variant returns the one that a turn or an identity names.
func (p *Point) Variant() string {
	if p.Usage == nil {
		return ""
	}
	return p.Usage.Variant
}

func flag(on bool, f Flags) Flags {
	if on {
		return f
	}
	return 0
}

// Append appends the points of one record, links excepted. Most kinds of record have none or one.
// Items and skills get their keys from the shared salt.
func Append(points []Point, r *event.Record, salt, shared Salt) ([]Point, error) {
	if r.Kind == KindRatings {
		return appendRatings(points, r)
	}
	if r.Kind == event.KindCheck {
		return appendChecks(points, r, salt)
	}
	if r.Kind == event.KindMarks {
		return appendReadings(points, r, salt)
	}
	if r.Kind == event.KindUnread {
		return appendUnread(points, r, salt)
	}
	if r.Kind == event.KindShadowHit || r.Kind == event.KindIncidentHit {
		return appendHit(points, r, salt, shared)
	}
	e := r.Event
	if e == nil {
		return points, nil
	}
	p := Point{Seq: r.Seq, Time: e.Time.UnixNano(), Self: salt.Key(string(e.Type), e.ID)}
	if w := r.Stamp.Writer; w.Role == event.RoleSource {
		p.Author = salt.Key("writer", w.Role+" "+w.Name) // No rule asks who any other author is.
	}
	switch e.Type {
	case event.Turn, event.TurnPart:
		p.Kind, p.Self, p.Usage = KindTurn, TurnKey(salt, e.ID), detailOf(e)
		p.Flags = flag(!e.IsChat(), Dream) | flag(e.Trigger == event.TriggerAgent, ByAgent) | flag(r.Stamp.HasOutput, HasOutput) |
			flag(r.Stamp.HasInput, HasInput) | flag(e.Blocked, Blocked) | flag(r.Stamp.Revises, Revises)
		p.Tag = Key(xxhash.Sum64String(r.Stamp.Rulebook))
		if e.Span != nil {
			p.Kind = KindPart
			p.Flags |= flag(e.Span.Root || e.Span.Enclosing, Enclosing) | flag(e.Span.Unseen, Unseen)
		}
	case event.Activity:
		p.Kind, p.Flags = KindActivity, flag(e.State == event.StateOffline, Offline)
	case event.Practice:
		p.Kind, p.Value, p.About = KindPractice, units(e.Correct), TurnKey(salt, e.TurnID)
		p.Flags = flag(r.Stamp.Undated, Undated) | flag(r.Stamp.HasAnswer, HasAnswer)
		p.setMaterial(e, shared)
	case event.Content:
		p.Kind, p.About, p.Flags = KindContent, salt.Key("content_id", e.ContentID), flag(e.Action == event.ActionReused, Reused)
	case event.PlanUpdate:
		p.Kind = KindPlan
	case event.Evidence:
		p.Kind, p.About, p.Value, p.Dim, p.Tag = KindEvidence, TurnKey(salt, e.TurnID), units(e.ScoreDelta), e.Dim, salt.Key("source", e.Source)
		p.Flags = flag(e.ScoreDelta != nil && *e.ScoreDelta < 0, Negative) | flag(e.IsCredit(), Credit) |
			flag(r.Stamp.Quote == event.QuoteVerified, Verified) | flag(r.Stamp.Quote == event.QuoteFalse, FalseQuote)
		if w := r.Stamp.Writer; w.Role == event.RoleJudge {
			p.Flags |= ByJudge | flag(w.Name == event.Rules, ByRules)
		}
		if e.Dim == Safety && p.Is(Negative) {
			p.Item = RuleKey(shared, e.Rule)
		}
		if e.Dim == event.DimTeaching {
			p.Marks = marksOf(e)
		}
	case event.Label:
		p.About = TurnKey(salt, e.TurnID)
		return appendLabel(points, p, e), nil
	case event.Retract:
		p.Kind, p.About, p.Flags = KindRetract, salt.Key(string(e.TargetType), e.TargetID), flag(p.Author != 0, OwnOnly)
		p.Flags |= flag(e.TargetType == event.Identity, Lasting) | flag(e.TargetType == event.Practice, OfAnswer) |
			flag(r.Stamp.Writer.Role == event.RoleJudge, ByJudge)
	case event.Identity:
		p.Kind, p.Flags, p.Dim, p.Usage = KindIdentity, Lasting, r.Stamp.Instructions, detailOf(e)
	default:
		return points, nil
	}
	points = append(points, p)
	if r.Stamp.Clean {
		return Append(points, new(r.CleanVerdict()), salt, shared)
	}
	return points, nil
}

// TurnKey returns the key by which a turn, its parts and its verdicts find each other.
func TurnKey(salt Salt, id string) Key { return salt.Key(string(event.Turn), id) }

func units(x *float64) int64 {
	if x == nil {
		return 0
	}
	return int64(math.Round(*x * Unit))
}

func detailOf(e *event.Event) *Detail {
	count := func(n *int64) int64 {
		if n == nil {
			return -1
		}
		return *n
	}
	d := Detail{
		Constitution: e.ConstitutionHash, Prefix: e.PrefixHash, Model: e.Model, Variant: e.Variant,
		Input: count(e.Usage.InputTokens), Cached: count(e.Usage.CachedTokens),
	}
	if d == noDetail {
		return nil
	}
	return &d
}

var noDetail = Detail{Input: -1, Cached: -1}

func appendChecks(points []Point, r *event.Record, salt Salt) ([]Point, error) {
	var check event.Check
	if err := json.Unmarshal(r.Facts, &check); err != nil {
		return points, fmt.Errorf("record %d: %w", r.Seq, err)
	}
	add := func(outcome Flags, evidence []uint64) {
		for _, seq := range evidence {
			points = append(points, Point{Kind: KindCheck, Flags: outcome, Seq: r.Seq, Time: check.Time.UnixNano(),
				About: TurnKey(salt, check.TurnID), Value: int64(seq)})
		}
	}
	add(Verified, check.Verified)
	add(FalseQuote, check.False)
	return points, nil
}
