package store

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAmple(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir, func() Room { return AmpleRoom }, func(Entry) bool { return false }, slog.New(slog.DiscardHandler))
	check(t, err)
	return s
}

func TestCompactorsRunOnlyWhileTheyHaveWork(t *testing.T) {
	dir := t.TempDir()
	s := openAmple(t, dir)
	expect := func(idle bool, want mode, when string) {
		t.Helper()
		check(t, s.Adjust(idle))
		if s.mode != want || (s.Idle() != nil) != (want == compacting) {
			t.Fatalf("%s the mode is %d, want %d", when, s.mode, want)
		}
	}
	const tables = 5 // Each close leaves one, and five are a backlog.
	for i := range byte(tables) {
		expect(false, resting, "with no work to do")
		check(t, s.Commit([]Entry{{Key: []byte{'a'}}, {Key: []byte{'k', i}}}))
		check(t, s.Close())
		s = openAmple(t, dir)
	}
	check(t, s.Read(func(View) error {
		expect(false, resting, "under a reader")
		return nil
	}))
	expect(false, compacting, "with a backlog")
	for s.backlogged() {
		time.Sleep(5 * time.Millisecond)
	}
	expect(false, compacting, "while commits come")
	expect(true, resting, "once idle")

	found := 0
	check(t, s.Read(func(v View) error {
		for _, err := range v.Entries([]byte{'k'}, nil) {
			check(t, err)
			found++
		}
		return nil
	}))
	if found != tables {
		t.Errorf("found %d entries of %d", found, tables)
	}
	check(t, s.Close())
	if err := s.Read(nil); !errors.Is(err, ErrClosed) {
		t.Errorf("a read after Close: %v", err)
	}
}

func TestAFlippedBitAfterABulkLoadCostsOneEntry(t *testing.T) {
	dir := t.TempDir()
	s := openAmple(t, dir)
	check(t, s.reopen(compacting, 0))
	values := [][]byte{bytes.Repeat([]byte("a"), 2*bulkValueThreshold), bytes.Repeat([]byte("b"), 2*bulkValueThreshold)}
	for _, value := range values {
		check(t, s.Commit([]Entry{{Key: value[:1], Value: value}}))
	}
	check(t, s.Close())

	path := filepath.Join(dir, "000002.vlog")
	content, err := os.ReadFile(path)
	check(t, err)
	content[bytes.Index(content, values[0])+100] ^= 1
	check(t, os.WriteFile(path, content, 0o600))

	s = openAmple(t, dir)
	defer s.Close()
	check(t, s.Read(func(v View) error {
		if _, err := v.Get([]byte("a")); !errors.Is(err, ErrDamaged) {
			t.Errorf("the damaged entry: %v", err)
		}
		_, err := v.Get([]byte("b"))
		return err
	}))
}
