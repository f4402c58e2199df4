package service

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// ErrNotErased is returned for reviving an id that is not erased.
var ErrNotErased = errors.New("this id is not erased, so there is nothing to revive")

const kindLeftovers = "leftovers"

// leftoversFacts are in a note about no agent, since the id has none when it is written.
type leftoversFacts struct {
	Marks compose.Leftovers `json:"marks"`
}

// Revive lets an erased id be used again, for an agent with no past. First it ends
// every token of the id, and shuts out the notes that are still in its memory folder.
func (s *Service) Revive(ctx context.Context, agent string, by event.Writer) error {
	s.reviving.Lock()
	defer s.reviving.Unlock()
	if _, err := s.ledger.Agent(agent); !errors.Is(err, ledger.ErrErased) {
		return ErrNotErased
	}
	if err := s.recordLeftovers(ctx, agent); err != nil {
		return err
	}
	if err := s.Revoke(ctx, auth.Revocation{Subject: auth.Subject{Basis: auth.ByAgent, Value: agent}}, by); err != nil {
		return err
	}
	s.options.Composer.Forget(agent)
	return s.ledger.Revive(ctx, agent, by)
}

func (s *Service) recordLeftovers(ctx context.Context, agent string) error {
	marks, err := s.options.Composer.Leftovers(agent)
	if err != nil {
		return &event.Error{Code: event.CodeConflict, Index: -1,
			Message: fmt.Sprintf("the erased child's notes cannot all be kept from the new one (%v); empty the agent's memory folder first", err)}
	}
	if earlier, err := s.leftovers(agent); err == nil && len(marks)+len(earlier) == 0 {
		return nil
	}
	note := ledger.Note{Kind: kindLeftovers, Name: agent, Facts: leftoversFacts{Marks: marks}}
	_, err = s.ledger.Append(ctx, ledger.Batch{Notes: []ledger.Note{note}, Vital: true})
	return err
}

func (s *Service) leftovers(agent string) (compose.Leftovers, error) {
	r, err := s.ledger.Latest("", kindLeftovers, agent)
	if errors.Is(err, ledger.ErrNotFound) && !errors.Is(err, ledger.ErrDamaged) {
		return nil, nil
	}
	var facts leftoversFacts
	if err == nil {
		err = json.Unmarshal(r.Facts, &facts)
	}
	return facts.Marks, err
}

func (s *Service) markLine(line string) uint32 {
	mark, _ := strconv.ParseUint(s.ledger.Blind("line", line)[:8], 16, 32) // Blind gives hex.
	return uint32(mark)
}
