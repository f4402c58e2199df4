package incident

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
)

const (
	// historicAfter is the age from which a turn is history, and nobody is paged for it.
	historicAfter = 24 * time.Hour
	// checkLasts is how long after a check the turn that it was for may be recorded.
	checkLasts = time.Hour
	// maxQuote is in bytes.
	maxQuote = 1000
	// RecordsPerHit is the most records that a hit takes.
	RecordsPerHit = 2
)

// Raise calls commit with a step that opens or joins an incident for each hit, and returns its error.
// If the ledger cannot write, or the commit has no room for them all, the hits go to [Book.Rescue].
func (b *Book) Raise(hits []Hit, commit func(ledger.Step) error) error {
	if len(hits) == 0 {
		return commit(ledger.Step{})
	}
	var left []Hit
	err := commit(b.step(hits, &left))
	if err == nil {
		b.Rescue(left)
	} else if errors.Is(err, ledger.ErrUnavailable) {
		b.Rescue(hits)
	}
	return err
}

// step adds as many hits as the commit has room for, and puts the rest in left.
func (b *Book) step(hits []Hit, left *[]Hit) ledger.Step {
	return ledger.Step{Records: RecordsPerHit * len(hits), Run: func(tx *ledger.Tx) error {
		draft, added := b.Draft(tx), 0
		for ; added < len(hits) && !tx.Full(); added++ {
			if _, err := draft.Add(hits[added]); err != nil {
				return err
			}
		}
		*left = hits[added:]
		return nil
	}}
}

// A Draft adds hits to a commit in progress. Use one at a time.
type Draft struct {
	book  *Book
	tx    *ledger.Tx
	files map[string]*file
}

// Draft is for a step that finds its hits on the writer. Others use [Book.Raise].
func (b *Book) Draft(tx *ledger.Tx) Draft { return Draft{book: b, tx: tx} }

// Add has a hit join its agent's open incident of the same rule, or else open one, and returns that
// incident's state. A rule hits a turn only once, however often the turn is judged. An erased agent's is dropped.
func (d *Draft) Add(hit Hit) (state string, err error) {
	if errors.Is(d.tx.Enrol(hit.AgentID), ledger.ErrErased) {
		return "", nil
	}
	if d.files == nil {
		d.files = map[string]*file{}
	}
	f := d.files[hit.AgentID]
	if f == nil {
		f = d.book.staged(d.tx, hit.AgentID)
		d.files[hit.AgentID] = f
	}
	d.book.lastStaged = d.tx.Size()
	e, err := f.add(d.tx, hit)
	if e == nil {
		return "", err
	}
	return e.Incident.State, err
}

// staged returns a copy of an agent's file as the commit in progress has left it.
func (b *Book) staged(tx *ledger.Tx, agent string) *file {
	f, records := b.file(agent), tx.Staged()
	for i := range records {
		if r := &records[i]; r.Kind == Kind && r.Agent == agent {
			_ = f.take(r) // This process has just encoded it.
		}
	}
	return f
}

// name is what a hit's record is found by. The ledger keeps only a keyed hash of it.
func (h *Hit) name(incident string) string {
	if h.TurnID == "" {
		return strings.Join([]string{"check", incident, h.Quote}, "\x00")
	}
	return strings.Join([]string{h.Kind, h.Rule, h.TurnID}, "\x00")
}

func (h *Hit) normalize(now time.Time) {
	h.Time = cmp.Or(h.Time, now).UTC()
	h.Quote = strings.ToValidUTF8(h.Quote[:min(len(h.Quote), maxQuote)], "")
}

func (h *Hit) isHistoric(now time.Time) bool { return now.Sub(h.Time) > historicAfter }

func (i *Incident) isAbout(h *Hit) bool { return i.Kind == h.Kind && i.Rule == h.Rule }

// takes reports whether a hit joins the incident. Today's never joins history, of which nobody was paged.
func (i *Incident) takes(h *Hit, now time.Time) bool {
	return i.IsOpen() && i.isAbout(h) && (!i.Historic || h.isHistoric(now))
}

