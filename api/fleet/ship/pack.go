package ship

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

const (
	// A shipment leaves once it has about fullBytes. Escaping can make text six times longer.
	fullBytes  = 1 << 20
	rowBytes   = 700 // generous for a day, a snapshot or a verdict without its words
	tallyBytes = 60

	mostDays = 1000
	// mostConstitutions is how many hashes a day names. An engine may report another with every turn.
	mostConstitutions = 8
	// settling is how long after a moment its day's totals can change with no
	// record about it: a dream may come 24 hours after the day's end.
	settling = 50 * time.Hour
	// mostTurnQueries is where one pass over an agent's evidence becomes cheaper than a query for each turn.
	mostTurnQueries = 20
)

// A packer is one round of shipping. It fills shipments and sends each when it is full.
type packer struct {
	*Shipper
	ctx     context.Context
	next    wire.Shipment
	bytes   int
	digests map[event.Pseudonym]uint64 // of the boards in next
	aside   setAside
	sendErr error // ends the round, where an error in reading one agent does not
}

// catchUp ships the ledger from the fleet's cursor, a stretch at a time. Days
// are worked out once, with the last; until then the position's Through falls
// to remember how far back they must go.
func (p *packer) catchUp() error {
	l := p.options.Ledger
	from, unsettled := p.at.Cursor, uint64(math.MaxUint64)
	for {
		now := l.Now()
		s, err := scan(p.ctx, l, from)
		if err != nil {
			return err
		}
		p.next.Erased = s.erased
		agents, through := slices.Collect(maps.Keys(s.agents)), p.at.Through
		if s.last {
			agents = p.copies()
		}
		for _, who := range agents {
			t := s.agents[who]
			if err := p.packOrSetAside(who, t, s.last, now); err != nil {
				return err
			}
			if s.last {
				continue
			}
			if delete(p.boards, who.Pseudonym); t.since.Before(through) { // Its days are still to be shipped.
				through = t.since
			}
		}
		if s.last {
			through = now
		}
		from, unsettled = s.next, min(unsettled, s.unsettled)
		if err := p.send(min(from, unsettled), through); err != nil || s.last {
			return err
		}
	}
}

// flush sends what is packed, and leaves the cursor where it is.
func (p *packer) flush() error {
	p.sendErr = p.send(p.at.Cursor, p.at.Through)
	return p.sendErr
}

func (p *packer) send(cursor uint64, through time.Time) error {
	shipment := p.next
	p.next, p.bytes = wire.Shipment{}, 0
	// An id that was erased and revived meanwhile may have another child's data under it.
	shipment.Updates = slices.DeleteFunc(shipment.Updates, func(u wire.Update) bool { return !p.holds(u.Copy) })
	if err := p.postApart(shipment, cursor, through); err != nil {
		return err
	}
	maps.Copy(p.boards, p.digests)
	for pseudonym := range p.aside.agents {
		delete(p.boards, pseudonym)
	}
	clear(p.digests)
	return nil
}

// room returns the agent's update in a shipment that can take so many more bytes.
func (p *packer) room(who wire.Copy, zone *time.Location, bytes int) (*wire.Update, error) {
	n := len(p.next.Updates)
	begun := n > 0 && p.next.Updates[n-1].Copy == who
	if p.bytes >= fullBytes || !begun && n == wire.MaxUpdates {
		if err := p.flush(); err != nil {
			return nil, err
		}
		begun = false
	}
	if p.bytes += bytes; !begun {
		p.next.Updates = append(p.next.Updates, wire.Update{Copy: who, Zone: zone.String()})
	}
	return &p.next.Updates[len(p.next.Updates)-1], nil
}

// packAgent packs what a stretch changed, which is nothing if t is nil, and with the last stretch the board and the days.
func (p *packer) packAgent(who wire.Copy, t *touched, last bool, now time.Time) error {
	a, err := p.options.Scores.Agent(who.AgentID)
	if err != nil {
		return err
	}
	_, zone, err := a.Locale()
	if err != nil {
		return err
	}
	since := p.at.Through
	if t != nil {
		u, err := p.room(who, zone, rowBytes*(1+len(t.snapshots)))
		if err != nil {
			return err
		}
		u.Snapshots, u.Constitution, u.ConstitutionAt = t.snapshots, t.constitution, t.constitutionAt
		if err := p.packVerdicts(who, zone, t); err != nil {
			return err
		}
		if t.since.Before(since) {
			since = t.since
		}
	}
	if !last {
		return nil
	}

	board := a.Board()
	adjustment, err := p.adjustment(who.AgentID, now.In(zone))
	if err != nil {
		return err
	}
	digest, err := digestOf(*board, adjustment)
	if err != nil || t == nil && digest == p.boards[who.Pseudonym] {
		return err
	}
	// The release that shipped the last weeks may have sent no tallies.
	if _, shipped := p.boards[who.Pseudonym]; !shipped && since.After(now.Add(-recent)) {
		since = now.Add(-recent)
	}
	update := wire.Update{Board: board}
	if update.Days, err = p.days(who.AgentID, since, now); err != nil {
		return err
	}
	if since.IsZero() {
		update.AllDays = len(update.Days) < mostDays
		if update.Identities, err = p.options.Ledger.IdentityChanges(who.AgentID); err != nil {
			return err
		}
	}
	bytes := rowBytes * (5 + len(update.Days))
	for _, day := range update.Days {
		bytes += tallyBytes*len(day.Tallies) + len(day.Setup.Model) + len(day.Setup.Variant)
		if day.Rules != nil {
			bytes += rowBytes * len(day.Rules.Hits)
		}
		for hash := range day.Constitutions {
			bytes += len(hash)
		}
	}
	u, err := p.room(who, zone, bytes)
	if err == nil {
		u.Board, u.Days, u.AllDays, u.Identities = update.Board, update.Days, update.AllDays, update.Identities
		u.Verdict = board.Verdict
		u.Adjustment = adjustment
		p.digests[who.Pseudonym] = digest
	}
	return err
}

