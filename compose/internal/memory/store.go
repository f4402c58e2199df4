// Package memory reads agents' folders of notes, which it does not trust, and
// keeps a current copy of each in memory.
//
// A folder is read when it is first asked for and again when the system reports
// a change. Nothing runs while nothing changes and nobody asks.
package memory

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/puzpuzpuz/xsync/v4"
)

// placeholder stands for the agent's id in a folder's path.
const placeholder = "{agent}"

const (
	// A read of a copy older than its recheck age has the folder read again in the
	// background. Watched folders need that only where changes go unreported, as on NFS.
	recheckWatched   = 10 * time.Second
	recheckUnwatched = 300 * time.Millisecond
	// maxUnwatchedAge is the oldest copy of an unwatched folder that is served.
	maxUnwatchedAge = 900 * time.Millisecond

	maxHeldBytes = 96 << 20
	maxNoteChars = 500_000 // in one answer of Notes
)

// A Store holds the folders of all agents. It is safe for concurrent use.
type Store struct {
	// Past, if it is set, must be set before the first read.
	Past Past

	pattern location
	budget  Budget
	folders *xsync.Map[string, *folder] // by agent
	watcher *watcher
	none    *Snapshot
	started time.Time
	held    atomic.Int64
	maxHeld int64

	revealsScores func(path, note string) bool
}

type folder struct {
	agent    string
	location location
	current  atomic.Pointer[Snapshot]
	stamps   atomic.Pointer[stamps] // stored after current
	readAt   atomic.Int64           // a Duration since the store started
	watched  atomic.Bool
	queued   atomic.Bool

	loading sync.Mutex
	dirs    []string // those being watched
	dropped bool
}

// Open returns a store of the folders at path, which may hold {agent}
// and need not exist. With an empty path every agent has no notes.
// revealsScores is asked about each note for a parent or a teacher, whenever that changes.
func Open(path string, budget Budget, revealsScores func(path, note string) bool, log *slog.Logger) (*Store, error) {
	s := &Store{budget: budget, folders: xsync.NewMap[string, *folder](), started: time.Now(), maxHeld: maxHeldBytes}
	s.revealsScores = revealsScores
	s.none = new(tree).snapshot(budget)
	if path == "" {
		return s, nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("memory folder: %w", err)
	}
	fixed, _, _ := strings.Cut(path, placeholder)
	base, _ := filepath.Split(fixed)
	s.pattern = location{filepath.Clean(base), path[len(base):]}
	if s.pattern.below == "" {
		return nil, errors.New("the memory folder cannot be the root directory")
	}
	s.watcher = startWatcher(s.pattern.base, s.load, log)
	return s, nil
}

// Close stops watching.
func (s *Store) Close() error {
	if !s.Configured() {
		return nil
	}
	return s.watcher.close()
}

// Configured reports whether agents have folders at all.
func (s *Store) Configured() bool { return s.watcher != nil }

// Path returns an agent's folder, or nothing if agents have none.
func (s *Store) Path(agent string) string {
	if !s.Configured() {
		return ""
	}
	at := s.locate(agent)
	return filepath.Join(at.base, at.below)
}

// Snapshot returns an agent's notes, at most a second old or, if fresh, as they are now.
// Once a watched folder is held it neither blocks nor allocates. It keeps no reference to agent.
func (s *Store) Snapshot(agent string, fresh bool) *Snapshot {
	if !s.Configured() {
		return s.none
	}
	f, held := s.folders.Load(agent)
	if !held {
		if f = s.hold(agent); f == nil {
			return s.none
		}
	}
	age, watched := time.Since(s.started)-time.Duration(f.readAt.Load()), f.watched.Load()
	switch {
	case fresh && !f.stamps.Load().hold(), f.current.Load() == nil, !watched && age > maxUnwatchedAge:
		s.load(f)
	case age > recheckWatched, !watched && age > recheckUnwatched:
		s.watcher.queue(f)
	}
	snapshot := f.current.Load()
	if snapshot == nil { // dropped before its first load
		snapshot, _ = s.read(agent, func(string) {})
	}
	if !snapshot.served.Load() {
		snapshot.served.Store(true)
	}
	return snapshot
}

