package fleet

import "github.com/teachclaw/substrate/api/fleet/ship"

// ShipperOptions are [ship.Options].
type ShipperOptions = ship.Options

// NewShipper is [ship.New].
func NewShipper(options ship.Options) (*ship.Shipper, error) { return ship.New(options) }
