package fleet

import (
	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/fleet/internal/store"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/internal/web"
)

// maxPoolQuerySize has room for [wire.MaxTopics].
const maxPoolQuerySize = 256 << 10

func (s *Server) pooled(c *web.Call) error {
	var q wire.PoolQuery
	if json.Unmarshal(c.Body, &q) != nil || len(q.Topics) > wire.MaxTopics {
		return web.BadRequest("the body must have an origin and at most %d topics", wire.MaxTopics)
	}
	return c.Answer(s.store.Pooled(c.Context, store.HolderOf(c.Grant.Agent, c.Grant.Name), q))
}
