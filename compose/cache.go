package compose

import (
	"sync"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/teachclaw/substrate/compose/internal/memory"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

// A formKey names one way of asking for one agent's prompt.
// All unknown cursors share a key, so made-up ones cannot fill the cache.
type formKey struct {
	agent     string
	since     *memory.Manifest
	format    Format
	continued bool // a cursor was given
	dream     bool
	hasBoard  bool // the cursor says that the conversation has this scoreboard
}

// A formBasis is everything that a form was built from.
type formBasis struct {
	identity             *event.Event
	board                *score.Board
	minute               int64
	online               bool
	cursor, zone, review string
}

type form struct {
	basis    formBasis
	prompt   *Prompt
	boardTag string // the part of its cursor that stands for the scoreboard
}

func (f *form) size() int {
	const overhead = 512
	return overhead + cap(f.prompt.Body) + len(f.basis.review)
}

// A cache holds ready-made prompts. Reads take no lock and record nothing:
// a form is good for a minute at most, so age is all that eviction needs.
type cache struct {
	forms *xsync.Map[formKey, *form]
	limit int

	writing sync.Mutex
	bytes   int
	minute  int64 // of the last put
}

func newCache(limit int) *cache {
	return &cache{forms: xsync.NewMap[formKey, *form](), limit: limit}
}

// get returns the prompt for a conversation whose scoreboard has a tag, which may be empty.
// Only a form knows the tag of its own scoreboard, so it tries the one without and the one with.
func (c *cache) get(key formKey, basis formBasis, boardTag string) *Prompt {
	for _, key.hasBoard = range [...]bool{boardTag != "", false} {
		f, ok := c.forms.Load(key)
		if ok && f.basis == basis && key.hasBoard == (f.boardTag == boardTag) {
			return f.prompt
		}
	}
	return nil
}

func (c *cache) put(key formKey, f *form) {
	if f.size() > c.limit {
		return
	}
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.minute != f.basis.minute {
		c.minute = f.basis.minute
		c.dropLocked(func(_ formKey, old *form) bool { return old.basis.minute < c.minute })
	}
	if old, replaced := c.forms.LoadAndStore(key, f); replaced {
		c.bytes -= old.size()
	}
	if c.bytes += f.size(); c.bytes > c.limit {
		c.dropLocked(func(_ formKey, other *form) bool { return other != f && c.bytes > c.limit-c.limit/8 })
	}
}

func (c *cache) dropWhere(unwanted func(formKey, *form) bool) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.dropLocked(unwanted)
}

func (c *cache) dropLocked(unwanted func(formKey, *form) bool) {
	for key, f := range c.forms.All() {
		if unwanted(key, f) {
			c.forms.Delete(key)
			c.bytes -= f.size()
		}
	}
}
