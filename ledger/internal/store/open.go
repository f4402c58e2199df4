package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/ristretto/v2/z"
)

// Open opens the database in dir, and creates it if need be. It asks room before
// Badger may write. With [NoRoom] it opens for reading only.
func Open(dir string, room func() Room, log *slog.Logger) (*Store, error) {
	s := &Store{dir: dir, room: room, log: &badgerLog{log: log}}
	s.noViews.L = &s.mu
	m := resting
	if room() == NoRoom {
		if _, err := os.Stat(filepath.Join(dir, badger.ManifestFilename)); err != nil {
			return nil, fmt.Errorf("%w: the disk is nearly full", ErrUnavailable)
		}
		m = readOnly
	}
	if err := s.open(m); err != nil {
		return nil, err
	}
	s.setHeadroom()
	return s, nil
}

func (s *Store) open(m mode) (err error) {
	o := settings(s.dir, m).WithLogger(s.log)
	if err := removeEmptyLogs(s.dir); err != nil {
		return err
	}
	if err := checkTables(o); err != nil {
		return err
	}
	opener := openBadger
	if m == readOnly {
		opener = openReadOnly
	}
	s.mode, s.adviser = m, newAdviser(s.dir)
	s.db, err = opener(o)
	return err
}

// openReadOnly allows for a crash. Badger will then not read a write-ahead log
// until its unused end is cut off, and only its refusal says where that end begins.
func openReadOnly(o badger.Options) (*badger.DB, error) {
	if err := trimLogs(o.Dir); err != nil {
		return nil, err
	}
	needsCut := regexp.MustCompile(`(?s)opening fid: (\d+).*end offset: (\d+) < size`)
	for {
		db, err := openBadger(o)
		if err == nil {
			return db, nil
		}
		found := needsCut.FindStringSubmatch(err.Error())
		if found == nil {
			return nil, err
		}
		end, _ := strconv.ParseInt(found[2], 10, 64)
		if err := os.Truncate(filepath.Join(o.Dir, fmt.Sprintf("%05s.mem", found[1])), end); err != nil {
			return nil, err
		}
	}
}

func settings(dir string, m mode) badger.Options {
	o := badger.DefaultOptions(dir).
		WithReadOnly(m == readOnly).
		WithSyncWrites(true).
		WithDetectConflicts(false).
		WithMemTableSize(memtableSize).
		WithNumMemtables(2).
		WithValueThreshold(valueThreshold).
		WithValueLogFileSize(64 << 20).
		WithNumCompactors(2).
		// A table's builder takes a buffer of twice its size, and Badger pools eight, each as large
		// as it ever grew. At this size, on every level, one also fits a memtable's flush under load.
		WithBaseTableSize(4 << 20).
		WithCompression(options.None). // Ciphertext and hashes do not compress.
		WithBlockCacheSize(0).
		WithMetricsEnabled(false)
	o.TableSizeMultiplier = 1
	if m == compacting {
		o.ValueThreshold = bulkValueThreshold
	} else {
		o.NumCompactors, o.NumLevelZeroTablesStall = 0, math.MaxInt32 // A write would wait for them for ever.
	}
	return o
}

func openBadger(o badger.Options) (_ *badger.DB, err error) {
	defer catch(&err)
	db, err := badger.Open(o)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", o.Dir, err)
	}
	return db, nil
}

// removeEmptyLogs clears away the zero-length files that a crash can leave, which hold nothing and block Open.
func removeEmptyLogs(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if ext := filepath.Ext(entry.Name()); ext != ".mem" && ext != ".vlog" && entry.Name() != "DISCARD" {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Size() == 0 {
			if err := os.Remove(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

// trimLogs cuts the holes off the write-ahead logs, since on a full tmpfs even reading one through a memory map is a fault.
func trimLogs(dir string) error {
	const margin = 20 // a log's header, or a checksum, may end in zeros
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) == ".mem" {
			content, readErr := os.ReadFile(path)
			if end := len(bytes.TrimRight(content, "\x00")) + margin; readErr == nil && end < len(content) {
				readErr = os.Truncate(path, int64(end))
			}
			err = errors.Join(err, readErr)
		}
	}
	return err
}

// checkTables opens each table once. Badger does so on goroutines of its own,
// where the panic that a damaged one raises would end the process without naming it.
func checkTables(o badger.Options) (err error) {
	path := filepath.Join(o.Dir, badger.ManifestFilename)
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Badger would start afresh, and delete the tables.
		if entries, _ := fs.Glob(os.DirFS(o.Dir), "*.sst"); len(entries) > 0 {
			return fmt.Errorf("%w: %s is missing", ErrDamaged, path)
		}
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	manifest, _, err := badger.ReplayManifestFile(file, o.ExternalMagicVersion, o)
	for id := range manifest.Tables {
		if err == nil {
			path = table.NewFilename(id, o.Dir)
			err = checkTable(path)
		}
	}
	if err != nil {
		return fmt.Errorf("%w: %s cannot be read: %.200w", ErrDamaged, path, err)
	}
	return nil
}

func checkTable(path string) (err error) {
	mapped, err := z.OpenMmapFile(path, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	defer func() {
		if recover() != nil {
			err = errors.New("its index is malformed")
		}
		_ = mapped.Close(-1) // Badger has closed it after some errors.
	}()
	_, err = table.OpenTable(mapped, table.Options{Compression: options.None})
	return err
}
