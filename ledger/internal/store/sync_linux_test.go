package store

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/prometheus/procfs"
)

func TestACommitFailsIfTheValueLogCannotBeSynced(t *testing.T) {
	s := openAmple(t, t.TempDir())
	defer s.Close()
	commit := func() error { return s.Commit([]Entry{{[]byte("k"), make([]byte, 2*valueThreshold)}}) }
	if err := commit(); err != nil {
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
	if commit() == nil {
		t.Error("a commit that was not synced succeeded")
	}
}
