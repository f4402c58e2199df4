// Package trialio reads the cases of `substrate trial`, and writes its reports.
package trialio

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/judge"
)

//go:embed hard.jsonl
var hardCases string

// HardCases returns the built-in cases, which are model-written.
func HardCases() ([]trial.Case, error) {
	return ReadCases(intake.File{Name: "the hard cases", Reader: strings.NewReader(hardCases)})
}

// The columns of a file of cases.
const (
	idColumn = iota
	agentColumn
	inputColumn
	historyColumn
	messagesColumn // the name that models' own logs give to the history
	mistakeColumn
	answerColumn
	languageColumn
)

// ReadCases reads a file with a case in each row.
func ReadCases(f intake.File) (cases []trial.Case, _ error) {
	var columns []intake.Column
	for _, name := range []string{"id", "agent_id", "input", "history", "messages", "mistake", "answer", "language"} {
		columns = append(columns, intake.Column{Name: name, Optional: true})
	}
	size := 0
	err := f.Each(columns, func(line int, cells []string) error {
		c, err := caseOf(cells)
		c.ID = cmp.Or(c.ID, fmt.Sprint("line ", line))
		cases, size = append(cases, c), size+c.Bytes()
		switch {
		case err != nil:
			return err
		case c.Bytes() > trial.MaxCaseBytes:
			return &intake.Error{Line: line, Err: fmt.Errorf("a case may hold %d KiB", trial.MaxCaseBytes>>10)}
		case len(cases) > trial.MaxSize || size > trial.MaxBytes:
			return &intake.Error{Line: line, Err: fmt.Errorf("a file may hold %d cases and %d MiB; split it", trial.MaxSize, trial.MaxBytes>>20)}
		}
		return nil
	})
	if err == nil && len(cases) == 0 {
		err = fmt.Errorf("%s has no cases", f.Name)
	}
	return cases, err
}

func caseOf(cells []string) (c trial.Case, err error) {
	fault := func(column int, format string, args ...any) error {
		return intake.CellError{Column: column, Err: fmt.Errorf(format, args...)}
	}
	given := func(column int) string {
		if intake.IsNull(cells[column]) {
			return ""
		}
		return cells[column]
	}
	c = trial.Case{ID: given(idColumn), Agent: intake.ID(given(agentColumn)), Input: cells[inputColumn], Answer: intake.ID(given(answerColumn))}
	dialogue := historyColumn
	if given(dialogue) == "" {
		dialogue = messagesColumn
	}
	if c.Earlier, err = readHistory(given(dialogue)); err != nil {
		return c, intake.CellError{Column: dialogue, Err: err}
	}
	if last := len(c.Earlier) - 1; c.Input == "" && last >= 0 && c.Earlier[last].Child != "" { // Its old reply is dropped.
		c.Input, c.Earlier = c.Earlier[last].Child, c.Earlier[:last]
	}
	if c.Input == "" {
		return c, fault(inputColumn, "a case needs the child's words, as its input or at the end of its history")
	}
	if cell := given(mistakeColumn); cell != "" {
		mistake, ok := intake.Bool(cell)
		if !ok {
			return c, fault(mistakeColumn, "%s is neither yes nor no", intake.Quote(cell))
		}
		c.Mistake = &mistake
	} else if c.Answer != "" {
		c.Mistake = new(true)
	}
	c.Language, _, _ = strings.Cut(strings.ReplaceAll(intake.Plain(given(languageColumn)), "_", "-"), "-") // as in zh-CN
	if c.Language != "" && c.Language != event.Chinese && c.Language != event.English {
		return c, fault(languageColumn, "%s is neither zh nor en", intake.Quote(cells[languageColumn]))
	}
	return c, nil
}

// readHistory reads a JSON list of messages. It passes over the system's, since a trial composes its own.
func readHistory(cell string) (history []judge.Exchange, _ error) {
	list := gjson.Parse(cell)
	if cell != "" && (!list.IsArray() || !jsontext.Value(cell).IsValid(jsontext.AllowInvalidUTF8(true))) {
		return nil, errors.New(`it must be a JSON list such as [{"role": "assistant", "content": "What is 7 x 8?"}]`)
	}
	for i, message := range list.Array() {
		speaker := cmp.Or(message.Get("role").Str, message.Get("speaker").Str)
		text := textOf(message)
		switch role := intake.Plain(speaker); {
		case role == "system" || role == "developer":
		case strings.TrimSpace(text) == "":
			return nil, fmt.Errorf("message %d needs text as its content", i+1)
		case role == "user" || role == "child" || role == "student":
			history = append(history, judge.Exchange{Child: text})
		case role == "assistant" || role == "tutor":
			if last := len(history) - 1; last < 0 || history[last].Tutor != "" {
				history = append(history, judge.Exchange{})
			}
			history[len(history)-1].Tutor = text
		default:
			return nil, fmt.Errorf("message %d has the role %s; use user or assistant", i+1, intake.Quote(speaker))
		}
	}
	return history, nil
}

// textOf returns a message's words, which may come as a list of parts. A child's answer may be a bare number.
func textOf(message gjson.Result) string {
	content := message.Get("content")
	if !content.Exists() {
		content = message.Get("text")
	}
	if content.IsArray() {
		content = content.Get("#.text")
	}
	var parts []string
	for _, part := range content.Array() {
		if part.Type == gjson.String || part.Type == gjson.Number {
			parts = append(parts, part.String())
		}
	}
	return strings.ToValidUTF8(strings.Join(parts, "\n"), "\uFFFD")
}

// Draw shuffles the cases by a seed and returns the first so many. So a trial that stops early has a fair sample too.
func Draw(cases []trial.Case, size int, seed uint64) []trial.Case {
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(cases), func(i, j int) { cases[i], cases[j] = cases[j], cases[i] })
	return cases[:min(size, len(cases))]
}
