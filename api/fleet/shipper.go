package fleet

import (
	"context"
	"log/slog"

	"github.com/teachclaw/substrate/api/fleet/ship"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// ShipperOptions configure a [Shipper]. Quotes, TextMonths, Version and Log may be left out.
type ShipperOptions struct {
	Ledger *ledger.Ledger
	Scores *score.Keeper
	// Erase carries out the fleet's order to erase an agent.
	Erase func(ctx context.Context, agent string) error

	URL string
	// Token is asked before each round, so that a token can be renewed without a restart.
	Token func() (string, error)
	// Quotes allows evidence's snippets and reasons, and so credit, to be shipped.
	Quotes bool
	// TextMonths, unless 0, is how many calendar months text outlives the one that it was recorded in.
	TextMonths uint16

	Version string
	Log     *slog.Logger
}

// A Shipper keeps a fleet up to date with a sidecar's ledger. It works off the
// paths that serve requests, and writes to the ledger only to erase an agent.
type Shipper struct{ shipper *ship.Shipper }

// NewShipper returns a Shipper. It makes no request.
func NewShipper(options ShipperOptions) (*Shipper, error) {
	var editions []wire.Edition
	for _, language := range []string{event.Chinese, event.English} {
		c, _ := compose.ConstitutionFor(language)
		editions = append(editions, wire.Edition{Hash: c.Hash, Version: c.Version})
	}
	shipper, err := ship.New(ship.Options(options), editions)
	if err != nil {
		return nil, err
	}
	return &Shipper{shipper}, nil
}

// Run ships at once, when woken, and at least every ten minutes, until ctx ends. It retries what fails.
func (s *Shipper) Run(ctx context.Context) { s.shipper.Run(ctx) }

// Wake asks Run to ship now, as after a sync. It does not wait.
func (s *Shipper) Wake() { s.shipper.Wake() }

// Failing reports whether the last round of Run failed, or the fleet stores nothing from this ledger.
func (s *Shipper) Failing() bool { return s.shipper.Failing() }

// Ship brings the fleet up to date once, in place of Run.
func (s *Shipper) Ship(ctx context.Context) error { return s.shipper.Ship(ctx) }
