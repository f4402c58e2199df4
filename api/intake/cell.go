package intake

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// Plain folds full-width forms, ways to write an accent, and letter case.
func Plain(cell string) string { return strings.ToLower(strings.TrimSpace(norm.NFKC.String(cell))) }

// Bool reads a yes or a no, in English or Chinese and in any letter case.
func Bool(cell string) (value, ok bool) {
	switch strings.TrimSuffix(Plain(cell), "\ufe0f") {
	case "1", "1.0", "1,0", "true", "t", "yes", "y", "对", "對", "是", "真", "正确", "正確", "✓", "✔", "√", "✅":
		return true, true
	case "0", "0.0", "0,0", "false", "f", "no", "n", "错", "錯", "否", "假", "错误", "錯誤", "不对", "不對", "✗", "✘", "×", "❌":
		return false, true
	}
	return false, false
}

// IsNull reports whether a cell is empty, or is how a database or a data tool writes no value.
func IsNull(cell string) bool {
	switch cell {
	case "", "NULL", "null", `\N`, "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None":
		return true
	}
	return false
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var grouped = lazyRegexp(`^[+-]?[1-9]\d{0,2}(?:(?:,\d{3})+(?:\.\d+)?|(?:\.\d{3})+(?:,\d+)?|(?:[ '’]\d{3})+(?:[.,]\d+)?)$`)

// Number reads a finite number, with a decimal point or comma, marks between
// thousands, or a percent sign. It refuses 1,234, which has two readings.
func Number(cell string) (float64, error) {
	s, percent := strings.CutSuffix(strings.Replace(Plain(cell), "−", "-", 1), "%")
	s = strings.TrimSpace(s)
	if first := strings.IndexAny(s, ",. '’"); first >= 0 && len(s)-first > 3 && grouped().MatchString(s) {
		mark, alone := string([]rune(s[first:])[0]), len(s)-first == 4
		if alone && mark == "," {
			return 0, fmt.Errorf("%s could be %s or %s; write one of those", Quote(cell),
				strings.Replace(s, ",", "", 1), strings.Replace(s, ",", ".", 1))
		}
		if !alone || mark != "." {
			s = strings.ReplaceAll(s, mark, "")
		}
	}
	s = strings.Replace(s, ",", ".", 1)
	if percent {
		s += "e-2" // Dividing would round a second time.
	}
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) || strings.ContainsAny(s, "x_") {
		return 0, fmt.Errorf("%s is not a number", Quote(cell))
	}
	return n, nil
}

// Count reads a whole number. As it has no fraction, 1,234 and 1.234 are both 1234.
// It refuses 1.000, which is whole either way.
func Count(cell string) (float64, error) {
	s := Plain(cell)
	if i := strings.IndexAny(s, ",."); i >= 0 && i == len(s)-4 && grouped().MatchString(s) {
		if s[i:] == ".000" {
			return 0, fmt.Errorf("%s could be %s or %s000; write one of those", Quote(cell), s[:i], s[:i])
		}
		s = s[:i] + s[i+1:]
	}
	n, err := Number(s)
	if err != nil || n != math.Trunc(n) {
		return 0, fmt.Errorf("%s is not a whole number", Quote(cell))
	}
	return n, nil
}
