// Package auth makes and checks bearer tokens.
//
// A [Secret], kept in a data directory, mints the daemon's own tokens.
// A [Checker] turns one of those, or a [Platform]'s, into a [Grant].
package auth

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
)

// A Role says what a token may do.
type Role string

// The roles.
const (
	Agent   Role = "agent"
	Engine  Role = "engine"
	Source  Role = event.RoleSource
	Parent  Role = "parent"
	Teacher Role = "teacher"
	Auditor Role = "auditor"
	Admin   Role = "admin"
	Monitor Role = "monitor"
	Gateway Role = "gateway"
)

var roles = []Role{Agent, Engine, Source, Parent, Teacher, Auditor, Admin, Monitor, Gateway}

// NeedsAgent reports whether the role is always bound to one agent.
func (r Role) NeedsAgent() bool { return r != Source && r.TakesAgent() }

// TakesAgent reports whether the role can be bound to one agent.
func (r Role) TakesAgent() bool { return r != Auditor && r != Admin && r != Monitor }

func (r Role) validate() error {
	if !slices.Contains(roles, r) {
		return fmt.Errorf("unknown role %q; use agent, engine, gateway, source, parent, teacher, monitor, auditor or admin", r)
	}
	return nil
}

// A Grant is what a token says. One that a [Checker] returned is shared and must not be changed.
type Grant struct {
	Role  Role
	Agent string // the one agent that it is bound to, if any
	// Name says who holds the token. It is recorded with what they write or read,
	// and a source may retract what was written under its name.
	Name    string
	Expires time.Time

	// ID tells the token from others, and is no secret. Its renewals, links and sessions share it.
	ID string
	// Issued is zero for a token that does not say.
	Issued time.Time
	// Session names the browser that signed in to the dashboard with the token, at SignedIn.
	Session  string
	SignedIn time.Time
}

// Issue gives a grant whichever it lacks of an id, a time of issue and a name.
// The name is random, so that what two unnamed tokens write can be told apart.
func (g *Grant) Issue() {
	g.ID = cmp.Or(g.ID, strings.ToLower(rand.Text()[:idLength]))
	g.Name = cmp.Or(g.Name, "token-"+strings.ToLower(rand.Text()[:8]))
	g.Issued = cmp.Or(g.Issued, time.Now())
}

// CommandName begins the name of the short-lived token that a command makes for itself.
const CommandName = "cli"

// IsCommand reports whether a command made the token for itself. Those are not listed.
func (g *Grant) IsCommand() bool {
	prefix, _, _ := strings.Cut(g.Name, ":")
	return g.Role == Admin && prefix == CommandName
}

// MaxNameBytes bounds a token's name.
const MaxNameBytes = 256

const idLength = 16

// Validate reports whether the role, the agent and the name go together.
func (g *Grant) Validate() error {
	if err := g.Role.validate(); err != nil {
		return err
	}
	switch {
	case g.Agent == "" && g.Role.NeedsAgent():
		return fmt.Errorf("a token with role %s must name its agent", g.Role)
	case g.Agent != "" && !g.Role.TakesAgent():
		return fmt.Errorf("a token with role %s covers every agent and cannot name one", g.Role)
	case g.Agent != "" && !event.ValidAgentID(g.Agent):
		return errors.New("an agent id is 1 to 128 letters, digits or ._:@- and starts with a letter or digit")
	case len(g.Name) > MaxNameBytes:
		return fmt.Errorf("a token's name may be at most %d bytes", MaxNameBytes)
	}
	return nil
}

// Covers reports whether the grant reaches an agent.
func (g *Grant) Covers(agent string) bool { return g.Agent == "" || g.Agent == agent }

// Is reports whether the grant has one of the roles. An admin has them all.
func (g *Grant) Is(roles ...Role) bool { return g.Role == Admin || slices.Contains(roles, g.Role) }

// MayWrite reports whether the grant may write events of a type.
func (g *Grant) MayWrite(t event.Type) bool {
	switch g.Role {
	case Admin:
		return true
	case Source:
		return t != event.Identity && t != event.Label
	case Engine:
		return t == event.Turn || t == event.TurnPart || t == event.Activity
	}
	return false
}

// Writer names the grant's holder in a record that arrives by the given route.
func (g *Grant) Writer(route string) event.Writer {
	return event.Writer{Role: string(g.Role), Name: g.Name, Route: route}
}
