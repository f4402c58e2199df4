package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// Badger repairs as it opens. It cuts the manifest, each journal and the newest value log
// at the first bad entry, and deletes the tables that the manifest then lacks.
// This file lets it do so only where nothing acknowledged can be lost.

// Acknowledged reports whether an entry is known, from outside the store, to be
// of a commit that succeeded. The entry's Value is a pointer if it is large.
type Acknowledged func(Entry) bool

// guard refuses a directory that opening would harm, and leaves it as it is. Any other it makes safe to open.
func guard(o badger.Options, acknowledged Acknowledged) error {
	journals, err := checkJournals(o.Dir, acknowledged)
	if err != nil {
		return err
	}
	if err := checkTables(o, journals); err != nil {
		return err
	}
	if err := removeUseless(o.Dir); err != nil {
		return err
	}
	return closeValueLogs(o)
}

func damagedFile(path, how string) error { return fmt.Errorf("%w: %s %s", ErrDamaged, path, how) }

func checkJournals(dir string, acknowledged Acknowledged) (journals []journal, _ error) {
	paths, err := filesOf(dir, journalExt)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		content, err := readUsed(path)
		if err != nil {
			return nil, err
		}
		if err := checkLogHeader(path, content); err != nil {
			return nil, err
		}
		j := parseJournal(content)
		if !j.mayBeCut(acknowledged) {
			return nil, damagedFile(path, "is broken, and acknowledged records lie at or behind the break")
		}
		journals = append(journals, journal{oldest: j.oldest, newest: j.newest})
	}
	return journals, nil
}

// checkLogHeader wants the id of an encryption key to be 0, as Badger's own error would not name the file.
func checkLogHeader(path string, content []byte) error {
	if len(content) >= logHeaderSize && binary.BigEndian.Uint64(content) != 0 {
		return damagedFile(path, "has a broken header")
	}
	return nil
}

// checkTables opens each table once. Badger does so on goroutines of its own,
// where the panic that a damaged one raises would end the process without naming it.
func checkTables(o badger.Options, journals []journal) error {
	paths, err := filesOf(o.Dir, tableExt)
	if err != nil {
		return err
	}
	manifestPath := filepath.Join(o.Dir, badger.ManifestFilename)
	manifest, err := readManifest(manifestPath, o)
	if errors.Is(err, fs.ErrNotExist) && len(paths) == 0 {
		return nil
	}
	if err != nil {
		return damagedFile(manifestPath, fmt.Sprintf("cannot be read: %.200v", err))
	}
	var listed uint64
	for id := range manifest.Tables {
		path := table.NewFilename(id, o.Dir)
		err := withTable(path, options.NoVerification, func(t *table.Table) error {
			listed = max(listed, t.MaxVersion())
			return nil
		})
		if err != nil {
			return err
		}
	}
	// A crash leaves unlisted tables, but only beside the tables or the journal that they were made from.
	for _, path := range paths {
		id, _ := table.ParseFileID(path)
		if _, ok := manifest.Tables[id]; ok {
			continue
		}
		copied := true
		_ = withTable(path, options.NoVerification, func(t *table.Table) error { // One that does not open was never finished.
			copied = t.MaxVersion() <= listed
			for _, j := range journals {
				copied = copied || j.oldest <= t.MaxVersion() && t.MaxVersion() <= j.newest
			}
			return nil
		})
		if !copied {
			return damagedFile(manifestPath, "has lost its entry for "+filepath.Base(path))
		}
	}
	return nil
}

func readManifest(path string, o badger.Options) (badger.Manifest, error) {
	file, err := os.Open(path)
	if err != nil {
		return badger.Manifest{}, err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, o.ExternalMagicVersion, o)
	return manifest, err
}

// withTable calls f with a table that is mapped only meanwhile. A compaction may
// cut the file to nothing under that map, which is then an error like any other.
func withTable(path string, verify options.ChecksumVerificationMode, f func(*table.Table) error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	mapped, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed")
		}
		if err != nil {
			err = damagedFile(path, fmt.Sprintf("cannot be read: %.200v", strings.SplitN(err.Error(), "\n", 2)[0]))
		}
	}()
	if err != nil {
		return err
	}
	defer func() { _ = mapped.Close(-1) }() // Badger has closed it after some errors.
	t, err := table.OpenTable(mapped, table.Options{Compression: options.None, ChkMode: verify})
	if err != nil {
		return err
	}
	return f(t)
}

// removeUseless clears away files that hold no entry and would block Open: the zero-length logs that
// a crash can leave, and damaged files of Badger's for encryption and for garbage collection, which are not used.
func removeUseless(dir string) error {
	const discardSize = 1 << 20
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		info, infoErr := entry.Info()
		if infoErr != nil {
			continue
		}
		name, useless := entry.Name(), false
		switch ext := filepath.Ext(name); {
		case ext == journalExt, ext == valueLogExt:
			useless = info.Size() == 0
		case name == "DISCARD":
			useless = info.Size() < discardSize
		case name == badger.KeyRegistryFileName:
			_, unreadable := badger.OpenKeyRegistry(badger.KeyRegistryOptions{Dir: dir, ReadOnly: true})
			useless = unreadable != nil
		}
		if useless {
			err = errors.Join(err, os.Remove(filepath.Join(dir, name)))
		}
	}
	return err
}

// closeValueLogs puts an empty value log after the last, since Badger reads through and cuts only the newest.
func closeValueLogs(o badger.Options) error {
	paths, err := filesOf(o.Dir, valueLogExt)
	if err != nil {
		return err
	}
	var used int64
	for _, path := range paths {
		if used, err = closeValueLog(path, o); err != nil {
			return err
		}
	}
	if o.ReadOnly || used <= logHeaderSize {
		return nil
	}
	last, err := strconv.ParseUint(strings.TrimSuffix(filepath.Base(paths[len(paths)-1]), valueLogExt), 10, 32)
	if err != nil {
		return err
	}
	return os.WriteFile(valueLogPath(o.Dir, uint32(last)+1), make([]byte, logHeaderSize), 0o600)
}

// closeValueLog takes off the unused room that a crash leaves, and returns the size that remains.
func closeValueLog(path string, o badger.Options) (int64, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	header := make([]byte, logHeaderSize)
	n, _ := f.Read(header) // A shorter file has no header to check.
	if err := checkLogHeader(path, header[:n]); err != nil {
		return 0, err
	}
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if info.Size() != 2*o.ValueLogFileSize {
		return info.Size(), nil
	}
	used, err := usedSize(f)
	if err != nil {
		return 0, err
	}
	if used <= logHeaderSize+zeroMargin {
		used = logHeaderSize // so that Badger deletes it
	}
	return used, os.Truncate(path, used)
}

func valueLogPath(dir string, number uint32) string {
	return filepath.Join(dir, fmt.Sprintf("%06d%s", number, valueLogExt))
}
