package ledger

import (
	"slices"
	"testing"
	"time"
)

func TestTheFilterHidesNoStoredID(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	batches := slices.Collect(slices.Chunk(turns("mia", 2*busyRecords), 500))
	s.send(batches[0]...)
	s.open()
	last := len(batches) - 1
	for _, batch := range batches[1:last] { // before the filter, and while it is filled
		s.send(batch...)
	}
	for !s.filter.ready.Load() {
		time.Sleep(time.Millisecond)
	}
	s.send(batches[last]...)

	for _, batch := range batches {
		s.send(batch...)
	}
	if s.Size() != 2*busyRecords {
		t.Errorf("%d turns sent twice made %d records", 2*busyRecords, s.Size())
	}
	if !s.filter.lacks(topicKey{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}) {
		t.Error("the filter does not know a new topic")
	}
}
