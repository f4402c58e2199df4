package fleet

import (
	"context"
	"errors"

	"github.com/teachclaw/substrate/api/fleet/internal/store"
	"github.com/teachclaw/substrate/api/internal/dashboard"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

func (b backend) Label(ctx context.Context, label event.Event, by event.Writer) error {
	if label.Violation == nil && label.Undo != event.Safety {
		return web.BadRequest("teaching marks are reviewed on the sidecar")
	}
	by.Route = "fleet" // as the sidecar's ledger is to have it
	err := b.store.Label(ctx, label, by)
	if errors.Is(err, store.ErrUnknownTurn) {
		return web.NotFound("%v", err)
	}
	return b.explain(err)
}

func (b backend) Holder(ctx context.Context, agent string) (*dashboard.Holder, error) {
	sidecar, err := b.store.SidecarOf(ctx, agent)
	return (*dashboard.Holder)(&sidecar), b.explain(err)
}
