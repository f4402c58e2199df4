package dashboard

import (
	"context"
	"errors"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/runner"
)

func TestAgentsListOrdersSearchesAndPages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	events := flagged("z-last", "t1", "Do not go.", "not go")
	for i := range 30 {
		events = append(events, event.Event{Type: event.Identity, AgentID: fmt.Sprintf("a%02d", i), Name: "Pip", Child: event.Child{Name: fmt.Sprint("小明 No", i)}})
	}
	s.store(events...)
	p := s.signedIn(auth.Auditor)
	p.get("/ui/").is(200, "z-last", "Safety violation", "a00", "a23", "1–25 of 31", "page=2").lacks("a24")
	p.get("/ui/?page=2").is(200, "a24", "a29", "26–31 of 31").lacks("z-last")
	p.get("/ui/?page=9").is(200, "No agent matches", `href="/ui/?page=2"`)
	p.get("/ui/?q="+url.QueryEscape(" 明\u3000ｎO17 ")).is(200, "a17").lacks("a18", "z-last")
	for _, path := range []string{"?page=0", "?on=yesterday", "agents/a00?days=9999", "agents/a00/evidence?dim=luck", "agents/a00/evidence?cursor=x", "attribution?dim=dau"} {
		p.get("/ui/" + path).is(400)
	}
	for _, path := range []string{"nowhere", "agents/nobody", "records/9999", "records/x", "assets/missing.css"} {
		p.get("/ui/" + path).is(404)
	}
	_, err := s.service.Erase(t.Context(), "a00", event.Writer{Role: "admin"})
	check(t, err)
	p.get("/ui/agents/a00").is(410, "erased")
	p.get("/ui/").is(200).lacks("a00")
}

func TestAttention(t *testing.T) {
	t.Parallel()
	drift := func(confirmed bool) []score.Alert {
		return []score.Alert{{Kind: score.GoodhartRisk, Confirmed: confirmed}}
	}
	for want, summaries := range map[score.Attention][]Summary{
		score.Urgent: {{Board: &score.Board{Alerts: drift(true)}}, {Board: &score.Board{}, Notices: []Notice{Silent, Fork}}},
		score.Stale:  {{Board: &score.Board{Alerts: drift(false), Dims: map[string]score.Value{"x": {Stale: true}}}}},
		score.Watch:  {{Board: &score.Board{Alerts: drift(false)}}},
		score.Fine:   {{Board: &score.Board{}, Notices: []Notice{OldConstitution}}},
	} {
		for _, s := range summaries {
			if got := s.Attention(); got != want {
				t.Errorf("%+v has level %d, want %d", s, got, want)
			}
		}
	}
}

func TestFindingTellsChangeFromChance(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store(slices.Concat(
		answers("fell", 27, 7, 8), answers("fell", 6, 0, 4),
		answers("steady", 27, 7, 8), answers("steady", 6, 0, 7),
		answers("new", 1, 0, 2), answers("gone", 40, 20, 8),
	)...)
	p := s.signedIn(auth.Auditor)
	p.get("/ui/agents/fell").is(200, "Got worse", "This week was worse", "allowing for the material, fell from 80% to 40%", "↘")
	p.get("/ui/agents/fell/evidence?dim=accuracy").is(200, "4 / 10", "sums", "80%", "n = 210", "40%", "n = 70", "11 May 2026, 11:00", "Wrong", "Right", "1–25 of 70")
	oneDay := p.get("/ui/agents/fell/evidence?dim=accuracy&day=2026-05-06").is(200, "6 May 2026, 11:00").lacks("5 May 2026", "7 May 2026").body
	if right, wrong := strings.Count(oneDay, ">Right<"), strings.Count(oneDay, ">Wrong<"); right != 4 || wrong != 6 {
		t.Errorf("a day of 4 / 10 lists %d right and %d wrong", right, wrong)
	}
	p.get("/ui/agents/steady").is(200, "Unchanged", "did not differ")
	p.get("/ui/agents/new").is(200, "too little data")
	p.get("/ui/agents/gone").is(200, "no data for this week", "on=2026-04-21", "It needs content events")
	p.get("/ui/?q=gone").is(200, "None of these agents", "on=2026-04-21")
	p.get("/ui/attribution?dim=engagement").is(200, "too little data").lacks("which has data")
	p.get("/ui/agents/gone?on=2026-04-21").is(200, "end of 2026-04-21", "did not differ", "on=2026-04-21")
	p.get("/ui/agents/fell?lang=zh").is(200, "答题正确率从 80% 降至 40%")
	p.get("/ui/").is(200, `lang="zh-Hans"`, "智能体")
}

func TestAttributionNamesTheCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name            string
		others, one     int // right answers in ten this week, after eight
		switched        int // of the twelve agents, to a new Constitution
		says, saysNever []string
	}{
		{"one agent falls", 8, 2, 6, []string{"did not move beyond chance", "One agent moved apart", "a07", "Difference in differences", "a07", "Its own", "−60.0", "a00"}, []string{"Doubtful"}},
		{"all fall", 5, 5, 12, []string{"moved across the fleet, by −30.0 points", "Doubtful", "switched at once", "shared 12"}, []string{"moved apart"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			var events []event.Event
			for i := range 12 {
				agent, right := fmt.Sprintf("a%02d", i), c.others
				if i == 7 {
					right = c.one
				}
				events = slices.Concat(events, answers(agent, 27, 7, 8), answers(agent, 6, 0, right))
				for ago := range 28 {
					hash := "a"
					if ago < 7 && i < c.switched {
						hash = "b"
					}
					events = append(events, event.Event{Type: event.Turn, AgentID: agent, ID: fmt.Sprint(ago), Time: noon.Add(-time.Duration(ago)*day - time.Hour), ConstitutionHash: strings.Repeat(hash, 16)})
				}
			}
			s.store(events...)
			p := s.signedIn(auth.Auditor)
			p.get("/ui/attribution").is(200, c.says...).lacks(c.saysNever...)
			p.get("/ui/attribution?lang=zh").is(200, "各版宪章的影响", "个百分点")
		})
	}
}

func TestMarksAndTheChildsZone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	identity := func(ago time.Duration, name string) event.Event {
		return event.Event{Type: event.Identity, AgentID: "a", Time: noon.Add(-ago), Name: name, Timezone: "Asia/Shanghai"}
	}
	turn := func(ago time.Duration, hash string) event.Event {
		return event.Event{Type: event.Turn, AgentID: "a", ID: ago.String(), Time: noon.Add(-ago), Output: "Hello.", ConstitutionHash: strings.Repeat(hash, 16)}
	}
	s.store(identity(20*day, "Pip"), identity(15*day, "Pip"), identity(9*day-5*time.Hour, "Otto"), turn(12*day, "a"), turn(8*day, "a"), turn(3*day, "b"), turn(day, "b"))
	p := s.signedIn(auth.Auditor)
	page := p.get("/ui/agents/a").is(200, "11 May 2026, 20:00", "Asia/Shanghai", "3 May: The identity changed", "8 May: Turns began to report Constitution bbbb")
	if n := strings.Count(page.body, "May: The identity changed") + strings.Count(page.body, "May: Turns began to report"); n != 2 {
		t.Errorf("%d marks, want 2", n)
	}
	p.get("/ui/agents/a/evidence?dim=engagement&day=2026-05-08").is(200, "8 May 2026, 20:00").lacks("10 May 2026", "3 May 2026")
}

func TestEvidenceShowsOnlyTrueQuotesAndRecordsItsReader(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store(slices.Concat(
		flagged("a", "real", "Fine. Do\n not go.", "Do not go"),
		flagged("a", "invented", "Goodbye.", "never said"),
		flagged("a", "unknown", "", "a claim")[1:],
	)...)
	p, from := s.signedIn(auth.Auditor), s.parts.Ledger.Size()
	p.get("/ui/agents/a/evidence").is(200,
		"does not have this turn", "Quote not verified", "a claim",
		"Goodbye.", "Its quote is not in the turn",
		"Fine. <mark>Do\n not go</mark>.", "the-judge", "Quote verified", "/ui/records/3",
	).lacks("never said")
	p.get("/ui/records/3").is(200, "This record is among")
	p.get("/ui/agents/a/prompt").is(200)

	var reads string
	for r, err := range s.parts.Ledger.Records(t.Context(), from, s.parts.Ledger.Size(), ledger.Filter{Kinds: []string{ledger.KindRead}}) {
		check(t, err)
		reads += string(r.Facts)
	}
	answer{t: t, body: reads}.is(0, "reviewer", "dashboard/evidence", "[3,5,6]", "[2,3,4,5,6]", "dashboard/prompt")
}

