package api

import (
	"cmp"
	"crypto/rand"
	"errors"
	"mime"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/api/intake/otlp"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

func (s *Server) traceRoutes() []web.Route {
	judges := []auth.Role{auth.Source}
	return []web.Route{
		{Method: post, Path: "/v1/traces", Roles: writers, MaxBody: otlp.MaxBytes, Handle: s.postTraces},
		{Method: post, Path: "/api/public/otel/v1/traces", Roles: writers, Basic: true, MaxBody: otlp.MaxBytes, Handle: s.postTraces},
		{Method: post, Path: "/api/public/scores", Roles: judges, Basic: true, MaxBody: event.MaxEventBytes, Handle: s.postScore},
		{Method: post, Path: "/api/public/ingestion", Roles: judges, Basic: true, MaxBody: maxIngestionBytes, Handle: s.postIngestion},
	}
}

func (s *Server) postTraces(c *web.Call) error {
	mediaType, _, _ := mime.ParseMediaType(string(c.HTTP.Request.Header.ContentType()))
	encoding := otlp.Encoding(mediaType)
	if encoding != otlp.JSON && encoding != otlp.Protobuf {
		return web.Errorf(http.StatusUnsupportedMediaType, "unsupported_media_type", "Content-Type must be %s or %s", otlp.Protobuf, otlp.JSON)
	}
	receipt, err := s.takeTraces(c, encoding)
	if err == nil {
		c.Send(mediaType, receipt.Encode(encoding))
		return nil
	}
	// OTLP refuses protobuf in protobuf. Our own faults keep the usual form, with its log line and Retry-After.
	if refusal := web.Explain(err); encoding == otlp.Protobuf && refusal.Status < http.StatusInternalServerError {
		c.HTTP.SetStatusCode(refusal.Status)
		c.Send(mediaType, otlp.Status(refusal.Message))
		return nil
	}
	return err
}

func (s *Server) takeTraces(c *web.Call, encoding otlp.Encoding) (none otlp.Receipt, _ error) {
	traces, err := otlp.Decode(c.Body, encoding)
	if errors.Is(err, otlp.ErrTooLarge) {
		return none, web.TooLarge("%v", err)
	} else if err != nil {
		return none, web.BadRequest("%v", err)
	}
	return s.service.Intake().Traces(c.Context, otlp.Sender{Writer: c.Grant.Writer("traces"), Agent: c.Grant.Agent}, traces)
}

// takeScore records a score, under the given id and time unless it has its own.
func (s *Server) takeScore(c *web.Call, body []byte, id string, at time.Time) (string, error) {
	var score intake.Score
	if err := decodeLangfuse(body, &score); err != nil {
		return "", err
	}
	score.ID, score.Timestamp = cmp.Or(score.ID, id, rand.Text()), cmp.Or(score.Timestamp, at)
	return score.ID, s.service.Intake().Score(c.Context, otlp.Sender{Writer: c.Grant.Writer("scores"), Agent: c.Grant.Agent}, &score)
}

// decodeLangfuse passes over the members that it does not know, of which the SDKs send many.
func decodeLangfuse(body []byte, v any) error {
	err := json.Unmarshal(body, v, jsontext.AllowInvalidUTF8(true))
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return web.BadRequest("%s has the wrong type or form", cmp.Or(wrong.JSONPointer.LastToken(), "the body"))
	} else if err != nil {
		return web.BadRequest("the body is not valid JSON")
	}
	return nil
}

func (s *Server) postScore(c *web.Call) error {
	id, err := s.takeScore(c, c.Body, "", time.Time{})
	return c.Answer(struct {
		ID string `json:"id"`
	}{ID: id}, err)
}

// maxIngestionBytes is above the 3.5 MB that Langfuse's SDKs keep to.
const maxIngestionBytes = 4 << 20

// An ingested is the outcome of one item of a Langfuse batch.
type ingested struct {
	ID      string `json:"id"`
	Status  int    `json:"status"`
	Code    string `json:"error,omitzero"`
	Message string `json:"message,omitzero"`
}

func (s *Server) postIngestion(c *web.Call) error {
	var request struct {
		Batch []jsontext.Value `json:"batch"`
	}
	switch err := decodeLangfuse(c.Body, &request); {
	case err != nil:
		return err
	case request.Batch == nil:
		return web.BadRequest("batch is required")
	case len(request.Batch) > event.MaxBatchEvents:
		return web.TooLarge("a batch may hold at most %d items", event.MaxBatchEvents)
	}
	var answer struct {
		Successes []ingested `json:"successes"`
		Errors    []ingested `json:"errors"`
	}
	for _, item := range request.Batch {
		id, err := s.ingest(c, item)
		if err == nil {
			answer.Successes = append(answer.Successes, ingested{ID: id, Status: http.StatusCreated})
		} else if refusal := web.Explain(err); refusal.Status < http.StatusInternalServerError {
			answer.Errors = append(answer.Errors, ingested{ID: id, Status: refusal.Status, Code: refusal.Code, Message: refusal.Message})
		} else {
			return err // The SDK sends a failed batch again, but not a failed item.
		}
	}
	c.HTTP.SetStatusCode(http.StatusMultiStatus)
	return c.JSON(answer)
}

func (s *Server) ingest(c *web.Call, raw jsontext.Value) (id string, err error) {
	var item struct {
		ID        string         `json:"id"`
		Type      string         `json:"type"`
		Timestamp time.Time      `json:"timestamp"`
		Body      jsontext.Value `json:"body"`
	}
	if err := decodeLangfuse(raw, &item); err != nil {
		return item.ID, err
	}
	if item.Type != "score-create" {
		return item.ID, web.BadRequest("only score-create is taken here; send traces to /api/public/otel/v1/traces")
	}
	_, err = s.takeScore(c, item.Body, item.ID, item.Timestamp)
	return item.ID, err
}
