package ship

import (
	"time"

	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/score/rulecount"
)

// addRules gives an agent's days, which begin at a moment, what the rules did in them.
func (p *packer) addRules(agent string, days []wire.Day, from time.Time) error {
	byDate, err := p.options.Scores.RuleDays(p.ctx, agent, from)
	for i := range days {
		days[i].Rules = byDate[days[i].Date]
	}
	return err
}

// rulebooksFor returns the rulebook in force, and then the others that a shipment's days may rest on.
func (s *Shipper) rulebooksFor(shipment *wire.Shipment) []rulecount.Book {
	all := s.options.Scores.Rulebooks()
	if all.Current == "" {
		return nil
	}
	books, listed := []rulecount.Book{*all.ByKey[all.Current]}, map[string]bool{"": true, all.Current: true}
	for _, u := range shipment.Updates {
		for _, day := range u.Days {
			if day.Rules == nil {
				continue
			}
			for _, read := range day.Rules.Read {
				if !listed[read.Book] {
					books, listed[read.Book] = append(books, *all.ByKey[read.Book]), true
				}
			}
		}
	}
	return books
}
