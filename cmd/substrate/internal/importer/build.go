package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
)

// A builder makes events of rows.
type builder struct {
	*Options
	clock     *intake.Clock
	now       time.Time
	fromTable bool
}

// build fills e and checks it. An event with no id is left without.
func (b *builder) build(e *event.Event, cells []cell) (field string, err error) {
	e.Type, e.AgentID = b.Type, b.Agent
	timeIsBlank := false
	for _, c := range cells {
		if c.value == "" {
			timeIsBlank = timeIsBlank || c.field.Kind == event.KindTime
		} else if err := b.set(e, c.field, c.value); err != nil {
			return c.field.Name, err
		}
	}
	switch {
	case b.Type != "" && e.Type != b.Type:
		return "type", fmt.Errorf("the row's type is %s, but --type is %s", intake.Quote(string(e.Type)), b.Type)
	case b.Agent != "" && e.AgentID != b.Agent:
		return "agent_id", fmt.Errorf("the row's agent is %s, but --agent is %s", intake.Quote(e.AgentID), b.Agent)
	case e.Type == event.TurnPart:
		return "type", errors.New("only traces make events of type turn_part")
	}
	e.SetDefaults()
	checked := *e
	if checked.ID == "" {
		checked.ID = derivedPrefix
	}
	if refused, ok := errors.AsType[*event.Error](checked.Validate(b.now)); ok {
		return refused.Field, refused
	}
	if timeIsBlank && e.Type != event.Identity {
		return "time", errors.New("the time is empty, and dating the row today would count it in the wrong week")
	}
	return "", nil
}

var roundedID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d(?:[.,]\d+)?E\+\d\d$`) })

// set reads value as people write a field of f's kind.
func (b *builder) set(e *event.Event, f *event.Field, value string) error {
	if f.Name == "agent_id" || f.Name == "skill" || f.Name == "skills" { // These group rows, and macOS may save é as e and an accent.
		value = norm.NFC.String(value)
	}
	var n float64
	var err error
	switch f.Kind {
	case event.KindText, event.KindList:
		return e.Set(f.Name, value)
	case event.KindID:
		if b.fromTable && strings.Contains(value, "E+") && roundedID().MatchString(value) {
			return fmt.Errorf("the spreadsheet rounded this id to %s; format the column as text and save again", value)
		}
		if f.Choices != nil || f.Name == "type" || f.Name == "dim" || f.Name == "mode" && b.fromTable && isMode(value) {
			value = strings.ToLower(value)
		}
		return e.Set(f.Name, value)
	case event.KindTime:
		if e.Time, err = b.clock.Time(value); errors.Is(err, intake.ErrAmbiguousDate) {
			return fmt.Errorf("%w; give --date-order dmy, mdy or ymd", err)
		} else if err == nil && e.Time.IsZero() {
			return errors.New("time is before 1970")
		}
		return err
	case event.KindBool, event.KindCredit:
		if yes, ok := intake.Bool(value); ok {
			return e.Set(f.Name, strconv.FormatBool(yes))
		}
		if f.Kind == event.KindBool {
			return fmt.Errorf("%s is neither true nor false", intake.Quote(value))
		}
		// Credit is at most 1, so a comma can only be a decimal one.
		if n, err = intake.Number(strings.Replace(value, ",", ".", 1)); err != nil || n < 0 || n > 1 {
			return fmt.Errorf("%s is not true, false or a number from 0 to 1", intake.Quote(value))
		}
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
