// Package say is the one way to say a thing in Chinese and in English.
//
// Write both wordings where they are used, with [Language.T], so that neither can be left out.
package say

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// A Language is what a reader reads. Anything but [English] is taken for Chinese, the default.
type Language string

// The languages, as an identity names them.
const (
	Chinese Language = "zh"
	English Language = "en"
)

// NoData stands where a number is unknown.
const NoData = "—"

// T picks a wording. If there are values, it fills them in as [fmt.Sprintf] does.
func (l Language) T(english, chinese string, values ...any) string {
	wording := chinese
	if l == English {
		wording = english
	}
	if len(values) == 0 {
		return wording
	}
	return fmt.Sprintf(wording, values...)
}

// Count picks a wording about n things, in which # stands for n.
func (l Language) Count(n int, one, many, chinese string) string {
	english := many
	if n == 1 {
		english = one
	}
	return strings.Replace(l.T(english, chinese), "#", humanize.Comma(int64(n)), 1)
}

// Day writes a date without its year.
func (l Language) Day(t time.Time) string { return t.Format(l.T("2 Jan", "1月2日")) }

// Percent writes a share, which it never rounds to none or all of something.
func Percent(share *float64) string {
	switch {
	case share == nil:
		return NoData
	case *share > 0 && *share < 0.005:
		return "<1%"
	case *share < 1 && *share >= 0.995:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", *share*100)
}
