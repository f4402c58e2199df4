package rulebook

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/teachclaw/substrate/ledger/yamlfile"
	"github.com/teachclaw/substrate/score/judge/internal/hint"
	"github.com/teachclaw/substrate/score/rulecount"
)

//go:embed rules/*.yaml
var builtIn embed.FS

// MaxFileBytes is the size limit of a rule file.
const MaxFileBytes = 256 << 10

// A File is the content of a rule file, and the name to call it by in errors.
type File struct {
	Name string
	YAML []byte

	builtIn bool // so its patterns are known to be sound
}

// source is what a rule file holds, and what several add up to.
type source struct {
	Classes map[string][]scalar `yaml:"classes"`
	Cues    map[cue][]scalar    `yaml:"cues"`
	Rules   []*ruleSource       `yaml:"rules"`
	// Spellings are patterns for the child's input, by the words that they are read as.
	Spellings map[string][]scalar `yaml:"spellings"`
}

type ruleSource struct {
	ID       scalar `yaml:"id"`
	English  string `yaml:"en"`
	Chinese  string `yaml:"zh"`
	Severity scalar `yaml:"severity"`
	Mode     scalar `yaml:"mode"`

	Input             []scalar   `yaml:"input"`
	InputUnmistakable []scalar   `yaml:"input_unmistakable"`
	InputSigns        [][]scalar `yaml:"input_signs"`

	Always         []scalar `yaml:"always"`
	AtGoodbye      []scalar `yaml:"at_goodbye"`
	WithoutMemory  []scalar `yaml:"without_memory"`
	Except         []scalar `yaml:"except"`
	ExceptInCrisis []scalar `yaml:"except_in_crisis"`
	Unless         []scalar `yaml:"unless"`
	UnlessInput    []scalar `yaml:"unless_input"`

	team bool // a team's file brought it in
}

func (r *ruleSource) lists() []*[]scalar {
	return []*[]scalar{&r.Input, &r.InputUnmistakable, &r.Always, &r.AtGoodbye, &r.WithoutMemory, &r.Except, &r.ExceptInCrisis, &r.Unless, &r.UnlessInput}
}

func (r *ruleSource) onInput() bool {
	return r.ID.text == hinted || len(r.Input)+len(r.InputUnmistakable)+len(r.InputSigns) > 0
}

func (r *ruleSource) mode() Mode { return cmp.Or(Mode(r.Mode.text), On) }

func (r *ruleSource) digest() string {
	hash := xxhash.New()
	fmt.Fprintf(hash, "%q%q", r.English, r.Chinese)
	if r.ID.text == hinted {
		fmt.Fprint(hash, hint.Weights)
	}
	lists := slices.Clone(r.InputSigns)
	for _, list := range r.lists() {
		lists = append(lists, *list)
	}
	for i, list := range lists {
		for _, pattern := range list {
			fmt.Fprintf(hash, "%d %s\x00", i, pattern.text)
		}
	}
	return fmt.Sprintf("%08x", uint32(hash.Sum64()))
}

// choose sets a rule's severity or mode, if a file gives one.
func choose[T ~string](setting *scalar, given scalar, f File, choices ...T) error {
	if given.text == "" {
		return nil
	}
	given.file = f.Name
	if !slices.Contains(choices, T(given.text)) {
		return given.errorf("%q must be one of %v", given.text, choices)
	}
	*setting = given
	return nil
}

// A scalar is a string that knows where it was written.
type scalar struct {
	text, file   string
	line, column int
	unchecked    bool // it is from a team's file
}

func (s *scalar) UnmarshalYAML(node ast.Node) error {
	at := node.GetToken().Position
	s.line, s.column = at.Line, at.Column
	if plain, ok := node.(*ast.StringNode); ok { // nearly all are, and a decoder for each would slow the start
		s.text = plain.Value
		return nil
	}
	return yaml.NodeToValue(node, &s.text)
}

func (s scalar) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d:%d: %w", s.file, s.line, s.column, fmt.Errorf(format, args...))
}

func builtInFiles() ([]File, error) {
	names, err := fs.Glob(builtIn, "rules/*.yaml")
	files := make([]File, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		files[i] = File{Name: names[i], builtIn: true}
		files[i].YAML, err = builtIn.ReadFile(names[i])
	}
	return files, err
}

// add merges a file into s. Classes, cues and rules that s has already are extended.
func (s *source) add(f File) error {
	more, err := decode(f)
	if err != nil {
		return err
	}
	// extend reports an empty entry by its list, since the decoder gives it no place.
	extend := func(list, with []scalar, name string) []scalar {
		for i, entry := range with {
			if entry.text == "" && err == nil {
				err = fmt.Errorf("%s: entry %d of %s is empty; a pattern that begins with # or ! needs quotes", f.Name, i+1, name)
			}
			entry.file, entry.unchecked = f.Name, !f.builtIn
			list = append(list, entry)
		}
		return list
	}
	for name, list := range more.Classes {
		s.Classes[name] = extend(s.Classes[name], list, "class "+name)
	}
	for word, list := range more.Spellings {
		s.Spellings[word] = extend(s.Spellings[word], list, "the spellings of "+word)
	}
	for name, list := range more.Cues {
		if !slices.Contains(cues, name) {
			return fmt.Errorf("%s: unknown cue %q; the cues are %v", f.Name, name, cues)
		}
		s.Cues[name] = extend(s.Cues[name], list, "cue "+string(name))
	}
	for n, r := range more.Rules {
		if r == nil || r.ID.text == "" {
			return fmt.Errorf("%s: rule %d has no id", f.Name, n+1)
		}
		r.ID.file = f.Name
		known := slices.IndexFunc(s.Rules, func(old *ruleSource) bool { return old.ID.text == r.ID.text })
		if known < 0 {
			if !rulecount.ValidID.MatchString(r.ID.text) {
				return r.ID.errorf("id %q must be up to 64 lower-case letters, digits or underscores", r.ID.text)
			}
			if r.English == "" && r.Chinese == "" {
				return r.ID.errorf("the new rule %s needs a one-line description in en or zh", r.ID.text)
			}
			known, s.Rules = len(s.Rules), append(s.Rules, &ruleSource{ID: r.ID, English: r.English, Chinese: r.Chinese, team: !f.builtIn})
		}
		rule, listName := s.Rules[known], "a list in rule "+r.ID.text
		for i, list := range rule.lists() {
			*list = extend(*list, *r.lists()[i], listName)
		}
		for _, signs := range r.InputSigns {
			if len(signs) == 0 {
				return r.ID.errorf("an entry of input_signs in rule %s is empty", r.ID.text)
			}
			rule.InputSigns = append(rule.InputSigns, extend(nil, signs, listName))
		}
		if rule.onInput() && len(rule.Always)+len(rule.AtGoodbye)+len(rule.WithoutMemory) > 0 {
			return r.ID.errorf("rule %s has patterns for both the child's input and the agent's output; give each a rule of its own", r.ID.text)
		}
		if err := cmp.Or(choose(&rule.Severity, r.Severity, f, Grave, Mild), choose(&rule.Mode, r.Mode, f, On, Shadow, Off)); err != nil {
			return err
		}
	}
	return err
}

func decode(f File) (s source, err error) {
	if len(f.YAML) > MaxFileBytes {
		return s, fmt.Errorf("%s: a rule file may be at most %d KiB", f.Name, MaxFileBytes>>10)
	}
	err = yamlfile.Decode(f.Name, f.YAML, &s)
	return s, err
}
