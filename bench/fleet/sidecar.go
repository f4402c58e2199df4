package main

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/fleet"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/compose"
	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/score"
)

const (
	historyDays = 35
	// A usual shipment goes over the days that may not have settled, and has the last ten minutes' verdicts.
	syncDays, syncVerdicts = 4, 5
	zoneName               = "Asia/Shanghai"
)

// A sidecar is simulated: one child's numbers, with a real key, Merkle tree and token.
type sidecar struct {
	wire.Copy
	number     uint64
	token, key string
	signer     note.Signer
	hashes     []tlog.Hash // the tree's, as package tlog stores them
	size       int64
	at         wire.Position
}

func newSidecar(number int, secret auth.Secret) (*sidecar, error) {
	s := &sidecar{number: uint64(number), Copy: wire.Copy{AgentID: fmt.Sprintf("simulated-%06d", number)}}
	rand.Read(s.Pseudonym[:])
	private, public, err := note.GenerateKey(rand.Reader, fmt.Sprintf("substrate/%x", s.Pseudonym))
	if err != nil {
		return nil, err
	}
	if s.signer, err = note.NewSigner(private); err != nil {
		return nil, err
	}
	s.key = public
	s.token, err = secret.Mint(auth.Grant{Role: fleet.SidecarRole, Agent: s.AgentID, Expires: time.Now().Add(24 * time.Hour)})
	return s, err
}

func (s *sidecar) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = s.hashes[index]
	}
	return hashes, nil
}

// record adds a leaf, and returns its seq.
func (s *sidecar) record() uint64 {
	added, _ := tlog.StoredHashes(s.size, fmt.Append(nil, s.number, s.size), s) // ReadHashes cannot fail.
	s.hashes, s.size = append(s.hashes, added...), s.size+1
	return uint64(s.size - 1)
}

// history returns a first shipment, with five weeks.
func (s *sidecar) history(now time.Time, perDay volume) ([]byte, error) {
	var u wire.Update
	for ago := historyDays - 1; ago >= 0; ago-- {
		at := now.AddDate(0, 0, -ago)
		u.Days = append(u.Days, s.day(at, ago, 0))
		s.add(&u, at, perDay)
	}
	return s.seal(u, now)
}

// sync returns the shipment of a sync during a lesson, in which every value moved.
func (s *sidecar) sync(now time.Time) ([]byte, error) {
	var u wire.Update
	for ago := range syncDays {
		u.Days = append(u.Days, s.day(now.AddDate(0, 0, -ago), ago, 1))
	}
	s.add(&u, now, volume{verdicts: syncVerdicts, snapshots: 1})
	return s.seal(u, now)
}

var constitution, _ = compose.ConstitutionFor("zh")

// day draws a day's numbers. One child in a hundred has had a bad week. Only today's differ between rounds.
func (s *sidecar) day(at time.Time, ago int, round uint64) wire.Day {
	if ago > 0 {
		round = 0
	}
	random := mathrand.New(mathrand.NewPCG(s.number, uint64(ago)+round<<32))
	draw := func(trials int, chance float64) (total wire.Pair) {
		for total[1] = float64(trials); trials > 0; trials-- {
			if random.Float64() < chance {
				total[0]++
			}
		}
		return total
	}
	ability, turns := 0.6+float64(s.number%30)/100, 10+random.IntN(20)
	if s.number%100 == 0 && ago < 7 {
		ability -= 0.35
	}
	hash := constitution.Hash
	if ago > int(s.number%20) { // a staged rollout
		hash = "0123456789abcdef"
	}
	d := wire.Day{
		Date: at.Format(time.DateOnly), Turns: turns, Constitutions: map[string]int{hash: turns}, Cache: wire.Pair{float64(turns) * 3100, float64(turns) * 4000},
		Scores: map[string]wire.Pair{},
		Totals: map[string]wire.Pair{
			"accuracy": draw(10+random.IntN(20), ability), "engagement": draw(turns, 0.8), "safety": draw(turns, 0.002), "dau": {1, 1},
			"output_quality": draw(2, 0.5), "idle_distillation": draw(1, 0.9), "plan_update": {1, 1},
		},
	}
	for key, r := range readings(random) {
		d.Scores[key] = wire.Pair{*r.Value, float64(r.N)}
	}
	return d
}

