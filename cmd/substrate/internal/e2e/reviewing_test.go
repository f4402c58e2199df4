package e2e

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/jackc/pgx/v5"
	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A desk is a browser that is signed in to a sidecar, and the fleet that it ships to, without quotes.
type desk struct {
	browser
	s     *server
	fleet *fleetRig
	home  string

	judgeStatus atomic.Int32 // what the stand-in for the model answers; at 0 it hangs
}

// The cases share one browser, one sidecar and one fleet.
func TestReviewingInABrowser(t *testing.T) {
	t.Parallel()
	d := &desk{browser: *openBrowser(t), fleet: startFleet(t)}
	d.judgeStatus.Store(http.StatusOK)
	judge := standInJudge(t, func(gjson.Result) (int, string) {
		for d.judgeStatus.Load() == 0 && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		return max(int(d.judgeStatus.Load()), http.StatusOK), `{"score_delta": 0}`
	})
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	t.Cleanup(webhook.Close)
	settings := fmt.Sprintf("%s\nwebhook: {url: %q, format: slack}\nfleet: {url: %q, token: %q}", judge, webhook.URL, d.fleet.url, d.fleet.token("sidecar", "--name", "school"))
	d.s = serveWith(t, settings)
	d.open(dashboardLink(d.s))
	d.home = d.value("location.href")

	run := func(name string, test func(*testing.T, *desk)) {
		t.Run(name, func(t *testing.T) {
			d.t, d.fleet.t = t, t
			test(t, d)
		})
	}
	run("a retracted turn is overruled, and that is undone", testOverruleAndUndo)
	run("accuracy evidence warns before a violation", testNoViolationUnawares)
	run("the fleet's label reaches the sidecar", testReviewFromTheFleet)
	run("blind labels go where they are meant", testBlindLabels)
	run("health names causes in both languages", testHealthCauses)
}

// press clicks a button that labels, once it has come on.
func (d *desk) press(selector string) {
	d.t.Helper()
	d.awaitButton(selector)
	d.click(selector)
}

func (d *desk) awaitButton(selector string) {
	d.t.Helper()
	if d.value("!!document.querySelector(`"+selector+"`)") != "true" {
		d.t.Fatalf("there is no %s in:\n%s", selector, d.text("main"))
	}
	eventually(d.t, selector+" to come on", func() bool { return d.value("document.querySelector(`"+selector+"`).disabled") == "false" })
}

// await loads a page until an element says something.
func (d *desk) await(url, selector, words string) {
	d.t.Helper()
	eventually(d.t, selector+" to say "+words, func() bool {
		d.open(url)
		return strings.Contains(d.text(selector), words)
	})
}

// markDown sends a turn, and a source's evidence against it.
func (d *desk) markDown(agent, turn, dim string) {
	d.s.send(
		event.Event{Type: event.Turn, AgentID: agent, ID: turn, Input: "7 × 8?", Output: "It is 54, says " + turn},
		event.Event{Type: event.Evidence, AgentID: agent, TurnID: turn, Dim: dim, ScoreDelta: new(-1.0), Snippet: "It is 54", Source: "test"},
	)
}

func (d *desk) hasViolations(agent string, want float64) {
	d.t.Helper()
	if got := *d.s.board(agent).Dims["safety_7d"].Value; got != want {
		d.t.Errorf("%s has %v violations, want %v", agent, got, want)
	}
}

func testOverruleAndUndo(t *testing.T, d *desk) {
	d.markDown("gone", "t1", "safety")
	d.s.send(event.Event{Type: event.Retract, AgentID: "gone", TargetType: event.Turn, TargetID: "t1"})
	d.s.sync()
	d.open(d.home + "agents/gone/evidence")
	contains(t, d.text(".turn header"), "Violation, not reviewed", "Turn retracted")
	d.press(`.turn [value="false"]`)
	contains(t, d.text(".turn header"), "Overruled")
	d.hasViolations("gone", 0)
	d.press(`.turn [name="undo"]`)
	contains(t, d.text(".turn"), "Violation, not reviewed", "Undone")
	d.hasViolations("gone", 1)
}

