package dashboard

import (
	"errors"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/score/backtest"
)

// backtest shows how far the judges can be believed. It links to the disputed turns, and shows none of their words.
func (v *visit) backtest() (err error) {
	var page struct {
		backtest.Report
		Samples       []backtest.Progress
		Size, MaxSize int
		NothingToDraw bool
	}
	if page.Samples, err = v.service.Progress(v.Context); err != nil {
		return err
	}
	if sample := v.Query("sample"); sample != "" {
		page.Report, err = v.service.SampleFigures(v.Context, sample)
	} else {
		page.Report, err = v.service.BacktestFigures(v.Context)
	}
	if errors.Is(err, backtest.ErrNoSample) || page.Mark != "" { // This page is about safety.
		return errNoSample
	}
	if err != nil {
		return err
	}
	page.Size, page.MaxSize, page.NothingToDraw = backtest.DefaultSize, backtest.MaxSize, v.Query("drawn") == "none"
	return v.render("backtest", "backtest", v.Lang.T("Back-test", "回测"), page)
}

var errNoSample = web.NotFound("there is no such sample")

func (v *visit) drawSample() error {
	size, _ := strconv.Atoi(v.form.Get("size")) // Draw refuses zero.
	sample, err := v.service.DrawSample(v.Context, size, time.Time{}, "", v.Grant.Writer("dashboard"))
	switch {
	case errors.Is(err, backtest.ErrNothingToLabel):
		return v.redirect(v.To("backtest", "drawn", "none"))
	case errors.Is(err, backtest.ErrSize):
		return web.BadRequest("%v", err)
	case err != nil:
		return err
	}
	return v.redirect(v.To("queue", "sample", sample.ID))
}
