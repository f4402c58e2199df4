package ledger

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// A reader is a job that takes two turns a round, and commits its cursor with them.
type reader struct {
	*Follower
	seen    []uint64
	failure error
}

func (s *site) reader(skipPast bool) *reader {
	r := new(reader)
	job := Job{Name: "webhook", CursorKind: "webhook", SkipPast: skipPast, Filter: Filter{Kinds: []string{string(event.Turn)}}}
	job.Step = func(ctx context.Context, round *Round) error {
		var seqs []uint64
		for record := range round.Records(ctx) {
			if len(seqs) == 2 {
				break
			}
			seqs = append(seqs, record.Seq)
		}
		if r.failure != nil || seqs == nil {
			return r.failure
		}
		r.seen = append(r.seen, seqs...)
		return round.Commit(ctx, Batch{})
	}
	var err error
	r.Follower, err = s.Follow(s.t.Context(), job)
	s.check(err)
	return r
}

func (r *reader) expect(t *testing.T, failure error, seen ...uint64) {
	t.Helper()
	err := r.catchUp(t.Context())
	if !errors.Is(err, failure) || !errors.Is(r.Err(), failure) || !slices.Equal(r.seen, seen) {
		t.Fatalf("saw %v with %v and health %v, want %v with %v", r.seen, err, r.Err(), seen, failure)
	}
}

func TestAFollowerSeesEachRecordOnceOverFailuresAndRestarts(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	all := turns("mia", 7)
	s.send(all[0])
	s.reader(true) // Its cursor is record 1.
	s.send(all[1:6]...)

	r := s.open().reader(true)
	r.failure = errors.New("down")
	r.expect(t, r.failure)
	r.failure = nil
	r.expect(t, nil, 2, 3, 4, 5, 6)

	last := s.Size()
	s.send(all[6])
	s.open().reader(true).expect(t, nil, last)
}

func TestAFollowerPassesARecordThatCannotBeRead(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.send(turns("mia", 5)...)
	r := s.reader(false)
	s.check(s.store.Commit([]store.Entry{{Key: recordKey(3), Value: []byte("damaged")}}))
	r.expect(t, nil, 0, 1, 2, 4)
	wantWords(t, s.Damage().Err(), "record 3")
}

func TestAFollowerRunsOnACommitAndTriesAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	seen, failures := make(chan uint64), 0
	job := Job{Backoff: backoff.Policy{First: time.Millisecond}}
	job.Step = func(ctx context.Context, round *Round) error {
		for record := range round.Records(ctx) {
			if failures++; failures < 3 {
				return errors.New("down")
			}
			seen <- record.Seq
		}
		return nil
	}
	f, err := s.Follow(t.Context(), job)
	s.check(err)
	go f.Run(t.Context())
	for want, e := range turns("mia", 3) {
		s.send(e)
		if got := <-seen; got != uint64(want) {
			t.Fatalf("saw record %d, want %d", got, want)
		}
	}
}