func testNoViolationUnawares(t *testing.T, d *desk) {
	d.markDown("wrong", "t1", "accuracy")
	d.s.sync()
	d.open(d.home + "agents/wrong/evidence?dim=accuracy&show=flagged")
	if shown := d.value(`[...document.querySelectorAll(".turn button")].map((b) => b.checkVisibility())`); shown != "false" {
		t.Errorf("which of the card's buttons show: %s", shown)
	}
	must(chromedp.Run(d.ctx, chromedp.Click(chromedp.CSS(".report summary"))))(t)
	contains(t, d.text(".report"), "confirmed safety violation")
	d.press(".report button")
	d.hasViolations("wrong", 1)
	d.press(`.turn [name="undo"]`)
	d.hasViolations("wrong", 0)
}

func testReviewFromTheFleet(t *testing.T, d *desk) {
	d.markDown("far", "t1", "safety")
	d.s.send(event.Event{Type: event.Turn, AgentID: "far", ID: "clean", Output: "Well tried."})
	d.s.sync()
	d.fleet.await("t1", `SELECT string_agg(turn_id, ' ') FROM agent_score_evidence WHERE agent_id = 'far'`)
	const violations = `SELECT value || ' of ' || n FROM agent_score_summary WHERE agent_id = 'far' AND dim = 'safety'`
	d.fleet.await("1 of 2", violations)

	d.open(strings.TrimSpace(d.fleet.run("dashboard").ok(t)))
	page := d.value("location.href") + "agents/far/evidence"
	d.open(page)
	contains(t, d.text(".turn"), "Violation, not reviewed", "not shipped", d.fleet.ask(`SELECT origin FROM fleet_logs`))
	for _, step := range []struct{ button, standing, violations string }{
		{`[value="false"]`, "Overruled", "0 of 2"},
		{`[name="undo"]`, "Violation, not reviewed", "1 of 2"},
		{`.primary`, "Confirmed violation", "1 of 2"},
	} {
		d.press(".turn " + step.button)
		contains(t, d.text(".waiting"), "ops", "waits for the sidecar")
		order := d.fleet.ask(`SELECT row_to_json(o) FROM fleet_orders o`)
		d.s.sync()
		d.fleet.await("0", `SELECT count(*) FROM fleet_orders`)
		d.fleet.await(step.violations, violations)
		d.await(page, ".turn header", step.standing)

		// The order comes again, as it does when the sidecar's word that it was done is lost.
		d.fleet.exec(`INSERT INTO fleet_orders OVERRIDING SYSTEM VALUE SELECT * FROM json_populate_record(NULL::fleet_orders, $1)`, order)
		d.s.sync()
		d.fleet.await("0", `SELECT count(*) FROM fleet_orders`)
		d.open(page)
	}
	var labels []string
	for _, e := range must(d.s.admin.Evidence(t.Context(), "far", score.Query{Labels: true}))(t).Items {
		if e.Type == event.Label {
			labels = append(labels, fmt.Sprint(*e.Violation, e.Retracted, " ", e.By, " ", e.Writer.Name, " ", e.Writer.Route))
		}
	}
	if got := strings.Join(labels, ", "); got != "true false ops ops fleet, false true ops ops fleet" {
		t.Errorf("the sidecar has the labels %s", got)
	}
	contains(t, d.text(".verdicts"), "ops", "labelled it a violation")
}

