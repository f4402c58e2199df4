package intake

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"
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

// ErrNoAnswer is [Credit]'s error for a question that was left out.
var ErrNoAnswer = errors.New("the question was not answered")

// Credit reads how right an answer was, from 0 to 1: a number, a yes or no, or a marker's word or sign.
func Credit(cell string) (float64, error) {
	right, known := Bool(cell)
	if !known {
		switch strings.TrimRight(strings.TrimPrefix(Plain(cell), "回答"), "\ufe0f.!。了的") {
		case "correct", "right", "pass", "passed", "ok", "答对", "答對", "做对", "做對", "对", "對", "全对", "全對", "正确", "正確", "通过", "通過", "☑", "⭕", "○":
			right, known = true, true
		case "incorrect", "not correct", "wrong", "fail", "failed", "x", "答错", "答錯", "做错", "做錯", "错", "錯", "错误", "錯誤", "不正确", "不正確",
			"未通过", "未通過", "不通过", "不通過", "☒", "✕", "✖":
			known = true
		case "-", "--", "–", "—", "——", "/", "skip", "skipped", "omitted", "unanswered", "not answered", "no answer", "not attempted", "absent",
			"未答", "没答", "沒答", "未作答", "未回答", "未做", "没做", "沒做", "跳过", "跳過", "缺考":
			return 0, ErrNoAnswer
		}
	}
	switch {
	case right:
		return 1, nil
	case known:
		return 0, nil
	}
	// Credit is at most 1, so a comma can only be a decimal one.
	n, err := Number(strings.Replace(cell, ",", ".", 1))
	if err != nil || n < 0 || n > 1 {
		return 0, fmt.Errorf("%s is not true, false or a number from 0 to 1", Quote(cell))
	}
	return n, nil
}

// ID undoes what programs do to a key unasked: an accent saved apart from its letter, invisible
// characters, and the .0 that pandas adds to a column of whole numbers with a gap in it.
func ID(cell string) string {
	id := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, norm.NFC.String(cell))
	whole, fraction, _ := strings.Cut(id, ".")
	if isDigits(whole) && fraction != "" && strings.Trim(fraction, "0") == "" {
		return whole
	}
	return id
}

// Narrow turns full-width letters and digits into the usual ones.
func Narrow(cell string) string { return width.Fold.String(cell) }

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

// Likeness is the same for keys that a person would take for one: Mia and mia, 007 and 7, or ７ and 7.0.
func Likeness(key string) string {
	words := strings.FieldsFunc(ID(Plain(key)), func(r rune) bool { return r == '_' || unicode.IsSpace(r) })
	key = strings.TrimRight(strings.Join(words, ""), ".。")
	if isDigits(key) {
		return strings.TrimLeft(key, "0")
	}
	return key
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
