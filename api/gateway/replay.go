package gateway

import (
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/teachclaw/substrate/ledger/event"
)

const maxReplayBytes = 16 << 20

// A replayKey names one of the child's messages, by all that led to it.
type replayKey struct {
	agent          event.Pseudonym
	scope, history uint64 // hashes: of the API, mode and session, and of the words
}

// An addition is what the model was given with one message, and the client's history lacks. It never changes.
type addition struct {
	// It holds only what changed since its parent, so it may be replayed only after that very one.
	serial, parent uint64
	literals       []string // for the front of the message
	opening        string   // the memory that the conversation began with, for the system text
	cursor         string
}

var serials atomic.Uint64

func newAddition(previous *addition, now layers) *addition {
	a := &addition{serial: serials.Add(1), cursor: now.cursor}
	if previous == nil {
		a.opening, a.literals = now.memory, []string{now.runtime}
	} else {
		a.parent, a.opening, a.literals = previous.serial, previous.opening, []string{now.memory, now.runtime}
	}
	return a
}

// follows reports whether a may be replayed next. Either may be nil.
func (a *addition) follows(previous *addition) bool {
	if previous == nil {
		return a != nil && a.parent == 0
	}
	return a != nil && a.parent == previous.serial
}

func (a *addition) nextCursor() string {
	if a == nil {
		return ""
	}
	return a.cursor
}

// An attempt is the last call that began the turn of a message.
type attempt struct {
	turnID string
	began  time.Time
	tries  int

	ended        time.Time // zero while it is in progress
	delivered    bool
	body, output uint64 // hashes
}

type replayEntry struct {
	added   *addition
	attempt attempt
}

// size counts a conversation's opening memory once. Its later additions are of no use without the first.
func (e replayEntry) size() int {
	const overhead = 512
	size := overhead
	if e.added == nil {
		return size
	}
	if e.added.parent == 0 {
		size += len(e.added.opening)
	}
	for _, literal := range e.added.literals {
		size += len(literal)
	}
	return size
}

// replays remember the recent messages of all conversations, up to a number of bytes.
type replays struct {
	mu      sync.Mutex
	entries *simplelru.LRU[replayKey, replayEntry]
	bytes   int
	limit   int
}

func newReplays(limit int) *replays {
	r := &replays{limit: limit}
	r.entries, _ = simplelru.NewLRU(math.MaxInt, func(_ replayKey, e replayEntry) { r.bytes -= e.size() }) // The size is positive.
	return r
}

// addition returns nil if there is none.
func (r *replays) addition(key replayKey) *addition {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, _ := r.entries.Get(key)
	return e.added
}

func (r *replays) keepAddition(key replayKey, added *addition) {
	r.update(key, func(e *replayEntry) { e.added = added })
}

// update changes an entry, which it makes if need be.
func (r *replays) update(key replayKey, change func(*replayEntry)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e, found := r.entries.Get(key)
	if found {
		r.bytes -= e.size()
	}
	change(&e)
	r.entries.Add(key, e)
	r.bytes += e.size()
	for r.bytes > r.limit {
		r.entries.RemoveOldest()
	}
}

func (r *replays) forget(agent event.Pseudonym) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range r.entries.Keys() {
		if key.agent == agent {
			r.entries.Remove(key)
		}
	}
}
