package model

import (
	"fmt"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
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
	case 1026, 1027, 2013: // sensitive input, sensitive output, a bad parameter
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

func (r *refusal) Error() string {
	hint := ""
	switch {
	case r.status == http.StatusUnauthorized, r.status == http.StatusForbidden:
		hint = "; check the API key"
	case r.status == http.StatusNotFound, r.status < http.StatusBadRequest:
		hint = "; check the URL and the model"
	}
	return fmt.Sprintf("the endpoint answered %d %s%s", r.status, http.StatusText(r.status), hint)
}
