package score

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// Limits on a page.
const (
	DefaultPageSize = 50
	MaxPageSize     = 1000
	maxPageText     = 8 << 20
)

// ErrBadCursor means that a [Query]'s cursor is not the Next of any page.
var ErrBadCursor = errors.New("the cursor is not one that this list gave")

// A Query chooses turns or evidence. Its zero value is the first page of all.
type Query struct {
	Limit    int
	Cursor   string    // the previous page's Next
	From, To time.Time // bounds on the event's own time: from From, and before To
	At       time.Time // the moment at which to list what had happened; zero is now
	TurnID   string
	TraceID  string
	// Violations keeps the turns that stand as violations, or the evidence that marks down.
	Violations bool
	// Unread keeps the turns that a judge gave up on, and that wait for a reviewer.
	Unread bool
	// Chats keeps the chat turns that are not retracted.
	Chats bool
	// For evidence only: Dim keeps one dimension's, and Labels adds the reviewers' labels.
	Dim    string
	Labels bool
	// ByTurn orders and bounds evidence by its [Evidence.TurnTime], as scores count it, and not by its own.
	ByTurn bool
}

// A Page is part of a list, newest first.
type Page[T any] struct {
	Items []T     `json:"items"`
	Next  *string `json:"next"` // nil on the last page
}

// Full reports whether a page with so many items and bytes of text takes no more.
func (q Query) Full(items, text int) bool { return items == q.Size() || text > maxPageText }

// Size returns the most items that a page holds.
func (q Query) Size() int { return min(cmp.Or(max(q.Limit, 0), DefaultPageSize), MaxPageSize) }

// A Cursor is a place in any list, at a sidecar or at the fleet. Lists are ordered by time and then by seq.
type Cursor struct {
	Time time.Time
	Seq  uint64
}

// Next returns c as a [Page]'s Next.
func (c Cursor) Next() *string { return new(fmt.Sprintf("%d.%d", c.Time.UnixNano(), c.Seq)) }

// ParseCursor reads a [Page]'s Next. For the empty one, it returns first.
func ParseCursor(next string, first Cursor) (Cursor, error) {
	if next == "" {
		return first, nil
	}
	var nanos, seq int64
	_, err := fmt.Sscanf(next, "%d.%d", &nanos, &seq)
	c := Cursor{Time: time.Unix(0, nanos).UTC(), Seq: uint64(seq)}
	if err != nil || nanos < 0 || c.Time.Year() > 2200 || *c.Next() != next {
		return Cursor{}, ErrBadCursor
	}
	return c, nil
}
