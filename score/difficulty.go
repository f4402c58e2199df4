package score

import (
	"slices"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
	"github.com/teachclaw/substrate/score/stat"
)

// leastRevision is how many points a recorded difficulty must be off before a sync records
// another. Other children's answers move it a little all the time, and the ledger must not follow that.
const leastRevision = 8

// rate gives the answers of a moment's four weeks the difficulty that other children's answers by then show.
// It leaves one that is off by less than least points, and returns those that it changed.
// It and the rest of this file need the Keeper's lock.
func (k *Keeper) rate(a *Agent, m dimension.Moment, least int) (changed []*timeline.Point, err error) {
	points := timeline.Within(m.Answers, comparedSpan(m))
	alone := !k.hasClass() && len(k.pooled) == 0
	if alone && !slices.ContainsFunc(points, func(p *timeline.Point) bool { return p.Difficulty != 0 && !p.Is(timeline.HasDifficulty) }) {
		return nil, nil
	}
	answers, err := k.ratings(a, m.At, points, false)
	if err != nil {
		return nil, err
	}
	for i, p := range points {
		rated := answers[i].Difficulty
		off := max(int(rated)-int(p.Difficulty), int(p.Difficulty)-int(rated))
		if !p.Is(timeline.HasDifficulty) && (off >= least || (rated == 0) != (p.Difficulty == 0)) {
			p.Difficulty = rated
			changed = append(changed, p)
		}
	}
	return changed, nil
}

// hasClass reports whether this daemon has enough other children to rate an item for one.
func (k *Keeper) hasClass() bool { return len(k.rows) > stat.MinChildren }

// ratings returns an answer for each point, with the difficulty that this daemon's other children give it, or else
// the fleet's. onlyEarlier leaves out what they answered in the week that ends at the moment. It is good until the next call.
func (k *Keeper) ratings(a *Agent, at int64, points []*timeline.Point, onlyEarlier bool) ([]stat.Answer, error) {
	answers := slices.Grow(k.scratch[:0], len(points))
	for _, p := range points {
		answers = append(answers, stat.Answer{Item: uint64(p.Item), Skill: uint64(p.Tag)})
	}
	k.scratch = answers
	if len(answers) > 0 && k.hasClass() {
		if err := k.fillPool(); err != nil {
			return nil, err
		}
		if survey := k.pool.Survey(at); onlyEarlier {
			survey.RateByEarlier(a.id.Pseudonym, answers)
		} else {
			survey.Rate(a.id.Pseudonym, answers)
		}
	}
	pooled := func(key uint64) stat.Record {
		if p := k.pooled[key]; !p.New || !onlyEarlier {
			return p.Record
		}
		return stat.Record{}
	}
	for i := range answers {
		if a := &answers[i]; a.Difficulty == 0 && len(k.pooled) > 0 {
			a.Difficulty = stat.Rate(a, pooled(a.Item), pooled(a.Skill))
		}
	}
	return answers, nil
}

// fillPool reads every agent's answers from the summaries, unless the pool has them.
// From then on it grows with the summaries, until an answer is retracted or a child erased.
func (k *Keeper) fillPool() error {
	if k.pool != nil {
		return nil
	}
	pool := stat.NewPool[event.Pseudonym]()
	var points []timeline.Point
	for agent := range k.rows {
		past, err := k.past(agent)
		if err != nil {
			return err
		}
		for _, days := range past.Stretches(timeline.Since(0)) {
			if points, err = past.Points(days, points); err != nil {
				return err
			}
			points = slices.DeleteFunc(points, func(p timeline.Point) bool { return p.Kind == timeline.KindPractice && !days.Has(p.Day()) })
			addAnswers(pool, agent, points, 0)
		}
	}
	k.pool = pool
	return nil
}

// addAnswers pools the answers among points, from a seq on, but for those that are retracted or were given away.
func addAnswers(pool *stat.Pool[event.Pseudonym], agent event.Pseudonym, points []timeline.Point, from uint64) {
	retracted := map[timeline.Key]bool{}
	for i := range points {
		if points[i].Kind == timeline.KindRetract {
			retracted[points[i].About] = true
		}
	}
	for i := range points {
		switch p := &points[i]; {
		case p.Kind == timeline.KindPractice && p.Seq >= from && !retracted[p.Self]:
			pool.Add(agent, p.Answer())
		case p.Kind == timeline.KindReading && p.Is(timeline.GivenAway):
			pool.LeaveOut(agent, p.Time)
		}
	}
}
