package source

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/intake/otlp"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
)

// Langfuse is the scores of a Langfuse project, through version 3 of its API.
//
// That API cannot list what has changed, so a pull asks for all the scores of
// traces that the ledger has, and makes the evidence match. A score therefore
// waits for its trace, and other sidecars' scores are never fetched.
type Langfuse struct {
	URL       string `yaml:"url"`
	PublicKey Secret `yaml:"public_key"`
	SecretKey Secret `yaml:"secret_key"`
	// Environment limits the scores to those of one environment.
	Environment string `yaml:"environment"`
	// Lookback is how long after its arrival a trace is still asked about. The default is 14 days.
	Lookback time.Duration `yaml:"lookback"`
	// MaxRequests is after how many requests a pull starts on no more traces. The default is 20.
	MaxRequests int `yaml:"max_requests"`
}

const (
	tracesPerRequest = 50 // keeps the address under 2 KiB
	// youth is the age up to which a trace is likely to get more scores.
	youth = 3 * time.Hour
)

type langfuse struct {
	Langfuse
	rules   []intake.ScoreRule
	address *url.URL
	server  *remote.Client
	// young and old are where the rounds over traces already asked about go on.
	young, old uint64

	// The rest lasts for one pull.
	header   http.Header
	book     *intake.Scorebook
	requests int
}

func (c *Langfuse) open(rules []intake.ScoreRule) (driver, error) {
	address, err := parseAddress(c.URL)
	switch {
	case err != nil:
		return nil, err
	case c.PublicKey == Secret{}, c.SecretKey == Secret{}:
		return nil, errors.New("public_key and secret_key are required")
	case len(rules) == 0:
		return nil, errors.New("it needs rules under traces.scores, to say which scores to pull and what they mean")
	case c.Lookback < 0, c.MaxRequests < 0:
		return nil, errors.New("lookback and max_requests cannot be negative")
	}
	f := &langfuse{Langfuse: *c, rules: rules, address: address.JoinPath("api/public/v3/scores"), server: newServer()}
	f.Lookback, f.MaxRequests = cmp.Or(c.Lookback, 14*24*time.Hour), cmp.Or(c.MaxRequests, 20)
	return f, nil
}

func (f *langfuse) dimensions() (dims []string) {
	for _, rule := range f.rules {
		dims = append(dims, rule.Dimension())
	}
	return dims
}

func (f *langfuse) pull(ctx context.Context, r *run) error {
	defer f.server.CloseIdle()
	public, err := r.secret(f.PublicKey)
	if err != nil {
		return err
	}
	secret, err := r.secret(f.SecretKey)
	if err != nil {
		return err
	}
	f.header = http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(public+":"+secret))}}
	if r.trial() {
		return f.try(ctx, r)
	}
	f.book, f.requests = intake.NewScorebook(r.ledger, r.record, f.rules), 0

	var state struct {
		Asked uint64 `json:"asked,omitzero"` // every trace before this seq has been asked about
	}
	c, err := r.cursor("", f.URL, &state)
	if err != nil {
		return err
	}
	oldest, err := firstSince(ctx, r.ledger, r.now().Add(-f.Lookback))
	if err != nil {
		return err
	}
	young, err := firstSince(ctx, r.ledger, r.now().Add(-min(youth, f.Lookback)))
	if err != nil {
		return err
	}
	// New traces come first, then young ones, and each kind leaves requests for the next.
	asked := max(state.Asked, oldest)
	young = min(young, asked)
	next, _, err := f.sweep(ctx, r, asked, r.ledger.Size(), (f.MaxRequests+1)/2)
	if next > asked {
		state.Asked = next
	}
	if err = cmp.Or(err, r.store(ctx, c)); err != nil {
		return err
	}
	if err := f.round(ctx, r, &f.young, young, asked, (f.requests+f.MaxRequests+1)/2); err != nil {
		return err
	}
	return f.round(ctx, r, &f.old, oldest, young, f.MaxRequests)
}

// round goes on through the traces from seq from up to to, and begins again once it has seen them all.
func (f *langfuse) round(ctx context.Context, r *run, at *uint64, from, to uint64, budget int) (err error) {
	start, done := max(*at, from), false
	if *at, done, err = f.sweep(ctx, r, start, to, budget); !done {
		return err
	}
	if asked := *at > start; asked && f.requests >= budget {
		*at = from
		return nil
	}
	*at, _, err = f.sweep(ctx, r, from, min(start, to), budget)
	return err
}

