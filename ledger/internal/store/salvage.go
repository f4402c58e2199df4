package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/dgraph-io/badger/v4/fb"
	"github.com/dgraph-io/badger/v4/y"
)

// Salvage finds every intact entry in dir, without Badger and without writing. It needs
// no manifest, and goes on behind damage. The store that it returns is only for reading.
// It keeps about 150 bytes for each entry in memory, and returns what is wrong with the files.
func Salvage(dir string, acknowledged Acknowledged) (_ *Store, faults []error, _ error) {
	f := &found{files: files{dir: dir}, places: map[string]place{}}
	defer f.files.close()
	for _, ext := range []string{valueLogExt, tableExt, journalExt} {
		paths, err := filesOf(dir, ext)
		if err != nil {
			return nil, nil, err
		}
		for _, path := range paths {
			content, err := readUsed(path)
			if err != nil {
				faults = append(faults, err)
				continue
			}
			switch ext {
			case valueLogExt:
				f.addAll(path, logEntries(content), unreferenced)
			case tableExt:
				f.addAll(path, tableEntries(content), committed)
				if err := checkBlocks(path); err != nil {
					faults = append(faults, err)
				}
			case journalExt:
				if !f.addJournal(path, content, acknowledged) {
					faults = append(faults, damagedFile(path, "is broken"))
				}
			}
		}
	}
	f.keys = slices.Sorted(maps.Keys(f.places))
	s := &Store{dir: dir, found: f}
	s.noViews.L = &s.mu
	return s, faults, nil
}

// found is where the best copy of each key's value lies.
type found struct {
	files  files
	places map[string]place
	keys   []string // sorted
}

// A rank says how far a copy is to be believed.
type rank uint8

const (
	broken       rank = iota
	unreferenced      // in a value log, which also holds those of commits that never happened
	committed
)

func (f *found) addAll(path string, entries iter.Seq[rawEntry], r rank) {
	for e := range entries {
		f.add(path, e, r)
	}
}

// addJournal leaves out a commit that a crash interrupted, and reports whether all else was whole.
func (f *found) addJournal(path string, content []byte, acknowledged Acknowledged) (whole bool) {
	j := parseJournal(content)
	whole = j.mayBeCut(acknowledged)
	for e := range logEntries(content) {
		if !whole || e.version <= j.newest {
			f.add(path, e, committed)
		}
	}
	return whole
}

func (f *found) add(path string, e rawEntry, r rank) {
	if e.key == nil || e.meta&metaEnd != 0 {
		return
	}
	p, value := place{path: path, offset: int64(e.offset), size: len(e.value)}, e.value
	if e.meta&metaPointer != 0 {
		p = pointedPlace(f.files.dir, e.key, e.value)
		value = f.files.read(p)
	}
	p.version, p.rank = e.version, r
	if _, err := checked(e.key, value); err != nil {
		p.rank = broken
	}
	old, known := f.places[string(e.key)]
	if !known || cmp.Or(cmp.Compare(p.rank, old.rank), cmp.Compare(p.version, old.version)) >= 0 {
		f.places[string(e.key)] = p
	}
}

func (f *found) get(key []byte) ([]byte, error) {
	p, ok := f.places[string(key)]
	if !ok {
		return nil, ErrNotFound
	}
	return checked(key, f.files.read(p))
}

func (f *found) entries(prefix, start []byte) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		first, _ := slices.BinarySearch(f.keys, max(string(prefix), string(start)))
		for _, key := range f.keys[first:] {
			if !strings.HasPrefix(key, string(prefix)) {
				return
			}
			value, err := f.get([]byte(key))
			if !yield(Entry{Key: []byte(key), Value: value}, err) {
				return
			}
		}
	}
}

// A place is a stretch of a file.
type place struct {
	path    string
	offset  int64
	size    int
	version uint64
	rank    rank
}

// pointedPlace returns where a pointer's value lies. It does not rely on the header there, which may be what is damaged.
func pointedPlace(dir string, key, pointer []byte) place {
	const largest = 32 << 20
	if len(pointer) != pointerSize {
		return place{}
	}
	number, length, offset := binary.NativeEndian.Uint32(pointer), binary.NativeEndian.Uint32(pointer[4:]), binary.NativeEndian.Uint32(pointer[8:])
	const fixedHeader, sum = 4, 4
	before := fixedHeader + len(key) + versionSize
	for sizeBytes := 1; sizeBytes <= 4; sizeBytes++ {
		if size := int(length) - before - sizeBytes - sum; size >= 0 && size < min(1<<(7*sizeBytes), largest) {
			return place{path: valueLogPath(dir, number), offset: int64(offset) + int64(before+sizeBytes), size: size}
		}
	}
	return place{}
}

