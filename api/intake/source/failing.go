package source

import (
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger"
)

// failureKind is the note that is written when a source begins to fail, and when it recovers.
const failureKind = "source_health"

// A failure is what a restart must not forget. It leaves out the error, which may name a child.
type failure struct {
	Since       *time.Time `json:"since,omitzero"` // nil once the source has recovered
	LastSuccess *time.Time `json:"last_success,omitzero"`
}

// Recall has the sources that were failing when the daemon stopped go on failing until a pull succeeds.
// Call it before the first pull.
func (p *Puller) Recall(l *ledger.Ledger) {
	for _, s := range p.sources {
		var f failure
		note, err := l.Latest("", failureKind, s.status.Name)
		if err != nil || json.Unmarshal(note.Facts, &f) != nil || f.Since == nil {
			continue
		}
		s.status.State, s.status.LastErrorAt, s.status.LastSuccess = Failing, f.Since, f.LastSuccess
		s.status.LastError = "it was failing when the daemon last stopped"
		s.savedFailing = true
	}
}

// saveFailure writes only when the state has changed. If it cannot, the next pull tries again.
func (s *source) saveFailure(ctx context.Context, l *ledger.Ledger) {
	s.mu.Lock()
	status := s.status
	s.mu.Unlock()
	failing := status.State == Failing
	if failing == s.savedFailing {
		return
	}
	var f failure
	if failing {
		f = failure{Since: status.LastErrorAt, LastSuccess: status.LastSuccess}
	}
	if _, err := l.Append(ctx, ledger.Batch{Notes: []ledger.Note{{Kind: failureKind, Name: status.Name, Facts: f}}}); err == nil {
		s.savedFailing = failing
	}
}
