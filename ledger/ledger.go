// Package ledger keeps durable, ordered, provable records.
//
// [Open] a data directory, [Ledger.Append] events to it, read them with
// [Ledger.Records], and keep up with [Ledger.Follow]. Every write passes one
// door, which applies the rules of package event and the evidence rule.
// A Ledger is safe for concurrent use.
package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/puzpuzpuz/xsync/v4"
	"golang.org/x/mod/sumdb/note"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/anchor"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// The errors that callers act on. The refusal of an event is an [*event.Error].
var (
	ErrNotFound = store.ErrNotFound
	ErrErased   = errors.New("the agent was erased")
	// ErrDamaged comes with ErrNotFound where just one record, or its text, cannot be read.
	ErrDamaged = store.ErrDamaged
	// ErrUnavailable marks a fault that may pass, such as a full disk or a shutdown.
	ErrUnavailable = store.ErrUnavailable
	ErrLocked      = errors.New("the data directory is in use by another process")
)

// Options configure a ledger. The zero value works.
type Options struct {
	// Now is the clock. It defaults to [time.Now].
	Now func() time.Time
	// Dimensions lists what evidence may name as its dim. Nil allows any.
	Dimensions []string
	// OnlyAgent, if set, is the one agent whose events are accepted.
	OnlyAgent string
	// MinFree is the free space, in bytes, below which writes are refused.
	MinFree uint64
	Log     *slog.Logger
	// LoadChanged, if set, is called on the writer whenever the load differs from the last. It begins as [Quiet].
	LoadChanged func(from, to Load)

	// fault lets tests fail a storage step, before or after it takes effect.
	fault func(step string, done bool) error
}

// A Load is how hard the ledger is working.
type Load = store.Load

// The loads.
const (
	Quiet      = store.Quiet
	Busy       = store.Busy
	Compacting = store.Compacting
)

// A Ledger is an open data directory.
type Ledger struct {
	dir     string
	options Options
	clock   clock
	date    date
	faults  faults

	lock        *flock.Flock
	store       *store.Store
	anchor      *anchor.File
	anchorDirty atomic.Bool // written, and a sync is on its way
	signer      note.Signer
	verifierKey string

	system     *keyring.Ring // seals the records about no agent
	agents     *xsync.Map[string, *keyring.Ring]
	members    *xsync.Map[event.Pseudonym, member]
	tombstones *xsync.Map[tombstone, event.Pseudonym]
	expiry     atomic.Pointer[expiry]

	destroying sync.Mutex // held while keys are destroyed, or read for a backup

	head     atomic.Pointer[head]
	judge    atomic.Pointer[Judge]
	watching sync.Mutex
	watchers []func([]event.Record)

	filter   topicFilter
	requests chan *request
	closing  chan struct{}
	stopped  chan struct{} // closed when the writer has returned
	stopErr  error         // why, set before stopped is closed
	stop     func()        // ends the writer
	close    func() error
}

// Open opens the ledger in dir, making it and its keys if dir has none.
// It goes on without a damaged record or an agent's key; see [Ledger.Damage]. Where it cannot
// tell what is lost, or going on would lose more, it refuses and names what is wrong; see [Salvage].
// Its cost follows the number of agents, not of records.
func Open(dir string, options Options) (_ *Ledger, err error) {
	l := newLedger(dir, options)
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	if l.lock, err = lockDir(dir); err != nil {
		return nil, err
	}
	if err := prepareDir(dir); err != nil {
		return nil, err
	}
	if l.signer, l.verifierKey, err = readSigner(dir); err != nil {
		return nil, err
	}
	anchored := new(head)
	if anchored.size, anchored.root, err = anchor.Read(l.anchorPath()); err != nil {
		return nil, fmt.Errorf("%w: cannot tell whether it is whole: %s", ErrDamaged, err.Error())
	}
	if l.store, err = store.Open(l.storeDir(), l.room, acknowledgedBelow(anchored.size), l.options.Log); err != nil {
		return nil, err
	}
	if !l.store.Writable() {
		l.options.Log.Error("the disk is full; serving reads only until there is room")
	}
	if err := l.load(); err != nil {
		return nil, err
	}
	if err := raiseFormat(dir); err != nil {
		return nil, err
	}
	if err := l.start(anchored); err != nil {
		return nil, err
	}
	return l, nil
}

