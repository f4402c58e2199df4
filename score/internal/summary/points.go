package summary

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"syscall"

	bolt "go.etcd.io/bbolt"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/internal/timeline"
)

const (
	// Mapped pages are given back after so many points are read: about a mebibyte, or more where many agents share pages.
	releaseEvery, releaseEveryRow = 20_000, 1_000

	tallies   = 1 << 31 // added to a day in the key of its tally
	chunkFill = 0.9     // Chunks mostly land after their agent's last, so pages can be left nearly full.
)

// A Batch is what a stretch of the ledger adds to the summaries.
type Batch struct {
	Rows   map[event.Pseudonym]Row // the rows that changed
	Joined int                     // how many of them are new
	chunks map[chunkID]*chunk
}

type chunk struct {
	points []byte
	tally  timeline.Tally
}

type chunkID struct {
	agent event.Pseudonym
	day   uint32
}

func (c chunkID) key() []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, 28), c.agent[:]...), c.day)
}

// Add files a point, and counts it in its agent's row.
func (b *Batch) Add(agent event.Pseudonym, row *Row, p *timeline.Point) {
	if b.chunks == nil {
		b.chunks = map[chunkID]*chunk{}
	}
	id := chunkID{agent: agent, day: uint32(p.Day())}
	c := b.chunks[id]
	if c == nil {
		c = new(chunk)
		b.chunks[id] = c
	}
	c.points = p.Encode(c.points)
	c.tally.Add(p)
	row.Points++
	if p.Kind != timeline.KindLink && !p.Is(timeline.Lasting) && (row.First == 0 || p.Time < row.First) {
		row.First = p.Time
	}
	if p.BearsOnMarks() && (row.Unmarked == 0 || p.Time < row.Unmarked) {
		row.Unmarked = max(p.Time, 1)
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
				if err := put(chunks, binary.BigEndian.AppendUint64(id.key(), s.meta.Next), b.chunks[id].points); err != nil {
					return err
				}
				if err := addTally(chunks, id, b.chunks[id].tally); err != nil {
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

// storedTally is a [timeline.Tally] as it is stored, each number in eight bytes.
type storedTally [4]int64

func decodeTally(value []byte) (t storedTally) {
	for i := range t {
		t[i] = int64(binary.LittleEndian.Uint64(value[8*i:]))
	}
	return t
}

func addTally(chunks *bolt.Bucket, id chunkID, more timeline.Tally) error {
	id.day += tallies
	key := id.key()
	var old storedTally
	if stored := chunks.Get(key); stored != nil {
		value, err := checked(key, stored)
		if err != nil {
			return err
		}
		old = decodeTally(value)
	}
	var value []byte
	for i, n := range (storedTally{int64(more.Points), more.Credit.Units, int64(more.Credit.N), int64(more.Retractions)}) {
		value = binary.LittleEndian.AppendUint64(value, uint64(old[i]+n))
	}
	return put(chunks, key, value)
}

// Past returns the points of an agent who has that row. It is good until the Store next changes.
func (s *Store) Past(agent event.Pseudonym, row Row) (past timeline.Past, err error) {
	counted := 0
	err = s.scan(agent, tallies, math.MaxUint32, func(key, value []byte) error {
		t := decodeTally(value)
		past.Tallies = append(past.Tallies, timeline.Tally{
			Day:    int32(binary.BigEndian.Uint32(key[len(agent):]) - tallies),
			Points: int(t[0]), Credit: timeline.Sum{Units: t[1], N: int(t[2])}, Retractions: int(t[3]),
		})
		counted += int(t[0])
		return nil
	})
	past.Read = func(points []timeline.Point, day int32) ([]timeline.Point, error) {
		want := 0
		if i, found := slices.BinarySearchFunc(past.Tallies, day, func(t timeline.Tally, day int32) int { return cmp.Compare(t.Day, day) }); found {
			want = past.Tallies[i].Points
		}
		return s.readDay(points, agent, day, want)
	}
	return past, cmp.Or(err, allFound(counted, row.Points))
}

func (s *Store) readDay(points []timeline.Point, agent event.Pseudonym, day int32, want int) ([]timeline.Point, error) {
	start := len(points)
	points = slices.Grow(points, want)
	err := s.scan(agent, uint32(day), uint32(day), func(_, value []byte) (err error) {
		if points, err = s.decoder.Decode(points, value); err != nil {
			return corrupt(err)
		}
		return nil
	})
	if every := max(releaseEvery, releaseEveryRow*s.meta.Rows); s.read%every+want >= every {
		s.releasePages()
	}
	s.read += want
	return points, cmp.Or(err, allFound(len(points)-start, want))
}

// releasePages leaves the pages that have been read to the system's cache. In bbolt's
// map they would count as the process's own, and a walk through the past would keep them all.
func (s *Store) releasePages() {
	_ = guard(func() error { // This is only advice.
		return s.db.View(func(tx *bolt.Tx) error {
			_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, s.db.Info().Data, uintptr(tx.Size()), syscall.MADV_DONTNEED)
			return nil
		})
	})
}

// PointsRead returns how many points have been read since the Store was opened.
func (s *Store) PointsRead() int { return s.read }

func allFound(found, want int) error {
	if found != want {
		return fmt.Errorf("%w: found %d points of %d", ErrCorrupt, found, want)
	}
	return nil
}

func (s *Store) scan(agent event.Pseudonym, from, to uint32, visit func(key, value []byte) error) error {
	first, last := chunkID{agent: agent, day: from}.key(), chunkID{agent: agent, day: to}.key()
	return guard(func() error {
		return s.db.View(func(tx *bolt.Tx) error {
			cursor := tx.Bucket(chunkBucket).Cursor()
			for key, stored := cursor.Seek(first); key != nil; key, stored = cursor.Next() {
				if bytes.Compare(key[:len(last)], last) > 0 { // If the key is damaged, the count will be short.
					return nil
				}
				value, err := checked(key, stored)
				if err == nil {
					err = visit(key, value)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}
