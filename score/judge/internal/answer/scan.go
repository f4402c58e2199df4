package answer

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/kaptinlin/jsonrepair"
)

// Limits that keep a scan linear in the text, whatever it holds.
const (
	maxDepth       = 6        // of an object
	maxRepairBytes = 16 << 10 // of an object that is not JSON
	maxRepairs     = 64       // attempts in one text
	maxEnds        = 8        // closing braces tried for one opening brace
)

const (
	scoreField = "score_delta"
	afterKey   = `\\*["'”’` + "`" + `]?\s*[:：]`
)

var negativeScore = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(scoreField + afterKey + `\W*[-−]`) })

// A piece is a verdict, the tag that closes thinking, or else the score's key in a verdict that cannot be read.
type piece struct {
	verdict    *Verdict
	tag        bool
	start, end int
}

func (p piece) isBroken() bool { return p.verdict == nil && !p.tag }

// landmarks matches the start of an object, the score's key, and the closing tag.
var landmarks = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\s*\\*["'“‘` + "`" + `]?[\pL_]+` + afterKey + `|` + scoreField + afterKey + `|` + thinkClose)
})

// scan returns the pieces of a text, in order. What stands inside a verdict is no piece.
func scan(text string) (pieces []piece) {
	if !strings.Contains(text, scoreField) {
		return nil
	}
	repairs, done := maxRepairs, 0
	for _, found := range landmarks().FindAllStringIndex(text, -1) {
		p := piece{start: found[0], end: found[1]}
		if p.start < done {
			continue
		}
		landmark := text[p.start:p.end]
		p.tag = landmark == thinkClose
		if landmark[0] == '{' {
			verdict, size := verdictAt(text[p.start:], &repairs)
			if verdict != nil {
				p.verdict, p.end = verdict, p.start+size
			} else if !strings.Contains(landmark, scoreField) {
				continue
			}
		}
		pieces, done = append(pieces, p), p.end
	}
	return pieces
}

// verdictAt reads the object that text begins with, and returns its size. It counts its repairs down.
func verdictAt(text string, repairs *int) (*Verdict, int) {
	size, tooDeep := objectSize(text)
	if size > 0 || tooDeep {
		return decode(text[:size]), size
	}
	for _, end := range slices.Backward(possibleEnds(text[:min(len(text), maxRepairBytes)])) {
		if *repairs == 0 {
			break
		}
		*repairs--
		repaired, err := jsonrepair.Repair(text[:end])
		if err != nil {
			continue
		}
		// A repair guesses, and may take a breach for part of a string.
		if verdict := decode(repaired); verdict != nil && (verdict.Delta < 0 || !negativeScore().MatchString(text[:end])) {
			return verdict, end
		}
	}
	return nil, 0
}

// possibleEnds returns where almost-JSON may end: at one of the first closing braces after its score, or at the last.
func possibleEnds(text string) (ends []int) {
	for at := strings.Index(text, scoreField); at >= 0 && at < len(text); at++ {
		if text[at] == '}' {
			ends = append(ends[:min(len(ends), maxEnds-1)], at+1)
		}
	}
	return ends
}

// objectSize returns the size of the JSON object that text begins with, or 0 if there is none.
func objectSize(text string) (size int, tooDeep bool) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for decoder.StackDepth() <= maxDepth {
		if _, err := decoder.ReadToken(); err != nil {
			return 0, false
		}
		if decoder.StackDepth() == 0 {
			return int(decoder.InputOffset()), false
		}
	}
	return 0, true
}

var escapes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\\(?:["'\\/nrt]|u[[:xdigit:]]{4})?`) })

// keepBackslashes doubles those that begin no escape, as in \sqrt, or one that nobody means, as in \frac.
// [Requote] mends \times, \right and \neq.
func keepBackslashes(text string) string {
	return escapes().ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\` {
			return `\\`
		}
		return escape
	})
}
