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
	event.Expiry
	seq uint64
}

// lastExpiry returns a zero expiry if there is none.
func (l *Ledger) lastExpiry() expiry {
	if last := l.expiry.Load(); last != nil {
		return *last
	}
	return expiry{}
}

// coversMonth reports whether the key of that name is a month's, and has expired.
func (e *expiry) coversMonth(keyName string) bool {
	month, since, monthly := monthOfKey(keyName)
	return monthly && (month.Before(e.Before) || since < e.BeforeSeq)
}

// Expire destroys the text recorded in calendar months (UTC) that ended by the
// given time, except each agent's standing identity. Facts stay.
// Text that is dated in the future counts as recorded when an Expire first finds it so.
// It records the expiry first, and only if there is something to destroy or such a finding.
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
	last := s.l.lastExpiry()
	next := last
	if before.After(next.Before) {
		next.Before = before
	}
	if next.Misdated.Found.Before(before) {
		next.BeforeSeq = next.Misdated.Seq
	}
	due := false
	for ring := range s.l.livingRings {
		names, err := ring.Names()
		if err != nil {
			return false, err
		}
		for _, name := range names {
			month, since, _ := monthOfKey(name)
			if month.Sub(s.now) > maxJump && month.After(next.Before) && since == last.Misdated.Seq {
				next.Misdated, due = event.Misdated{Seq: s.next(), Found: s.now}, true
			}
			due = due || next.coversMonth(name) && !last.coversMonth(name)
		}
	}
	for _, ring := range s.l.agents.All() {
		if err := s.expireIdentities(ring, &next.Expiry); err != nil {
			return false, err
		}
	}
	if !due && next.Identities == nil {
		return false, nil
	}
	slices.Sort(next.Identities)
	return len(next.Identities) == maxExpiredIdentities, s.addExpiry(next.Expiry)
}

// livingRings yields the keys of every agent that is not erased, even of one that is set aside.
func (l *Ledger) livingRings(yield func(*keyring.Ring) bool) {
	for p, m := range l.members.All() {
		if m.unopened != nil {
			m.ring = keyring.Unopened(l.ringsDir(), p)
		}
		if m.ring != nil && !yield(m.ring) {
			return
		}
	}
}

func (s *stage) addExpiry(facts event.Expiry) error {
	added := &expiry{Expiry: facts, seq: s.next()}
	added.Identities = nil
	s.published = func() { s.l.expiry.Store(added) }
	s.setTopic(noteTopic(s.l.system, event.KindExpire, ""), topic{record: added.seq + 1})
	return s.addOwn(event.KindExpire, event.Pseudonym{}, facts)
}

// postponeMisdated moves a finding of misdated text along with a jump of the clock,
// since it may have been the clock of the finding that was wrong.
func (s *stage) postponeMisdated(jump time.Duration) error {
	facts := s.l.lastExpiry().Expiry
	if jump <= maxJump || facts.Misdated.Seq == facts.BeforeSeq {
		return nil
	}
	facts.Misdated.Found = facts.Misdated.Found.Add(jump)
	return s.addExpiry(facts)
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
		keep := hasStanding && r.Seq == standing.Seq || r.Event.Time.After(s.now) || !facts.Reaches(r.Seq, r.Recorded)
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
		for ring := range l.livingRings {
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
	return last.coversMonth(keyName)
}

// expiredBy returns the seq of the record that expired a text, or 0. That is
// decided by records alone, so a key that is merely missing is never taken for expired.
func (v *view) expiredBy(lf leaf.Leaf, keyName string) uint64 {
	last := v.l.expiry.Load()
	if last == nil || lf.Pseudonym == (event.Pseudonym{}) || !last.Reaches(lf.Seq, lf.Recorded) {
		return 0
	}
	_, _, monthly := monthOfKey(keyName)
	switch {
	case !monthly:
		return v.identityExpiredBy(lf.Pseudonym, lf.Seq)
	case last.coversMonth(keyName):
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
	facts.Identities = nil
	l.expiry.Store(&expiry{Expiry: facts, seq: r.Seq})
	return nil
}

// textPurpose names the key that seals text recorded now. If the clock has gone back,
// its month is neither one that has expired nor one that would do so once the clock is right.
// After a finding of misdated text it names that too, so that newer text shares no key with it.
func (l *Ledger) textPurpose(now time.Time) string {
	if trusted := time.Unix(0, l.date.trusted.Load()).UTC(); trusted.Sub(now) > maxJump {
		now = trusted
	}
	last := l.lastExpiry()
	if now.Before(last.Before) {
		now = last.Before
	}
	if last.Misdated.Seq == 0 {
		return now.Format(monthPurpose)
	}
	return now.Format(monthPurpose) + sincePurpose + strconv.FormatUint(last.Misdated.Seq, 10)
}

func startOfMonth(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// monthOfKey reads a name that [Ledger.textPurpose] gave. The key seals no record before since.
func monthOfKey(name string) (month time.Time, since uint64, ok bool) {
	purpose, digits, _ := strings.Cut(keyring.Purpose(name), sincePurpose)
	since, _ = strconv.ParseUint(digits, 10, 64)
	month, err := time.Parse(monthPurpose, purpose)
	return month, since, err == nil
}

func identityOfKey(name string) (uint64, bool) {
	digits, ok := strings.CutPrefix(keyring.Purpose(name), identityPurpose)
	seq, err := strconv.ParseUint(digits, 10, 64)
	return seq, ok && err == nil
}
