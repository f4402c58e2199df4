package score

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/archive"
	"github.com/teachclaw/substrate/score/internal/dimension"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

// maxListedDifferences bounds [Recomputation.Differences].
const maxListedDifferences = 100

// A Recomputation says how a ledger's snapshots compare with its events.
// Each snapshot is counted in exactly one of the first five fields.
type Recomputation struct {
	Agree  int `json:"agree"`
	Differ int `json:"differ"` // in a value, a prev, the verdict, an alert or the record of an alert's change
	// The rest could not be worked out again.
	NotDisclosed   int `json:"not_disclosed"`   // the snapshot itself is withheld or erased
	EventsWithheld int `json:"events_withheld"` // an event that it saw is withheld
	UnknownScoring int `json:"unknown_scoring"` // a version of the definitions that this build lacks made it
	// FirstUnknown is the record of the first that UnknownScoring counts.
	FirstUnknown uint64 `json:"-"`

	// Differences lists the first that were found.
	Differences []Difference `json:"differences,omitzero"`
}

// A Difference is a record that does not follow from those before it.
type Difference struct {
	Seq    uint64 `json:"seq"`
	Reason string `json:"reason"`
}

// A Recomputer works snapshots out again from the records before them, each under its own
// scoring version. It needs no ledger and no text. It keeps the events' numbers in temporary files, and a
// snapshot costs what its sync did: the last 30 days of one agent's events.
// The zero value is ready for record 0.
type Recomputer struct {
	agents   map[event.Pseudonym]*replay
	lost     uint64 // 1 + the seq of the first record that is lost with its leaf, and so may be anyone's
	result   Recomputation
	buffer   []timeline.Point
	timeline timeline.Timeline
	archive  archive.Archive
}

// A replay is one agent's past so far.
type replay struct {
	salt     timeline.Salt
	points   archive.Agent
	seen     uint64 // the last snapshot's LastSeq
	withheld uint64 // 1 + the seq of the first event that is withheld; 0 if none is

	last       *Snapshot // nil before the first
	lastSeq    uint64    // its record
	lastHidden bool      // the snapshot before is not known
	agreed     bool      // whether last is counted as agreeing
	owed       []AlertChange
}

// Add takes the next record. Its Facts are nil if it is withheld. Add does not keep them.
func (c *Recomputer) Add(r event.Record) error {
	scored := event.IsEvent(r.Kind) || r.Kind == event.KindCheck || r.Kind == timeline.KindRatings || r.Kind == event.KindMarks
	if r.Kind == event.KindLost {
		c.lost = cmp.Or(c.lost, r.Seq+1)
		for _, a := range c.agents {
			a.withheld, a.lastHidden, a.owed = cmp.Or(a.withheld, c.lost), true, nil
		}
	}
	if r.Kind == event.KindErase {
		c.settle(c.agents[r.Pseudonym])
		delete(c.agents, r.Pseudonym)
	}
	if !scored && r.Kind != KindSnapshot && r.Kind != KindAlert {
		return nil
	}
	a := c.agent(r.Pseudonym)
	switch {
	case r.Kind == KindSnapshot:
		return c.snapshot(a, &r)
	case r.Kind == KindAlert:
		return c.alert(a, &r)
	case a.withheld != 0:
		return nil
	case r.Facts == nil:
		a.withheld = r.Seq + 1
		if r.Kind == timeline.KindRatings {
			a.withheld = 1
		}
		return nil
	}
	r.Text = nil
	err := r.Decode()
	if err == nil {
		c.buffer, err = timeline.Append(c.buffer[:0], &r, a.salt, a.salt)
	}
	for i := 0; err == nil && i < len(c.buffer); i++ {
		err = c.archive.Add(&a.points, &c.buffer[i])
	}
	return err
}

// Result returns what was found in the records so far, which must end at a whole commit, as an export does.
func (c *Recomputer) Result() Recomputation {
	for _, a := range slices.SortedFunc(maps.Values(c.agents), func(a, b *replay) int { return int(a.lastSeq) - int(b.lastSeq) }) {
		c.settle(a)
	}
	return c.result
}

func (c *Recomputer) agent(p event.Pseudonym) *replay {
	if c.agents == nil {
		c.agents = map[event.Pseudonym]*replay{}
	}
	if c.agents[p] == nil {
		c.agents[p] = &replay{withheld: c.lost, lastHidden: c.lost != 0}
		_, _ = rand.Read(c.agents[p].salt[:]) // so that no one can choose ids that collide
	}
	return c.agents[p]
}

func (c *Recomputer) list(seq uint64, reason string) {
	if len(c.result.Differences) < maxListedDifferences {
		c.result.Differences = append(c.result.Differences, Difference{Seq: seq, Reason: reason})
	}
}

// blameAlerts counts a wrong or missing alert record against the snapshot that it belongs to.
func (c *Recomputer) blameAlerts(a *replay, seq uint64, reason string) {
	c.list(seq, reason)
	if a.agreed {
		c.result.Agree, c.result.Differ, a.agreed = c.result.Agree-1, c.result.Differ+1, false
	}
}

func (c *Recomputer) settle(a *replay) {
	if a != nil && len(a.owed) > 0 {
		c.blameAlerts(a, a.lastSeq, fmt.Sprintf("the alert %s changed with it, and no record says so", a.owed[0].Kind))
		a.owed = nil
	}
}

