package dashboard

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/score/backtest"
)

// A trail is the places of a sample that a person has been shown, oldest first. It travels in the address.
type trail []string

const longestTrail = 50

func parseTrail(text string) trail {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '.' })
}

func (t trail) String() string { return strings.Join(t[max(0, len(t)-longestTrail):], ".") }

type queuePage struct {
	service.Question
	Zone         *time.Location
	Constitution string
	Me           string // the name that labels are given under
	Refused      bool   // the last label was not stored

	Trail, Onward trail // without the turn that is shown, and with it
	// Previous is the turn before, and Earlier the trail that led to it.
	Previous *backtest.Place
	Earlier  trail
}

// queue shows the next turn to label, with nothing that tells what a judge made of it.
func (v *visit) queue() error {
	if !v.Admin() {
		return web.Forbidden("only an admin may label turns")
	}
	after, afterErr := v.Int("after", 0, 0, backtest.MaxSize)
	place, placeErr := v.Int("place", 0, 0, backtest.MaxSize)
	if err := errors.Join(afterErr, placeErr); err != nil {
		return err
	}
	sitting := service.Sitting{Session: v.FormToken, Sample: v.Query("sample"), After: after, Place: place}
	question, err := v.service.NextQuestion(v.Context, sitting, v.Grant.Writer("dashboard/queue"))
	if errors.Is(err, backtest.ErrNoSample) || question.Sample.Mark != "" { // This page asks about safety.
		return v.redirect(v.To("backtest"))
	}
	if err != nil {
		return err
	}
	page := queuePage{Question: question, Me: v.labeller(), Refused: v.Query("refused") != "", Trail: parseTrail(v.Query("trail"))}
	if last := len(page.Trail) - 1; last >= 0 {
		if i := slices.IndexFunc(page.Places, func(p backtest.Place) bool { return strconv.Itoa(p.Number) == page.Trail[last] }); i >= 0 {
			page.Previous, page.Earlier = &page.Places[i], page.Trail[:last]
		}
	}
	if page.Turn != nil {
		agent, err := v.service.Agent(page.Turn.AgentID)
		if err != nil {
			return err
		}
		language, zone, err := agent.Locale()
		if err != nil {
			return err
		}
		constitution, _ := compose.ConstitutionFor(language)
		page.Zone, page.Constitution = zone, constitution.Text
		page.Onward = append(slices.Clone(page.Trail), strconv.Itoa(page.Place.Number))
	}
	return v.render("queue", "backtest", v.Lang.T("Blind labelling", "盲标"), page)
}

func (v *visit) labeller() string { return cmp.Or(v.Grant.Name, string(v.Grant.Role)) }

// labelBlind labels the turn that the form names and goes on, or undoes its label and shows it again.
func (v *visit) labelBlind() (err error) {
	label := backtest.Label{Item: v.form.Get("item"), By: v.labeller(), Note: v.form.Get("note")}
	sample, place, _ := strings.Cut(label.Item, "-")
	shown := parseTrail(v.form.Get("trail"))
	next := []any{"sample", sample, "place", place, "trail", shown}
	if !v.form.Has("undo") {
		if label.Violation, err = v.verdict(); err != nil {
			return err
		}
		next = []any{"sample", sample, "after", place, "trail", append(shown, place)}
	}
	seen, _ := strconv.ParseUint(v.form.Get("seen"), 10, 64) // 0 if the page showed no label
	switch err := v.service.LabelBlind(v.Context, label, seen, v.Grant.Writer("dashboard")); {
	case errors.Is(err, service.ErrLabelChanged):
		next = []any{"sample", sample, "place", place, "trail", shown, "refused", true}
	case errors.Is(err, backtest.ErrNoSample):
		return errNoSample
	case err != nil:
		return err
	}
	return v.redirect(v.To("queue", next...))
}
