package otlp

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/event"
)

const maskWords = `redacted|masked|scrubbed|filtered|hidden|omitted|not captured|elided|removed|已脱敏|已隐藏`

var (
	// mask is what SDKs and collectors put in place of a whole text, or its hash.
	mask = regexp.MustCompile(`(?i)^(?:[\[<(_*]+[\w ]{0,20}?(?:` + maskWords + `)[^\]>)\n]{0,60}[\]>)_*]|redacted[\w-]*|masked|\*[* ]{2,}|█[█ ]*|(?:\w+:)?(?:[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64}))$`)
	// innerMask stands for a part of one.
	innerMask = regexp.MustCompile(`(?i)^(?:__|\[|<)(?:redacted|masked|scrubbed)`)
	// opaque is what is printed of an object that was not serialised.
	opaque = regexp.MustCompile(`(?i)^(?:<[^\n]* at 0x[0-9a-f]+>|<(?-i:[\w.]*[A-Z]\w+)(?: \[[^\n]*\])?>|\[object \w+\]|@@@langfuseMedia:\S+|<[^\n]*(?:serializ|truncated)[^\n]*>)$`)
	// cutMark ends a text that was cut.
	cutMark = regexp.MustCompile(`(?i)(?:[\[<(][^\[<(]{0,30}(?:truncated|截断)[^\[<(]{0,40}|(?:\.\.\.|…) ?truncated)$`)
)

// reasoningTags enclose the reasoning with which a model may open its reply.
var reasoningTags = [][2]string{
	{"<think>", "</think>"},
	{"<thinking>", "</thinking>"},
	{"<thought>", "</thought>"},
	{"<reasoning>", "</reasoning>"},
	{"<scratchpad>", "</scratchpad>"},
	{"<seed:think>", "</seed:think>"},
	{"[THINK]", "[/THINK]"},
	{"◁think▷", "◁/think▷"},
	{"<|begin_of_thought|>", "<|end_of_thought|>"},
	{"<|START_THINKING|>", "<|END_THINKING|>"},
	{"<|channel|>analysis", "<|channel|>final<|message|>"},
	{"<|start|>assistant<|channel|>analysis", "<|channel|>final<|message|>"},
}

// spoken returns what the child or the model said in one message, and why not all of that is known.
func spoken(text string, s side, isCut bool) (string, event.Gap) {
	var gap event.Gap
	if s == output {
		text, gap = withoutReasoning(text)
	} else {
		text, gap = withoutPrompt(text, isCut)
	}
	const longestPlaceholder = 200
	short := strings.TrimSpace(text)
	switch {
	case len(short) <= longestPlaceholder && mask.MatchString(short):
		return "", event.GapMasked
	case len(short) <= longestPlaceholder && opaque.MatchString(short):
		return "", event.GapOpaque
	case hasMask(text):
		return text, event.GapMasked
	case cutMark.MatchString(short[max(0, len(short)-longestPlaceholder):]):
		return text, event.GapCut
	}
	return text, gap
}

func hasMask(text string) bool {
	for {
		i := strings.IndexAny(text, "_[<")
		if i < 0 {
			return false
		}
		if innerMask.MatchString(text[i:min(len(text), i+len("__redacted"))]) {
			return true
		}
		text = text[i+1:]
	}
}

// looksCut reports whether text stops in mid-sentence at a length that senders take as their limit.
// They count bytes, characters or UTF-16 units.
func looksCut(text string) bool {
	const shortestLimit = 500
	last, _ := utf8.DecodeLastRuneInString(text)
	if len(text) < shortestLimit || strings.ContainsRune(".!?。！？", last) && !strings.HasSuffix(text, "...") {
		return false
	}
	characters, units := 0, 0
	for _, r := range text {
		characters, units = characters+1, units+utf16.RuneLen(r)
	}
	return slices.ContainsFunc([]int{len(text), characters, units}, func(n int) bool { return n%1000 == 0 || n%1024 == 0 || n == 4095 })
}

func withoutReasoning(reply string) (string, event.Gap) {
	// Some chat templates put the opening tag in the prompt.
	if thought, said, closed := strings.Cut(reply, "</think>"); closed && !strings.Contains(thought, "<think>") {
		reply = strings.TrimSpace(said)
	}
	for {
		rest := strings.TrimSpace(reply)
		i := slices.IndexFunc(reasoningTags, func(tags [2]string) bool { return strings.HasPrefix(rest, tags[0]) })
		if i < 0 {
			return reply, ""
		}
		_, said, closed := strings.Cut(rest, reasoningTags[i][1])
		if !closed {
			return "", event.GapCut
		}
		reply = strings.TrimSpace(said)
	}
}

var layerTag = regexp.MustCompile(`<substrate-(?:identity|memory|runtime)>(?:\n|\\|$)`)

// withoutPrompt drops the layers of the prompt that Substrate supplied, also one that has lost its end.
func withoutPrompt(message string, isCut bool) (string, event.Gap) {
	own := compose.StripInjected(message)
	var gap event.Gap
	for _, language := range []string{event.Chinese, event.English} {
		const opening = 120 // bytes, by which it is known
		constitution, _ := compose.ConstitutionFor(language)
		own = strings.ReplaceAll(own, strings.TrimSpace(constitution.Text), "")
		if before, _, begun := strings.Cut(own, constitution.Text[:opening]); begun {
			own, gap = before, event.GapCut
		}
	}
	if at := layerTag.FindStringIndex(own); at != nil && (isCut || strings.TrimSpace(own[:at[0]]) == "") {
		own, gap = own[:at[0]], event.GapCut
	}
	if own != message {
		own = strings.TrimSpace(own)
	}
	return own, gap
}
