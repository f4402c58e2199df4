package web

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fasthttp"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/ledger/charset"
)

// ContentJSON is the content type of every answer that does not set another.
const ContentJSON = "application/json"

// A Call is one request that has passed its route's checks.
// It and its Body are reused once the handler returns.
type Call struct {
	HTTP *fasthttp.RequestCtx
	// Context ends when a shutdown stops waiting for requests.
	Context context.Context
	Grant   *auth.Grant // nil on a public route
	// Agent is the path's {id}, which the grant covers. On a hot route it aliases the request.
	Agent string
	// Body is the request's body, decompressed, if the route has a MaxBody.
	Body []byte

	admitted bool // it waited for its turn, so it was not answered from memory
}

// alias returns b as a string that is good only as long as b is.
func alias(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Peek returns a query parameter without copying it. It must not outlive the handler.
func (c *Call) Peek(name string) string { return alias(c.HTTP.QueryArgs().Peek(name)) }

// Query returns a query parameter, or "".
func (c *Call) Query(name string) string { return strings.Clone(c.Peek(name)) }

// Bool returns a query parameter that is true or false. It is false if absent.
func (c *Call) Bool(name string) (bool, error) {
	if c.Peek(name) == "" {
		return false, nil
	}
	value, err := strconv.ParseBool(c.Peek(name))
	if err != nil {
		return false, BadRequest("%s must be true or false", name)
	}
	return value, nil
}

// Int returns a query parameter from least to most, or the fallback if it is absent.
func (c *Call) Int(name string, fallback, least, most int) (int, error) {
	if c.Peek(name) == "" {
		return fallback, nil
	}
	value, err := strconv.Atoi(c.Peek(name))
	if err != nil || value < least || value > most {
		return 0, BadRequest("%s must be a whole number from %d to %d", name, least, most)
	}
	return value, nil
}

// Time returns a query parameter in RFC 3339, or the fallback if it is absent.
func (c *Call) Time(name string, fallback time.Time) (time.Time, error) {
	if c.Peek(name) == "" {
		return fallback, nil
	}
	// The + of an offset that was not escaped arrives as a space.
	t, err := time.Parse(time.RFC3339, strings.Replace(c.Query(name), " ", "+", 1))
	if err != nil || t.Year() < 1971 || t.Year() > 2200 {
		return t, BadRequest("%s must be an RFC 3339 time from 1971 to 2200, such as 2026-05-11T10:00:00Z", name)
	}
	return t.UTC(), nil
}

// Decode reads the body as JSON into v, and refuses fields that v lacks.
func (c *Call) Decode(v any) error {
	if err := json.Unmarshal(c.Body, v, json.RejectUnknownMembers(true)); err != nil {
		return BadRequest("the body is not the JSON that this route takes: %v", err)
	}
	return nil
}

// DecodeText is [Call.Decode] for a body of people's words. As in an event,
// half an emoji becomes U+FFFD.
func (c *Call) DecodeText(v any) error {
	body := charset.Decode(c.Body)
	if !utf8.Valid(body) {
		return BadRequest("the body is not valid UTF-8")
	}
	if err := json.Unmarshal(body, v, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true)); err != nil {
		return BadRequest("the body is not the JSON that this route takes: %v", err)
	}
	return nil
}

// Marshal encodes an answer. Equal values give equal bytes.
func Marshal(v any) ([]byte, error) {
	return json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
}

// JSON answers 200 with v.
func (c *Call) JSON(v any) error {
	body, err := Marshal(v)
	if err == nil {
		c.Send(ContentJSON, body)
	}
	return err
}

// Answer is [Call.JSON] unless there is an error, which it returns.
func (c *Call) Answer(v any, err error) error {
	if err != nil {
		return err
	}
	return c.JSON(v)
}

// Send answers with a body that will not change while it is being sent.
func (c *Call) Send(contentType string, body []byte) {
	c.HTTP.SetContentType(contentType)
	c.HTTP.Response.SetBodyRaw(body)
}

var okBody = []byte(`{"status":"ok"}`)

// SendOK answers that all is well.
func SendOK(c *Call) error {
	c.Send(ContentJSON, okBody)
	return nil
}

// SendTagged is [Call.Send] with an ETag, or 304 if the caller has that one.
func (c *Call) SendTagged(contentType string, body []byte, etag string) {
	c.HTTP.Response.Header.SetCanonical([]byte("ETag"), []byte(etag))
	if known := alias(c.HTTP.Request.Header.Peek("If-None-Match")); known == "*" || strings.Contains(known, etag) {
		c.HTTP.SetStatusCode(http.StatusNotModified)
		return
	}
	c.Send(contentType, body)
}

// ETag returns the entity tag of a body, with its quotes.
func ETag(body []byte) string {
	return `"` + hex.EncodeToString(binary.BigEndian.AppendUint64(nil, xxhash.Sum64(body))) + `"`
}

// Fail answers with an error.
func Fail(ctx *fasthttp.RequestCtx, e *Error) {
	body, _ := Marshal(struct { // Strings and numbers always encode.
		Error *Error `json:"error"`
	}{e})
	ctx.SetStatusCode(e.Status)
	ctx.SetContentType(ContentJSON)
	ctx.Response.SetBodyRaw(body)
	switch e.Status {
	case http.StatusUnauthorized:
		ctx.Response.Header.Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		ctx.Response.Header.Set("Retry-After", "2")
	}
}

func cutPrefixFold(b []byte, prefix string) ([]byte, bool) {
	if len(b) < len(prefix) || !strings.EqualFold(alias(b[:len(prefix)]), prefix) {
		return nil, false
	}
	return bytes.TrimSpace(b[len(prefix):]), true
}
