// Package store is Badger, sized for a sidecar and made to report damage.
//
// Badger returns a flipped bit as data, so every value here carries a checksum
// over its key and content. It can also lose entries without a word, which only
// the caller can notice, by knowing what ought to be there.
package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
	"github.com/dgraph-io/badger/v4"
)

// The errors that callers act on.
var (
	ErrNotFound = errors.New("not found")
	ErrDamaged  = errors.New("the ledger is damaged")
	ErrTooBig   = errors.New("too much for one commit")

	ErrUnavailable = errors.New("the ledger is unavailable")
	ErrClosed      = fmt.Errorf("%w: it is closed", ErrUnavailable)
)

const (
	// memtableSize must never shrink: Badger dies replaying a write-ahead log
	// that was written under a larger one. A commit may fill 15% of it.
	memtableSize = 16 << 20
	// Larger values go to the value log and barely count towards that share,
	// which is how the largest request fits.
	valueThreshold = 1 << 10
	// While compactors run, all but the index goes there, so that they need not copy it.
	// That costs each commit a second sync, which only a heavy load repays.
	bulkValueThreshold = 256
	checksumSize       = 8
)

// A Store is an open database.
type Store struct {
	dir  string
	room func() Room
	log  *badgerLog

	acknowledged Acknowledged
	found        *found // in place of db, after [Salvage]
	spoiled      bool   // a table is damaged, so none may be compacted

	// These change only while no view is open, and on the goroutine that commits.
	db      *badger.DB
	mode    mode
	adviser adviser
	values  valueSync

	loaded atomic.Bool // a large commit has come since the store was last idle

	mu      sync.Mutex
	views   int
	noViews sync.Cond // signalled when views falls to 0
	closed  bool
}

// An Entry is a key and its value.
type Entry struct{ Key, Value []byte }

// Commit stores all the entries or none, and returns once they are on disk.
// It takes over their slices. After any error but [ErrTooBig] the outcome is unknown.
// Calls must not overlap.
func (s *Store) Commit(entries []Entry) error {
	s.adviser.advise()
	s.values.prepare(entries)
	if len(entries) >= loadEntries {
		s.loaded.Store(true)
	}
	txn := s.db.NewTransaction(true)
	defer txn.Discard()
	for _, e := range entries {
		err := txn.Set(e.Key, binary.BigEndian.AppendUint64(e.Value, checksum(e.Key, e.Value)))
		if errors.Is(err, badger.ErrTxnTooBig) {
			return ErrTooBig
		}
		if err != nil {
			return err
		}
	}
	if err := txn.Commit(); err != nil {
		return err
	}
	if s.log.syncFailed.Load() {
		return errors.New("the value log could not be synced")
	}
	s.values.begun = true
	return nil
}

// Cost returns the share of a commit, in bytes, that a value of this size and its key take at most.
func Cost(valueSize int) int { return min(valueSize+checksumSize, valueThreshold) + 100 }

// Capacity is the total [Cost] that one commit holds.
const Capacity = memtableSize * 14 / 100

// A View reads the store as it was when the view began. It is for one goroutine.
type View struct {
	store *Store
	txn   *badger.Txn
}

// Read calls f with a view, or returns [ErrClosed]. Calls may nest.
func (s *Store) Read(f func(View) error) error {
	s.mu.Lock()
	if s.closed {
		s.mu.Unlock()
		return ErrClosed
	}
	s.views++
	s.mu.Unlock()
	defer s.endView()

	if s.found != nil {
		return f(View{store: s})
	}
	txn := s.db.NewTransaction(false)
	defer txn.Discard()
	return f(View{store: s, txn: txn})
}

func (s *Store) endView() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.views--
	if s.views == 0 {
		s.noViews.Broadcast()
	}
}

// Get returns a copy of a key's value, or [ErrNotFound].
// With [ErrDamaged] it returns whatever bytes are left of the value.
func (v View) Get(key []byte) (value []byte, err error) {
	if v.txn == nil {
		return v.store.found.get(key)
	}
	defer catch(&err)
	item, err := v.txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("%w: entry %x: %w", ErrDamaged, key, err)
	}
	return v.valueOf(item, nil)
}

// valueOf reuses buffer. Badger gives no bytes and no error for a damaged value
// in a value log, and does not export the pointer by which it can still be read.
func (v View) valueOf(item *badger.Item, buffer []byte) ([]byte, error) {
	stored, _ := item.ValueCopy(buffer)
	if len(stored) == 0 {
		reader := files{}
		defer reader.close()
		pointer := reflect.ValueOf(item).Elem().FieldByName("vptr").Bytes()
		stored = reader.read(pointedPlace(v.store.dir, item.Key(), pointer))
	}
	return checked(item.Key(), stored)
}

// Entries yields the entries whose keys have prefix, in order, from start on if that is
// not nil. Each is valid only until the next. It goes on after a damaged value,
// and ends after an error that comes with no key.
func (v View) Entries(prefix, start []byte) iter.Seq2[Entry, error] {
	if v.txn == nil {
		return v.store.found.entries(prefix, start)
	}
	return func(yield func(Entry, error) bool) {
		var it *badger.Iterator
		var buffer []byte
		next := func() (e Entry, err error) {
			defer catch(&err)
			if it == nil {
				it = v.txn.NewIterator(badger.IteratorOptions{Prefix: prefix})
				it.Seek(start)
			} else {
				it.Next()
			}
			if !it.Valid() {
				return Entry{}, nil
			}
			buffer, err = v.valueOf(it.Item(), buffer)
			return Entry{Key: it.Item().Key(), Value: slices.Clip(buffer)}, err
		}
		defer func() {
			if it != nil {
				it.Close()
			}
		}()
		for {
			e, err := next()
			if e.Key == nil && err == nil || !yield(e, err) || e.Key == nil {
				return
			}
		}
	}
}

func checksum(key, value []byte) uint64 { return xxhash.Sum64(value) ^ xxhash.Sum64(key)*3 }

func checked(key, stored []byte) ([]byte, error) {
	n := len(stored) - checksumSize
	if n < 0 || binary.BigEndian.Uint64(stored[n:]) != checksum(key, stored[:n]) {
		return stored, fmt.Errorf("%w: entry %x fails its checksum", ErrDamaged, key)
	}
	return stored[:n], nil
}

// catch turns the panics that Badger raises on a corrupt table into errors.
func catch(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", ErrDamaged, cause)
	}
}

// badgerLog passes on Badger's errors and warnings, and drops its chatter.
type badgerLog struct {
	log *slog.Logger
	// When a sync of the value log fails, Badger only logs it, and the commit succeeds.
	syncFailed atomic.Bool
}

func (b *badgerLog) Errorf(format string, args ...any) {
	if strings.HasPrefix(format, "Error while curlf sync") {
		b.syncFailed.Store(true)
	}
	if strings.HasPrefix(format, "Unable to read: Key") || strings.HasPrefix(format, "Key: ") {
		return // The reader names the record, and only once.
	}
	b.log.Error("badger", "detail", strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (b *badgerLog) Warningf(format string, args ...any) {
	b.log.Warn("badger", "detail", strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (*badgerLog) Infof(string, ...any)  {}
func (*badgerLog) Debugf(string, ...any) {}
