package model

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/backoff"
	"github.com/teachclaw/substrate/score/judge"
)

// hiddenStatus returns the status that a 200 with this body should have had.
func hiddenStatus(body []byte) int {
	var envelope struct {
		Error   jsontext.Value `json:"error"`
		MiniMax struct {
			Code int `json:"status_code"`
		} `json:"base_resp"`
	}
	if json.Unmarshal(body, &envelope) != nil {
		return http.StatusOK // It is reported when it is read as a completion.
	}
	r := refusal{body: envelope.Error}
	if r.mentions(filterWords...) {
		return http.StatusBadRequest
	}
	switch envelope.MiniMax.Code {
	case 0:
		if envelope.Error.Kind() != '{' && len(envelope.Error) <= len("false") {
			return http.StatusOK
		}
	case 1002, 1039:
		return http.StatusTooManyRequests
	case 1004, 2049:
		return http.StatusUnauthorized
	case 1008:
		return http.StatusPaymentRequired
	case 1026, 1027: // sensitive input, sensitive output
		return http.StatusUnavailableForLegalReasons
	case 2013: // a bad parameter
		return http.StatusBadRequest
	}
	return http.StatusBadGateway
}

// A refusal is an answer other than 200. Its body is for looking into, never for showing.
type refusal struct {
	status int
	body   []byte
}

func (r *refusal) aboutRequest() bool {
	return r.status == http.StatusBadRequest || r.status == http.StatusRequestEntityTooLarge || r.status == http.StatusUnprocessableEntity
}

// What providers say of an unpaid account, a filtered turn, and one that is too long. Many say all three with a 400.
// A refusal in other words waits too, and is given up only if other turns pass.
var (
	unpaidWords  = []string{"arrearage", "overdue", "credit balance", "insufficient balance", "insufficient_quota", "欠费", "余额不足"}
	filterWords  = []string{"data_inspection_failed", "datainspectionfailed", "content_filter", "content_policy", "content exists risk", "敏感"}
	tooLongWords = []string{"context_length_exceeded", "maximum context length", "range of input length", "prompt is too long"}
)

// mentions reports whether the body holds one of some words, which are in lower case.
func (r *refusal) mentions(words ...string) bool {
	body := strings.ToLower(string(r.body))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(body, word) })
}

func (r *refusal) isUnpaid() bool {
	return r.status == http.StatusPaymentRequired || r.mentions(unpaidWords...)
}

func (r *refusal) isFiltered() bool {
	return r.status == http.StatusUnavailableForLegalReasons || r.aboutRequest() && r.mentions(filterWords...)
}

func (r *refusal) isTooLong() bool {
	return r.status == http.StatusRequestEntityTooLarge || r.aboutRequest() && r.mentions(tooLongWords...)
}

func (r *refusal) mayBeAboutFormat() bool {
	unexplained := r.aboutRequest() && !r.isUnpaid() && !r.isFiltered() && !r.isTooLong()
	return unexplained || r.mentions("response_format", "json_schema", "json_object")
}

var errFiltered = fmt.Errorf("%w: the endpoint's content filter stopped it", judge.ErrNoVerdict)

// explain marks the errors that are about the turn, or about the rate of requests.
func explain(err error) error {
	_, throttled := errors.AsType[backoff.Throttled](err)
	r, refused := errors.AsType[*refusal](err)
	switch {
	case throttled, refused && r.status == http.StatusTooManyRequests:
		return fmt.Errorf("%w: %w", judge.ErrBusy, err)
	case !refused || r.isUnpaid():
		return err
	case r.isFiltered():
		return errFiltered
	case r.isTooLong():
		return fmt.Errorf("%w: the turn is too long for the model", judge.ErrNoVerdict)
	}
	return err
}

func (r *refusal) Error() string {
	hint := ""
	switch {
	case r.isUnpaid():
		hint = "; the account seems to be unpaid"
	case r.mentions("enable_thinking"):
		hint = "; set enable_thinking to false in the extra_body"
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		hint = "; check the API key"
	case r.status == http.StatusNotFound, r.status < http.StatusBadRequest:
		hint = "; check the URL and the model"
	}
	return fmt.Sprintf("the endpoint answered %d %s%s", r.status, http.StatusText(r.status), hint)
}
