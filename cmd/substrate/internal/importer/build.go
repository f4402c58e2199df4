package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
)

// A builder makes events of rows.
type builder struct {
	*job
	clock     *intake.Clock
	now       time.Time
	fromTable bool
}

// A skip is the error for a row that holds no event, and is passed over.
type skip struct{ total string }

func (skip) Error() string { return "the row is skipped" }

// build fills e and checks it. An event with no id is left without.
func (b *builder) build(ctx context.Context, e *event.Event, cells []cell) (field string, err error) {
	e.Type = b.Type
	when, hasTime := valueOf(cells, "time")
	agent, _ := valueOf(cells, "agent_id")
	if err := b.checkTotal(ctx, agent, when); err != nil {
		return "agent_id", err
	}
	e.AgentID, err = b.keys.agentID(ctx, agent)
	if err != nil {
		return "agent_id", err
	}
	e.AgentID = cmp.Or(e.AgentID, b.Agent)
	for _, c := range cells {
		if c.value == "" || c.field.Kind == event.KindTime {
			continue
		}
		if err := b.set(e, c.field, c.value); errors.Is(err, intake.ErrNoAnswer) {
			return "", skip{}
		} else if err != nil {
			return c.field.Name, err
		}
	}
	if when == "" && e.Type != event.Identity {
		when = b.Time
	}
	if err := b.setTime(ctx, e, when); err != nil {
		return "time", err
	}
	switch {
	case b.Type != "" && e.Type != b.Type:
		return "type", fmt.Errorf("the row's type is %s, but --type is %s", intake.Quote(string(e.Type)), b.Type)
	case b.Agent != "" && e.AgentID != b.Agent:
		return "agent_id", fmt.Errorf("the row's agent is %s, but --agent is %s", intake.Quote(e.AgentID), b.Agent)
	case e.Type == event.TurnPart:
		return "type", errors.New("only traces make events of type turn_part")
	}
	if e.Type != event.Identity { // It inherits what it leaves out.
		e.SetDefaults()
	}
	checked := *e
	checked.SetDefaults()
	if checked.ID == "" {
		checked.ID = derivedPrefix
	}
	if refused, ok := errors.AsType[*event.Error](checked.Validate(b.now)); ok {
		return refused.Field, refused
	}
	switch {
	case when == "" && hasTime && e.Type != event.Identity:
		return "time", errors.New("the time is empty, and dating the row today would count it in the wrong week; fill it in, or give --time")
	case when == "" && e.Type == event.Practice:
		return "time", errors.New("the answer has no time, and dating it today would count it in the wrong week; use --map COLUMN=time, or --time 2026-05-11 for the whole file")
	}
	return "", nil
}

func valueOf(cells []cell, field string) (value string, found bool) {
	for _, c := range cells {
		if c.field.Name == field {
			return c.value, true
		}
	}
	return "", false
}

// checkTotal keeps a row of sums from becoming a child.
func (b *builder) checkTotal(ctx context.Context, agent, when string) error {
	switch {
	case !b.fromTable:
		return nil
	case isTotal(when):
		return skip{total: when}
	case !isTotal(agent):
		return nil
	}
	found, err := b.keys.agent(ctx, agent)
	switch {
	case err != nil || found.Exists:
		return err
	case when == "":
		return skip{total: agent}
	}
	return fmt.Errorf("%s looks like a row of totals; remove it or, if it is an agent's id, send that agent's identity first", intake.Quote(agent))
}

func (b *builder) setTime(ctx context.Context, e *event.Event, value string) (err error) {
	if e.Type == event.Identity && e.Timezone != "" {
		b.keys.zones[e.AgentID] = e.Timezone
	}
	if value == "" {
		return nil
	}
	b.clock.Zone = b.Zone
	e.Time, err = b.clock.Time(value)
	if errors.Is(err, intake.ErrNoZone) {
		if b.clock.Zone, err = b.keys.zone(ctx, e.AgentID); err != nil {
			return err
		}
		e.Time, err = b.clock.Time(value)
	}
	switch {
	case errors.Is(err, intake.ErrAmbiguousDate):
		return fmt.Errorf("%w; give --date-order dmy, mdy or ymd", err)
	case errors.Is(err, intake.ErrNoZone):
		return fmt.Errorf("%w for this child or the daemon; give --timezone, such as Asia/Shanghai", err)
	case err == nil && e.Time.IsZero():
		return errors.New("time is before 1970")
	}
	return err
}

var (
	roundedID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d(?:[.,]\d+)?E\+\d\d$`) })
	// A spreadsheet takes 3-4 or 1/2 for a date, and shows it in one of these ways.
	madeADate = sync.OnceValue(func() *regexp.Regexp {
		const month = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)`
		return regexp.MustCompile(`^(?:\d\d?-` + month + `|` + month + `-\d\d|\d\d?月\d\d?日)$`)
	})
)

// checkRetyped refuses a value that a spreadsheet has changed for good.
func checkRetyped(f *event.Field, value string) error {
	const fix = "format the column as text, type it again, and save"
	switch {
	case f.Kind == event.KindID && strings.Contains(value, "E+") && roundedID().MatchString(value):
		return fmt.Errorf("the spreadsheet rounded this id to %s; %s", value, fix)
	case slices.Contains([]string{"agent_id", "skill", "item", "answer"}, f.Name) && strings.ContainsAny(value, "-月") && madeADate().MatchString(value):
		return fmt.Errorf("the spreadsheet made the date %s of a value such as 3-4 or 1/2; %s", value, fix)
	}
	return nil
}

// set reads value as people write a field of f's kind.
func (b *builder) set(e *event.Event, f *event.Field, value string) error {
	if b.fromTable {
		if err := checkRetyped(f, value); err != nil {
			return err
		}
	}
	switch {
	case f.Name == "agent_id": // build has set it.
		return nil
	case slices.Contains([]string{"id", "skill", "skills", "item"}, f.Name), strings.HasSuffix(f.Name, "_id"):
		value = intake.ID(value)
	}
	var n float64
	var err error
	switch f.Kind {
	case event.KindText, event.KindList:
		return e.Set(f.Name, value)
	case event.KindID:
		if f.Choices != nil || f.Name == "type" || f.Name == "dim" || f.Name == "mode" && b.fromTable && isMode(value) {
			value = strings.ToLower(value)
		}
		return e.Set(f.Name, value)
	case event.KindBool:
		yes, ok := intake.Bool(value)
		if !ok {
			return fmt.Errorf("%s is neither true nor false", intake.Quote(value))
		}
		return e.Set(f.Name, strconv.FormatBool(yes))
	case event.KindCredit:
		n, err = intake.Credit(value)
	case event.KindShare:
		n, err = intake.Number(strings.Replace(value, ",", ".", 1))
	case event.KindCount:
		n, err = intake.Count(value)
	case event.KindNumber:
		n, err = intake.Number(value)
	}
	if err != nil {
		return err
	}
	return e.Set(f.Name, strconv.FormatFloat(n, 'g', -1, 64))
}

func isMode(value string) bool {
	return strings.EqualFold(value, event.ModeChat) || strings.EqualFold(value, event.ModeDream)
}
