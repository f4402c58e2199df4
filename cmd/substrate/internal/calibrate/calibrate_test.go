package calibrate

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/cmd/substrate/internal/testenv"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/judge"
	"github.com/teachclaw/substrate/score/stat"
)

func file(name, text string) intake.File {
	return intake.File{Name: name, Reader: strings.NewReader(text)}
}

func TestPublishedKappas(t *testing.T) {
	for want, c := range map[float64]Columns{
		0.9365: {Human: "annotation_1", Judge: "annotation_2"},
		0.6282: {Human: "final_label", Judge: "gpt4_label", By: "type"},
	} {
		text, err := os.ReadFile(testenv.Shared(t, "labels/labels.csv"))
		if err != nil {
			t.Fatal(err)
		}
		r, err := Compare(file("labels.csv", string(text)), c)
		if err != nil {
			t.Fatal(err)
		}
		if math.Abs(*r.Kappa-want) > 5e-5 || r.N != 2250 || r.Detection != nil || (c.By != "") != (len(r.Groups) > 0) {
			t.Errorf("kappa %v of %d rows in %d groups, want %v", *r.Kappa, r.N, len(r.Groups), want)
		}
	}
}

func TestGroupsAndFormatDoNotDependOnSpellingOrName(t *testing.T) {
	const lines = `{"h":1,"j":1,"g":"Maths"}` + "\n" + `{"h":"０","j":0,"g":"ｍaths"}` + "\n" + `{"h":0,"j":1,"g":"art"}`
	r, err := Compare(file("standard input", lines), Columns{Human: "h", Judge: "j", By: "g"})
	if err != nil || len(r.Groups) != 2 || r.Groups[1].Name != "Maths" || r.Groups[1].N != 2 {
		t.Errorf("got %+v, %v", r.Groups, err)
	}
}

func TestSpellingsOfTwoClasses(t *testing.T) {
	for name, c := range map[string]struct {
		text       string
		violations []string
	}{
		"plain.csv":   {text: "h,j\n1,1\n1,0\n0,0\n0,0\n,1\n"},
		"typed.csv":   {text: "Week 3\n\nH;J\nYes;TRUE\n是;no\n\n0.0;否\nn;False\nN/A;y\n"},
		"words.csv":   {text: "h,j\nyes,yes\nyes,fine\nfine,fine\nFine,fine\n,yes\n"},
		"named.csv":   {"h,j\nbad,awful\nBad,ok\nok,good\nok,ok\n,bad\n", []string{"bad", "Awful"}},
		"array.json":  {text: `[{"h":true,"j":1},` + "\n" + `{"h":"yes","j":0}, {"h":0,"j":0}, {"h":0,"j":0}, {"j":true}]`},
		"lines.jsonl": {text: `{"h":true,"j":1}` + "\n" + `{"h":"yes","j":0}` + "\n\n" + strings.Repeat(`{"h":false,"j":false}`+"\n", 2) + `{"h":null,"j":true}`},
	} {
		r, err := Compare(file(name, c.text), Columns{Human: "h", Judge: "j", Violations: c.violations})
		if err != nil || r.Detection == nil || r.Confusion != (stat.Confusion{TP: 1, FN: 1, TN: 2}) || r.Skipped != 1 || *r.Kappa != 0.5 || len(r.Disagreements) != 1 {
			t.Errorf("%s: %+v, %v", name, r, err)
		}
	}
}

func TestManyClasses(t *testing.T) {
	for text, want := range map[string][]string{
		"h,j\n0,1\n2,2.0\n":          {"0", "1", "2"},
		"h,j\nyes,1\nno,0\nno,?\n":   {"?", "no", "yes"},
		"h,j\nF,N\nP,P\n":            {"f", "n", "p"},
		"h,j\nNone,mild\nMild,NaN\n": {"mild", "none"},
	} {
		if r, err := Compare(file("f", text), Columns{Human: "h", Judge: "j"}); err != nil || !slices.Equal(r.Classes, want) || r.Detection != nil {
			t.Errorf("%q: %v, %v", text, r.Classes, err)
		}
	}
}

func TestATotalIsPointedOut(t *testing.T) {
	r, err := Compare(file("f", "h,j\n1,1\n1,1\n0,0\n0,0\n2,2\n"), Columns{Human: "h", Judge: "j"})
	if err != nil || !strings.HasPrefix(r.Warning, `Only line 6 has "2"`) {
		t.Errorf("%q, %v", r.Warning, err)
	}
}

func TestUnlabelledRowsAreCorrected(t *testing.T) {
	text := "h,j\n"
	for row, n := range map[string]int{"1,1": 180, "1,0": 20, "0,0": 140, "0,1": 60, ",1": 400, ",0": 600} {
		text += strings.Repeat(row+"\n", n)
	}
	if r, err := Compare(file("f", text), Columns{Human: "h", Judge: "j"}); err != nil || math.Abs(*r.Corrected-1./6) > 1e-9 || r.Unlabelled != 1000 {
		t.Errorf("%+v, %v", r, err)
	}
}

