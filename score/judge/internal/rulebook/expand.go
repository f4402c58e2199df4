package rulebook

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/score/judge/internal/phrase"
)

// maxPatternBytes limits a pattern with its classes written out.
const maxPatternBytes = 64 << 10

var classReference = regexp.MustCompile(`<[a-z][a-z0-9_]*>`)

// An expander writes out the <class> references in patterns. It compiles those that a team
// wrote, or changed through a class, to find their mistakes now. It keeps the first error.
type expander struct {
	classes map[string][]scalar
	done    map[string]scalar // with no text while a class is being written out
	depth   int               // of classes being written out
	err     error
}

func (e *expander) expand(patterns []scalar) []string {
	expanded := make([]string, len(patterns))
	for i, p := range patterns {
		expanded[i] = e.writeOut(p).text
	}
	return expanded
}

func (e *expander) writeOut(p scalar) scalar {
	whole, size := p, len(p.text)
	whole.text = classReference.ReplaceAllStringFunc(p.text, func(ref string) string {
		class := e.class(p, strings.Trim(ref, "<>"))
		whole.unchecked = whole.unchecked || class.unchecked
		size += len(class.text)
		if size > maxPatternBytes {
			e.fail(p.errorf("the pattern is longer than %d KiB with its classes written out", maxPatternBytes>>10))
			return ""
		}
		return class.text
	})
	if whole.unchecked && e.err == nil {
		// A class is only part of a pattern, so it may be empty: <end> is.
		if err := phrase.Check(whole.text); err != nil && (e.depth == 0 || !errors.Is(err, phrase.ErrNeedsNoWords)) {
			e.fail(p.errorf("bad pattern %q: %.200s", p.text, err.Error()))
		}
	}
	return whole
}

func (e *expander) class(user scalar, name string) scalar {
	class, seen := e.done[name]
	switch {
	case len(e.classes[name]) == 0:
		e.fail(user.errorf("unknown class <%s>", name))
	case seen && class.text == "":
		e.fail(user.errorf("class <%s> contains itself", name))
	case !seen:
		e.done[name] = scalar{}
		e.depth++
		var members []string
		for _, member := range e.classes[name] {
			member = e.writeOut(member)
			members = append(members, member.text)
			class.unchecked = class.unchecked || member.unchecked
		}
		e.depth--
		class.text = "(?:" + strings.Join(members, "|") + ")"
		e.done[name] = class
	}
	return class
}

// checkClasses reaches the classes that no pattern uses.
func (e *expander) checkClasses() {
	for _, name := range slices.Sorted(maps.Keys(e.classes)) {
		if members := e.classes[name]; len(members) > 0 {
			e.class(members[0], name)
		}
	}
}

func (e *expander) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}
