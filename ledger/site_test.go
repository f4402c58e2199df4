package ledger

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
)

// A site is a data directory whose clock and faults a test sets.
type site struct {
	*Ledger
	t      testing.TB
	dir    string
	wall   atomic.Int64
	inject atomic.Pointer[func(step string, done bool) error]
}

var (
	january = time.Date(2026, 1, 10, 9, 0, 0, 0, time.UTC)
	admin   = event.Writer{Role: "admin"}
)

func newSite(t testing.TB) *site { return siteAt(t, t.TempDir()).open() }

// siteAt returns a site that is not open yet.
func siteAt(t testing.TB, dir string) *site {
	s := &site{t: t, dir: dir}
	s.wall.Store(january.UnixNano())
	t.Cleanup(s.close)
	return s
}

func (s *site) now() time.Time { return time.Unix(0, s.wall.Load()).UTC() }

func (s *site) wait(d time.Duration) { s.wall.Add(int64(d)) }

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) tryOpen() (err error) {
	s.close()
	s.Ledger, err = Open(s.dir, Options{Now: s.now, fault: func(step string, done bool) error {
		if f := s.inject.Load(); f != nil {
			return (*f)(step, done)
		}
		return nil
	}})
	return err
}

func (s *site) open() *site {
	s.t.Helper()
	s.check(s.tryOpen())
	return s
}

func (s *site) close() {
	if s.Ledger != nil {
		s.check(s.Close())
		s.Ledger = nil
	}
}

func (s *site) try(events ...event.Event) (Result, error) {
	return s.Append(s.t.Context(), Batch{Writer: admin, Events: events})
}

func (s *site) send(events ...event.Event) {
	s.t.Helper()
	_, err := s.try(events...)
	s.check(err)
}

func turn(agent, id, output string) event.Event {
	return event.Event{Type: event.Turn, AgentID: agent, ID: id, Output: output}
}

func credit(agent, turnID, snippet string) event.Event {
	return event.Event{Type: event.Evidence, AgentID: agent, TurnID: turnID, Dim: "safety", ScoreDelta: new(1.0), Snippet: snippet}
}

func identity(agent, child string) event.Event {
	return event.Event{Type: event.Identity, AgentID: agent, Name: "Pip", Child: event.Child{Name: child}}
}

// turns makes n turns, of which every seventh is long enough for Badger's value log.
func turns(agent string, n int) (events []event.Event) {
	for i := range n {
		events = append(events, turn(agent, fmt.Sprint("t", i), fmt.Sprint("answer ", i, strings.Repeat(" and so on", 120*max(i%7-5, 0)))))
	}
	return events
}

// live gives the site three children and 12 records: bo-erased is erased, and January's text has expired.
func (s *site) live() *site {
	s.t.Helper()
	s.send(identity("mia-kept", "Old Name"), turn("mia-kept", "jan", "January's words"), turn("bo-erased", "t", "Bo's words"))
	s.wait(time.Hour)
	s.send(identity("mia-kept", "Standing Name"))
	s.wait(60 * 24 * time.Hour)
	s.send(credit("mia-kept", "mar", "很 好"))
	s.send(turn("mia-kept", "mar", "你想得很\u3000好"))
	s.send(turn("ada-other", "t", "Ada's words"), credit("ada-other", "t", "Ada's"), event.Event{Type: event.Practice, AgentID: "ada-other", Correct: new(0.5)})
	s.erase("bo-erased")
	_, err := s.Expire(s.t.Context(), january.AddDate(0, 1, 0))
	s.check(err)
	return s
}

func (s *site) erase(agent string) audit.Receipt {
	s.t.Helper()
	seq, err := s.Erase(s.t.Context(), agent, admin)
	s.check(err)
	receipt, err := s.Receipt(seq)
	s.check(err)
	return receipt
}

func (s *site) checkpoint() string {
	signed, err := s.Checkpoint()
	s.check(err)
	return signed
}

// export returns an export that has been verified.
func (s *site) export(o ExportOptions) ([]byte, *audit.Report) {
	s.t.Helper()
	var file bytes.Buffer
	s.check(s.Export(s.t.Context(), &file, o))
	report, err := audit.Verify(bytes.NewReader(file.Bytes()), audit.Options{Key: s.VerifierKey()})
	s.check(err)
	return file.Bytes(), report
}

// keyFile returns the path of the agent's one key for a purpose.
func (s *site) keyFile(agent, purpose string) string {
	s.t.Helper()
	found, _ := filepath.Glob(filepath.Join(s.ringsDir(), s.Pseudonym(agent), purpose+"*"))
	if len(found) != 1 {
		s.t.Fatalf("%d keys for %s", len(found), purpose)
	}
	return found[0]
}

// agentsOnDisk returns the ids that the key files yield.
func (s *site) agentsOnDisk() string {
	rings, err := keyring.Pseudonyms(filepath.Join(s.dir, ringsDir))
	s.check(err)
	var ids []string
	for _, p := range rings {
		if ring, err := keyring.Open(filepath.Join(s.dir, ringsDir), p); err == nil {
			ids = append(ids, ring.Agent)
		}
	}
	return strings.Join(ids, " ")
}

// copyOf copies the directory as it is now, which for an open one is what a crash leaves.
// Badger's logs are cut where their content ends, to save the disk.
func (s *site) copyOf() *site {
	s.t.Helper()
	dir := s.t.TempDir()
	s.check(fs.WalkDir(os.DirFS(s.dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return os.MkdirAll(filepath.Join(dir, path), 0o700)
		}
		file, err := os.Open(filepath.Join(s.dir, path))
		if err != nil {
			return err
		}
		defer file.Close()
		content := make([]byte, 1<<20)
		n, _ := file.Read(content)
		return os.WriteFile(filepath.Join(dir, path), content[:min(n, len(bytes.TrimRight(content[:n], "\x00"))+4096)], 0o600)
	}))
	copied := siteAt(s.t, dir)
	copied.wall.Store(s.wall.Load())
	return copied
}

func wantWords(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got error %v, want one with %q", err, word)
		}
	}
}
