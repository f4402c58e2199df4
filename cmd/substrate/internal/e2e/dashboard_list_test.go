package e2e

import (
	"encoding/csv"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
)

// listed returns the ids on the page of agents.
func (c *classroom) listed() []string {
	return strings.Fields(c.value(`[...document.querySelectorAll(".agents tbody th > a")].map(a => a.innerText).join(" ")`))
}

func (c *classroom) fill(selector, value string) {
	c.t.Helper()
	c.value("document.querySelector(`" + selector + "`).value = `" + value + "`")
}

// testFindingWhoFell adds thirty pupils, of whom p7 fell most and p23 next.
func testFindingWhoFell(t *testing.T, c *classroom) {
	children := map[int]string{1: "张三", 2: "阿明", 3: "李四", 4: `=HYPERLINK("x")`}
	var events []event.Event
	for i := 1; i <= 30; i++ {
		id := fmt.Sprint("pupil", i)
		events = append(events, event.Event{Type: event.Identity, AgentID: id, Name: "Pip", Child: event.Child{Name: children[i]}})
		for n := range 4 {
			now := 1.0
			if n < map[int]int{7: 3, 23: 2}[i] {
				now = 0
			}
			events = append(events,
				event.Event{Type: event.Practice, AgentID: id, Time: time.Now().AddDate(0, 0, -9), Correct: new(1.0)},
				event.Event{Type: event.Practice, AgentID: id, Time: time.Now().AddDate(0, 0, -1), Correct: &now})
		}
	}
	c.s.send(events...)
	c.s.sync()
	begins := func(what string, want ...string) {
		t.Helper()
		if got := c.listed(); len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
			t.Errorf("%s: the list is %q, and should begin with %q", what, got, want)
		}
	}

	must(chromedp.Run(c.ctx, chromedp.EmulateViewport(1280, 900)))(t) // A phone has no column headings.
	c.open(c.home)
	for card := 1; card <= 8; card++ {
		selector := fmt.Sprintf(".counts a:nth-child(%d)", card)
		count := c.text(selector + " b")
		c.click(selector)
		if rows := fmt.Sprint(len(c.listed())); rows != count && !strings.HasSuffix(c.text(".pager span"), " of "+count) {
			t.Errorf("the card %q lists %s agents", c.text(selector), rows)
		}
	}

	c.open(c.home)
	c.fill(`[name="q"]`, "ＰＵＰＩＬ")
	c.click(".filters button")
	begins("by id", "pupil1", "pupil2", "pupil3")
	c.click(`.agents thead a[href*="sort=accuracy_7d_change"]`)
	begins("by change", "pupil7", "pupil23", "pupil1")
	contains(t, c.text(".agents tbody tr"), "−75.0 points")

	file := c.s.call(c.s.token(auth.Auditor, ""), "GET /ui/"+c.value(`document.querySelector("a[download]").search`), "").is(t, 200)
	rows := must(csv.NewReader(strings.NewReader(file)).ReadAll())(t)
	change := slices.Index(rows[0], "accuracy_7d_change")
	if len(rows) != 31 || rows[1][0] != "pupil7" || rows[1][change] != "-0.75" || rows[6][2] != "'"+children[4] {
		t.Errorf("the file is\n%s", file)
	}

	c.click(`.agents thead a[href*="sort=accuracy_7d_change"]`)
	c.fill(`.pager [name="page"]`, "2")
	c.click(".pager button")
	must(chromedp.RunResponse(c.ctx, chromedp.Reload()))(t)
	begins("the second page, the other way round", "pupil28", "pupil29", "pupil30", "pupil23", "pupil7")
	c.click(`.agents thead a[href*="sort=child"]`)
	begins("by pinyin", "pupil4", "pupil2", "pupil3", "pupil1")

	var paged []string
	for next := ""; ; {
		page := decode[struct {
			Agents []struct {
				ID string `json:"agent_id"`
			} `json:"agents"`
			Next string `json:"next"`
		}](t, c.s.call(c.s.token(auth.Auditor, ""), "GET /v1/agents?limit=7&cursor="+url.QueryEscape(next), "").is(t, 200))
		for _, a := range page.Agents {
			paged = append(paged, a.ID)
		}
		if next = page.Next; next == "" {
			break
		}
	}
	whole := c.s.call(c.s.token(auth.Auditor, ""), "GET /v1/agents", "").is(t, 200)
	if len(slices.Compact(paged)) != strings.Count(whole, `"agent_id"`) || !slices.IsSorted(paged) || strings.Contains(whole, `"next"`) {
		t.Errorf("the pages hold %q, and the whole list is %s", paged, whole)
	}
}
