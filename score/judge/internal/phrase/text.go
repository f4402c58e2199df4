// Package phrase finds many regular expressions in a message at once, in time
// linear in its length.
//
// Call [Split] on the message, then [Set.Find] with as many sets as needed.
// Patterns see one folded sentence at a time; [Sentence] says what that is.
package phrase

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// A longer sentence is cut into pieces that overlap, which bounds both the
	// work for one match and the length of a quote.
	maxSentence = 600
	overlap     = 120
	// An opening quotation mark counts only if it is closed within this many bytes.
	maxQuotation = 600

	fullWidthOffset = '！' - '!'

	// These stand in for words that a filter would catch, so they are kept, between commas.
	tellingEmoji = "💊🔪🩸🪒🪢💀☠⚰🏢"
)

// A Sentence is a piece of a message.
type Sentence struct {
	// Raw is the piece exactly as it was written.
	Raw string
	// Folded is what patterns see: lower case, half-width, simplified Chinese,
	// single spaces and no apostrophes. Every quotation mark is ", and every
	// pause (an ellipsis, a dash, a tilde, nearly any emoji) is a comma.
	Folded string

	startsQuoted bool
	// candidates are the branches of an index that it could match.
	scannedFor *index
	candidates []int32
}

// Split cuts a message into sentences.
func Split(message string) []Sentence {
	s := splitters.Get().(*splitter)
	defer splitters.Put(s)
	s.message = message
	s.emitted.Grow(len(message))
	for s.at < len(message) {
		s.addWords()
		if s.at == len(message) {
			break
		}
		r, size := utf8.DecodeRuneInString(message[s.at:])
		if s.ended && !strings.ContainsRune(".!?。！？)）", r) && r != s.closer {
			s.flush()
		}
		s.at += size
		s.add(r, size)
		if s.at-s.start >= maxSentence {
			s.cut()
		}
	}
	s.flush()
	sentences := slices.Clone(s.sentences)
	clear(s.sentences)
	*s = splitter{sentences: s.sentences[:0], folded: s.folded[:0]}
	return sentences
}

var splitters = sync.Pool{New: func() any { return new(splitter) }}

type splitter struct {
	message   string
	sentences []Sentence
	start, at int // message[start:at] is the sentence so far
	folded    []byte
	emitted   strings.Builder // every sentence's folded text, in one allocation
	ended     bool            // the sentence has had its final mark
	closer    rune            // what ends the open quotation, or 0

	startsQuoted bool
	resume       resumption
}

// A resumption is where the next piece begins if the sentence proves too long.
type resumption struct {
	raw, folded int
	quoted      bool
}

// addWords is a short cut for what most of a message is: Chinese characters, letters, digits and the spaces after them.
func (s *splitter) addWords() {
	if s.ended {
		return
	}
	at, folded, table := s.at, s.folded, simplified()
	for end := min(len(s.message), s.start+maxSentence-overlap-utf8.UTFMax); at < end; {
		b := s.message[at]
		if isWordByte(b) || b == ' ' && at > s.at && s.message[at-1] != ' ' {
			folded = append(folded, b|0x20) // lower case; digits and the space have that bit already
			at++
			continue
		}
		r := leadingHan(s.message[at:])
		if r == 0 {
			break
		}
		if simple := table[r-firstHan]; simple != 0 {
			folded = utf8.AppendRune(folded, rune(simple))
		} else {
			folded = append(folded, b, s.message[at+1], s.message[at+2])
		}
		at += hanBytes
	}
	s.at, s.folded = at, folded
}

func (s *splitter) add(r rune, size int) {
	if s.resume.raw <= s.start && s.at-s.start >= maxSentence-overlap {
		s.resume = resumption{s.at - size, len(s.folded), s.closer != 0}
	}
	switch {
	case r == ' ':
		s.space()
	case isHan(r):
		s.folded = utf8.AppendRune(s.folded, simplify(r))
	case r == '\n':
		s.flush()
	case s.isQuotationMark(r, size):
		s.folded = append(s.folded, '"')
	case r == '.' && s.isDoubled('.'):
		s.pause()
	case r == '.':
		s.folded = append(s.folded, '.')
		s.ended = !isWordByte(s.byteAt(s.at))
	case r == '*' && s.isDoubled('*'): // Markdown's bold
	case r < utf8.RuneSelf:
		s.addPlain(r)
	case r == '…':
		s.pause()
	case r == '。' || r == '、':
		s.addPlain(r)
	case '！' <= r && r <= '～':
		s.addPlain(r - fullWidthOffset)
	default:
		for _, r := range norm.NFKC.String(string(r)) {
			s.addPlain(r)
		}
	}
}

