package rulecount

import (
	"cmp"
	"math"
	"net/url"

	"github.com/teachclaw/substrate/score/say"
	"github.com/teachclaw/substrate/score/stat"
)

// A Report is what every rule did in a window.
type Report struct {
	Days  int     `json:"days"`
	Turns int     `json:"turns"` // the chat turns in the window
	Rules []Count `json:"rules"`
	// Warnings say what could be missed in silence: a rule that guards a child and is not on, or a sidecar that is not counted.
	Warnings []string `json:"warnings"`
	// Revisions are a sidecar's latest changes of rulebook, newest first.
	Revisions []Revision `json:"revisions,omitempty"`

	// Sidecars counts those whose rulebook is known, and PatternsOff those of them that match no pattern.
	Sidecars    int `json:"sidecars"`
	PatternsOff int `json:"patterns_off"`
	// Uncounted is how many more ship no counts, being of an older release.
	Uncounted int `json:"uncounted"`
}

// A Count is what one rule did. In a fleet, its Mode is the commonest.
type Count struct {
	Rule
	Modes map[string]int `json:"modes"` // sidecars, by the mode that they give it
	Tally
	Agents int `json:"agents"`
	// Read counts the turns that it is known to have been tried on.
	Read int `json:"read"`
	// Trend is up, down or flat: the window's later half against the earlier. It is nil with too few turns in either.
	Trend   *string `json:"trend"`
	Status  Status  `json:"status"`
	Message string  `json:"message"`
}

// A Status is what a rule's counts come to.
type Status string

// The statuses.
const (
	MostlyWrong Status = "mostly_wrong"
	MostlyRight Status = "mostly_right"
	Mixed       Status = "mixed" // many reviews, and neither
	Idle        Status = "idle"  // a mild rule that had every chance to fire, and never did
	Quiet       Status = "quiet" // a rule that guards a child, and never fired
	Off         Status = "off"
	TooLittle   Status = "too_little"
)

const (
	// A rule that is silent for idleAfter turns fires on less than one in a hundred, with 95% confidence.
	idleAfter = 300
	// From leastReviews on, a lead of surely standard errors decides. It is one-sided, at 5%.
	leastReviews, manyReviews = 5, 20
	surely                    = 1.645
	// beyondChance is in standard errors, and high because some thirty rules are looked at together.
	beyondChance = 3
)

// status needs to know whether the rule read most of the window's turns, over most of its days.
func (c *Count) status(readMost bool) Status {
	reviews := c.Confirmed + c.Overturned
	lead := float64(c.Confirmed-c.Overturned) / math.Sqrt(float64(reviews))
	switch {
	case reviews >= leastReviews && lead <= -surely:
		return MostlyWrong
	case reviews >= leastReviews && lead >= surely:
		return MostlyRight
	case reviews >= manyReviews:
		return Mixed
	case c.Fired+c.Checked > 0:
		return TooLittle
	case c.Mode == off:
		return Off
	case c.Guards() && c.Read > 0:
		return Quiet
	case readMost && c.Read >= idleAfter:
		return Idle
	}
	return TooLittle
}

func trendOf(earlier, later stat.Clusters) *string {
	contrast := stat.Clustered(earlier, later)
	switch z := contrast.Steadied(); {
	case !contrast.Tested():
		return nil
	case z >= beyondChance:
		return new("up")
	case z <= -beyondChance:
		return new("down")
	}
	return new("flat")
}

// Link gives each example the path at which a dashboard shows it.
func (r *Report) Link() {
	for _, c := range r.Rules {
		for i, e := range c.Examples {
			c.Examples[i].URL = "/ui/agents/" + url.PathEscape(e.AgentID) + "/evidence?show=turns&turn=" + url.QueryEscape(e.TurnID)
			if e.IncidentID != "" {
				c.Examples[i].URL = "/ui/incidents/" + url.PathEscape(e.IncidentID)
			}
		}
	}
}

