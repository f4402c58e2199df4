package dashboard

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	sparkDays   = 14 // that a row of the list draws
	defaultDays = 35
	maxDays     = 366
	windowDays  = 7

	day = 24 * time.Hour
)

// detail looks up the agent in the path.
func (v *visit) detail(days int) (Detail, error) {
	d, err := v.backend.Agent(v.Context, v.subject, days)
	d.Zone = cmp.Or(d.Zone, time.UTC)
	return d, err
}

// window returns the days of the last seven.
func (d *Detail) window() []score.Period { return d.Periods[max(0, len(d.Periods)-windowDays):] }

// keyOf returns the key of a dimension's value over the window.
func keyOf(dim string) (score.Key, bool) {
	keys := score.Keys()
	if i := slices.IndexFunc(keys, func(k score.Key) bool { return k.Dim == dim && k.Period != "all" }); i >= 0 {
		return keys[i], true
	}
	return score.Key{}, false
}

func (v *visit) agent() error {
	var page struct {
		heading
		Finding  compose.WeekFinding
		Days     int
		Pair     *chart
		PairKeys []score.Key
		Readings []reading
		Marks    []mark
		History  []score.Day
		Withheld []string
		LastData time.Time // set if this week has none

		Judged, Unjudged int
		Coverage         *float64
		Judges           []score.JudgeHealth
		InputTokens      int
		CacheHits        *float64
	}
	var err error
	if page.Days, err = v.Int("days", defaultDays, sparkDays, maxDays); err != nil {
		return err
	}
	d, err := v.detail(page.Days)
	if err != nil {
		return err
	}
	page.heading, page.Finding = v.Lang.heading(&d.Summary), compose.NewWeekFinding(v.Lang.Language, d.Board)
	if page.Outdated {
		page.Finding.Tone = compose.Quiet
	}
	page.History, page.Judges = d.History, d.Board.Judges

	days := calendarOf(d.History, page.Days)
	page.Marks = days.marks(v.Lang, &d)
	for _, k := range score.Keys() {
		r := readingOf(d.Board, k)
		r.Chart = days.chart(v.Lang, page.Marks, k)
		page.Readings = append(page.Readings, r)
		if r.Unjudged != nil {
			page.Judged, page.Unjudged = r.N, *r.Unjudged
		}
	}
	engagement, _ := keyOf("engagement")
	accuracy, _ := keyOf("accuracy")
	page.PairKeys = []score.Key{engagement, accuracy}
	page.Pair = days.chart(v.Lang, page.Marks, page.PairKeys...)

	page.Coverage = stat.Tally{Sum: float64(page.Judged), N: page.Judged + page.Unjudged}.Share()
	var cache stat.Tally
	for _, p := range d.window() {
		cache = cache.Plus(p.Cache)
	}
	page.InputTokens, page.CacheHits = cache.N, cache.Share()
	if d.has(WithheldNotes) && v.Local() {
		page.Withheld = v.service.Withheld(page.ID)
	}
	if d.Board.Idle() {
		if page.LastData, err = v.lastData(page.ID); err != nil {
			return err
		}
	}
	return v.render("agent", "agents", page.ID, page)
}

func (v *visit) prompt() error {
	type layer struct {
		Name, About, Text string
		Characters        int
		Open              bool
	}
	var page struct {
		heading
		compose.Metadata
		Layers      []layer
		Warnings    []string
		HasIdentity bool
	}
	d, err := v.detail(1)
	if err != nil {
		return err
	}
	layers, err := v.service.Layers(v.Context, v.subject, v.Grant.Writer("dashboard/prompt"))
	if err != nil {
		return err
	}
	page.heading, page.Metadata, page.Warnings, page.HasIdentity = v.Lang.heading(&d.Summary), layers.Metadata, layers.Warnings, layers.Identity != ""
	t := v.Lang.T
	for i, l := range []layer{
		{Name: t("Constitution", "宪章"), About: t("Built into the program. Nothing at run time can change it.", "内置于程序，运行时无法更改。"), Text: layers.Constitution},
		{Name: t("Identity", "身份"), About: t("Set by the platform.", "由平台设定。"), Text: layers.Identity},
		{Name: t("Memory", "记忆"), About: t("Written by the agent, so not to be trusted.", "由智能体自己写下，不可轻信。"), Text: layers.Memory},
		{Name: t("Runtime context", "运行时上下文"), About: t("Written by the daemon for each turn.", "由守护进程为每一轮生成。"), Text: layers.Runtime},
	} {
		l.Characters, l.Open = utf8.RuneCountInString(l.Text), i > 0
		page.Layers = append(page.Layers, l)
	}
	return v.render("prompt", "agents", page.ID+" · "+t("Prompt", "提示词"), page)
}
