package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/teachclaw/substrate/ledger/internal/store"
)

// Badger writes through a memory map, and so cannot survive meeting a full disk.
// Below the reserve, ordinary writes are refused. Vital ones, such as an erasure
// or the record of a read, go on down to the floor. Below the floor Badger is
// opened for reading only, and closed without writing out its memory.

// DefaultMinFree is the disk space kept in reserve for Badger's compactions.
const DefaultMinFree = 128 << 20

func (l *Ledger) floor() uint64 { return min(l.options.MinFree/2, DefaultMinFree/4) }

// Disk tells how much room a ledger takes and has.
type Disk struct {
	Used    uint64 `json:"used_bytes"`    // by the whole data directory
	Free    uint64 `json:"free_bytes"`    // on its file system
	Reserve uint64 `json:"reserve_bytes"` // writes are refused while Free is below this
}

// Disk measures the data directory, by walking it.
func (l *Ledger) Disk() (Disk, error) {
	free, err := freeSpace(l.dir)
	disk := Disk{Free: free, Reserve: l.options.MinFree}
	walkErr := filepath.WalkDir(l.dir, func(path string, _ fs.DirEntry, _ error) error {
		var stat syscall.Stat_t
		if syscall.Lstat(path, &stat) == nil { // Compaction removes files as we walk.
			disk.Used += uint64(stat.Blocks) * 512 // Badger's logs are sparse, so count blocks.
		}
		return nil
	})
	return disk, errors.Join(err, walkErr)
}

func (l *Ledger) checkSpace(vital bool) error {
	least := l.options.MinFree
	if vital {
		least = l.floor()
	}
	err := l.step("check space", func() error {
		free, err := freeSpace(l.dir)
		if err == nil && free < least {
			err = fmt.Errorf("the disk is nearly full: %d MiB free, and %d MiB are kept in reserve", free>>20, l.options.MinFree>>20)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

func (l *Ledger) room() store.Room {
	free, err := freeSpace(l.dir)
	switch {
	case err == nil && free < l.floor():
		return store.NoRoom
	case free < l.options.MinFree:
		return store.LittleRoom
	}
	return store.AmpleRoom
}

func freeSpace(dir string) (uint64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(dir, &stat)
	return stat.Bavail * uint64(stat.Bsize), err
}
