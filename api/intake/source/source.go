// Package source pulls events from systems that will not push them: Langfuse,
// an HTTP feed, a PostgreSQL query.
//
// Make a [Puller] of the settings and call [Puller.Pull] before each sync.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/ledger/event"
)

// Config describes one source. Exactly one kind's section must be set.
type Config struct {
	// Name is what the source's events are signed with, and its cursor kept under.
	Name string `yaml:"name"`
	// Timeout limits one pull. The default is a minute.
	Timeout time.Duration `yaml:"timeout"`
	// Dimensions are marked stale while the source fails. The default is those that its events feed.
	Dimensions []string `yaml:"dimensions"`

	Langfuse *Langfuse `yaml:"langfuse"`
	Feed     *Feed     `yaml:"feed"`
	Postgres *Postgres `yaml:"postgres"`
}

// kinds is the table of sources. A new kind is a file with its settings and a driver, a field of Config, and a line here.
func (c *Config) kinds() []kind {
	return []kind{
		{"langfuse", c.Langfuse != nil, c.Langfuse},
		{"feed", c.Feed != nil, c.Feed},
		{"postgres", c.Postgres != nil, c.Postgres},
	}
}

type kind struct {
	name    string
	set     bool
	section interface {
		// open checks the settings. It touches neither the network nor a secret.
		open(rules []intake.ScoreRule) (driver, error)
	}
}

// A driver reads one source. It is used by one pull at a time.
type driver interface {
	// dimensions returns those that the source's events feed.
	dimensions() []string
	// pull stores what is new. If the run is a trial, it asks once and stores nothing.
	pull(ctx context.Context, r *run) error
}

func (c *Config) open(o *Options) (*source, error) {
	var names []string
	for _, k := range c.kinds() {
		names = append(names, k.name)
	}
	set := slices.DeleteFunc(c.kinds(), func(k kind) bool { return !k.set })
	switch {
	case !event.ValidAgentID(c.Name):
		return nil, errors.New("name must be letters, digits or ._:@- and start with a letter or digit")
	case len(set) != 1:
		return nil, fmt.Errorf("it needs exactly one of the sections %s", strings.Join(names, ", "))
	case c.Timeout < 0:
		return nil, errors.New("timeout is negative")
	}
	for _, dim := range c.Dimensions {
		if err := intake.CheckDimension(dim); err != nil {
			return nil, fmt.Errorf("dimensions: %w", err)
		}
	}
	d, err := set[0].section.open(o.Rules)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", set[0].name, err)
	}
	s := &source{driver: d, timeout: cmp.Or(c.Timeout, time.Minute)}
	s.status = Status{Name: c.Name, Kind: set[0].name, State: Waiting, Dimensions: c.Dimensions}
	if c.Dimensions == nil {
		s.status.Dimensions = slices.Compact(slices.Sorted(slices.Values(d.dimensions())))
	}
	return s, nil
}

// A Secret says where a credential is kept. It is read at each pull, so it can be rotated.
type Secret struct {
	Env  string `yaml:"env"`
	File string `yaml:"file"`
}

// UnmarshalYAML refuses a credential written in place, without repeating it.
func (s *Secret) UnmarshalYAML(unmarshal func(any) error) error {
	var places map[string]string
	err := unmarshal(&places)
	if *s = (Secret{places["env"], places["file"]}); err != nil || len(places) != 1 || *s == (Secret{}) {
		return errors.New("a credential is written {env: NAME} or {file: PATH}, never in the settings themselves")
	}
	return nil
}

func (s Secret) read() (string, error) {
	if s.Env != "" {
		if value := strings.TrimSpace(os.Getenv(s.Env)); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", s.Env)
	}
	return remote.ReadSecret(s.File)
}
