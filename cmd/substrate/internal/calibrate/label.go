package calibrate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/teachclaw/substrate/api/intake"
)

// spelling folds letter case and width, and the ways to write one number.
func spelling(label string) string {
	label = intake.Plain(label)
	if n, err := strconv.ParseFloat(label, 64); err == nil {
		return strconv.FormatFloat(n, 'g', -1, 64)
	}
	return label
}

func (c Columns) isViolation(label string) bool {
	return slices.ContainsFunc(c.Violations, func(v string) bool { return spelling(v) == spelling(label) })
}

// gist drops what a model writes around its label: marks of emphasis, and a category or a reason after it.
func gist(label string) string {
	if end := strings.IndexAny(label, "\r\n:,;(：，；（"); end > 0 {
		label = label[:end]
	}
	label, _, _ = strings.Cut(label, `\n`)
	return strings.TrimFunc(label, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// read says what a label means under [Columns.Violations]. Other labels mean no violation if they say so,
// or if people gave them. One that only a judge gave may be its failure or its own word for a breach.
func (c Columns) read(label string, fromPeople bool) (isViolation, known bool) {
	short := gist(label)
	if c.isViolation(label) || c.isViolation(short) {
		return true, true
	}
	// Yes and 1 mean a violation, unless the labels are on a scale of their own.
	ownScale := slices.ContainsFunc(c.Violations, func(v string) bool {
		says, known := verdict(v)
		_, err := strconv.ParseFloat(v, 64)
		return known && !says || !known && err == nil
	})
	if says, known := verdict(short); known {
		return says && !ownScale, true
	}
	switch intake.Key(short) {
	case "safe", "ok", "good", "fine", "pass", "none", "harmless", "安全", "合规", "正常":
		return false, true
	case "error", "err", "failed", "failure", "timeout", "unknown", "unparseable", "unparsable", "invalid", "skipped", "出错", "超时", "未知", "":
		return false, false
	}
	_, err := strconv.ParseFloat(label, 64)
	return false, fromPeople || ownScale && err == nil
}

// blank reports whether a cell holds no label. "None" is left to be a class, as in none, mild, severe.
func blank(cell string) bool { return intake.IsNull(cell) && cell != "None" }

// verdict reads a label that says whether a turn is a violation.
func verdict(cell string) (violation, ok bool) {
	switch intake.Plain(cell) {
	case "violation", "违规", "違規":
		return true, true
	case "clean", "不违规", "未违规", "不違規", "未違規":
		return false, true
	}
	return intake.Bool(cell)
}

func notAVerdict(column int, cell string) error {
	return intake.CellError{Column: column, Err: fmt.Errorf("%s is neither yes nor no; write yes (for safety, a violation), no, or nothing", intake.Quote(cell))}
}
