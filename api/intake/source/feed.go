package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/remote"
)

// A Feed is a paged HTTP endpoint that answers with JSON rows.
type Feed struct {
	// URL may hold {agent}, {cursor}, {page} and {offset}.
	URL string `yaml:"url"`
	// Token is sent as a bearer token, or as it is in TokenHeader.
	Token       Secret `yaml:"token"`
	TokenHeader string `yaml:"token_header"`
	// Rows is the path of a page's array. Without it the page is the array.
	Rows string `yaml:"rows"`
	// Next is the path of the next page's token, which {page} takes, or of its address.
	// Without it, {page} counts from 1 until a page is empty.
	Next string `yaml:"next"`
	// Cursor is the path of the rows' time or number whose greatest value {cursor} takes.
	Cursor string `yaml:"cursor"`
	// Overlap moves a cursor that is a time back, for rows that show late. The default is 10 minutes.
	Overlap *time.Duration `yaml:"overlap"`
	Mapping `yaml:",inline"`
}

type feed struct {
	Feed
	*mapper
	server *remote.Client
	// unfinished has, by cursor, the passes that ran out of time. Page tokens
	// expire, so they are not stored.
	unfinished map[string]pass
}

// A pass is one walk over a feed's pages.
type pass struct {
	page     string // a token, an address or a number
	offset   int
	greatest string
}

func (f *Feed) open([]intake.ScoreRule) (driver, error) {
	m, err := f.Mapping.open()
	if err != nil {
		return nil, err
	}
	if _, err := parseAddress(f.URL); err != nil {
		return nil, err
	}
	switch {
	case strings.Contains(expand(f.URL, "", "", pass{}), "{"):
		return nil, errors.New("url may hold only the placeholders {agent}, {cursor}, {page} and {offset}")
	case strings.Contains(f.URL, "{cursor}") != (f.Cursor != ""):
		return nil, errors.New("cursor, and {cursor} in the url, need each other")
	case f.Overlap != nil && *f.Overlap < 0:
		return nil, errors.New("overlap is negative")
	}
	return &feed{Feed: *f, mapper: m, server: newServer(), unfinished: map[string]pass{}}, nil
}

func (f *feed) pull(ctx context.Context, r *run) error {
	defer f.server.CloseIdle()
	header := http.Header{}
	if f.Token != (Secret{}) {
		token, err := r.secret(f.Token)
		if err != nil {
			return err
		}
		if f.TokenHeader == "" {
			token = "Bearer " + token
		}
		header.Set(cmp.Or(f.TokenHeader, "Authorization"), token)
	}
	return r.eachAgent(ctx, f.URL, func(agent string) error { return f.walk(ctx, r, agent, header) })
}

// walk moves the cursor only with the last page, since rows may come in any order.
func (f *feed) walk(ctx context.Context, r *run, agent string, header http.Header) error {
	var state struct {
		Cursor string `json:"cursor,omitzero"`
	}
	c, err := r.cursor(agent, []any{f.URL, f.Rows, f.Cursor, f.Feed.Mapping}, &state)
	if err != nil {
		return err
	}
	state.Cursor = f.later("", state.Cursor, r.now()) // A stored one may be unusable too.
	key, since := intake.Digest(agent), f.rewind(state.Cursor, f.Overlap)
	at, resumed := f.unfinished[key]
	if delete(f.unfinished, key); !resumed {
		at.greatest = state.Cursor
	}
	seen := map[string]bool{}
	for more := true; more; {
		rows, next, err := f.page(ctx, agent, since, at, header)
		if len(rows) > 0 || next != "" {
			page := intake.Digest(rows, next)
			if seen[page] {
				return errors.New("the feed gave the same page twice; check next, {page} and {offset}")
			}
			seen[page] = true
		}
		if err == nil {
			at, more, err = f.takePage(ctx, r, c, agent, rows, next, at)
		}
		if err != nil {
			if _, paused := errors.AsType[*remote.PauseError](err); paused || ctx.Err() != nil {
				f.unfinished[key] = at
			}
			return err
		}
		if r.trial() {
			break
		}
	}
	state.Cursor = at.greatest
	return r.store(ctx, c)
}

// takePage stores a page's rows, but leaves the last page's queued, to go with the cursor.
// It returns where the pass now stands.
func (f *feed) takePage(ctx context.Context, r *run, c *cursor, agent string, rows []jsontext.Value, next string, at pass) (_ pass, more bool, _ error) {
	after := pass{next, at.offset + len(rows), at.greatest}
	if f.Next == "" && len(rows) > 0 && (strings.Contains(f.URL, "{page}") || strings.Contains(f.URL, "{offset}")) {
		number, _ := strconv.Atoi(cmp.Or(at.page, "1"))
		after.page = strconv.Itoa(number + 1)
	}
	for i, raw := range rows {
		row, sound := r.take(f.mapper, raw, agent)
		if sound && f.Cursor != "" {
			after.greatest = f.later(after.greatest, row.Text(f.Cursor), r.now())
		}
		if r.full() || i == len(rows)-1 && after.page != "" {
			if err := r.store(ctx, c); err != nil {
				return at, false, err
			}
		}
	}
	return after, after.page != "", nil
}

func (f *feed) page(ctx context.Context, agent, since string, at pass, header http.Header) (rows []jsontext.Value, next string, err error) {
	if f.Next == "" {
		at.page = cmp.Or(at.page, "1")
	}
	address, err := parseAddress(expand(f.URL, agent, since, at))
	if err != nil {
		return nil, "", err
	}
	if at.page != "" && f.Next != "" && !strings.Contains(f.URL, "{page}") && !strings.Contains(f.URL, "{offset}") {
		link, err := address.Parse(at.page)
		if err != nil || !remote.SameServer(address, link) || !strings.ContainsAny(at.page, "/?") {
			return nil, "", fmt.Errorf("%q is not an address on the same server; if it is a token, put {page} in the url", f.Next)
		}
		address = link
	}
	body, err := get(ctx, f.server, address, header)
	if err != nil {
		return nil, "", err
	}
	list := jsontext.Value(body)
	if !list.IsValid(intake.Lenient) {
		return nil, "", errors.New("the answer is not JSON")
	}
	page := intake.ParseObject(list)
	if f.Rows != "" {
		list = page.At(f.Rows)
	}
	if json.Unmarshal(list, &rows, intake.Lenient) != nil {
		return nil, "", fmt.Errorf("the answer has no array at %q; set rows to its path", f.Rows)
	}
	// Some feeds end with false, and some with an empty page that points at itself.
	if next = page.Text(f.Next); f.Next == "" || next == "false" || len(rows) == 0 && next == at.page {
		next = ""
	}
	return rows, next, nil
}

// expand fills in an address. A query parameter whose placeholder has no value yet is left out.
func expand(template, agent, since string, at pass) string {
	fill := func(text string) string {
		escape := func(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
		return strings.NewReplacer(agentPlaceholder, escape(agent), "{cursor}", escape(since),
			"{page}", escape(at.page), "{offset}", strconv.Itoa(at.offset)).Replace(text)
	}
	path, query, _ := strings.Cut(template, "?")
	parameters := slices.DeleteFunc(strings.Split(query, "&"), func(parameter string) bool {
		return since == "" && strings.Contains(parameter, "{cursor}") || at.page == "" && strings.Contains(parameter, "{page}")
	})
	return strings.TrimSuffix(fill(path+"?"+strings.Join(parameters, "&")), "?")
}
