package web

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"math"
	"time"

	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/stat"
)

const (
	defaultHistoryDays = 90
	maxHistoryDays     = 1000
)

// SendHistory answers with the page of an agent's days that the request asks for.
func SendHistory(c *Call, now time.Time, history func(ctx context.Context, agent string, until time.Time, n int) ([]score.Day, error)) error {
	at, atErr := c.Time("at", now)
	until, cursorErr := score.ParseCursor(c.Query("cursor"), score.Cursor{Time: at})
	limit, limitErr := c.Int("limit", defaultHistoryDays, 1, maxHistoryDays)
	if err := errors.Join(atErr, cursorErr, limitErr); err != nil {
		return err
	}
	days, err := history(c.Context, c.Agent, until.Time, limit+1)
	if err != nil {
		return err
	}
	page := score.Page[score.Day]{Items: days}
	if len(days) > limit {
		page.Items, page.Next = days[:limit], score.Cursor{Time: days[limit].At}.Next()
	}
	return c.JSON(page)
}

// SendComparison answers with the comparison that the request asks for.
func SendComparison(c *Call, now time.Time, compare func(ctx context.Context, dim string, at time.Time) (stat.Comparison, error)) error {
	at, atErr := c.Time("at", now)
	by, byErr := score.SettingOf(c.Query("by"))
	if err := cmp.Or(atErr, byErr); err != nil {
		return err
	}
	comparison, err := compare(c.Context, cmp.Or(c.Query("dim"), "accuracy"), at)
	if by != "" {
		comparison.Groups = append([]stat.Group{}, comparison.BySetting[by]...)
	}
	return c.Answer(comparison, err)
}

// PageQuery reads which turns or evidence a request asks for.
func PageQuery(c *Call) (score.Query, error) {
	q := score.Query{Cursor: c.Query("cursor"), TurnID: c.Query("turn_id"), TraceID: c.Query("trace_id"), Dim: c.Query("dim")}
	var errs [6]error
	q.Limit, errs[0] = c.Int("limit", score.DefaultPageSize, 1, score.MaxPageSize)
	q.From, errs[1] = c.Time("from", time.Time{})
	q.To, errs[2] = c.Time("to", time.Time{})
	q.Violations, errs[3] = c.Bool("violations")
	q.Labels, errs[4] = c.Bool("labels")
	q.Unread, errs[5] = c.Bool("unread")
	return q, errors.Join(errs[:]...)
}

// ReadList reads a list that is ordered by id: all of it or, if the request has a limit or a cursor, one page.
// next is the cursor of the page that follows, and empty if none does.
func ReadList[T any](c *Call, read func(ctx context.Context, after string, limit int) ([]T, error), idOf func(T) string) (items []T, next string, _ error) {
	after, err := base64.RawURLEncoding.DecodeString(c.Query("cursor"))
	if err != nil {
		return nil, "", score.ErrBadCursor
	}
	usual := score.DefaultPageSize
	if len(after) == 0 {
		usual = math.MaxInt32
	}
	limit, err := c.Int("limit", usual, 1, score.MaxPageSize)
	if err != nil {
		return nil, "", err
	}
	items, err = read(c.Context, string(after), limit+1)
	if len(items) > limit {
		items, next = items[:limit], base64.RawURLEncoding.EncodeToString([]byte(idOf(items[limit-1])))
	}
	return items, next, err
}
