package gateway

import (
	"net/http"
	"sync"

	"github.com/teachclaw/substrate/api/internal/web"
)

// What may be in progress at once. One agent gets a quarter, and so cannot shut the others out.
const (
	maxCalls      = 1024
	maxCallBytes  = 1 << 30 // of their requests
	agentFraction = 4
)

// A load counts the calls in progress. The zero value is ready to use.
type load struct {
	mu      sync.Mutex
	all     tally
	byAgent map[string]tally
}

type tally struct{ calls, bytes int64 }

// A share is one call's part of a load.
type share struct {
	load  *load
	agent string
	bytes int64
}

func (l *load) enter(agent string) (*share, error) {
	return &share{load: l, agent: agent}, l.add(agent, tally{calls: 1})
}

// grow raises the share to a number of bytes.
func (s *share) grow(bytes int64) error {
	if bytes <= s.bytes {
		return nil
	}
	if err := s.load.add(s.agent, tally{bytes: bytes - s.bytes}); err != nil {
		return err
	}
	s.bytes = bytes
	return nil
}

func (s *share) leave() {
	_ = s.load.add(s.agent, tally{calls: -1, bytes: -s.bytes}) // Less is never refused.
}

func (l *load) add(agent string, more tally) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	all, own := l.all.plus(more), l.byAgent[agent].plus(more)
	if all.exceeds(1) || own.exceeds(agentFraction) {
		return web.Errorf(http.StatusTooManyRequests, "busy", "too much at once: an agent may have %d calls and %d MiB in progress, and all together %d times that",
			maxCalls/agentFraction, maxCallBytes/agentFraction>>20, agentFraction)
	}
	if l.byAgent == nil {
		l.byAgent = map[string]tally{}
	}
	l.all, l.byAgent[agent] = all, own
	if own.calls == 0 {
		delete(l.byAgent, agent)
	}
	return nil
}

func (t tally) plus(u tally) tally { return tally{calls: t.calls + u.calls, bytes: t.bytes + u.bytes} }

func (t tally) exceeds(fraction int64) bool {
	return t.calls > maxCalls/fraction || t.bytes > maxCallBytes/fraction
}
