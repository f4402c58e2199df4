package intake

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

// readObjects returns each row's line and the text at its path a.b, and then any error.
func readObjects(text string) (got string) {
	rows := NewObjects(strings.NewReader(text))
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			return got
		} else if err != nil {
			return got + err.Error()
		}
		for _, m := range row {
			if _, err := rows.Text(m); err != nil || rows.CheckName(m) != nil {
				return got + errors.Join(err, rows.CheckName(m)).Error()
			}
		}
		got += fmt.Sprintf("%d:%s ", rows.Line(), row.Text("a.b"))
	}
}

func TestObjects(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":{"b":"\u597d"}}` + "\r\n\r\n" + `{"a.b":1.50}{"a":null}`: "1:好 3:1.50 3: ",
		"[\n {\"a\": {\n\"b\": true}},\n {}\n]\n[]":                    "2:true 4: ",
		`{"a.b":"\ud83d"}`:         "1:\ufffd ",
		"{}\r{}":                   "1: 2: ",
		"{}\n[{}, 7]":              "1: 2: line 2, column 6: each row must be a JSON object",
		"{}\n{\"好\" 1}":            "1: line 2, column 6: invalid JSON",
		"[{},,{}]":                 "1: line 1, column ",
		"{}\n {\"a\":":             "1: line 2, column 2: the file ends",
		"{\"a\":\n\"\xba\xc3\"}":   "line 2, column 1: the text is not UTF-8",
		"{\"a\":1,\"\xba\xc3\":1}": "line 1, column 8: the text is not UTF-8",
		"{}\n{\"a\":\"" + strings.Repeat("x", 5<<20): "1: line 2, column 1: the object is longer than 2 MiB",
	} {
		if got := readObjects(text); !strings.HasPrefix(got, want) || !strings.Contains(want, "line") && got != want {
			t.Errorf("%.50q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzObjects(f *testing.F) {
	f.Add("[{\"a\": {\"b\": 1}},\n{}] {\"a.b\": null}")
	f.Fuzz(func(t *testing.T, text string) {
		readObjects(text)
		for _, m := range ParseObject([]byte(text)) {
			if !strings.HasPrefix(text[m.ValueAt:], string(m.Value)) || text[m.NameAt] != '"' {
				t.Errorf("%+v is not where it says", m)
			}
		}
	})
}
