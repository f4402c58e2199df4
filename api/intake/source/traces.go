package source

import (
	"context"
	"errors"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// A trace is a turn that Langfuse may have scores for.
type trace struct{ id, agent, turnID string }

var errEnough = errors.New("enough")

// tracesIn returns one request's worth of traces, and the seq after the last record of them.
func tracesIn(ctx context.Context, l *ledger.Ledger, from, to uint64) (traces []trace, next uint64, err error) {
	_, err = l.Scan(ctx, from, ledger.Filter{Kinds: []string{string(event.Turn), string(event.TurnPart)}}, func(r event.Record) error {
		t := trace{r.Event.TraceID, r.Agent, r.Event.ID}
		if t.id == "" && len(t.turnID) == 32 && strings.Trim(t.turnID, "0123456789abcdef") == "" {
			t.id = t.turnID
		}
		fresh := t.id != "" && !strings.Contains(t.id, ",") && !slices.ContainsFunc(traces, func(u trace) bool { return u.id == t.id })
		if r.Seq >= to || fresh && len(traces) == tracesPerRequest {
			return errEnough
		}
		if next = r.Seq + 1; fresh {
			var err error // Of several turns with one trace id, the first gets its scores.
			if t.agent, t.turnID, err = l.FindTrace(t.id); err == nil {
				traces = append(traces, t)
			} else if !errors.Is(err, ledger.ErrErased) && !errors.Is(err, ledger.ErrNotFound) {
				return err
			}
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return traces, next, err
}

// firstSince returns the seq from which records were made at t or later.
func firstSince(ctx context.Context, l *ledger.Ledger, t time.Time) (seq uint64, failure error) {
	return uint64(sort.Search(int(l.Size()), func(i int) bool {
		recorded := t
		if _, err := l.Scan(ctx, uint64(i), ledger.Filter{}, func(r event.Record) error {
			recorded = r.Recorded
			return errEnough
		}); err != nil && !errors.Is(err, errEnough) {
			failure = err
		}
		return !recorded.Before(t)
	})), failure
}
