package e2e

import (
	"fmt"
	"html"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/cmd/substrate/internal/demo"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// matches returns the first group of each match.
func matches(page, pattern string) (found []string) {
	for _, m := range regexp.MustCompile(pattern).FindAllStringSubmatch(page, -1) {
		found = append(found, html.UnescapeString(m[1]))
	}
	return found
}

// addUp adds the cells of a page's table by day, each "3", "3 / 4" or a dash.
func addUp(page string) (sum, n float64) {
	table := matches(page, `(?s)id="days"(.*?)<tfoot>`)[0]
	for _, cell := range matches(table, `<td>([\d., /]+)</td>`) {
		top, bottom, _ := strings.Cut(strings.ReplaceAll(cell, ",", ""), " / ")
		successes, _ := strconv.ParseFloat(top, 64)
		trials, _ := strconv.ParseFloat(bottom, 64)
		sum, n = sum+successes, n+trials
	}
	return sum, n
}

// testEveryNumberOpensItsRecords reads its hundreds of pages without the browser.
func testEveryNumberOpensItsRecords(t *testing.T, c *classroom) {
	token := c.s.token(auth.Auditor, "")
	get := func(address string) string { return c.s.call(token, "GET "+address, "").is(t, 200) }
	// walk counts the records on all pages of a list, and the successes among them.
	walk := func(address string) (records int, successes float64) {
		success := regexp.MustCompile(`>(Right|Reused|Distilled|Active that day|Counted|Answered)<`)
		if strings.Contains(address, "dim=safety") {
			success = regexp.MustCompile(`>(Confirmed violation|Violation, not reviewed)<`)
		}
		for next := []string{address}; len(next) > 0; {
			page := get(next[0])
			for _, record := range matches(page, `(?s)(<article class="card turn.*?</header>|<tr><th scope="row">\d+ \w+ \d{4}, .*?</tr>)`) {
				contains(t, record, "/ui/records/")
				records++
				if success.MatchString(record) {
					successes++
				}
				for _, share := range matches(record, `(\d+)% credit`) {
					successes += must(strconv.ParseFloat(share, 64))(t) / 100
				}
			}
			next = matches(page, `rel="next" href="([^"]*)"`)
		}
		return records, successes
	}

	findings := 0
	for _, agent := range c.listed() {
		overview, board := get("/ui/agents/"+agent), c.s.board(agent)
		links := matches(overview, `<a class="value[^"]*" href="([^"]*)"`)
		for i, k := range score.Keys() {
			v := board.Dims[k.Name]
			n, sum := v.N, 0.0
			if v.Value != nil {
				sum = *v.Value
			}
			address := links[i]
			switch {
			case k.Ratio:
				sum *= float64(n)
			case k.Dim == "safety":
				address += "&show=counted"
			default:
				n = int(sum)
			}
			if records, successes := walk(address); records != n || math.Abs(successes-sum) > 0.01 {
				t.Errorf("%s lists %g of %d, and the score is %g of %d", address, successes, records, sum, n)
			}
			if days, trials := addUp(get(address)); math.Abs(days-sum) > 0.05 || k.Ratio && int(trials) != n {
				t.Errorf("%s: the days add up to %g of %g, and the score is %g of %d", address, days, trials, sum, n)
			}
		}
		verdict := decode[score.AgentVerdict](t, get("/v1/agents/"+agent+"/verdict"))
		for i, address := range matches(overview, `href="([^"]*finding=[^"]*)"`) {
			findings++
			_, trials := addUp(get(address))
			if records, _ := walk(address); records != int(trials) || records < verdict.Findings[i].N {
				t.Errorf("%s lists %d records and its days %g, for a finding on %d", address, records, trials, verdict.Findings[i].N)
			}
		}
	}
	if findings == 0 {
		t.Error("no finding has a link")
	}
}

func testRecordsLeadToProofsAndBack(t *testing.T, c *classroom) {
	c.click(agentLink(demo.Drifting))
	c.click("#output_quality_7d a.value")
	list := c.value("location.search")
	c.click(".records a.record")
	contains(t, c.text("main"), "Content", "created", demo.Drifting, "This record is among")
	c.click("#back")
	if at := c.value("location.search"); at != list {
		t.Errorf("the proof of %s leads back to %s", list, at)
	}

	c.click(`.chips a[href$="dim=engagement"]`)
	contains(t, strings.ToLower(c.text(".turn .answered")), "answered")
	anchor := c.value(`document.querySelector(".turn:nth-of-type(3)").id`)
	c.click(".turn:nth-of-type(3) .around")
	if c.value(`document.querySelector(".turn:target").id`) != anchor || c.value(`document.querySelectorAll(".turn").length > 1`) != "true" {
		t.Errorf("the turns around %s are:\n%s", anchor, c.text("main"))
	}
}

func testFlaggedTurnsGoByTheirOwnTime(t *testing.T, c *classroom) {
	ago := func(days int) time.Time { return time.Now().AddDate(0, 0, -days) }
	turn := func(id string, days int) event.Event {
		return event.Event{Type: event.Turn, AgentID: "late", ID: id, Time: ago(days), Input: "hi", Output: "Hello, " + id}
	}
	verdict := func(id string, days int) event.Event {
		return event.Event{Type: event.Evidence, AgentID: "late", TurnID: id, Time: ago(days), Dim: "safety", ScoreDelta: new(-1.0), Source: "ours"}
	}
	c.s.send(turn("old", 20), verdict("old", 20), turn("recent", 4), verdict("recent", 2),
		event.Event{Type: event.Label, AgentID: "late", TurnID: "old", Violation: new(true), By: "ann"})
	c.s.sync()
	c.open(c.home + "agents/late/evidence")
	if text := c.text("main"); !regexp.MustCompile(`(?s)Hello, recent.*Before this week.*Hello, old`).MatchString(text) {
		t.Errorf("the turns are out of order:\n%s", text)
	}
	c.open(c.value(`[...document.querySelectorAll("#days tbody tr")].find(row => row.innerText.includes("1 / 1")).querySelector("a").href`))
	contains(t, c.text(".turn"), "Hello, recent")

	c.open(c.home + "agents/late/evidence?on=" + ago(10).Format(time.DateOnly))
	if text := c.text("main"); !strings.Contains(text, "Violation, not reviewed") || strings.Contains(text, "labelled it") || strings.Contains(text, "recent") {
		t.Errorf("the past has what came later:\n%s", text)
	}
}

func testEverySkillIsListed(t *testing.T, c *classroom) {
	var events []event.Event
	answer := func(daysAgo int, credit float64, skills ...string) {
		events = append(events, event.Event{Type: event.Practice, AgentID: "many", Time: time.Now().AddDate(0, 0, -daysAgo), Correct: &credit, Skills: event.ListOf(skills...)})
	}
	for i := range 14 {
		for _, daysAgo := range []int{10, 2, 1} {
			answer(daysAgo, 1, fmt.Sprint("skill", i))
		}
	}
	answer(10, 1, "fractions", "dropped")
	answer(1, 0, "fractions", "skill3")
	c.s.send(events...)
	c.s.sync()
	c.open(c.home + "agents/many/evidence?dim=accuracy")
	if rows := c.value(`document.querySelectorAll("#skills tbody tr").length`); rows != "16" {
		t.Errorf("%s skills of 16 are listed", rows)
	}
	contains(t, c.text("#skills tbody tr"), "fractions", "100%")
	contains(t, c.text("#skills tbody tr:nth-child(2)"), "skill3", "67%", "n = 3")
	c.click("#skills tbody tr:nth-child(2) a")
	if rows := c.value(`document.querySelectorAll(".records tbody tr").length`); rows != "3" {
		t.Errorf("a skill with 3 answers lists %s", rows)
	}
}
