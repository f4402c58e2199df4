package store

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
)

func TestACommitSyncsTheValueLogJustWhenItWritesThere(t *testing.T) {
	s := openAmple(t, t.TempDir())
	defer s.Close()
	commit := func(size int) error { return s.Commit([]Entry{{[]byte("k"), make([]byte, size-checksumSize)}}) }
	if err := commit(valueThreshold); err != nil {
		t.Fatal(err)
	}

	// msync fails on a range with a hole in it. The hole is far past what is written.
	self, _ := procfs.Self()
	maps, _ := self.ProcMaps()
	page := uintptr(os.Getpagesize())
	for _, m := range maps {
		if m.Pathname == filepath.Join(s.adviser.dir, "000001.vlog") {
			_, _, _ = syscall.Syscall(syscall.SYS_MUNMAP, m.EndAddr-2*page, page, 0)
		}
	}
	written := valueLogUsed(t, s)
	if err := commit(valueThreshold - 1); err != nil || valueLogUsed(t, s) != written {
		t.Errorf("the largest value for the journal alone touched the value log: %v", err)
	}
	if commit(valueThreshold) == nil {
		t.Error("a commit that was not synced succeeded")
	}
}

func valueLogUsed(t *testing.T, s *Store) string {
	content, err := readUsed(filepath.Join(s.dir, "000001.vlog"))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
