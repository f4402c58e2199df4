package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

const (
	agentPlaceholder = "{agent}"
	cursorKind       = "source_cursor"
)

// A run is one pull of one source.
type run struct {
	ledger *ledger.Ledger // nil in a trial
	record intake.Recorder
	name   string
	only   string
	now    func() time.Time

	counts   Counts
	problems []Problem
	secrets  []string
	served   map[string]bool
	rows     int // read so far

	pending      []event.Event // mapped, and not yet stored
	pendingBytes int
}

func (r *run) trial() bool { return r.ledger == nil }

func (r *run) writer() event.Writer {
	return event.Writer{Role: event.RoleSource, Name: r.name, Route: "pull"}
}

// secret reads a credential, and keeps it out of what the run reports.
func (r *run) secret(s Secret) (string, error) {
	value, err := s.read()
	r.hide(value)
	return value, err
}

func (r *run) hide(secret string) {
	if secret != "" {
		r.secrets = append(r.secrets, secret)
	}
}

func (r *run) scrub(message string) string {
	for _, secret := range r.secrets {
		message = strings.ReplaceAll(message, secret, "…")
	}
	return message
}

func (r *run) bad(agent, row string, err error) {
	if r.counts.BadRows++; len(r.problems) < maxProblems {
		r.problems = append(r.problems, Problem{r.now().UTC(), fmt.Sprintf("%.80s", row), r.scrub(err.Error()), agent})
	}
}

// eachAgent calls pull once with no agent, or for each agent if the template
// asks for one. One agent's failure does not stop the others.
func (r *run) eachAgent(ctx context.Context, template string, pull func(agent string) error) error {
	var agents []string
	switch {
	case !strings.Contains(template, agentPlaceholder):
		return pull("")
	case r.only != "":
		agents = []string{r.only}
	case r.trial():
		agents = []string{intake.TrialAgent}
	default:
		agents = r.ledger.Agents()
		// In a fixed order, the timeout would always cut off the same agents.
		rand.Shuffle(len(agents), func(i, j int) { agents[i], agents[j] = agents[j], agents[i] })
	}
	var first error
	var failed, inARow int
	r.served = map[string]bool{}
	for _, agent := range agents {
		if erased(r.ledger, agent) {
			continue
		}
		err := pull(agent)
		if err == nil {
			r.served[agent], inARow = true, 0
			continue
		}
		if failed, inARow = failed+1, inARow+1; first == nil {
			first = err
		}
		const sourceIsDown = 5
		if ctx.Err() != nil || inARow == sourceIsDown {
			return first
		}
	}
	if first != nil && len(agents) > 1 {
		return fmt.Errorf("for %d of %d agents: %w", failed, len(agents), first)
	}
	return first
}

func erased(l *ledger.Ledger, agent string) bool {
	if l == nil || agent == "" {
		return false
	}
	_, err := l.Agent(agent)
	return errors.Is(err, ledger.ErrErased)
}

// take maps a row that was fetched for agent, or for everyone, and queues its event.
// It returns the row's members, and whether they make sense.
func (r *run) take(m *mapper, raw jsontext.Value, agent string) (row intake.Object, sound bool) {
	r.rows++
	row = intake.ParseObject(raw)
	owner := m.owner(row, agent)
	if owner != "" && (agent != "" && owner != agent || r.only != "" && owner != r.only || erased(r.ledger, owner)) {
		r.counts.Skipped++
		return row, true
	}
	e, err := m.event(row, owner)
	if errors.Is(err, intake.ErrNoAnswer) {
		r.counts.Skipped++
		return row, true
	}
	if err == nil {
		err = e.Validate(r.now())
	}
	if err != nil {
		r.bad(owner, r.place(m.value(row, "id")), err)
		return row, false
	}
	r.pending, r.pendingBytes = append(r.pending, e), r.pendingBytes+len(raw)
	return row, true
}

func (r *run) place(id string) string {
	if id == "" {
		return fmt.Sprintf("number %d", r.rows)
	}
	return id
}

// full reports whether the queue must be stored before it takes another row.
func (r *run) full() bool {
	return len(r.pending) >= event.MaxBatchEvents/2 || r.pendingBytes >= event.MaxBatchBytes/2
}

// store appends the queue, and with it the cursor if that has moved.
// A row that the ledger refuses is reported, and the rest are stored.
func (r *run) store(ctx context.Context, c *cursor) error {
	events := r.pending
	r.pending, r.pendingBytes = nil, 0
	if r.trial() {
		r.counts.Accepted += len(events)
		return nil
	}
	for {
		batch := ledger.Batch{Writer: r.writer(), Events: events}
		state, err := json.Marshal(c.state)
		if err != nil {
			return err
		}
		// An agent exists from its first event, and cannot own a note before.
		_, unknown := r.ledger.Agent(c.agent)
		if !bytes.Equal(state, c.stored) && (c.agent == "" || unknown == nil || len(events) > 0) {
			batch.Notes = []ledger.Note{{Kind: cursorKind, Agent: c.agent, Name: c.name, Facts: jsontext.Value(state)}}
		}
		if len(events)+len(batch.Notes) == 0 {
			return nil
		}
		result, err := r.record(ctx, batch)
		if refusal, ok := errors.AsType[*event.Error](err); ok && refusal.Index >= 0 {
			r.bad(events[refusal.Index].AgentID, events[refusal.Index].ID, refusal)
			events = slices.Delete(events, refusal.Index, refusal.Index+1)
			continue
		}
		if err == nil {
			r.counts.Accepted += result.Accepted
			r.counts.Duplicates += result.Duplicates
			c.stored = state
		}
		return err
	}
}

// A cursor is a driver's place in its source, kept in the ledger.
type cursor struct {
	agent, name string
	state       any // a pointer to the driver's struct
	stored      []byte
}

// cursor loads the stored place into state. A source whose settings have
// changed starts afresh, since rows that were bad or unasked for may now count.
func (r *run) cursor(agent string, settings, state any) (c *cursor, err error) {
	c = &cursor{agent: agent, name: r.name + " " + intake.Digest(r.only, settings), state: state}
	if !r.trial() {
		record, err := r.ledger.Latest(agent, cursorKind, c.name)
		if err == nil {
			err = json.Unmarshal(record.Facts, state)
		}
		if err != nil && !errors.Is(err, ledger.ErrNotFound) {
			return nil, fmt.Errorf("reading the cursor: %w", err)
		}
	}
	c.stored, err = json.Marshal(state)
	return c, err
}
