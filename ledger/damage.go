package ledger

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
)

// A lostError says that a record, or its text, cannot be read. It is an [ErrDamaged], and also
// an [ErrNotFound], so that whatever can do without a record goes on without this one.
type lostError struct{ error }

func (lostError) Is(target error) bool { return target == ErrDamaged || target == ErrNotFound }

func (e lostError) Unwrap() error { return e.error }

func damaged(seq uint64, how string) error {
	return lostError{fmt.Errorf("%w: record %d %s", ErrDamaged, seq, how)}
}

// maxCauses bounds [Damage.Causes].
const maxCauses = 100

// Damage is what has been found wrong with a data directory.
type Damage struct {
	Records int `json:"damaged_records"`
	Keys    int `json:"lost_keys"`
	Files   int `json:"damaged_files"` // tables, journals and entries of the index
	// Agents counts those that are set aside, since the key to their id and facts is lost.
	Agents int `json:"agents_set_aside"`
	// GivenUp counts the records that a restore has recorded as lost. They are not among Records.
	GivenUp int `json:"given_up_records"`
	// Causes names the first of the keys, files and records.
	Causes []string `json:"causes,omitzero"`
}

// Err returns nil unless something is damaged that no restore has given up.
func (d Damage) Err() error {
	if len(d.Causes) == 0 {
		return nil
	}
	return fmt.Errorf("%w (records: %d, keys: %d, files: %d): %s", ErrDamaged, d.Records, d.Keys, d.Files, d.Causes[0])
}

// Damage returns what reads and scrubs have found so far.
func (l *Ledger) Damage() Damage {
	f := &l.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	d := Damage{Keys: len(f.keys), Files: len(f.files)}
	for _, key := range f.keys {
		d.Causes = append(d.Causes, key.cause.Error())
		if key.ofAgent() {
			d.Agents++
		}
	}
	slices.Sort(d.Causes)
	d.Causes = append(d.Causes, slices.Sorted(maps.Keys(f.files))...)
	for _, span := range f.spans(false) {
		d.Records += int(span.Last - span.First + 1)
		if span.First == span.Last {
			d.Causes = append(d.Causes, withoutPrefix(f.records[span.First].lost))
		} else {
			d.Causes = append(d.Causes, fmt.Sprintf("records %d to %d cannot be read", span.First, span.Last))
		}
	}
	d.GivenUp, d.Causes = len(f.records)-d.Records, d.Causes[:min(len(d.Causes), maxCauses)]
	return d
}

// LostSince reports whether an event that was recorded after the given time, and may be this agent's, cannot be read.
func (l *Ledger) LostSince(agent string, since time.Time) bool {
	f := &l.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	ring, known := l.agents.Load(agent)
	return known && (f.newest[ring.Pseudonym].After(since) || f.newest[event.Pseudonym{}].After(since))
}

// faults is the list behind [Ledger.Damage].
type faults struct {
	mu      sync.Mutex
	records map[uint64]*sealed // each with only its leaf
	keys    map[string]lostKey // by path under the rings
	files   map[string]bool
	newest  map[event.Pseudonym]time.Time // of an agent's lost events; under zero, of those whose agent is unknown
	unsaved bool
}

func newFaults() faults {
	return faults{records: map[uint64]*sealed{}, keys: map[string]lostKey{}, files: map[string]bool{}, newest: map[event.Pseudonym]time.Time{}}
}

type lostKey struct {
	agent event.Pseudonym
	name  string
	cause error
}

func (k lostKey) ofAgent() bool { return k.name == keyring.FactsKey && k.agent != event.Pseudonym{} }

func withoutPrefix(err error) string { return strings.TrimPrefix(err.Error(), ErrDamaged.Error()+": ") }

// spans returns the runs of lost records. Those that a restore gave up are among them only with all.
func (f *faults) spans(all bool) (spans []audit.Span) {
	for _, seq := range slices.Sorted(maps.Keys(f.records)) {
		switch n := len(spans); {
		case f.records[seq].givenUp && !all:
		case n > 0 && spans[n-1].Last+1 == seq:
			spans[n-1].Last = seq
		default:
			spans = append(spans, audit.Span{First: seq, Last: seq})
		}
	}
	return spans
}

