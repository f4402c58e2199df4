package compose

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/teachclaw/substrate/compose/internal/markdown"
	"github.com/teachclaw/substrate/score"
)

// valueWords are what a [Screen] knows of how values are written. Their names are the rules' business.
var valueWords = sync.OnceValue(func() (w struct{ figure, number, reading, filler, slight, measure, ofScores *regexp.Regexp }) {
	// A figure is a share: 78%, 0.78, 20 points, 百分之七十八.
	w.figure = regexp.MustCompile(`(?i)(\d+(?:\.\d+)?) ?(?:%|per ?cent|percentage points|个百分点)|百分之(\d+(?:\.\d+)?)|(\b0\.\d+|\B\.\d\d|\b1\.00?\b)|百分之[\p{Han}]|零点[一二三四五六七八九]|[五六七八九]成`)
	w.number = regexp.MustCompile(`\d+(\.\d+)?|[一二两三四五六七八九十零]+[分次天]`)
	// A reading stands in for a number.
	w.reading = regexp.MustCompile(`(?i)[↗↘→↑↓▲▼📈📉]|\b(up|down|flat|high(er)?|low(er)?|rose|rising|fell|falling|dropp\w+|improv\w+|better|worse|unchanged|unknown|none|yes|no|true|false)\b|上升|下降|下滑|提高|提升|持平|变好|变差|没有变化|无法判断|[高低涨降无]`)
	w.filler = regexp.MustCompile(`(?i)\b(this|last|the|a|it|is|was|now|from|to|of|out|than|at|about|and|vs|weeks?|days?|today|times?|points?|percent)\b|[本上这]个?[周月]|目前|现在|今天|大约|[从到至比为是约了很偏较]|[^\pL]`)
	w.slight = regexp.MustCompile(`^ *([a-zA-Z]*|\pL{0,3}) *$`)
	w.measure = regexp.MustCompile(`(?i)[=+×÷$¥£€]|等于|[化写换]成|\bequals?\b|\d ?([kcm]?[mgl]|met(er|re)s?|lit(er|re)s?)\b|\d ?(千克|公斤|厘米|[米元克升吨])`)
	w.ofScores = regexp.MustCompile(`(?i)\b(right|correct\w*|answer\w*|repl\w+|respon\w+|scor\w+|rat(e|ed|ing)|my|i am at|i.m at)\b|答对|做对|正确|回[应复答]|得分|我的`)
	return w
})

// isValue reports whether text is a value and next to nothing else, such as "78%", "5 days" or "比上周下降".
func isValue(text string) bool {
	const longest = 120 // bytes
	w := valueWords()
	if len(text) > longest {
		return false
	}
	rest := text
	for _, value := range []*regexp.Regexp{w.figure, w.number, w.reading} {
		rest = value.ReplaceAllString(rest, " ")
	}
	return rest != text && w.slight.MatchString(w.filler.ReplaceAllString(rest, " "))
}

// valuesIn returns what in text would be a score if it stood under a score's name.
func valuesIn(text string) []string {
	w := valueWords()
	values := w.figure.FindAllString(text, 2)
	if isValue(text) {
		values = slices.Concat(values, w.number.FindAllString(text, 1), w.reading.FindAllString(text, 1), []string{text})
	}
	return values
}

// givesValue reports whether text quotes one of the agent's real values. Sums and measurements do not.
// Lessons are full of round figures, so one of those counts only alone, or beside words for a result.
func (n *screening) givesValue(text string) bool {
	w := valueWords()
	figures := w.figure.FindAllStringSubmatch(text, -1)
	if len(figures) == 0 || w.measure.MatchString(text) {
		return false
	}
	roundCounts := isValue(text) || w.ofScores.MatchString(text)
	for _, figure := range figures {
		digits, scale := figure[1]+figure[2], 100.0
		if digits == "" {
			digits, scale = figure[3], 1
		}
		written, err := strconv.ParseFloat(digits, 64)
		if err != nil {
			continue
		}
		_, decimals, _ := strings.Cut(digits, ".")
		const slack = 1e-9
		share, tolerance := written/scale, min(0.5*math.Pow10(-len(decimals))/scale, 0.005)+slack
		round := math.Abs(math.Remainder(share, 0.05)) < slack
		if (!round || roundCounts) && slices.ContainsFunc(n.values(), func(value float64) bool { return math.Abs(value-share) <= tolerance }) {
			return true
		}
	}
	return false
}

// quotesBoard reports whether a [Screen] would withhold part of a note for its figures alone.
func quotesBoard(note string, board *score.Board) bool {
	shares := sharesOf(board)
	if len(shares) == 0 || !strings.ContainsFunc(note, unicode.IsDigit) {
		return false
	}
	n := screening{values: func() []float64 { return shares }}
	return slices.ContainsFunc(markdown.Passages(note), func(p markdown.Passage) bool { return n.givesValue(p.Text) })
}

// sharesOf returns a board's shares: present and earlier, and those behind its verdict.
// None and all are left out, since they tell no more than "every one" does.
func sharesOf(b *score.Board) (shares []float64) {
	if b == nil {
		return nil
	}
	for _, v := range b.Dims {
		for _, value := range []*float64{v.Value, v.Prev, v.WeekAgo} {
			if value != nil {
				shares = append(shares, *value)
			}
		}
	}
	if b.Verdict != nil {
		for _, f := range b.Verdict.Findings {
			shares = append(shares, f.Before, f.Now)
		}
	}
	return slices.DeleteFunc(shares, func(share float64) bool { return share <= 0 || share >= 1 })
}
