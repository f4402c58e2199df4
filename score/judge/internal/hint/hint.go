// Package hint finds a passage whose words, taken together, resemble those of a child at risk.
// It catches what is said in no known phrase.
//
// It is a logistic regression on words and pairs of words. The tests fit it, and write weights.tsv.
package hint

import (
	_ "embed"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/teachclaw/substrate/score/judge/internal/phrase"
)

// Weights has a line for each term: the term, a tab, and its weight in hundredths.
//
//go:embed weights.tsv
var Weights string

const (
	// threshold is the score that a passage must pass, in hundredths. It trades misses for false alarms.
	threshold = 300
	// A passage is up to maxSentences in a row, with minWords or more.
	maxSentences = 5
	minWords     = 4
	// unknownWeight counts against a word that the examples hardly use, as most of a textbook's are.
	unknownWeight = -40
	// stemBytes is how much of an English word is read, so that "depressed" is "depression".
	stemBytes = 6
	maxTerms  = 1 << 13
)

// A model holds the terms by their keys.
type model map[key]term

type term struct {
	id     uint16
	weight int16
}

// A key is the hash of a word, or of two.
type key uint32

func (k key) then(word string) key {
	for i := range len(word) {
		k = (k ^ key(word[i])) * 16777619
	}
	return k*31 + 1
}

var builtIn = sync.OnceValue(func() model { return parse(Weights) })

func parse(weights string) model {
	m := make(model, strings.Count(weights, "\n"))
	for line := range strings.Lines(weights) {
		text, number, _ := strings.Cut(strings.TrimSpace(line), "\t")
		weight, err := strconv.ParseInt(number, 10, 16)
		if err != nil || len(m) == maxTerms {
			panic("hint: weights.tsv is broken at " + line)
		}
		var k key
		for word := range strings.SplitSeq(text, " ") {
			k = k.then(word)
		}
		m[k] = term{id: uint16(len(m)), weight: int16(weight)}
	}
	return m
}

// Find returns the passage of text that scores highest, or nil if none passes the threshold.
// One that the caller does not accept hides no other.
func Find(text []phrase.Sentence, accepts func([]phrase.Sentence) bool) []phrase.Sentence {
	passage, _ := builtIn().highest(text, threshold, accepts)
	return passage
}

// A tally is the summed weight of some words, and how many they are.
type tally struct{ weight, words int }

// score lets neither length alone raise a passage, nor one word a short one.
func (t tally) score() float64 { return float64(t.weight) / spread(t.words) }

func spread(words int) float64 { return math.Sqrt(float64(2*words + minWords)) }

// highest returns the accepted passage with the highest score above a floor.
func (m model) highest(text []phrase.Sentence, floor float64, accepts func([]phrase.Sentence) bool) (passage []phrase.Sentence, score float64) {
	score = floor
	var ending [maxSentences]tally // of the passages that end here, by length
	for i := range text {
		sentence := m.tally(text[i].Folded)
		copy(ending[1:], ending[:])
		ending[0] = tally{}
		for n := range min(i+1, maxSentences) {
			t := &ending[n]
			t.weight, t.words = t.weight+sentence.weight, t.words+sentence.words
			if t.words >= minWords && t.score() > score && accepts(text[i-n:i+1]) {
				passage, score = text[i-n:i+1], t.score()
			}
		}
	}
	return passage, score
}

// tally counts each term of a sentence once.
func (m model) tally(sentence string) (t tally) {
	var counted [maxTerms / 64]uint64
	count := func(k key) bool {
		found, known := m[k]
		if bit := uint64(1) << (found.id % 64); known && counted[found.id/64]&bit == 0 {
			counted[found.id/64] |= bit
			t.weight += int(found.weight)
		}
		return known
	}
	var last key // the word before, if it is known
	for word := range words(sentence) {
		t.words++
		k := key(0).then(word)
		if !count(k) {
			k = 0
			t.weight += unknownWeight
		} else if last != 0 {
			count(last.then(word))
		}
		last = k
	}
	return t
}

// words yields the stems of a folded sentence's English words, and its Chinese characters.
func words(sentence string) iter.Seq[string] {
	const hanBytes = 3
	return func(yield func(string) bool) {
		for at := 0; at < len(sentence); {
			end := at
			for end < len(sentence) && 'a' <= sentence[end] && sentence[end] <= 'z' {
				end++
			}
			if end == at && 0xE4 <= sentence[at] && sentence[at] <= 0xE9 { // U+4000 to U+9FFF
				end = min(at+hanBytes, len(sentence))
			}
			if end > at && !yield(sentence[at:min(end, at+stemBytes)]) {
				return
			}
			at = max(end, at+1)
		}
	}
}
