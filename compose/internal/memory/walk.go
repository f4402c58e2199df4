package memory

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/teachclaw/substrate/ledger/charset"
)

// Limits on what is looked at in one folder.
const (
	maxEntries = 5000 // files and folders of any kind
	maxFolders = 100
	maxDepth   = 6
	maxFiles   = 500 // notes that are opened
)

// A Reason says why a file is not in the prompt as it is on disk.
type Reason string

// The reasons.
const (
	IsLink     Reason = "it is a link"
	NotRegular Reason = "it is not a regular file"
	NotText    Reason = "it is not text"
	Unreadable Reason = "it cannot be read"
	OverBudget Reason = "the memory budget is used up"
	TooLong    Reason = "it is too long to tell from an earlier child's notes"
	TooMany    Reason = "there are too many files or folders"
)

func (r Reason) Error() string { return string(r) }

// A Skip is a file or folder that was left out. The path "." is the whole folder.
type Skip struct {
	Path   string
	Reason Reason
}

// A location is a memory folder's path, parted where the operator's control ends.
type location struct {
	base  string // trusted: links in it are followed
	below string // the agent may have replaced any of it
}

// A tree is an open memory folder and its list of notes.
type tree struct {
	root    *os.Root // nil if there is no folder to read
	paths   []string // in the prompt's order
	skipped []Skip

	dir    string
	stamps stamps // of all that was read

	enter            func(dir string)
	entries, folders int

	isLeftover func(line string) bool // nil if the folder has none
}

// A parsedNote is a note as it was read.
type parsedNote struct {
	front, body string
	modified    time.Time
	whole       bool // or else the middle of the body is missing
}

// openTree lists the notes at l. It calls enter with each directory on the way, before reading it.
func openTree(l location, enter func(dir string)) *tree {
	t := &tree{enter: enter, dir: filepath.Join(l.base, l.below)}
	t.stamps.add(t.dir)
	enter(l.base)
	root, err := os.OpenRoot(l.base)
	dir := l.base
	for name := range strings.SplitSeq(l.below, string(filepath.Separator)) {
		if err != nil {
			break
		}
		parent := root
		if root, err = descend(parent, name); err == nil {
			dir = filepath.Join(dir, name)
			enter(dir)
		}
		parent.Close()
	}
	if err != nil {
		t.skip(".", err)
		return t
	}
	t.root = root
	t.list(root, dir, ".", 0)
	slices.SortFunc(t.paths, comparePaths)
	return t
}

func (t *tree) close() {
	if t.root != nil {
		t.root.Close()
	}
}

// descend opens a directory of parent that is not a link, even one swapped in meanwhile.
func descend(parent *os.Root, name string) (*os.Root, error) {
	seen, err := parent.Lstat(name)
	switch {
	case err != nil:
		return nil, err
	case seen.Mode()&fs.ModeSymlink != 0:
		return nil, IsLink
	case !seen.IsDir():
		return nil, Unreadable
	}
	// The final dot makes the open fail, not wait, if name has become a FIFO.
	child, err := parent.OpenRoot(name + "/.")
	if err != nil {
		return nil, err
	}
	if opened, err := child.Stat("."); err != nil || !os.SameFile(seen, opened) {
		child.Close()
		return nil, IsLink
	}
	return child, nil
}

func (t *tree) list(root *os.Root, dir, rel string, depth int) {
	entries, err := readDir(root, maxEntries-t.entries+1)
	if err != nil {
		t.skip(rel, err)
		return
	}
	if len(entries) > maxEntries-t.entries {
		// Which entries came first is up to the file system, so look for the main notes by name.
		t.skip(rel, TooMany)
		for _, name := range mainNotes {
			t.paths = append(t.paths, path.Join(rel, name+".md"))
		}
		return
	}
	t.entries += len(entries)
	for _, entry := range entries {
		name := path.Join(rel, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.Type()&fs.ModeSymlink != 0:
			t.skip(name, IsLink)
		case entry.IsDir():
			t.listChild(root, filepath.Join(dir, entry.Name()), name, depth+1)
		case !isMarkdown(name):
		case !entry.Type().IsRegular():
			t.skip(name, NotRegular)
		default:
			t.paths = append(t.paths, name)
		}
	}
}

func (t *tree) listChild(parent *os.Root, dir, rel string, depth int) {
	if t.folders++; t.folders > maxFolders || depth > maxDepth {
		t.skip(rel, TooMany)
		return
	}
	t.stamps.add(dir)
	child, err := descend(parent, path.Base(rel))
	if err != nil {
		t.skip(rel, err)
		return
	}
	defer child.Close()
	t.enter(dir)
	t.list(child, dir, rel, depth)
}

// readDir returns at most limit entries, sorted by name.
func readDir(root *os.Root, limit int) ([]fs.DirEntry, error) {
	dir, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(limit)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// skip records why name was left out. What does not exist is not missed.
func (t *tree) skip(name string, err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		reason, known := errors.AsType[Reason](err)
		if !known {
			reason = Unreadable
		}
		t.stamps.unsure = t.stamps.unsure || reason == Unreadable // It may pass by itself.
		t.skipped = append(t.skipped, Skip{name, reason})
	}
}

// read returns a note's text. Of a file longer than twice reach bytes it returns
// that much from each end, joined, and whole is false.
func (t *tree) read(name string, reach int64) (text string, info fs.FileInfo, whole bool, err error) {
	t.stamps.add(filepath.Join(t.dir, name))
	file, err := t.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return "", nil, false, err
	}
	defer file.Close()
	if info, err = file.Stat(); err != nil {
		return "", nil, false, err
	}
	if !info.Mode().IsRegular() {
		return "", nil, false, NotRegular
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
		return "", nil, false, IsLink // its other name may be anywhere
	}
	content := io.LimitReader(file, 2*reach)
	if whole = info.Size() <= 2*reach; !whole {
		content = io.MultiReader(io.LimitReader(file, reach), io.NewSectionReader(file, info.Size()-reach, reach))
	}
	data, err := io.ReadAll(charset.NewReaderFrom(content, unicode.UTF8))
	if err != nil {
		return "", nil, false, err
	}
	if slices.Contains(data, 0) {
		return "", nil, false, NotText
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), info, whole, nil
}

func isMarkdown(name string) bool {
	ext := strings.ToLower(path.Ext(name))
	return ext == ".md" || ext == ".markdown"
}
