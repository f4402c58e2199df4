package score

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// onlineFor is how long after their last sign of life a child counts as online, unless they went offline.
const onlineFor = 30 * time.Minute

// An Agent is what is held in memory for one agent. Once loaded, its methods
// touch no disk, take no lock and allocate nothing.
type Agent struct {
	keeper *Keeper
	id     ledger.Agent

	board    atomic.Pointer[Board]
	alerted  atomic.Pointer[alertedBoard]
	trouble  atomic.Pointer[error] // why the last sync left it out
	presence atomic.Int64
	edits    atomic.Uint64 // counts the events that may have changed the identity
	profile  atomic.Pointer[profile]

	// The Keeper's lock guards these. Both are nil before the first sync.
	recorded *Snapshot // the last in the ledger
	current  *Snapshot // the last taken
}

// Agent looks up an agent. It does not keep id, which may alias a buffer.
func (k *Keeper) Agent(id string) (*Agent, error) {
	if a, ok := k.agents.Load(id); ok {
		return a, nil
	}
	_, err := k.ledger.Agent(id)
	switch {
	case err == nil: // The ledger has the agent, and has not yet told its watchers.
		if a := k.adopt(id); a != nil {
			return a, nil
		}
		return nil, ledger.ErrErased
	case errors.Is(err, ledger.ErrNotFound) && k.vacant != nil && id == k.vacant.id.ID:
		return k.vacant, nil
	}
	return nil, err
}

// Agents returns every agent, sorted by id.
func (k *Keeper) Agents() []*Agent {
	all := make([]*Agent, 0, k.agents.Size()+1)
	for _, a := range k.agents.All() {
		all = append(all, a)
	}
	if k.vacant != nil {
		if a, _ := k.Agent(k.vacant.id.ID); a == k.vacant {
			all = append(all, a)
		}
	}
	slices.SortFunc(all, func(a, b *Agent) int { return strings.Compare(a.id.ID, b.id.ID) })
	return all
}

// adopt returns the Agent for an id in the ledger, or nil.
func (k *Keeper) adopt(id string) *Agent {
	if a, ok := k.agents.Load(id); ok {
		return a
	}
	found, err := k.ledger.Agent(id)
	if err != nil {
		return nil
	}
	a, _ := k.agents.LoadOrStore(found.ID, &Agent{keeper: k, id: found})
	if again, _ := k.ledger.Agent(id); again != found { // erased meanwhile
		k.agents.Delete(id)
		return nil
	}
	return a
}

// ID returns the agent's id.
func (a *Agent) ID() string { return a.id.ID }

func (a *Agent) syncedBoard() *Board {
	if b := a.board.Load(); b != nil {
		return b
	}
	a.board.CompareAndSwap(nil, (*Snapshot)(nil).Board(a.id.ID, Health{}))
	return a.board.Load()
}

// A presence is the time of the child's last sign of life, with the lowest bit set if they went offline then.
type presence int64

func presenceOf(e *event.Event) presence {
	at := presence(e.Time.UnixNano()) &^ 1
	switch {
	case e.Type == event.Activity && e.State == event.StateOffline:
		return at | 1
	case e.Type == event.Activity, e.Type == event.Practice,
		e.Type == event.Turn && e.IsChat() && e.Trigger == event.TriggerUser,
		e.Type == event.TurnPart && e.Span.Root && !e.Span.Unseen && e.IsChat() && e.Trigger != event.TriggerAgent:
		return at
	}
	return 0
}

// notePresence keeps the newest sign, and of two at one time the later in the ledger.
func (a *Agent) notePresence(next presence) {
	for {
		old := a.presence.Load()
		superseded := int64(next)|1 < old|1 && (next == 0 || !event.InFuture(old, a.keeper.ledger.Now()))
		if superseded || a.presence.CompareAndSwap(old, int64(next)) {
			return
		}
	}
}

// Online reports whether the child has been active in the last 30 minutes and has not gone offline since.
func (a *Agent) Online(now time.Time) bool {
	p := a.presence.Load()
	return p&1 == 0 && now.UnixNano()-p < int64(onlineFor) && !event.InFuture(p, now)
}

// A profile is the standing identity, as of a count of edits.
type profile struct {
	edits    uint64
	seq      uint64
	facts    *event.Event // nil if there is no identity
	zone     *time.Location
	fault    error                       // why facts or zone are not the identity's
	withText atomic.Pointer[event.Event] // opened on first use
}

func (a *Agent) loadProfile() (*profile, error) {
	edits := a.edits.Load()
	if p := a.profile.Load(); p != nil && p.edits == edits {
		return p, nil
	}
	k := a.keeper
	p := &profile{edits: edits, zone: k.options.Zone}
	// A sender's clock may run a little ahead, and its identity should stand at once all the same.
	r, err := k.ledger.Identity(a.id.ID, k.ledger.Now().Add(time.Hour))
	switch {
	case err == nil:
		p.seq, p.facts = r.Seq, r.Event
		p.zone, p.fault = k.zoneOf(r.Event)
		p.zone = cmp.Or(p.zone, k.options.Zone)
	case errors.Is(err, ledger.ErrDamaged):
		p.fault = fmt.Errorf("its identity must be sent again, under a new id: %w", err)
	case !errors.Is(err, ledger.ErrNotFound):
		return nil, err
	}
	a.profile.Store(p)
	return p, nil
}

func (k *Keeper) zoneOf(identity *event.Event) (*time.Location, error) {
	if identity.Timezone == "" {
		return k.options.Zone, nil
	}
	return event.Zone(identity.Timezone)
}

// Locale returns the child's language and time zone: the identity's, else Chinese and the daemon's.
// It returns those with the error if the identity is damaged, or its zone is unknown to this machine.
func (a *Agent) Locale() (language string, zone *time.Location, err error) {
	p, err := a.loadProfile()
	switch {
	case err != nil:
		return "", nil, err
	case p.facts == nil:
		return event.Chinese, p.zone, p.fault
	}
	return p.facts.Language, p.zone, p.fault
}

// Identity returns the standing identity, or nil if there is none or its text has
// expired. The event is shared, and the pointer changes only with the identity.
func (a *Agent) Identity() (*event.Event, error) {
	p, err := a.loadProfile()
	if err != nil {
		return nil, err
	}
	if p.facts == nil {
		return nil, p.fault
	}
	if p.withText.Load() == nil {
		r, err := a.keeper.ledger.Read(p.seq)
		if err != nil || r.TextExpired {
			return nil, err
		}
		p.withText.CompareAndSwap(nil, r.Event)
	}
	return p.withText.Load(), nil
}

// zoneAt returns the zone of the identity that stood at a past moment. History
// from before the first identity is the same child's, so it takes today's zone.
// Where neither is known it takes the daemon's, so that an agent that is set aside can still be looked into.
func (a *Agent) zoneAt(at time.Time) (zone *time.Location, _ error) {
	r, err := a.keeper.ledger.Identity(a.id.ID, at)
	switch {
	case err == nil:
		zone, _ = a.keeper.zoneOf(r.Event)
	case errors.Is(err, ledger.ErrNotFound):
		_, zone, _ = a.Locale()
	default:
		return nil, err
	}
	return cmp.Or(zone, a.keeper.options.Zone), nil
}
