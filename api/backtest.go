package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/backtest"
)

// maxQueuePage bounds an answer, since a turn may hold 256 KiB.
const maxQueuePage = 100

func (s *Server) backtestRoutes() []web.Route {
	return []web.Route{
		{Method: post, Path: "/v1/calibration/samples", Handle: s.drawSample},
		{Method: get, Path: "/v1/calibration/samples", Roles: auditors, Handle: s.listSamples},
		{Method: get, Path: "/v1/calibration/queue", Roles: auditors, Handle: s.labelQueue},
		{Method: post, Path: "/v1/calibration/labels", MaxBody: event.MaxBatchBytes, Handle: s.postLabels},
		{Method: get, Path: "/v1/calibration/report", Roles: auditors, Handle: s.calibrationReport},
	}
}

func (s *Server) drawSample(c *web.Call) error {
	size, sizeErr := c.Int("size", backtest.DefaultSize, backtest.MinSize, backtest.MaxSize)
	since, sinceErr := c.Time("since", time.Time{})
	if err := errors.Join(sizeErr, sinceErr); err != nil {
		return err
	}
	sample, err := s.service.DrawSample(c.Context, size, since, c.Query("mark"), c.Grant.Writer("calibration"))
	return c.Answer(sample, explainBacktest(err))
}

func (s *Server) listSamples(c *web.Call) error {
	samples, err := s.service.Samples()
	return c.Answer(score.Page[backtest.Sample]{Items: samples}, err)
}

func (s *Server) labelQueue(c *web.Call) error {
	after, afterErr := c.Int("after", 0, 0, backtest.MaxSize)
	limit, limitErr := c.Int("limit", maxQueuePage, 1, maxQueuePage)
	if err := errors.Join(afterErr, limitErr); err != nil {
		return err
	}
	queue, err := s.service.Unlabelled(c.Context, c.Query("sample"), after, limit, c.Grant.Writer("calibration"))
	return c.Answer(queue, explainBacktest(err))
}

func (s *Server) postLabels(c *web.Call) error {
	var labels []backtest.Label
	if err := c.Decode(&labels); err != nil {
		return err
	}
	return c.Answer(s.service.SubmitLabels(c.Context, labels, c.Grant.Writer("calibration")))
}

func (s *Server) calibrationReport(c *web.Call) error {
	report, err := s.service.Backtest(c.Context, c.Query("sample"), c.Grant.Writer("calibration"))
	return c.Answer(report, explainBacktest(err))
}

func explainBacktest(err error) error {
	switch {
	case errors.Is(err, backtest.ErrNoSample):
		return web.NotFound("there is no such sample; 'substrate calibrate sample' draws one")
	case errors.Is(err, backtest.ErrMark):
		return web.BadRequest("%v", err)
	case errors.Is(err, backtest.ErrNothingToLabel):
		return web.Errorf(http.StatusUnprocessableEntity, "nothing_to_label", "%v", err)
	}
	return err
}
