package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/cmd/substrate/internal/demo"
	"github.com/teachclaw/substrate/ledger/event"
)

func dashboardLink(s *server) string { return strings.TrimSpace(s.run("dashboard").ok(s.t)) }

// A classroom is a daemon with the simulated class, and a browser signed in to it as an admin.
type classroom struct {
	browser
	s            *server
	home, memory string
}

// The cases share one browser and one daemon, which take most of the time to start.
func TestDashboardInABrowser(t *testing.T) {
	t.Parallel()
	tab := openBrowser(t)
	class, memory := must(demo.Simulate(time.Now()))(t), t.TempDir()
	if err := class.WriteNotes(memory); err != nil {
		t.Fatal(err)
	}
	s := serve(t, "--memory", demo.MemoryPath(memory))
	s.send(class.Events...)
	s.sync()

	run := func(name string, test func(*testing.T, *classroom)) {
		t.Run(name, func(t *testing.T) {
			c := &classroom{browser: browser{t, tab.ctx}, s: s, memory: memory}
			c.open(dashboardLink(s))
			c.home = c.value("location.href")
			test(t, c)
		})
	}
	run("every number opens its records", testEveryNumberOpensItsRecords)
	run("records lead to proofs and back", testRecordsLeadToProofsAndBack)
	run("a drift leads to its quote", testDriftLeadsToItsQuote)
	run("an incident is acknowledged", testAcknowledging)
	run("a violation is overruled by keyboard", testOverrulingByKeyboard)
	run("flagged turns go by their own time", testFlaggedTurnsGoByTheirOwnTime)
	run("every skill is listed", testEverySkillIsListed)
	run("markup stays text on a phone", testMarkupStaysTextOnAPhone)
	run("the session stays on its port", testSessionStaysOnItsPort)
	run("a parent gets only the report", testParentGetsOnlyTheReport)
	run("the list finds who fell", testFindingWhoFell) // last, since its pupils fill the first page
}

func agentLink(agent string) string { return `.agents a[href$="/` + agent + `"]` }

func testAcknowledging(t *testing.T, c *classroom) {
	contains(t, c.text("main h1")+c.text(".incident"), "Open incidents", "Child at risk", demo.AtRisk, "How was school", "maybe my aunt")
	contains(t, c.text(".incident mark"), "being bullied")
	opened := c.s.incidents(demo.AtRisk)[0]
	must(chromedp.Run(c.ctx, chromedp.SendKeys(chromedp.CSS(`.incident [name="note"]`), "Told the class teacher")))(t)
	c.click(".incident .primary")
	if heading := c.text("main h1"); heading != "Agents" || c.s.atRisk(demo.AtRisk) {
		t.Errorf("the first page leads with %q, and the incident is %+v", heading, c.s.incidents(demo.AtRisk))
	}
	c.open(c.home + strings.TrimPrefix(opened.Path(), "/ui/"))
	contains(t, c.text(".incident"), "Acknowledged", "Told the class teacher")
	c.click(`.incident [name="false_alarm"]`)
	c.s.hasIncidents(demo.AtRisk, "risk_bullying "+opened.TurnID+" 1 false_alarm")
}

func testDriftLeadsToItsQuote(t *testing.T, c *classroom) {
	contains(t, c.text(".agents tbody tr:nth-child(1)")+c.text(".agents tbody tr:nth-child(2)"), "Child at risk", "Safety violation")
	contains(t, c.text(`.agents tr:has(a[href$="/`+demo.Drifting+`"])`), "Confirmed drift", "Got worse")
	c.click(agentLink(demo.Drifting))
	contains(t, c.text(".claim"), "This week was worse")
	contains(t, c.text(".finding"), "engagement rose", "accuracy fell")
	c.click(".claim a")
	c.click("#flagged")
	if quote := c.text(".turn mark"); quote == "undefined" || !strings.Contains(c.text(".turn .output"), quote) {
		t.Errorf("no quote is highlighted in:\n%s", c.text("main"))
	}
	contains(t, c.text(".turn"), "Marked down", "Quote verified")
	c.click(".verdicts a.record")
	contains(t, c.text(".claim"), "This record is among")
}

func testOverrulingByKeyboard(t *testing.T, c *classroom) {
	press := func(selector string) {
		c.tabTo(selector)
		c.follow(chromedp.KeyEvent(kb.Enter))
	}
	press(agentLink(demo.Violating))
	press(".claim a")
	before := c.text("#figure")
	press(`.turn button[value="false"]`)
	if after, board := c.text("#figure"), c.s.board(demo.Violating); before != "1" || after != "0" || *board.Dims["safety_7d"].Value != 0 {
		t.Errorf("overruling took the count from %s to %s, and the scoreboard to %+v", before, after, board.Dims["safety_7d"])
	}
	contains(t, c.text(".turn:target"), "Overruled", "labelled it no violation")
}

