package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dgraph-io/badger/v4/y"
	"golang.org/x/sys/unix"
)

// This file reads Badger's journals and value logs, which share one form. Badger's
// own reader stops at the first bad entry, and then cuts the file there.

const (
	journalExt, valueLogExt, tableExt = ".mem", ".vlog", ".sst"

	logHeaderSize = 20
	versionSize   = 8 // Badger appends the commit's number to each key.
	maxKeySize    = 64
	pointerSize   = 12
	// zeroMargin allows for a header or a checksum that ends in zeros.
	zeroMargin = 20

	// The bits of an entry's first byte.
	metaPointer  = 1 << 1 // its value says where in a value log the real one is
	metaInCommit = 1 << 6
	metaEnd      = 1 << 7 // it only marks the end of a commit
)

// A rawEntry is an entry as a file holds it.
type rawEntry struct {
	key     []byte // nil if not even its header can be read
	version uint64
	meta    byte
	value   []byte // with its checksum, or a pointer
	offset  int    // of value in the file
	intact  bool
}

// parseLogEntry reads the entry at content[at:], and returns where it ends.
func parseLogEntry(content []byte, at int) (_ rawEntry, end int) {
	b := content[at:]
	if len(b) < 5 || b[0]&^(metaPointer|metaInCommit|metaEnd) != 0 || b[1] != 0 || b[2] <= versionSize || b[2] > maxKeySize {
		return rawEntry{}, 0
	}
	size, n := binary.Uvarint(b[3:])
	keyAt := 3 + n + 1 // after an expiry of 0
	valueAt := keyAt + int(b[2])
	if n <= 0 || valueAt > len(b) || b[keyAt-1] != 0 {
		return rawEntry{}, 0
	}
	sumAt := valueAt + int(min(size, uint64(len(b)-valueAt)))
	key := b[keyAt:valueAt]
	return rawEntry{
		key: y.ParseKey(key), version: y.ParseTs(key), meta: b[0], value: b[valueAt:sumAt], offset: at + valueAt,
		intact: sumAt+crc32.Size <= len(b) && binary.BigEndian.Uint32(b[sumAt:]) == crc32.Checksum(b[:sumAt], y.CastagnoliCrcTable),
	}, at + sumAt + crc32.Size
}

// logEntries yields every intact entry of a log, and one that is not for each stretch of other bytes.
func logEntries(content []byte) iter.Seq[rawEntry] {
	return func(yield func(rawEntry) bool) {
		inStep := true
		for at, last := logHeaderSize, len(bytes.TrimRight(content, "\x00")); at < last; {
			e, end := parseLogEntry(content, at)
			if (e.intact || inStep) && !yield(e) {
				return
			}
			inStep = e.intact
			at++
			if e.intact {
				at = end
			}
		}
	}
}

// A journal is a write-ahead log, split where Badger would cut it.
type journal struct {
	oldest, newest uint64     // the versions of its whole commits; 0 if it has none
	rest           []rawEntry // the intact entries behind them
}

func parseJournal(content []byte) (j journal) {
	broken := false
	for e := range logEntries(content) {
		switch {
		case !e.intact:
			broken = true
		case e.meta&metaEnd != 0 && !broken:
			if j.oldest == 0 {
				j.oldest = e.version
			}
			j.newest, j.rest = e.version, j.rest[:0]
		default:
			j.rest = append(j.rest, e)
		}
	}
	return j
}

// mayBeCut reports whether the rest is no more than one commit that a crash interrupted.
func (j journal) mayBeCut(acknowledged Acknowledged) bool {
	several := slices.ContainsFunc(j.rest, func(e rawEntry) bool { return e.version != j.rest[0].version })
	return !several && !j.restHas(acknowledged)
}

func (j journal) restHas(acknowledged Acknowledged) bool {
	return slices.ContainsFunc(j.rest, func(e rawEntry) bool {
		value, _ := checked(e.key, e.value)
		return acknowledged(Entry{Key: e.key, Value: value})
	})
}

// filesOf returns the paths of Badger's files of one kind, oldest first.
func filesOf(dir, ext string) (paths []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if number, ok := strings.CutSuffix(entry.Name(), ext); ok && strings.Trim(number, "0123456789") == "" {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return len(a) - len(b) })
	return paths, err
}

// usedSize returns the size of a log without the zeros at its end. An open log is mostly a hole.
func usedSize(f *os.File) (int64, error) {
	size, err := f.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	var end int64
	for end < size {
		data, err := f.Seek(end, unix.SEEK_DATA)
		if errors.Is(err, unix.ENXIO) {
			break
		}
		if end, err = f.Seek(data, unix.SEEK_HOLE); err != nil {
			end = size
		}
	}
	for block := make([]byte, 64<<10); end > 0; {
		part := block[:min(end, int64(len(block)))]
		end -= int64(len(part))
		if _, err := f.ReadAt(part, end); err != nil {
			return 0, err
		}
		if used := len(bytes.TrimRight(part, "\x00")); used > 0 {
			return min(size, end+int64(used)+zeroMargin), nil
		}
	}
	return min(size, zeroMargin), nil
}

// readUsed returns a file up to its [usedSize].
func readUsed(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := usedSize(f)
	if err != nil {
		return nil, err
	}
	content := make([]byte, size)
	_, err = f.ReadAt(content, 0)
	return content, err
}
