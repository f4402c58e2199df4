package event

import "time"

// KindUnread is the kind of record whose facts are an [Unread].
const KindUnread = "judge_unread"

// Unread records that a judge gave up on a turn, so that a person must read it.
type Unread struct {
	TurnID string    `json:"turn_id"`
	Time   time.Time `json:"time"` // the turn's
	Source string    `json:"source"`
	Cause  string    `json:"cause"` // it holds no word of the turn or of the judge's answer
}
