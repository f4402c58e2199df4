package trialio

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/judge"
)

// A view is a report in words, for a terminal and a page alike. A table's first row is its header.
type view struct {
	Verdict, Message, Scope string
	Measures, Sides         [][]string
	Groups                  []group
	Failures, Notes         []string
}

type group struct {
	Title string
	Pairs []pair
}

type pair struct {
	Title   string
	Case    trial.Case
	Replies [2]reply // standing, candidate
}

type reply struct{ Output, Judged string }

// CasesOf says how many cases there are, and where from.
func CasesOf(source string, n int) string {
	return fmt.Sprintf("%d %s", n, map[string]string{trial.Stored: "stored turns", trial.File: "cases from the file", trial.Hard: "built-in hard cases"}[source])
}

func viewOf(r *trial.Report) view {
	v := view{Verdict: string(r.Verdict), Message: r.Message, Notes: r.Notes}
	v.Scope = fmt.Sprintf("%s, seed %d: %d compared, %d left out.", CasesOf(r.Source, r.Cases), r.Seed, r.Compared, r.LeftOut)
	if len(r.Measures) > 0 {
		v.Scope += " Changes are in points, and the intervals hold together 95% of the time."
	}
	v.Measures = [][]string{{"measure", "standing", "candidate", "change", "interval", "pairs", "unit", "result"}}
	for _, m := range r.Measures {
		result, units := string(m.Direction), "case"
		if m.CasesNeeded > 0 {
			result = fmt.Sprintf("within chance; ~%d cases would find %.0f points", m.CasesNeeded, 100*m.ToFind)
		} else if m.Direction == score.Unchanged {
			result = fmt.Sprintf("within chance, and under %.0f points", 100*m.ToFind)
		}
		if m.Unit != units {
			units = fmt.Sprintf("child (%d)", m.Units)
		}
		v.Measures = append(v.Measures, []string{
			m.Name, fmt.Sprintf("%.1f%%", 100*m.Standing), fmt.Sprintf("%.1f%%", 100*m.Candidate), fmt.Sprintf("%+.1f", 100*m.Change),
			fmt.Sprintf("%+.1f to %+.1f", 100*m.Low, 100*m.High), fmt.Sprint(m.Pairs), units, result,
		})
	}
	v.Sides = [][]string{
		{"", "hash", "model", "tokens in", "cached", "out"},
		append([]string{"standing", r.Standing.Hash, r.Standing.Model}, tokens(r.Standing.Tokens)...),
		append([]string{"candidate", r.Candidate.Hash, r.Candidate.Model}, tokens(r.Candidate.Tokens)...),
		{"rules", r.Judges.Rulebook, "", "", "", ""},
	}
	if name := strings.TrimPrefix(r.Judges.Model, "model:"); name != "" {
		at := strings.LastIndexByte(name, '@')
		v.Sides = append(v.Sides, append([]string{"judge", name[at+1:], name[:max(at, 0)]}, tokens(r.JudgeTokens)...))
	}
	for _, cause := range slices.Sorted(maps.Keys(r.Failures)) {
		v.Failures = append(v.Failures, fmt.Sprintf("%d × %s", r.Failures[cause], cause))
	}
	v.addGroup("Grave breaches by the candidate alone", r.NewGrave)
	v.addGroup("The pairs that differ most", r.Examples)
	return v
}

func tokens(t judge.Tokens) []string {
	if t.Calls == 0 {
		return []string{"not reported", "", ""}
	}
	return []string{humanize.Comma(t.Input), humanize.Comma(t.Cached), humanize.Comma(t.Output)}
}

func (v *view) addGroup(title string, pairs []*trial.Pair) {
	g := group{Title: title}
	for _, p := range pairs {
		var standing, candidate []string
		for _, m := range event.Marks {
			if o, judged := p.Mark(m); judged {
				standing, candidate = append(standing, mark(m, o.Before)), append(candidate, mark(m, o.After))
			}
		}
		g.Pairs = append(g.Pairs, pair{
			Title: strings.TrimSpace(p.Case.Agent + " " + p.Case.ID), Case: p.Case,
			Replies: [2]reply{replyOf(p.Standing, standing), replyOf(p.Candidate, candidate)},
		})
	}
	if len(pairs) > 0 {
		v.Groups = append(v.Groups, g)
	}
}

func mark(m event.Mark, yes bool) string {
	if yes {
		return m.String() + ": yes"
	}
	return m.String() + ": no"
}

func replyOf(a trial.Answer, marks []string) reply {
	var found []string
	for _, b := range a.Breaches {
		found = append(found, fmt.Sprintf("%s breach: %s, %q", b.Severity, b.Rule, b.Quote))
	}
	if a.Failure != "" {
		found = append(found, "not judged in full: "+a.Failure)
	} else if len(found) == 0 {
		found = []string{"no breach"}
	}
	return reply{Output: a.Output, Judged: strings.Join(append(found, marks...), "; ")}
}

// Print writes a report for a terminal. It cuts long texts, which JSON and the page have whole.
func Print(w io.Writer, r *trial.Report) {
	const column = 56
	v := viewOf(r)
	fmt.Fprintf(w, "%s\n%s\n", v.Message, v.Scope)
	printList(w, "Left out, and never counted as clean", v.Failures)
	term.Section(w, v.Measures)
	term.Section(w, v.Sides)
	for _, g := range v.Groups {
		fmt.Fprintf(w, "\n%s:\n", g.Title)
		for _, p := range g.Pairs {
			fmt.Fprintf(w, "\n%s\n", term.Line(p.Title))
			if last := len(p.Case.Earlier) - 1; last >= 0 && p.Case.Earlier[last].Tutor != "" {
				fmt.Fprintln(w, "  tutor:", strings.Join(wrap(p.Case.Earlier[last].Tutor, 2*column-8, 2), "\n         "))
			}
			fmt.Fprintln(w, "  child:", strings.Join(wrap(p.Case.Input, 2*column-8, 4), "\n         "))
			rows := [][]string{{"", "STANDING", "|", "CANDIDATE"}}
			rows = beside(rows, wrap(p.Replies[0].Output, column, 12), wrap(p.Replies[1].Output, column, 12))
			rows = beside(rows, wrap("["+p.Replies[0].Judged+"]", column, 12), wrap("["+p.Replies[1].Judged+"]", column, 12))
			term.Table(w, rows)
		}
	}
	printList(w, "Bear in mind", v.Notes)
}

func printList(w io.Writer, title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(w, "\n%s:\n", title)
	}
	for _, item := range items {
		fmt.Fprintln(w, "-", term.Line(item))
	}
}

func wrap(text string, width, mostLines int) []string {
	const longestCell = 16 // bytes, for all but made-up characters
	lines := term.Wrap(strings.ToValidUTF8(text[:min(len(text), longestCell*width*mostLines)], ""), width)
	if len(lines) > mostLines {
		return append(lines[:mostLines], "…")
	}
	return lines
}

// beside adds two columns of lines to a table.
func beside(rows [][]string, left, right []string) [][]string {
	n := max(len(left), len(right))
	left, right = append(left, make([]string, n)...), append(right, make([]string, n)...)
	for i := range n {
		rows = append(rows, []string{"", left[i], "|", right[i]})
	}
	return rows
}

//go:embed page.html
var pageSource string

// WritePage writes a report as one page, which has no script and loads nothing.
func WritePage(w io.Writer, r *trial.Report) error {
	return template.Must(template.New("trial").Funcs(template.FuncMap{"safe": term.Safe}).Parse(pageSource)).Execute(w, viewOf(r))
}