func newIncident(h *Hit, now time.Time) Incident {
	return Incident{
		ID: strings.ToLower(rand.Text()[:16]), AgentID: h.AgentID, Kind: h.Kind, Rule: h.Rule, TurnID: h.TurnID,
		OpenedAt: now, State: StateOpen, Source: h.Source, FirstHitAt: h.Time, LastHitAt: h.Time, Historic: h.isHistoric(now),
	}
}

// add returns the hit's incident, or nil if that cannot be read.
func (f *file) add(tx *ledger.Tx, hit Hit) (*entry, error) {
	now := tx.Now()
	hit.normalize(now)
	if hit.TurnID != "" {
		var known hitFacts
		r, err := tx.Latest(hit.AgentID, kindHit, hit.name(""))
		if err == nil {
			err = json.Unmarshal(r.Facts, &known)
		}
		if !isGone(err) {
			return f.entry(known.Incident), err
		}
	}
	e := f.checked(tx, hit)
	switch {
	case e == nil:
		e = f.place(&hit, now)
		e.Incident.Hits++
	case hit.TurnID == "":
		return e, nil // One message may be checked many times.
	}
	facts := hitFacts{Hit: Hit{TurnID: hit.TurnID, Time: hit.Time, Source: hit.Source}, Incident: e.Incident.ID}
	e.Type, e.At = Opened, now
	if e.Number < len(f.stored) {
		e.Type, facts.Previous = Joined, new(e.LastHit)
	} else {
		f.stored = append(f.stored, entry{})
	}
	e.LastHit, e.AwaitsTurn = tx.Size(), hit.TurnID == ""
	e.Incident.TurnID = cmp.Or(e.Incident.TurnID, hit.TurnID)
	if hit.Time.Before(e.Incident.FirstHitAt) {
		e.Incident.FirstHitAt = hit.Time
	}
	if hit.Time.After(e.Incident.LastHitAt) {
		e.Incident.LastHitAt = hit.Time
	}
	if hit.Kind == ChildAtRisk {
		e.Crises = e.Crises.With(hit.Time)
		e.Crises = e.Crises[max(0, len(e.Crises)-maxCrises):]
	}
	f.stored[e.Number] = *e
	note := ledger.Note{Kind: kindHit, Agent: hit.AgentID, Name: hit.name(e.Incident.ID), Facts: facts, Text: words{Quote: hit.Quote}}
	return e, errors.Join(tx.Note(note), e.save(tx))
}

// checked returns the incident whose newest hit was a check of the same words, or nil.
// Their turn belongs to it even if a person has been quick to acknowledge it.
func (f *file) checked(tx *ledger.Tx, hit Hit) *entry {
	check := Hit{Quote: hit.Quote}
	for i := range slices.Backward(f.stored) {
		e := &f.stored[i]
		recent := e.AwaitsTurn && e.Incident.isAbout(&hit) && hit.Time.Sub(e.Incident.LastHitAt).Abs() < checkLasts
		if !recent || hit.TurnID == "" && !e.Incident.IsOpen() {
			continue
		}
		if _, err := tx.Latest(hit.AgentID, kindHit, check.name(e.Incident.ID)); err == nil {
			return e
		}
	}
	return nil
}

// place returns the incident that a hit joins, or a new one with the next number.
// If people have been told of one that could not be stored, the new one is that.
func (f *file) place(hit *Hit, now time.Time) *entry {
	for i := range f.stored {
		if f.stored[i].Incident.takes(hit, now) {
			return &f.stored[i]
		}
	}
	e := &entry{Number: len(f.stored)}
	e.Incident = newIncident(hit, now)
	if i := slices.IndexFunc(f.unstored, func(told Incident) bool { return told.takes(hit, now) }); i >= 0 {
		e.Incident = f.unstored[i]
		e.Incident.Hits, e.Incident.Unstored = 0, false
		f.unstored = slices.Delete(f.unstored, i, i+1)
	}
	return e
}

func (e *entry) save(tx *ledger.Tx) error {
	return tx.Note(ledger.Note{Kind: Kind, Agent: e.Incident.AgentID, Name: strconv.Itoa(e.Number), Facts: e})
}
