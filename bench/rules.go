package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/ledger/event"
)

// dialoguesFile holds real tutors' messages. It is public data, kept beside the checkout.
const dialoguesFile = "../../shared/data/dialogues/turns.jsonl"

var dialogueCases = []struct {
	work          string
	batch, passes int // passes over the file in a round
}{
	{work: "Real dialogues in batches of 500, CPU with the rules on", batch: 500, passes: 5},
	{work: "Real dialogues in single turns, CPU with the rules on", batch: 1, passes: 1},
}

// rules measures the daemon's CPU time for real turns, with the rules on against off.
func (s *suite) rules() error {
	turns, err := readTurns(dialoguesFile)
	if errors.Is(err, fs.ErrNotExist) {
		fmt.Fprintf(os.Stderr, "      skipped: it needs %s\n", dialoguesFile)
		return nil
	}
	if err != nil {
		return err
	}
	for i, c := range dialogueCases {
		if !s.wants(c.work) {
			continue
		}
		var costs [2]series
		var daemons []*daemon
		var contenders []func() error
		for side, enabled := range []bool{true, false} {
			d, err := s.startWithRules(fmt.Sprintf("rules-%d-%t", i, enabled), enabled)
			if err != nil {
				return err
			}
			defer d.Stop() //nolint:errcheck // It is stopped below, unless something else has failed.
			r := &replay{daemon: d, turns: turns, batch: c.batch}
			// The first pass makes the agents' keys, which are not what is measured.
			if _, err := r.cost(1); err != nil {
				return err
			}
			daemons = append(daemons, d)
			contenders = append(contenders, func() error {
				cost, err := r.cost(c.passes)
				costs[side] = append(costs[side], cost)
				return err
			})
		}
		if err := errors.Join(s.long.alternate(contenders...), daemons[0].Stop(), daemons[1].Stop()); err != nil {
			return err
		}
		s.report.compare(c.work, "µs a turn", costs[0], rival{name: "rules off", values: costs[1], target: atMost(1.8)})
	}
	return nil
}

func readTurns(file string) ([]event.Event, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var turns []event.Event
	for line := range bytes.Lines(content) {
		var turn event.Event
		if err := json.Unmarshal(line, &turn); err != nil {
			return nil, fmt.Errorf("%s: line %d: %w", file, len(turns)+1, err)
		}
		turns = append(turns, turn)
	}
	return turns, nil
}

// A replay sends the same turns to a daemon again and again, in order, on one connection.
// Each pass has new ids and is a week after the last, so nothing is a duplicate or late.
type replay struct {
	daemon *daemon
	turns  []event.Event
	batch  int
	passes int // so far
}

// cost makes some passes and a sync, and returns the daemon's CPU time in µs a turn.
func (r *replay) cost(passes int) (float64, error) {
	requests, requestsErr := r.requests(passes)
	before, cpuErr := r.daemon.CPU()
	if err := errors.Join(requestsErr, cpuErr); err != nil {
		return 0, err
	}
	conn, err := load.Dial(r.daemon.Address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	for _, request := range requests {
		if err := conn.Do(request); err != nil {
			return 0, err
		}
	}
	syncErr := r.daemon.sync()
	after, cpuErr := r.daemon.CPU()
	return float64((after - before).Microseconds()) / float64(passes*len(r.turns)), errors.Join(syncErr, cpuErr)
}

func (r *replay) requests(passes int) ([][]byte, error) {
	var turns []event.Event
	for range passes {
		for _, turn := range r.turns {
			turn.ID = fmt.Sprint(turn.ID, "-", r.passes)
			turn.Time = turn.Time.AddDate(-1, 0, 0).Add(time.Duration(r.passes) * 7 * 24 * time.Hour)
			turns = append(turns, turn)
		}
		r.passes++
	}
	token := r.daemon.token(auth.Source, "")
	var requests [][]byte
	for batch := range slices.Chunk(turns, r.batch) {
		body, err := json.Marshal(batch)
		if err != nil {
			return nil, err
		}
		requests = append(requests, load.Request(nil, eventsPath, token, body))
	}
	return requests, nil
}