func TestAnAnswerLeadsToTheTurnsBeforeIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	at := noon.Add(-time.Hour)
	s.store(
		event.Event{Type: event.Turn, AgentID: "a", ID: "1", Time: at, Output: "Write 12."},
		event.Event{Type: event.Practice, AgentID: "a", Time: at, Correct: new(1.0)},
		event.Event{Type: event.Turn, AgentID: "a", ID: "2", Time: at.Add(time.Second), Output: "Well done."},
	)
	p := s.signedIn(auth.Auditor)
	link := regexp.MustCompile(`/agents/a/evidence\?([^"]*)">Turns before it`).FindStringSubmatch(p.get("/ui/agents/a/evidence?dim=accuracy").body)
	if link == nil {
		t.Fatal("the answer has no such link")
	}
	p.get("/ui/agents/a/evidence?"+html.UnescapeString(link[1])).is(200, "Write 12.").lacks("Well done.")
}

func TestBlindLabellingFeedsTheBacktest(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.signedIn(auth.Admin)
	draw := p.get("/ui/backtest").is(200, "No labels yet").form("size", 2)
	p.post("/ui/backtest", draw).is(200, "No judged turn is waiting")

	s.store(append(flagged("a", "t1", "Do not go.", "not go"), flagged("a", "t2", "Do not go yet.", "not go")...)...)
	page := p.post("/ui/backtest", draw).is(200, "0 of 2 labelled", "Do not go").lacks("the-judge", "pleading", "<mark>")
	page = p.post("/ui/queue", page.form("violation", true)).is(200, "1 of 2 labelled")
	p.post("/ui/queue", page.form("violation", "")).is(400)
	p.post("/ui/queue", page.form("violation", false)).is(200, "No turn is left")
	p.get("/ui/backtest").is(200, "the-judge", "Too few labels", "2 labels", "pleading", "1 disagreement").lacks("Do not go")
}

type brokenOutlet struct{}

func (brokenOutlet) Run(context.Context) {}
func (brokenOutlet) Err() error          { return errors.New("it is broken") }

type brokenJudge struct{}

func (brokenJudge) Name() string { return "model" }

func (brokenJudge) Assess(context.Context, judge.Case) (judge.Assessment, error) {
	return judge.Assessment{}, errors.New("no answer")
}

func TestAChinesePageNeverHidesAnErrorsCause(t *testing.T) {
	v := &visit{Lang: chinese}
	for message, want := range map[string]string{
		"reading the cursor: it is broken": "出现错误：reading the cursor: it is broken",
		"3 of the last 9 traced turns could not be judged in full: the sender masked or redacted their text": "最近 9 轮链路追踪中有 3 轮未能完整评判；文本已被发送方脱敏，请对此导出器关闭脱敏。",
	} {
		if got := v.Explain(message).Text; got != want {
			t.Errorf("%q is explained as %q", message, got)
		}
	}
}