func newLedger(dir string, options Options) *Ledger {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.MinFree = cmp.Or(options.MinFree, DefaultMinFree)
	if options.Now == nil {
		options.Now = time.Now
	}
	l := &Ledger{
		dir: dir, options: options, faults: newFaults(),
		agents:     xsync.NewMap[string, *keyring.Ring](),
		members:    xsync.NewMap[event.Pseudonym, member](),
		tombstones: xsync.NewMap[tombstone, event.Pseudonym](),
		requests:   make(chan *request, queueLength),
		closing:    make(chan struct{}),
		stopped:    make(chan struct{}),
		stop:       func() {},
	}
	l.clock.wall = options.Now
	l.close = sync.OnceValue(func() error {
		l.stop()
		return l.release()
	})
	return l
}

// load reads what is kept in memory. It changes nothing on disk.
func (l *Ledger) load() (err error) {
	if l.system, err = keyring.Open(l.ringsDir(), event.Pseudonym{}); err != nil {
		return err
	}
	return l.readEach(l.loadHead, l.loadRoster, l.loadExpiry, l.loadFaults)
}

// start finishes what a crash interrupted, and starts the writer.
func (l *Ledger) start(anchored *head) error {
	// The anchor comes first: only a ledger known to be whole may say which keys to destroy.
	openAnchor := func(v *view) error { return l.openAnchor(v, anchored) }
	if err := l.readEach(openAnchor, l.destroyStrayKeys); err != nil {
		return err
	}
	if err := l.hashIDs(); err != nil {
		return err
	}
	l.loadDate()
	if _, err := l.destroyExpired(); err != nil {
		return err
	}
	h := l.head.Load()
	if err := l.anchor.Advance(h.size, h.root); err != nil {
		return err
	}
	l.stop = func() {
		close(l.closing)
		<-l.stopped
	}
	go newWriter(l).run()
	return nil
}

func (l *Ledger) readEach(steps ...func(*view) error) error {
	for _, step := range steps {
		if err := l.read(step); err != nil {
			return err
		}
	}
	return nil
}

// Close finishes the commit in progress and the reads, and releases the directory.
func (l *Ledger) Close() error { return l.close() }

func (l *Ledger) release() (err error) {
	l.saveFaults()
	if l.store != nil {
		err = l.store.Close()
	}
	if l.anchor != nil {
		err = errors.Join(err, l.anchor.Close())
	}
	if l.lock != nil {
		err = errors.Join(err, l.lock.Unlock())
	}
	return err
}

// Stopped is closed when the ledger takes no more writes: after Close, or after
// a commit whose outcome is unknown. Only opening it again settles such a commit.
func (l *Ledger) Stopped() <-chan struct{} { return l.stopped }

// Err returns why the ledger would refuse a write now, or nil.
func (l *Ledger) Err() error {
	select {
	case <-l.stopped:
		return l.stopErr
	default:
		return l.checkSpace(false)
	}
}

// Now returns the ledger's time, which holds still while the clock steps back.
func (l *Ledger) Now() time.Time { return l.clock.now() }

// Size returns the number of records on disk.
func (l *Ledger) Size() uint64 { return l.head.Load().size }

// Watch calls f with the records of each later commit, once they are on disk and
// before they are acknowledged. It runs on the writer, so it must be quick,
// must not call the ledger's methods that write, and must not keep the records.
// It is for what must show before the acknowledgement; all else uses [Ledger.Follow].
func (l *Ledger) Watch(f func([]event.Record)) {
	l.watching.Lock()
	defer l.watching.Unlock()
	l.watchers = append(l.watchers, f)
}

// OnErase is [Ledger.Watch] for erasures: forget is called for each erased agent, before the erasure is acknowledged.
func (l *Ledger) OnErase(forget func(event.Pseudonym)) {
	l.Watch(func(records []event.Record) {
		for i := range records {
			if records[i].Kind == event.KindErase {
				forget(records[i].Pseudonym)
			}
		}
	})
}

// step runs one storage step.
func (l *Ledger) step(name string, do func() error) error {
	if l.options.fault == nil {
		return do()
	}
	if err := l.options.fault(name, false); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	return l.options.fault(name, true)
}
