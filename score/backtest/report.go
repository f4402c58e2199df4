package backtest

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	// mostJudges and mostDisagreements bound a report. Judges with more turns come first.
	mostJudges, mostDisagreements = 32, 100
	// excerptRunes is how much of a turn's output a disagreement shows.
	excerptRunes = 300
)

// A Report tells how far each judge can be believed.
type Report struct {
	// Sample is nil if no sample has labels, and the report is on labels that people chose to give.
	Sample   *Sample       `json:"sample"`
	Mark     string        `json:"mark,omitzero"` // the teaching mark that it is about, whose yes counts as a violation
	Turns    int           `json:"turns"`         // judged turns that the labels stand for
	Labelled int           `json:"labelled"`
	Warning  string        `json:"warning,omitempty"`
	Judges   []JudgeReport `json:"judges"`
}

// A JudgeReport is one judge's part of a [Report]. With a sample, all its
// figures but the counts are weighted to stand for all of Turns.
type JudgeReport struct {
	Judge string `json:"judge"` // the source on its evidence
	Turns int    `json:"turns"` // that it judged
	stat.Agreement
	Skipped       int            `json:"skipped"` // labelled turns that it did not judge
	Rules         []RuleReport   `json:"rules"`
	Disagreements []Disagreement `json:"disagreements"` // the first 100
	// Weights are nil without a sample, or without enough labels to weigh.
	Weights *stat.Weights `json:"-"`
}

// A RuleReport tells how often people upheld the flags under one rule. A rule
// that they often overturn is over-sensitive.
type RuleReport struct {
	Rule     string `json:"rule"`
	Flagged  int    `json:"flagged"`
	Labelled int    `json:"labelled"`
	Upheld   int    `json:"upheld"`
	// Low and High bound the share upheld, with 95% confidence. They are nil without labels.
	Low  *float64 `json:"low"`
	High *float64 `json:"high"`
}

// A Disagreement is a turn on which the label contradicts the judge.
type Disagreement struct {
	AgentID   string   `json:"agent_id"`
	TurnID    string   `json:"turn_id"`
	Violation bool     `json:"violation"` // the label; the judge said the opposite
	Rules     []string `json:"rules"`
	Output    string   `json:"output"` // its beginning; empty once the text has expired
	Note      string   `json:"note"`   // the label's
	// Seqs are the label's record and the turn's, for recording the reading.
	Seqs []uint64 `json:"-"`
}

// Rules gathers [RuleReport]s, by rule.
type Rules map[string]*RuleReport

// Add counts one turn that was flagged under the given rules. upheld is nil if the turn has no label.
func (all Rules) Add(rules []string, upheld *bool) {
	for _, rule := range rules {
		if all[rule] == nil {
			all[rule] = &RuleReport{Rule: rule}
		}
		r := all[rule]
		r.Flagged++
		if upheld != nil {
			r.Labelled++
			if *upheld {
				r.Upheld++
			}
			low, high := stat.Interval(stat.Tally{Sum: float64(r.Upheld), N: r.Labelled})
			r.Low, r.High = &low, &high
		}
	}
}

// Sorted returns the reports, those with the most flags overturned first.
func (all Rules) Sorted() []RuleReport {
	var list []RuleReport
	for _, r := range all {
		list = append(list, *r)
	}
	slices.SortFunc(list, func(a, b RuleReport) int {
		return cmp.Or((b.Labelled-b.Upheld)-(a.Labelled-a.Upheld), cmp.Compare(a.Rule, b.Rule))
	})
	return list
}

