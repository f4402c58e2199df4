package ledger

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// maxExpiredIdentities keeps an expiry within one commit. The next takes the rest.
const maxExpiredIdentities = 5000

// expiry is the newest expire record.
type expiry struct {
	seq    uint64
	before time.Time
}

// Expire destroys the text recorded in calendar months (UTC) that ended by the
// given time, except each agent's standing identity. Facts stay.
// It records the expiry first, and only if there is something to destroy.
// It returns the number of keys destroyed. If a crash comes between the two steps, the next [Open] finishes.
func (l *Ledger) Expire(ctx context.Context, by time.Time) (destroyed int, err error) {
	before := startOfMonth(by)
	if before.After(l.Now()) {
		return 0, errors.New("cannot expire the text of the current month")
	}
	for more := true; more && err == nil; {
		err = l.control(ctx, func(s *stage) (err error) {
			more, err = s.expire(before)
			return err
		})
	}
	if err != nil {
		return 0, err
	}
	return l.destroyExpired()
}

// expire stages an expire record if any key is due, and reports whether another must follow.
func (s *stage) expire(before time.Time) (more bool, err error) {
	l := s.l
	facts, due := event.Expiry{Before: before}, false
	var covered time.Time
	if last := l.expiry.Load(); last != nil {
		if covered = last.before; covered.After(before) {
			facts.Before = covered
		}
	}
	for _, ring := range l.agents.All() {
		names, err := ring.Names()
		if err != nil {
			return false, err
		}
		due = due || slices.ContainsFunc(names, func(name string) bool {
			month, ok := monthOfKey(name)
			return ok && month.Before(facts.Before) && !month.Before(covered)
		})
		if err := s.expireIdentities(ring, &facts); err != nil {
			return false, err
		}
	}
	if !due && facts.Identities == nil {
		return false, nil
	}
	slices.Sort(facts.Identities)
	now := &expiry{s.next(), facts.Before}
	s.published = func() { l.expiry.Store(now) }
	s.setTopic(noteTopic(l.system, event.KindExpire, ""), topic{record: now.seq + 1})
	return len(facts.Identities) == maxExpiredIdentities, s.addOwn(event.KindExpire, event.Pseudonym{}, facts)
}

// expireIdentities adds to facts the ring's old identities that neither stand nor are yet to.
func (s *stage) expireIdentities(ring *keyring.Ring, facts *event.Expiry) error {
	standing, err := s.identity(ring, s.now)
	hasStanding := err == nil
	if errors.Is(err, ErrDamaged) {
		return nil // Which one stands is not known, so all are kept.
	}
	if !hasStanding && !errors.Is(err, ErrNotFound) {
		return err
	}
	identities, err := s.identities(ring)
	if err != nil {
		return err
	}
	for _, r := range identities {
		keep := hasStanding && r.Seq == standing.Seq || r.Event.Time.After(s.now) || !r.Recorded.Before(facts.Before)
		if !r.TextExpired && !keep && len(facts.Identities) < maxExpiredIdentities {
			facts.Identities = append(facts.Identities, r.Seq)
			s.entries = append(s.entries, store.Entry{Key: identityKey(ring.Pseudonym, r.Seq), Value: binary.BigEndian.AppendUint64(nil, s.next())})
		}
	}
	return nil
}

// destroyExpired destroys the keys that expire records cover, and counts them.
func (l *Ledger) destroyExpired() (destroyed int, err error) {
	last := l.expiry.Load()
	if last == nil {
		return 0, nil
	}
	l.destroying.Lock()
	defer l.destroying.Unlock()
	err = l.read(func(v *view) error {
		for _, ring := range l.agents.All() {
			names, err := ring.Names()
			if err != nil {
				return err
			}
			for _, name := range names {
				if !v.covers(last, ring, name) {
					continue
				}
				if err := l.step("destroy keys", func() error { return ring.Destroy(name) }); err != nil {
					return err
				}
				destroyed++
			}
		}
		return nil
	})
	return destroyed, err
}

func (v *view) covers(last *expiry, ring *keyring.Ring, keyName string) bool {
	if seq, ok := identityOfKey(keyName); ok {
		by := v.identityExpiredBy(ring.Pseudonym, seq)
		return by != 0 && by <= last.seq
	}
	month, ok := monthOfKey(keyName)
	return ok && month.Before(last.before)
}

// expiredBy returns the seq of the record that expired a text, or 0. That is
// decided by records alone, so a key that is merely missing is never taken for expired.
func (v *view) expiredBy(lf leaf.Leaf, keyName string) uint64 {
	last := v.l.expiry.Load()
	if last == nil || lf.Pseudonym == (event.Pseudonym{}) || !lf.Recorded.Before(last.before) {
		return 0
	}
	month, monthly := monthOfKey(keyName)
	switch {
	case !monthly:
		return v.identityExpiredBy(lf.Pseudonym, lf.Seq)
	case month.Before(last.before):
		return last.seq
	}
	return 0
}

func (v *view) identityExpiredBy(agent event.Pseudonym, seq uint64) uint64 {
	value, err := v.Get(identityKey(agent, seq))
	if err != nil {
		return 0
	}
	return binary.BigEndian.Uint64(value)
}

func (l *Ledger) loadExpiry(v *view) error {
	r, err := v.named(noteTopic(l.system, event.KindExpire, ""), false)
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	var facts event.Expiry
	if err := json.Unmarshal(r.Facts, &facts); err != nil {
		return fmt.Errorf("record %d: %w", r.Seq, err)
	}
	l.expiry.Store(&expiry{r.Seq, facts.Before})
	return nil
}

// textMonth returns the month whose key seals text recorded now. If the clock has gone
// back, it is neither one that has expired nor one that would do so once the clock is right.
func (l *Ledger) textMonth(now time.Time) time.Time {
	if trusted := time.Unix(0, l.date.trusted.Load()).UTC(); trusted.Sub(now) > maxJump {
		now = trusted
	}
	if last := l.expiry.Load(); last != nil && now.Before(last.before) {
		return last.before
	}
	return now
}

func startOfMonth(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

func monthOfKey(name string) (time.Time, bool) {
	month, err := time.Parse(monthPurpose, keyring.Purpose(name))
	return month, err == nil
}

func identityOfKey(name string) (uint64, bool) {
	digits, ok := strings.CutPrefix(keyring.Purpose(name), identityPurpose)
	seq, err := strconv.ParseUint(digits, 10, 64)
	return seq, ok && err == nil
}
