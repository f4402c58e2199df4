package memory

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A stamp changes with any write to a file, or to a directory's list. No program can set its ctime back.
type stamp struct {
	path         string
	device, node uint64
	size         int64
	changed      unix.Timespec
}

// stampOf has only the path if there is nothing to look at.
func stampOf(path string) stamp {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return stamp{path: path}
	}
	return stamp{path: path, device: uint64(stat.Dev), node: stat.Ino, size: stat.Size, changed: stat.Ctim} //nolint:unconvert // Dev is narrower on macOS.
}

// isSettled reports whether a write from now on must get another ctime. File systems' clocks
// tick every few milliseconds, and those that keep whole seconds as seldom as every two.
func (s stamp) isSettled(now time.Time) bool {
	tick := settle / 2
	if s.changed.Nsec == 0 {
		tick = 2 * time.Second
	}
	return now.Sub(time.Unix(s.changed.Unix())) > tick
}

// stamps tell whether a folder is as it was read, for far less than reading it again.
type stamps struct {
	taken  []stamp
	unsure bool // a change could go unseen
}

// add must come before the path is read.
func (s *stamps) add(path string) {
	now := time.Now()
	next := stampOf(path)
	s.taken, s.unsure = append(s.taken, next), s.unsure || !next.isSettled(now)
}

func (s *stamps) hold() bool {
	hasChanged := func(old stamp) bool { return stampOf(old.path) != old }
	return s != nil && !s.unsure && len(s.taken) > 0 && !slices.ContainsFunc(s.taken, hasChanged)
}
