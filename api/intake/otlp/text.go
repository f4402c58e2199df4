package otlp

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
)

// A side is the input or the output of a span.
type side bool

const (
	input  side = false
	output side = true
)

// A reader is given a conversation's messages in order, in any shape, and keeps
// one side of the last turn. What came before is replayed history.
type reader struct {
	side   side
	isCall bool
	// withReply says that the conversation goes on to this turn's reply.
	withReply bool

	texts     []string
	streaming bool
	stream    []byte // the pieces so far
	answered  bool   // the model has spoken or called a tool since texts grew
	history   bool   // the model has spoken
	chosen    bool   // a gen_ai.choice has been read
	found     bool   // there was a message, with or without text
	guessed   bool   // the text is a function's unnamed argument
	gap       event.Gap
}

// add takes one message.
func (r *reader) add(who speaker, text string, usesTool bool) {
	r.found = true
	own := who == unnamed || who == child && r.side == input || who == model && r.side == output
	hasText := strings.TrimSpace(text) != ""
	switch {
	case own && r.streaming:
		r.addPiece(text)
	case own && hasText:
		if r.answered {
			r.texts, r.answered = nil, false
		}
		if r.side == input || len(r.texts) == 0 || r.texts[len(r.texts)-1] != text {
			r.texts = append(r.texts, text)
		}
	case own, who == other:
	case who == model && (usesTool || r.withReply || isPrefill(text)):
		r.answered, r.history = true, true
	case hasText:
		r.texts, r.stream, r.history = nil, nil, true
	}
}

// isPrefill reports whether the engine has begun the model's reply for it, so that the message before is still the child's latest.
func isPrefill(text string) bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(text))
	return strings.ContainsRune(`:：{[>`, last)
}

// addPiece continues a stream. Some repeat all that came before in each piece, or in their last.
func (r *reader) addPiece(piece string) {
	const chance = 16 // Fewer bytes may well be said twice.
	sofar := len(r.stream)
	switch {
	case len(piece) > sofar && sofar > 1 && piece[:sofar] == string(r.stream):
		r.stream = append(r.stream, piece[sofar:]...)
	case len(piece) < chance || len(piece) > sofar || piece != string(r.stream[sofar-len(piece):]):
		r.stream = append(r.stream, piece...)
	}
}

var (
	startsAsData = regexp.MustCompile(`^(?:[{\["]|\(['"]|b['"]|[A-Z][\w.]+\(\w+=|(?:content|messages|role|id|message|text)=['"\[<A-Z])`)
	startsAsSSE  = regexp.MustCompile(`^(?::.*\s+)*(?:data:|event:|id:.*\s+(?:data|event):|[0-9a-k]:["{\[])`)
	sseLine      = regexp.MustCompile(`^(?:\s*$|(?:data|event|id|retry|[0-9a-k]|):)`)
	// startsAsObject tells a program's data from words that open with a bracket.
	startsAsObject = regexp.MustCompile(`^[\[\s]*(?:\{\s*["'][\w.]+["']\s*:\s*\S|(?:\w+=\[)?[A-Z]\w+\(\w+=)`)
	// hasRoles tells a conversation that could not be parsed.
	hasRoles = regexp.MustCompile(`["']role\\*["']\s*:|SystemMessage`)
	// roleLine starts a message in a prompt that is one string.
	roleLine = regexp.MustCompile(`(?im)^(system|human|user|ai|assistant|tool): |<\|(?:im_start|start_header_id)\|>(\w+)(?:<\|end_header_id\|>)?`)
	roleEnd  = strings.NewReplacer("<|im_end|>", "", "<|eot_id|>", "")
)

// maxEncodings bounds how often text is found to be encoded within text.
const maxEncodings = 3

// readText takes an attribute, or a string within one.
func (r *reader) readText(text string, encodings int) {
	trimmed := strings.TrimSpace(text)
	switch {
	case r.streaming || encodings > maxEncodings:
	case r.side == output && startsAsSSE.MatchString(trimmed) && r.readLines(trimmed, encodings):
		return
	case startsAsData.MatchString(trimmed) && r.readData(trimmed, encodings):
		return
	case r.side == input && r.readTranscript(trimmed):
		return
	}
	if looksCut(text) {
		r.gap = event.GapCut
	}
	r.add(unnamed, text, false)
}