// noteRecord lists a record as lost, and returns what stands in for it.
func (l *Ledger) noteRecord(lf leaf.Leaf, cause error, givenUp bool) *sealed {
	f := &l.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.records[lf.Seq]; known != nil {
		return known
	}
	if !givenUp && len(f.records) < maxCauses {
		l.options.Log.Error("a record is damaged; all else goes on without it", "error", cause)
	}
	if (event.IsEvent(lf.Kind) || lf.Kind == event.KindLost) && lf.Recorded.After(f.newest[lf.Pseudonym]) {
		f.newest[lf.Pseudonym] = lf.Recorded
	}
	f.records[lf.Seq] = &sealed{public: lf, leaf: lf.Append(nil), lost: cause, givenUp: givenUp}
	f.unsaved = true
	return f.records[lf.Seq]
}

func (l *Ledger) noteKey(agent event.Pseudonym, name string, cause error) {
	f, path := &l.faults, agent.String()+"/"+name
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.keys[path]; !known {
		l.options.Log.Error("a key is lost; all else goes on without what it seals", "error", cause)
		f.keys[path] = lostKey{agent: agent, name: name, cause: cause}
	}
}

func (l *Ledger) noteFile(cause error) {
	f, text := &l.faults, withoutPrefix(cause)
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.files[text] && len(f.files) < maxCauses {
		l.options.Log.Error("a file is damaged", "error", cause)
		f.files[text] = true
	}
}

// saveFaults keeps the lost records' numbers, so that what rests on them is not shown as clean after a restart.
func (l *Ledger) saveFaults() {
	f := &l.faults
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.unsaved || l.anchor == nil { // A salvage has none, and writes nothing.
		return
	}
	var content []byte
	for _, span := range f.spans(true) {
		content = fmt.Appendln(content, span.First, span.Last)
	}
	f.unsaved = writeFile(filepath.Join(l.dir, damageFile), content) != nil
}

// loadFaults looks again at the records that were last found lost.
func (l *Ledger) loadFaults(v *view) error {
	content, _ := os.ReadFile(filepath.Join(l.dir, damageFile)) // Without it, the next scrub finds them.
	for span := range slices.Chunk(strings.Fields(string(content)), 2) {
		first, _ := strconv.ParseUint(span[0], 10, 64)
		last, _ := strconv.ParseUint(span[len(span)-1], 10, 64)
		for seq := first; seq <= last && seq < l.Size(); seq++ {
			_, _ = v.unseal(v.stored(seq), false) // It lists what it finds.
		}
	}
	return nil
}

// stored reads a record that must exist. For one that is lost it returns a stand-in.
func (v *view) stored(seq uint64) *sealed {
	value, err := v.Get(recordKey(seq))
	if s := new(sealed); err == nil && s.decode(seq, value) == nil {
		return s
	}
	f := &v.l.faults
	f.mu.Lock()
	known := f.records[seq]
	f.mu.Unlock()
	if known != nil {
		return known
	}
	how := "cannot be read"
	if errors.Is(err, ErrNotFound) {
		how = "is missing"
	}
	lf, err := leaf.Parse(leafWithHash(value, v.hashOfLeaf(seq)))
	if err != nil {
		lf = leaf.Leaf{Seq: seq, Recorded: v.l.Now(), Kind: event.KindLost}
	}
	return v.l.noteRecord(lf, damaged(seq, how), false)
}

// hashOfLeaf returns what the next record, or else the head, says that a leaf's hash is.
func (v *view) hashOfLeaf(seq uint64) leaf.Hash {
	if h, err := v.storedHead(); err == nil && h.size == seq+1 {
		return h.last
	}
	value, _ := v.Get(recordKey(seq + 1))
	next, _ := leaf.Parse(leadingLeaf(value))
	return next.Prev
}

// leadingLeaf returns the first field of a stored record that may be damaged.
func leadingLeaf(value []byte) []byte {
	size, n := binary.Uvarint(value)
	if n <= 0 || size > uint64(min(len(value)-n, leaf.MaxSize)) {
		return nil
	}
	return value[n : n+int(size)]
}

// leafWithHash finds a damaged record's leaf, which keeps the tree whole and tells whose
// the record was. It allows for one wrong byte in the leaf or in its length.
func leafWithHash(value []byte, want leaf.Hash) []byte {
	const lengthSize = 2
	for end := lengthSize; end <= min(len(value), lengthSize+leaf.MaxSize); end++ {
		if sha256.Sum256(value[lengthSize:end]) == want {
			return value[lengthSize:end]
		}
	}
	guess := slices.Clone(leadingLeaf(value))
	for i := range guess {
		for range 256 { // which leaves the byte as it was
			guess[i]++
			if sha256.Sum256(guess) == want {
				return guess
			}
		}
	}
	return nil
}
