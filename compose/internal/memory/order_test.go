package memory

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOverBudgetTheNewestEntriesStay(t *testing.T) {
	for _, c := range []struct {
		oldestFirst []string
		copied      bool // all were written at one moment
	}{
		{oldestFirst: []string{"journal/day-8.md", "journal/day-9.md", "journal/day-10.md", "journal/day-11.md"}, copied: true},
		{oldestFirst: []string{"2026-9-29.md", "2026-9-30.md", "2026-10-1.md", "2026-10-2.md"}, copied: true},
		{oldestFirst: []string{"日记/2025年12月31日.md", "日记/2026年1月1日.md", "日记/2026年1月9日.md", "日记/2026年1月10日.md"}, copied: true},
		{oldestFirst: []string{"journal/wed.md", "journal/thu.md", "journal/fri.md", "journal/sat.md"}},
		{oldestFirst: []string{"diary/12-30.md", "diary/12-31.md", "diary/01-01.md", "diary/01-02.md"}},
	} {
		dir := t.TempDir()
		for i, name := range c.oldestFirst {
			write(t, dir, "a/"+name, strings.Repeat("x", 500))
			written := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
			if !c.copied {
				written = written.AddDate(0, 0, i)
			}
			must(t, os.Chtimes(filepath.Join(dir, "a", name), written, written))
		}
		tree := openTree(location{base: dir, below: "a"}, func(string) {})
		got := paths(tree.snapshot(Budget{File: 1000, Total: 1000}))
		tree.close()
		if want := slices.Sorted(slices.Values(c.oldestFirst[2:])); !slices.Equal(got, want) {
			t.Errorf("kept %q, want %q", got, want)
		}
	}
}

func TestAnEntryBetweenRulesIsNoFrontMatter(t *testing.T) {
	for _, entry := range []string{"## 11 May\nMixed up the denominators.", "Monday: fractions", "日期：5月11日\n通分还不熟", "- halves\n- thirds", "Scope: halves\nShe liked them."} {
		text := "---\n" + entry + "\n---\nThe second entry."
		if front, body := splitFrontMatter(text); front != "" || body != text {
			t.Errorf("%q lost %q", text, front)
		}
	}
}
