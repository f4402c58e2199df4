package auth

import (
	"context"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
)

// A Basis is what a revocation goes by.
type Basis string

// The bases.
const (
	ByID      Basis = "id"
	ByName    Basis = "name"
	ByAgent   Basis = "agent"
	BySession Basis = "session"
)

// A Subject is all the grants that have one id, name, agent or session.
type Subject struct {
	Basis Basis  `json:"by"`
	Value string `json:"value"`
}

// A Revocation ends the grants of a subject that began before it.
type Revocation struct {
	Subject `json:",embed"`
	At      time.Time `json:"at"`
	// Until, if set, is when all that it ends has expired, so that it may be forgotten.
	Until time.Time `json:"until,omitzero"`
}

// A Membership says since when a grant has belonged to a subject.
type Membership struct {
	Subject
	Since time.Time // zero if that is not known, and any revocation of the subject ends it
}

// Memberships returns the subjects whose revocation can end the grant.
func (g *Grant) Memberships() (all []Membership) {
	add := func(basis Basis, value string, since time.Time) {
		if value != "" {
			all = append(all, Membership{Subject: Subject{Basis: basis, Value: value}, Since: since})
		}
	}
	add(ByID, g.ID, time.Time{}) // A renewal keeps the id, and must end too.
	add(ByName, g.Name, g.Issued)
	add(ByAgent, g.Agent, g.Issued)
	add(BySession, g.Session, g.SignedIn)
	return all
}

// A Revoker keeps revocations durably.
type Revoker interface {
	// Revoke has a revocation in force by the time that it returns. It sets At itself.
	Revoke(ctx context.Context, r Revocation, by event.Writer) error
	// Admit returns [ErrRevoked] if a revocation has ended the grant.
	Admit(ctx context.Context, g *Grant) error
}

// A Listed is what may be shown of a token.
type Listed struct {
	ID      string    `json:"id"`
	Role    Role      `json:"role"`
	Agent   string    `json:"agent_id,omitzero"`
	Name    string    `json:"name"`
	Issued  time.Time `json:"issued_at,omitzero"`
	Expires time.Time `json:"expires_at"`
	Revoked bool      `json:"revoked"`
}

// Listed describes the grant's token.
func (g *Grant) Listed() Listed {
	return Listed{ID: g.ID, Role: g.Role, Agent: g.Agent, Name: g.Name, Issued: g.Issued.UTC(), Expires: g.Expires.UTC()}
}

// A List has the unexpired tokens that a server knows of, and its revocations but for sign-outs, each newest first.
type List struct {
	Items       []Listed     `json:"items"`
	Next        *string      `json:"next"` // always nil
	Revocations []Revocation `json:"revocations"`
}

// A Target asks for a revocation. Exactly one field is set.
type Target struct {
	Token string `json:"token,omitzero"` // a token, or its id
	Name  string `json:"name,omitzero"`
	Agent string `json:"agent_id,omitzero"`
}

// A Revoked lists the known tokens that a revocation ended. It ends unknown ones all the same.
type Revoked struct {
	Ended []Listed `json:"ended"`
}