// files reads places without mapping them, and keeps the last file open. It is for one goroutine.
type files struct {
	dir  string
	last *os.File
}

// read returns as much of p as there is.
func (f *files) read(p place) []byte {
	if f.last == nil || f.last.Name() != p.path {
		f.close()
		f.last, _ = os.Open(p.path) // A nil file reads nothing.
	}
	b := make([]byte, p.size)
	n, _ := f.last.ReadAt(b, p.offset)
	return b[:n]
}

func (f *files) close() {
	_ = f.last.Close() // It was only read, and may be nil.
	f.last = nil
}

// tableEntries yields a table's entries without relying on its index or its blocks' offsets.
// An entry does not say how long it is, so its end is where its own checksum fits.
func tableEntries(content []byte) iter.Seq[rawEntry] {
	return func(yield func(rawEntry) bool) {
		const headerSize, metaSize = 4, 3
		firstKeys := firstKeysOfBlocks(content)
		var previous []byte
		for at := 0; at+headerSize < len(content); at++ {
			if key, ok := firstKeys[at]; ok {
				previous = key
			}
			// A key is stored as the length that it shares with its block's first, and the rest.
			shared, own := int(binary.NativeEndian.Uint16(content[at:])), int(binary.NativeEndian.Uint16(content[at+2:]))
			metaAt := at + headerSize + own
			if shared > len(previous) || shared+own <= versionSize || shared+own > maxKeySize || metaAt+metaSize > len(content) ||
				content[metaAt]&^metaPointer != metaInCommit || content[metaAt+1] != 0 || content[metaAt+2] != 0 {
				continue
			}
			key := slices.Concat(previous[:shared], content[at+headerSize:metaAt])
			e := rawEntry{key: y.ParseKey(key), version: y.ParseTs(key), meta: content[metaAt], offset: metaAt + metaSize}
			e.value = content[e.offset:min(e.offset+valueThreshold, len(content))]
			if e.meta&metaPointer != 0 {
				e.value, e.intact = e.value[:min(pointerSize, len(e.value))], true
			} else if size := checkedSize(e.key, e.value); size > 0 {
				e.value, e.intact = e.value[:size], true
			}
			if !yield(e) {
				return
			}
			if _, first := firstKeys[at]; !first && shared == 0 && (len(firstKeys) == 0 || e.intact && e.meta&metaPointer == 0) {
				previous = key
			}
			if e.intact {
				at = e.offset + len(e.value) - 1
			}
		}
	}
}

// checkedSize returns the length of the value and checksum that b begins with, or 0.
func checkedSize(key, b []byte) int {
	ofKey, digest := checksum(key, nil)^xxhash.Sum64(nil), xxhash.New()
	for n := 0; n+checksumSize <= len(b); n++ {
		if binary.BigEndian.Uint64(b[n:]) == digest.Sum64()^ofKey {
			return n + checksumSize
		}
		_, _ = digest.Write(b[n : n+1]) // It never fails.
	}
	return 0
}

// firstKeysOfBlocks returns, by offset, the second copy that a table's index has of each block's first key.
// It returns none if the index is damaged.
func firstKeysOfBlocks(content []byte) (keys map[int][]byte) {
	defer func() {
		if recover() != nil {
			keys = nil
		}
	}()
	cut := func() []byte { // takes off the last field, which its length follows
		end := len(content) - 4
		field := content[end-int(binary.BigEndian.Uint32(content[end:])) : end]
		content = content[:end-len(field)]
		return field
	}
	sum, encoded := cut(), cut()
	if want, _ := binary.Uvarint(bytes.TrimPrefix(sum, []byte{0x10})); want != y.CalculateChecksum(encoded, 0) {
		return nil
	}
	index := fb.GetRootAsTableIndex(encoded, 0)
	keys = map[int][]byte{}
	for i := range index.OffsetsLength() {
		var block fb.BlockOffset
		index.Offsets(&block, i)
		keys[int(block.Offset())] = block.KeyBytes()
	}
	return keys
}
