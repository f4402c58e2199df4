package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/teachclaw/substrate/api/intake"
)

// Postgres is a query on a PostgreSQL server, version 13 or later.
type Postgres struct {
	// DSN is the connection string.
	DSN Secret `yaml:"dsn"`
	// Query is one SELECT. Any {agent} in it is bound as a parameter.
	Query string `yaml:"query"`
	// Cursor is the column of the result that grows with each new row: a serial number or a time.
	Cursor string `yaml:"cursor"`
	// Overlap moves a cursor that is a time back, for times that a program
	// chose before its transaction began. The default is 10 minutes.
	Overlap *time.Duration `yaml:"overlap"`
	Mapping `yaml:",inline"`
}

type postgres struct {
	Postgres
	*mapper
}

// A place is how far a query has been read.
//
// A row may commit after rows with a greater cursor, but only from a transaction
// that was open when those were read. So the greatest value seen is first Pending,
// and becomes Settled by a whole pass that begins after those transactions have ended.
type place struct {
	Settled string   `json:"settled,omitzero"` // passes begin here
	Pending string   `json:"pending,omitzero"`
	Open    *horizon `json:"open,omitzero"`   // what Pending waits for; nil once that has ended
	Resume  string   `json:"resume,omitzero"` // how far an unfinished pass has come
}

// A horizon names the transactions that were open at one moment. Virtual ids
// cover those that have not written yet, and real ids those of a replica's primary.
type horizon struct {
	Oldest  int64    `json:"oldest"`
	Next    int64    `json:"next"`
	Virtual []string `json:"virtual,omitempty"`
}

const horizonQuery = `
	SELECT pg_snapshot_xmin(s)::text::bigint, pg_snapshot_xmax(s)::text::bigint, ARRAY(
		SELECT l.virtualxid FROM pg_locks l JOIN pg_stat_activity a USING (pid)
		WHERE l.locktype = 'virtualxid' AND l.granted AND pid <> pg_backend_pid()
			AND a.datname = current_database() AND a.usesysid IS NOT NULL)
	FROM pg_current_snapshot() s`

func readHorizon(ctx context.Context, conn *pgx.Conn) (*horizon, error) {
	h := new(horizon)
	return h, conn.QueryRow(ctx, horizonQuery).Scan(&h.Oldest, &h.Next, &h.Virtual)
}

// endedBy reports whether all of h's transactions had ended at a later horizon.
func (h *horizon) endedBy(now *horizon) bool {
	restored := now.Next < h.Next
	return (now.Oldest >= h.Next || restored) && !slices.ContainsFunc(h.Virtual, func(id string) bool { return slices.Contains(now.Virtual, id) })
}

func (p *Postgres) open([]intake.ScoreRule) (driver, error) {
	switch {
	case p.DSN == Secret{}, strings.TrimSpace(p.Query) == "", p.Cursor == "":
		return nil, errors.New("dsn, query and cursor are required")
	case p.Overlap != nil && *p.Overlap < 0:
		return nil, errors.New("overlap is negative")
	}
	m, err := p.Mapping.open()
	return &postgres{*p, m}, err
}

// pull holds its connection no longer than it runs, since hundreds of sidecars share the server.
func (p *postgres) pull(ctx context.Context, r *run) error {
	dsn, err := r.secret(p.DSN)
	if err != nil {
		return err
	}
	config, err := pgx.ParseConfig(dsn)
	if err != nil { // The message would repeat the string.
		return errors.New("dsn is not a PostgreSQL connection string, or names a file that cannot be read")
	}
	r.hide(config.Password)
	config.DefaultQueryExecMode = pgx.QueryExecModeExec // No prepared statements, for PgBouncer.
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return r.eachAgent(ctx, p.Query, func(agent string) error { return withoutData(p.walk(ctx, r, conn, agent), agent) })
}

func (p *postgres) walk(ctx context.Context, r *run, conn *pgx.Conn, agent string) error {
	var at place
	c, err := r.cursor(agent, []any{p.Query, p.Cursor, p.Postgres.Mapping}, &at)
	if err != nil {
		return err
	}
	if at.Open != nil && at.Resume == "" {
		now, err := readHorizon(ctx, conn)
		if err != nil {
			return err
		}
		if at.Open.endedBy(now) {
			at.Open = nil
		}
	}
	greatest := cmp.Or(at.Resume, at.Settled)
	err = p.each(ctx, conn, agent, cmp.Or(at.Resume, p.rewind(at.Settled, p.Overlap)), r.trial(), func(row jsontext.Value) error {
		value := r.take(p.mapper, row, agent).Text(p.Cursor)
		if t, isTime := p.moment(value); value == "" || isTime && t.After(r.now()) {
			value = greatest
		}
		// The server sorts the rows, but those of the overlap come before Settled.
		if _, isTime := p.moment(value); isTime {
			value = p.later(greatest, value, r.now())
		}
		if greatest = value; !r.full() {
			return nil
		}
		if greatest != at.Settled {
			at.Resume = greatest
		}
		return r.store(ctx, c)
	})
	if err != nil {
		r.pending, r.pendingBytes = nil, 0
		return err
	}
	if at.Resume = ""; at.Open == nil {
		at.Settled, at.Pending = cmp.Or(at.Pending, at.Settled), ""
		if greatest != at.Settled {
			if at.Open, err = readHorizon(ctx, conn); err != nil {
				return err
			}
			at.Pending = greatest
		}
	}
	return r.store(ctx, c)
}

// each visits the query's rows from a value of the cursor on, in its order.
// The server makes JSON of them, so they map as a feed's do.
func (p *postgres) each(ctx context.Context, conn *pgx.Conn, agent, from string, trial bool, visit func(jsontext.Value) error) error {
	query := strings.NewReplacer("'{agent}'", "$1", agentPlaceholder, "$1").Replace(strings.TrimRight(p.Query, "; \t\r\n"))
	query = "SELECT to_json(substrate_row.*) FROM (\n" + query + "\n) AS substrate_row"
	column := "substrate_row." + pgx.Identifier{p.Cursor}.Sanitize()
	var parameters [][]byte // as text, whose types the server infers
	if agent != "" {
		parameters = append(parameters, []byte(agent))
	}
	if from != "" {
		parameters = append(parameters, []byte(from))
		query += fmt.Sprintf(" WHERE %[1]s >= $%[2]d OR %[1]s IS NULL", column, len(parameters))
	}
	if query += " ORDER BY " + column; trial {
		query += " LIMIT 100"
	}
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(pgx.Tx) (err error) {
		rows := conn.PgConn().ExecParams(ctx, query, parameters, nil, nil, nil)
		for err == nil && rows.NextRow() {
			err = visit(rows.Values()[0])
		}
		_, failure := rows.Close()
		return cmp.Or(err, failure)
	})
}

// withoutData keeps the values that the server quotes in its errors out of ours.
func withoutData(err error, agent string) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
		return err
	case strings.HasPrefix(failure.Code, "22"), strings.HasPrefix(failure.Code, "P0"), len(agent) > 1 && strings.Contains(failure.Message, agent):
		return fmt.Errorf("the query failed on a value (SQLSTATE %s); the server's log says which", failure.Code)
	}
	return fmt.Errorf("the query failed: %s (SQLSTATE %s)", failure.Message, failure.Code)
}
