package incident

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// ErrUnknown means that no incident has an id. An erased child's are gone.
var ErrUnknown = errors.New("there is no such incident")

// A Book holds a ledger's incidents in memory, but for their words. It is safe for concurrent use.
type Book struct {
	ledger *ledger.Ledger
	log    *slog.Logger
	agents *xsync.Map[string, *file]
	// lastStaged is the seq at which the last hit was staged. Only the ledger's writer uses it.
	lastStaged uint64

	mu        sync.Mutex // held to replace a file, and for the rest
	waiting   []Hit      // those that the ledger could not store
	listeners []func(Change)
}

// A file is one agent's incidents. It is replaced, and never changed.
type file struct {
	stored   []entry // by number
	unstored []Incident
	atRisk   bool
}

// Open reads every incident's latest record, and from then on keeps up with each commit. It needs no summary.
func Open(l *ledger.Ledger, log *slog.Logger) (*Book, error) {
	b := &Book{ledger: l, log: log, agents: xsync.NewMap[string, *file]()}
	for _, agent := range l.Agents() {
		if err := b.load(agent); err != nil {
			return nil, err
		}
	}
	l.Watch(b.observe)
	return b, nil
}

// load passes over a damaged record, so that it hides no later incident.
func (b *Book) load(agent string) error {
	const mostDamaged = 16 // in a row; a damaged index would never say that there is no more
	var f file
	for number := 0; number <= len(f.stored)+mostDamaged; number++ {
		r, err := b.ledger.Latest(agent, Kind, strconv.Itoa(number))
		if errors.Is(err, ledger.ErrDamaged) {
			b.log.Error("an incident cannot be read", "agent", b.ledger.Pseudonym(agent), "error", err)
			continue
		}
		if isGone(err) {
			break
		}
		if err == nil {
			err = f.take(&r)
		}
		if err != nil {
			return err
		}
	}
	if len(f.stored) > 0 {
		b.change(agent, func(empty *file) { *empty = f })
	}
	return nil
}

func isGone(err error) bool {
	return errors.Is(err, ledger.ErrNotFound) || errors.Is(err, ledger.ErrErased)
}

// take applies a record of kind [Kind].
func (f *file) take(r *event.Record) error {
	e, err := entryOf(r)
	if err != nil {
		return err
	}
	for len(f.stored) <= e.Number { // A damaged record leaves a blank.
		f.stored = append(f.stored, entry{})
	}
	f.stored[e.Number] = e
	f.unstored = slices.DeleteFunc(f.unstored, func(i Incident) bool { return i.ID == e.Incident.ID })
	return nil
}

// file returns a copy of an agent's file, which may be empty.
func (b *Book) file(agent string) *file {
	f, known := b.agents.Load(agent)
	if !known {
		return new(file)
	}
	return &file{stored: slices.Clone(f.stored), unstored: slices.Clone(f.unstored)}
}

// change replaces an agent's file with an edited copy.
func (b *Book) change(agent string, edit func(*file)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := b.file(agent)
	edit(f)
	for i := range f.all {
		f.atRisk = f.atRisk || i.IsOpen() && i.Kind == ChildAtRisk
	}
	b.agents.Store(agent, f)
}

func (f *file) all(yield func(*Incident) bool) {
	for i := range f.stored {
		if incident := &f.stored[i].Incident; incident.ID != "" && !yield(incident) {
			return
		}
	}
	for i := range f.unstored {
		if !yield(&f.unstored[i]) {
			return
		}
	}
}

// observe runs on the ledger's writer, so an incident shows before its turn is acknowledged.
func (b *Book) observe(records []event.Record) {
	for i := range records {
		switch r := &records[i]; r.Kind {
		case Kind:
			b.change(r.Agent, func(f *file) { _ = f.take(r) }) // This process has just encoded it.
		case event.KindErase:
			b.forgetErased()
		}
	}
}

