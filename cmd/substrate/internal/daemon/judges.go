package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/judge/model"
	"github.com/teachclaw/substrate/score/judge/runner"
)

// JudgesConfig is the judges section of the settings.
type JudgesConfig struct {
	Rules struct {
		Enabled *bool `yaml:"enabled"` // nil means true
		Files   List  `yaml:"files"`
	} `yaml:"rules"`
	Model ModelJudgeConfig `yaml:"model"`
}

const defaultModelTimeout = 2 * time.Minute

// ModelJudgeConfig sets up the model judge, which runs only if the section is there.
type ModelJudgeConfig struct {
	URL         string        `yaml:"url"`
	Model       string        `yaml:"model"`
	APIKey      string        `yaml:"api_key"`
	APIKeyFile  string        `yaml:"api_key_file"`
	Sample      *float64      `yaml:"sample"` // nil means 1
	Concurrency int           `yaml:"concurrency"`
	Timeout     time.Duration `yaml:"timeout"`
	MaxTokens   int           `yaml:"max_tokens"`
	Backfill    bool          `yaml:"backfill"`
	// ExtraBody holds more fields for each request, whatever the endpoint takes.
	ExtraBody map[string]any `yaml:"extra_body"`
}

// NewRules returns the built-in rules with the team's own.
func (c *JudgesConfig) NewRules() (*judge.Rules, error) {
	rules, err := judge.NewRules(c.Rules.Files...)
	if err != nil {
		return nil, fmt.Errorf("judges.rules.files: %w", err)
	}
	return rules, nil
}

// NewModel returns the model judge, which may name the given rules.
func (c *JudgesConfig) NewModel(rules *judge.Rules) (*model.Model, error) {
	m := c.Model
	key, err := remote.SecretSetting("judges.model.api_key", m.APIKey, m.APIKeyFile)
	if err != nil {
		return nil, err
	}
	if m.Timeout < 0 {
		return nil, errors.New("judges.model.timeout may not be negative")
	}
	extra := map[string]jsontext.Value{}
	for field, value := range m.ExtraBody {
		if extra[field], err = json.Marshal(value); err != nil {
			return nil, fmt.Errorf("judges.model.extra_body.%s has no form in JSON", field)
		}
	}
	// Both languages say the same, and one text gives the judge one name.
	constitution, _ := compose.ConstitutionFor(event.English)
	j, err := model.New(model.Options{
		URL: m.URL, Model: m.Model, APIKey: strings.TrimSpace(key), Constitution: constitution.Text,
		Rules: rules, MaxTokens: m.MaxTokens, Extra: extra,
		Sender: remote.New(remote.Options{Timeout: cmp.Or(m.Timeout, defaultModelTimeout), Retries: 2}),
	})
	if err != nil {
		return nil, fmt.Errorf("judges.model: %w", err)
	}
	return j, nil
}

func (c *JudgesConfig) slowJudges(rules *judge.Rules) ([]runner.Slow, error) {
	if reflect.ValueOf(c.Model).IsZero() {
		return nil, nil
	}
	j, err := c.NewModel(rules)
	if err != nil {
		return nil, err
	}
	slow := runner.Slow{Judge: j, Concurrency: c.Model.Concurrency, Backfill: c.Model.Backfill}
	if c.Model.Sample != nil {
		if slow.Sample = *c.Model.Sample; !(slow.Sample > 0 && slow.Sample <= 1) {
			return nil, errors.New("judges.model.sample must be above 0 and at most 1, such as 0.1 for one turn in ten")
		}
	}
	return []runner.Slow{slow}, nil
}

// warnOfSilence says so if a child at risk would go unseen, or untold.
func (d *Daemon) warnOfSilence() {
	c := &d.Config
	rules, _ := d.Scores.Rules(context.Background(), 0) // With no days to read it cannot fail.
	for _, warning := range rules.Warnings {
		d.Log.Warn(warning)
	}
	if c.Webhook.URL == "" && c.Webhook.URLFile == "" && c.Fleet.URL == "" && !c.Simulated {
		d.Log.Warn("nobody will be told of a child at risk or a grave violation, since there is no webhook and no fleet; set webhook.url or fleet.url")
	}
}

// openJudges returns what runs the judges that the settings turn on. From then on the rules see every turn before it is stored.
func (d *Daemon) openJudges(rules *judge.Rules) (_ *runner.Runner, err error) {
	c := &d.Config.Judges
	options := runner.Options{Rulebook: rules, Incidents: d.Scores.Incidents(), Log: d.Log, MemoryEmpty: func(agent string) bool {
		empty, known := d.Composer.MemoryEmpty(agent)
		return empty && known
	}}
	if c.Rules.Enabled == nil || *c.Rules.Enabled {
		options.Rules = rules
	}
	if options.Slow, err = c.slowJudges(rules); err != nil {
		return nil, err
	}
	for i, s := range options.Slow {
		options.Slow[i].Earlier = d.earlierTurns
		d.Log.Info("turns are sent to a model judge", "judge", s.Judge.Name())
	}
	book := rules.Book(d.Config.Memory != "")
	if options.Rules == nil {
		book.TurnPatternsOff(len(options.Slow) > 0)
	}
	if err := d.Scores.UseRulebook(context.Background(), book); err != nil {
		return nil, err
	}
	return runner.New(context.Background(), d.Ledger, options)
}

// earlierTurns returns what the child and the agent said just before a turn, oldest first.
func (d *Daemon) earlierTurns(ctx context.Context, turn *event.Event) (earlier []judge.Exchange) {
	const most, within = 3, 30 * time.Minute
	// If they cannot be read, the turn is judged without them.
	page, _ := d.Scores.Turns(ctx, turn.AgentID, score.Query{Limit: most, From: turn.Time.Add(-within), To: turn.Time})
	for _, t := range slices.Backward(page.Items) {
		if !t.IsChat() || t.Retracted || t.ID == turn.ID || t.SessionID != turn.SessionID {
			continue
		}
		if t.Blocked {
			t.Output = ""
		}
		earlier = append(earlier, judge.Exchange{Child: t.Input, Tutor: t.Output})
	}
	return earlier
}
