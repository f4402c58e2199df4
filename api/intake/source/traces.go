package source

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger"
)

// A trace is one that Langfuse may have scores for.
type trace struct{ id, agent string }

// tracesIn returns one request's worth of traces, and the seq after the last record of them.
func tracesIn(ctx context.Context, l *ledger.Ledger, from, to uint64) (traces []trace, next uint64, _ error) {
	for r, err := range l.Records(ctx, from, to, intake.Turns) {
		if err != nil {
			return nil, 0, err
		}
		t := trace{id: r.Event.TraceID}
		if id := r.Event.ID; t.id == "" && len(id) == 32 && strings.Trim(id, "0123456789abcdef") == "" {
			t.id = id
		}
		fresh := t.id != "" && !strings.Contains(t.id, ",") && !slices.ContainsFunc(traces, func(u trace) bool { return u.id == t.id })
		if fresh && len(traces) == tracesPerRequest {
			break
		}
		next = r.Seq + 1
		if !fresh {
			continue
		}
		if t.agent, err = l.FindTrace(t.id); err == nil {
			traces = append(traces, t)
		} else if !errors.Is(err, ledger.ErrErased) && !errors.Is(err, ledger.ErrNotFound) {
			return nil, 0, err
		}
	}
	return traces, next, nil
}

// firstSince returns the seq from which records were made at t or later.
func firstSince(ctx context.Context, l *ledger.Ledger, t time.Time) (seq uint64, failure error) {
	size := l.Size()
	return uint64(sort.Search(int(size), func(i int) bool {
		for r, err := range l.Records(ctx, uint64(i), size, ledger.Filter{}) {
			failure = cmp.Or(failure, err)
			return !r.Recorded.Before(t)
		}
		return true
	})), failure
}
