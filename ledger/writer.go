package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/store"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

const (
	queueLength = 1024
	// anchorSyncDelay is how long after a commit the anchor reaches the disk.
	// It only has to catch damage to Badger, so no caller waits for it.
	anchorSyncDelay = time.Second
)

// The writer is the one goroutine that appends. It takes every request that is
// waiting, commits them together, and never waits for more.
type writer struct {
	l      *Ledger
	edge   tree.Edge
	sealer *sealer
	stage  stage
	group  []*request
	held   *request // taken from the queue, but left for the next commit

	anchorSync *time.Timer
	full       bool // whether the last commit was refused for lack of space
	load       Load // as last reported
}

// errUnknownOutcome marks the errors after which memory and disk may disagree.
var errUnknownOutcome = fmt.Errorf("%w: a commit failed and may or may not be on disk; restart to find out", ErrUnavailable)

func newWriter(l *Ledger) *writer { return &writer{l: l, sealer: newSealer()} }

func (w *writer) run() {
	l := w.l
	defer close(l.stopped)
	l.stopErr = l.read(func(v *view) (err error) {
		w.edge, err = tree.Load(l.Size(), v.node)
		return err
	})
	for l.stopErr == nil {
		if !w.gather() {
			l.stopErr = store.ErrClosed
			break
		}
		idle := len(w.group) == 0
		l.stopErr = l.store.Adjust(idle)
		w.reportLoad()
		if l.stopErr != nil || idle {
			continue
		}
		if err := w.commitGroup(w.group); errors.Is(err, errUnknownOutcome) {
			l.options.Log.Error("the ledger has stopped taking writes", "error", err)
			l.stopErr = err
		}
		clear(w.group)
	}
	if w.anchorSync != nil {
		w.anchorSync.Stop()
	}
}

func (w *writer) reportLoad() {
	if load, report := w.l.store.Load(), w.l.options.LoadChanged; load != w.load && report != nil {
		report(w.load, load)
		w.load = load
	}
}

// gather waits for a request and adds those behind it that fit in one commit.
// While compactors run it gives up after a time, and leaves the group empty.
// It reports false when the ledger is closing.
func (w *writer) gather() bool {
	first := w.held
	if w.held = nil; first == nil {
		select {
		case first = <-w.l.requests:
		case <-w.l.store.Idle():
			w.group = w.group[:0]
			return true
		case <-w.l.closing:
			return false
		}
	}
	w.group = append(w.group[:0], first)
	for cost := first.cost; first.control == nil && len(w.l.requests) > 0; {
		r := <-w.l.requests
		if cost += r.cost; r.control != nil || cost > store.Capacity {
			w.held = r
			break
		}
		w.group = append(w.group, r)
	}
	return true
}

// commitGroup commits the requests that the door admits, and answers all of them.
func (w *writer) commitGroup(group []*request) error {
	refusals := make([]error, len(group))
	err := w.l.read(func(v *view) error {
		s := w.newStage(v)
		full := sync.OnceValue(w.checkSpace)
		for i, r := range group {
			m := s.mark()
			if r.control == nil {
				refusals[i] = s.admit(r)
			} else if err := r.control(s); err != nil {
				return err
			}
			// What stores nothing, such as a duplicate, needs no room.
			if len(s.records) == m.records || full() == nil || r.vital && w.l.store.Writable() && w.l.checkSpace(true) == nil {
				continue
			}
			s.rollBack(m)
			refusals[i] = full()
		}
		return w.commit(s)
	})
	if errors.Is(err, store.ErrTooBig) {
		err = &event.Error{Code: event.CodeTooLarge, Index: -1,
			Message: "with the quote checks that it sets off, this is too much for one commit; send smaller batches"}
		if len(group) > 1 {
			err = fmt.Errorf("%w: too much arrived at once", ErrUnavailable)
		}
	}
	// A duplicate or a conflict may rest on a record of this very commit, so even those answers wait for it.
	for i, r := range group {
		r.done <- cmp.Or(err, refusals[i])
	}
	return err
}

func (w *writer) newStage(v *view) *stage {
	old := &w.stage
	clear(old.records)
	clear(old.rings)
	if clear(old.topics); old.topics == nil {
		old.topics = map[topicKey]topic{}
	}
	w.stage = stage{
		view: v, now: w.l.Now(), first: w.edge.Size(),
		records: old.records[:0], rings: old.rings[:0], topics: old.topics, undo: old.undo[:0],
	}
	v.stage = &w.stage
	return v.stage
}

func (w *writer) commit(s *stage) error {
	l := w.l
	if len(s.records) == 0 {
		return nil
	}

	// Keys reach the disk before anything that they seal. If the commit then
	// fails they are merely unused. A new agent's holds its id, so that one is
	// destroyed: here if the commit surely failed, and else by the next start.
	var entries []store.Entry
	edge, old := w.edge, l.head.Load()
	next := &head{members: old.members, last: old.last}
	err := l.step("write keys", func() (err error) {
		entries, err = w.sealer.seal(s, &edge, next)
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, errors.Join(err, s.destroyJoined()))
	}

	// Records, index and head become durable together.
	switch err := l.step("commit", func() error { return l.store.Commit(entries) }); {
	case errors.Is(err, store.ErrTooBig):
		return errors.Join(err, s.destroyJoined())
	case err != nil:
		return fmt.Errorf("%w: %w", errUnknownOutcome, err)
	}

	// The anchor follows, so it never claims more than Badger has.
	if err := l.step("anchor", func() error { return l.anchor.Advance(next.size, next.root) }); err != nil {
		return fmt.Errorf("%w: %w", errUnknownOutcome, err)
	}
	w.syncAnchorSoon()

	// Only now may anyone read the records, or get a signature on them.
	w.edge = edge
	l.filter.committed(s)
	for p, m := range s.members {
		if l.setMember(p, m); m.ring == nil {
			w.sealer = newSealer() // Its buffers may hold the erased child's last words.
		}
	}
	if s.published != nil {
		s.published()
	}
	l.head.Store(next)
	l.watching.Lock()
	defer l.watching.Unlock()
	for _, watch := range l.watchers {
		watch(s.records)
	}
	return nil
}

func (w *writer) checkSpace() error {
	err := w.l.checkSpace(false)
	if err == nil && !w.l.store.Writable() {
		err = fmt.Errorf("%w: the disk was full, and it is not yet open for writing again", ErrUnavailable)
	}
	switch full := err != nil; {
	case full && !w.full:
		w.l.options.Log.Error("refusing writes until there is room", "error", err)
	case !full && w.full:
		w.l.options.Log.Info("taking writes again")
	}
	w.full = err != nil
	return err
}

func (w *writer) syncAnchorSoon() {
	if !w.l.anchorDirty.CompareAndSwap(false, true) {
		return
	}
	w.anchorSync = time.AfterFunc(anchorSyncDelay, func() {
		w.l.anchorDirty.Store(false)
		if err := w.l.read(func(*view) error { return w.l.anchor.Sync() }); err != nil && !errors.Is(err, store.ErrClosed) {
			w.l.options.Log.Warn("cannot sync the head file", "error", err)
		}
	})
}
