package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
)

func (s *Server) scrub(c *web.Call) error { return c.Answer(s.service.Scrub(c.Context)) }

func (s *Server) confirmDate(c *web.Call) error {
	var body struct {
		Date string `json:"date"`
	}
	if err := c.Decode(&body); err != nil {
		return err
	}
	day, err := time.Parse(time.DateOnly, body.Date)
	if err != nil {
		return web.BadRequest("date must be today's date, as YYYY-MM-DD")
	}
	err = s.service.ConfirmDate(c.Context, day, c.Grant.Writer("confirm-date"))
	if _, wrong := errors.AsType[*service.WrongDateError](err); wrong {
		return web.Errorf(http.StatusConflict, "wrong_date", "%v", err)
	}
	if err != nil {
		return err
	}
	return web.SendOK(c)
}
