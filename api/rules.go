package api

import (
	"errors"
	"net/http"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/rulecount"
)

// maxRuleFilesBytes has room for several files of the largest size.
const maxRuleFilesBytes = 2 << 20

func (s *Server) ruleRoutes() []web.Route {
	return []web.Route{
		{Method: get, Path: "/v1/rules", Roles: auditors, Handle: web.RulesHandler(s.service.Rules)},
		{Method: post, Path: "/v1/rules/try", Roles: auditors, MaxBody: maxRuleFilesBytes, Query: true, Handle: s.tryRules},
	}
}

func (s *Server) tryRules(c *web.Call) error {
	var body struct {
		Files []judge.RuleFile `json:"files"`
	}
	days, daysErr := c.Int("days", 0, 1, rulecount.MaxDays)
	if err := errors.Join(daysErr, c.Decode(&body)); err != nil {
		return err
	}
	candidate, err := judge.LoadRules(body.Files...)
	if err != nil {
		return web.Errorf(http.StatusUnprocessableEntity, "invalid", "%v", err)
	}
	return c.Answer(s.service.TryRules(c.Context, candidate, days, c.Grant.Writer("rules/try")))
}
