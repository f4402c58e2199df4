package ledger

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

func (s *site) refusesAsErased(agent string) {
	s.t.Helper()
	for _, e := range []event.Event{turn(agent, "t", "again"), identity(agent, "Again")} {
		_, err := s.try(e)
		if refusal, ok := errors.AsType[*event.Error](err); !ok || refusal.Code != event.CodeErased {
			s.t.Errorf("a %s for the erased %s: %v", e.Type, agent, err)
		}
	}
	if strings.Contains(s.agentsOnDisk(), agent) {
		s.t.Errorf("a key file still yields %s", agent)
	}
}

func TestAnErasedIDStaysRefusedUntilItIsRevived(t *testing.T) {
	t.Parallel()
	s := newSite(t).live().open()
	s.refusesAsErased("bo-erased")
	if _, err := s.Read(2); !errors.Is(err, ErrErased) {
		t.Errorf("reading an erased record: %v", err)
	}
	size, receipt := s.Size(), s.erase("bo-erased")
	if _, _, err := receipt.Check(s.VerifierKey()); err != nil || receipt.Seq != 10 || s.Size() != size {
		t.Errorf("erasing again gave record %d, %v", receipt.Seq, err)
	}
	if _, err := s.Erase(t.Context(), "nobody", admin); !errors.Is(err, ErrNotFound) || !errors.Is(s.Revive(t.Context(), "mia-kept", admin), ErrNotFound) {
		t.Error("an unknown id was erased, or a living one revived")
	}

	s.check(s.Revive(t.Context(), "bo-erased", admin))
	s.open().send(turn("bo-erased", "t", "other words under an old id"))
	if s.Pseudonym("bo-erased") == receipt.Pseudonym {
		t.Error("the revived id has its old pseudonym")
	}
	s.erase("bo-erased")
	s.open().refusesAsErased("bo-erased")
	if _, report := s.export(ExportOptions{}); report.Erased != 2 {
		t.Errorf("%d records erased, want 2", report.Erased)
	}
}

func TestErasureRacesWithWritesAndReads(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.send(turn("bo-erased", "first", "words"))
	var racers sync.WaitGroup
	for _, e := range turns("bo-erased", 40) {
		racers.Go(func() {
			_, _ = s.try(e)
			if _, err := s.Read(0); err != nil && !errors.Is(err, ErrErased) {
				t.Errorf("a read during the erasure: %v", err)
			}
			if !strings.HasSuffix(e.ID, "5") {
				return
			}
			if _, err := s.Erase(t.Context(), "bo-erased", admin); err != nil {
				t.Errorf("one of several erasures: %v", err)
			}
		})
	}
	racers.Wait()
	s.refusesAsErased("bo-erased")
	if _, report := s.export(ExportOptions{}); report.Erased != report.Records-2 {
		t.Errorf("a record escaped the erasure: %+v", report)
	}
}

func TestExpiryKeepsFactsAndTheStandingIdentity(t *testing.T) {
	t.Parallel()
	s := newSite(t).live()
	for range 2 {
		for seq, wantExpired := range map[uint64]bool{0: true, 1: true, 3: false, 5: false} {
			r, err := s.Read(seq)
			if err != nil || r.TextExpired != wantExpired || (r.Text == nil) != wantExpired || r.Event.AgentID != "mia-kept" {
				t.Errorf("record %d: %+v, %v", seq, r, err)
			}
		}
		s.open()
	}
	keys, _ := os.ReadDir(filepath.Dir(s.keyFile("mia-kept", "text-2026-03")))
	size := s.Size()
	if destroyed, err := s.Expire(t.Context(), january.AddDate(0, 1, 0)); len(keys) != 3 || destroyed != 0 || err != nil || s.Size() != size {
		t.Errorf("keys %v; expiring again destroyed %d and wrote %d records: %v", keys, destroyed, s.Size()-size, err)
	}
	if result, err := s.try(turn("mia-kept", "jan", "January's words")); err != nil || result.Duplicates != 1 {
		t.Errorf("an expired turn sent again: %+v, %v", result, err)
	}

	// Once it is replaced, the identity that stood is as old as any.
	s.send(identity("mia-kept", "Newer Name"))
	if destroyed, err := s.Expire(t.Context(), january.AddDate(0, 1, 0)); destroyed != 1 || err != nil {
		t.Errorf("destroyed %d keys: %v", destroyed, err)
	}
	if _, report := s.export(ExportOptions{}); report.Expired != 3 {
		t.Errorf("%d records expired, want 3", report.Expired)
	}
}

