package web

import (
	"cmp"
	"context"
	"time"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// language returns the one that the request asks for, or English.
func (c *Call) language() (say.Language, error) {
	l := cmp.Or(say.Language(c.Query("language")), say.English)
	if l != say.English && l != say.Chinese {
		return l, BadRequest("language must be zh or en")
	}
	return l, nil
}

// VerdictHandler answers for an agent's verdict, on a sidecar and on the fleet. find is given a zero time for the last sync's.
func VerdictHandler(find func(ctx context.Context, agent string, at time.Time) (score.AgentVerdict, error)) func(*Call) error {
	return func(c *Call) error {
		at, err := c.Time("at", time.Time{})
		if err != nil {
			return err
		}
		l, err := c.language()
		if err != nil {
			return err
		}
		v, err := find(c.Context, c.Agent, at)
		v.Verdict = v.Translated(l)
		return c.Answer(v, err)
	}
}
