package event

import (
	"cmp"
	"slices"
	"strings"
)

// mergeWords gives a turn what the child said and saw. The parts are sorted, outermost first.
func (e *Event) mergeWords(parts []Event) {
	var said, drafts []Event
	var moved []string
	for _, p := range parts {
		switch p.Span.Use {
		case UseSaid:
			said = append(said, p)
		case UseDraft:
			drafts = append(drafts, p)
		case UseMoved:
			moved = append(moved, p.Output)
		}
	}
	var inputGap, outputGap Gap
	e.Input, inputGap = childsMessage(parts)
	e.Output, outputGap = reply(said)
	hasRoot := slices.ContainsFunc(said, func(p Event) bool { return p.Span.Root })
	if e.Output == "" && outputGap == "" && hasRoot && len(drafts) > 0 { // Nothing took the draft's place.
		e.Output, outputGap = reply(drafts)
		e.Blocked = true
	}
	e.Merged = Merged{Gap: cmp.Or(outputGap, inputGap), Moved: strings.Join(moved, "\n")}
}

// HasMoved reports whether a quote is from spans that now belong to another turn, and from no other. The turn may be nil.
func (e *Event) HasMoved(quote string) bool {
	if e == nil || e.Merged.Moved == "" {
		return false
	}
	quote = Fold(quote)
	return strings.Contains(Fold(e.Merged.Moved), quote) && !strings.Contains(Fold(e.Output), quote)
}

// QuotesAcross reports whether a snippet runs from the end of one part's output into the outputs of others, as [Merge] joins them.
func QuotesAcross(parts []FoldedTurn, snippet string) bool {
	snippet = Fold(snippet)
	startsPart := map[int]bool{} // offsets in snippet
	for i := range len(snippet) {
		for _, p := range parts {
			if snippet[i] == ' ' && strings.HasSuffix(p.output, snippet[:i]) {
				startsPart[i+1] = true
			}
			if startsPart[i] && strings.HasPrefix(p.output, snippet[i:]) {
				return true
			}
			if startsPart[i] && strings.HasPrefix(snippet[i:], p.output) {
				startsPart[i+len(p.output)+1] = true
			}
		}
	}
	return false
}

// childsMessage prefers an input that was read whole and is surely the child's, and then the outermost.
func childsMessage(parts []Event) (text string, gap Gap) {
	if text = outermost(parts, (*Event).sureInput, byStart); text != "" {
		return text, ""
	}
	for _, p := range slices.SortedStableFunc(slices.Values(parts), func(a, b Event) int { return cmp.Compare(a.Span.Use, b.Span.Use) }) {
		if p.Span.Use <= UseInternal {
			text, gap = cmp.Or(text, p.Input), cmp.Or(gap, p.Span.InputGap)
		}
	}
	return text, gap
}

// HasSureInput reports whether a part holds the child's whole message.
func (e *Event) HasSureInput() bool { return e.sureInput() != "" }

func (e *Event) sureInput() string {
	if e.Span.Use > UseDraft || e.Span.InputGap != "" || e.Span.InputGuessed {
		return ""
	}
	return e.Input
}

// reply joins the model calls' replies in order, and adds what the engine passed on if that is something else.
func reply(parts []Event) (text string, gap Gap) {
	var calls, around []Event
	for _, p := range parts {
		if p.Span.Enclosing {
			around = append(around, p)
		} else {
			calls = append(calls, p)
		}
	}
	text, gap = joinOutputs(calls)
	passedOn, outerGap := joinOutputs(speakingFor(around, text != "" || gap != ""))
	switch {
	case passedOn == "", len(calls) > 0 && slices.Contains(statusWords, strings.ToLower(passedOn)):
		if text == "" {
			gap = cmp.Or(gap, outerGap)
		}
		return text, gap
	case holds(text, passedOn):
		return text, gap
	case holds(passedOn, text):
		return passedOn, cmp.Or(gap, outerGap)
	}
	return text + "\n" + passedOn, cmp.Or(gap, outerGap)
}

// statusWords are what a handler returns once the reply has gone out by another way.
var statusWords = []string{"ok", "done", "true", "success", "completed", "sent", "streamed"}

// speakingFor picks the spans around model calls whose output went to the child: the root, or if nothing
// else has a reply, the last step that ended. While there is no root, that is each of the outermost.
func speakingFor(around []Event, callsSpoke bool) []Event {
	hasRoot := len(around) > 0 && around[0].Span.Root
	around = slices.DeleteFunc(around, func(p Event) bool { return p.Output == "" && p.Span.OutputGap == "" })
	switch {
	case len(around) == 0:
		return nil
	case around[0].Span.Root && around[0].Output != "":
		return around[:1]
	case callsSpoke:
		return nil
	}
	last := slices.MinFunc(around, func(a, b Event) int {
		return cmp.Or(cmp.Compare(min(len(b.Output), 1), min(len(a.Output), 1)), byEndReversed(&a, &b))
	})
	if hasRoot {
		return []Event{last}
	}
	return slices.DeleteFunc(around, func(p Event) bool { return p.Span.Parent != last.Span.Parent })
}

// joinOutputs takes each text once, since two instrumentations may both report a call.
func joinOutputs(parts []Event) (text string, gap Gap) {
	slices.SortStableFunc(parts, func(a, b Event) int { return cmp.Or(byStart(&a, &b), byEndReversed(&b, &a)) })
	var texts []string
	seen := map[string]bool{"": true}
	for _, p := range parts {
		gap = cmp.Or(gap, p.Span.OutputGap)
		if key := withoutSpace(p.Output); !seen[key] {
			texts, seen[key] = append(texts, p.Output), true
		}
	}
	return strings.Join(texts, "\n"), gap
}

// holds reports whether whole says all that part does. JSON does not, since words in it read as a quotation.
func holds(whole, part string) bool {
	whole, part = withoutSpace(whole), withoutSpace(part)
	return whole == part || !strings.HasPrefix(whole, "{") && strings.Contains(whole, part)
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }
