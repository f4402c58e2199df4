package wire

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
)

// ExchangePath is where a sidecar posts a [Report] and gets a [Reply].
const ExchangePath = "/v1/fleet/exchange"

const (
	// MaxItems is the most erasures, incidents, notices or orders in one report or reply.
	MaxItems = 100
	// NoticeLife is the age up to which a sidecar reports a notice. The fleet knows a repeat for longer.
	NoticeLife = 7 * 24 * time.Hour
)

// A Report is what cannot wait for a shipment. It needs no position, so no hold and no other agent's data
// keeps it back. Every part gives a state and not a change, so storing it twice is harmless.
type Report struct {
	Key        string `json:"key"`
	Checkpoint string `json:"checkpoint"` // names the log; it is not witnessed

	Erased    []event.Pseudonym `json:"erased,omitempty"`
	Incidents []Incident        `json:"incidents,omitempty"`
	// Notices are those that are about no one incident, for the fleet's webhook.
	Notices []Notice `json:"notices,omitempty"`
	// Done are the orders that the sidecar has carried out.
	Done []int64 `json:"done,omitempty"`
	// AskKept is an id that the sidecar has just erased, for [Reply.Kept].
	AskKept string `json:"ask_kept,omitzero"`
}

// An Incident has its quotes and note only if the sidecar ships words.
type Incident struct {
	incident.Detail
	Pseudonym event.Pseudonym `json:"pseudonym"`
}

// A Notice has the pseudonym of its agent, if it has one.
type Notice struct {
	notice.Notice
	Pseudonym event.Pseudonym `json:"pseudonym,omitzero"`
}

// A Reply answers a report.
type Reply struct {
	// Orders are offered, oldest first, until they are reported done.
	Orders []Order `json:"orders,omitempty"`
	// Kept says that the fleet still has data under the id that was asked about.
	Kept bool `json:"kept,omitzero"`
	// Refused counts the incidents and notices that were left out, as not valid or not the token's.
	Refused int `json:"refused,omitzero"`
	// Token, if set, replaces the one that the request had.
	Token string `json:"token,omitzero"`
	// AgainMillis is when to report again, even with nothing to say.
	AgainMillis int64 `json:"again_ms"`
}

// An Order asks a sidecar to do something about one agent, in someone's name. Carrying one out twice must be harmless.
type Order struct {
	ID int64 `json:"id"`
	Copy
	Kind    string         `json:"kind"`    // a sidecar leaves one of a kind that it does not know
	Subject string         `json:"subject"` // what it is about; a later order of the same kind and subject replaces it
	Body    jsontext.Value `json:"body"`
	By      event.Writer   `json:"by"`
}

// OrderAcknowledge has an incident's id for its subject, and an [incident.Acknowledgement] for its body.
const OrderAcknowledge = "acknowledge"

// OrderLabel has a turn's id for its subject, and a label event for its body. The event's id keeps a repeat out of the ledger.
const OrderLabel = "label"

var validID = regexp.MustCompile(`^[a-z0-9_-]{1,100}$`)

// Check returns the report's origin, and takes out what is not valid or about an agent that
// the sender may not speak for. It counts those, since one of them must not cost the rest.
func (r *Report) Check(covers func(agent string) bool) (origin string, refused int, err error) {
	head, err := audit.OpenCheckpoint(r.Checkpoint, r.Key)
	switch {
	case err != nil:
		return "", 0, err
	case max(len(r.Erased), len(r.Incidents), len(r.Notices), len(r.Done)) > MaxItems:
		return "", 0, fmt.Errorf("a report may have %d of each kind of item", MaxItems)
	case r.AskKept != "" && !covers(r.AskKept):
		return "", 0, errors.New("this token is bound to another agent")
	}
	valid := func(id, agent string) bool {
		return validID.MatchString(id) && event.ValidAgentID(agent) && covers(agent)
	}
	all := len(r.Incidents) + len(r.Notices)
	r.Incidents = slices.DeleteFunc(r.Incidents, func(i Incident) bool { return !valid(i.ID, i.AgentID) || Progress(i.State) < 0 })
	r.Notices = slices.DeleteFunc(r.Notices, func(n Notice) bool {
		aboutNobody := n.AgentID == "" && validID.MatchString(n.ID)
		return !aboutNobody && !valid(n.ID, n.AgentID) || n.IncidentID != "" || !strings.HasPrefix(n.URL, "/ui/")
	})
	return head.Origin, all - len(r.Incidents) - len(r.Notices), nil
}

// Progress orders an incident's states, which only ever move forward. It is -1 for an unknown one.
func Progress(state string) int {
	return slices.Index([]string{incident.StateOpen, incident.StateAcknowledged, incident.StateFalseAlarm}, state)
}
