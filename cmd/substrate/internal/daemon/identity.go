package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/yamlfile"
)

// recordIdentityFile records the identity in the --identity file, if the file has changed.
func (d *Daemon) recordIdentityFile() error {
	if d.Config.Identity == "" {
		return nil
	}
	identity, err := d.Config.readIdentity()
	if err != nil {
		return err
	}
	switch err := d.Service.RecordIdentityFile(context.Background(), identity); {
	case errors.Is(err, ledger.ErrErased):
		d.Log.Warn("the identity file is not recorded, because its agent was erased")
	case errors.Is(err, ledger.ErrUnavailable):
		d.Log.Warn("the identity file is not recorded; restart once there is room", "error", err)
	case err != nil:
		return fmt.Errorf("%s: %w", d.Config.Identity, err)
	default:
		if _, err := d.Ledger.Agent(identity.AgentID); err != nil {
			d.Log.Warn("the identity file is not recorded, because it is still the erased child's; change it, or post an identity")
		}
	}
	return nil
}

// readIdentity reads an identity event in YAML or JSON, which may leave out its type and agent.
func (c *Config) readIdentity() (event.Event, error) {
	// The event parser knows the fields and their rules, so they pass through to it as text.
	var fields yamlfile.Texts
	if err := readYAML(c.Identity, &fields); err != nil {
		return event.Event{}, err
	}
	typed := map[string]any{"type": event.Identity}
	maps.Copy(typed, fields)
	content, err := json.Marshal(typed)
	if err != nil {
		return event.Event{}, fmt.Errorf("%s: %w", c.Identity, err)
	}
	identity, err := event.Parse(content)
	if identity.AgentID == "" {
		identity.AgentID = c.Agent
	}
	switch {
	case err != nil:
	case identity.Type != event.Identity:
		err = errors.New("type must be identity")
	case identity.AgentID == "":
		err = errors.New("it names no agent; add agent_id, or pin the daemon with --agent")
	default:
		err = identity.Validate(identity.Time)
	}
	if err != nil {
		return event.Event{}, fmt.Errorf("%s: %w", c.Identity, err)
	}
	return identity, nil
}