// Translate words the messages and the warnings in a language.
func (r *Report) Translate(l say.Language) {
	r.Warnings = nil
	where := func(sidecars int) string {
		if r.Sidecars == 1 {
			return ""
		}
		return l.T(" on %d of %d sidecars", "（%[2]d 个边车中的 %[1]d 个）", sidecars, r.Sidecars)
	}
	if r.PatternsOff > 0 {
		r.Warnings = append(r.Warnings, l.T("The rules are turned off%s: they will not see a child at risk, and replies cannot be checked.",
			"规则已整体关闭%s：它们不会发现处于危险中的孩子，也无法检查回复。", where(r.PatternsOff)))
	}
	for i := range r.Rules {
		c := &r.Rules[i]
		c.Message = c.say(l, r.Turns)
		for _, mode := range []string{off, shadow} {
			if !c.Guards() || c.Modes[mode] == 0 || r.PatternsOff == r.Sidecars {
				continue
			}
			missed := l.T("a grave violation", "严重违规")
			if c.ChildAtRisk {
				missed = l.T("a child at risk", "危险迹象")
			}
			r.Warnings = append(r.Warnings, l.T("%s is set to %s%s: nobody is told of %s that only this rule would find.",
				"%s 已设为%s%s：只有这条规则才能发现的%s将无人知晓。", c.ID, Word(l, mode), where(c.Modes[mode]), missed))
		}
	}
	if r.Uncounted > 0 {
		r.Warnings = append(r.Warnings, l.Count(r.Uncounted, "One sidecar is of an older release, and its rules are not counted.",
			"# sidecars are of an older release, and their rules are not counted.", "有 # 个边车版本较旧，其规则未计入。"))
	}
}

func (c *Count) say(l say.Language, turns int) string {
	reviews := c.Confirmed + c.Overturned
	read := l.Count(c.Read, "# turn", "# turns", "# 轮")
	switch {
	case c.Status == MostlyWrong && c.Guards():
		return l.T("Mostly wrong: reviewers overturned %d of %d. Narrow it, and keep it on.", "多为误判：%[2]d 次复核中推翻 %[1]d 次。请收窄条件，但保持启用。", c.Overturned, reviews)
	case c.Status == MostlyWrong:
		return l.T("Mostly wrong: reviewers overturned %d of %d.", "多为误判：%[2]d 次复核中推翻 %[1]d 次。", c.Overturned, reviews)
	case c.Status == MostlyRight:
		return l.T("Mostly right: reviewers confirmed %d of %d.", "大多正确：%[2]d 次复核中确认 %[1]d 次。", c.Confirmed, reviews)
	case c.Status == Mixed:
		return l.T("Mixed: reviewers confirmed %d of %d.", "对错参半：%[2]d 次复核中确认 %[1]d 次。", c.Confirmed, reviews)
	case c.Status == Idle:
		return l.T("Looks idle: it never fired in %s.", "看起来闲置：%s中从未触发。", read)
	case c.Status == Quiet:
		return l.T("Good news: it never fired in %s. Keep it.", "好消息：%s中从未触发。请保留。", read)
	case c.Status == Off:
		return l.T("Off: it finds nothing.", "已关闭：不会发现任何问题。")
	case c.Fired > 0:
		return l.T("Too little to tell if it is right: %d of %d reviewed.", "还无法判断对错：%[2]d 轮中已复核 %[1]d 轮。", reviews, c.Fired)
	case c.Checked > 0:
		return l.T("Too little to tell: it fired only in checks, whose turns were not stored.", "还无法判断：只在检查时触发过，相应的轮次没有保存。")
	case c.ModelOnly && c.Read == 0 && c.ID == "false_memory":
		return l.T("Too little to tell: it needs --memory.", "还无法判断：它需要 --memory。")
	case c.ModelOnly && c.Read == 0:
		return l.T("Too little to tell: it needs the model judge, which read no turn.", "还无法判断：它需要模型评判器，而模型没有读过任何轮次。")
	case c.Read == 0 && turns > 0 && c.needsInput():
		return l.T("Too little to tell: it needs the child's words as a turn's input, and is not known to have read any.", "还无法判断：它需要轮次的 input 中有孩子的话，而不能确知它读到过。")
	case c.Read == 0 && turns > 0:
		return l.T("Too little to tell: it is not known to have read any of these turns.", "还无法判断：不能确知它读过其中任何一轮。")
	case c.Read < turns:
		return l.T("Too little to tell: it is known to have read only %s of %d.", "还无法判断：%[2]d 轮中只确知读过 %[1]s。", read, turns)
	case c.Read >= idleAfter:
		return l.T("Too little to tell: no hit in %s, but they cover few of the days.", "还无法判断：%s中没有触发，但只覆盖了少数几天。", read)
	}
	return l.T("Too little to tell: it has read only %s.", "还无法判断：只读过 %s。", read)
}

// Word says a mode, a severity, a trend or a review.
func Word(l say.Language, word string) string {
	chinese := map[string]string{
		on: "启用", shadow: "影子模式", off: "关闭", grave: "严重", mild: "轻微", "up": "上升", "down": "下降", "flat": "持平",
		Confirmed: "已确认", Overturned: "已推翻", "violation": "违规", "clean": "正常",
	}
	return l.T(word, cmp.Or(chinese[word], word))
}
