package summary

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

const (
	lastDay   = math.MaxInt32
	chunkFill = 0.9 // Chunks mostly land after their agent's last, so pages can be left nearly full.
)

// A Batch is what a stretch of the ledger adds to the summaries.
type Batch struct {
	Rows   map[event.Pseudonym]Row // the rows that changed
	Joined int                     // how many of them are new
	chunks map[chunkID][]byte
}

type chunkID struct {
	agent event.Pseudonym
	day   int32
}

func (c chunkID) key() []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 28), c.agent[:]...), uint32(c.day))
}

// Add files a point, and counts it in its agent's row.
func (b *Batch) Add(agent event.Pseudonym, row *Row, p *timeline.Point) {
	if b.chunks == nil {
		b.chunks = map[chunkID][]byte{}
	}
	id := chunkID{agent, p.Day()}
	b.chunks[id] = p.Encode(b.chunks[id])
	row.Points++
	if p.Kind != timeline.KindLink && !p.Is(timeline.Lasting) && (row.First == 0 || p.Time < row.First) {
		row.First = p.Time
	}
	if p.BearsOnMarks() && (row.Unmarked == 0 || p.Time < row.Unmarked) {
		row.Unmarked = max(p.Time, 1)
	}
	switch {
	case id.day >= row.Carry.Day:
	case p.Kind == timeline.KindPractice || p.Kind == timeline.KindRetract:
		row.Carry, row.Carried = timeline.Carry{}, 0 // It changes the past, so the next sync reads all of it, once.
	default:
		row.Carried++
	}
}

// Apply stores a batch that takes the summaries up to the record next.
func (s *Store) Apply(b *Batch, next uint64) error {
	m := s.meta
	m.Next, m.Rows = next, m.Rows+b.Joined
	ids := slices.SortedFunc(maps.Keys(b.chunks), func(x, y chunkID) int {
		return cmp.Or(bytes.Compare(x.agent[:], y.agent[:]), cmp.Compare(x.day, y.day))
	})
	err := guard(func() error {
		return s.db.Update(func(tx *bolt.Tx) error {
			chunks := tx.Bucket(chunkBucket)
			chunks.FillPercent = chunkFill
			for _, id := range ids {
				if err := put(chunks, binary.BigEndian.AppendUint64(id.key(), s.meta.Next), b.chunks[id]); err != nil {
					return err
				}
			}
			for p, row := range b.Rows {
				if err := putJSON(tx, p[:], row); err != nil {
					return err
				}
			}
			return putJSON(tx, metaKey, m)
		})
	})
	if err == nil {
		s.meta = m
	}
	return err
}

// Recent appends the agent's points from its carry's day on, and returns the
// row that they go with. With all, it appends every point, and the row has no carry.
func (s *Store) Recent(points []timeline.Point, agent event.Pseudonym, all bool) (_ []timeline.Point, row Row, err error) {
	start := len(points)
	err = s.view(func(tx *bolt.Tx) error {
		stored := tx.Bucket(rowBucket).Get(agent[:])
		if stored == nil {
			return nil
		}
		if err := decode(agent[:], stored, &row); err != nil {
			return err
		}
		if all {
			row.Carry, row.Carried = timeline.Carry{}, 0
		}
		points = slices.Grow(points, row.Points-row.Carried)
		return scan(tx, agent, row.Carry.Day, lastDay, decodeInto(&points))
	})
	if found := len(points) - start; err == nil && found != row.Points-row.Carried {
		err = fmt.Errorf("%w: found %d points of %d", ErrCorrupt, found, row.Points-row.Carried)
	}
	return points, row, err
}

// Day returns the agent's points of one day.
func (s *Store) Day(agent event.Pseudonym, day int32) (points []timeline.Point, err error) {
	err = s.scan(agent, day, day, decodeInto(&points))
	return points, err
}

func decodeInto(points *[]timeline.Point) func(_, value []byte) error {
	return func(_, value []byte) (err error) {
		if *points, err = timeline.Decode(*points, value); err != nil {
			return corrupt(err)
		}
		return nil
	}
}

func (s *Store) view(f func(*bolt.Tx) error) error {
	return guard(func() error { return s.db.View(f) })
}

func (s *Store) scan(agent event.Pseudonym, from, to int32, visit func(key, value []byte) error) error {
	return s.view(func(tx *bolt.Tx) error { return scan(tx, agent, from, to, visit) })
}

func scan(tx *bolt.Tx, agent event.Pseudonym, from, to int32, visit func(key, value []byte) error) error {
	cursor, last := tx.Bucket(chunkBucket).Cursor(), chunkID{agent, to}.key()
	for key, stored := cursor.Seek(chunkID{agent, from}.key()); key != nil; key, stored = cursor.Next() {
		value, err := checked(key, stored) // before the key is believed
		if err != nil || bytes.Compare(key[:len(last)], last) > 0 {
			return err
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}