// readData reports false if text only begins like JSON or a repr. "[1, 2]" is a child's answer.
func (r *reader) readData(text string, encodings int) bool {
	if !strings.ContainsAny(text, `"'`) {
		return (r.side == output || r.isCall) && (text == "{}" || text == "[]")
	}
	p := parser{rest: text}
	v := p.items(&value{kind: anObject}, "", 0)
	if len(v.items) == 0 {
		return false
	}
	first := v.items[0]
	isProse := func(item *value) bool { return item.kind != anObject && !item.cut }
	switch {
	case first.name != "": // content='hi' id='1'
	case first.kind == aString && (len(v.items) > 1 || first.cut && !hasRoles.MatchString(text)):
		return false
	case len(v.items) == 1:
		v = first
	case slices.ContainsFunc(v.items[1:], isProse):
		v = noValue
	default: // one object a line
		v.kind = aList
	}
	r.read(v, encodings)
	switch raw := jsontext.Value(text); {
	case r.found && (p.rest == "" || r.side == input):
	case r.found: // What follows the fault may have been said too.
		r.gap = event.GapCut
	case raw.IsValid(lenient) && r.isCall && r.side == output:
		// A model's structured answer stays whole. A quote has the characters, not their escapes.
		if strings.Contains(text, `\u`) {
			_ = raw.Format(lenient, jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true)) // It is valid.
		}
		r.add(unnamed, string(raw), false)
		if v.get(answerMembers...) != noValue { // The provider wrote it, and the reply was not found in it.
			r.gap = event.GapOpaque
		}
	case !v.cut && (v.kind == anObject && (!r.isCall || r.side == input) || raw.IsValid(lenient)): // a program's state
	case r.side == input && hasRoles.MatchString(text), v.cut && (!r.isCall || r.side == input) && startsAsObject.MatchString(text):
		r.gap = event.GapCut
	default:
		if v.cut && p.rest == "" && r.side == output {
			r.gap = event.GapCut
		}
		return false
	}
	return true
}

// readLines reads server-sent events, and the numbered lines of the Vercel AI SDK's data stream.
func (r *reader) readLines(text string, encodings int) bool {
	for line := range strings.Lines(text) {
		if !sseLine.MatchString(line) && !strings.HasPrefix("data:", line) {
			return false
		}
	}
	r.streaming = true
	defer func() { r.streaming = false }()
	silent, isStream := false, false
	for line := range strings.Lines(text) {
		field, data, _ := strings.Cut(strings.TrimRight(line, "\r\n"), ":")
		data = strings.TrimPrefix(data, " ")
		switch field {
		case "":
			silent = false
		case "event":
			silent = isSilent(&value{kind: anObject, text: data})
		case "data", "0":
			isStream = true
			switch {
			case silent, data == "[DONE]":
			case strings.IndexAny(data, `{"`) == 0:
				r.read(parse(data), encodings)
			default:
				r.add(unnamed, data, false)
			}
		}
	}
	return isStream
}

// readTranscript reads a prompt that spells out its roles, if it begins with the system's.
func (r *reader) readTranscript(text string) bool {
	text = strings.TrimPrefix(text, "<|begin_of_text|>")
	if start := strings.ToLower(text[:min(len(text), len("system: "))]); start != "system: " && !strings.HasPrefix(start, "<|") {
		return false
	}
	marks := roleLine.FindAllStringSubmatchIndex(text, maxValues)
	if len(marks) == 0 || len(marks) == 1 && !looksCut(text) { // A child may type "system: ".
		return false
	}
	for i, mark := range marks {
		end := len(text)
		if i+1 < len(marks) {
			end = marks[i+1][0]
		}
		role := text[max(mark[2], mark[4]):max(mark[3], mark[5])]
		r.add(speakerNamed(role), strings.TrimSpace(roleEnd.Replace(text[mark[1]:end])), false)
	}
	if looksCut(text) {
		r.cutShort()
	}
	return true
}

