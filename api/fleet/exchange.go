package fleet

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet/internal/store"
	"github.com/teachclaw/substrate/api/fleet/ship"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/internal/web"
)

// expectantPace is how often a sidecar with an open incident asks for its orders.
const expectantPace = 2 * time.Second

func (s *Server) exchange(c *web.Call) error {
	var report wire.Report
	if json.Unmarshal(c.Body, &report) != nil { // The error could quote a child's words into the sidecar's log.
		return web.BadRequest("the body is not a report")
	}
	origin, refused, err := report.Check(c.Grant.Covers)
	if err != nil {
		return web.Errorf(http.StatusUnprocessableEntity, "invalid", "%v", err)
	}
	result, err := s.store.Exchange(c.Context, store.HolderOf(c.Grant.Agent, c.Grant.Name), origin, &report)
	if err != nil {
		return err
	}
	if len(report.Incidents)+len(report.Notices) > 0 {
		s.wakeCourier()
	}
	again := min(ship.Heartbeat, lifeOf(c.Grant)/4)
	if result.Expectant {
		again = min(again, expectantPace)
	}
	if result.Token, err = s.renew(c); err != nil {
		return err
	}
	result.Refused, result.AgainMillis = refused, max(again.Milliseconds(), 1)
	return c.JSON(result.Reply)
}

// lifeOf returns how long a token was made to last. One that does not say is taken to have the default.
func lifeOf(g *auth.Grant) time.Duration {
	if g.Issued.IsZero() {
		return 30 * 24 * time.Hour
	}
	return g.Expires.Sub(g.Issued).Round(time.Second)
}

// renew returns a successor for a sidecar's token once a quarter of its life is over, and until then nothing.
func (s *Server) renew(c *web.Call) (string, error) {
	now, life := s.options.Now(), lifeOf(c.Grant)
	if c.Grant.Role != SidecarRole || c.Grant.Expires.Sub(now) > life-life/4 {
		return "", nil
	}
	// A revocation ends the tokens issued before it. Asking again, after now, leaves no moment for one to miss both.
	if err := s.admit(c); err != nil {
		return "", err
	}
	renewed := *c.Grant
	renewed.Issued = now.Truncate(time.Second) // as its expiry will be, so that its life does not shrink
	if renewed.Issued.Before(c.Grant.Issued) {
		renewed.Issued = c.Grant.Issued
	}
	renewed.Expires = renewed.Issued.Add(life)
	return s.tokens.Secret().Mint(renewed)
}