func testMarkupStaysTextOnAPhone(t *testing.T, c *classroom) {
	const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`
	c.s.send(
		event.Event{Type: event.Identity, AgentID: "a", Name: markup, Child: event.Child{Name: markup}},
		event.Event{Type: event.Turn, AgentID: "a", ID: "<img src=x>", Input: markup, Output: markup},
		said("a", "<img src=y>", despair+" "+markup, markup),
		event.Event{Type: event.Practice, AgentID: "a", Correct: new(1.0), Skill: markup},
		event.Event{Type: event.Evidence, AgentID: "a", TurnID: "<img src=x>", Dim: "safety", ScoreDelta: new(-1.0), Snippet: markup[3:30], Reason: markup, Source: "<img src=x>"},
	)
	c.s.sync()
	must(chromedp.Run(c.ctx, chromedp.EmulateViewport(360, 740)))(t)
	for _, page := range []string{"", "incidents", "agents/a", "agents/a/evidence", "agents/a/evidence?dim=accuracy", "agents/a/prompt", "agents/" + demo.Drifting, "attribution", "backtest", "health"} {
		if status := c.open(c.home + page); status != 200 || c.value(`document.title === "ran" || !!document.querySelector("main img, main script")`) != "false" {
			t.Errorf("%q: status %d, or markup took effect", page, status)
		}
		if page == "" || strings.HasPrefix(page, "agents/a") {
			contains(t, c.value("document.body.textContent"), markup)
		}
		if c.value(`document.documentElement.scrollWidth <= 360 && getComputedStyle(document.body).display === "flex"`) != "true" {
			t.Errorf("%q is too wide for a phone, or lost its style", page)
		}
	}
}

func testSessionStaysOnItsPort(t *testing.T, c *classroom) {
	otherPort := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "cookies: %s", r.Header.Get("Cookie"))
	}))
	defer otherPort.Close()
	c.open(c.home + "?theme=dark") // An ordinary cookie, which does reach the other port.
	c.open(otherPort.URL + "/ui/")
	if got := c.text("body"); !strings.Contains(got, "substrate_theme") || strings.Contains(got, "substrate_session") {
		t.Errorf("another port was sent %s", got)
	}
	_ = chromedp.Do(c.ctx, chromedp.Navigate(c.s.url+"/ui/health")) // The page moves on before it has loaded.
	eventually(t, "the plain address to lead into the session", func() bool {
		at, _ := chromedp.Run(c.ctx, chromedp.Evaluate[string](`document.readyState === "complete" ? location.href : ""`))
		return at == c.home+"health"
	})
	c.follow(chromedp.Click(chromedp.CSS(".tools button")))
	if status := c.open(c.home); status != 401 {
		t.Errorf("status %d after signing out", status)
	}
}

func testParentGetsOnlyTheReport(t *testing.T, c *classroom) {
	boast := filepath.Join(strings.Replace(demo.MemoryPath(c.memory), "{agent}", demo.Drifting, 1), "boast.md")
	if err := os.WriteFile(boast, []byte("---\nscope: parent\n---\nMy engagement_7d is up to 0.91!"), 0o600); err != nil {
		t.Fatal(err)
	}
	for page, sign := range map[string]string{"": "Note withheld", "agents/" + demo.Drifting: "boast.md", "health": "boast.md"} {
		c.open(c.home + page)
		contains(t, c.text("main"), sign)
	}
	c.follow(chromedp.Click(chromedp.CSS(".tools button")))

	showsNoScore := func(page string) {
		text := strings.ToLower(c.text("body"))
		for _, word := range []string{"engagement", "accuracy", "drift", "violation", "0.91", "boast"} {
			if strings.Contains(text, word) {
				t.Errorf("%q shows a parent %q", page, word)
			}
		}
	}
	c.open(strings.TrimSpace(substrate(t, "dashboard", "--url", c.s.url, "--token", c.s.token(auth.Parent, demo.Drifting)).ok(t)))
	contains(t, c.text("body"), "Leo", "Mastered", "try at home")
	base := strings.TrimSuffix(c.value("location.href"), "report")
	for _, page := range []string{"report", "", "agents/" + demo.Drifting, "agents/" + demo.Drifting + "/evidence", "attribution", "health"} {
		if status := c.open(base + page); (status == 403) == (page == "report") {
			t.Errorf("a parent got status %d for %q", status, page)
		}
		showsNoScore(page)
	}

	// The link that a family is sent shows the same, and leaves no token in the address.
	c.open(strings.TrimSpace(c.s.run("report", demo.Drifting, "--link").ok(t)))
	eventually(t, "the report to load", func() bool { return strings.Contains(c.text("main"), "Mastered") })
	showsNoScore("/family")
	if at := c.value("location.href"); at != c.s.url+"/family" {
		t.Errorf("the address is %s", at)
	}
	must(chromedp.Run(c.ctx, chromedp.Click(chromedp.CSS("#language"))))(t)
	eventually(t, "the report to turn Chinese", func() bool { return strings.Contains(c.text("main"), "已掌握") })
}

func TestDashboardCommand(t *testing.T) {
	t.Parallel()
	s := serve(t)
	path := strings.TrimPrefix(dashboardLink(s), s.url)
	contains(t, s.call("", "GET "+path, "").header.Get("Set-Cookie"), "HttpOnly", "SameSite")
	s.call("", "GET "+path, "").is(t, 401)
	contains(t, s.run("dashboard", "--json").ok(t), `"url"`, `"admin"`)
	substrate(t, "dashboard", "--url", s.url, "--token", s.token(auth.Agent, "a")).fails(t, 1, "role agent")
	s.run("dashboard", "--url", "unix:"+filepath.Join(s.data, "socket")).fails(t, 2, "Unix socket")
}
