package archive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/teachclaw/substrate/score/internal/timeline"
)

// inMemory is how many bytes are gathered before they go to a file.
const inMemory = 512 << 10

// A scratch is bytes that only grow. Its file has no name, and goes when it is closed or collected.
type scratch struct {
	file    *os.File
	written int64
	tail    []byte
}

func (s *scratch) size() int64 { return s.written + int64(len(s.tail)) }

// append keeps b together, either in the file or in the tail.
func (s *scratch) append(b []byte) (err error) {
	if s.tail = append(s.tail, b...); len(s.tail) < inMemory {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "substrate-verify-"); err == nil {
			err = os.Remove(s.file.Name())
		}
	}
	if err == nil {
		_, err = s.file.Write(s.tail)
	}
	if err != nil {
		return fmt.Errorf("recomputing needs a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	s.written, s.tail = s.size(), s.tail[:0]
	return nil
}

// readAt reads back what one call appended.
func (s *scratch) readAt(b []byte, offset int64) error {
	if offset >= s.written {
		copy(b, s.tail[offset-s.written:])
		return nil
	}
	_, err := s.file.ReadAt(b, offset)
	return err
}

// An index maps keys to days. It is a hash table whose chains are in a scratch,
// and whose buckets, a few bytes for each key, rule out most keys that it lacks.
type index struct {
	buckets []bucket
	entries scratch
}

type bucket struct {
	newest int64  // where its newest entry ends, or 0
	filter uint64 // two bits for each of its keys
}

// An entry is a key, where the entry before it in its bucket ends, and a day.
type entry [8 + 8 + 4]byte

func (e *entry) key() timeline.Key { return timeline.Key(binary.LittleEndian.Uint64(e[:])) }
func (e *entry) older() int64      { return int64(binary.LittleEndian.Uint64(e[8:])) }
func (e *entry) day() int32        { return int32(binary.LittleEndian.Uint32(e[16:])) }

const (
	entrySize        = int64(len(entry{}))
	entriesPerBucket = 8
)

// locate takes its bits from the key, which is a salted hash.
func (x *index) locate(key timeline.Key) (_ *bucket, bits uint64) {
	return &x.buckets[uint64(key>>16)%uint64(len(x.buckets))], 1<<(key>>1&63) | 1<<(key>>7&63)
}

// move gives a key a day, and returns the one that it had, or the same if it is new.
func (x *index) move(key timeline.Key, day int32) (before int32, err error) {
	if x.entries.size()/entrySize >= int64(len(x.buckets))*entriesPerBucket {
		if err := x.grow(); err != nil {
			return 0, err
		}
	}
	before = day
	var e entry
	b, bits := x.locate(key)
	for end := b.newest; end > 0 && b.filter&bits == bits; end = e.older() {
		if err := x.entries.readAt(e[:], end-entrySize); err != nil {
			return 0, err
		}
		if e.key() != key {
			continue
		}
		if before = e.day(); before == day {
			return before, nil
		}
		break
	}
	return before, x.add(key, day)
}

func (x *index) add(key timeline.Key, day int32) error {
	b, bits := x.locate(key)
	var e entry
	binary.LittleEndian.PutUint64(e[:], uint64(key))
	binary.LittleEndian.PutUint64(e[8:], uint64(b.newest))
	binary.LittleEndian.PutUint32(e[16:], uint32(day))
	b.newest, b.filter = x.entries.size()+entrySize, b.filter|bits
	return x.entries.append(e[:])
}

func (x *index) grow() error {
	old := x.entries
	*x = index{buckets: make([]bucket, max(2*len(x.buckets), 1<<10))}
	var stored io.Reader = bytes.NewReader(old.tail)
	if old.file != nil {
		defer old.file.Close()
		stored = io.MultiReader(bufio.NewReaderSize(io.NewSectionReader(old.file, 0, old.written), 64<<10), stored)
	}
	var e entry
	for {
		_, err := io.ReadFull(stored, e[:])
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = x.add(e.key(), e.day())
		}
		if err != nil {
			return err
		}
	}
}
