package score

import (
	"testing"
)

func FuzzParseCursor(f *testing.F) {
	for _, seed := range []string{"1778500800000000000.7", "0.0", "-1.0", "1.-1", "1.2x", "01.2", "9223372036854775807.0", "x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, next string) {
		c, err := ParseCursor(next, Cursor{})
		if err == nil && next != "" && (*c.Next() != next || c.Time.Year() < 1970 || c.Time.Year() > 2200 || int64(c.Seq) < 0) {
			t.Errorf("%q is read as %v", next, c)
		}
	})
}
