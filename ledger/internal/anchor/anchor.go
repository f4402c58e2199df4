// Package anchor keeps the ledger's size and root in a small file outside
// Badger, because a chain cannot show that its own tail was cut.
package anchor

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/mod/sumdb/tlog"
)

// The content has one length and fits in a sector, so it is replaced in place and never torn.
const format = "%020d %s\n"

// A File is an open anchor.
type File struct {
	f    *os.File
	size uint64
}

// Content returns what an anchor file holds for the given head.
func Content(size uint64, root tlog.Hash) []byte { return fmt.Appendf(nil, format, size, root) }

// Read returns the head that the anchor at path holds.
func Read(path string) (size uint64, root tlog.Hash, err error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, root, err
	}
	var encoded string
	if _, err = fmt.Sscanf(string(content), "%d %s\n", &size, &encoded); err == nil {
		root, err = tlog.ParseHash(encoded)
	}
	if err != nil {
		return 0, root, fmt.Errorf("%s does not hold a size and a root", path)
	}
	return size, root, nil
}

// Open opens for writing the anchor at path, which holds the given size.
func Open(path string, size uint64) (*File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	return &File{f: f, size: size}, nil
}

// Advance replaces the head with a later one. It survives the process at once, and the machine after [File.Sync].
func (a *File) Advance(size uint64, root tlog.Hash) error {
	if size == a.size {
		return nil
	}
	a.size = size
	_, err := a.f.WriteAt(Content(size, root), 0)
	return err
}

// Sync puts the last head written on disk.
func (a *File) Sync() error { return a.f.Sync() }

// Close syncs and closes the file.
func (a *File) Close() error { return errors.Join(a.f.Sync(), a.f.Close()) }
