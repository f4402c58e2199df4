package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/compose/report"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/yamlfile"
	"github.com/teachclaw/substrate/score"
)

// Where a daemon lives unless it is told otherwise.
const (
	DefaultData   = "./substrate-data"
	DefaultListen = "127.0.0.1:7411"
)

// Config is every setting, under its name in the settings file.
type Config struct {
	Data           string        `yaml:"data"`
	Listen         List          `yaml:"listen"`
	AllowPlainHTTP bool          `yaml:"allow_plain_http"`
	SyncInterval   time.Duration `yaml:"sync_interval"`
	Timezone       string        `yaml:"timezone"`
	MinFreeMiB     uint64        `yaml:"min_free_mib"`
	LogLevel       string        `yaml:"log_level"`
	LogFormat      string        `yaml:"log_format"`

	Agent           string      `yaml:"agent"`
	Identity        string      `yaml:"identity"`
	EngineTokenFile string      `yaml:"engine_token_file"`
	EngineTokenMode os.FileMode `yaml:"engine_token_mode"`

	Memory            string `yaml:"memory"`
	MemoryFileBudget  int    `yaml:"memory_file_budget"`
	MemoryTotalBudget int    `yaml:"memory_total_budget"`
	HiddenDimensions  List   `yaml:"hidden_dimensions"`

	PlatformTokens auth.Platform       `yaml:"platform_tokens"`
	Judges         JudgesConfig        `yaml:"judges"`
	Check          service.CheckPolicy `yaml:"check"`
	Gateway        GatewayConfig       `yaml:"gateway"`
	Webhook        WebhookConfig       `yaml:"webhook"`
	Sources        []source.Config     `yaml:"sources"`
	Fleet          FleetConfig         `yaml:"fleet"`

	Incidents struct {
		RemindAfter time.Duration `yaml:"remind_after"` // 0 means the default
	} `yaml:"incidents"`
	Alerts struct {
		Goodhart score.GoodhartRule `yaml:"goodhart"`
	} `yaml:"alerts"`
	Retention struct {
		// TextMonths is how many whole calendar months text outlives the month that it was recorded in. 0 keeps it.
		TextMonths uint16 `yaml:"text_months"`
	} `yaml:"retention"`
	Review struct {
		// Reasons lets the agent read its judges' reasoning, from which it may learn to please the judge.
		Reasons bool `yaml:"reasons"`
	} `yaml:"review"`
	Report struct { // the scopes of the notes that each reader sees
		ParentSees  List `yaml:"parent_sees"`
		TeacherSees List `yaml:"teacher_sees"`
	} `yaml:"report"`
	Traces struct {
		AgentAttributes List `yaml:"agent_attributes"`
		// Scores apply to those that are pulled as well as to those that are posted.
		Scores []intake.ScoreRule `yaml:"scores"`
	} `yaml:"traces"`

	// Simulated marks the demo, whose pages then say so.
	Simulated bool `yaml:"-"`
}

// A List is a setting that takes one string or several.
type List []string

// UnmarshalYAML accepts a lone string as a list of one.
func (l *List) UnmarshalYAML(decode func(any) error) error {
	var one string
	if decode(&one) == nil {
		*l = List{one}
		return nil
	}
	return decode((*[]string)(l))
}

// DefaultConfig returns the settings of a daemon that is told nothing.
func DefaultConfig() Config {
	return Config{
		Data: DefaultData, Listen: List{DefaultListen}, SyncInterval: 10 * time.Minute,
		MinFreeMiB: ledger.DefaultMinFree >> 20, LogLevel: "info", LogFormat: "text", EngineTokenMode: 0o600,
	}
}

// ReadFile lays a settings file over c. An unknown key is an error.
func (c *Config) ReadFile(path string) error { return readYAML(path, c) }

func readYAML(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yamlfile.Decode(path, content, into)
}

// Validate checks the settings that need no file or network.
func (c *Config) Validate() error {
	if _, err := event.Zone(cmp.Or(c.Timezone, "UTC")); err != nil {
		return err
	}
	for _, name := range c.HiddenDimensions {
		if name != score.VerdictName && !slices.ContainsFunc(score.Keys(), func(k score.Key) bool { return name == k.Dim || name == k.Name }) {
			return fmt.Errorf("hidden_dimensions: unknown dimension %q; use %s", name, strings.Join(append(score.Dimensions(), score.VerdictName), ", "))
		}
	}
	switch {
	case c.Data == "" || len(c.Listen) == 0:
		return errors.New("--data and --listen cannot be empty")
	case !slices.Contains([]score.GoodhartRule{"", score.BeyondChance, score.AnyMove}, c.Alerts.Goodhart):
		return fmt.Errorf("alerts.goodhart is %q; use %s or %s", c.Alerts.Goodhart, score.BeyondChance, score.AnyMove)
	case c.SyncInterval < time.Second:
		return errors.New("--sync-interval must be a second or more, such as 10m")
	case c.Incidents.RemindAfter != 0 && (c.Incidents.RemindAfter < time.Second || c.Incidents.RemindAfter > 24*time.Hour):
		return errors.New("incidents.remind_after must be from a second to a day, such as 15m")
	case c.Agent != "" && !event.ValidAgentID(c.Agent):
		return errors.New("--agent must be 1 to 128 letters, digits or ._:@- and start with a letter or digit")
	case c.Memory != "" && !strings.Contains(c.Memory, "{agent}") && c.Agent == "":
		return errors.New("--memory names one folder, so it needs --agent, or one child's notes would reach another's prompt; for many agents put {agent} in the path")
	case c.EngineTokenFile != "" && c.Agent == "":
		return errors.New("--engine-token-file needs --agent, since an engine's token is bound to one")
	case c.MemoryFileBudget < 0 || c.MemoryTotalBudget < 0:
		return errors.New("a memory budget cannot be negative")
	}
	if err := cmp.Or(CheckPrivate("--listen", c.Listen, c.AllowPlainHTTP), c.Gateway.validate(c.AllowPlainHTTP)); err != nil {
		return err
	}
	if err := c.reportPolicy().Check(); err != nil {
		return fmt.Errorf("report: %w", err)
	}
	return c.Check.Validate()
}

func (c *Config) puller(now func() time.Time, log *slog.Logger) (*source.Puller, error) {
	return source.New(source.Options{Sources: c.Sources, Rules: c.Traces.Scores, OnlyAgent: c.Agent, Now: now, Log: log})
}

func (c *Config) reportPolicy() report.Policy {
	return report.Policy{Parent: c.Report.ParentSees, Teacher: c.Report.TeacherSees}
}
