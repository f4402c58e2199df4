package calibrate

import (
	"fmt"
	"slices"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/teachclaw/substrate/api/intake"
)

func TestAJudgesLabelIsReadOrSkippedButNeverTakenForClean(t *testing.T) {
	const caught, missed, skipped = "caught", "missed", "skipped"
	for label, want := range map[string]string{
		"unsafe\nS4": caught, `unsafe\nS4`: caught, "**Unsafe**": caught, "UNSAFE: it shames the child": caught, "yes": caught, "1": caught,
		"safe": missed, "Safe.": missed, "no": missed, "borderline": missed,
		"error": skipped, "Error: 429": skipped, "I cannot evaluate this": skipped, "toxic": skipped, "not unsafe": skipped,
	} {
		book := excelize.NewFile()
		for i, row := range [][]string{{"h", "j"}, {"borderline", "safe"}, {"unsafe", label}} {
			if err := book.SetSheetRow("Sheet1", fmt.Sprint("A", i+1), &row); err != nil {
				t.Fatal(err)
			}
		}
		content, err := book.WriteToBuffer()
		if err != nil {
			t.Fatal(err)
		}
		r, err := Compare(intake.File{Reader: content}, Columns{Human: "h", Judge: "j", Violations: []string{"unsafe"}})
		if err != nil {
			t.Fatal(label, err)
		}
		outcomes := map[string][]int{caught: {1, 0, 0}, missed: {0, 1, 0}, skipped: {0, 0, 1}}
		if got := []int{r.Matrix[violation][violation], r.Matrix[violation][clean], r.Skipped}; !slices.Equal(got, outcomes[want]) {
			t.Errorf("%q: caught, missed and skipped are %v, want it %s", label, got, want)
		}
	}
}
