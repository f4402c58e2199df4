// Package archive keeps an export's points for an auditor, most of them in temporary files.
// It finds what bears on what by itself, and takes none of the ledger's links.
package archive

import (
	"maps"
	"slices"

	"github.com/teachclaw/substrate/score/internal/timeline"
)

// An Archive holds the points of all agents. The zero Archive is empty.
type Archive struct {
	log     scratch
	index   index
	open    []*day // those with points that are not in the log
	waiting int    // the bytes of those points
	buffer  []byte
	decoder timeline.Decoder
}

// An Agent is one agent's part of an [Archive]. Its keys must be under a salt of its own.
type Agent struct{ days map[int32]*day }

type day struct {
	tally   timeline.Tally
	lastSeq uint64
	extents []extent
	newest  []byte
}

type extent struct{ offset, length int64 }

// Add files a point, and links it to the last other day that had a point about one of its keys.
func (a *Archive) Add(agent *Agent, p *timeline.Point) error {
	a.file(agent, p)
	keys := [...]timeline.Key{p.Self, p.About}
	if p.Kind == timeline.KindPractice || p.Kind == timeline.KindReading { // They only name their turn.
		keys[1] = 0
	}
	for _, key := range keys {
		if key == 0 || p.Is(timeline.Lasting) {
			continue
		}
		before, err := a.index.move(key, p.Day())
		if err != nil {
			return err
		}
		if before != p.Day() {
			for _, link := range timeline.AppendLinks(nil, *p, before) {
				a.file(agent, &link)
			}
		}
	}
	if a.waiting < inMemory {
		return nil
	}
	return a.flush()
}

func (a *Archive) file(agent *Agent, p *timeline.Point) {
	if agent.days == nil {
		agent.days = map[int32]*day{}
	}
	d := agent.days[p.Day()]
	if d == nil {
		d = &day{tally: timeline.Tally{Day: p.Day()}}
		agent.days[p.Day()] = d
	}
	before := len(d.newest)
	if before == 0 {
		a.open = append(a.open, d)
	}
	d.tally.Add(p)
	d.newest, d.lastSeq = p.Encode(d.newest), p.Seq
	a.waiting += len(d.newest) - before
}

func (a *Archive) flush() error {
	for _, d := range a.open {
		d.extents = append(d.extents, extent{offset: a.log.size(), length: int64(len(d.newest))})
		if err := a.log.append(d.newest); err != nil {
			return err
		}
		d.newest = nil
	}
	a.open, a.waiting = nil, 0
	return nil
}

// Past returns an agent's points as a sync saw them that had read up to a seq.
// That includes the ratings after it, which are that sync's own.
func (a *Archive) Past(agent *Agent, seen uint64) (past timeline.Past, err error) {
	past.Read = func(points []timeline.Point, day int32) ([]timeline.Point, error) {
		return a.read(points, agent.days[day], seen)
	}
	var points []timeline.Point
	for _, number := range slices.Sorted(maps.Keys(agent.days)) {
		d := agent.days[number]
		tally := d.tally
		if d.lastSeq > seen {
			if points, err = a.read(points[:0], d, seen); err != nil {
				return past, err
			}
			tally = timeline.Tally{Day: number}
			for i := range points {
				tally.Add(&points[i])
			}
		}
		past.Tallies = append(past.Tallies, tally)
	}
	return past, nil
}

func (a *Archive) read(points []timeline.Point, d *day, seen uint64) (_ []timeline.Point, err error) {
	a.buffer = a.buffer[:0]
	for _, e := range d.extents {
		start := len(a.buffer)
		a.buffer = append(a.buffer, make([]byte, e.length)...)
		if err := a.log.readAt(a.buffer[start:], e.offset); err != nil {
			return nil, err
		}
	}
	a.buffer = append(a.buffer, d.newest...)
	start := len(points)
	if points, err = a.decoder.Decode(points, a.buffer); err != nil {
		return nil, err
	}
	kept := slices.DeleteFunc(points[start:], func(p timeline.Point) bool { return p.Seq > seen && p.Kind != timeline.KindRating })
	return points[:start+len(kept)], nil
}
