package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/ledger/event"
)

var errInjected = errors.New("injected")

// failAt returns a fault that strikes at the nth hook, and notes which that was.
func failAt(n int, struck *string) func(string, bool) error {
	return func(step string, done bool) error {
		if n--; n != -1 {
			return nil
		}
		*struck = fmt.Sprintf("%s (done: %v)", step, done)
		return errInjected
	}
}

func TestAFailureBeforeAndAfterEachStorageStep(t *testing.T) {
	t.Parallel()
	base := newSite(t)
	base.send(identity("mia-kept", "Old"), turn("mia-kept", "jan", "words"), turn("bo-erased", "t", "words"))
	base.wait(january.AddDate(0, 2, 0).Sub(january))
	base.send(identity("mia-kept", "New"))
	oldKeys := []string{base.keyFile("mia-kept", "text-2026-01"), base.keyFile("mia-kept", "identity-0")}
	base.close()

	for name, c := range map[string]struct {
		do      func(*site) error
		records uint64
		holds   func(s *site, happened bool) bool
	}{
		"append": {
			func(s *site) error {
				_, err := s.try(turn("newcomer", "1", "a"), turn("mia-kept", "2", "b"), turn("newcomer", "3", "c"))
				return err
			}, 3,
			func(s *site, happened bool) bool { return strings.Contains(s.agentsOnDisk(), "newcomer") == happened },
		},
		"erase": {
			func(s *site) error { _, err := s.Erase(s.t.Context(), "bo-erased", admin); return err }, 1,
			func(s *site, happened bool) bool { return strings.Contains(s.agentsOnDisk(), "bo-erased") != happened },
		},
		"expire": {
			func(s *site) error { _, err := s.Expire(s.t.Context(), january.AddDate(0, 1, 0)); return err }, 1,
			func(s *site, happened bool) bool {
				for _, key := range oldKeys {
					if _, err := os.Stat(strings.Replace(key, base.dir, s.dir, 1)); (err != nil) != happened {
						return false
					}
				}
				return true
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for n := 0; ; n++ {
				s, struck := siteAt(t, base.copyOf().dir), ""
				s.wall.Store(base.wall.Load())
				size := s.open().Size()
				s.inject.Store(new(failAt(n, &struck)))
				err := c.do(s)
				if s.inject.Store(nil); struck == "" {
					if n < 8 {
						t.Errorf("only %d hooks were reached", n)
					}
					return
				}
				if strings.HasPrefix(struck, "commit") || strings.HasPrefix(struck, "anchor") {
					if _, err := s.try(turn("mia-kept", "more", "d")); !errors.Is(err, ErrUnavailable) || s.Size() != size {
						t.Errorf("%s: the writer went on after an unknown outcome: %v", struck, err)
					}
				}
				added := s.open().Size() - size
				if added != c.records && (added != 0 || err == nil) || !c.holds(s, added != 0) {
					t.Errorf("%s: answered %v, and after a restart has %d new records and keys for %q", struck, err, added, s.agentsOnDisk())
				}
				if s.check(c.do(s)); s.Size()-size != c.records || !c.holds(s, true) {
					t.Errorf("%s: trying again left %d new records", struck, s.Size()-size)
				}
				s.export(ExportOptions{})
				s.close()
			}
		})
	}
}

func TestAFailedCommitLeavesNoKeyFileWithAnID(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.inject.Store(new(failAt(3, new(string)))) // after the keys are written
	if _, err := s.try(turn("newcomer", "t", "words")); !errors.Is(err, ErrUnavailable) || s.agentsOnDisk() != "" {
		t.Errorf("%v, with keys for %q", err, s.agentsOnDisk())
	}
	s.send(turn("newcomer", "t", "words"))
}

func TestBelowTheReserveOnlyVitalRecordsAreWritten(t *testing.T) {
	t.Parallel()
	s := newSite(t).live()
	s.close()
	var err error
	s.Ledger, err = Open(s.dir, Options{MinFree: math.MaxUint64})
	s.check(err)
	if _, err := s.try(turn("newcomer", "t", "words")); !errors.Is(err, ErrUnavailable) || !errors.Is(s.Err(), ErrUnavailable) {
		t.Errorf("a write: %v", err)
	}
	if result, err := s.try(turn("ada-other", "t", "Ada's words")); err != nil || result.Duplicates != 1 {
		t.Errorf("a duplicate needs no room: %+v, %v", result, err)
	}
	s.check(s.RecordRead(t.Context(), "mia-kept", admin, nil))
	s.erase("ada-other")
	if _, report := s.export(ExportOptions{}); report.Records != 15 {
		t.Errorf("%d records, want 15", report.Records)
	}
}

func TestZeroLengthBadgerFiles(t *testing.T) {
	t.Parallel()
	s := newSite(t).live().copyOf()
	for _, name := range []string{"00009.mem", "000009.vlog", "000009.sst", "DISCARD", "MANIFEST-REWRITE"} {
		s.check(os.WriteFile(filepath.Join(s.dir, storeDir, name), nil, 0o600))
	}
	if _, report := s.open().export(ExportOptions{}); report.Records != 13 {
		t.Errorf("%d records, want 13", report.Records)
	}
}

// contentOf returns all that the ledger serves, by scanning and by looking up.
func (s *site) contentOf() (string, error) {
	var all bytes.Buffer
	for r, err := range s.Records(s.t.Context(), 0, s.Size(), Filter{Text: true}) {
		if err != nil {
			return all.String(), err
		}
		again, err := s.Read(r.Seq)
		fmt.Fprintln(&all, r.Seq, r.Agent, string(r.Facts), string(r.Text), string(again.Facts), string(again.Text))
		if err != nil {
			return all.String(), err
		}
	}
	return all.String(), nil
}

func TestALostFileIsNamedAndNotTakenForAnErasure(t *testing.T) {
	t.Parallel()
	base := newSite(t).live()
	relative := func(path string) string { return strings.TrimPrefix(path, base.dir+"/") }
	facts, text := relative(base.keyFile("mia-kept", "facts")), relative(base.keyFile("mia-kept", "text"))
	own := filepath.Join(ringsDir, event.Pseudonym{}.String(), "facts")
	base.close()
	for _, name := range []string{facts, text, own, signerFile, anchorFile} {
		for _, spoil := range []func(path string) error{os.Remove, func(path string) error { return os.Truncate(path, 20) }} {
			s := base.copyOf()
			s.check(spoil(filepath.Join(s.dir, name)))
			err := s.tryOpen()
			if name == text || name == facts {
				s.check(err)
				s.backup()
				err = s.Damage().Err()
			}
			if wantWords(t, err, name); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s: %v is not ErrDamaged", name, err)
			}

			content, err := os.ReadFile(filepath.Join(base.dir, name))
			s.check(errors.Join(err, os.WriteFile(filepath.Join(s.dir, name), content, 0o600)))
			if _, report := s.open().export(ExportOptions{}); report.Erased != 1 || report.Expired != 2 || report.Withheld+report.TextWithheld != 0 {
				t.Errorf("with %s back: %+v", name, report)
			}
			s.close()
		}
	}
}

func TestANewerDataFormatIsRefusedByName(t *testing.T) {
	t.Parallel()
	s := siteAt(t, t.TempDir())
	s.check(os.WriteFile(filepath.Join(s.dir, formatFile), []byte("substrate-data 3\n"), 0o600))
	wantWords(t, s.tryOpen(), "format 3")
}