// sweep asks about the traces from seq from up to to, once at least and then while the
// pull is within budget. It returns the seq after the last one asked about, and whether none is left.
func (f *langfuse) sweep(ctx context.Context, r *run, from, to uint64, budget int) (_ uint64, done bool, _ error) {
	for first := true; ; first = false {
		traces, next, err := tracesIn(ctx, r.ledger, from, to)
		if err != nil || len(traces) == 0 || !first && f.requests >= budget {
			return from, err == nil && len(traces) == 0, err
		}
		if err := f.reconcile(ctx, r, traces); err != nil {
			return from, false, err
		}
		from = next
	}
}

// reconcile records the traces' new and edited scores.
func (f *langfuse) reconcile(ctx context.Context, r *run, traces []trace) error {
	var ids []string
	for _, t := range traces {
		ids = append(ids, t.id)
	}
	var scores []intake.Score
	const maxPages = tracesPerRequest * intake.MaxScoresPerTurn / 100
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		if pages == maxPages {
			return fmt.Errorf("the scores of %d traces run to more than %d pages", len(traces), maxPages)
		}
		page, err := f.page(ctx, ids, cursor)
		if err != nil {
			return err
		}
		scores, cursor = append(scores, page.scores(r)...), page.Meta.Cursor
	}
	slices.Reverse(scores) // Of doubles, the older gives the reason.
	for _, t := range traces {
		for _, s := range scores {
			if s.TraceID != t.id || !f.wants(s.Name) {
				continue
			}
			turnID, err := otlp.TurnOfScore(r.ledger, t.agent, &s)
			if err != nil {
				return unlessErased(err)
			}
			changed, err := f.book.Put(ctx, r.writer(), t.agent, turnID, &s)
			switch _, refused := errors.AsType[*event.Error](err); {
			case refused:
				r.bad(t.agent, s.ID, err)
			case err != nil:
				return unlessErased(err)
			case changed:
				r.counts.Accepted++
			default:
				r.counts.Duplicates++
			}
		}
	}
	return nil
}

// unlessErased lets a pull go on past an agent that was erased during it. The next round sees to the other traces.
func unlessErased(err error) error {
	if errors.Is(err, ledger.ErrErased) {
		return nil
	}
	return err
}

func (f *langfuse) wants(name string) bool {
	return slices.ContainsFunc(f.rules, func(r intake.ScoreRule) bool { return r.Name == name })
}

// try holds the newest page of scores against the rules.
func (f *langfuse) try(ctx context.Context, r *run) error {
	page, err := f.page(ctx, nil, "")
	if err != nil {
		return err
	}
	for _, s := range page.scores(r) {
		s.TraceID = cmp.Or(s.TraceID, s.ID) // A pull would not ask for a score of no trace, so that is no fault.
		if err := s.Check(f.rules, r.now()); err != nil {
			r.bad("", s.ID, err)
		} else {
			r.counts.Accepted++
		}
	}
	return nil
}

type scoresPage struct {
	Data *[]jsontext.Value `json:"data"`
	Meta struct {
		Cursor string `json:"cursor"`
	} `json:"meta"`
}

func (f *langfuse) page(ctx context.Context, traceIDs []string, cursor string) (page scoresPage, err error) {
	var names []string
	for _, rule := range f.rules {
		names = append(names, rule.Name)
	}
	query := url.Values{}
	for name, value := range map[string]string{
		"limit": "100", "fields": "details,subject", "name": strings.Join(names, ","),
		"traceId": strings.Join(traceIDs, ","), "environment": f.Environment, "cursor": cursor,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	address := *f.address
	address.RawQuery = query.Encode()
	f.requests++
	body, err := get(ctx, f.server, &address, f.header)
	if err == nil && (json.Unmarshal(body, &page, intake.Lenient) != nil || page.Data == nil) {
		err = errors.New("the answer is not a page of scores; the server must be Langfuse 3.179 or later")
	}
	return page, err
}

func (p *scoresPage) scores(r *run) (scores []intake.Score) {
	for _, raw := range *p.Data {
		r.rows++
		row := intake.ParseObject(raw)
		var s intake.Score
		if json.Unmarshal(raw, &s, intake.Lenient) != nil {
			r.bad("", r.place(row.Text("id")), errors.New("the row is not in the form of a score"))
			continue
		}
		switch row.Text("subject.kind") {
		case "trace":
			s.TraceID = row.Text("subject.id")
		case "observation":
			s.TraceID, s.ObservationID = row.Text("subject.traceId"), row.Text("subject.id")
		}
		scores = append(scores, s)
	}
	return scores
}
