package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

// An Error is an answer that refuses a request. A handler returns one, or any
// error of packages ledger, event and score, which [Explain] turns into one.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
	Index   *int   `json:"index,omitzero"`
	Field   string `json:"field,omitzero"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an [Error].
func Errorf(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

// BadRequest refuses a malformed request.
func BadRequest(format string, args ...any) *Error {
	return Errorf(http.StatusBadRequest, "malformed", format, args...)
}

// Forbidden refuses what the token's role or agent does not allow.
func Forbidden(format string, args ...any) *Error {
	return Errorf(http.StatusForbidden, "forbidden", format, args...)
}

// NotFound says that something other than an agent does not exist.
func NotFound(format string, args ...any) *Error {
	return Errorf(http.StatusNotFound, "not_found", format, args...)
}

// TooLarge refuses a request that is past a limit.
func TooLarge(format string, args ...any) *Error {
	return Errorf(http.StatusRequestEntityTooLarge, "too_large", format, args...)
}

// Unavailable reports a fault that may pass.
func Unavailable(format string, args ...any) *Error {
	return Errorf(http.StatusServiceUnavailable, "unavailable", format, args...)
}

// Explain returns what to tell the caller about err. What it does not know
// is a 500 that gives nothing away.
func Explain(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if refusal, ok := errors.AsType[*event.Error](err); ok {
		e := &Error{Status: statusOf(refusal.Code), Code: string(refusal.Code), Message: refusal.Message, Field: refusal.Field}
		if refusal.Index >= 0 {
			e.Index = &refusal.Index
		}
		return e
	}
	switch {
	case errors.Is(err, score.ErrBadCursor), errors.Is(err, score.ErrNotComparable):
		return BadRequest("%v", err)
	case errors.Is(err, incident.ErrUnknown):
		return NotFound("%v", err)
	case errors.Is(err, ledger.ErrDamaged):
		return Errorf(http.StatusInternalServerError, "damaged", "%v", err)
	case errors.Is(err, ledger.ErrErased):
		return Errorf(http.StatusGone, string(event.CodeErased), "this agent was erased")
	case errors.Is(err, ledger.ErrNotFound):
		return Errorf(http.StatusNotFound, "unknown_agent", "there is no such agent; an agent exists from its first event")
	case errors.Is(err, ledger.ErrUnavailable):
		return Unavailable("%v", err)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return Unavailable("the request was cut short by a shutdown or a time limit")
	}
	return Errorf(http.StatusInternalServerError, "internal", "the request failed; the daemon's log says why")
}

func statusOf(code event.Code) int {
	switch code {
	case event.CodeMalformed:
		return http.StatusBadRequest
	case event.CodeForbidden:
		return http.StatusForbidden
	case event.CodeConflict:
		return http.StatusConflict
	case event.CodeErased:
		return http.StatusGone
	case event.CodeTooLarge:
		return http.StatusRequestEntityTooLarge
	}
	return http.StatusUnprocessableEntity
}
