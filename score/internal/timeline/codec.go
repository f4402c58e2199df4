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

// A Decoder reads stored points. It shares among them the few strings that recur on every turn.
type Decoder struct {
	recent  [8]string
	count   int
	details []Detail // not yet handed out
}

// Decode appends the points stored in b. They do not refer to b.
func (d *Decoder) Decode(points []Point, b []byte) ([]Point, error) {
	r := reader{rest: b}
	for len(r.rest) > 0 && !r.short {
		header := r.bytes(2)
		points = append(points, Point{})
		p := &points[len(points)-1]
		p.Kind, p.Flags, p.Seq, p.Value, p.Time = Kind(header[0]), Flags(r.uvarint()), r.uvarint(), r.varint(), int64(r.fixed())
		for i, key := range p.keys() {
			if header[1]&(1<<i) != 0 {
				*key = Key(r.fixed())
			}
		}
		if header[1]&hasDim != 0 {
			p.Dim = d.string(&r)
		}
		if header[1]&hasUsage != 0 {
			p.Usage = d.detail(&r)
		}
		if header[1]&hasMarks != 0 {
			p.Marks = Marks(r.bytes(1)[0])
		}
		if p.Is(HasDifficulty) {
			p.Difficulty = stat.Difficulty(r.bytes(1)[0])
		}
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

func (d *Decoder) detail(r *reader) *Detail {
	if len(d.details) == 0 {
		d.details = make([]Detail, 32)
	}
	u := &d.details[0]
	d.details = d.details[1:]
	u.Constitution, u.Prefix, u.Model, u.Variant = d.string(r), d.string(r), d.string(r), d.string(r)
	u.Input, u.Cached = r.varint(), r.varint()
	return u
}

func (d *Decoder) string(r *reader) string {
	n := r.uvarint()
	if n > uint64(len(r.rest)) {
		r.short = true
		return ""
	}
	b := r.bytes(int(n))
	if n == 0 {
		return ""
	}
	for i := range d.recent {
		if d.recent[i] == string(b) {
			return d.recent[i]
		}
	}
	s := string(b)
	d.recent[d.count%len(d.recent)] = s
	d.count++
	return s
}
