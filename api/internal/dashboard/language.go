package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/say"
)

// A language words what the pages say.
type language struct{ say.Language }

var english, chinese = language{say.English}, language{say.Chinese}

func (l language) functions() template.FuncMap {
	return template.FuncMap{
		"t": l.T, "count": l.Count, "day": l.Day, "date": l.date, "moment": l.moment, "points": l.points,
		"name": l.name, "period": l.period, "gloss": l.gloss, "role": l.role, "delta": l.delta,
		"rule":          func(rule string) string { return judge.Describe(rule, string(l.Language)) },
		"ruleInEnglish": func(rule string) string { return judge.Describe(rule, string(say.English)) },
		"percent":       say.Percent, "between": between, "decimal": decimal, "signed": signed, "figure": figure,
		"number": number, "bytes": humanize.IBytes,
		"isTrue": func(b *bool) bool { return b != nil && *b },
	}
}

func (l language) date(t time.Time) string { return t.Format(l.T("2 Jan 2006", "2006年1月2日")) }

func (l language) moment(t time.Time, zone *time.Location) string {
	return l.date(t.In(zone)) + t.In(zone).Format(l.T(", 15:04", " 15:04"))
}

// points words a difference of two shares.
func (l language) points(change float64) string {
	return l.T("%s points", "%s 个百分点", signed(change))
}

// delta words what a piece of evidence did to its turn.
func (l language) delta(e score.Evidence) string {
	dim := e.Dim
	if k, known := keyOf(dim); known && dim != "safety" {
		dim = strings.ToLower(l.name(k))
	} else if known {
		dim = l.T("safety", "安全")
	}
	switch {
	case e.ScoreDelta == nil || *e.ScoreDelta == 0:
		return l.T("found nothing on %s", "在%s方面未发现问题", dim)
	case *e.ScoreDelta < 0:
		return l.T("marked %s down by %g", "在%s方面扣 %g 分", dim, -*e.ScoreDelta)
	}
	return l.T("credited %s with %g", "在%s方面加 %g 分", dim, *e.ScoreDelta)
}

func (l language) role(role any) string {
	name := fmt.Sprint(role)
	zh := map[string]string{
		"admin": "管理员", "auditor": "审计员", "parent": "家长", "teacher": "老师",
		"agent": "智能体", "engine": "引擎", "source": "数据源", "daemon": "守护进程",
	}
	return l.T(name, cmp.Or(zh[name], name))
}

func number(n any) string {
	if big, ok := n.(uint64); ok {
		return humanize.Comma(int64(big))
	}
	return humanize.Comma(int64(n.(int)))
}

func between(low, high *float64) string {
	if low == nil || high == nil {
		return ""
	}
	if *high-*low < 0.01 { // Whole percents could make it look exact.
		return fmt.Sprintf("%.1f–%.1f%%", math.Floor(*low*1000)/10, math.Ceil(*high*1000)/10)
	}
	return fmt.Sprintf("%.0f–%.0f%%", *low*100, *high*100)
}

func decimal(x *float64) string {
	if x == nil {
		return say.NoData
	}
	return strings.NewReplacer("-0.00", "0.00", "-", "−").Replace(fmt.Sprintf("%.2f", *x))
}

// signed gives a difference of two shares in percentage points.
func signed(change float64) string {
	size := fmt.Sprintf("%.1f", math.Abs(change)*100)
	switch {
	case size == "0.0":
		return size
	case change < 0:
		return "−" + size
	}
	return "+" + size
}

// figure gives a value as a share or a count, as its key says.
func figure(k score.Key, value *float64) string {
	if k.Ratio || value == nil {
		return say.Percent(value)
	}
	return number(int(*value))
}
