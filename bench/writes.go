package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/workload"
)

var writeCases = []struct {
	work           string
	kind           workload.Kind
	clients, batch int
	rules          bool // on, as by default
	target         target
}{
	{"Single answers, 64 clients", workload.Practice, 64, 1, true, atLeast(5)},
	{"Single turns, each judged, 64 clients", workload.Turn, 64, 1, true, atLeast(5)},
	{"Single turns, rules off, 64 clients", workload.Turn, 64, 1, false, atLeast(5)},
	{"Single answers, 1 client", workload.Practice, 1, 1, true, atLeast(0.7)},
	{"Single turns, each judged, 1 client", workload.Turn, 1, 1, true, atLeast(0.7)},
	{"Batches of 500 answers, 4 clients", workload.Practice, 4, 500, true, atLeast(1)},
	{"Batches of 500 turns, each judged, 4 clients", workload.Turn, 4, 500, true, atLeast(1.1)},
	{"Batches of 500 turns, rules off, 4 clients", workload.Turn, 4, 500, false, atLeast(1)},
}

func (s *suite) writeJob(address, token string, kind workload.Kind, clients, batch int) load.Job {
	return load.Job{Address: address, Connections: clients, Duration: s.long.turn, Requests: func() func() []byte {
		source := workload.New(busyAgents)
		var body, request []byte
		return func() []byte {
			body = source.Batch(body[:0], kind, batch, time.Now(), 0)
			request = load.Request(request[:0], eventsPath, token, body)
			return request
		}
	}}
}

func (s *suite) writes() error {
	for i, c := range writeCases {
		if !s.wants(c.work) {
			continue
		}
		name := fmt.Sprint("writes-", i)
		d, err := s.startWithRules(name, c.rules)
		if err != nil {
			return err
		}
		sql, err := s.startSQL(name, s.all, d, []byte("{}"))
		if err != nil {
			return errors.Join(err, d.Stop())
		}
		token := d.token(auth.Source, "")
		var ours, theirs series
		// Our clock runs on until every event is summarised and every turn judged,
		// so that no work is left over to go uncounted or to slow the other server.
		write := func(rates *series, address string, finish func() error) func() error {
			return func() error {
				started := time.Now()
				result, err := s.writeJob(address, token, c.kind, c.clients, c.batch).Run()
				err = errors.Join(err, finish())
				*rates = append(*rates, float64(result.Requests*c.batch)/time.Since(started).Seconds())
				return err
			}
		}
		err = d.fill(busyAgents, 4000) // Keys are made once for each agent, and are not what is measured.
		if err == nil {
			err = s.long.alternate(write(&ours, d.Address, d.sync), write(&theirs, sql.Address, func() error { return nil }))
		}
		if err := errors.Join(err, d.Stop(), sql.Stop()); err != nil {
			return err
		}
		s.report.compare(c.work, "events/s", ours, rival{"sql", theirs, c.target})
	}
	return nil
}
