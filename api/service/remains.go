package service

import (
	"context"
	"encoding/hex"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
)

// A keeper is an outlet that keeps data about agents, as the fleet does.
type keeper interface {
	// ConfirmErasure returns nil only if nothing is left there under the id.
	ConfirmErasure(ctx context.Context, agent string, pseudonym event.Pseudonym) error
}

// ConfirmErasure passes an erasure on to the fleet, if there is one. It returns why the fleet may still have the child.
func (s *Service) ConfirmErasure(ctx context.Context, agent string, receipt audit.Receipt) error {
	var pseudonym event.Pseudonym
	if _, err := hex.Decode(pseudonym[:], []byte(receipt.Pseudonym)); err != nil {
		return err
	}
	for _, o := range s.outlets {
		if k, ok := o.Outlet.(keeper); ok {
			return k.ConfirmErasure(ctx, agent, pseudonym)
		}
	}
	return nil
}

// MemoryFolder returns where an agent keeps its notes, which no erasure touches. It is empty if agents have no folders.
func (s *Service) MemoryFolder(agent string) string { return s.options.Composer.Folder(agent) }