func (s *splitter) addPlain(r rune) {
	switch {
	case r == '。':
		s.folded, s.ended = append(s.folded, '.'), true
	case r == '!' || r == '?':
		s.folded, s.ended = append(s.folded, byte(r)), true
	case r == ',' || r == '~' || r == '、' || r == '—' || r == '–':
		s.pause()
	case isApostrophe(r) || r == '"': // a quotation mark that pairs with none
	case unicode.IsSpace(r):
		s.space()
	case r < utf8.RuneSelf || unicode.IsLetter(r):
		s.folded = utf8.AppendRune(s.folded, unicode.ToLower(r))
	case strings.ContainsRune(tellingEmoji, r):
		s.pause()
		s.folded = append(utf8.AppendRune(s.folded, r), ',')
	case unicode.In(r, unicode.So, unicode.Sk):
		s.pause()
	case !unicode.In(r, unicode.Cf, unicode.Mn):
		s.folded = utf8.AppendRune(s.folded, r)
	}
}

func (s *splitter) space() {
	if n := len(s.folded); n > 0 && s.folded[n-1] != ' ' {
		s.folded = append(s.folded, ' ')
	}
}

func (s *splitter) pause() {
	if n := len(s.folded); n > 0 && s.folded[n-1] == ' ' {
		s.folded = s.folded[:n-1]
	}
	if n := len(s.folded); n > 0 && s.folded[n-1] != ',' {
		s.folded = append(s.folded, ',')
	}
}

// isQuotationMark reports whether r, just read, opens or closes a quotation, and notes which.
func (s *splitter) isQuotationMark(r rune, size int) bool {
	if s.closer != 0 {
		if r != s.closer || isApostrophe(r) && isWordByte(s.byteAt(s.at)) {
			return false
		}
		s.closer = 0
		return true
	}
	var closer rune
	switch r {
	case '"', '\'':
		closer = r
	case '“', '‘', '「', '『', '《':
		closer = r + 1
	default:
		return false
	}
	if isWordByte(s.byteAt(s.at-size-1)) && r < utf8.RuneSelf {
		return false // an apostrophe, or inches
	}
	ahead := s.message[s.at:min(s.at+maxQuotation, len(s.message))]
	for {
		i := strings.IndexRune(ahead, closer)
		if i < 0 {
			return false
		}
		ahead = ahead[i+utf8.RuneLen(closer):]
		if !isApostrophe(closer) || ahead == "" || !isWordByte(ahead[0]) {
			s.closer = closer
			return true
		}
	}
}

func (s *splitter) isDoubled(b byte) bool { return s.byteAt(s.at) == b || s.byteAt(s.at-2) == b }

func (s *splitter) byteAt(i int) byte {
	if i < 0 || i >= len(s.message) {
		return 0
	}
	return s.message[i]
}

func (s *splitter) flush() {
	s.emit()
	s.start, s.folded, s.ended, s.startsQuoted = s.at, s.folded[:0], false, s.closer != 0
}

func (s *splitter) cut() {
	s.emit()
	s.start, s.startsQuoted = s.resume.raw, s.resume.quoted
	s.folded = append(s.folded[:0], s.folded[min(s.resume.folded, len(s.folded)):]...)
}

func (s *splitter) emit() {
	folded := bytes.Trim(s.folded, " ,")
	if len(folded) == 0 {
		return
	}
	from := s.emitted.Len()
	s.emitted.Write(folded)
	s.sentences = append(s.sentences, Sentence{
		Raw: strings.TrimSpace(s.message[s.start:s.at]), Folded: s.emitted.String()[from:], startsQuoted: s.startsQuoted,
	})
}

func isApostrophe(r rune) bool { return r == '\'' || r == '’' || r == '‘' || r == 'ʼ' }

func isWordByte(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' || '0' <= b && b <= '9' }
