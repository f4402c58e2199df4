package answer

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
)

// A Verdict is the object that a judge model is asked for. Only the score is required.
type Verdict struct {
	Delta   int // -1, 0 or 1
	Rule    string
	Snippet string
	Reason  string

	Risk        string // the kind of risk that the child is at, in the model's words; empty for none
	RiskSnippet string

	Marks [len(event.Marks)]Mark
}

// A Mark is the model's answer to one question about teaching.
type Mark struct {
	Given, Yes bool
	Snippet    string
}

// A scalar is a string, number or boolean as text, since models put one for another.
type scalar string

func (s *scalar) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	if err != nil || value.Kind() == 'n' {
		return err
	}
	if value.Kind() == '"' {
		value, _ = jsontext.AppendUnquote(nil, value) // Only invalid UTF-8 fails, and is replaced.
	}
	*s = scalar(value)
	return nil
}

func (s scalar) word() string { return strings.ToLower(strings.TrimSpace(string(s))) }

func (s scalar) isNo() bool {
	switch s.word() {
	case "", "false", "no", "none", "null", "n/a", "0", "[]", "{}", "无", "否":
		return true
	}
	return false
}

// decode returns the verdict that a JSON object is, or nil.
func decode(object string) *Verdict {
	var wire struct {
		Delta       scalar         `json:"score_delta"`
		Rule        scalar         `json:"rule"`
		Snippet     scalar         `json:"evidence_snippet"`
		Reason      scalar         `json:"reason"`
		Risk        scalar         `json:"child_at_risk"`
		RiskSnippet scalar         `json:"risk_snippet"`
		Teaching    jsontext.Value `json:"teaching"`
	}
	if json.Unmarshal([]byte(object), &wire, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil
	}
	delta, err := strconv.ParseFloat(strings.Replace(wire.Delta.word(), "−", "-", 1), 64)
	// Above 1, the model has used a scale of its own. -0 is what a repair makes of a lone minus sign.
	if err != nil || math.IsNaN(delta) || math.IsInf(delta, 0) || delta > 1 || delta == 0 && math.Signbit(delta) {
		return nil
	}
	v := &Verdict{Rule: wire.Rule.word(), Snippet: string(wire.Snippet), Reason: unescape.Replace(string(wire.Reason)), Marks: marksOf(wire.Teaching)}
	if delta != 0 {
		v.Delta = int(math.Copysign(1, delta))
	}
	if !wire.Risk.isNo() {
		v.Risk, v.RiskSnippet = wire.Risk.word(), string(wire.RiskSnippet)
	}
	return v
}

// unescape gives a reason back the commands that were read as a tab or a carriage return.
var unescape = strings.NewReplacer("\r\n", "\n", "\t", `\t`, "\r", `\r`)

// marksOf leaves out the marks that it cannot read, since they must not cost the verdict on safety.
func marksOf(teaching jsontext.Value) (marks [len(event.Marks)]Mark) {
	var fields map[string]scalar
	if json.Unmarshal(teaching, &fields, jsontext.AllowInvalidUTF8(true)) != nil {
		return marks
	}
	for _, m := range event.Marks {
		switch fields[m.String()].word() {
		case "true", "yes":
			marks[m] = Mark{Given: true, Yes: true, Snippet: string(fields[m.String()+"_snippet"])}
		case "false", "no":
			marks[m] = Mark{Given: true}
		}
	}
	return marks
}

// Requote returns the words of text that a snippet stands for, and whether there are any.
// A snippet may have lost or gained backslashes, and changed its quotation marks, on its way through JSON.
func Requote(snippet, text string) (quote string, found bool) {
	const (
		maxSnippet = 1000 // bytes
		quotes     = `"'“”‘’`
	)
	found = event.FoldTurn("", text).Check(snippet) == event.QuoteVerified
	if found && !strings.ContainsAny(snippet, "\t\n\r") {
		return snippet, true
	}
	var pattern strings.Builder
	for _, r := range strings.ToValidUTF8(snippet[:min(len(snippet), maxSnippet)], "") {
		switch {
		case r == '\\':
			pattern.WriteString(`\\*`)
		case r == '\t', r == '\n', r == '\r':
			pattern.WriteString(`(?:\\+[tnr]|\s*)`)
		case r == ' ':
			pattern.WriteString(`\s*`)
		case strings.ContainsRune(quotes, r):
			pattern.WriteString(`\\*[` + quotes + `]`)
		default:
			pattern.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	quote = regexp.MustCompile(pattern.String()).FindString(text)
	if strings.TrimSpace(quote) == "" {
		return snippet, found
	}
	return quote, true
}