func (b *Book) forgetErased() {
	erased := func(agent string) bool {
		_, err := b.ledger.Agent(agent)
		return errors.Is(err, ledger.ErrErased)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = slices.DeleteFunc(b.waiting, func(h Hit) bool { return erased(h.AgentID) })
	for agent := range b.agents.All() {
		if erased(agent) {
			b.agents.Delete(agent)
		}
	}
}

// AtRisk reports whether an agent has an open incident of a child at risk. It takes no lock and allocates nothing.
func (b *Book) AtRisk(agent string) bool {
	f, known := b.agents.Load(agent)
	return known && f.atRisk
}

// WasAtRisk is [Book.AtRisk] for a past moment.
func (b *Book) WasAtRisk(agent string, at time.Time) bool {
	for i := range b.file(agent).all {
		if i.Kind == ChildAtRisk && !i.OpenedAt.After(at) && (i.IsOpen() || i.AcknowledgedAt.After(at)) {
			return true
		}
	}
	return false
}

// A Filter chooses incidents. What is empty chooses all.
type Filter struct{ AgentID, State string }

// List returns the incidents that a filter chooses, newest first.
func (b *Book) List(filter Filter) []Incident {
	list := []Incident{}
	for agent, f := range b.agents.All() {
		if filter.AgentID != "" && agent != filter.AgentID {
			continue
		}
		for i := range f.all {
			if filter.State == "" || i.State == filter.State {
				list = append(list, *i)
			}
		}
	}
	slices.SortFunc(list, func(x, y Incident) int {
		return cmp.Or(y.OpenedAt.Compare(x.OpenedAt), cmp.Compare(y.Rank(), x.Rank()))
	})
	return list
}

// Find returns the incident that has an id, or [ErrUnknown].
func (b *Book) Find(id string) (Incident, error) {
	for _, f := range b.agents.All() {
		for i := range f.all {
			if i.ID == id {
				return *i, nil
			}
		}
	}
	return Incident{}, ErrUnknown
}

// A Detail is an incident with its words. Those that have expired are empty.
type Detail struct {
	Incident
	Quotes []Hit  `json:"quotes"`        // oldest first
	Note   string `json:"note,omitzero"` // of the acknowledgement
	// Records are the seqs that the words come from.
	Records []uint64 `json:"-"`
}

// TurnIDs returns the turns that the incident's hits are on.
func (d *Detail) TurnIDs() (ids []string) {
	for _, hit := range d.Quotes {
		if hit.TurnID != "" {
			ids = append(ids, hit.TurnID)
		}
	}
	return ids
}

// Read returns an incident with its words, or [ErrUnknown].
func (b *Book) Read(id string) (d Detail, err error) {
	if d.Incident, err = b.Find(id); err != nil {
		return d, err
	}
	e := b.file(d.AgentID).entry(id)
	if e == nil {
		d.Quotes = b.waitingFor(&d.Incident)
		return d, nil
	}
	for seq := &e.LastHit; seq != nil; {
		var hit hitFacts
		r, err := b.ledger.Read(*seq)
		if errors.Is(err, ledger.ErrDamaged) { // The newer hits are still worth showing.
			break
		}
		if err == nil {
			err = decode(&r, &hit, &hit)
		}
		if err != nil {
			return d, err
		}
		d.Quotes, d.Records, seq = append(d.Quotes, hit.Hit), append(d.Records, r.Seq), hit.Previous
	}
	slices.Reverse(d.Quotes)
	r, err := b.ledger.Latest(d.AgentID, kindNote, id)
	if isGone(err) {
		return d, nil
	}
	var text words
	if err == nil {
		err = decode(&r, new(struct{}), &text)
	}
	d.Note, d.Records = text.Note, append(d.Records, r.Seq)
	return d, err
}

func decode(r *event.Record, facts, text any) error {
	if json.Unmarshal(r.Facts, facts) != nil || r.Text != nil && json.Unmarshal(r.Text, text) != nil {
		return fmt.Errorf("record %d is not the JSON that was stored", r.Seq)
	}
	return nil
}

// entry returns the stored incident that has an id, or nil.
func (f *file) entry(id string) *entry {
	if i := slices.IndexFunc(f.stored, func(e entry) bool { return e.Incident.ID == id }); i >= 0 {
		return &f.stored[i]
	}
	return nil
}
