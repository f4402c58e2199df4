package timeline

import (
	"encoding/binary"
	"errors"

	"github.com/teachclaw/substrate/score/stat"
)

// A point is stored as its kind, a byte that says which optional fields follow, and then the fields.
const (
	hasDim = 1 << (5 + iota) // The low five bits are for the five keys.
	hasUsage
	hasMarks
)

func (p *Point) keys() [5]*Key { return [...]*Key{&p.Self, &p.About, &p.Author, &p.Tag, &p.Item} }

// Encode appends p's stored form to b.
func (p *Point) Encode(b []byte) []byte {
	b = append(b, byte(p.Kind), 0)
	present := len(b) - 1
	b = binary.AppendUvarint(b, uint64(p.Flags))
	b = binary.AppendUvarint(b, p.Seq)
	b = binary.AppendVarint(b, p.Value)
	b = binary.LittleEndian.AppendUint64(b, uint64(p.Time))
	for i, key := range p.keys() {
		if *key != 0 {
			b[present] |= 1 << i
			b = binary.LittleEndian.AppendUint64(b, uint64(*key))
		}
	}
	if p.Dim != "" {
		b[present] |= hasDim
		b = appendString(b, p.Dim)
	}
	if u := p.Usage; u != nil {
		b[present] |= hasUsage
		b = appendString(appendString(b, u.Constitution), u.Prefix)
		b = appendString(appendString(b, u.Model), u.Variant)
		b = binary.AppendVarint(binary.AppendVarint(b, u.Input), u.Cached)
	}
	if p.Marks != 0 {
		b[present] |= hasMarks
		b = append(b, byte(p.Marks))
	}
	if p.Is(HasDifficulty) {
		b = append(b, byte(p.Difficulty))
	}
	return b
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// Decode appends the points stored in b. They do not refer to b.
func Decode(points []Point, b []byte) ([]Point, error) {
	r := reader{rest: b}
	for len(r.rest) > 0 && !r.short {
		header := r.bytes(2)
		p := Point{Kind: Kind(header[0]), Flags: Flags(r.uvarint()), Seq: r.uvarint(), Value: r.varint(), Time: int64(r.fixed())}
		for i, key := range p.keys() {
			if header[1]&(1<<i) != 0 {
				*key = Key(r.fixed())
			}
		}
		if header[1]&hasDim != 0 {
			p.Dim = r.string()
		}
		if header[1]&hasUsage != 0 {
			p.Usage = &Detail{Constitution: r.string(), Prefix: r.string(), Model: r.string(), Variant: r.string(), Input: r.varint(), Cached: r.varint()}
		}
		if header[1]&hasMarks != 0 {
			p.Marks = Marks(r.bytes(1)[0])
		}
		if p.Is(HasDifficulty) {
			p.Difficulty = stat.Difficulty(r.bytes(1)[0])
		}
		points = append(points, p)
	}
	if r.short {
		return nil, errors.New("a stored point is cut short")
	}
	return points, nil
}

// A reader yields zeros once it has run short, so that it is checked only once.
type reader struct {
	rest  []byte
	short bool
	// recent are the last few strings read. Most points repeat those of the point before.
	recent [8]string
	count  int
}

func (r *reader) bytes(n int) []byte {
	if n > len(r.rest) {
		r.short = true
		return make([]byte, n)
	}
	b := r.rest[:n]
	r.rest = r.rest[n:]
	return b
}

func (r *reader) fixed() uint64 { return binary.LittleEndian.Uint64(r.bytes(8)) }

func (r *reader) uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	r.short, r.rest = r.short || n <= 0, r.rest[max(n, 0):]
	return v
}

func (r *reader) varint() int64 {
	v, n := binary.Varint(r.rest)
	r.short, r.rest = r.short || n <= 0, r.rest[max(n, 0):]
	return v
}

// string shares the few distinct values that recur on every turn.
func (r *reader) string() string {
	n := r.uvarint()
	if n > uint64(len(r.rest)) {
		r.short = true
		return ""
	}
	b := r.bytes(int(n))
	for _, s := range r.recent {
		if s == string(b) {
			return s
		}
	}
	s := string(b)
	r.recent[r.count%len(r.recent)] = s
	r.count++
	return s
}
