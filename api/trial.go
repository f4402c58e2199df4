package api

import (
	"errors"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/ledger/event"
)

func (s *Server) trialRoutes() []web.Route {
	return []web.Route{
		{Method: post, Path: "/v1/trials/material", MaxBody: event.MaxBatchBytes, Query: true, Handle: s.trialMaterial},
		{Method: post, Path: "/v1/trials/judge", MaxBody: event.MaxBatchBytes, Handle: s.judgeTrial},
		{Method: post, Path: "/v1/trials", MaxBody: 64 << 10, Handle: s.recordTrial},
	}
}

func (s *Server) trialMaterial(c *web.Call) error {
	var request trial.Request
	if err := c.Decode(&request); err != nil {
		return err
	}
	if request.Size < 0 || max(request.Size, len(request.Agents)) > trial.MaxSize {
		return web.BadRequest("a trial has at most %d cases and as many agents", trial.MaxSize)
	}
	material, err := s.service.TrialMaterial(c.Context, request, c.Grant.Writer("trial"))
	switch {
	case errors.Is(err, service.ErrTrialTooLarge):
		return web.TooLarge("%v", err)
	case errors.Is(err, service.ErrTrialAgent):
		return web.BadRequest("%v", err)
	}
	return c.Answer(material, err)
}

func (s *Server) judgeTrial(c *web.Call) error {
	var reply trial.Reply
	if err := c.DecodeText(&reply); err != nil {
		return err
	}
	return c.JSON(s.service.JudgeTrial(c.Context, reply))
}

func (s *Server) recordTrial(c *web.Call) error {
	var summary trial.Summary
	if err := c.Decode(&summary); err != nil {
		return err
	}
	if err := summary.Validate(); err != nil {
		return web.BadRequest("%v", err)
	}
	if err := s.service.RecordTrial(c.Context, summary, c.Grant.Writer("trial")); err != nil {
		return err
	}
	return web.SendOK(c)
}
