package markdown

import (
	"regexp"
	"strings"
	"testing"
)

func TestTablesAreBounded(t *testing.T) {
	if got := HTML("| a | b |\n|---|--:|\n| 1 | 2 |"); !strings.Contains(got, "<td>2</td>") {
		t.Errorf("a small table gave %q", got)
	}
	vast := strings.Repeat("|a", 2000) + "\n" + strings.Repeat("|-", 2000) + "\n" + strings.Repeat("a\n", 6000)
	if got := HTML(vast); len(got) > 5*len(vast) {
		t.Errorf("%d bytes became %d", len(vast), len(got))
	}
}

func FuzzHTMLHasOnlyPlainTags(f *testing.F) {
	f.Add("# T\n<script>x</script> [a](javascript:b) ![i](x) <https://x.example>\n\n```\"><b>\n<i>\n```\n3. *a*\n\n|a|\n|:-|\n|<u>|")
	allowed := regexp.MustCompile(`</?(p|br|hr|h[3-6]|ul|ol|li|em|strong|pre|code|blockquote|table|thead|tbody|tr|th|td)( start="\d+"| class="language-[^"<>]*")?>`)
	f.Fuzz(func(t *testing.T, note string) {
		if rest := allowed.ReplaceAllString(HTML(note), ""); strings.Contains(rest, "<") {
			t.Fatalf("markup in %q", rest)
		}
	})
}

func TestMarkupPastTheBoundsStaysText(t *testing.T) {
	var stairs strings.Builder
	for depth := range 140 {
		stairs.WriteString(strings.Repeat("  ", depth) + "- a\n")
	}
	for name, c := range map[string]struct {
		note, tag string
		most      int
	}{
		"lists":      {strings.Repeat("- ", 10_000), "<ul>", maxDepth},
		"numbers":    {strings.Repeat("1. ", 7000), "<ol>", maxDepth},
		"quotations": {strings.Repeat(">", 20_000), "<blockquote>", maxDepth},
		"both":       {strings.Repeat("> * ", 5000), "<ul>", maxDepth},
		"stairs":     {stairs.String(), "<ul>", maxDepth},
		"emphasis":   {strings.Repeat("*a* ", 5000), "<em>", maxMarks},
		"code":       {strings.Repeat("`a` ", 5000), "<code>", maxMarks},
	} {
		got := HTML(c.note + "end")
		if n := strings.Count(got, c.tag); n == 0 || n > c.most || !strings.Contains(got, "end") {
			t.Errorf("%s: %d of %s, and it ends %q", name, n, c.tag, got[max(len(got)-40, 0):])
		}
	}
	if got := HTML(strings.Repeat("*a*\n\n", maxMarks)); got != strings.Repeat("<p><em>a</em></p>\n", maxMarks) {
		t.Errorf("each paragraph should have its own allowance: %.80q", got)
	}
}
