package web

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
)

// A TokenStore is where a sidecar or a fleet keeps what it knows of tokens.
type TokenStore interface {
	auth.Revoker
	ListTokens(ctx context.Context) (auth.List, error)
}

// TokenRoutes returns the routes by which an admin lists and revokes tokens.
func TokenRoutes(tokens *auth.Checker, store TokenStore) []Route {
	t := tokenRoutes{tokens: tokens, store: store}
	return []Route{
		{Method: http.MethodGet, Path: "/v1/tokens", Handle: t.list},
		{Method: http.MethodPost, Path: "/v1/tokens/revoke", MaxBody: 32 << 10, Handle: t.revoke},
	}
}

type tokenRoutes struct {
	tokens *auth.Checker
	store  TokenStore
}

func (t tokenRoutes) list(c *Call) error { return c.Answer(t.store.ListTokens(c.Context)) }

func (t tokenRoutes) revoke(c *Call) error {
	var target auth.Target
	if err := c.Decode(&target); err != nil {
		return err
	}
	known, err := t.store.ListTokens(c.Context)
	if err != nil {
		return err
	}
	subject, err := t.subject(target, &known.Items)
	if err != nil {
		return err
	}
	if err := t.store.Revoke(c.Context, auth.Revocation{Subject: subject}, c.Grant.Writer("revoke")); err != nil {
		return err
	}
	var answer auth.Revoked
	for _, token := range known.Items {
		values := map[auth.Basis]string{auth.ByID: token.ID, auth.ByName: token.Name, auth.ByAgent: token.Agent}
		if !token.Revoked && values[subject.Basis] == subject.Value {
			token.Revoked = true
			answer.Ended = append(answer.Ended, token)
		}
	}
	return c.JSON(answer)
}

// subject returns what a target names. A token that it brings is added to known.
func (t tokenRoutes) subject(target auth.Target, known *[]auth.Listed) (auth.Subject, error) {
	named := slices.DeleteFunc([]auth.Subject{
		{Basis: auth.ByID, Value: strings.TrimSpace(target.Token)},
		{Basis: auth.ByName, Value: target.Name},
		{Basis: auth.ByAgent, Value: target.Agent},
	}, func(s auth.Subject) bool { return s.Value == "" })
	if len(named) != 1 {
		return auth.Subject{}, BadRequest("give exactly one of token, name and agent_id")
	}
	subject := named[0]
	isKnown := func(id string) bool {
		return slices.ContainsFunc(*known, func(l auth.Listed) bool { return l.ID == id })
	}
	switch {
	case subject.Basis == auth.ByName && len(subject.Value) > auth.MaxNameBytes:
		return subject, BadRequest("a token's name is at most %d bytes", auth.MaxNameBytes)
	case subject.Basis == auth.ByAgent && !event.ValidAgentID(subject.Value):
		return subject, BadRequest("agent_id is not a valid id")
	case subject.Basis != auth.ByID || isKnown(subject.Value):
		return subject, nil
	}
	grant, err := t.tokens.Read(subject.Value)
	if err != nil {
		return subject, NotFound("nothing was revoked: that is neither a token of this server nor the id of one that it lists")
	}
	if !isKnown(grant.ID) {
		*known = append(*known, grant.Listed())
	}
	return auth.Subject{Basis: auth.ByID, Value: grant.ID}, nil
}
