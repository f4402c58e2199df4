package dashboard

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	textlanguage "golang.org/x/text/language"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/score/say"
)

// A visit is one request for a page. Templates see it as $, with the page's own values in Data.
type visit struct {
	*web.Call
	d       *dashboard
	backend Backend
	sidecar *Sidecar         // nil over a fleet
	service *service.Service // the sidecar's

	page    string // the path below Base
	subject string // the agent's id or the seq in that path
	form    url.Values

	Base, FormToken string
	Lang            language
	Theme           string
	On              string // a past date that is being looked at, or ""

	Title, Section string
	Data           any
}

func (d *dashboard) newVisit(c *web.Call) *visit {
	key, page := splitPath(c.HTTP)
	v := &visit{Call: c, d: d, backend: d.Backend, page: page, Base: baseOf(key)}
	if sidecar, local := d.Backend.(*Sidecar); local {
		v.sidecar, v.service = sidecar, sidecar.service
	}
	v.Theme = v.preference("theme", "auto", "light", "dark")
	v.Lang = language{say.Language(cmp.Or(v.preference("lang", string(say.English), string(say.Chinese)), string(browserLanguage(c))))}
	return v
}

// preference returns the choice in the query, which it remembers, or else the one remembered.
func (v *visit) preference(name string, choices ...string) string {
	if chosen := v.Query(name); slices.Contains(choices, chosen) {
		v.setCookie("substrate_"+name, chosen, root, 365*24*time.Hour)
		return chosen
	}
	if kept := string(v.HTTP.Request.Header.Cookie("substrate_" + name)); slices.Contains(choices, kept) {
		return kept
	}
	return ""
}

func browserLanguage(c *web.Call) say.Language {
	wanted, _, _ := textlanguage.ParseAcceptLanguage(string(c.HTTP.Request.Header.Peek("Accept-Language")))
	for _, tag := range wanted {
		base, _ := tag.Base()
		if l := say.Language(base.String()); l == say.Chinese || l == say.English {
			return l
		}
	}
	return say.English
}

func (v *visit) Admin() bool     { return v.Grant != nil && v.Grant.Role == auth.Admin }
func (v *visit) Evaluator() bool { return v.Grant != nil && v.Grant.Is(auth.Auditor) }
func (v *visit) Local() bool     { return v.sidecar != nil }
func (v *visit) Simulated() bool { return v.d.Simulated }
func (v *visit) Version() string { return v.d.Version }

// MayChange reports whether to offer the forms that write.
func (v *visit) MayChange() bool { return v.Admin() && v.Local() && v.On == "" }

// Family reports whether the visitor's one page is the child's report.
func (v *visit) Family() bool {
	return v.Local() && v.Grant != nil && (v.Grant.Role == auth.Parent || v.Grant.Role == auth.Teacher)
}

func (v *visit) Home() string {
	if v.Family() {
		return v.To("report")
	}
	return v.To("")
}

// Zone is for times that belong to no one child.
func (v *visit) Zone() *time.Location {
	if v.Local() {
		return v.service.Zone()
	}
	return time.UTC
}

// To returns the address of a page, with name and value pairs as its query.
func (v *visit) To(page string, pairs ...any) string {
	return v.address(page, url.Values{}, append([]any{"on", v.On}, pairs...))
}

// ToAgent is like To for an agent's page, or one below it.
func (v *visit) ToAgent(agent, below string, pairs ...any) string {
	return v.To(strings.TrimSuffix("agents/"+agent+"/"+below, "/"), pairs...)
}

// With returns this page's address with some of its query changed. An empty value removes a name.
func (v *visit) With(pairs ...any) string {
	if v.HTTP.IsPost() || v.page == "sign-in" {
		return v.address("", url.Values{}, pairs)
	}
	query, _ := url.ParseQuery(v.RawQuery()) // What cannot be read is left out.
	query.Del("lang")
	query.Del("theme")
	return v.address(v.page, query, pairs)
}

// Tab returns what follows the agent's id in the path.
func (v *visit) Tab() string {
	_, tab, _ := strings.Cut(strings.TrimPrefix(v.page, "agents/"), "/")
	return tab
}

func (v *visit) RawQuery() string { return string(v.HTTP.URI().QueryString()) }

func (v *visit) address(page string, query url.Values, pairs []any) string {
	for pair := range slices.Chunk(pairs, 2) {
		name, value := fmt.Sprint(pair[0]), fmt.Sprint(pair[1])
		if query.Set(name, value); value == "" {
			query.Del(name)
		}
	}
	return (&url.URL{Path: v.Base + page, RawQuery: query.Encode()}).String()
}

func (v *visit) redirect(to string) error {
	v.HTTP.Response.Header.Set("Location", to)
	v.HTTP.SetStatusCode(http.StatusSeeOther)
	return nil
}

// A pager is the place of one page in a list that is counted.
type pager struct {
	First, Last, Total int
	Previous, Next     string
	Page, Pages        int
	Query              url.Values // the rest of the address, for the form that jumps to a page
}

const maxPage = 1_000_000

// offset returns how many rows come before the page in ?page=.
func (v *visit) offset(size int) (int, error) {
	page, err := v.Int("page", 1, 1, maxPage)
	return (page - 1) * size, err
}

func (v *visit) pager(offset, size, total int) pager {
	p := pager{First: offset + 1, Last: min(offset+size, total), Total: total, Page: offset/size + 1, Pages: (total + size - 1) / size}
	p.Query, _ = url.ParseQuery(v.RawQuery()) // What cannot be read is left out.
	p.Query.Del("page")
	if offset > 0 {
		p.Previous = v.With("page", max(1, min(offset, total+size-1)/size))
	}
	if p.Last < total {
		p.Next = v.With("page", offset/size+2)
	}
	return p
}

var (
	englishPages = sync.OnceValue(english.parsePages)
	chinesePages = sync.OnceValue(chinese.parsePages)
)

func (l language) parsePages() *template.Template {
	return template.Must(template.New("").Funcs(l.functions()).ParseFS(files, "templates/*.html"))
}

// render answers with the template of that name.
func (v *visit) render(name, section, title string, data any) error {
	v.Section, v.Title, v.Data = section, title, data
	pages := englishPages
	if v.Lang == chinese {
		pages = chinesePages
	}
	var body bytes.Buffer
	if err := pages().ExecuteTemplate(&body, name+".html", v); err != nil {
		return err
	}
	v.Send("text/html; charset=utf-8", body.Bytes())
	return nil
}

// refuse answers with a page that explains an error.
func (v *visit) refuse(err error) error {
	e := web.Explain(err)
	if e.Status == http.StatusInternalServerError {
		v.d.Log.Error("a dashboard page failed", "error", err)
	}
	web.Fail(v.HTTP, e) // for its status and headers

	t := v.Lang.T
	title := t("That did not work", "操作未能完成")
	switch e.Code {
	case "unauthorized":
		title = t("Sign in", "登录")
	case "link_spent":
		title = t("This link has been used or has expired", "此链接已使用或已过期")
	case "forbidden":
		title = t("This page is not open to you", "你无权访问此页面")
	case "cross_site":
		title = t("Nothing was changed", "未做任何更改")
	case "not_found":
		title = t("There is no such page", "页面不存在")
	case "unknown_agent":
		title = t("There is no such agent", "智能体不存在")
	}
	if e.Status == http.StatusGone {
		title = t("This agent was erased", "此智能体已被删除")
	}
	return v.render("refusal", "", title, e)
}
