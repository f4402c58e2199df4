package dashboard

import (
	"context"
	"net/url"
	"strconv"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// Labels is the part of a [Backend] by which an admin reviews turns.
type Labels interface {
	// Label has the agent's ledger record a label in by's name, now or when its sidecar next calls.
	Label(ctx context.Context, label event.Event, by event.Writer) error
	// Holder says where an agent's ledger is. It is nil if that is here.
	Holder(ctx context.Context, agent string) (*Holder, error)
}

// A Holder is the sidecar that has an agent's turns.
type Holder struct {
	Origin  string                 // its ledger's name
	Quotes  bool                   // it ships words
	Waiting map[string]event.Event // by turn: the labels that it has yet to take up
}

// Label implements [Labels]. It syncs, so that the page that follows counts the label.
func (s *Sidecar) Label(ctx context.Context, label event.Event, by event.Writer) error {
	if err := s.service.Label(ctx, label, by); err != nil {
		return err
	}
	if _, err := s.service.Sync(ctx); err != nil {
		return web.Unavailable("the label is stored, and will count from the next sync; this one failed: %s", web.Explain(err).Message)
	}
	return nil
}

// Holder implements [Labels].
func (*Sidecar) Holder(context.Context, string) (*Holder, error) { return nil, nil }

// MayLabel reports whether to offer the buttons of a card.
func (v *visit) MayLabel() bool { return v.Admin() && v.On == "" }

// label gives or undoes an admin's verdict on a turn's safety, or on one of its teaching marks.
func (v *visit) label() error {
	label := event.Event{AgentID: v.subject, TurnID: v.form.Get("turn"), Undo: v.form.Get("undo")}
	if label.Undo == "" {
		yes, err := v.verdict()
		if err != nil {
			return err
		}
		if m, isMark := event.ParseMark(v.form.Get("mark")); isMark {
			label.Teaching.Set(m, *yes)
		} else {
			label.Violation = yes
		}
	}
	if err := v.backend.Label(v.Context, label, v.Grant.Writer("dashboard")); err != nil {
		return err
	}
	back, _ := url.ParseQuery(v.form.Get("back")) // What cannot be read is left out.
	return v.redirect(v.address("agents/"+v.subject+"/evidence", back, nil) + "#" + anchorOf(label.TurnID))
}

func (v *visit) verdict() (*bool, error) {
	violation, err := strconv.ParseBool(v.form.Get("violation"))
	if err != nil {
		return nil, web.BadRequest("violation must be true or false")
	}
	return &violation, nil
}

// completeFromFleet gives each card all that was said of its turn's safety, and the label that waits for its sidecar.
func (v *visit) completeFromFleet(cards []*card, reader event.Writer) error {
	holder, err := v.backend.Holder(v.Context, v.subject)
	if err != nil || holder == nil {
		return err
	}
	for _, c := range cards {
		verdicts, err := v.backend.Evidence(v.Context, v.subject, score.Query{TurnID: c.TurnID, Dim: event.Safety, Labels: true}, reader)
		if err != nil {
			return err
		}
		c.addVerdicts(verdicts.Items)
		c.Holder = holder
	}
	return nil
}
