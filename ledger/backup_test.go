package ledger

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/archive"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

func (s *site) backup() []byte {
	s.t.Helper()
	var file bytes.Buffer
	s.check(s.Backup(s.t.Context(), &file, admin))
	return file.Bytes()
}

// restored returns the open site that a backup gives. After an error it checks that nothing is left.
func (s *site) restored(backup []byte, o RestoreOptions) (*site, Restored, error) {
	s.t.Helper()
	fresh := siteAt(s.t, s.t.TempDir())
	fresh.wall.Store(s.wall.Load())
	o.Now = fresh.now
	result, err := Restore(s.t.Context(), fresh.dir, bytes.NewReader(backup), o)
	if err == nil {
		return fresh.open(), result, nil
	}
	if left, _ := os.ReadDir(fresh.dir); len(left) != 1 || left[0].Name() != lockFile {
		s.t.Errorf("a restore that failed with %q left %v", err, left)
	}
	return nil, result, err
}

func TestARestoredLogCitesTheOldOneUnderANewKey(t *testing.T) {
	t.Parallel()
	old := newSite(t).live()
	older := old.checkpoint()
	for range 3 { // more than one piece
		old.send(turns("filler-"+old.Now().Format("05"), 1000)...)
		old.wait(1e9)
	}
	backup := old.backup()
	atBackup := old.checkpoint()
	want, err := old.contentOf()
	old.check(err)
	old.send(turn("mia-kept", "lost", "after the backup"))

	s, result, err := old.restored(backup, RestoreOptions{})
	old.check(err)
	if got, err := s.contentOf(); err != nil || !strings.HasPrefix(got, want) || s.Size() != result.From.Size+1 {
		t.Fatalf("the restored records differ: %v", err)
	}
	if result.Key != s.VerifierKey() || strings.HasPrefix(result.Key, result.From.Origin) || bytes.Contains(backup, []byte("PRIVATE+KEY")) {
		t.Errorf("the old key or origin lives on in %s", result.Key)
	}
	if result, err := s.try(turn("ada-other", "t", "Ada's words")); err != nil || result.Duplicates != 1 {
		t.Errorf("the index was not restored: %+v, %v", result, err)
	}
	s.refusesAsErased("bo-erased")

	again, _, err := s.restored(s.backup(), RestoreOptions{})
	old.check(err)
	if cited, err := again.Restores(); err != nil || len(cited) != 2 || cited[0] != (audit.Restore{Key: old.VerifierKey(), Checkpoint: atBackup}) {
		t.Errorf("after two restores: %v, %v", cited, err)
	}
	file, _ := again.export(ExportOptions{Agent: "mia-kept"})
	since := func(checkpoint string) error {
		_, err := audit.Verify(bytes.NewReader(file), audit.Options{Key: again.VerifierKey(), Since: checkpoint})
		return err
	}
	old.check(errors.Join(since(older), since(atBackup), since(s.checkpoint())))
	wantWords(t, since(old.checkpoint()), "the rest were lost")
	wantWords(t, since(newSite(t).checkpoint()), "neither by this log")

	_, err = Restore(t.Context(), s.dir, bytes.NewReader(backup), RestoreOptions{})
	wantWords(t, err, "not empty")
}

func TestRestoreAppliesReceiptsAgain(t *testing.T) {
	t.Parallel()
	old := newSite(t).live()
	backup := old.backup()
	old.send(turn("latecomer", "t", "words"))
	old.erase("ada-other") // This receipt is mislaid, but the next shows that the id was erased.
	old.check(old.Revive(t.Context(), "ada-other", admin))
	old.send(turn("ada-other", "t", "words"))
	receipts := []audit.Receipt{old.erase("bo-erased"), old.erase("mia-kept"), old.erase("latecomer"), old.erase("ada-other")}

	s, result, err := old.restored(backup, RestoreOptions{Receipts: append(receipts, receipts...)})
	old.check(err)
	for _, agent := range []string{"bo-erased", "mia-kept", "latecomer", "ada-other"} {
		s.refusesAsErased(agent)
	}
	if _, report := s.export(ExportOptions{}); result.Erased != 3 || result.Agents != 0 || report.Erased != 10 {
		t.Errorf("%+v\n%+v", result, report)
	}

	forged := receipts[1]
	forged.Facts = strings.Replace(forged.Facts, "admin", "other", 1)
	_, _, err = old.restored(backup, RestoreOptions{Receipts: []audit.Receipt{forged}})
	wantWords(t, err, "does not say what its record does")
	_, _, err = old.restored(backup, RestoreOptions{Receipts: []audit.Receipt{newSite(t).live().erase("mia-kept")}})
	wantWords(t, err, "another log")
}

func TestNothingIsHalfRestored(t *testing.T) {
	t.Parallel()
	old := newSite(t).live()
	backup := old.backup()
	receipts := []audit.Receipt{old.erase("mia-kept")}
	for n := 0; ; n++ {
		struck := ""
		s, _, err := old.restored(backup, RestoreOptions{Receipts: receipts, fault: failAt(n, &struck)})
		if err == nil {
			s.refusesAsErased("mia-kept")
			s.close()
		}
		if struck == "" {
			old.check(err)
			break
		}
	}

	// What a crash leaves is refused by Open, and cleared by the next restore.
	s := old.copyOf()
	s.check(os.WriteFile(filepath.Join(s.dir, restoringFile), nil, 0o600))
	wantWords(t, s.tryOpen(), "did not finish")
	_, err := Restore(t.Context(), s.dir, bytes.NewReader(backup), RestoreOptions{})
	s.check(err)
	s.open().export(ExportOptions{})
}

func TestADamagedBackupIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t).live()
	backup := s.backup()
	want, _, err := CheckBackup(bytes.NewReader(backup))
	s.check(err)
	end := len(bytes.TrimRight(backup, "\x00"))
	for i := range end {
		if _, _, err := CheckBackup(bytes.NewReader(backup[:i])); err == nil {
			t.Fatalf("cut at %d of %d, and accepted", i, end)
		}
		if backup[i] == 0 { // mostly padding
			continue
		}
		backup[i] ^= 4
		if _, _, err := CheckBackup(bytes.NewReader(backup)); err == nil && backup[i] != ' '^4 {
			t.Fatalf("byte %d was changed, and the backup of %v accepted", i, want)
		}
		backup[i] ^= 4
	}
	_, _, err = s.restored(backup[:end/2], RestoreOptions{})
	wantWords(t, err, "cut short")

	// These have a good SHA-256.
	for words, change := range map[string]func(e *store.Entry) (keep bool){
		"record 5 is missing": func(e *store.Entry) bool { return !bytes.Equal(e.Key, recordKey(5)) },
		"record 5 does not open": func(e *store.Entry) bool {
			if bytes.Equal(e.Key, recordKey(5)) {
				e.Value[len(e.Value)-1] ^= 1
			}
			return true
		},
		"it is damaged": func(e *store.Entry) bool { e.Key = e.Key[:1]; return true },
	} {
		var changed bytes.Buffer
		out := archive.NewWriter(&changed, january)
		of, err := archive.Read(bytes.NewReader(backup), out.Key, func(entries []store.Entry) (err error) {
			for _, e := range entries {
				if e.Value = bytes.Clone(e.Value); change(&e) {
					err = out.Entry(e.Key, e.Value)
				}
			}
			return err
		})
		s.check(errors.Join(err, out.Close(of)))
		_, _, err = s.restored(changed.Bytes(), RestoreOptions{})
		wantWords(t, err, words)
	}
}

func TestABackupWritesOnlyKeyFilesInTheirPlace(t *testing.T) {
	t.Parallel()
	s := siteAt(t, t.TempDir())
	ring := event.Pseudonym{}.String()
	for path, words := range map[string]string{"../x": "such a name", ring + "/../x": "such a name", ring + "/facts": "damaged"} {
		var backup bytes.Buffer
		out := archive.NewWriter(&backup, january)
		s.check(errors.Join(out.Key(path, nil), out.Close(archive.Manifest{})))
		_, _, err := s.restored(backup.Bytes(), RestoreOptions{})
		wantWords(t, err, words)
	}
}

func TestSalvageIsAWayOut(t *testing.T) {
	t.Parallel()
	base := newSite(t).live()
	before := base.checkpoint()
	err := Salvage(t.Context(), base.dir, io.Discard)
	if !errors.Is(err, ErrLocked) {
		t.Errorf("salvaging a directory in use: %v", err)
	}
	for _, c := range []struct {
		lose                   string
		withheld, textWithheld uint64
	}{
		{filepath.Join(base.dir, anchorFile), 0, 0},
		{filepath.Join(base.dir, signerFile), 0, 0},
		{base.keyFile("ada-other", "facts"), 3, 0},
		{base.keyFile("ada-other", "text"), 0, 2},
	} {
		broken := base.copyOf() // as after a crash
		lost := strings.Replace(c.lose, base.dir, broken.dir, 1)
		broken.check(os.Remove(lost))
		var backup bytes.Buffer
		broken.check(Salvage(t.Context(), broken.dir, &backup))
		_, losses, err := CheckBackup(bytes.NewReader(backup.Bytes()))
		if err != nil || len(losses) != 1 || !strings.Contains(losses[0], lost) {
			t.Fatalf("without %s: %q, %v", lost, losses, err)
		}
		if c.withheld+c.textWithheld > 0 {
			if _, _, err := broken.restored(backup.Bytes(), RestoreOptions{}); !errors.Is(err, ErrKeysLost) {
				t.Errorf("without %s, and unasked: %v", lost, err)
			}
		}
		s, _, err := broken.restored(backup.Bytes(), RestoreOptions{AcceptLoss: true})
		broken.check(err)
		s.send(turn("ada-other", "new", "words"))
		s.backup()
		file, _ := s.export(ExportOptions{})
		r, err := audit.Verify(bytes.NewReader(file), audit.Options{Key: s.VerifierKey(), Since: before})
		if err != nil || r.Withheld != c.withheld || r.TextWithheld != c.textWithheld || r.Erased != 1 || r.Expired != 2 {
			t.Errorf("without %s: %+v, %v", lost, r, err)
		}
		s.close()
	}
}

func FuzzCheckBackup(f *testing.F) {
	f.Add(newSite(f).live().backup())
	f.Fuzz(func(t *testing.T, backup []byte) {
		if head, _, err := CheckBackup(bytes.NewReader(backup)); err == nil && head.Size != 13 {
			t.Errorf("accepted a backup of %d records", head.Size)
		}
	})
}
