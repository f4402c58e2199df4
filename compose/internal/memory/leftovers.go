package memory

import (
	"encoding/binary"
	"slices"
	"strings"
)

// Limits on the leftovers of one folder.
const (
	maxLeftoverLines = 300_000
	maxLeftoverReach = 2 << 20 // bytes, from each end of a file
)

// Leftovers are the lines that a folder held when its agent's id passed to a new child. No note is
// read with them, so appending to an old note, editing, copying or renaming it brings none back.
// Each is a mark of four bytes, and they are sorted.
type Leftovers []byte

// A Past tells the store what was left in each agent's folder.
type Past struct {
	// Leftovers returns what [Store.Leftovers] gave when the agent was last revived, if it was.
	Leftovers func(agent string) (Leftovers, error)
	// Mark is a keyed hash, so that marks alone confirm no guess at a line.
	Mark func(line string) uint32
}

// Leftovers marks every line that is in an agent's folder now. It fails if some note cannot be read.
func (s *Store) Leftovers(agent string) (Leftovers, error) {
	if !s.Configured() || !isName(agent) {
		return nil, nil
	}
	t := openTree(s.locate(agent), func(string) {})
	defer t.close()
	var marks []uint32
	for _, name := range t.paths {
		text, _, whole, err := t.read(name, maxLeftoverReach)
		if err != nil {
			t.skip(name, err)
			continue
		}
		_, body := splitFrontMatter(text)
		for line := range strings.Lines(body) {
			if line = strings.TrimSpace(line); line != "" {
				marks = append(marks, s.Past.Mark(line))
			}
		}
		if !whole || len(marks) > maxLeftoverLines {
			return nil, TooLong
		}
	}
	for _, skip := range t.skipped {
		if skip.Reason == Unreadable || skip.Reason == TooMany {
			return nil, skip.Reason
		}
	}
	slices.Sort(marks)
	return binary.Append(nil, binary.BigEndian, slices.Compact(marks))
}

// open lists an agent's notes, which are then read without the folder's leftovers.
func (s *Store) open(agent string, enter func(dir string)) *tree {
	t := openTree(s.locate(agent), enter)
	if s.Past.Leftovers == nil || len(t.paths) == 0 {
		return t
	}
	leftovers, err := s.Past.Leftovers(agent)
	marks := make([]uint32, len(leftovers)/4)
	if err == nil {
		_, err = binary.Decode(leftovers, binary.BigEndian, marks)
	}
	if err != nil {
		t.paths = nil
		t.skip(".", Unreadable)
	}
	if len(marks) > 0 {
		t.isLeftover = func(line string) bool {
			_, found := slices.BinarySearch(marks, s.Past.Mark(strings.TrimSpace(line)))
			return found
		}
	}
	return t
}

// readNote is [tree.read] with the front matter split off, and without the leftovers.
func (t *tree) readNote(name string, reach int64) (n parsedNote, err error) {
	if t.isLeftover != nil {
		reach = max(reach, maxLeftoverReach) // A line that is cut has another mark.
	}
	text, info, whole, err := t.read(name, reach)
	if err != nil {
		return n, err
	}
	n = parsedNote{modified: info.ModTime(), whole: whole}
	n.front, n.body = splitFrontMatter(text)
	if t.isLeftover == nil {
		return n, nil
	}
	if !whole {
		return n, TooLong
	}
	kept := slices.DeleteFunc(slices.Collect(strings.Lines(n.body)), t.isLeftover)
	n.body = strings.TrimSpace(strings.Join(kept, ""))
	return n, nil
}
