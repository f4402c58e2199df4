// Package store keeps a fleet in PostgreSQL. It holds nothing in memory, so any
// number of processes can share one database.
//
// Writers lock a log's row first, then its agents, in order, and then their incidents.
package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teachclaw/substrate/ledger/event"
)

const (
	defaultConnections = 10
	connectTimeout     = 5 * time.Second
)

// A Refusal is a request that the fleet's records do not allow. Its message is safe to show.
type Refusal struct {
	Reason  Reason
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// A Reason is the kind of a [Refusal].
type Reason string

// The reasons.
const (
	NotFound         Reason = "not_found"
	Forbidden        Reason = "forbidden"
	nothingToAccept  Reason = "nothing_to_accept"
	nothingToDismiss Reason = "nothing_to_dismiss"
)

func refuse(reason Reason, message string) error { return &Refusal{Reason: reason, Message: message} }

// A Store is a fleet's database.
type Store struct {
	pool *pgxpool.Pool
	now  func() time.Time
	log  *slog.Logger

	keepsNotices bool
}

// Open connects to the database and brings its tables up to date.
func Open(ctx context.Context, url string, now func() time.Time, log *slog.Logger) (*Store, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // Its message could quote the password.
		return nil, errors.New("the database's URL is not valid; write it like postgres://USER:PASSWORD@HOST:5432/DATABASE")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, now: func() time.Time { return now().UTC() }, log: log}
	if err := s.migrate(ctx, migrations); err != nil {
		pool.Close()
		return nil, err
	}
	return s, nil
}

// Close waits for the queries in progress, and disconnects.
func (s *Store) Close() { s.pool.Close() }

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Secret returns the secret that is kept in the database, making one if there is none.
func (s *Store) Secret(ctx context.Context) (secret []byte, err error) {
	err = s.pool.QueryRow(ctx, `
		INSERT INTO fleet_secret (secret) VALUES ($1)
		ON CONFLICT (only_row) DO UPDATE SET secret = fleet_secret.secret RETURNING secret`,
		[]byte(rand.Text()+rand.Text())).Scan(&secret)
	return secret, err
}

// Spend reports whether this is the first use of a sign-in link.
func (s *Store) Spend(ctx context.Context, link string, expires time.Time) (bool, error) {
	tag, err := s.pool.Exec(ctx, `INSERT INTO fleet_spent_links VALUES ($1, $2) ON CONFLICT DO NOTHING`, link, expires)
	return tag.RowsAffected() == 1, err
}

// The timeout frees the locks of a server that hangs or is cut off. Statements
// are planned once for a connection, and a plan made while a table was nearly
// empty would go on reading all of it.
const beginWrite = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SET LOCAL idle_in_transaction_session_timeout = '30s';
	SET LOCAL enable_seqscan = off; SET LOCAL jit = off; SET LOCAL plan_cache_mode = force_generic_plan`

// A change is one transaction. Its writes wait in a batch until it reads or commits.
type change struct {
	ctx    context.Context
	tx     pgx.Tx
	now    time.Time
	queued *pgx.Batch
	raised []raised // logged once they are committed

	keepsNotices bool
}

type raised struct{ origin, kind, message string }

func (s *Store) change(ctx context.Context, do func(*change) error) error {
	c := &change{ctx: ctx, now: s.now(), queued: new(pgx.Batch), keepsNotices: s.keepsNotices}
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{BeginQuery: beginWrite}, func(tx pgx.Tx) error {
		c.tx = tx
		if err := do(c); err != nil {
			return err
		}
		return c.flush()
	})
	if err != nil {
		return err
	}
	for _, a := range c.raised {
		s.log.Warn("alert", "kind", a.kind, "origin", a.origin, "message", a.message)
	}
	return nil
}

func (c *change) exec(sql string, args ...any) *pgx.QueuedQuery { return c.queued.Queue(sql, args...) }

func (c *change) flush() error {
	batch := c.queued
	if batch.Len() == 0 {
		return nil
	}
	c.queued = new(pgx.Batch)
	return c.tx.SendBatch(c.ctx, batch).Close()
}

// read sends the waiting writes and a query, and returns its rows, each filled into a T by position.
func read[T any](c *change, sql string, args ...any) (all []T, err error) {
	c.exec(sql, args...).Query(func(rows pgx.Rows) (err error) {
		all, err = pgx.CollectRows(rows, pgx.RowToStructByPos[T])
		return err
	})
	err = c.flush()
	return all, err
}

// query is [read] outside a transaction.
func query[T any](ctx context.Context, s *Store, sql string, args ...any) ([]T, error) {
	rows, _ := s.pool.Query(ctx, sql, args...) // The rows carry its error.
	return pgx.CollectRows(rows, pgx.RowToStructByPos[T])
}

// lockAgents keeps shipments, erasures and moves of these ids apart, whether or not they have rows.
func (c *change) lockAgents(ids ...string) {
	c.exec(`SELECT pg_advisory_xact_lock(key) FROM (
		SELECT DISTINCT hashtextextended(id, 0) AS key FROM unnest($1::text[]) id ORDER BY 1) keys`, ids)
}

func (c *change) journal(action string, by event.Writer, subject, detail string) {
	c.exec(`INSERT INTO fleet_journal (at, action, actor, subject, detail) VALUES ($1, $2, $3, $4, $5)`,
		c.now, action, actor(by), subject, clean(detail))
}

func actor(w event.Writer) string { return clean(fmt.Sprintf("%s:%s", w.Role, w.Name)) }

// uuid is a pseudonym in the form that the driver knows.
type uuid = [16]byte

func hash(text string) []byte {
	sum := sha256.Sum256([]byte(text))
	return sum[:]
}

// clean replaces what PostgreSQL cannot hold in text.
func clean(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// orNull gives NULL for a zero value.
func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func textOrNull(text string) *string { return orNull(clean(text)) }

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

// asJSON encodes what was itself decoded from JSON, which cannot fail.
func asJSON(v any) []byte {
	encoded, _ := json.Marshal(v, json.Deterministic(true))
	return encoded
}
