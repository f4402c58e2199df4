package memory

import (
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/teachclaw/substrate/compose/internal/inert"
)

const (
	maxSkips    = 20  // skipped files that are named
	smallestCut = 200 // characters; a shorter remnant of a note says nothing
)

// A Budget bounds the characters of notes in a prompt.
type Budget struct{ File, Total int }

// reach is how many bytes from each end of a file are sure to cover the budget.
func (b Budget) reach() int64 { return int64(b.File)*utf8.UTFMax + maxFrontMatter }

// A File is one note as a prompt carries it: escaped, and without front matter.
type File struct {
	Path string
	// Text is the whole note or, if Cut, its start, and End its newest end.
	Text, End string
	Cut       bool
	BadScope  bool // its scope could not be understood
	Shared    bool // its scope includes a parent or a teacher
	Withheld  bool // it is shared, and reveals the agent's scores
	Garbled   bool // some of its bytes were not UTF-8
}

// A Snapshot is a folder's content at one moment. It never changes.
type Snapshot struct {
	Files       []File
	Skipped     []Skip
	MoreSkipped int  // beyond those in Skipped
	Found       bool // the folder is there, and could be opened
	*Manifest

	earlier []*Manifest // newest first
	served  atomic.Bool
}

// file returns the note at path, or a zero File.
func (s *Snapshot) file(path string) File {
	if i, found := slices.BinarySearchFunc(s.Files, path, func(f File, path string) int { return comparePaths(f.Path, path) }); found {
		return s.Files[i]
	}
	return File{}
}

// screen marks the shared notes that reveal scores. It asks only about those that differ from old's.
func (s *Snapshot) screen(old *Snapshot, revealsScores func(path, note string) bool) {
	for i, f := range s.Files {
		if !f.Shared {
			continue
		}
		if was := old.file(f.Path); was.Shared && old.files[f.Path].hash == s.files[f.Path].hash {
			s.Files[i].Withheld = was.Withheld
		} else {
			s.Files[i].Withheld = revealsScores(f.Path, f.Text+"\n\n"+f.End)
		}
	}
}

// size estimates the bytes that s holds.
func (s *Snapshot) size() int {
	const perEntry = 64
	size := 0
	for _, f := range s.Files {
		size += perEntry + len(f.Text) + len(f.End)
	}
	for _, m := range s.earlier {
		size += perEntry * len(m.files)
	}
	return size
}

// snapshot reads as many notes as the budget has room for.
func (t *tree) snapshot(budget Budget) *Snapshot {
	s := &Snapshot{Found: t.root != nil}
	left := budget.Total
	for i, name := range t.byPriority() {
		if i >= maxFiles {
			t.skip(name, TooMany)
			continue
		}
		file, err := t.fit(name, budget, left)
		if err != nil {
			t.skip(name, err)
		} else if file.Text != "" || file.Cut {
			left -= utf8.RuneCountInString(file.Text) + utf8.RuneCountInString(file.End)
			s.Files = append(s.Files, file)
		}
	}
	slices.SortFunc(s.Files, func(a, b File) int { return comparePaths(a.Path, b.Path) })
	slices.SortStableFunc(t.skipped, func(a, b Skip) int { return comparePaths(a.Path, b.Path) })
	named := min(len(t.skipped), maxSkips)
	s.Skipped, s.MoreSkipped = slices.Clone(t.skipped[:named]), len(t.skipped)-named
	s.Manifest = s.manifest()
	return s
}

// fit reads one note and cuts it to the room that is left.
func (t *tree) fit(name string, budget Budget, left int) (File, error) {
	if left == 0 {
		return File{}, OverBudget
	}
	n, err := t.readNote(name, budget.reach())
	if err != nil {
		return File{}, err
	}
	scopes, understood := parseScopes(n.front)
	body := inert.Escape(n.body)
	file := File{Path: name, Text: body, BadScope: !understood, Shared: !slices.Equal(scopes, []string{Child})}
	length, room := utf8.RuneCountInString(body), min(budget.File, left)
	if length > room && left < min(smallestCut, budget.File) {
		return File{}, OverBudget
	}
	if length > room || !n.whole {
		keep := min(length, room)
		file.Text, file.End, file.Cut = strings.Clone(inert.Head(body, keep/2)), strings.Clone(inert.Tail(body, keep-keep/2)), true
	}
	file.Garbled = strings.ContainsRune(file.Text, utf8.RuneError)
	return file, nil
}

// A Note is one file as its author wrote it, for people to read.
type Note struct {
	Path     string
	Scopes   []string
	Text     string // without front matter
	Cut      bool   // Text is only the start and the end
	Modified time.Time
}

// notes yields the notes that have one of the scopes, each cut to the file budget.
func (t *tree) notes(budget Budget, scopes []string, yield func(Note) bool) {
	for _, name := range t.byPriority() {
		n, err := t.readNote(name, budget.reach())
		if err != nil {
			continue
		}
		note := Note{Path: name, Text: strings.TrimSpace(n.body), Modified: n.modified}
		note.Scopes, _ = parseScopes(n.front)
		if note.Text == "" || !slices.ContainsFunc(note.Scopes, func(s string) bool { return slices.Contains(scopes, s) }) {
			continue
		}
		if length := utf8.RuneCountInString(note.Text); length > budget.File || !n.whole {
			half := min(length, budget.File) / 2
			note.Text, note.Cut = inert.Head(note.Text, half)+"\n\n…\n\n"+inert.Tail(note.Text, half), true
		}
		note.Text = strings.Clone(note.Text)
		if !yield(note) {
			return
		}
	}
}
