package audit

import (
	"sync/atomic"

	"github.com/teachclaw/substrate/ledger/event"
)

// parcelSize is about how many bytes of records go to the visitor at a time.
const parcelSize = 64 << 10

// A visitor calls [Options.Visit] on a goroutine of its own, since working scores out costs as much as all other checks.
type visitor struct {
	filling    *parcel
	full, free chan *parcel
	failure    atomic.Pointer[Error]
	done       chan struct{}
}

type parcel struct {
	records []event.Record
	lines   []uint64
	parts   []byte // the records' facts and text
}

func startVisitor(visit func(event.Record) error) *visitor {
	const parcels = 8
	v := &visitor{filling: new(parcel), full: make(chan *parcel, parcels), free: make(chan *parcel, parcels), done: make(chan struct{})}
	for range parcels - 1 {
		v.free <- new(parcel)
	}
	go func() {
		defer close(v.done)
		for p := range v.full {
			for i := 0; i < len(p.records) && v.failure.Load() == nil; i++ {
				if err := visit(p.records[i]); err != nil {
					v.failure.Store(&Error{Line: p.lines[i], Seq: new(p.records[i].Seq), Reason: err.Error()})
				}
			}
			v.free <- p
		}
	}()
	return v
}

// add copies a record. It reports false once a visit has failed.
func (v *visitor) add(r event.Record, line uint64) bool {
	p := v.filling
	r.Facts, r.Text = p.keep(r.Facts), p.keep(r.Text)
	p.records, p.lines = append(p.records, r), append(p.lines, line)
	if len(p.parts)+100*len(p.records) >= parcelSize {
		v.full <- p
		p = <-v.free
		p.records, p.lines, p.parts = p.records[:0], p.lines[:0], p.parts[:0]
		v.filling = p
	}
	return v.failure.Load() == nil
}

func (p *parcel) keep(part []byte) []byte {
	if part == nil {
		return nil
	}
	start := len(p.parts)
	p.parts = append(p.parts, part...)
	return p.parts[start:len(p.parts):len(p.parts)]
}

// finish waits for the visits, and returns the first one's failure or nil.
func (v *visitor) finish() *Error {
	v.full <- v.filling
	close(v.full)
	<-v.done
	return v.failure.Load()
}
