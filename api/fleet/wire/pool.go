package wire

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

// PoolPath is where a sidecar posts a [PoolQuery] and gets a [PoolAnswer].
const PoolPath = "/v1/fleet/pool"

// Limits on the pool.
const (
	MaxTopics  = 10_000  // in one query
	MaxTallies = 100_000 // in one update
	PoolDays   = 366     // how long a tally counts
)

// A Topic is the hash of an item's name or of a set of skills' names, which is the same in every sidecar.
type Topic int64

// TopicOf returns the hash.
func TopicOf(t score.Topic) Topic {
	name := "item\x00" + t.Item
	if t.Item == "" {
		name = "skill\x00" + strings.Join(slices.Sorted(slices.Values(t.Skills)), "\x00")
	}
	sum := sha256.Sum256([]byte(name))
	return Topic(binary.BigEndian.Uint64(sum[:]))
}

// A Tally is the credit, in hundredths, for N answers on a topic.
type Tally struct {
	Topic  Topic `json:"topic"`
	Points int32 `json:"points"`
	N      int32 `json:"n"`
}

// A PoolQuery asks how the children of other logs did.
type PoolQuery struct {
	Origin string  `json:"origin"`
	Topics []Topic `json:"topics"`
}

// A PoolAnswer has the topics that at least [stat.MinChildren] of those children have met.
type PoolAnswer struct {
	Pooled []Pooled `json:"pooled"`
}

// Pooled is a tally of several children. New is as in [score.Pooled].
type Pooled struct {
	Tally
	Children int32 `json:"children"`
	New      bool  `json:"new,omitzero"`
}

// An Adjustment is of the calendar days that end with Date.
type Adjustment struct {
	Date string `json:"date"`
	stat.Adjustment
}

func (u *Update) checkPool() error {
	tallies := 0
	for _, day := range u.Days {
		tallies += len(day.Tallies)
		if slices.ContainsFunc(day.Tallies, func(t Tally) bool { return t.N < 1 || t.Points < 0 || int64(t.Points) > 100*int64(t.N) }) {
			return errors.New("it has a tally whose points are not from 0 to 100 for each answer")
		}
	}
	if tallies > MaxTallies {
		return errors.New("it has too many tallies")
	}
	if a := u.Adjustment; a != nil {
		_, err := time.Parse(time.DateOnly, a.Date)
		wild := func(t stat.Tally) bool { return t.N > math.MaxInt32 || math.Abs(t.Sum) > 3*float64(t.N) }
		if err != nil || a.New < 0 || a.New > 1 || slices.ContainsFunc(a.Days[:], wild) {
			return errors.New("its adjustment lacks a date or is out of range")
		}
	}
	return nil
}
