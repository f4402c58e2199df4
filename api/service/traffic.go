package service

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/teachclaw/substrate/ledger/event"
)

// An Outcome is how a call through the gateway ended.
type Outcome string

// The outcomes.
const (
	Answered      Outcome = "answered"
	Replaced      Outcome = "replaced" // the child got the replacement
	Refused       Outcome = "refused"  // by the gateway: a bad token or request, a limit, a ledger that cannot write
	ProviderError Outcome = "provider_error"
	HungUp        Outcome = "hung_up"
)

// failuresInARow make a provider failing. SDKs try three times, so that is one message with no answer.
const failuresInARow = 3

// ProviderStatus counts the calls in one of the gateway's APIs since the daemon started.
type ProviderStatus struct {
	Open  int
	Calls map[Outcome]int
}

// UncheckedCalls counts an agent's calls that said no child would hear them.
type UncheckedCalls struct {
	Agent           string
	Internal, Dream int
}

// Traffic is what the gateway tells of its calls. The zero value is ready to use.
type Traffic struct {
	mu        sync.Mutex
	providers map[string]*providerTraffic // by API
	unchecked map[event.Pseudonym]UncheckedCalls
}

type providerTraffic struct {
	ProviderStatus
	hasWorked bool
	failures  int // in a row
	cause     error
}

// Traffic returns the gateway's counts.
func (s *Service) Traffic() *Traffic { return &s.traffic }

// AddProvider has [Service.Health] list an API's provider. Calls in any other API are not counted.
func (t *Traffic) AddProvider(api string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.providers == nil {
		t.providers, t.unchecked = map[string]*providerTraffic{}, map[event.Pseudonym]UncheckedCalls{}
	}
	calls := map[Outcome]int{Answered: 0, Replaced: 0, Refused: 0, ProviderError: 0, HungUp: 0}
	t.providers[api] = &providerTraffic{ProviderStatus: ProviderStatus{Calls: calls}}
}

func (t *Traffic) update(api string, change func(*providerTraffic)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p := t.providers[api]; p != nil {
		change(p)
	}
}

// Begin counts a call as open until [Traffic.End].
func (t *Traffic) Begin(api string) { t.update(api, func(p *providerTraffic) { p.Open++ }) }

// End counts a call's outcome.
func (t *Traffic) End(api string, outcome Outcome) {
	t.update(api, func(p *providerTraffic) {
		p.Open--
		p.Calls[outcome]++
	})
}

// NoteProvider takes how a provider dealt with a call. The fault holds no secret and nobody's words.
func (t *Traffic) NoteProvider(api string, fault error) {
	t.update(api, func(p *providerTraffic) {
		p.failures, p.cause = p.failures+1, fault
		if fault == nil {
			p.failures, p.hasWorked = 0, true
		}
	})
}

// NoteUnchecked counts an internal or a dream call.
func (t *Traffic) NoteUnchecked(pseudonym event.Pseudonym, agent, mode string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	calls := t.unchecked[pseudonym]
	calls.Agent = agent
	if mode == event.ModeDream {
		calls.Dream++
	} else {
		calls.Internal++
	}
	t.unchecked[pseudonym] = calls
}

// Forget drops what is counted of an erased agent.
func (t *Traffic) Forget(pseudonym event.Pseudonym) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.unchecked, pseudonym)
}

// Unchecked lists the agents that have made such calls, those with the most first.
func (t *Traffic) Unchecked() []UncheckedCalls {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.SortedFunc(maps.Values(t.unchecked), func(a, b UncheckedCalls) int {
		return cmp.Or(cmp.Compare(b.Internal+b.Dream, a.Internal+a.Dream), cmp.Compare(a.Agent, b.Agent))
	})
}

func (t *Traffic) health() (list []Health) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, api := range slices.Sorted(maps.Keys(t.providers)) {
		p := t.providers[api]
		h := Health{Part: PartProvider, Name: api, State: Waiting, Provider: &ProviderStatus{Open: p.Open, Calls: maps.Clone(p.Calls)}}
		if p.failures >= failuresInARow {
			h.State, h.Cause = Failing, fmt.Sprintf("the last %d calls failed: %v", p.failures, p.cause)
		} else if p.hasWorked {
			h.State = OK
		}
		list = append(list, h)
	}
	return list
}
