package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"golang.org/x/sys/unix"
)

// tablePaths returns the tables that are in use.
func (s *Store) tablePaths() (paths []string) {
	for _, t := range s.db.Tables() {
		paths = append(paths, table.NewFilename(t.ID, s.dir))
	}
	return paths
}

var errBadBlock = errors.New("a block fails its checksum")

func checkBlocks(path string) error {
	return withTable(path, options.NoVerification, func(t *table.Table) error {
		if t.VerifyChecksum() != nil {
			return errBadBlock
		}
		return nil
	})
}

// CheckTables returns an error for each table whose checksums fail. Badger does not look at
// them as it reads, so it takes an entry whose key is damaged for one that is absent.
func (s *Store) CheckTables() (faults []error) {
	paths, _ := s.tablesInUse() // A store that is closed has none.
	for _, path := range paths {
		if err := checkBlocks(path); err != nil && s.stillUses(path) {
			faults = append(faults, err)
		}
	}
	return faults
}

func (s *Store) tablesInUse() (paths []string, err error) {
	err = s.Read(func(View) error {
		paths = s.tablePaths()
		return nil
	})
	return paths, err
}

// stillUses tells a table that was lost from one that a compaction has just replaced.
func (s *Store) stillUses(path string) bool {
	paths, _ := s.tablesInUse()
	return slices.Contains(paths, path)
}

// Scrub reads the tables, the journals and the values that they point to from the files, so that none
// of it stays in the process's memory. It holds no view, and may take its time. It gives visit each entry,
// those of earlier versions too, and each fault. An error from visit ends it.
func (s *Store) Scrub(acknowledged Acknowledged, visit func(e Entry, fault error) error) error {
	reader := files{dir: s.dir}
	defer reader.close()
	check := func(e rawEntry) error {
		if e.meta&metaPointer != 0 {
			e.value = reader.read(pointedPlace(s.dir, e.key, e.value))
		}
		value, err := checked(e.key, e.value)
		return visit(Entry{Key: e.key, Value: value}, err)
	}
	journals, err := filesOf(s.dir, journalExt)
	if err != nil {
		return err
	}
	for _, path := range journals {
		if err := scrubJournal(path, acknowledged, check, visit); err != nil {
			return err
		}
	}
	tables, err := s.tablesInUse()
	if err != nil {
		return err
	}
	for _, path := range tables {
		var stop error
		fault := walkTable(path, func(e rawEntry) bool {
			stop = check(e)
			return stop == nil
		})
		if fault != nil && s.stillUses(path) {
			stop = visit(Entry{}, fault)
		}
		if stop != nil {
			return stop
		}
	}
	return nil
}

// walkTable visits a table's entries until visit returns false, and checks each block on the way.
// It gives back the pages behind it, or a sidecar would hold a whole table for as long as that takes.
func walkTable(path string, visit func(rawEntry) bool) error {
	const releaseEvery = 500 // entries
	return withTable(path, options.OnBlockRead, func(t *table.Table) error {
		it := t.NewIterator(table.NOCACHE)
		defer it.Close()
		var count uint32
		for it.Rewind(); it.Valid(); it.Next() {
			if !visit(rawEntry{key: y.ParseKey(it.Key()), meta: it.Value().Meta, value: slices.Clone(it.Value().Value)}) {
				return nil
			}
			if count++; count%releaseEvery == 0 {
				_ = unix.Madvise(t.Data, unix.MADV_DONTNEED) // This is only advice.
			}
		}
		if count != t.KeyCount() { // The iterator ends at a bad block, and does not say so.
			return errBadBlock
		}
		return nil
	})
}

func scrubJournal(path string, acknowledged Acknowledged, check func(rawEntry) error, visit func(Entry, error) error) error {
	content, err := readUsed(path)
	if errors.Is(err, fs.ErrNotExist) { // It has become a table.
		return nil
	}
	if err != nil {
		return visit(Entry{}, fmt.Errorf("%w: %w", ErrDamaged, err))
	}
	j := parseJournal(content)
	// Commits that were being written as the file was read look broken too, but were not yet acknowledged.
	if _, gone := os.Stat(path); gone == nil && j.restHas(acknowledged) {
		if err := visit(Entry{}, damagedFile(path, "is broken")); err != nil {
			return err
		}
	}
	for e := range logEntries(content) {
		if e.intact && e.meta&metaEnd == 0 && e.version <= j.newest {
			if err := check(e); err != nil {
				return err
			}
		}
	}
	return nil
}
