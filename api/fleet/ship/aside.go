package ship

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/client"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// setAside is the agents that a round went on without, because their data could not be read or the fleet refused it.
// While there are any the fleet's cursor stays, so each round tries them again, and nothing of theirs is skipped.
type setAside struct {
	agents map[event.Pseudonym]bool
	cause  error // for the first
}

func (a *setAside) add(who wire.Copy, err error) {
	if a.agents == nil {
		a.agents, a.cause = map[event.Pseudonym]bool{}, fmt.Errorf("the agent with pseudonym %s: %w", who.Pseudonym, err)
	}
	a.agents[who.Pseudonym] = true
}

func (a *setAside) err() error {
	if a.cause == nil {
		return nil
	}
	return fmt.Errorf("agents whose data cannot be shipped are set aside: %d; %w", len(a.agents), a.cause)
}

// packOrSetAside is [packer.packAgent], but returns only the errors that are not this one agent's.
func (p *packer) packOrSetAside(who wire.Copy, t *touched, last bool, now time.Time) error {
	err := p.packAgent(who, t, last, now)
	if !errors.Is(err, ledger.ErrDamaged) {
		err = ignoreGone(err)
	}
	if ended := cmp.Or(p.sendErr, p.ctx.Err()); ended != nil {
		return ended
	}
	if t != nil {
		err = cmp.Or(err, t.err)
	}
	if err != nil {
		p.aside.add(who, err)
	}
	return nil
}

// postApart posts a shipment. If that is refused for what is in it, it posts each agent's update by itself.
func (p *packer) postApart(shipment wire.Shipment, cursor uint64, through time.Time) error {
	post := func(s wire.Shipment, moves bool) error {
		s.Cursor, s.Through = p.at.Cursor, p.at.Through
		if moves && len(p.aside.agents) == 0 {
			s.Cursor, s.Through = cursor, through
		}
		return p.post(p.ctx, &s)
	}
	if err := post(shipment, true); !isAboutContent(err) || len(shipment.Updates) == 0 {
		return err
	}
	// The erasures go first. If even this is refused, no agent is to blame.
	if err := post(wire.Shipment{Holds: shipment.Holds, Erased: shipment.Erased}, false); err != nil {
		return err
	}
	for _, u := range shipment.Updates {
		if err := post(wire.Shipment{Updates: []wire.Update{u}}, false); isAboutContent(err) {
			p.aside.add(u.Copy, err)
		} else if err != nil {
			return err
		}
	}
	return post(wire.Shipment{}, true)
}

func isAboutContent(err error) bool {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, refusal.Status)
	}
	_, unencodable := errors.AsType[*json.SemanticError](err)
	return unencodable || errors.Is(err, errTooLarge)
}