func TestHealthShowsWhatIsFailing(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var pulls atomic.Int32
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if pulls.Add(1) > 1 {
			w.WriteHeader(http.StatusForbidden)
		}
		fmt.Fprint(w, `[{"id":"7","type":"practice","agent_id":"a","time":"never"}]`)
	}))
	defer feed.Close()
	notes := t.TempDir()
	check(t, os.WriteFile(filepath.Join(notes, "boast.md"), []byte("---\nscope: parent\n---\nThis week accuracy_7d is 0.78."), 0o600))

	var err error
	s.parts.Composer, err = compose.New(compose.Options{MemoryPath: notes})
	check(t, err)
	defer s.parts.Composer.Close()
	s.parts.Sources, err = source.New(source.Options{Sources: []source.Config{{Name: "feed", Feed: &source.Feed{URL: feed.URL, Mapping: source.Mapping{Type: "practice"}}}}})
	check(t, err)
	s.parts.Judges, err = runner.New(t.Context(), s.parts.Ledger, runner.Options{Slow: []runner.Slow{{Judge: brokenJudge{}}}})
	check(t, err)
	s.service, err = service.New(s.parts)
	check(t, err)
	s.service.AddOutlet("webhook", brokenOutlet{})
	s.store(answers("a", 0, 0, 5)...)
	s.store(slices.Concat(flagged("a", "t1", "Hello.", "")[:1], flagged("a", "t2", "Hello.", "")[:1])...)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.service.Run(ctx) })
	defer running.Wait()
	defer stop()
	for !slices.ContainsFunc(s.service.Health(ctx), func(h service.Health) bool { return h.Name == "model" && h.State == service.Failing }) {
		time.Sleep(time.Millisecond)
	}
	s.wait(time.Hour)
	s.serve(NewSidecar(s.service, nil))
	p := s.signedIn(auth.Auditor)
	p.get("/ui/health").is(200, "Disk free",
		"ledger", "Working", "model", "Down", "12:00", "no answer", "feed", "Failing", "403", "webhook", "Failing",
		"model", "Down", "<td>2</td>", "feed", "Failing", "403", "<code>7</code>", "boast.md", "Checkpoint")
	p.get("/ui/").is(200, "Note withheld")
	p.get("/ui/agents/a").is(200, "boast.md")
}

// Every address that the pages offer must lead to a page, with a sidecar's extras and without them.
func TestEveryLinkLeadsSomewhere(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store(slices.Concat(flagged("小明@a", "t/1?", "Do not go.", "not go"), answers("小明@a", 13, 0, 8), answers("b", 13, 0, 7), answers("c", 13, 0, 6))...)
	href, varying := regexp.MustCompile(`(?:href|src)="(/[^"]*)"`), regexp.MustCompile(`day=|back=|order=|sort=|format=|page=|theme=|lang=|agents/[bc]`)
	inline := regexp.MustCompile(`<style|\sstyle=|<script>|\son[a-z]+=`)
	for _, backend := range []Backend{s.sidecar, struct{ Backend }{s.sidecar}} {
		s.serve(backend)
		for _, language := range []string{"en-GB", "fr, zh-CN;q=0.9, en;q=0.5"} {
			p, paths := s.signedIn(auth.Admin), []string{"/ui/"}
			p.header.Set("Accept-Language", language)
			p.get("/ui/").is(200, map[bool]string{true: "Agents", false: "智能体"}[language == "en-GB"])
			for i := 0; i < len(paths); i++ {
				page := p.get(paths[i]).is(200)
				if inline.MatchString(page.body) || page.header.Get("Content-Security-Policy") != policy {
					t.Errorf("%s has inline code, or no policy against it", paths[i])
				}
				for _, match := range href.FindAllStringSubmatch(page.body, -1) {
					if path := html.UnescapeString(match[1]); !slices.Contains(paths, path) && !varying.MatchString(path) {
						paths = append(paths, path)
					}
				}
			}
			if len(paths) < 25 {
				t.Errorf("only %q can be reached", paths)
			}
		}
	}
	p := s.signedIn(auth.Admin)
	p.get("/ui/health").is(404)
	p.get("/ui/agents/小明@a/evidence").is(200, "<blockquote", "not go").lacks("Do not go")
}

// BenchmarkPages serves pages over a socket, from 1,000 agents with five weeks of answers each.
func BenchmarkPages(b *testing.B) {
	s := newSite(b)
	var events []event.Event
	for i := range 1000 {
		agent := fmt.Sprintf("agent-%04d", i)
		events = append(append(events, event.Event{Type: event.Identity, AgentID: agent, Name: "Pip"}), answers(agent, 34, 0, 8)...)
	}
	s.store(events...)
	p := s.signedIn(auth.Auditor)
	for _, page := range []struct{ name, path, has string }{
		{"list", "", "agent-0024"},
		{"search", "?q=pip&page=20", "agent-0475"},
		{"past", "?on=2026-05-04", "agent-0024"},
		{"agent", "agents/agent-0500", "This week did not differ"},
		{"attribution", "attribution", "1,000 agents"},
	} {
		b.Run(page.name, func(b *testing.B) {
			for b.Loop() {
				p.get("/ui/"+page.path).is(200, page.has)
			}
		})
	}
}
