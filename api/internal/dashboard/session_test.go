package dashboard

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/teachclaw/substrate/api/auth"
)

func TestLinkWorksOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.stranger().get("/ui/").is(401, "substrate dashboard")

	link, p := s.link(auth.Auditor, day), s.stranger()
	s.stranger().get(link + "x").is(401)
	p.get(link).is(200, "No agents yet", "substrate import")
	s.stranger().get(link).is(401, "has been used")
	p.get("/ui/health").is(200)

	late := s.link(auth.Auditor, day)
	s.wait(linkLifetime)
	s.stranger().get(late).is(401)

	// A restart forgets which links were spent, so it takes none from before. Sessions go on.
	used := s.link(auth.Auditor, day)
	s.stranger().get(used).is(200)
	s.wait(time.Millisecond)
	s.serve(NewSidecar(s.service, nil))
	s.stranger().get(used).is(401)
	p.get("/ui/").is(200)
}

func TestSessionEnds(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	brief, long := s.stranger(), s.signedIn(auth.Admin)
	brief.get(s.link(auth.Admin, time.Hour)).is(200)
	s.wait(time.Hour)
	brief.get("/ui/").is(401)
	long.get("/ui/").is(200)
	s.wait(sessionLifetime - time.Hour)
	long.get("/ui/").is(401)

	p, link := s.signedIn(auth.Admin), s.link(auth.Admin, day)
	s.tokens.SetSecret(auth.Secret("the second secret"))
	p.get("/ui/").is(401)
	p.get(link).is(401)
}

func TestSigningOutEndsEverySessionOfTheBrowserOnTheServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p, colleague := s.stranger(), s.signedIn(auth.Admin)
	p.header.Set("User-Agent", "Mozilla/5.0")
	p.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	earlier := p.get(s.link(auth.Admin, day)).is(303).header.Get("Location")
	signIn := p.get(s.link(auth.Auditor, day)).is(303)
	base := signIn.header.Get("Location")
	copied := s.stranger()
	copied.header.Set("Cookie", strings.Split(signIn.header.Get("Set-Cookie"), ";")[0])
	copied.get(base).is(200)
	p.get(earlier).is(200)

	p.post(base+"sign-out", p.get(base).form()).is(303)
	p.get(base).is(401)
	p.get(earlier).is(401)
	copied.get(base).is(401)
	colleague.get("/ui/").is(200)
	p.get(p.get(s.link(auth.Admin, day)).is(303).header.Get("Location")).is(200)
}

func TestBrowserSessionIsBoundToItsPath(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	p := s.stranger()
	p.header.Set("User-Agent", "Mozilla/5.0")
	p.header.Set("X-Forwarded-Proto", "https")
	p.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	link := s.link(auth.Admin, day)
	signIn := p.get(link).is(303)
	base := signIn.header.Get("Location")
	cookie, err := http.ParseSetCookie(signIn.header.Get("Set-Cookie"))
	check(t, err)
	if !strings.HasPrefix(base, "/ui/~") || cookie.Path != base || !cookie.HttpOnly || !cookie.Secure || cookie.SameSite != http.SameSiteLaxMode {
		t.Fatalf("sent to %s with %+v", base, cookie)
	}

	other := s.stranger()
	other.get(base).is(401)
	other.header.Set("Cookie", sessionCookie+"=left-by-another-port; "+sessionCookie+"="+cookie.Value)
	other.get(base).is(200)
	other.get("/ui/").is(401)
	other.get("/ui/~another/").is(401)

	// A session, a link and a token cannot stand in for each other.
	other = s.stranger()
	other.get("/ui/sign-in?code=" + cookie.Value).is(401)
	other.header.Set("Cookie", sessionCookie+"="+strings.TrimPrefix(link, "/ui/sign-in?code="))
	other.get("/ui/").is(401)
	other.header.Set("Authorization", "Bearer "+cookie.Value)
	other.post("/v1/dashboard/link", nil).is(401)
}

func TestOnlyEvaluatorsSeePages(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store(flagged("a", "t1", "Do not go.", "not go")...)
	for role, status := range map[auth.Role]int{
		auth.Agent: 403, auth.Engine: 403, auth.Source: 403, auth.Parent: 403, auth.Teacher: 403, auth.Auditor: 200, auth.Admin: 200,
		auth.Monitor: 403, auth.Gateway: 403,
	} {
		p := s.stranger()
		p.header.Set("Authorization", "Bearer "+s.token(role, day))
		for _, page := range []string{"", "agents/a", "agents/a/evidence", "agents/a/prompt", "attribution", "backtest", "health", "records/0"} {
			if a := p.get("/ui/" + page).is(status); status == 403 {
				a.lacks("iolation", "Attribution", "not go")
				p.get("/ui/agents/nobody").is(403)
			}
		}
	}
}

func TestChangesNeedAnAdminOnThisSite(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.store(flagged("a", "t1", "Do not go.", "not go")...)
	const page, label = "/ui/agents/a/evidence", "/ui/agents/a/label"
	admin, auditor := s.signedIn(auth.Admin), s.signedIn(auth.Auditor)
	form := admin.get(page).form("violation", false)
	auditorForm := auditor.get(page).lacks("Overrule").form("turn", "t1", "violation", false)
	size := s.service.Size()

	for _, path := range []string{label, "/ui/sync", "/ui/backtest", "/ui/queue"} {
		auditor.post(path, auditorForm).is(403)
		admin.post(path, auditorForm).is(403, "Nothing was changed")
	}
	auditor.get("/ui/queue").is(403)
	admin.post(label, url.Values{"turn": {"t1"}, "violation": {"false"}}).is(403)
	admin.get(label + "?" + form.Encode()).is(404)
	admin.post("/ui/agents/nobody/label", form).is(404)
	for _, from := range []string{"same-site", "cross-site"} {
		admin.header.Set("Sec-Fetch-Site", from)
		admin.post(label, form).is(403)
	}
	if s.service.Size() != size {
		t.Error("a refused request wrote to the ledger")
	}
	admin.header.Set("Sec-Fetch-Site", "same-origin")
	admin.post(label, form).is(200, `class="value">0<`, "Overruled", "reviewer", "labelled it no violation")
	form.Set("violation", "true")
	admin.post(label, form).is(200, `class="value">1<`, "Confirmed violation")
}
