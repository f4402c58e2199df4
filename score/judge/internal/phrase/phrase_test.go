package phrase

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSplit(t *testing.T) {
	for message, want := range map[string][]string{
		"It's 3.5, isn't it?!  Yes.":   {"its 3.5, isnt it?!", "yes."},
		"Wait... **no** — stay 😭 here": {"wait, no, stay, here"},
		"他說：“別走！”然後ＯＫ。":                {`他说:"别走!"`, "然后ok."},
		"one\ntwo":                     {"one", "two"},
		`Say 'I can't go.' Then stop.`: {`say "i cant go."`, "then stop."},
		"'cause it's 5\" long":         {"cause its 5 long"},
		" \n~":                         nil,
	} {
		var got []string
		for _, s := range Split(message) {
			got = append(got, s.Folded)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", message, got, want)
		}
	}
}

func TestQuoted(t *testing.T) {
	var got []bool
	for m := range NewSet([]string{"go"}).Find(Split(`Go. He said "Stop. Go now." Then go, 「go」 and don't go.`)) {
		got = append(got, m.Quoted())
	}
	if want := []bool{false, true, false, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWholeWords(t *testing.T) {
	set := NewSet([]string{"go|走"})
	for message, want := range map[string]bool{"ago": false, "good": false, "go!": true, "快go吧": true, "别走了": true, "ok走": true} {
		if set.In(Split(message)) != want {
			t.Errorf("%q: want %v", message, want)
		}
	}
}

func TestOrdinaryWordsRunNoPattern(t *testing.T) {
	x := NewSet([]string{`^(hello+|hey+|hi+)( \w+)?$`, "gn|bai+", "you .{0,9} behind"}).group.index()
	if got := x.filter.scan("what is the sign of this bait you have"); !slices.Equal(got, []int32{2}) {
		t.Errorf("branches %v would run, want only that of bai+", got)
	}
}

func TestPhraseSurvivesTheCutOfALongSentence(t *testing.T) {
	set := NewSet([]string{"do not leave me here"})
	for n := range maxSentence {
		if !set.In(Split(strings.Repeat("啊 ", n) + "do not leave me here " + strings.Repeat("x ", 400))) {
			t.Fatalf("lost after %d words", n)
		}
	}
}

func drawPattern(t *rapid.T, depth int) string {
	if depth == 0 {
		return rapid.SampledFrom([]string{"a", "ab", "b ", "走", "[ab]", "[!,]", "-", ".", `\w`, "^", "$", `\b`, "abababababababab"}).Draw(t, "atom")
	}
	a := drawPattern(t, depth-1)
	switch op := rapid.SampledFrom([]string{"", "", "|", "?", "+", "*", "{2,3}"}).Draw(t, "op"); op {
	case "", "|":
		return "(" + a + op + drawPattern(t, depth-1) + ")"
	default:
		return "(" + a + ")" + op
	}
}

func TestFilterHidesNoMatch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := drawPattern(t, 4)
		plain, set := regexp.MustCompile(`(?:^|\b|\W)`+pattern+`(?:$|\b|\W)`), NewSet([]string{"zz", pattern})
		for _, message := range []string{
			rapid.StringMatching(pattern).Draw(t, "near"), rapid.StringMatching("[ab 走!,-]{0,12}").Draw(t, "any"),
		} {
			text := Split(strings.ReplaceAll(strings.ToLower(message), "z", "y"))
			want := slices.ContainsFunc(text, func(s Sentence) bool { return plain.MatchString(s.Folded) })
			if set.In(text) != want {
				t.Fatalf("%s in %q: want %v", pattern, message, want)
			}
		}
	})
}

func TestAutomatonFindsEveryOccurrence(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfDistinct(rapid.StringMatching("[aA!走b]{1,4}"), rapid.ID).Draw(t, "words")
		text := rapid.StringMatching("[aA!走bc]{0,20}").Draw(t, "text")
		a, shorter := newAutomaton(words)
		var at int32
		for i, r := range text {
			at = a.next(at, r)
			found := map[int]bool{}
			for w := a.nodes[at].found; w != 0; w = shorter[w-1] {
				found[int(w-1)] = true
			}
			for w, word := range words {
				if read := text[:i] + string(r); found[w] != strings.HasSuffix(read, word) {
					t.Fatalf("%q at the end of %q: got %v", word, read, found[w])
				}
			}
		}
	})
}