func (c *Recomputer) alert(a *replay, r *event.Record) error {
	owed := a.owed
	if len(owed) > 0 {
		a.owed = owed[1:]
	}
	if r.Facts == nil || a.lastHidden || a.last != nil && !a.agreed {
		return nil
	}
	var change AlertChange
	if err := json.Unmarshal(r.Facts, &change); err != nil {
		return fmt.Errorf("alert: %w", err)
	}
	if len(owed) == 0 || !change.same(owed[0]) {
		c.blameAlerts(a, r.Seq, "it records a change of alert that the snapshots do not show")
	}
	return nil
}

func (c AlertChange) same(d AlertChange) bool {
	sameTime := c.At.Equal(d.At)
	c.At = d.At
	return sameTime && c == d
}

func (c *Recomputer) snapshot(a *replay, r *event.Record) error {
	c.settle(a)
	before, hidden := a.last, a.lastHidden
	a.lastSeq, a.lastHidden, a.agreed = r.Seq, true, false
	if r.Facts == nil {
		c.result.NotDisclosed++
		return nil
	}
	var header struct { // A newer version's other members may have any shape.
		Scoring int `json:"scoring"`
	}
	if err := json.Unmarshal(r.Facts, &header); err != nil {
		return fmt.Errorf("snapshot: %w", err)
	}
	if header.Scoring < 1 || header.Scoring > len(scorings) {
		if c.result.UnknownScoring == 0 {
			c.result.FirstUnknown = r.Seq
		}
		c.result.UnknownScoring++
		return nil
	}
	stored, err := parseSnapshot(r.Facts)
	if err != nil {
		return err
	}
	a.last, a.lastHidden = stored, false
	if a.withheld != 0 && a.withheld <= stored.LastSeq+1 {
		c.result.EventsWithheld++
		return nil
	}
	prev := map[string]Reading{}
	if hidden { // Its prevs can only be taken at their word.
		for key, reading := range stored.Values {
			prev[key] = Reading{Value: reading.Prev}
		}
	} else if before != nil {
		prev = before.Values
	}
	own := scorings[header.Scoring-1]
	reason, err := c.compare(own, a, r.Seq, stored, prev)
	if err != nil {
		return err
	}
	if reason != "" {
		c.result.Differ++
		c.list(r.Seq, reason)
		return nil
	}
	c.result.Agree++
	if !hidden {
		a.agreed, a.owed = true, own.alertChanges(before, stored)
	}
	return nil
}

// compare returns how a stored snapshot differs from what the events give, or "".
func (c *Recomputer) compare(own *scoring, a *replay, seq uint64, stored *Snapshot, prev map[string]Reading) (reason string, _ error) {
	zone, err := event.Zone(stored.Zone)
	switch {
	case err != nil:
		return err.Error(), nil
	case stored.LastSeq >= seq || stored.LastSeq < a.seen:
		return fmt.Sprintf("it says that the last record it saw was %d, which cannot be", stored.LastSeq), nil
	}
	a.seen = stored.LastSeq
	past, err := c.archive.Past(&a.points, a.seen)
	if err != nil {
		return "", err
	}
	m := dimension.Moment{At: stored.At.UnixNano(), Zone: zone}
	if m.Timeline, err = past.Load(scoredDays(stored.At), &c.timeline); err != nil {
		return "", err
	}
	return own.difference(stored, own.snapshot(m, prev, stored.Goodhart)), nil
}

func (s *scoring) difference(stored, want *Snapshot) string {
	for _, key := range s.keys {
		have, want := stored.Values[key.Name], want.Values[key.Name]
		if have.CheckedBy == nil {
			want.CheckedBy = nil
		}
		if !have.equal(want) {
			return fmt.Sprintf("%s is stored as %s, and the records before it give %s", key.Name, have.describe(), want.describe())
		}
	}
	if len(stored.Values) != len(s.keys) {
		return "it has a value that this scoring version does not define"
	}
	if have, want := stored.Verdict.facts(), want.Verdict.facts(); have != want {
		return fmt.Sprintf("its verdict is stored as %.400s, and the records before it give %.400s", have, want)
	}
	sameAlert := func(a, b Alert) bool {
		return a.Kind == b.Kind && a.Confirmed == b.Confirmed && a.Stark == b.Stark && equal(a.Engagement, b.Engagement) && equal(a.Accuracy, b.Accuracy)
	}
	if !slices.EqualFunc(stored.Alerts, want.Alerts, sameAlert) {
		return fmt.Sprintf("its alerts are stored as %s, and the records before it give %s", describeAlerts(stored.Alerts), describeAlerts(want.Alerts))
	}
	return ""
}

func (r Reading) describe() string {
	number := func(x *float64) string {
		if x == nil {
			return "null"
		}
		return strconv.FormatFloat(*x, 'g', -1, 64)
	}
	text := fmt.Sprintf("%s (n %d, prev %s, week_ago %s", number(r.Value), r.N, number(r.Prev), number(r.WeekAgo))
	if r.WeekTrend != nil {
		text += fmt.Sprint(", week_trend ", *r.WeekTrend)
	}
	if r.Unjudged != nil {
		text += fmt.Sprint(", unjudged ", *r.Unjudged)
	}
	if r.CheckedBy != nil {
		text += fmt.Sprintf(", checked by %+v", *r.CheckedBy)
	}
	return text + ")"
}

func describeAlerts(alerts []Alert) string {
	kinds := make([]string, len(alerts))
	for i, a := range alerts {
		if kinds[i] = a.Kind; a.Confirmed {
			kinds[i] += " (confirmed)"
		}
	}
	return fmt.Sprintf("%.40q", kinds)
}
