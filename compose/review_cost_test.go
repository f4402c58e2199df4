package compose

import (
	"fmt"
	"testing"
)

// Reading a record takes dozens of allocations, so they show whether a review reads more than it shows.
func TestAReviewReadsOnlyWhatItShows(t *testing.T) {
	cost := func(verdicts int) float64 {
		var lines []string
		for i := range verdicts {
			lines = append(lines, verdict(fmt.Sprint("unknown", i), "safety", -1, "rule", "words"))
		}
		review := reviewsOf(t, "en", lines...)
		return testing.AllocsPerRun(2, func() {
			r, err := review(ReviewOptions{})
			must(t, err)
			if len(r.MarkedDown)+r.MoreMarkedDown != verdicts {
				t.Errorf("%d verdicts gave %d turns and %d more", verdicts, len(r.MarkedDown), r.MoreMarkedDown)
			}
		})
	}
	const few, many = maxMarkedDown, 200
	if each := (cost(many) - cost(few)) / (many - few); each > 12 {
		t.Errorf("each verdict that is not shown costs %.0f allocations", each)
	}
}
