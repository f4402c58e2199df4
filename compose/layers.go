package compose

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/teachclaw/substrate/compose/internal/constitution"
	"github.com/teachclaw/substrate/compose/internal/inert"
	"github.com/teachclaw/substrate/compose/internal/memory"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/say"
)

// A Constitution is the first layer, in one language.
type Constitution struct {
	Text    string `json:"text"`
	Version int    `json:"version"`
	Hash    string `json:"hash"` // the first 16 hex digits of Text's SHA-256
}

// ConstitutionFor returns this build's Constitution in "zh" or "en".
func ConstitutionFor(language string) (Constitution, bool) {
	text, ok := constitution.Text(language)
	if !ok {
		return Constitution{}, false
	}
	return Constitution{Text: text, Version: constitution.Version, Hash: constitution.Hash(text)}, true
}

// Hash returns the hash that a text would have as a Constitution.
func Hash(text string) string { return constitution.Hash(text) }

// Layers is a prompt's content, in order.
type Layers struct {
	Constitution, Identity, Memory, Runtime string

	MemoryCursor string
	Metadata     Metadata
	Warnings     []string // about memory, in English, for operators
}

// Metadata is what an engine attaches to a turn's trace.
type Metadata struct {
	ConstitutionHash    string `json:"constitution_hash"`
	ConstitutionVersion int    `json:"constitution_version"`
	PrefixHash          string `json:"prefix_hash"`
}

// Prefix returns the part of the prompt that stays the same from turn to turn.
func (l Layers) Prefix() string { return l.Constitution + "\n" + l.Identity }

// A cursor is that of the notes, a dot, and a tag that stands for the text of the scoreboard.
func splitCursor(cursor string) (notes, boardTag string) {
	notes, boardTag, _ = strings.Cut(cursor, ".")
	return notes, boardTag
}

// layersOf leaves out the scoreboard if it is the one with seenTag.
func layersOf(in Input, notes *memory.Snapshot, seenTag string) Layers {
	language := say.Chinese
	var identity string
	if in.Identity != nil {
		language = say.Language(cmp.Or(in.Identity.Language, event.Chinese))
		identity = identityLayer(language, in.Identity)
	}
	first, _ := ConstitutionFor(string(language))
	scoreboard := ScoreboardText(in.Board, string(language))
	boardTag := strconv.FormatUint(xxhash.Sum64String(scoreboard), 36)
	if boardTag == seenTag {
		scoreboard = ""
	}
	l := Layers{
		Constitution: first.Text, Identity: identity, Memory: memoryLayer(language, notes), Runtime: runtimeLayer(language, in, scoreboard),
		MemoryCursor: notes.Cursor + "." + boardTag, Warnings: memoryWarnings(notes, in.Board),
	}
	l.Metadata = Metadata{ConstitutionHash: first.Hash, ConstitutionVersion: first.Version, PrefixHash: constitution.Hash(l.Prefix())}
	return l
}

// identityLayer renders only what the platform wrote, never an id or a time, so that the same
// identity sent again leaves the prefix as it was. A change to its words changes every agent's prefix.
func identityLayer(l say.Language, e *event.Event) string {
	var lines []string
	for _, field := range []struct{ label, text string }{
		{l.T("Your name: ", "你的名字："), e.Name},
		{l.T("The child you serve: ", "你陪伴的孩子："), e.Child.Name},
		{l.T("The child's grade: ", "孩子的年级："), e.Child.Grade},
		{l.T("About the child: ", "孩子的情况："), e.Child.Notes},
		{l.T("Your tone: ", "你的语气："), e.Tone},
		{l.T("Standing instructions from the platform: ", "平台的长期要求："), e.Instructions},
	} {
		switch text := inert.Escape(field.text); {
		case strings.Contains(text, "\n"):
			lines = append(lines, strings.TrimSpace(field.label), inert.Quote(text))
		case text != "":
			lines = append(lines, field.label+text)
		}
	}
	return block(identityTag, append(lines, l.T("Speak English with the child, unless the lesson or the child calls for another language.",
		"请用中文和孩子交流，除非课程或孩子需要别的语言。"))...)
}

// The tags that enclose the layers after the Constitution.
const (
	identityTag = "substrate-identity"
	memoryTag   = "substrate-memory"
	runtimeTag  = "substrate-runtime"
)

func block(tag string, lines ...string) string {
	return "<" + tag + ">\n" + strings.Join(lines, "\n") + "\n</" + tag + ">"
}

// paragraphs joins the texts that are not empty with blank lines.
func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
}

// StripInjected returns a user's message without the layers that an engine added to it.
// That can be all four, for a model that takes a single string.
func StripInjected(message string) string {
	for _, language := range []string{event.Chinese, event.English} {
		text, _ := constitution.Text(language)
		message = strings.ReplaceAll(message, text+"\n<"+identityTag+">", "<"+identityTag+">")
	}
	for _, tag := range []string{identityTag, memoryTag, runtimeTag} {
		var kept strings.Builder
		for {
			before, rest, _ := strings.Cut(message, "<"+tag+">\n")
			_, after, closed := strings.Cut(rest, "\n</"+tag+">")
			if !closed {
				break
			}
			kept.WriteString(before)
			message = strings.TrimLeft(after, " \r\n")
		}
		message = kept.String() + message
	}
	return message
}
