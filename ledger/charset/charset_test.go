package charset

import (
	"io"
	"strings"
	"testing"
)

func TestMarksNameTheEncoding(t *testing.T) {
	for saved, want := range map[string]string{
		"":                       "",
		"a好":                     "a好",
		"好":                      "好",
		"\xef\xbb\xbfa好":         "a好",
		"\xff\xfea\x00\x7d\x59":  "a好",
		"\xfe\xff\x00a\x59\x7d":  "a好",
		"\xff\xfea\x00\x7d":      "a\ufffd",
		"\xba\xc3 is not UTF-8.": "\xba\xc3 is not UTF-8.",
	} {
		read, err := io.ReadAll(NewReader(strings.NewReader(saved)))
		if decoded := Decode([]byte(saved)); err != nil || string(read) != want || string(decoded) != want {
			t.Errorf("%q: read %q, decoded %q, error %v; want %q", saved, read, decoded, err, want)
		}
	}
}
