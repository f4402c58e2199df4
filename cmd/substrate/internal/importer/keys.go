package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger/event"
)

// keys is what an import knows of the file's agents and skills, so that one child or skill does not become two.
type keys struct {
	lookUp func(ctx context.Context, id string) (service.Lookup, error)
	agents map[string]service.Lookup
	// zones are those that the file's own identities name.
	zones map[string]string

	compared  map[likeness]bool   // keys as they are spelt
	spellings map[likeness]string // the first of each
	warnings  []string
}

type likeness struct{ field, key string }

func newKeys(o Options) *keys {
	return &keys{
		lookUp: o.LookUp, agents: map[string]service.Lookup{}, zones: map[string]string{},
		compared: map[likeness]bool{}, spellings: map[likeness]string{},
	}
}

// A lookupError ends the import, as it is no fault of a row.
type lookupError struct{ error }

func (e lookupError) Unwrap() error { return e.error }

func (k *keys) agent(ctx context.Context, id string) (service.Lookup, error) {
	found, asked := k.agents[id]
	if asked || k.lookUp == nil || !event.ValidAgentID(id) {
		return found, nil
	}
	found, err := k.lookUp(ctx, id)
	if err != nil {
		return found, lookupError{err}
	}
	k.agents[strings.Clone(id)] = found
	return found, nil
}

// agentID returns the id that a cell means: itself if there is such an agent, and else what it was before a program retyped it.
func (k *keys) agentID(ctx context.Context, cell string) (string, error) {
	id := intake.ID(intake.Narrow(cell))
	if id == cell {
		return id, nil
	}
	found, err := k.agent(ctx, cell)
	if found.Exists {
		return cell, nil
	}
	return id, err
}

// zone returns the child's time zone, or nil if nobody has set one.
func (k *keys) zone(ctx context.Context, agent string) (*time.Location, error) {
	name := k.zones[agent]
	if name == "" {
		found, err := k.agent(ctx, agent)
		if err != nil || found.Timezone == "" {
			return nil, err
		}
		name = found.Timezone
	}
	return event.Zone(name)
}

// note warns of the event's keys that look like others.
func (k *keys) note(ctx context.Context, e *event.Event) error {
	found, err := k.agent(ctx, e.AgentID)
	if found.Like != "" {
		k.warnAlike("agents", found.Like, e.AgentID)
	}
	k.compare("agents", e.AgentID)
	for _, skill := range e.AllSkills() {
		k.compare("skills", skill)
	}
	return err
}

func (k *keys) compare(field, key string) {
	const most = 100_000
	if k.compared[likeness{field: field, key: key}] {
		return
	}
	key = strings.Clone(key)
	like := likeness{field: field, key: intake.Likeness(key)}
	first, seen := k.spellings[like]
	if seen {
		k.warnAlike(field, first, key)
	}
	if len(k.compared) < most {
		k.compared[likeness{field: field, key: key}] = true
		k.spellings[like] = cmp.Or(first, key)
	}
}

func (k *keys) warnAlike(field, first, second string) {
	if len(k.warnings) < faultsShown {
		k.warn(fmt.Sprintf("The %s %s and %s look alike, and count as two.", field, intake.Quote(first), intake.Quote(second)))
	}
}

func (k *keys) warn(warning string) {
	if len(k.warnings) < faultsShown && !slices.Contains(k.warnings, warning) {
		k.warnings = append(k.warnings, warning)
	}
}

// isTotal reports whether a cell is what people write beside a table's sums.
func isTotal(cell string) bool {
	key := intake.Key(cell)
	switch key {
	case "total", "totals", "subtotal", "grandtotal", "sum", "average", "averages", "avg", "mean", "median", "overall", "classaverage", "classtotal", "summary",
		"全班", "全体", "全體", "全部", "整体", "整體", "总体", "總體":
		return true
	}
	return slices.ContainsFunc(totalWords, func(word string) bool { return strings.Contains(key, word) })
}

// totalWords mark such a cell wherever they stand in it, as in 全班平均分.
var totalWords = []string{"平均", "均值", "均分", "合计", "合計", "总计", "總計", "小计", "小計", "共计", "总分", "總分", "总和", "汇总", "匯總", "正确率", "正確率"}
