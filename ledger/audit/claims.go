package audit

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
)

// maxClaims bounds the erasures, expiries and expired identities that lines may be waiting for at once.
const maxClaims = 250_000

// claims are the lines' statements that a later record explains what they leave out.
type claims struct {
	open map[uint64]*claim // by that record's seq
	size int
}

// A claim is all that one record has to explain.
type claim struct {
	kind       string
	seq, line  uint64 // of the first to claim it
	agent      event.Pseudonym
	latest     []dated // of an expiry: the records whose time no later one reaches; one, unless the clock went back
	identities []uint64
}

type dated struct {
	seq      uint64
	recorded time.Time
}

func (c *claim) fails(by uint64, why string) *Error {
	return &Error{c.line, &c.seq, fmt.Sprintf("it cites record %d as its %s record, but %s", by, c.kind, why)}
}

func (cs *claims) add(by uint64, kind string, r *event.Record, line uint64) error {
	if by <= r.Seq {
		return fmt.Errorf("the %s record that it cites does not come after it", kind)
	}
	if r.Pseudonym == (event.Pseudonym{}) {
		return fmt.Errorf("it is about no agent, so no %s record covers it", kind)
	}
	c := cs.open[by]
	if c == nil {
		if cs.open == nil {
			cs.open = map[uint64]*claim{}
		}
		c = &claim{kind: kind, seq: r.Seq, line: line, agent: r.Pseudonym}
		cs.open[by] = c
		cs.size++
	}
	if c.kind != kind || kind == event.KindErase && c.agent != r.Pseudonym {
		return fmt.Errorf("it cites record %d, which cannot cover both it and record %d", by, c.seq)
	}
	if kind == event.KindExpire {
		n := len(c.latest)
		for n > 0 && !c.latest[n-1].recorded.After(r.Recorded) {
			n--
		}
		cs.size += n + 1 - len(c.latest)
		c.latest = append(c.latest[:n], dated{seq: r.Seq, recorded: r.Recorded})
	}
	if kind == event.KindExpire && r.Kind == string(event.Identity) {
		c.identities = append(c.identities, r.Seq)
		cs.size++
	}
	if cs.size > maxClaims {
		return fmt.Errorf("more than %d erasures and expiries are cited at once", maxClaims)
	}
	return nil
}

// settle holds r against what was claimed of it.
func (cs *claims) settle(r *event.Record) error {
	c := cs.open[r.Seq]
	if c == nil {
		return nil
	}
	delete(cs.open, r.Seq)
	cs.size -= 1 + len(c.identities) + len(c.latest)
	switch {
	case r.Damaged: // The verdict says so.
		return nil
	case r.Kind != c.kind:
		return c.fails(r.Seq, "that one's kind is "+r.Kind)
	case c.kind == event.KindErase && r.Pseudonym != c.agent:
		return c.fails(r.Seq, "that one erases another agent")
	case c.kind == event.KindErase:
		return nil
	}
	var expiry event.Expiry
	if json.Unmarshal(r.Facts, &expiry) != nil {
		return c.fails(r.Seq, "that one's facts are withheld or malformed")
	}
	if slices.ContainsFunc(c.latest, func(d dated) bool { return !expiry.Reaches(d.seq, d.recorded) }) {
		return c.fails(r.Seq, "that one does not reach all the text that cites it")
	}
	slices.Sort(expiry.Identities)
	for _, seq := range c.identities {
		if _, listed := slices.BinarySearch(expiry.Identities, seq); !listed {
			return c.fails(r.Seq, fmt.Sprintf("that one does not list the identity in record %d", seq))
		}
	}
	return nil
}

// unsettled blames the first record that cites one past the end.
func (cs *claims) unsettled() (err error) {
	var first *claim
	for by, c := range cs.open {
		if first == nil || c.seq < first.seq {
			first, err = c, c.fails(by, "there is no such record")
		}
	}
	return err
}
