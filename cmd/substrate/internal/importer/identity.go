package importer

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
)

const derivedPrefix = "import-"

// A digest is the start of a SHA-256.
type digest [16]byte

func digestOf(data []byte) digest {
	sum := sha256.Sum256(data)
	return digest(sum[:16])
}

func (d digest) short() uint64 { return binary.BigEndian.Uint64(d[:]) }

// contentDigest hashes e's canonical JSON (RFC 8785). Ids in ledgers are made
// of it, so a change here would double every file that is imported again.
func contentDigest(e *event.Event) digest {
	whole := *e
	whole.SetDefaults()
	text, _ := json.Marshal(&whole) // A valid event always encodes.
	_ = (*jsontext.Value)(&text).Canonicalize()
	return digestOf(text)
}

func idDigest(agent string, t event.Type, id string) digest {
	return digestOf([]byte(agent + "\x00" + string(t) + "\x00" + id))
}

// identity is the same for rows that share an id, or that have none and are alike.
func (r *row) identity() digest {
	if r.event.ID == "" {
		return contentDigest(&r.event)
	}
	return idDigest(r.event.AgentID, r.event.Type, r.event.ID)
}

// A keyList takes eight bytes a row to find the few identities that need a closer look.
// It is split by the first byte, so that growing never copies all of it.
type keyList [256][]uint64

func (l *keyList) add(d digest) { l[d[0]] = append(l[d[0]], d.short()) }

func (l *keyList) repeated() keySet {
	var set keySet
	for _, keys := range l {
		slices.Sort(keys)
		for i := 1; i < len(keys); i++ {
			if keys[i] == keys[i-1] && (i == 1 || keys[i] != keys[i-2]) {
				set = append(set, keys[i])
			}
		}
	}
	return set
}

// A keySet is sorted. It may claim a digest that was never added, which costs only a little memory.
type keySet []uint64

func (s keySet) has(d digest) bool {
	_, found := slices.BinarySearch(s, d.short())
	return found
}

// A roll gives ids to the rows of one reading, and finds ids that come twice.
type roll struct {
	repeated keySet
	alike    map[digest]uint32
	first    map[digest]firstUse
}

type firstUse struct {
	content digest // without the time
	time    time.Time
}

func newRoll(repeated keySet) *roll {
	return &roll{repeated: repeated, alike: map[digest]uint32{}, first: map[digest]firstUse{}}
}

// call gives r an id if it has none: its content's digest, and its place among
// the rows that are just like it. Otherwise it reports whether an earlier row
// was the same event, or refuses r if that row had its id and other content.
func (l *roll) call(r *row) (duplicate bool, err error) {
	e, identity := &r.event, r.identity()
	repeated := l.repeated.has(identity)
	if e.ID == "" {
		e.ID = derivedPrefix + hex.EncodeToString(identity[:])
		if repeated {
			if l.alike[identity]++; l.alike[identity] > 1 {
				e.ID += fmt.Sprint("-", l.alike[identity])
			}
		}
		return false, nil
	}
	if !repeated {
		return false, nil
	}
	undated := *e
	undated.Time = time.Time{}
	use := firstUse{content: contentDigest(&undated), time: e.Time}
	first, seen := l.first[identity]
	if !seen {
		l.first[identity] = use
		return false, nil
	}
	if first.content != use.content || !use.time.IsZero() && !first.time.IsZero() && !use.time.Equal(first.time) {
		return false, fmt.Errorf("an earlier %s of this agent has the same id and other content; give each its own id, or --ignore the column", e.Type)
	}
	return true, nil
}

// answerSkills has the skills of answers that take several rows under one id, as logs with a row for each skill do.
type answerSkills map[digest][]string

func (s answerSkills) add(r *row, repeated keySet) {
	if r.err != nil || r.event.Type != event.Practice || r.event.ID == "" {
		return
	}
	if key := r.identity(); repeated.has(key) {
		s[key] = event.ListOf(append(s[key], r.event.AllSkills()...)...).All()
	}
}

// join gives a row all the skills of its answer, so that the answer's other rows are duplicates of it.
func (s answerSkills) join(r *row) {
	if r.err != nil || r.event.Type != event.Practice || r.event.ID == "" {
		return
	}
	if skills := s[r.identity()]; len(skills) > 1 {
		r.event.Skill, r.event.Skills = "", event.ListOf(skills...)
	}
}