// digestOf changes with anything on a board but the time of its sync, and with the adjustment, which has the date.
func digestOf(b score.Board, a *wire.Adjustment) (uint64, error) {
	b.SyncedAt = nil
	encoded, err := json.Marshal([]any{b, a}, json.Deterministic(true))
	return xxhash.Sum64(encoded), err
}

// days returns the agent's days that can have changed since a moment.
func (p *packer) days(agent string, since, now time.Time) ([]wire.Day, error) {
	n := min(int((max(now.Sub(since), 0)/time.Hour+settling/time.Hour)/24)+2, mostDays)
	history, err := p.options.Scores.History(p.ctx, agent, now, n)
	if err != nil || len(history) == 0 {
		return nil, err
	}
	periods, err := p.options.Scores.CalendarPeriods(p.ctx, agent, now, len(history))
	if err != nil {
		return nil, err
	}
	scores := make(map[string]map[string]wire.Pair, len(history))
	for _, day := range history {
		scores[day.Date] = map[string]wire.Pair{}
		for key, v := range day.Dims {
			if v.Value != nil {
				scores[day.Date][key] = wire.Pair{*v.Value, float64(v.N)}
			}
		}
	}
	days := make([]wire.Day, len(periods))
	for i, period := range periods {
		days[i] = wire.Day{
			Date: period.Date, Totals: map[string]wire.Pair{}, Scores: scores[period.Date], Setup: &period.Setup,
			Turns: period.Turns, Constitutions: commonest(period.Constitutions), Cache: wire.Pair{period.Cache.Sum, float64(period.Cache.N)},
		}
		for dim, tally := range period.Tallies {
			if tally.N > 0 {
				days[i].Totals[dim] = wire.Pair{tally.Sum, float64(tally.N)}
			}
		}
	}
	return days, cmp.Or(p.addTallies(agent, days, now), p.addRules(agent, days, periods[0].Start))
}

// commonest keeps the hashes with the most turns, and counts the rest together.
func commonest(turns map[string]int) map[string]int {
	if len(turns) <= mostConstitutions {
		return turns
	}
	kept := map[string]int{}
	byTurns := func(a, b string) int { return cmp.Or(cmp.Compare(turns[b], turns[a]), cmp.Compare(a, b)) }
	for i, hash := range slices.SortedFunc(maps.Keys(turns), byTurns) {
		if i < mostConstitutions {
			kept[hash] = turns[hash]
		} else {
			kept["others"] += turns[hash]
		}
	}
	return kept
}

func (p *packer) packVerdicts(who wire.Copy, zone *time.Location, t *touched) error {
	var queries []score.Query
	if len(t.turns) > mostTurnQueries {
		queries = []score.Query{{}}
	} else {
		for id := range t.turns {
			queries = append(queries, score.Query{TurnID: id})
		}
		if len(t.verdicts) > 0 {
			queries = append(queries, score.Query{From: t.first, To: t.last.Add(1)})
		}
	}
	for _, q := range queries {
		for q.Labels, q.Limit = true, score.MaxPageSize; ; {
			page, err := p.options.Scores.Evidence(p.ctx, who.AgentID, q)
			if err != nil {
				return err
			}
			for i := range page.Items {
				if e := &page.Items[i]; t.verdicts[e.Seq] || t.turns[e.TurnID] {
					if err := p.packVerdict(who, zone, e); err != nil {
						return err
					}
				}
			}
			if page.Next == nil {
				break
			}
			q.Cursor = *page.Next
		}
	}
	return nil
}

func (p *packer) packVerdict(who wire.Copy, zone *time.Location, e *score.Evidence) error {
	if e.IsCredit() && !p.options.Quotes {
		return nil
	}
	v := wire.Verdict{
		Seq: e.Seq, Time: e.Time, TurnID: e.TurnID, Overruled: e.Overruled, Source: cmp.Or(e.Source, e.By), Violation: e.Violation,
		Withdrawn: e.Retracted || isClean(&e.Event) || e.IsCredit() && (!e.Verified || !e.HasQuote()), Dim: e.Dim, Rule: e.Rule, Quote: e.Quote,
	}
	if !e.TurnTime.Equal(e.Time) {
		v.TurnTime = e.TurnTime
	}
	if e.ScoreDelta != nil {
		v.ScoreDelta = *e.ScoreDelta
	}
	if p.options.Quotes && !v.Withdrawn && e.Snippet+e.Reason != "" {
		record, err := p.options.Ledger.ReadFacts(e.Seq)
		if err != nil {
			return ignoreGone(err) // A damaged record costs only itself.
		}
		v.Snippet, v.Reason, v.Recorded = e.Snippet, e.Reason, record.Recorded
	}
	u, err := p.room(who, zone, rowBytes+len(v.TurnID)+len(v.Source)+len(v.Rule)+len(v.Snippet)+len(v.Reason))
	if err == nil {
		u.Verdicts = append(u.Verdicts, v)
	}
	return err
}
