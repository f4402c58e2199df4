package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
)

// fill commits n entries whose keys begin with prefix, and returns them.
func fill(t testing.TB, s *Store, prefix byte, n, size int) map[string][]byte {
	t.Helper()
	all, entries := map[string][]byte{}, []Entry{}
	for i := range n {
		key := fmt.Appendf([]byte{prefix}, "%04d", i)
		all[string(key)] = bytes.Repeat(fmt.Appendf(nil, "<%s>", key), size/7)
		entries = append(entries, Entry{Key: key, Value: slices.Clone(all[string(key)])})
	}
	check(t, s.Commit(entries))
	return all
}

func rewrite(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	check(t, os.WriteFile(path, change(content), 0o600))
}

// salvageLacks counts the entries of want that a salvage does not give.
func salvageLacks(t *testing.T, dir string, want map[string][]byte) (lacking int) {
	t.Helper()
	s, _, err := Salvage(dir, func(Entry) bool { return true })
	check(t, err)
	defer s.Close()
	check(t, s.Read(func(v View) error {
		for key, value := range want {
			if got, err := v.Get([]byte(key)); err != nil {
				lacking++
			} else if !bytes.Equal(got, value) {
				t.Errorf("%s was changed", key)
			}
		}
		return nil
	}))
	return lacking
}

func TestAnyByteOfATableCostsASalvageAtMostOneEntry(t *testing.T) {
	dir := t.TempDir()
	s := openAmple(t, dir)
	want := fill(t, s, 'k', 24, 200) // two blocks
	check(t, s.Close())
	path := filepath.Join(dir, "000001.sst")
	intact, err := os.ReadFile(path)
	check(t, err)
	for at := range intact {
		if inValue := bytes.Count(intact[max(at-14, 0):min(at+14, len(intact))], []byte("<k")) >= 3; inValue && at%50 != 0 {
			continue
		}
		rewrite(t, path, func([]byte) []byte { return slices.Concat(intact[:at], []byte{intact[at] ^ 4}, intact[at+1:]) })
		if lacking := salvageLacks(t, dir, want); lacking > 1 {
			t.Errorf("byte %d cost %d entries", at, lacking)
		}
	}
}

func TestACutManifestDoesNotCostATable(t *testing.T) {
	dir := t.TempDir()
	s := openAmple(t, dir)
	want := fill(t, s, 'k', 10, 100)
	check(t, s.Close())
	rewrite(t, filepath.Join(dir, "MANIFEST"), func(b []byte) []byte { return b[:len(b)-1] })
	_, err := Open(dir, func() Room { return AmpleRoom }, func(Entry) bool { return true }, slog.New(slog.DiscardHandler))
	if !errors.Is(err, ErrDamaged) || salvageLacks(t, dir, want) > 0 {
		t.Errorf("the table is gone, or the start said %v", err)
	}
}

func TestATableThatACrashLeftUnlistedIsNoDamage(t *testing.T) {
	dir := t.TempDir()
	s := openAmple(t, dir)
	fill(t, s, 'k', 10, 100)
	before := map[string][]byte{}
	for _, name := range []string{"MANIFEST", "00001.mem"} {
		var err error
		before[name], err = readUsed(filepath.Join(dir, name))
		check(t, err)
	}
	check(t, s.Close())
	for name, content := range before {
		check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	s = openAmple(t, dir)
	defer s.Close()
	check(t, s.Read(func(v View) error {
		_, err := v.Get([]byte("k0009"))
		return err
	}))
}

func TestADamagedTableIsNotCompacted(t *testing.T) {
	dir := t.TempDir()
	for prefix := range byte(5) {
		s := openAmple(t, dir)
		check(t, s.Commit([]Entry{{Key: []byte{'a'}}}))
		fill(t, s, 'k'+prefix, 100, 100)
		check(t, s.Close())
	}
	rewrite(t, filepath.Join(dir, "000001.sst"), func(b []byte) []byte { b[500] ^= 1; return b })
	s := openAmple(t, dir)
	defer s.Close()
	check(t, s.Adjust(false))
	if !s.backlogged() || s.mode != resting || len(s.CheckTables()) != 1 {
		t.Errorf("the mode is %d, and the faults %v", s.mode, s.CheckTables())
	}
}

func TestReopeningLeavesADamagedValueLogWhole(t *testing.T) {
	dir := t.TempDir()
	s := openAmple(t, dir)
	defer s.Close()
	check(t, s.reopen(compacting, 0))
	want := fill(t, s, 'k', 10, 2*bulkValueThreshold)
	log, err := os.OpenFile(filepath.Join(dir, "000002.vlog"), os.O_WRONLY, 0)
	check(t, err)
	_, err = log.WriteAt([]byte{0xff}, 100)
	check(t, errors.Join(err, log.Close(), s.reopen(resting, 0)))
	lost := 0
	check(t, s.Read(func(v View) error {
		for key := range want {
			if _, err := v.Get([]byte(key)); err != nil {
				lost++
			}
		}
		return nil
	}))
	if lost != 1 {
		t.Errorf("one byte cost %d entries", lost)
	}
}

func FuzzReadingFiles(f *testing.F) {
	dir := f.TempDir()
	s := openAmple(f, dir)
	fill(f, s, 'k', 3, 20)
	journal, err := readUsed(filepath.Join(dir, "00001.mem"))
	check(f, errors.Join(err, s.Close()))
	table, err := readUsed(filepath.Join(dir, "000001.sst"))
	check(f, err)
	f.Add(journal)
	f.Add(table)
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, e := range slices.AppendSeq(slices.Collect(logEntries(content)), tableEntries(content)) {
			if !bytes.HasPrefix(content[e.offset:], e.value) {
				t.Errorf("the value at %d is not from there", e.offset)
			}
		}
	})
}

func TestATableThatIsCutWhileItIsReadEndsNothing(t *testing.T) {
	dir := t.TempDir()
	s := openAmple(t, dir)
	fill(t, s, 'k', 24, 200)
	check(t, s.Close())
	path := filepath.Join(dir, "000001.sst")
	err := withTable(path, options.NoVerification, func(opened *table.Table) error {
		check(t, os.Truncate(path, 0)) // as Badger does before it removes one
		return opened.VerifyChecksum()
	})
	if !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
