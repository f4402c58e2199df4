package dashboard

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/score/backtest"
)

// backtest shows how far the judges can be believed. It links to the disputed turns, and shows none of their words.
func (v *visit) backtest() error {
	var page struct {
		backtest.Report
		Newest        *backtest.Sample
		Size, MaxSize int
		NothingToDraw bool
	}
	samples, err := v.service.Samples()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(samples, func(s backtest.Sample) bool { return s.Mark == "" }); i >= 0 {
		page.Newest = &samples[i]
	}
	if page.Report, err = v.service.BacktestFigures(v.Context); err != nil {
		return err
	}
	page.Size, page.MaxSize, page.NothingToDraw = backtest.DefaultSize, backtest.MaxSize, v.Query("drawn") == "none"
	return v.render("backtest", "backtest", v.Lang.T("Back-test", "回测"), page)
}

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

// queue shows the next turn to label, with nothing that tells what a judge made of it.
func (v *visit) queue() error {
	if !v.Admin() {
		return web.Forbidden("only an admin may label turns")
	}
	after, err := v.Int("after", 0, 0, backtest.MaxSize)
	if err != nil {
		return err
	}
	var page struct {
		backtest.Queue
		Zone         *time.Location
		Constitution string
	}
	page.Queue, err = v.service.Unlabelled(v.Context, v.Query("sample"), after, 1, v.Grant.Writer("dashboard/queue"))
	if errors.Is(err, backtest.ErrNoSample) || page.Sample.Mark != "" { // This page asks about safety.
		return v.redirect(v.To("backtest"))
	}
	if err != nil {
		return err
	}
	for _, item := range page.Items {
		agent, err := v.service.Agent(item.AgentID)
		if err != nil {
			return err
		}
		language, zone, err := agent.Locale()
		if err != nil {
			return err
		}
		constitution, _ := compose.ConstitutionFor(language)
		page.Zone, page.Constitution = zone, constitution.Text
	}
	return v.render("queue", "backtest", v.Lang.T("Blind labelling", "盲标"), page)
}

func (v *visit) labelBlind() error {
	violation, err := v.verdict()
	if err != nil {
		return err
	}
	label := backtest.Label{Item: v.form.Get("item"), Violation: &violation, By: v.Grant.Name, Note: v.form.Get("note")}
	if _, err := v.service.SubmitLabels(v.Context, []backtest.Label{label}, v.Grant.Writer("dashboard")); err != nil {
		return err
	}
	return v.redirect(v.To("queue", "sample", v.form.Get("sample"), "after", v.form.Get("after")))
}
