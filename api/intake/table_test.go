package intake

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func knows(key string) bool { return key == "agentid" || key == "note" }

func readAll(text string) (rows [][]string, err error) {
	r, err := NewTable(strings.NewReader(text), knows)
	for err == nil {
		var row Row
		if row, err = r.Next(); err == nil {
			rows = append(rows, slices.Clone(row.Cells))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return rows, err
}

func TestWaysToSaveOneTable(t *testing.T) {
	const clean = "agent_id,n,note\n小明,1,\"a, \"\"b\"\"\"\nb2,2,\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want := [][]string{{"小明", "1", `a, "b"`}, {"b2", "2", ""}}
	for name, text := range map[string]string{
		"clean":           clean,
		"BOM":             "\ufeff" + clean,
		"UTF-16":          utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(clean, "\n", "\r"),
		"titles":          "Class 3, \"spring\" term,,,\n\"Notes\" export\n,,\n\n" + clean,
		"semicolons":      "sep=;\nAgent ID;N;NOTE\n小明;1;a, \"b\"\nb2;2\n",
		"tabs":            "agentId\tn\tnote\t\t\n小明\t1\ta, \"b\"\t\t\n\t\t\nb2\t2\t\t\t",
		"spaces":          "agent_id , n , note\n 小明 , 1, \"a, \"\"b\"\"\"\n  \nb2, 2, \n",
		"repeated header": strings.Replace(clean, "b2", "\ufeffagent_id,n,note\nb2", 1),
	} {
		got, err := readAll(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestFaultsNameTheirPlace(t *testing.T) {
	for text, want := range map[string]string{
		"":                               "the file is empty",
		"agent_id,note\na,\xb6\xd4\n":    `line 2, column 2 ("note"): the text is not UTF-8`,
		"agent_id,note\n\na,0,5\n":       "line 3, column 3: the row has 3 cells",
		"agent_id,note\na,\"open\nb,c\n": "line 2, column 2: a quoted cell is not closed",
		"agent_id,note\na,b\n\nc,\"" + strings.Repeat("long\n", maxRowBytes): "line 4: the row is longer",
	} {
		if _, err := readAll(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func TestColumn(t *testing.T) {
	r, err := NewTable(strings.NewReader("Note,x,Agent ID,X\n"), knows)
	if err != nil {
		t.Fatal(err)
	}
	if i, err := r.Column("agent_id"); i != 2 || err != nil {
		t.Errorf("agent_id is column %d, %v", i, err)
	}
	for name, want := range map[string]string{"x": "two columns", "y": `the header has "Note", "x"`} {
		if _, err := r.Column(name); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestWrittenTablesReadBack(t *testing.T) {
	cell := rapid.StringMatching(`[a对]([a对,;|"\t\n ]{0,8}[b"])?`)
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 8).Draw(t, "rows")
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.Comma, w.UseCRLF = rapid.RuneFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		if w.Comma == '\t' && slices.ContainsFunc(slices.Concat(want...), func(c string) bool { return strings.Contains(c, "\t") && strings.Contains(c, "\n") }) {
			t.Skip("a quoted cell with tabs and line ends can be just like rows that have no quoting")
		}
		if err := w.WriteAll(append([][]string{{"agent_id", "note"}}, want...)); err != nil {
			t.Fatal(err)
		}
		got, err := readAll(text.String())
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func FuzzReader(f *testing.F) {
	f.Add("title\nagent_id;note\na;\"b\"\"\"\nc;d\"e\n")
	f.Fuzz(func(t *testing.T, text string) {
		rows, _ := readAll(text)
		for _, row := range rows {
			if len(row) != len(rows[0]) || slices.ContainsFunc(row, notUTF8) {
				t.Fatalf("row %q after %q", row, rows[0])
			}
		}
	})
}
