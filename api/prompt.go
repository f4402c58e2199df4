package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// promptRoutes are those that an agent and its engine read.
func (s *Server) promptRoutes() []web.Route {
	return []web.Route{
		{Method: get, Path: "/api/internal/agent/scoreboard", Roles: tutors, Hot: true, Handle: s.ownScoreboard},
		{Method: get, Path: "/v1/agents/{id}/scoreboard", Roles: slices.Concat(tutors, auditors), Hot: true, Handle: s.scoreboard},
		{Method: get, Path: "/v1/agents/{id}/verdict", Roles: auditors, Handle: web.VerdictHandler(s.service.Verdict)},
		{Method: get, Path: "/v1/agents/{id}/prompt", Roles: []auth.Role{auth.Engine}, Hot: true, Handle: s.prompt},
		{Method: get, Path: "/v1/agents/{id}/review", Roles: tutors, Handle: func(c *web.Call) error { return c.Answer(s.review(c)) }},
		{Method: get, Path: "/v1/constitution", Roles: auditors, Handle: s.constitution},
	}
}

func (s *Server) ownScoreboard(c *web.Call) error {
	if c.Grant.Agent == "" {
		return web.Forbidden("this token is bound to no agent, so it has no scoreboard of its own; use /v1/agents/{id}/scoreboard")
	}
	board, err := s.service.Scoreboard(c.Grant.Agent, false)
	return sendScoreboard(c, board, err)
}

func (s *Server) scoreboard(c *web.Call) error {
	if c.Peek("at") != "" {
		return s.mux.Slowly(c, s.scoreboardAt)
	}
	board, err := s.service.Scoreboard(c.Agent, c.Grant.Is(auth.Auditor))
	return sendScoreboard(c, board, err)
}

func (s *Server) scoreboardAt(c *web.Call) error {
	if !c.Grant.Is(auth.Auditor) {
		return web.Forbidden("only an auditor or an admin may ask for another moment")
	}
	at, err := c.Time("at", time.Time{})
	if err != nil {
		return err
	}
	board, err := s.service.ScoreboardAt(c.Context, c.Agent, at)
	return sendScoreboard(c, board, err)
}

func sendScoreboard(c *web.Call, board service.Scoreboard, err error) error {
	if err == nil {
		c.SendTagged(web.ContentJSON, board.Body, board.ETag)
	}
	return err
}

func (s *Server) prompt(c *web.Call) error {
	if c.Peek("mode") == event.ModeDream {
		return s.mux.Slowly(c, s.dreamPrompt)
	}
	return s.sendPrompt(c, "")
}

func (s *Server) dreamPrompt(c *web.Call) error {
	review, err := s.review(c)
	if err != nil {
		return err
	}
	return s.sendPrompt(c, review.Text)
}

func (s *Server) sendPrompt(c *web.Call, review string) error {
	format, known := compose.ParseFormat(c.Peek("format"))
	if !known {
		return web.BadRequest("format must be json, text, anthropic or openai")
	}
	fresh, err := c.Bool("fresh")
	if err != nil {
		return err
	}
	request := compose.Request{Format: format, Since: c.Peek("since"), Fresh: fresh}
	prompt, err := s.service.Prompt(c.Context, c.Agent, review, request, c.Grant.Writer("prompt"))
	if errors.Is(err, compose.ErrNoIdentity) {
		return web.Errorf(http.StatusConflict, "identity_required", "this agent has no identity yet; post an event of type identity first")
	}
	if err != nil {
		return err
	}
	c.SendTagged(prompt.ContentType, prompt.Body, prompt.ETag)
	return nil
}

func (s *Server) review(c *web.Call) (*compose.Review, error) {
	review, err := s.service.Review(c.Context, c.Agent, c.Query("date"), c.Grant.Writer("review"))
	if errors.Is(err, compose.ErrBadDate) {
		return nil, web.BadRequest("%v", err)
	}
	return review, err
}

func (s *Server) constitution(c *web.Call) error {
	hash := c.Query("hash")
	if hash == "" {
		current, known := compose.ConstitutionFor(cmp.Or(c.Query("language"), event.Chinese))
		if !known {
			return web.BadRequest("language must be zh or en")
		}
		hash = current.Hash
	}
	constitution, err := s.service.Constitution(hash)
	if errors.Is(err, ledger.ErrNotFound) {
		return web.NotFound("this ledger has seen no Constitution with that hash")
	}
	return c.Answer(constitution, err)
}
