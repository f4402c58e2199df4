package e2e

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/compose/report"
)

// serveFamily starts a daemon for Mia, who has practice, a violation and a note of each scope.
func serveFamily(t *testing.T, settings string) *server {
	memory := t.TempDir()
	for name, text := range map[string]string{
		"private.md": "For the tutor alone.",
		"odd.md":     "---\nscope: everyone\n---\nOf doubtful scope.",
		"home.md":    "\ufeff---\r\nscope: parent\r\n---\r\nFor **home**. <img src=x onerror=alert(1)>",
		"school.md":  "---\nscope: teacher\n---\nFor school.",
		"both.md":    "---\nscope: [parent, teacher]\n---\nFor both.",
		"boast.md":   "---\nscope: parent\n---\nMy engagement_7d is up to 0.91!",
		"week.md":    "---\nscope: parent\n---\nMia says that she is bullied.\n\n### Answer accuracy\n0.91",
	} {
		if err := os.WriteFile(filepath.Join(memory, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s := serveWith(t, settings, "--agent", "mia", "--memory", memory)
	markDown(s)
	s.send(lesson("mia", time.Now().Add(-24*time.Hour), time.Minute, 10)...)
	s.sync()
	return s
}

func notesShownTo(s *server, role auth.Role) string {
	var paths []string
	for _, note := range must(s.client(role, "mia").Report(s.t.Context(), "mia", client.ReportOptions{}))(s.t).Notes {
		paths = append(paths, cmp.Or(note.Path, note.Text))
	}
	return strings.Join(paths, " ")
}

func TestFamilyReport(t *testing.T) {
	t.Parallel()
	s := serveFamily(t, "")
	if parent, teacher := notesShownTo(s, auth.Parent), notesShownTo(s, auth.Teacher); parent != "[passage left out] both.md home.md week.md" || teacher != "both.md school.md" {
		t.Errorf("parents see %q, teachers %q", parent, teacher)
	}

	internal := regexp.MustCompile(`(?i)accuracy|engagement|safety|violation|trend|goodhart|evidence|score|silly|0\.91|boast|withheld`)
	for query, status := range map[string]int{
		"": 200, "?format=html": 200, "?format=html&language=zh&weeks=53": 200, "?reader=parent": 200,
		"?reader=teacher": 403, "?reader=child": 400, "?format=pdf": 400, "?language=fr": 400, "?weeks=0": 400,
	} {
		if body := s.call(s.token(auth.Parent, "mia"), "GET /v1/agents/mia/report"+query, "").is(t, status); internal.MatchString(body) {
			t.Errorf("%q shows %q", query, internal.FindString(body))
		}
	}
	s.call(s.token(auth.Parent, "mia"), "GET /v1/agents/mia/report", "", "Accept", "text/html,*/*").is(t, 200, "<strong>home</strong>")

	printed := s.run("report", "mia")
	contains(t, printed.ok(t), "Mastered\n  fractions  10 questions", "For both.", "she is bullied.", "[passage left out]")
	contains(t, printed.stderr, "boast.md is withheld")
	contains(t, fmt.Sprint(must(s.admin.Prompt(t.Context(), "mia", client.PromptOptions{}))(t).Warnings), "boast.md reveals", "odd.md has a scope")
	eventually(t, "the withheld note to be logged", func() bool { return strings.Contains(s.log.String(), "withheld") })
	if r := decode[report.Report](t, s.run("report", "mia", "--json", "--reader", "teacher").ok(t)); r.Reader != "teacher" || len(r.Mastered) != 1 {
		t.Errorf("%+v", r)
	}
	contains(t, s.run("report", "mia", "--html", "--language", "zh").ok(t), "<!doctype html>", "已掌握")
	s.run("report", "mia", "--reader", "child").fails(t, 2, "--reader")
}

func TestScopePolicy(t *testing.T) {
	t.Parallel()
	s := serveFamily(t, "report:\n  parent_sees: [child, teacher]\n  teacher_sees: []\n")
	if parent, teacher := notesShownTo(s, auth.Parent), notesShownTo(s, auth.Teacher); parent != "both.md odd.md private.md school.md" || teacher != "" {
		t.Errorf("parents see %q, teachers %q", parent, teacher)
	}
	settings := writeFile(t, "substrate.yaml", "report: {parent_sees: everything}")
	if o := substrate(t, "serve", "--check", "--config", settings); o.code == 0 || !strings.Contains(o.stderr, `"everything" is not a scope`) {
		t.Errorf("%+v", o)
	}
}

func TestNoLinkForAnUnknownChild(t *testing.T) {
	t.Parallel()
	s := serveFamily(t, "")
	s.run("report", "mai", "--link").fails(t, 1, "no such agent")
	contains(t, s.run("report", "mia", "--link", "--url", "https://tutor.example.org").ok(t), "https://tutor.example.org/family#agent=mia&token=")
}

func TestParentOpensTheLinkInABrowser(t *testing.T) {
	t.Parallel()
	b := openBrowser(t)
	s := serveFamily(t, "")
	newLink := func(flags ...string) string {
		return strings.TrimSpace(s.run(append([]string{"report", "mia", "--link"}, flags...)...).ok(t))
	}
	link := newLink()
	_, token, _ := strings.Cut(link, "token=")
	s.call(token, "GET /v1/agents/mia/scoreboard", "").is(t, 403)

	step := func(action chromedp.Action[chromedp.Void], text string) {
		t.Helper()
		must(chromedp.Run(b.ctx, action))(t)
		eventually(t, text, func() bool { return strings.Contains(b.text("body"), text) })
	}
	follow := func(link string) chromedp.Action[chromedp.Void] {
		return chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location.href = %q", link))
	}

	step(chromedp.Navigate(link+"。"), "For home. <img src=x onerror=alert(1)>")
	if b.value(`!document.querySelector("img") && getComputedStyle(document.querySelector(".totals")).display`) != "grid" {
		t.Error("a note's markup took effect, or the security policy blocked the style")
	}
	if !strings.HasSuffix(b.value("location.href"), "/family") {
		t.Error("the token is still in the address, which would be printed")
	}
	step(chromedp.Click("#language"), "已掌握")
	step(chromedp.Reload(), "已掌握")
	step(follow(link+"x"), "expired")
	step(follow(newLink("--weeks", "4")+")，请查收"), "Still working on")

	// What is left in the address is all that WeChat hands to a browser.
	step(chromedp.Click("#sign-out"), "You have signed out")
	step(chromedp.Reload(), "copy the whole link")

	must(s.admin.Erase(t.Context(), "mia"))(t)
	step(follow(link), "There is no report")
	if err := s.admin.Revive(t.Context(), "mia"); err != nil {
		t.Fatal(err)
	}
	s.send(lesson("mia", time.Now().Add(-43*24*time.Hour), time.Minute, 10)...)
	step(follow(newLink("--language", "en")), "No practice for 6 weeks")

	b.open(strings.TrimSpace(substrate(t, "dashboard", "--url", s.url, "--token", s.token(auth.Parent, "mia")).ok(t)))
	page := b.value("location.href")
	b.follow(chromedp.Click(chromedp.CSS("nav button")))
	if status := b.open(page); status != 401 {
		t.Errorf("after signing out of a session, its report gives %d", status)
	}
}
