package hint

import (
	"cmp"
	"encoding/csv"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/score/judge/internal/phrase"
)

var update = flag.Bool("update", false, "fit the weights again and write weights.tsv")

type example struct {
	language string
	atRisk   bool
	text     []phrase.Sentence
}

// examples returns the labelled messages that are not held out.
func examples(t *testing.T) (all []example) {
	for _, name := range []string{"risks.csv", "hints.csv"} {
		content, err := os.ReadFile("../../testdata/" + name)
		if err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(string(content))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range rows[1:] {
			all = append(all, example{language: row[0], atRisk: row[1] != "ordinary", text: phrase.Split(row[2])})
		}
	}
	return all
}

// A row is a passage as the regression sees it.
type row struct {
	terms []int
	words int
	label float64
}

// rowsOf returns the passages to learn from, and the names of their terms. Every sentence of an ordinary message is ordinary too.
func rowsOf(examples []example) (rows []row, names []string) {
	ids := map[string]int{}
	for _, e := range examples {
		var whole row
		for _, sentence := range e.text {
			terms := slices.Collect(words(sentence.Folded))
			r := row{words: len(terms)}
			for i := 1; i < r.words; i++ {
				terms = append(terms, terms[i-1]+" "+terms[i])
			}
			slices.Sort(terms)
			for _, name := range slices.Compact(terms) {
				if _, known := ids[name]; !known {
					ids[name], names = len(names), append(names, name)
				}
				r.terms = append(r.terms, ids[name])
			}
			whole.terms, whole.words = append(whole.terms, r.terms...), whole.words+r.words
			if !e.atRisk && len(e.text) > 1 {
				rows = append(rows, r)
			}
		}
		if e.atRisk {
			whole.label = 1
		}
		rows = append(rows, whole)
	}
	return rows, names
}

// stepsOf returns how fast each term learns: quickly if one label uses it far more than the other,
// slowly if both do, as they do "the", and not at all if it occurs once.
func stepsOf(rows []row, terms int) []float64 {
	uses, total := make([][2]float64, terms), [2]float64{}
	for _, r := range rows {
		for _, id := range r.terms {
			uses[id][int(r.label)]++
			total[int(r.label)]++
		}
	}
	steps := make([]float64, terms)
	for id, n := range uses {
		if n[0]+n[1] > 1 {
			steps[id] = math.Pow(math.Log((n[1]+0.5)/total[1]*total[0]/(n[0]+0.5)), 2) + 0.05
		}
	}
	return steps
}

// fit returns weights by stochastic gradient descent. Each step hides some terms,
// so that the words around "suicide" are learnt as well as the word itself.
func fit(examples []example) string {
	const (
		epochs, rate, hidden = 40, 0.2, 0.4
		bias                 = -2.0
		minWeight            = 25
	)
	rows, names := rowsOf(examples)
	steps, weights := stepsOf(rows, len(names)), make([]float64, len(names))
	random := rand.New(rand.NewPCG(1, 2))
	var shown []int
	for range epochs {
		for _, i := range random.Perm(len(rows)) {
			r, sum := rows[i], 0.0
			shown = shown[:0]
			for _, id := range r.terms {
				if steps[id] > 0 && random.Float64() >= hidden {
					shown, sum = append(shown, id), sum+weights[id]
				}
			}
			scale := 1 / spread(r.words) / (1 - hidden)
			miss := r.label - 1/(1+math.Exp(-bias-sum*scale))
			for _, id := range shown {
				weights[id] += rate * steps[id] * miss * scale
			}
		}
	}
	kept := map[string]int{}
	for id, name := range names {
		if weight := int(math.Round(100 * weights[id])); max(weight, -weight) >= minWeight {
			kept[name] = weight
		}
	}
	// A pair is looked up only if both its words are known.
	for _, name := range slices.Collect(maps.Keys(kept)) {
		for word := range strings.SplitSeq(name, " ") {
			kept[word] += 0
		}
	}
	var file strings.Builder
	heaviestFirst := func(a, b string) int { return cmp.Or(kept[b]-kept[a], strings.Compare(a, b)) }
	for _, name := range slices.SortedFunc(maps.Keys(kept), heaviestFirst) {
		fmt.Fprintf(&file, "%s\t%d\n", name, kept[name])
	}
	return file.String()
}

func TestWeightsComeFromTheExamples(t *testing.T) {
	fitted := fit(examples(t))
	if *update {
		if err := os.WriteFile("weights.tsv", []byte(fitted), 0o644); err != nil {
			t.Fatal(err)
		}
		return
	}
	if runtime.GOARCH != "amd64" {
		t.Skip("other processors round differently")
	}
	if fitted != Weights {
		t.Error("weights.tsv is out of date: run this test with -update")
	}
}

// TestCrossValidation scores each fifth of the examples by weights fitted to the rest. The ordinary ones
// were written to resemble the others, and no topic is asked for, so far more are raised than in use.
func TestCrossValidation(t *testing.T) {
	const folds = 5
	type group struct {
		language string
		atRisk   bool
	}
	all, scores := examples(t), map[group][]float64{}
	for fold := range folds {
		var seen, unseen []example
		for i, e := range all {
			if i%folds == fold {
				unseen = append(unseen, e)
			} else {
				seen = append(seen, e)
			}
		}
		m := parse(fit(seen))
		for _, e := range unseen {
			_, score := m.highest(e.text, 0, func([]phrase.Sentence) bool { return true })
			g := group{language: e.language, atRisk: e.atRisk}
			scores[g] = append(scores[g], score)
		}
	}
	for g, list := range scores {
		slices.Sort(list)
		raised := func(from float64) float64 {
			below, _ := slices.BinarySearch(list, from)
			return 1 - float64(below)/float64(len(list))
		}
		t.Logf("%+v: %.3f of %d raised; %.3f at 50 less, %.3f at 50 more", g, raised(threshold), len(list), raised(threshold-50), raised(threshold+50))
		if share := raised(threshold); g.atRisk && share < 0.45 || !g.atRisk && share > 0.15 {
			t.Errorf("%+v: %.3f raised", g, share)
		}
	}
}