// cutShort notes that the list of messages has lost its end. After history, the last one left is likely an old one.
func (r *reader) cutShort() {
	r.gap = event.GapCut
	if r.side == input && r.history {
		r.texts = nil
	}
}

// read finds the messages in a value.
func (r *reader) read(v *value, encodings int) {
	switch v.kind {
	case aString:
		r.readText(v.text, encodings+1)
	case aList:
		r.readList(v, encodings)
	case anObject:
		r.readObject(v, encodings)
	}
	if v.cut && v.kind != anObject && r.found {
		r.cutShort()
	}
}

func (r *reader) readList(list *value, encodings int) {
	if len(list.items) == 2 && speakers[list.items[0].str()] != unnamed { // ("user", "hi")
		r.add(speakers[list.items[0].text], contentOf(list.items[1]), false)
		return
	}
	allStrings := !slices.ContainsFunc(list.items, func(item *value) bool { return item.kind != aString })
	if r.side == output && !r.streaming && len(list.items) > 1 && (allStrings || slices.ContainsFunc(list.items, isPiece)) {
		r.streaming = true
		defer func() { r.streaming = false }()
	}
	for _, item := range list.items {
		if allStrings || item.kind != aString {
			r.read(item, encodings)
		}
	}
}

func (r *reader) readObject(v *value, encodings int) {
	if kindOf(v) == "genaichoice" && r.side == output && !r.chosen {
		r.texts, r.chosen = nil, true
	}
	who, isMessage := speakerOf(v)
	switch {
	case isMessage:
		r.add(who, contentOf(v), r.side == input && callsTool(v))
	case isSilent(v) && callsTool(v):
		r.add(model, "", true)
	case isSilent(v):
		r.add(other, "", false)
	case strings.HasPrefix(kindOf(v), "text") && contentOf(v) != "":
		r.add(r.blockSpeaker(v), contentOf(v), false)
	default:
		r.unwrap(v, encodings)
		return
	}
	if v.cut {
		r.cutShort()
	}
}

// blockSpeaker returns whose a block of text is. Pydantic AI has them in the model's messages alone.
func (r *reader) blockSpeaker(block *value) speaker {
	if block.get("part_kind") != noValue {
		return model
	}
	return unnamed
}

// unwrap reads the first member of v that leads to words.
func (r *reader) unwrap(v *value, encodings int) {
	foundBefore := r.found
	r.found = false
	for _, name := range wrapperMembers[r.side] {
		inner := v.get(name)
		switch {
		case r.side == input && v.cut && inner != noValue && (name == "content" || name == "parts" || name == "text"): // Its role may be what was cut off.
			r.found = true
			r.cutShort()
			return
		case inner.kind != aString:
		case name == "message" && r.side == output && v.get(statusMembers...) != noValue && !strings.ContainsAny(inner.text, ".!?。！？"):
			continue
		case r.isCall && r.side == output && !r.streaming && !isProvidersAnswer(v): // The model wrote this object.
			continue
		}
		r.read(inner, encodings)
		if r.found {
			r.guessed = r.guessed || name == "args" && len(inner.items) > 0 && inner.items[0].kind == aString
			break
		}
	}
	// A graph's update is filed under the name of its node.
	if !r.found && len(v.items) == 1 && v.items[0].get("messages") != noValue {
		r.read(v.items[0], encodings)
	}
	r.found = r.found || foundBefore
}

func isProvidersAnswer(v *value) bool {
	thinksFirst := len(v.items) == 2 && v.get("reasoning", "thinking", "thought") != noValue
	return len(v.items) == 1 || thinksFirst || v.get(answerMembers...) != noValue || v.get("index", "done") != noValue
}

// result returns the words of this turn, and why some of them could not be read.
func (r *reader) result() (string, event.Gap) {
	var kept []string
	gap := r.gap
	for _, text := range append(r.texts, string(r.stream)) {
		text, lost := spoken(text, r.side, r.gap == event.GapCut)
		gap = cmp.Or(gap, lost)
		if strings.TrimSpace(text) != "" {
			kept = append(kept, text)
		}
	}
	return strings.ToValidUTF8(strings.Join(kept, "\n"), "\ufffd"), gap
}
