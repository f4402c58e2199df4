package api

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/family"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose/report"
	"github.com/teachclaw/substrate/ledger/event"
)

func (s *Server) reportRoutes() []web.Route {
	return []web.Route{
		{Method: get, Path: "/v1/agents/{id}/report", Roles: []auth.Role{auth.Parent, auth.Teacher}, Handle: s.sendReport},
		{Method: post, Path: "/v1/agents/{id}/takeout", Handle: s.sendTakeout},
		{Method: get, Path: "/family", Public: true, Hot: true, Handle: func(c *web.Call) error {
			sendFamilyPage(c, family.Viewer())
			return nil
		}},
	}
}

func (s *Server) sendReport(c *web.Call) error {
	if bytes.HasPrefix(c.HTTP.Request.Header.Peek("Accept"), []byte("text/html")) {
		return s.reportPage(c, "")
	}
	return s.sendReportAs(c, "json", "")
}

// reportPage sends c.Agent's report as a page, for a grant that has been checked already.
// With a session's form token, the page can sign out.
func (s *Server) reportPage(c *web.Call, formToken string) error {
	return s.sendReportAs(c, "html", formToken)
}

// sendReportAs answers in the usual format, unless the query names another.
func (s *Server) sendReportAs(c *web.Call, usual, formToken string) error {
	// Refusals too: a browser would keep a 410 for ever, and a revival ends one.
	c.HTTP.Response.Header.Set("Cache-Control", "no-store")
	format, formatErr := reportChoice(c, "format", usual, "json", "html")
	language, languageErr := reportChoice(c, "language", "", event.Chinese, event.English)
	reader, readerErr := reportChoice(c, "reader", "", string(auth.Parent), string(auth.Teacher))
	weeks, weeksErr := c.Int("weeks", report.DefaultWeeks, 1, report.MaxWeeks)
	if err := errors.Join(formatErr, languageErr, readerErr, weeksErr); err != nil {
		return err
	}
	switch own := string(c.Grant.Role); {
	case c.Grant.Role == auth.Admin:
		reader = cmp.Or(reader, string(auth.Parent))
	case cmp.Or(reader, own) == own:
		reader = own
	default:
		return web.Forbidden("a %s's token reads the report for %[1]ss", own)
	}

	r, err := s.service.Report(c.Context, service.ReportRequest{Agent: c.Agent, For: reader, Language: language, Weeks: weeks}, c.Grant.Writer("report"))
	if err != nil {
		return err
	}
	if format == "json" {
		return c.JSON(r)
	}
	var page bytes.Buffer
	if err := r.SessionHTML(&page, formToken); err != nil {
		return err
	}
	sendFamilyPage(c, page.Bytes())
	return nil
}

// sendTakeout tells of a child at risk in a header, which reaches the operator and not the archive.
func (s *Server) sendTakeout(c *web.Call) error {
	language, languageErr := reportChoice(c, "language", "", event.Chinese, event.English)
	despiteRisk, flagErr := c.Bool("include_conversations")
	if err := errors.Join(languageErr, flagErr); err != nil {
		return err
	}
	route := "takeout"
	if despiteRisk {
		route = "takeout_with_conversations"
	}
	takeout, err := s.service.Takeout(c.Context, service.TakeoutRequest{Agent: c.Agent, Language: language, DespiteRisk: despiteRisk}, c.Grant.Writer(route))
	if err != nil {
		return err
	}
	c.HTTP.Response.Header.Set("Substrate-Child-At-Risk", strconv.FormatBool(takeout.AtRisk))
	return s.mux.Stream(c, "application/zip", takeout.Write)
}

// reportChoice returns a query parameter that is one of two words, or the fallback if it is absent.
func reportChoice(c *web.Call, name, fallback, one, other string) (string, error) {
	value := c.Query(name)
	if value != "" && value != one && value != other {
		return "", web.BadRequest("%s must be %s or %s", name, one, other)
	}
	return cmp.Or(value, fallback), nil
}

func sendFamilyPage(c *web.Call, page []byte) {
	header := &c.HTTP.Response.Header
	header.Set("Content-Security-Policy", family.SecurityPolicy())
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	c.Send("text/html; charset=utf-8", page)
}