func TestAClockThatStepsBack(t *testing.T) {
	t.Parallel()
	s := newSite(t).live()
	before := s.Now()
	s.wait(-10 * time.Minute)
	s.open().send(turn("mia-kept", "held", "words"))
	if r, _ := s.Read(s.Size() - 1); !r.Recorded.Equal(before) {
		t.Errorf("after a small step back, recorded at %v, want %v", r.Recorded, before)
	}

	// Far back, into the month that has expired.
	s.wall.Store(january.UnixNano())
	s.send(turn("mia-kept", "back", "new words"))
	if r, err := s.open().Read(s.Size() - 1); err != nil || r.Event.Output != "new words" || !r.Recorded.Equal(january) {
		t.Errorf("after a long step back: %+v, %v", r, err)
	}
	s.export(ExportOptions{})
}

func TestAnAgentIsErasedWithoutItsKey(t *testing.T) {
	t.Parallel()
	base := newSite(t).live()
	key, pseudonym := base.keyFile("ada-other", "facts"), base.Pseudonym("ada-other")
	ada, _ := base.Agent("ada-other")
	base.check(base.store.Commit([]store.Entry{{Key: rosterKey(ada.Pseudonym)}})) // as format 1 has it
	base.open()
	for _, c := range []struct {
		id           string
		startedAgain bool
	}{{id: "ada-other"}, {id: "ada-other", startedAgain: true}, {id: pseudonym}} {
		s := base.copyOf()
		path := strings.Replace(key, base.dir, s.dir, 1)
		s.check(os.Remove(path))
		if s.open(); c.startedAgain {
			s.send(turn("ada-other", "new", "words"))
		}
		s.erase(c.id)
		if _, err := os.Stat(filepath.Dir(path)); !errors.Is(err, os.ErrNotExist) || s.Damage().Err() != nil {
			t.Errorf("%+v: its other keys: %v; damage: %v", c, err, s.Damage().Err())
		}
		s.open().refusesAsErased(c.id)
		s.export(ExportOptions{})
	}
}

func TestWordsDatedAheadExpireOnTime(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	// wantExpired sets the clock, and expires with a retention of two months.
	wantExpired := func(months int, want ...uint64) {
		t.Helper()
		s.wall.Store(january.AddDate(0, months, 0).UnixNano())
		s.check(s.trust(s.now()))
		_, err := s.open().Expire(t.Context(), january.AddDate(0, months-2, 0))
		s.check(err)
		var expired []uint64
		for r, err := range s.Records(t.Context(), 0, s.Size(), Filter{Text: true}) {
			if s.check(err); r.TextExpired {
				expired = append(expired, r.Seq)
			}
		}
		if _, report := s.export(ExportOptions{}); !slices.Equal(expired, want) || report.Expired != uint64(len(want)) {
			t.Errorf("after %d months %v have expired, want %v", months, expired, want)
		}
	}
	s.wall.Store(january.AddDate(0, 2, 0).UnixNano())
	s.send(turn("mia-kept", "ahead", "January's words, dated in March"))
	wantExpired(0)
	wantExpired(2)
	s.send(turn("mia-kept", "march", "March's words"))
	march := s.Size() - 1
	wantExpired(3, 0)
	if keys, _ := filepath.Glob(filepath.Join(s.ringsDir(), "*", "text-*")); len(keys) != 1 {
		t.Errorf("keys left: %v", keys)
	}
	wantExpired(5, 0, march)

	// A clock that is wrongly behind, and trusted, shortens no term.
	s.send(turn("mia-kept", "june", "June's words"))
	wantExpired(-60, 0, march)
	s.wall.Store(january.AddDate(0, 5, 0).UnixNano())
	s.check(s.ConfirmDate(t.Context(), admin))
	wantExpired(6, 0, march)
}
