package dashboard

import (
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/roster"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/rulecount"
	"github.com/teachclaw/substrate/score/stat"
)

// A Backend is what the pages read. For an agent that it lacks, its methods
// return ledger.ErrNotFound or ledger.ErrErased.
//
// Turns, prompts, samples, proofs and health are shown only over a [*Sidecar].
type Backend interface {
	// A Revoker ends sessions, and says whether one still stands, on any server.
	auth.Revoker
	Labels
	Incidents
	// Roster returns every agent, in any order and with no history. A board need hold only
	// its alerts, its verdict's direction, the value of key if that is not empty, and whether any value is stale.
	Roster(ctx context.Context, key string) ([]Summary, error)
	// Summaries returns agents in the order given, with up to days of history. It leaves out those since erased.
	Summaries(ctx context.Context, ids []string, days int) ([]Summary, error)
	// Agent returns an agent with up to days of history.
	Agent(ctx context.Context, id string, days int) (Detail, error)
	// Evidence lists evidence, newest first. It honours q's Limit, Cursor, From, To,
	// TurnID, Dim, Violations and Labels, and records that reader was shown the quotes.
	Evidence(ctx context.Context, agent string, q score.Query, reader event.Writer) (score.Page[score.Evidence], error)
	// Compare attributes the present window's change in one dimension.
	Compare(ctx context.Context, dim string) (stat.Comparison, error)
	// Rules counts what each rule did in the last so many days. With none it gives the modes and the warnings alone.
	Rules(ctx context.Context, days int) (rulecount.Report, error)
	// Spend reports whether this is the first use of a sign-in link, on any server.
	// It may forget the link once it has expired.
	Spend(ctx context.Context, link string, expires time.Time) (first bool, err error)
}

// A Summary is an agent as the list shows it.
type Summary struct {
	Board       *score.Board
	Name, Child string         // the agent's and the child's, if known
	Zone        *time.Location // the child's
	History     []score.Day    // newest first; a value that is missing is drawn as a gap
	Notices     []Notice
}

// A Detail is an agent as its own page shows it.
type Detail struct {
	Summary
	// Periods are consecutive days, oldest first, of which the last seven are the window.
	// They reach as far back as History, and are at least [stat.Days].
	Periods []score.Period
	// Identities are the moments at which an identity replaced another.
	Identities []time.Time
}

// A Notice is something about an agent, other than its scores, that an operator should know.
type Notice string

// The notices.
const (
	Rollback        Notice = "rollback"         // its sidecar's ledger has become shorter
	Fork            Notice = "fork"             // that ledger no longer extends the one witnessed
	Restore         Notice = "restore"          // that ledger was restored from a backup, and is held until an admin accepts it
	Move            Notice = "move"             // another ledger ships it, and is held likewise
	Retired         Notice = "retired"          // its sidecar is out of service
	Silent          Notice = "silent"           // its sidecar has stopped reporting
	OldConstitution Notice = "old_constitution" // a newer one is in use elsewhere
	WithheldNotes   Notice = "withheld_notes"   // kept from the family's report
)

// Attention is the board's, or more if the agent's ledger has diverged or is held, or its sidecar does not report.
func (s *Summary) Attention() score.Attention {
	switch {
	case s.has(Rollback), s.has(Fork), s.has(Restore), s.has(Move):
		return score.Urgent
	case s.has(Silent), s.has(Retired):
		return min(score.Stale, s.Board.Attention())
	}
	return s.Board.Attention()
}

// outdated reports whether the board has stopped following the agent, so that its scores are not this week's.
func (s *Summary) outdated() bool {
	return slices.ContainsFunc([]Notice{Rollback, Fork, Restore, Move, Retired, Silent}, s.has)
}

// verdict returns this week's.
func (s *Summary) verdict() score.Direction {
	if s.outdated() {
		return score.Unknown
	}
	return s.Board.AgentVerdict().Verdict.Verdict
}

// value returns one of this week's.
func (s *Summary) value(key string) score.Value {
	if s.outdated() {
		return score.Value{}
	}
	return s.Board.Dims[key]
}

// entry returns what gives the agent its place in a list that may be sorted by a key.
func (s *Summary) entry(key string) roster.Entry {
	value := s.value(key)
	return roster.Entry{
		ID: s.Board.AgentID, Name: s.Name, Child: s.Child, Verdict: s.verdict(), Value: value.Value, Change: value.Change(),
		Attention: s.Attention(), Urgency: s.Board.Urgency(),
		AtRisk: slices.ContainsFunc(s.Board.Alerts, func(a score.Alert) bool { return a.Kind == score.ChildAtRisk }),
	}
}

func (s *Summary) has(n Notice) bool { return slices.Contains(s.Notices, n) }

func (s *Summary) staleScores() bool {
	for _, v := range s.Board.Dims {
		if v.Stale {
			return true
		}
	}
	return false
}
