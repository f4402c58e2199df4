package audit

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

// KindLoss is the kind of record by which a restore gives up damaged records. Its facts are a [Loss].
const KindLoss = "loss"

// DamagedOrigin follows the origin in the checkpoint of an export that has a stand-in for a lost leaf.
// Its root is not the log's, and the log's key must never sign two heads of one origin that disagree.
const DamagedOrigin = "/damaged"

// A Span is the records from First to Last, both included.
type Span struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// A Loss lists, in order, records that could not be read.
type Loss struct {
	Records []Span `json:"records"`
}

// maxSpans bounds the runs of damaged records in one export.
const maxSpans = 1_000_000

// damage keeps the damaged records that no loss has explained yet.
type damage struct {
	open     []Span
	line     uint64 // of the first damaged record
	leafLost bool
}

func (d *damage) note(r *event.Record, line uint64) error {
	d.leafLost = d.leafLost || r.Kind == event.KindLost
	switch n := len(d.open); {
	case n > 0 && d.open[n-1].Last+1 == r.Seq:
		d.open[n-1].Last++
	case n == maxSpans:
		return fmt.Errorf("the export has more than %d runs of damaged records", maxSpans)
	default:
		if n == 0 {
			d.line = line - r.Seq
		}
		d.open = append(d.open, Span{First: r.Seq, Last: r.Seq})
	}
	return nil
}

// explain drops the records that a record of kind [KindLoss] lists.
func (d *damage) explain(r *event.Record) error {
	var loss Loss
	if json.Unmarshal(r.Facts, &loss) != nil {
		return errors.New("its facts are not those of a loss")
	}
	var left []Span
	for _, open := range d.open {
		for len(loss.Records) > 0 && open.First <= open.Last && loss.Records[0].First <= open.Last {
			listed := loss.Records[0]
			if listed.First > open.First {
				left = append(left, Span{First: open.First, Last: listed.First - 1})
			}
			open.First = max(open.First, listed.First, min(listed.Last, open.Last)+1)
			if listed.Last <= open.Last {
				loss.Records = loss.Records[1:]
			}
		}
		if open.First <= open.Last {
			left = append(left, open)
		}
	}
	d.open = left
	return nil
}

// check blames the first damaged record that no loss explains, since anyone could withhold a record by calling it damaged.
func (d *damage) check(report *Report) error {
	for _, span := range d.open {
		report.Unexplained += span.Last - span.First + 1
	}
	if report.Unexplained == 0 {
		return nil
	}
	first := d.open[0].First
	reason := fmt.Sprintf("it is damaged, and no restore has recorded that loss (such records in all: %d)", report.Unexplained)
	return &Error{Line: d.line + first, Seq: &first, Reason: reason}
}
