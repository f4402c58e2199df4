package score

import (
	"sync"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// maxExtract bounds the records, and so the memory, of one extract.
const maxExtract = 100_000

// An extract is what the summaries keep of the records from one seq up to another.
type extract struct {
	from, next uint64
	agents     map[*Agent]*agentExtract
	// retractsAnswer says that the pool of answers no longer holds.
	retractsAnswer bool
}

type agentExtract struct {
	points   []timeline.Point
	snapshot []byte // the last, if any
}

func newExtract(from uint64) *extract {
	return &extract{from: from, next: from, agents: map[*Agent]*agentExtract{}}
}

func (x *extract) full() bool { return x.next-x.from >= maxExtract }

// add takes the next record. a is its agent, or nil if it has none.
func (x *extract) add(a *Agent, r *event.Record) (err error) {
	if x.next = r.Seq + 1; a == nil {
		return nil
	}
	own := x.agents[a]
	if own == nil {
		own = new(agentExtract)
		x.agents[a] = own
	}
	if r.Kind == KindSnapshot {
		own.snapshot = r.Facts
	}
	if r.Event != nil && r.Event.TargetType == event.Practice {
		x.retractsAnswer = true
	}
	first := len(own.points)
	if own.points, err = timeline.Append(own.points, r, a.id.Salt, a.keeper.shared); err != nil || len(own.points) == first || own.points[first].Is(timeline.Lasting) {
		return err
	}
	for _, day := range r.Stamp.Links {
		own.points = timeline.AppendLinks(own.points, own.points[first], day)
	}
	return nil
}

// A feed is the extract that the ledger's writer fills as it commits, which
// saves reading, decrypting and decoding those records again. It is only a
// short cut: whatever it lacks is read from the ledger.
type feed struct {
	mu      sync.Mutex
	extract *extract
}

// take returns what has been fed, which may be nil.
func (f *feed) take() *extract {
	f.mu.Lock()
	defer f.mu.Unlock()
	taken := f.extract
	f.extract = nil
	return taken
}

// observe runs on the ledger's writer, so what it does shows before a write is acknowledged.
func (k *Keeper) observe(records []event.Record) {
	k.feed.mu.Lock()
	defer k.feed.mu.Unlock()
	for i := range records {
		r := &records[i]
		if r.Kind == event.KindErase {
			k.forget(r.Pseudonym)
		}
		if k.feed.extract == nil || k.feed.extract.full() {
			k.feed.extract = newExtract(r.Seq)
		}
		a := k.agentOf(r)
		if k.feed.extract.add(a, r) != nil {
			k.feed.extract = nil // The scan will meet the same error, and report it.
		}
		if e := r.Event; a != nil && e != nil && (e.Type == event.Identity || e.TargetType == event.Identity) {
			a.edits.Add(1)
		}
	}
}

// agentOf returns a record's agent, or nil if it has none or it has been erased,
// and notes what the record says of the child's presence.
func (k *Keeper) agentOf(r *event.Record) *Agent {
	if r.Agent == "" {
		return nil
	}
	a := k.adopt(r.Agent)
	if a == nil || a.id.Pseudonym != r.Pseudonym {
		return nil
	}
	if r.Event != nil {
		a.notePresence(presenceOf(r.Event))
	}
	return a
}

func (k *Keeper) forget(erased event.Pseudonym) {
	for id, a := range k.agents.All() {
		if a.id.Pseudonym == erased {
			k.agents.Delete(id)
		}
	}
}