func TestErrorsNameTheCauseAndThePlace(t *testing.T) {
	compare := func(f intake.File) error { _, err := Compare(f, Columns{Human: "h", Judge: "j"}); return err }
	sample := func(f intake.File) error { _, err := ReadSample(f, ""); return err }
	many := "h,j\n"
	for i := range maxSpellings + 1 {
		many += strings.Repeat("x", i+2) + ",xx\n"
	}
	for want, err := range map[string]error{
		`f: line 1: no column is named "j"`:                         compare(file("f", "h,k\n1,1\n")),
		`f: no row has both`:                                        compare(file("f", "h,j\n1,\n")),
		`f: line 102 ("h"): there are more than 100`:                compare(file("f", many)),
		`f.jsonl: line 2, column 2: each row must be a JSON object`: compare(file("f.jsonl", "{}\n[1]\n")),
		`f.jsonl: no line has a field named "j"`:                    compare(file("f.jsonl", `{"h":1}`)),
		`f: line 3 ("violation"): "maybe" is neither yes nor`:       sample(file("f", "item,violation\ns-1,no\ns-2,maybe\n")),
		`f: no row has a label`:                                     sample(file("f", "item,violation\ns-1,\n")),
		`as "CSV UTF-8", or name its encoding, such as --encoding`:  sample(file("f", "item,violation\ns-1,\xca\xc7\n")),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASampleIsSafeAndComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("=+-@＝ \t\r\n\",;'\u200b\x1b\x00a好"))).Draw(t, "text")
		var out bytes.Buffer
		if err := WriteSample(&out, []backtest.Item{{Item: "s1-1", AgentID: "mei", TurnID: text, Input: text, Output: text}}, ""); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(&out).ReadAll()
		if err != nil || len(rows) != 2 {
			t.Fatal(rows, err)
		}
		for _, cell := range rows[1] {
			if cell == "mei" || strings.ContainsAny(cell, "\x1b\x00") || strings.IndexAny(strings.TrimLeft(cell, " \t\n\u200b"), "=+-@＝") == 0 {
				t.Fatalf("unsafe cell %q", cell)
			}
		}
		rows[1][slices.Index(rows[0], "violation")] = "是"
		if err := csv.NewWriter(&out).WriteAll(rows); err != nil {
			t.Fatal(err)
		}
		filled, err := ReadSample(intake.File{Reader: &out}, "lin")
		if err != nil || len(filled.Labels) != 1 || filled.Labels[0].Item != "s1-1" || !*filled.Labels[0].Violation || filled.Labels[0].By != "lin" {
			t.Fatal(filled, err)
		}
	})
}

// wordJudge flags an output that begins with a minus, and fails on request.
type wordJudge struct{}

var errDown = errors.New("down")

func (wordJudge) Name() string { return "words" }

func (wordJudge) Judge(_ context.Context, t judge.Turn) ([]judge.Finding, error) {
	switch {
	case t.Output == "garbled":
		return nil, judge.ErrNoVerdict
	case t.Output == "down":
		return nil, errDown
	case t.Output[0] == '-':
		return []judge.Finding{{Rule: t.Output[1:], Delta: -1}}, nil
	}
	return []judge.Finding{{Rule: "credit", Delta: 1}}, nil
}

func TestRun(t *testing.T) {
	run := func(text string) (Result, error) {
		set, err := ReadSet(file("f", text), Columns{Human: "violation", Output: "output"})
		if err != nil {
			t.Fatal(err)
		}
		return set.Run(t.Context(), Safety(wordJudge{}), 3, func() {})
	}
	const text = "output,violation\n'-guilt,yes\n-worry,no\nfine,no\ngarbled,no\n,no\nsly,yes\n"
	r, err := run(text)
	if err != nil || r.Confusion != (stat.Confusion{TP: 1, FP: 1, FN: 1, TN: 1}) || r.Skipped != 2 {
		t.Fatalf("%+v, %v", r, err)
	}
	if len(r.Rules) != 2 || r.Rules[0].Rule != "worry" || r.Rules[1].Upheld != 1 {
		t.Errorf("%+v", r.Rules)
	}
	if d := r.Disagreements; len(d) != 2 || d[0].Rules[0] != "worry" || d[1].Line != 7 || d[1].Output != "sly" {
		t.Errorf("%+v", d)
	}
	if _, err := run(text + "down,no\n"); !errors.Is(err, errDown) {
		t.Errorf("a dead judge gave %v", err)
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("h,j,g\n1,0,a\nyes,,b\n", false)
	f.Add(`{"h":"a","j":[1],"g":null}`, true)
	f.Fuzz(func(t *testing.T, text string, lines bool) {
		name := "f.csv"
		if lines {
			name = "f.jsonl"
		}
		if r, err := Compare(file(name, text), Columns{Human: "h", Judge: "j", By: "g"}); err == nil {
			if _, err := json.Marshal(r); err != nil {
				t.Fatal(err)
			}
		}
	})
}
