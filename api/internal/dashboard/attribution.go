package dashboard

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	changesPerPage = 50
	maxNamed       = 5 // agents named in the page's first sentence
)

// A spread is a histogram of the agents' changes, with no change in the middle.
type spread struct {
	Bars             []bar
	Levels, Changes  []label
	Low, Width, Mean position // the fleet's change and its interval
	HasFleet         bool
}

type bar struct {
	X, Y, Width, Height position
	Own                 bool
	Tip                 string
}

// spreadOf returns nil if no agent has a change to draw.
func spreadOf(l language, c *stat.Comparison) *spread {
	const bins = 41
	// An agent with too little data has a change, but not one to draw conclusions from.
	known := slices.DeleteFunc(slices.Clone(c.Agents), func(a stat.AgentChange) bool { return a.Change == nil || a.Cause == stat.Unknown })
	if len(known) == 0 {
		return nil
	}
	s := &spread{HasFleet: c.Fleet.Change != nil && c.Fleet.Low != nil && c.Fleet.High != nil}
	reach := 0.1
	for _, a := range known {
		reach = max(reach, math.Abs(*a.Change))
	}
	if s.HasFleet {
		reach = max(reach, -*c.Fleet.Low, *c.Fleet.High)
	}
	reach = math.Ceil(reach*10) / 10
	const width = 100.0 / bins
	x := func(change float64) position { return position(50 + change/reach*(50-width/2)) }
	if s.HasFleet {
		s.Low, s.Mean, s.Width = x(*c.Fleet.Low), x(*c.Fleet.Change), x(*c.Fleet.High)-x(*c.Fleet.Low)
	}

	var all, own [bins]int
	for _, a := range known {
		bin := int(x(*a.Change) / width)
		if all[bin]++; a.Cause == stat.Own {
			own[bin]++
		}
	}
	top := (slices.Max(all[:])/2 + 1) * 2
	heights := scale{0, float64(top)}
	for bin, n := range all {
		add := func(from, to int, own bool) {
			if y := heights.y(float64(to)); to > from {
				tip := l.Count(to-from, "# agent", "# agents", "# 个智能体") + l.T(", near ", "，约 ") + l.points(reach*float64(bin-bins/2)/(bins/2))
				s.Bars = append(s.Bars, bar{position(width * (float64(bin) + 0.1)), y, width * 0.8, heights.y(float64(from)) - y, own, tip})
			}
		}
		add(0, own[bin], true)
		add(own[bin], n, false)
	}
	for _, n := range []int{0, top / 2, top} {
		s.Levels = append(s.Levels, label{heights.y(float64(n)), number(n)})
	}
	for _, change := range []float64{-reach, -reach / 2, 0, reach / 2, reach} {
		s.Changes = append(s.Changes, label{x(change), strings.TrimSuffix(signed(change), ".0")})
	}
	return s
}

func (v *visit) attribution() error {
	var page struct {
		stat.Comparison
		Key        score.Key
		Dimensions []score.Key
		By         stat.Setting
		Settings   []stat.Setting
		Cards      []settingCard
		Found      []stat.Group // beyond chance
		Harmful    bool
		Course     course
		Causes     map[string]int
		Spread     *spread
		Named      []stat.AgentChange
		Rows       []stat.AgentChange
		LastData   time.Time // set if nothing can be compared
		Pager      pager
	}
	teaching := score.Key{Dim: score.Teaching, Ratio: true, English: "Teaching", Chinese: "教学质量"}
	for _, k := range slices.Concat(score.Keys(), []score.Key{teaching}) {
		if k.Dim == "safety" {
			k.English, k.Chinese = "Violation rate", "违规率"
		} else if !k.Ratio || k.Period == "all" {
			continue
		}
		if page.Dimensions = append(page.Dimensions, k); k.Dim == cmp.Or(v.Query("dim"), "accuracy") {
			page.Key = k
		}
	}
	if page.Key.Dim == "" {
		return web.BadRequest("dim is not a ratio that can be compared")
	}
	offset, err := v.offset(changesPerPage)
	if err != nil {
		return err
	}
	if page.By, err = score.SettingOf(v.Query("by")); err != nil {
		return web.BadRequest("by must be variant, model, constitution or instructions")
	}
	if page.Comparison, err = v.backend.Compare(v.Context, page.Key.Dim); err != nil {
		return err
	}
	var shown []stat.Group
	page.Settings = append([]stat.Setting{""}, stat.Settings...)
	page.Cards, shown = settingCards(v.Lang, &page.Comparison, page.By)
	page.Course = courseOf(v.Lang, &page.Comparison, shown, v.Zone())
	page.Found = slices.DeleteFunc(shown, func(g stat.Group) bool { return !g.BeyondChance })
	page.Harmful = slices.ContainsFunc(page.Found, func(g stat.Group) bool { return g.Worsens(page.Dim) })
	page.Agents = slices.SortedStableFunc(slices.Values(page.Agents), stat.ByUrgency(page.Dim))
	page.Causes = map[string]int{}
	for _, a := range page.Agents {
		page.Causes[string(a.Cause)]++
	}
	if own := page.Causes[string(stat.Own)]; own <= maxNamed {
		page.Named = page.Agents[:own]
	}
	page.Spread, page.Pager = spreadOf(v.Lang, &page.Comparison), v.pager(offset, changesPerPage, len(page.Agents))
	page.Rows = page.Agents[min(offset, page.Pager.Last):page.Pager.Last]
	if !slices.ContainsFunc(page.Agents, func(a stat.AgentChange) bool { return a.N > 0 }) {
		var ids []string
		for _, a := range page.Rows {
			ids = append(ids, a.AgentID)
		}
		if page.LastData, err = v.lastData(ids...); err != nil {
			return err
		}
	}
	return v.render("attribution", "attribution", v.Lang.T("Attribution", "归因"), page)
}
