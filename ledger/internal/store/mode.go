package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/dgraph-io/badger/v4"
)

// Room is how much a disk has left. Badger writes through memory maps, and so cannot survive meeting a full one.
type Room int

const (
	NoRoom     Room = iota // Badger must write nothing
	LittleRoom             // enough for commits, but not for compactions
	AmpleRoom
)

// A mode is a way to open Badger. Only opening it again changes that.
type mode int

const (
	readOnly   mode = iota // needs not a byte of free space
	resting                // takes writes and never compacts, so it costs nothing while idle
	compacting             // runs the compactors, which wake 40 times a second with or without work to do
)

const (
	// restAfter is how long after the last write the store gives back what a load made it take.
	restAfter = 5 * time.Second
	// A commit of so many entries means a load: a batch, or many callers at once.
	loadEntries = 64
)

// The methods in this file are for the one goroutine that commits.

// Writable reports whether the store takes commits. After a full disk, [Store.Adjust] makes it so again.
func (s *Store) Writable() bool { return s.mode != readOnly }

// Idle returns a channel that says when to call [Store.Adjust] if no commit comes first. It may be nil.
func (s *Store) Idle() <-chan time.Time {
	if s.mode != compacting && !s.loaded.Load() {
		return nil
	}
	return time.After(restAfter)
}

// Adjust puts Badger in the mode that it now needs: writable once a full disk
// has room, and with compactors only while they have work. Call it outside any
// view, before each commit and when idle. After an error the store is closed.
func (s *Store) Adjust(idle bool) error {
	if idle {
		s.loaded.Store(false)
	}
	switch {
	case s.mode == readOnly && s.room() > NoRoom:
		return s.reopen(resting, time.Second)
	case s.mode == resting && s.backlogged() && s.room() == AmpleRoom && !s.spoiled:
		return s.reopen(compacting, 0)
	case s.mode == compacting && idle && !s.backlogged() && s.room() == AmpleRoom:
		return s.reopen(resting, 0)
	}
	return nil
}

// backlogged reports whether compactors would have work to do.
func (s *Store) backlogged() bool {
	return slices.ContainsFunc(s.db.Levels(), func(level badger.LevelInfo) bool { return level.Score >= 1 })
}

// reopen needs a moment with no view. If none comes in time it does nothing, and the next call tries again.
func (s *Store) reopen(m mode, patience time.Duration) error {
	const pause = 5 * time.Millisecond
	s.mu.Lock()
	defer s.mu.Unlock()
	for ; s.views > 0; patience -= pause {
		if patience <= 0 {
			return nil
		}
		s.mu.Unlock()
		time.Sleep(pause)
		s.mu.Lock()
	}
	// Compacting a damaged table can end the process, or drop intact entries and then delete their only copy.
	if m == compacting && slices.ContainsFunc(s.tablePaths(), func(path string) bool { return checkBlocks(path) != nil }) {
		s.spoiled = true
		s.log.log.Error("a table is damaged, so the ledger is not compacted; run 'substrate audit scrub'")
		return nil
	}
	return s.reopenNow(m)
}

func (s *Store) reopenNow(m mode) error {
	err := s.db.Close()
	if err == nil {
		err = s.open(m)
	}
	if err != nil {
		s.db, s.closed = nil, true
		return fmt.Errorf("%w: it cannot be opened for writing: %w", ErrUnavailable, err)
	}
	return nil
}

// A Load is how hard a store is working, which says what its memory is made of.
type Load int

// The loads.
const (
	Quiet      Load = iota // most of the heap is a memtable that is nearly empty
	Busy                   // large commits have come in the last few seconds
	Compacting             // most of the heap is the compactors' buffers
)

// Load returns how hard the store is working.
func (s *Store) Load() Load {
	switch {
	case s.mode == compacting:
		return Compacting
	case s.loaded.Load():
		return Busy
	}
	return Quiet
}

// Close waits for the open views, refuses new ones, and closes the database.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for s.views > 0 {
		s.noViews.Wait()
	}
	switch {
	case s.found != nil:
		s.found.files.close()
		return nil
	case s.db == nil:
		return nil
	case s.Writable() && s.room() == NoRoom:
		// Closing would write a table. All is on disk without it, as after a crash.
		s.log.log.Warn("the disk is full, so the ledger stays open until the process ends")
		return nil
	}
	return s.db.Close()
}
