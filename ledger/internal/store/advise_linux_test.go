package store

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
)

func TestReadAheadIsOffForTheLogsBeingWritten(t *testing.T) {
	s := openAmple(t, filepath.Join(t.TempDir(), "a ledger"))
	defer s.Close()
	// The kernel marks a map that has MADV_RANDOM with the flag rr.
	flags := regexp.MustCompile(regexp.QuoteMeta(s.adviser.dir) + `/(\S+)\n(?:[A-Z].*\n)*?VmFlags:.* rr `)
	commit := func(batches int, want ...string) {
		t.Helper()
		for range batches {
			entries := make([]Entry, 2000)
			for i := range entries {
				entries[i] = Entry{[]byte{'k', byte(i >> 8), byte(i)}, make([]byte, 1000)}
			}
			if err := s.Commit(entries); err != nil {
				t.Fatal(err)
			}
		}
		maps, err := os.ReadFile("/proc/self/smaps")
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, found := range flags.FindAllSubmatch(maps, -1) {
			got = append(got, string(found[1]))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("read-ahead is off for %v, want %v", got, want)
		}
	}
	commit(1, "000001.vlog", "00001.mem")
	commit(11, "000001.vlog", "00002.mem") // more than a memtable holds
}