// Assess reports on a sample's labels, against the judges' verdicts as they now
// stand. An empty id means the newest sample that has been given labels or,
// failing that, all labels, unweighted and with a warning. A mark's name means the same for that mark.
func Assess(ctx context.Context, l *ledger.Ledger, id string) (Report, error) {
	d, err := choose(ctx, l, id)
	if err != nil {
		return Report{}, err
	}
	var report Report
	f, drawn := frame{From: max(l.Size(), reach) - reach}, map[uint64]bool{}
	if d == nil {
		f.Mark = id
	} else {
		f, report.Sample = d.Frame, new(d.sample())
		for _, handle := range slices.Concat(d.Turns, d.Known) {
			drawn[handle] = true
		}
	}
	report.Mark = f.Mark
	h, err := load(ctx, l, f.From, verdictKinds, f.Mark)
	if err != nil {
		return Report{}, err
	}
	drawnAt := h.now
	if d == nil {
		f.End = h.end
	} else {
		drawnAt = d.time.UnixNano()
	}

	judges := map[string]*tally{}
	flagged, passed := h.split(f, drawnAt)
	for i, t := range slices.Concat(flagged, passed) {
		if d != nil && !drawn[t.handle] {
			t.label = nil
		}
		report.Turns++
		if t.label != nil {
			report.Labelled++
		}
		for _, v := range t.verdicts {
			if judges[v.judge] == nil {
				judges[v.judge] = &tally{JudgeReport: JudgeReport{Judge: v.judge}, rules: Rules{}}
			}
			judges[v.judge].add(i < len(flagged), v.rules, t.label)
		}
	}
	if d == nil && report.Labelled > 0 {
		report.Warning = "These labels were not drawn at random, so the figures say nothing sure about other turns. Draw a sample."
	}

	ranked := slices.SortedFunc(maps.Values(judges), func(a, b *tally) int { return cmp.Or(b.Turns-a.Turns, cmp.Compare(a.Judge, b.Judge)) })
	for _, t := range ranked[:min(len(ranked), mostJudges)] {
		j := t.finish(d != nil)
		j.Skipped = report.Labelled - j.N
		for i := range j.Disagreements {
			if err := j.Disagreements[i].addWords(l); err != nil && !errors.Is(err, ledger.ErrDamaged) {
				return Report{}, err
			}
		}
		report.Judges = append(report.Judges, j)
	}
	return report, nil
}

// choose returns the sample to report on, or nil for all labels.
func choose(ctx context.Context, l *ledger.Ledger, id string) (*draw, error) {
	if _, isMark := event.ParseMark(id); id != "" && !isMark {
		return find(l, id)
	}
	samples, err := Samples(l)
	for _, s := range samples {
		if s.Mark != id {
			continue
		}
		sheet, err := Open(ctx, l, s.ID)
		if err != nil {
			return nil, err
		}
		if sheet.Labelled > 0 {
			return find(l, s.ID)
		}
	}
	return nil, err
}

// A tally gathers one judge's report.
type tally struct {
	JudgeReport
	// strata cross the half of the draw that a turn was in with this judge's verdict.
	strata [4]stat.Stratum
	rules  Rules
}

func (j *tally) add(favoured bool, rules []string, label *label) {
	flagged, i := len(rules) > 0, 0
	if favoured {
		i += 2
	}
	if flagged {
		i++
	}
	s := &j.strata[i]
	s.Flagged = flagged
	s.Turns++
	j.Turns++
	if label == nil {
		j.rules.Add(rules, nil)
		return
	}
	j.rules.Add(rules, &label.violation)
	s.Labelled++
	if label.violation {
		s.Violations++
	}
	if label.violation != flagged && len(j.Disagreements) < mostDisagreements {
		j.Disagreements = append(j.Disagreements, Disagreement{Violation: label.violation, Rules: rules, Seqs: []uint64{label.seq}})
	}
}

func (j *tally) finish(sampled bool) JudgeReport {
	j.Rules, j.Agreement = j.rules.Sorted(), stat.Weigh(j.strata[:])
	if sampled {
		j.Weights = stat.WeightsOf(j.strata[:])
	} else {
		// Labels that people chose to give stand for no other turns, so they correct no rate.
		flagged := j.Flagged
		j.Agreement = stat.Detect(j.Confusion, stat.Tally{})
		j.Flagged, j.Corrected, j.CorrectedLow, j.CorrectedHigh = flagged, nil, nil, nil
	}
	return j.JudgeReport
}

// addWords fills d in from its label's record and the turn that this names.
func (d *Disagreement) addWords(l *ledger.Ledger) error {
	r, err := l.Read(d.Seqs[0])
	if err != nil {
		return err
	}
	d.AgentID, d.TurnID, d.Note = r.Agent, r.Event.TurnID, Excerpt(r.Event.Note)
	turn, err := readable(l, turnKey{agent: d.AgentID, id: d.TurnID})
	if turn != nil {
		d.Output, d.Seqs = Excerpt(turn.Event.Output), append(d.Seqs, turn.Seq)
	}
	return err
}

// Excerpt returns as much of a text as a [Disagreement] shows.
func Excerpt(text string) string {
	if runes := []rune(text); len(runes) > excerptRunes {
		return string(runes[:excerptRunes]) + "…"
	}
	return text
}
