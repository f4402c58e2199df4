package audit

import (
	"fmt"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

// The kinds of record that can explain why others are withheld.
const (
	// KindExport says who took an export. It is about an agent if the export was of that agent alone.
	KindExport = "export"
	// KindKeyLost gives up what a lost key sealed. Its facts are a [KeyLost].
	KindKeyLost = "key_lost"
)

// KeyLost names the file of a key that a restore gave up.
type KeyLost struct {
	Key string `json:"key"`
}

// maxAgents bounds the agents of one export.
const maxAgents = 1_000_000

// gaps finds the withheld records that nothing explains. An honest export withholds only
// the agents whose key is recorded as lost, and, if it is of one agent, all that is not about that agent.
type gaps struct {
	agents map[event.Pseudonym]disclosure // the zero pseudonym stands for the records about no agent
}

// A disclosure says how much an export shows of one agent.
type disclosure struct {
	withheld  uint64
	seq, line uint64 // of the first that is withheld
	shown     bool   // some record is disclosed
	exported  bool   // one of them is of kind export
	lost      bool   // a record gives up the key to all its facts
}

// note takes a record that no erasure covers.
func (g *gaps) note(r *event.Record, line uint64) error {
	d, known := g.agents[r.Pseudonym]
	if !known && len(g.agents) == maxAgents {
		return fmt.Errorf("the export has more than %d agents", maxAgents)
	}
	switch {
	case r.Facts == nil:
		if d.withheld == 0 {
			d.seq, d.line = r.Seq, line
		}
		d.withheld++
	case r.Kind == KindKeyLost && losesAllFacts(r):
		d.lost = true
	default:
		d.shown = true
		d.exported = d.exported || r.Kind == KindExport
	}
	g.agents[r.Pseudonym] = d
	return nil
}

func losesAllFacts(r *event.Record) bool {
	var lost KeyLost
	return r.Pseudonym != event.Pseudonym{} && json.Unmarshal(r.Facts, &lost) == nil && lost.Key == "facts"
}

// onlyAgent returns the agent that the export is of. It is zero if the export is of all.
func (g *gaps) onlyAgent() (only event.Pseudonym) {
	var none event.Pseudonym
	if g.agents[none].exported {
		return none
	}
	for agent, d := range g.agents {
		if agent == none || !d.shown {
			continue
		}
		if only != none || !d.exported {
			return none
		}
		only = agent
	}
	return only
}

// check counts the gaps into the report, and blames the first.
func (g *gaps) check(report *Report) error {
	only := g.onlyAgent()
	ofOne := only != event.Pseudonym{}
	var first disclosure
	for agent, d := range g.agents {
		if d.withheld == 0 || d.lost && !d.shown || ofOne && agent != only {
			continue
		}
		if report.Gaps == 0 || d.seq < first.seq {
			first = d
		}
		report.Gaps += d.withheld
	}
	if ofOne && report.Withheld > report.Gaps {
		report.OnlyAgent = only.String()
	}
	if report.Gaps == 0 {
		return nil
	}
	reason := fmt.Sprintf("it is withheld, and no recorded erasure or loss explains that (gaps in all: %d)", report.Gaps)
	return &Error{Line: first.line, Seq: &first.seq, Reason: reason}
}
