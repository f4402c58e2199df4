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
	// Overlap moves a cursor that is a time back, so that recent rows are read again. The default is 10 minutes.
	Overlap *time.Duration `yaml:"overlap"`
	Mapping `yaml:",inline"`
}

type postgres struct {
	Postgres
	*mapper
}

// A place is how far a query has been read.
//
// A row can appear behind others with a greater cursor: it commits late, or its number comes from
// a block that a sequence's cache handed out earlier. So a pull first has the server tally the rows
// up to some earlier values, and reads on from the last one whose tally has not changed.
type place struct {
	Marks []mark `json:"marks,omitempty"` // ascending
	// Unfinished says that the rows from Resume on are tallied in Marks, but not yet read.
	Unfinished bool   `json:"unfinished,omitzero"`
	Resume     string `json:"resume,omitzero"`
}

// A mark is a value of the cursor, and a checksum of the values up to and including it.
type mark struct {
	Value string `json:"value"`
	Tally string `json:"tally"`
}

const maxMarks = 16

// begin starts a pass, given the marks as they now are and then the newest value's.
func (at *place) begin(now []mark) {
	at.Unfinished, at.Resume = true, ""
	for i, old := range at.Marks {
		if old != now[i] {
			break
		}
		at.Resume = old.Value
	}
	// The newest adds nothing if it is no further on.
	if newest := len(now) - 1; now[newest].Value == "" || newest > 0 && now[newest].Tally == now[newest-1].Tally {
		now = now[:newest]
	}
	if len(now) > maxMarks { // Late rows are seldom far behind, so old marks are thinned out.
		for i := maxMarks / 2; i > 0; i -= 2 {
			now = slices.Delete(now, i-1, i)
		}
	}
	at.Marks = now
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
	if !at.Unfinished && !r.trial() {
		now, err := p.tally(ctx, conn, agent, at.Marks)
		if err != nil {
			return err
		}
		at.begin(now)
		at.Resume = p.rewind(at.Resume, p.Overlap)
	}
	err = p.each(ctx, conn, agent, at.Resume, r.trial(), func(raw jsontext.Value) error {
		row, _ := r.take(p.mapper, raw, agent)
		at.Resume = cmp.Or(row.Text(p.Cursor), at.Resume)
		if !r.full() {
			return nil
		}
		return r.store(ctx, c)
	})
	if err != nil {
		r.pending, r.pendingBytes = nil, 0
		return err
	}
	at.Unfinished, at.Resume = false, ""
	return r.store(ctx, c)
}

// subquery returns the team's query as a table, its cursor's column, and its parameters.
// They are text, whose types the server infers.
func (p *postgres) subquery(agent string) (table, column string, parameters [][]byte) {
	query := strings.NewReplacer("'{agent}'", "$1", agentPlaceholder, "$1").Replace(strings.TrimRight(p.Query, "; \t\r\n"))
	if agent != "" {
		parameters = append(parameters, []byte(agent))
	}
	return "(\n" + query + "\n) AS substrate_row", "substrate_row." + pgx.Identifier{p.Cursor}.Sanitize(), parameters
}

// tally returns the marks as they now are, and then one for the greatest value.
func (p *postgres) tally(ctx context.Context, conn *pgx.Conn, agent string, marks []mark) ([]mark, error) {
	table, column, parameters := p.subquery(agent)
	const sum = "sum(hashtextextended(v::text, 0)::numeric)"
	var sums []string
	for _, m := range marks {
		parameters = append(parameters, []byte(m.Value))
		sums = append(sums, fmt.Sprintf("%s FILTER (WHERE v <= $%d)", sum, len(parameters)))
	}
	query := fmt.Sprintf(`WITH substrate_values AS (SELECT %[1]s AS v FROM %[2]s WHERE %[1]s IS NOT NULL)
		SELECT %[3]s, (SELECT to_json(v) #>> '{}' FROM substrate_values ORDER BY v DESC LIMIT 1) FROM substrate_values`,
		column, table, strings.Join(append(sums, sum), ", "))
	now := append(slices.Clone(marks), mark{})
	return now, readOnly(ctx, conn, query, parameters, func(cells [][]byte) error {
		for i := range now {
			now[i].Tally = string(cells[i])
		}
		now[len(marks)].Value = string(cells[len(now)])
		return nil
	})
}

// each visits the query's rows from a value of the cursor on, in its order.
// The server makes JSON of them, so they map as a feed's do.
func (p *postgres) each(ctx context.Context, conn *pgx.Conn, agent, from string, trial bool, visit func(jsontext.Value) error) error {
	table, column, parameters := p.subquery(agent)
	query := "SELECT to_json(substrate_row.*) FROM " + table
	if from != "" {
		parameters = append(parameters, []byte(from))
		query += fmt.Sprintf(" WHERE %[1]s >= $%[2]d OR %[1]s IS NULL", column, len(parameters))
	}
	query += " ORDER BY " + column
	if trial {
		query += " LIMIT 100"
	}
	return readOnly(ctx, conn, query, parameters, func(cells [][]byte) error { return visit(cells[0]) })
}

func readOnly(ctx context.Context, conn *pgx.Conn, query string, parameters [][]byte, visit func(cells [][]byte) error) error {
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{AccessMode: pgx.ReadOnly}, func(pgx.Tx) (err error) {
		rows := conn.PgConn().ExecParams(ctx, query, parameters, nil, nil, nil)
		for err == nil && rows.NextRow() {
			err = visit(rows.Values())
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
