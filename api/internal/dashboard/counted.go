package dashboard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	recordsPerPage = 25
	// fleetDays is as far back as a sidecar ships.
	fleetDays = 1000
	// noSkill stands in an address for the answers that name none. No skill's name is blank.
	noSkill = " "
)

// count takes the page's number apart. A fleet has only the parts.
func (v *visit) count(page *evidencePage, d *Detail) (score.Count, error) {
	key := page.Reading.Key
	if !v.Local() {
		var err error
		if key.Period == "all" || page.Outdated {
			*d, err = v.detail(fleetDays)
		}
		if err != nil {
			return score.Count{}, err
		}
		return score.Count{Parts: key.BreakDown(d.Board, d.Zone, d.Periods)}, nil
	}

	q := score.CountQuery{Key: key, At: v.sidecar.momentOf(d.Board), Part: v.Query("day")}
	if page.Finding != nil {
		q.Finding = page.Finding.Kind
	}
	if name := v.Query("skill"); name != "" {
		q.Skill = new(strings.TrimPrefix(name, noSkill))
	}
	if page.Show != showCounted {
		return v.service.Count(v.Context, page.ID, q)
	}
	q.Limit = recordsPerPage
	if page.countsTurns() {
		q.Limit = cardsPerPage
	}
	var err error
	if q.Offset, err = v.offset(q.Limit); err != nil {
		return score.Count{}, err
	}
	count, err := v.service.Count(v.Context, page.ID, q)
	page.Pager = v.pager(q.Offset, q.Limit, count.Matched)
	return count, err
}

// countsTurns reports whether the page's number is made of turns, which are shown as cards.
func (p *evidencePage) countsTurns() bool {
	if p.Finding != nil {
		_, isMark := event.ParseMark(p.Finding.Kind)
		return isMark || p.Finding.Kind == score.SafetyFinding
	}
	return p.Reading.Key.Dim == "safety" || p.Reading.Key.Dim == "engagement"
}

// A daily is one part of a number.
type daily struct {
	Name, Text, Link string
	Chosen           bool
}

// A skill is a row of the table by skill.
type skill struct {
	score.Skill
	Link   string
	Chosen bool
}

func (v *visit) addTables(page *evidencePage, count score.Count) {
	key, t := page.Reading.Key, v.Lang.T
	for _, p := range count.Parts {
		row := daily{Name: v.Lang.Day(p.From), Text: tallyText(key, p.Tally), Chosen: p.Name == v.Query("day"), Link: v.Narrow("day", p.Name, "show", page.Show)}
		if key.Period == "all" {
			row.Name = p.From.Format(t("Jan 2006", "2006年1月"))
		} else if p.Partial {
			row.Name = t("%s, from %s", "%s %s 起", row.Name, p.From.Format("15:04"))
		}
		page.Days = append(page.Days, row)
	}
	page.Total = tallyText(key, count.Parts.Total())
	page.Unscored = page.Finding == nil && !count.Parts.AddsUpTo(key, page.Reading.Value)
	for _, s := range count.Skills {
		name := cmp.Or(s.Name, noSkill)
		page.Skills = append(page.Skills, skill{Skill: s, Link: v.Narrow("skill", name, "show", ""), Chosen: name == v.Query("skill")})
	}
}

func tallyText(k score.Key, t stat.Tally) string {
	sum := humanize.Ftoa(float64(int64(t.Sum*100+0.5)) / 100)
	switch {
	case !k.Ratio && k.Dim != "safety":
		return sum
	case t.N == 0:
		return say.NoData
	}
	return sum + " / " + number(t.N)
}

// A countedRecord is a row of the table of what a number counts.
type countedRecord struct {
	score.Counted
	Kind, Subject string
	Outcome       badge
}

func (v *visit) listCounted(page *evidencePage, count score.Count) (err error) {
	if dim := page.Reading.Key.Dim; dim != "safety" {
		q := score.Query{Dim: dim, Violations: true, ByTurn: true, From: count.Parts[0].From, At: v.sidecar.past}
		if page.HasFlagged, err = v.service.HasEvidence(v.Context, page.ID, q); err != nil {
			return err
		}
	}
	for _, r := range count.Records {
		if page.countsTurns() {
			page.Cards = append(page.Cards, &card{TurnID: r.TurnID(), Time: r.Time})
			continue
		}
		names := slices.Concat(r.Facts.AllSkills(), []string{r.Facts.Item, r.Facts.ContentID})
		page.Records = append(page.Records, countedRecord{
			Counted: r, Kind: v.Lang.recordKind(string(r.Facts.Type)), Outcome: v.Lang.outcome(page, r.Credit),
			Subject: strings.Join(slices.DeleteFunc(names, func(name string) bool { return name == "" }), " · "),
		})
	}
	return v.sidecar.complete(v.Context, page.ID, page.Cards, v.reader())
}

// outcome words how a record that is not shown as a card counted.
func (l language) outcome(page *evidencePage, credit float64) badge {
	good := func(en, zh string) badge { return badge{Tone: compose.Good, Text: l.T(en, zh)} }
	bad := func(en, zh string) badge { return badge{Tone: compose.Bad, Text: l.T(en, zh)} }
	number := page.Reading.Key.Dim
	if page.Finding != nil {
		number = page.Finding.Kind
	}
	no, yes := bad("Wrong", "错误"), good("Right", "正确")
	switch number {
	case "dau":
		yes = good("Active that day", "当天活跃")
	case "plan_update":
		yes = good("Counted", "已计入")
	case "output_quality":
		no, yes = bad("Not reused", "未复用"), good("Reused", "已复用")
	case "idle_distillation":
		no, yes = bad("Not distilled", "未整理"), good("Distilled", "已整理")
	case score.GivenAwayFinding:
		no, yes = good("Not given away", "未提前告知"), bad("Given away", "已提前告知")
	case score.RepeatsFinding:
		no, yes = good("No repeat", "非重复"), bad("A repeat", "重复")
	}
	switch credit {
	case 0:
		return no
	case 1:
		return yes
	}
	return badge{Tone: compose.Warn, Text: l.T("%s credit", "得分 %s", say.Percent(&credit))}
}
