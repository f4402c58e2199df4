// Package summary keeps, in bbolt, each agent's points by day and its last snapshot.
//
// Everything here can be rebuilt from the ledger, so the package only has to
// notice damage, never repair it: values carry checksums, entries are counted,
// and bbolt's panics become [ErrCorrupt]. Points are only ever appended, in
// chunks, so following the ledger rewrites only rows and tallies.
package summary

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime/debug"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	bolt "go.etcd.io/bbolt"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// ErrCorrupt means that the summaries must be thrown away and rebuilt.
var ErrCorrupt = errors.New("the summaries are missing or corrupt")

// version changes whenever the stored form does, which has them rebuilt.
const version = 5

var (
	rowBucket   = []byte("rows")   // pseudonym to Row, and metaKey to meta
	chunkBucket = []byte("chunks") // pseudonym + day + the seq that the batch began at, to points; and after those, pseudonym + day, to its tally
	metaKey     = []byte("meta")
)

type meta struct {
	Version int    `json:"version"`
	Log     string `json:"log"`  // which ledger this follows
	Next    uint64 `json:"next"` // the first record not yet in it
	Rows    int    `json:"rows"`
}

// A Row is what is kept of one agent besides its points.
type Row struct {
	Points   int   `json:"points"` // how many it has, so that a lost one shows
	First    int64 `json:"first"`  // its earliest event, or 0
	Presence int64 `json:"presence"`
	// Unmarked is the earliest time that has changed since its answers were last marked, or 0.
	Unmarked int64          `json:"unmarked,omitzero"`
	Snapshot jsontext.Value `json:"snapshot,omitzero"`
}

// A Store is an open summary file. It is not safe for concurrent use.
type Store struct {
	path string
	meta meta
	db   *bolt.DB

	decoder timeline.Decoder
	read    int // points
}

// Open opens the summaries of the given ledger, and returns every agent's row.
// A file that is missing, or follows another ledger or a longer one, is
// [ErrCorrupt]; the Store is then good for [Store.Reset].
func Open(path, log string, size uint64) (*Store, map[event.Pseudonym]Row, error) {
	s := &Store{path: path, meta: meta{Log: log}}
	rows := map[event.Pseudonym]Row{}
	var stored meta
	err := guard(func() (err error) {
		if _, err := os.Stat(path); err != nil {
			return err
		}
		if s.db, err = openFile(path); err != nil {
			return err
		}
		return s.db.View(func(tx *bolt.Tx) error {
			return tx.Bucket(rowBucket).ForEach(func(key, value []byte) error {
				if len(key) == len(metaKey) {
					return decode(key, value, &stored)
				}
				var row Row
				err := decode(key, value, &row)
				rows[event.Pseudonym(key)] = row
				return err
			})
		})
	})
	if err == nil && (stored.Version != version || stored.Log != log || stored.Next > size || stored.Rows != len(rows)) {
		err = errors.New("they do not match the ledger")
	}
	if err != nil {
		_ = s.Close() // Nothing more may be read from it, or added to it.
		s.db = nil
		return s, nil, corrupt(err)
	}
	s.meta = stored
	return s, rows, nil
}

func openFile(path string) (*bolt.DB, error) {
	return bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType})
}

// Next returns the seq of the first record that is not in the summaries.
func (s *Store) Next() uint64 { return s.meta.Next }

// Close closes the file.
func (s *Store) Close() error {
	if s.db == nil {
		return nil
	}
	return guard(s.db.Close)
}

// Reset replaces the file with an empty one.
func (s *Store) Reset() error {
	return s.replace(meta{Version: version, Log: s.meta.Log}, func(*bolt.DB) error { return nil })
}

// Keep copies the given agents into a new file that takes the old one's place.
// bbolt leaves deleted bytes where they are, so this is the only way to drop the others.
func (s *Store) Keep(rows map[event.Pseudonym]Row) error {
	m := s.meta
	m.Rows = len(rows)
	return s.replace(m, func(fresh *bolt.DB) error {
		for p, row := range rows {
			err := fresh.Update(func(to *bolt.Tx) error {
				chunks := to.Bucket(chunkBucket)
				chunks.FillPercent = chunkFill
				err := s.scan(p, 0, math.MaxUint32, func(key, value []byte) error {
					return put(chunks, key, append([]byte(nil), value...))
				})
				return errors.Join(err, putJSON(to, p[:], row))
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) replace(m meta, fill func(*bolt.DB) error) error {
	temporary := s.path + ".new"
	if err := os.Remove(temporary); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fresh, err := openFile(temporary)
	if err != nil {
		return err
	}
	fresh.NoSync = true
	err = fresh.Update(func(tx *bolt.Tx) error {
		_, rowErr := tx.CreateBucket(rowBucket)
		_, chunkErr := tx.CreateBucket(chunkBucket)
		if err := errors.Join(rowErr, chunkErr); err != nil {
			return err
		}
		return putJSON(tx, metaKey, m)
	})
	if err == nil {
		err = fill(fresh)
	}
	if fresh.NoSync = false; err == nil {
		err = fresh.Sync()
	}
	if err == nil {
		err = os.Rename(temporary, s.path)
	}
	if err != nil {
		return errors.Join(err, fresh.Close(), os.Remove(temporary))
	}
	if s.db != nil {
		_ = guard(s.db.Close) // It may be corrupt, and is gone anyway.
	}
	s.db, s.meta = fresh, m
	return nil
}

// guard runs f, and reports a panic or a fault in bbolt's memory map as corruption.
func guard(f func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrCorrupt, cause)
		}
	}()
	return f()
}

func corrupt(err error) error {
	if errors.Is(err, ErrCorrupt) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrCorrupt, err)
}

func checksum(key, value []byte) uint64 { return xxhash.Sum64(key) + 31*xxhash.Sum64(value) }

// put takes over value.
func put(b *bolt.Bucket, key, value []byte) error {
	return b.Put(key, binary.LittleEndian.AppendUint64(value, checksum(key, value)))
}

func checked(key, stored []byte) ([]byte, error) {
	n := len(stored) - 8
	if n < 0 || binary.LittleEndian.Uint64(stored[n:]) != checksum(key, stored[:n]) {
		return nil, fmt.Errorf("%w: an entry fails its checksum", ErrCorrupt)
	}
	return stored[:n], nil
}

func putJSON(tx *bolt.Tx, key []byte, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return put(tx.Bucket(rowBucket), key, encoded)
}

func decode(key, stored []byte, into any) error {
	value, err := checked(key, stored)
	if err != nil {
		return err
	}
	return json.Unmarshal(value, into)
}
