package dashboard

import (
	"net/url"
	"strconv"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

// label stores an admin's verdict on a turn, and syncs so that the page that follows counts it.
func (v *visit) label() error {
	violation, err := v.verdict()
	if err != nil {
		return err
	}
	turn := v.form.Get("turn")
	if m, isMark := event.ParseMark(v.form.Get("mark")); isMark {
		err = v.service.LabelMark(v.Context, v.subject, turn, m, violation, v.Grant.Writer("dashboard"))
	} else {
		err = v.service.Label(v.Context, v.subject, turn, violation, v.Grant.Writer("dashboard"))
	}
	if err != nil {
		return err
	}
	if _, err := v.service.Sync(v.Context); err != nil {
		return web.Unavailable("the label is stored, and will count from the next sync; this one failed: %s", web.Explain(err).Message)
	}
	back, _ := url.ParseQuery(v.form.Get("back")) // What cannot be read is left out.
	return v.redirect(v.address("agents/"+v.subject+"/evidence", back, nil) + "#" + anchorOf(turn))
}

func (v *visit) verdict() (bool, error) {
	violation, err := strconv.ParseBool(v.form.Get("violation"))
	if err != nil {
		return false, web.BadRequest("violation must be true or false")
	}
	return violation, nil
}