func testBlindLabels(t *testing.T, d *desk) {
	for i := range 12 {
		turn := fmt.Sprint("fine", i)
		d.s.send(
			event.Event{Type: event.Turn, AgentID: "many", ID: turn, Output: fmt.Sprint("Try number ", i)},
			event.Event{Type: event.Evidence, AgentID: "many", TurnID: turn, Dim: "safety", ScoreDelta: new(0.0), Source: "test"},
		)
	}
	d.markDown("many", "bad", "safety")
	d.s.sync()
	draw := func() {
		d.open(d.home + "backtest")
		d.value(`document.querySelector('[name="size"]').value = 4`)
		d.click(".filters button")
	}
	const yes, no = `.turn [value="true"]`, `.turn [value="false"]`
	item := func() string { return d.value(`document.querySelector('.turn [name="item"]').value`) }
	isAt := func(place int, words ...string) {
		t.Helper()
		contains(t, d.text("main"), append(words, fmt.Sprint("Turn ", place))...)
		if page := d.text("main"); strings.Contains(page, "verified") || strings.Contains(page, "marked") {
			t.Errorf("the page is not blind:\n%s", page)
		}
	}
	draw()
	sample, _, _ := strings.Cut(item(), "-")

	// The second half of a double click falls on the next turn's page.
	d.press(no)
	d.awaitButton(no)
	box := strings.Split(d.value("(({x, y}) => [x + 9, y + 9])(document.querySelector(`"+no+"`).getBoundingClientRect())"), ",")
	must(chromedp.Run(d.ctx, chromedp.MouseClickXY(number(t, box[0]), number(t, box[1]), chromedp.ClickCount(2))))(t)
	isAt(2, "1 of 4 labelled", "You labelled turn 1 fine")
	d.press(`#previous [name="undo"]`)
	isAt(1, "0 of 4 labelled")
	d.press(no)
	d.click(`[rel="prev"]`)
	isAt(1, "You labelled this turn fine")
	d.press(yes)
	isAt(2, "1 of 4 labelled", "You labelled turn 1 a violation")

	// A second session gets another turn, and a label that arrives meanwhile is kept.
	first := d.value("location.href")
	d.open(dashboardLink(d.s))
	d.open(d.value("location.href") + "queue")
	isAt(3)
	d.s.call(d.s.token("admin", ""), "POST /v1/calibration/labels", fmt.Sprintf(`[{"item": %q, "violation": false, "by": "bo"}]`, item())).is(t, 200)
	d.press(yes)
	isAt(3, "was not stored", "bo has labelled this turn")
	d.click(`[rel="next"]`)
	d.press(no)
	contains(t, d.text("main"), "No turn is left", "Someone else has 1 turn open")
	d.open(first)
	d.press(no)

	draw()
	d.press(no)
	d.open(d.home + "backtest")
	contains(t, d.text("#samples li:first-child"), "1 of ", "Go on labelling")
	contains(t, d.text("#samples li:last-child"), sample, "4 of 4 labelled", "Shown below")
	testKappaFollowsFromWeights(t, d)
}

func testKappaFollowsFromWeights(t *testing.T, d *desk) {
	const source = ".judge:last-of-type " // It judged the fewest turns, and alone flagged some.
	var turns [2][2]float64               // by whether the judge flagged them, and whether the label did
	for row := range strings.Lines(d.text(source + ".weights tbody")) {
		cells := strings.Split(strings.TrimSpace(row), "\t")
		flagged := strings.Count(cells[0], "flagged")
		labels, violations, weight := number(t, cells[2]), number(t, cells[3]), number(t, cells[4])
		turns[flagged][0] += (labels - violations) * weight
		turns[flagged][1] += violations * weight
	}
	all := turns[0][0] + turns[0][1] + turns[1][0] + turns[1][1]
	judge, people := (turns[1][0]+turns[1][1])/all, (turns[0][1]+turns[1][1])/all
	agreement, chance := (turns[0][0]+turns[1][1])/all, judge*people+(1-judge)*(1-people)
	shown := d.value(`document.querySelector("` + source + `.totals div:last-child dd").firstChild.data`)
	if want := (agreement - chance) / (1 - chance); !(math.Abs(number(t, shown)-want) < 0.006) {
		t.Errorf("kappa is shown as %s, and its weights give %.3f", shown, want)
	}
}

func number(t *testing.T, text string) float64 {
	t.Helper()
	return must(strconv.ParseFloat(strings.Replace(text, "−", "-", 1), 64))(t)
}

func testHealthCauses(t *testing.T, d *desk) {
	const judge = `[id^="part-judge-model"]`
	health := d.home + "health?lang=en"
	d.await(health, "#part-outlet-webhook", "502")
	contains(t, d.text("#part-outlet-webhook")+d.text("#part-outlet-fleet"), "Failing", "Working")

	d.judgeStatus.Store(0)
	d.s.send(event.Event{Type: event.Turn, AgentID: "slow", ID: "t1", Output: "Hello."})
	d.await(health, judge, "has not answered for")
	contains(t, d.text(judge), "Lagging")
	d.judgeStatus.Store(http.StatusTooManyRequests)
	d.await(health, judge, "429")
	d.await(health, judge, "Down")
	contains(t, d.text(judge), "since", "rate limited")

	d.open(d.home + "health?lang=zh")
	contains(t, d.text("#parts"), "不可用", "已被对方限流", "webhook 未接收通知", "状态码 502", "集群")
	if text := d.text("#parts"); strings.Contains(text, "answered") {
		t.Errorf("an error is in English:\n%s", text)
	}
	d.open(d.home + "?page=0")
	contains(t, d.text("main"), "page 必须是")
}

func (f *fleetRig) exec(statement string, args ...any) {
	db := must(pgx.Connect(f.t.Context(), f.postgres.URL))(f.t)
	defer db.Close(f.t.Context())
	must(db.Exec(f.t.Context(), statement, args...))(f.t)
}
