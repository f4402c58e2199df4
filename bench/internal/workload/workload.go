// Package workload makes the simulated events that the benchmarks write.
package workload

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// A Source makes events as JSON. Their ids are random, as trace ids and UUIDs are,
// and no two Sources repeat each other's. It is for one goroutine.
type Source struct {
	random *rand.Rand
	agents int
}

var sources atomic.Uint64

// New returns a Source of events for the first so many agents.
func New(agents int) *Source { return &Source{rand.New(rand.NewPCG(1, sources.Add(1))), agents} }

// Agent returns the id of an agent.
func Agent(i int) string { return "agent-" + strconv.Itoa(i) }

// Identity returns an agent's identity event.
func Identity(agent int) string {
	return fmt.Sprintf(`{"type":"identity","agent_id":%q,"name":"Pip","child":{"name":"Simulated child","grade":"5"},`+
		`"tone":"patient","language":"en","timezone":"Asia/Shanghai","time":"2026-01-01T00:00:00Z"}`, Agent(agent))
}

// Notes returns memory of about the given size in bytes.
func Notes(size int) string {
	const line = "Adds fractions with like denominators; still forgets to simplify.\n"
	return strings.Repeat(line, max(size/len(line), 1))
}

// A Kind appends one event that happened at the given time.
type Kind func(s *Source, b []byte, at time.Time) []byte

func (s *Source) begin(b []byte, eventType string, at time.Time) []byte {
	var id [16]byte
	binary.LittleEndian.PutUint64(id[:], s.random.Uint64())
	binary.LittleEndian.PutUint64(id[8:], s.random.Uint64())
	b = append(append(append(b, `{"type":"`...), eventType...), `","agent_id":"agent-`...)
	b = append(strconv.AppendInt(b, int64(s.random.IntN(s.agents)), 10), `","id":"`...)
	b = append(hex.AppendEncode(b, id[:]), `","time":"`...)
	return append(at.UTC().AppendFormat(b, time.RFC3339), `",`...)
}

// Practice is an answer, about 180 bytes.
func Practice(s *Source, b []byte, at time.Time) []byte {
	b = strconv.AppendInt(append(s.begin(b, "practice", at), `"skill":"fractions","item":"question-`...), int64(s.random.IntN(5000)), 10)
	return append(strconv.AppendBool(append(b, `","correct":`...), s.random.IntN(4) > 0), "}\n"...)
}

// Turn is a chat turn with its usage, about 500 bytes.
func Turn(s *Source, b []byte, at time.Time) []byte {
	b = append(s.begin(b, "turn", at), `"model":"simulated","constitution_hash":"0123456789abcdef","prefix_hash":"fedcba9876543210",`+
		`"usage":{"input_tokens":4200,"cached_tokens":4000,"output_tokens":60},`...)
	exchanges := [...]string{
		`"input":"Is it 2/5?","output":"Not quite. Before adding, the pieces must be the same size. What number do both 2 and 3 divide into? Try rewriting each fraction over it. Question `,
		`"input":"是五分之二吗？","output":"还差一点。相加之前，每一份要一样大。哪个数既是 2 的倍数又是 3 的倍数？先用它通分试试看。题号 `,
	}
	b = append(b, exchanges[s.random.IntN(len(exchanges))]...)
	b = strconv.AppendInt(b, int64(s.random.IntN(1e6)), 10) // The rules read a text only once in a batch, so none may repeat.
	return append(b, "\"}\n"...)
}

// Mixed is a turn one time in three, and otherwise an answer.
func Mixed(s *Source, b []byte, at time.Time) []byte {
	if s.random.IntN(3) == 0 {
		return Turn(s, b, at)
	}
	return Practice(s, b, at)
}

// Batch appends n events as JSON Lines, the first at start and each a step after the last.
func (s *Source) Batch(b []byte, kind Kind, n int, start time.Time, step time.Duration) []byte {
	for i := range n {
		b = kind(s, b, start.Add(time.Duration(i)*step))
	}
	return b
}
