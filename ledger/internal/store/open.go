package store

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
)

// Open opens the database in dir, and creates it if need be. It asks room before
// Badger may write. With [NoRoom] it opens for reading only.
// It returns [ErrDamaged], and changes nothing, if opening would lose an acknowledged entry.
func Open(dir string, room func() Room, acknowledged Acknowledged, log *slog.Logger) (*Store, error) {
	s := &Store{dir: dir, room: room, acknowledged: acknowledged, log: &badgerLog{log: log}}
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
	return s, nil
}

func (s *Store) open(m mode) (err error) {
	o := settings(s.dir, m).WithLogger(s.log)
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := guard(o, s.acknowledged); err != nil {
		return err
	}
	opener := openBadger
	if m == readOnly {
		opener = openReadOnly
	}
	s.mode, s.adviser = m, newAdviser(s.dir)
	if s.db, err = opener(o); err != nil {
		return err
	}
	s.values = newValueSync(s.db)
	return nil
}

// openReadOnly allows for a crash. Badger will then not read a write-ahead log
// until its unused end is cut off, and only its refusal says where that end begins.
func openReadOnly(o badger.Options) (*badger.DB, error) {
	if err := trimJournals(o.Dir); err != nil {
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
		WithVerifyValueChecksum(true). // Without it, a damaged header leaves a lock held, and Close never returns.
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

// trimJournals cuts the holes off the journals, since on a full tmpfs even reading one through a memory map is a fault.
func trimJournals(dir string) error {
	paths, err := filesOf(dir, journalExt)
	for _, path := range paths {
		content, readErr := readUsed(path)
		if readErr == nil {
			readErr = os.Truncate(path, int64(len(content)))
		}
		err = errors.Join(err, readErr)
	}
	return err
}
