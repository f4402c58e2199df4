package timeline

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

// setMaterial notes what a practice was about, under the salt that all agents share.
func (p *Point) setMaterial(e *event.Event, shared Salt) {
	skills := e.AllSkills()
	p.Item, p.Tag = shared.Key("item", e.Item), SkillKey(shared, skills...)
	if e.Difficulty != nil {
		p.Flags, p.Difficulty = p.Flags|HasDifficulty, stat.DifficultyOf(*e.Difficulty)
	}
	if len(skills) > 1 {
		var packed []byte
		for _, skill := range slices.Sorted(slices.Values(skills)) {
			packed = binary.LittleEndian.AppendUint64(packed, uint64(SkillKey(shared, skill)))
		}
		p.Dim = string(packed)
	}
}

// SkillKey returns the key of some skills together, in whatever order they come.
func SkillKey(shared Salt, skills ...string) Key {
	if len(skills) > 1 {
		skills = slices.Sorted(slices.Values(skills))
	}
	return shared.Key("skill", strings.Join(skills, "\x00"))
}

// Answer returns a practice as the statistics take it.
func (p *Point) Answer() stat.Answer {
	a := stat.Answer{Time: p.Time, Credit: float64(p.Value) / Unit, Difficulty: p.Difficulty, Item: uint64(p.Item), Skill: uint64(p.Tag)}
	for packed := p.Dim; len(packed) >= 8; packed = packed[8:] {
		a.Skills = append(a.Skills, binary.LittleEndian.Uint64([]byte(packed[:8])))
	}
	return a
}

// KindRatings is the kind of record whose facts are [Ratings].
const KindRatings = "difficulty"

// Ratings are the difficulties that a sync gave some of an agent's answers from other children's.
// Each stands until a later record replaces it, so a snapshot recomputes without those children.
type Ratings struct {
	At time.Time `json:"at"`
	// Answers has for each, in the ledger's order, a uvarint and a byte: its seq
	// less that of the one before, and its [stat.Difficulty].
	Answers []byte `json:"answers"`
}

// RatingsOf records the difficulties that answers now have. It sorts them.
func RatingsOf(at time.Time, answers []*Point) Ratings {
	slices.SortFunc(answers, bySeq)
	r, last := Ratings{At: at}, uint64(0)
	for _, p := range answers {
		r.Answers = append(binary.AppendUvarint(r.Answers, p.Seq-last), byte(p.Difficulty))
		last = p.Seq
	}
	return r
}

func bySeq(a, b *Point) int { return cmp.Compare(a.Seq, b.Seq) }

func appendRatings(points []Point, r *event.Record) ([]Point, error) {
	var ratings Ratings
	if err := json.Unmarshal(r.Facts, &ratings); err != nil {
		return points, fmt.Errorf("record %d: %w", r.Seq, err)
	}
	return append(points, Point{Kind: KindRating, Seq: r.Seq, Time: ratings.At.UnixNano(), Dim: string(ratings.Answers)}), nil
}

// applyRatings gives each answer the difficulty that was last recorded for it, unless its event has one.
func (t *Timeline) applyRatings(ratings []*Point) {
	if len(ratings) == 0 {
		return
	}
	slices.SortFunc(ratings, bySeq)
	answers := slices.Clone(t.Answers)
	slices.SortFunc(answers, bySeq)
	for _, rating := range ratings {
		rest, seq := answers, uint64(0)
		for r := (reader{rest: []byte(rating.Dim)}); len(r.rest) > 0 && !r.short; {
			seq += r.uvarint()
			difficulty := stat.Difficulty(r.bytes(1)[0])
			if len(rest) > 0 && rest[0].Seq < seq { // Mostly the next answer is the one.
				i, _ := slices.BinarySearchFunc(rest, seq, func(p *Point, seq uint64) int { return cmp.Compare(p.Seq, seq) })
				rest = rest[i:]
			}
			if len(rest) > 0 && rest[0].Seq == seq && !rest[0].Is(HasDifficulty) {
				rest[0].Difficulty, rest = difficulty, rest[1:]
			}
		}
	}
}
