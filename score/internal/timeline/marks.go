package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

// Marks holds some of a reply's teaching marks: the low bits say which were judged, and the high ones which are yes.
type Marks uint8

// With returns ms with one more mark.
func (ms Marks) With(m event.Mark, yes bool) Marks {
	if yes {
		ms |= 0x10 << m
	}
	return ms | 1<<m
}

// Get returns one mark, and whether it was judged.
func (ms Marks) Get(m event.Mark) (yes, judged bool) { return ms&(0x10<<m) != 0, ms&(1<<m) != 0 }

// judged returns both bits of each mark that ms has.
func (ms Marks) judged() Marks { return ms&0x0f | ms<<4 }

// replace returns ms with the marks that newer has in place of its own.
func (ms Marks) replace(newer Marks) Marks { return ms&^newer.judged() | newer }

func marksOf(e *event.Event) (ms Marks) {
	if m, ok := event.ParseMark(e.Rule); ok && e.Dim == event.DimTeaching && e.ScoreDelta != nil {
		return ms.With(m, m.Says(*e.ScoreDelta))
	}
	return ms
}

// Teaching returns ms as an event has them.
func (ms Marks) Teaching() (marks event.Teaching) {
	for _, m := range event.Marks {
		if yes, judged := ms.Get(m); judged {
			marks.Set(m, yes)
		}
	}
	return marks
}

// RulesKey stands for a version of the built-in teaching rules, as a judge.
func RulesKey(salt Salt, version int) Key { return salt.Key("teaching rules", strconv.Itoa(version)) }

// ReadKey stands for the two turns that were read for an answer, by their newest records.
// It is zero if there were none.
func ReadKey(a *event.MarkedAnswer) (key Key) {
	if a.LeadInSeq != nil {
		key = Key(*a.LeadInSeq+1) << 32
	}
	if a.ReplySeq != nil {
		key ^= Key(*a.ReplySeq + 1)
	}
	return key
}

func appendReadings(points []Point, r *event.Record, salt Salt) ([]Point, error) {
	var marked event.Marked
	if err := json.Unmarshal(r.Facts, &marked); err != nil {
		return points, fmt.Errorf("record %d: %w", r.Seq, err)
	}
	rules := RulesKey(salt, marked.Rules)
	for _, a := range marked.Answers {
		p := Point{
			Kind: KindReading, Seq: r.Seq, Time: a.Time.UnixNano(), Value: int64(a.Seq),
			About: TurnKey(salt, a.Reply), Tag: rules, Item: ReadKey(&a),
			Flags: flag(a.GivenAway, GivenAway) | flag(a.Repeat, Repeat) | flag(a.GivesByForm, GivesByForm),
		}
		if a.Reply != "" {
			p.Marks = p.Marks.With(event.GivesAnswer, a.GivesAnswer).With(event.NextStep, a.NextStep)
		}
		points = append(points, p)
	}
	return points, nil
}

// BearsOnMarks reports whether p can change what the built-in rules find about some answer.
func (p *Point) BearsOnMarks() bool {
	return p.Kind == KindPractice || p.Kind == KindRetract || (p.Kind == KindTurn || p.Kind == KindPart) && !p.Is(Dream)
}

// applyReadings gives each answer its flags, and each reply its mistakes.
func (t *Timeline) applyReadings() {
	if len(t.readings) == 0 {
		return
	}
	for _, answer := range t.Answers {
		reading := t.readings[answer.Seq]
		if reading == nil {
			continue
		}
		answer.Flags |= reading.Flags & (GivenAway | Repeat)
		if reply := t.turns[reading.About]; reply != nil {
			reply.Mistakes = append(reply.Mistakes, answer)
		}
	}
}

// Reading returns what the built-in rules last found about an answer, or nil.
func (t *Timeline) Reading(answer *Point) *Point { return t.readings[answer.Seq] }

// A Rank says whose mark wins: the higher.
type Rank uint8

// The ranks.
const (
	RankForm     Rank = iota // the built-in rules, on the reply's form alone
	RankRules                // the same, where they knew the right answer
	RankSource               // evidence from outside
	RankModel                // the model judge
	RankReviewer             // a label
)

// A Judge is whoever gave a mark. Two judges' marks are not comparable.
type Judge struct {
	Rank Rank
	Key  Key // of the evidence's source, or the rules' version
}

// An Opinion is one judge's word on one mark.
type Opinion struct {
	Judge
	Yes bool
}

// Opinions returns each judge's latest word on one of a turn's marks, at a moment. The one that wins is last.
func (t *Timeline) Opinions(turn *Turn, m event.Mark, at int64) (opinions []Opinion) {
	for _, mistake := range turn.Mistakes {
		reading := t.readings[mistake.Seq]
		yes, judged := reading.Marks.Get(m)
		if !judged || !mistake.Counts(at) {
			continue
		}
		byForm := yes
		if m == event.GivesAnswer {
			byForm = reading.Is(GivesByForm)
		}
		opinions = state(opinions, Judge{Rank: RankForm, Key: reading.Tag}, byForm)
		if m == event.GivesAnswer && mistake.Is(HasAnswer) {
			// A reply to several mistakes gives an answer if it gives any.
			judge := Judge{Rank: RankRules, Key: reading.Tag}
			opinions = state(opinions, judge, yes || slices.Contains(opinions, Opinion{Judge: judge, Yes: true}))
		}
	}
	for _, p := range turn.marks {
		if yes, judged := p.Marks.Get(m); judged && p.Stands(at) {
			opinions = state(opinions, judgeOf(p), yes)
		}
	}
	slices.SortStableFunc(opinions, func(a, b Opinion) int { return cmp.Compare(a.Rank, b.Rank) })
	return opinions
}

// state puts a judge's word last, in place of its earlier one.
func state(opinions []Opinion, judge Judge, yes bool) []Opinion {
	opinions = slices.DeleteFunc(opinions, func(o Opinion) bool { return o.Judge == judge })
	return append(opinions, Opinion{Judge: judge, Yes: yes})
}

func judgeOf(p *Point) Judge {
	switch {
	case p.Kind == KindMarkLabel:
		return Judge{Rank: RankReviewer}
	case p.Is(ByJudge):
		return Judge{Rank: RankModel, Key: p.Tag}
	}
	return Judge{Rank: RankSource, Key: p.Tag}
}

// Teaching returns the marks that win on a turn at a moment.
func (t *Timeline) Teaching(turn *Turn, at int64) (marks event.Teaching) {
	for _, m := range event.Marks {
		if opinions := t.Opinions(turn, m, at); len(opinions) > 0 {
			marks.Set(m, opinions[len(opinions)-1].Yes)
		}
	}
	return marks
}
