package dashboard

import (
	"context"
	"slices"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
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
	// Agents returns one page of the agents, ordered by [Summary.Attention] and then by id.
	Agents(ctx context.Context, q AgentQuery) (AgentList, error)
	// Agent returns an agent with up to days of history.
	Agent(ctx context.Context, id string, days int) (Detail, error)
	// Evidence lists evidence, newest first. It honours q's Limit, Cursor, From, To,
	// TurnID, Dim, Violations and Labels, and records that reader was shown the quotes.
	Evidence(ctx context.Context, agent string, q score.Query, reader event.Writer) (score.Page[score.Evidence], error)
	// Compare attributes the present window's change in one dimension.
	Compare(ctx context.Context, dim string) (stat.Comparison, error)
	// Spend reports whether this is the first use of a sign-in link, on any server.
	// It may forget the link once it has expired.
	Spend(ctx context.Context, link string, expires time.Time) (first bool, err error)
}

// SparkDays is how many days of history a row of the agents list draws.
const SparkDays = 14

// An AgentQuery chooses a page of the agents list.
type AgentQuery struct {
	Search        string // part of an id or a name, in any letter case
	Offset, Limit int
}

// An AgentList is a page of agents.
type AgentList struct {
	Agents  []Summary
	Matched int // agents that the search found, on all pages
	// Counts has the number of agents at each level, whatever the search.
	Counts [score.Fine + 1]int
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
	Silent          Notice = "silent"           // its sidecar has stopped reporting
	OldConstitution Notice = "old_constitution" // a newer one is in use elsewhere
	WithheldNotes   Notice = "withheld_notes"   // kept from the family's report
)

// Attention is the board's, or more if the agent's ledger has diverged or its sidecar is silent.
func (s *Summary) Attention() score.Attention {
	switch {
	case s.has(Rollback), s.has(Fork):
		return score.Urgent
	case s.has(Silent):
		return min(score.Stale, s.Board.Attention())
	}
	return s.Board.Attention()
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