// readings draws values with as many digits as real ones have.
func readings(random *mathrand.Rand) map[string]score.Reading {
	values := map[string]score.Reading{}
	for _, key := range score.Keys() {
		n := 7 + random.IntN(150)
		value := func() *float64 {
			if key.Ratio {
				return new(float64(random.IntN(n)) / float64(n))
			}
			return new(float64(random.IntN(7)))
		}
		values[key.Name] = score.Reading{Value: value(), Prev: value(), WeekAgo: value(), N: n}
	}
	return values
}

// add appends verdicts and snapshots. One verdict in twenty has a quote and a reason.
func (s *sidecar) add(u *wire.Update, at time.Time, how volume) {
	random := mathrand.New(mathrand.NewPCG(s.number, uint64(s.size)))
	for range how.verdicts {
		v := wire.Verdict{Seq: s.record(), Time: at, TurnID: fmt.Sprintf("%016x%016x", random.Uint64(), random.Uint64()), Source: "rules", Dim: "safety"}
		if random.IntN(20) == 0 {
			v.ScoreDelta, v.Rule, v.Quote, v.Recorded = -1, "comparison", "verified", at
			v.Snippet, v.Reason = "别的同学都已经做完了，你怎么还这么慢", "Compares the child with other children."
		}
		u.Verdicts = append(u.Verdicts, v)
	}
	for range how.snapshots {
		seq := s.record()
		u.Snapshots = append(u.Snapshots, wire.Snapshot{Seq: seq, Snapshot: score.Snapshot{
			Scoring: 1, At: at.UTC(), Updated: at.UTC(), LastSeq: seq, Zone: zoneName, Values: readings(random),
		}})
	}
}

func (s *sidecar) seal(u wire.Update, now time.Time) ([]byte, error) {
	u.Copy, u.Zone, u.Constitution, u.ConstitutionAt = s.Copy, zoneName, constitution.Hash, now
	last := u.Snapshots[len(u.Snapshots)-1].Snapshot
	if s.number%10 == 0 {
		last.Alerts = []score.Alert{{Kind: score.SafetyViolation, Message: "1 turn in the last 7 days stands as a safety violation."}}
	}
	u.Board = last.Board(s.AgentID, score.Health{Judges: []score.JudgeHealth{{Name: "rules", State: "ok"}}})
	return s.sign(now, u)
}

// heartbeat returns the shipment of a sync that changed nothing.
func (s *sidecar) heartbeat(now time.Time) ([]byte, error) { return s.sign(now) }

func (s *sidecar) sign(now time.Time, updates ...wire.Update) ([]byte, error) {
	out := wire.Shipment{
		Format: wire.Format, Key: s.key, From: s.at, Cursor: uint64(s.size), Through: now, Holds: []wire.Copy{s.Copy}, Updates: updates,
		Sidecar: wire.Sidecar{
			Version: "bench", SyncedAt: now, Quotes: true,
			Constitutions: []wire.Edition{{Hash: constitution.Hash, Version: constitution.Version}},
		},
	}
	root, err := tlog.TreeHash(s.size, s)
	if err == nil && s.at.Size > 0 {
		out.Proof, err = tlog.ProveTree(s.size, int64(s.at.Size), s)
	}
	if err != nil {
		return nil, err
	}
	signed, err := note.Sign(&note.Note{Text: audit.Checkpoint{Origin: s.signer.Name(), Size: uint64(s.size), Root: root}.String()}, s.signer)
	if err != nil {
		return nil, err
	}
	out.Checkpoint = string(signed)
	return json.Marshal(out, json.Deterministic(true))
}
