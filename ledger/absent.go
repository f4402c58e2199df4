package ledger

import (
	"encoding/binary"
	"sync/atomic"
)

const (
	// A commit of busyCommit records shows that the writer is what callers wait for.
	// After busyRecords in such commits the filter is built, so a quiet sidecar never has one.
	busyCommit, busyRecords = 16, 2000
	// The filter takes 4 MiB. It is wrong for one new id in 200 at a million records, and of little use past maxFiltered.
	filterWords, maxFiltered = 1 << 19, 5_000_000
)

// A topicFilter is a Bloom filter over the index. Nearly every id that the door looks
// up is new, and Badger must search each of its tables to say so. The writer owns it.
type topicFilter struct {
	busy  int
	words *[filterWords]atomic.Uint64
	ready atomic.Bool // it holds every topic
}

// bits takes a word and six bits in it from the key, which is a hash already.
func (f *topicFilter) bits(key topicKey) (word *atomic.Uint64, mask uint64) {
	for _, b := range key[4:10] {
		mask |= 1 << (b % 64)
	}
	return &f.words[binary.LittleEndian.Uint32(key[:])%filterWords], mask
}

func (f *topicFilter) add(key topicKey) {
	word, mask := f.bits(key)
	word.Or(mask)
}

// lacks reports whether the index surely has no such topic.
func (f *topicFilter) lacks(key topicKey) bool {
	if !f.ready.Load() {
		return false
	}
	word, mask := f.bits(key)
	return word.Load()&mask != mask
}

// committed must be told of each commit once it is on disk.
func (f *topicFilter) committed(s *stage) {
	if f.words != nil {
		for key := range s.topics {
			f.add(key)
		}
		return
	}
	if len(s.records) >= busyCommit {
		f.busy += len(s.records)
	}
	if f.busy >= busyRecords && s.first < maxFiltered {
		f.words = new([filterWords]atomic.Uint64)
		go f.fill(s.l)
	}
}

// fill adds the topics that were there before the filter. If it fails, the door goes on asking Badger.
func (f *topicFilter) fill(l *Ledger) {
	err := l.read(func(v *view) error {
		for e, err := range v.Entries([]byte{topicPrefix}, nil) {
			if err != nil {
				return err
			}
			var key topicKey
			copy(key[:], e.Key[1:])
			f.add(key)
		}
		return nil
	})
	f.ready.Store(err == nil)
}