// Notes reads from disk an agent's notes that have any of the scopes, whether or not a prompt has room for them.
func (s *Store) Notes(agent string, scopes []string) (notes []Note) {
	left := maxNoteChars
	for note := range s.each(agent, scopes, s.budget) {
		notes = append(notes, note)
		left -= utf8.RuneCountInString(note.Text)
		if left <= 0 || len(notes) == maxFiles {
			break
		}
	}
	slices.SortFunc(notes, func(a, b Note) int { return comparePaths(a.Path, b.Path) })
	return notes
}

// WholeNotes yields every note that has one of the scopes. It cuts only one that is longer than all of [Store.Notes] may be.
func (s *Store) WholeNotes(agent string, scopes []string) iter.Seq[Note] {
	return s.each(agent, scopes, Budget{File: maxNoteChars})
}

func (s *Store) each(agent string, scopes []string, budget Budget) iter.Seq[Note] {
	return func(yield func(Note) bool) {
		if !s.Configured() || !isName(agent) {
			return
		}
		t := s.open(agent, func(string) {})
		defer t.close()
		t.notes(budget, scopes, yield)
	}
}

// Forget drops the copy of an agent's notes and stops watching them.
func (s *Store) Forget(agent string) {
	f, held := s.folders.Load(agent)
	if !held {
		return
	}
	f.loading.Lock()
	defer f.loading.Unlock()
	if f.dropped {
		return
	}
	f.dropped = true
	s.watcher.release(f.dirs)
	s.watcher.disown(s.topOf(f), f)
	if old := f.current.Load(); old != nil {
		s.held.Add(-int64(old.size()))
	}
	s.folders.Delete(agent)
}

// isName reports whether agent is safe as one element of a path.
func isName(agent string) bool {
	return agent != "" && agent[0] != '.' && !strings.ContainsAny(agent, `/\`)
}

func (s *Store) locate(agent string) location {
	return location{s.pattern.base, strings.ReplaceAll(s.pattern.below, placeholder, agent)}
}

// topOf returns the entry of the base directory under which f lies.
func (s *Store) topOf(f *folder) string {
	top, _, _ := strings.Cut(f.location.below, string(filepath.Separator))
	return top
}

func (s *Store) hold(agent string) *folder {
	if !isName(agent) {
		return nil
	}
	agent = strings.Clone(agent)
	f, _ := s.folders.LoadOrCompute(agent, func() (*folder, bool) {
		f := &folder{agent: agent, location: s.locate(agent)}
		s.watcher.own(s.topOf(f), f)
		return f, false
	})
	return f
}

func (s *Store) read(agent string, enter func(dir string)) (*Snapshot, stamps) {
	t := s.open(agent, enter)
	defer t.close()
	snapshot := t.snapshot(s.budget)
	return snapshot, t.stamps
}

// load reads f from disk and publishes what it finds.
func (s *Store) load(f *folder) {
	defer s.shed()
	f.loading.Lock()
	defer f.loading.Unlock()
	if f.dropped {
		return
	}
	began, watched := time.Since(s.started), true
	var dirs []string
	next, stamps := s.read(f.agent, func(dir string) {
		watched = s.watcher.watch(dir) && watched
		dirs = append(dirs, dir)
	})
	if gone := slices.DeleteFunc(f.dirs, func(dir string) bool { return slices.Contains(dirs, dir) }); len(gone) > 0 {
		s.watcher.release(gone)
		s.watcher.queue(f) // a renamed directory shared its watch with the name just released
	}
	f.dirs = dirs
	if old := f.current.Load(); old == nil || old.Cursor != next.Cursor || old.Found != next.Found {
		next.screen(cmp.Or(old, s.none), s.revealsScores)
		if old != nil {
			next.follow(old)
			s.held.Add(-int64(old.size()))
		}
		s.held.Add(int64(next.size()))
		f.current.Store(next)
	}
	f.stamps.Store(&stamps)
	f.watched.Store(watched)
	f.readAt.Store(int64(began))
}

// shed forgets the folders that have been quiet longest, if the copies have outgrown their bound.
func (s *Store) shed() {
	if s.held.Load() <= s.maxHeld {
		return
	}
	var all []*folder
	for _, f := range s.folders.All() {
		all = append(all, f)
	}
	slices.SortFunc(all, func(a, b *folder) int { return cmp.Compare(a.readAt.Load(), b.readAt.Load()) })
	for _, f := range all {
		if s.held.Load() <= s.maxHeld*7/8 {
			break
		}
		s.Forget(f.agent)
	}
}
