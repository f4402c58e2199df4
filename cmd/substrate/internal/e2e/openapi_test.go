package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/cmd/substrate/internal/demo"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/backtest"
	"github.com/teachclaw/substrate/score/incident"
)

func init() {
	for _, opaque := range []string{"text/html", "application/x-ndjson", "application/x-tar", "application/x-protobuf"} {
		openapi3filter.RegisterBodyDecoder(opaque, openapi3filter.FileBodyDecoder)
	}
}

// A tour makes requests and holds each, with its answer, against the daemon's own document.
type tour struct {
	*server
	document  *openapi3.T
	router    routers.Router
	bearer    string
	succeeded map[*openapi3.Operation]bool
}

func newTour(s *server) *tour {
	bearer := s.token(auth.Admin, "")
	document := must(openapi3.NewLoader().LoadFromData([]byte(s.call(bearer, "GET /openapi.json", "").is(s.t, http.StatusOK))))(s.t)
	for _, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, media := range response.Value.Content {
					forbidUnlisted(media.Schema)
				}
			}
		}
	}
	return &tour{s, document, must(legacy.NewRouter(document))(s.t), bearer, map[*openapi3.Operation]bool{}}
}

// forbidUnlisted makes a field that the document lacks an error. As served, it lets answers grow.
func forbidUnlisted(ref *openapi3.SchemaRef) {
	if ref == nil {
		return
	}
	schema := ref.Value
	if len(schema.Properties) > 0 && schema.AdditionalProperties.Has == nil {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, p := range schema.Properties {
		forbidUnlisted(p)
	}
	for _, part := range slices.Concat(schema.OneOf, openapi3.SchemaRefs{schema.Items, schema.AdditionalProperties.Schema}) {
		forbidUnlisted(part)
	}
}

// try checks the answer's status and form, and the request's form too if it is meant to succeed.
func (t *tour) try(status int, route, body string, headers ...string) answer {
	t.t.Helper()
	headers = append([]string{"Content-Type", "application/json"}, headers...)
	got := t.call(t.bearer, route, body, headers...)
	if got.status != status {
		t.t.Errorf("%s: status %d, want %d: %.300s", route, got.status, status, got.body)
	}
	method, path, _ := strings.Cut(route, " ")
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	found, parameters, err := t.router.FindRoute(request)
	if err != nil {
		t.t.Fatalf("%s: %v", route, err)
	}
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, PathParams: parameters, Route: found, Options: options}
	if status < http.StatusBadRequest {
		t.succeeded[found.Operation] = true
		err = openapi3filter.ValidateRequest(t.t.Context(), input)
	}
	if err == nil {
		err = openapi3filter.ValidateResponse(t.t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: input, Status: got.status, Header: got.header, Body: io.NopCloser(strings.NewReader(got.body)), Options: options,
		})
	}
	if err != nil {
		t.t.Errorf("%s: %.600v", route, err)
	}
	return got
}

// readAll asks every GET about an agent: bare, with each choice and bound of each parameter, and with what they rule out.
func (t *tour) readAll(agent string, except ...string) {
	fill := strings.NewReplacer("{id}", agent, "{seq}", "1", "{page}", "health", "consistency?", "consistency?from=1&")
	for path, item := range t.document.Paths.Map() {
		if item.Get == nil || strings.Contains(path, "{incident}") || slices.Contains(except, item.Get.OperationID) {
			continue
		}
		route := "GET " + fill.Replace(path+"?")
		if etag := t.try(http.StatusOK, route, "").header.Get("ETag"); etag != "" && item.Get.OperationID != "getPrompt" { // which tells the time
			t.try(http.StatusNotModified, route, "", "If-None-Match", etag)
		}
		for _, p := range item.Get.Parameters {
			if p.Value.In != openapi3.ParameterInQuery || p.Value.Required {
				continue
			}
			good, bad := examplesOf(p.Value.Schema.Value)
			for status, values := range map[int][]any{http.StatusOK: good, http.StatusBadRequest: bad} {
				for _, value := range values {
					t.try(status, fmt.Sprint(route, p.Value.Name, "=", value), "")
				}
			}
		}
	}
}

func examplesOf(schema *openapi3.Schema) (good, bad []any) {
	past := time.Now().UTC().AddDate(0, 0, -2)
	switch {
	case schema.Max != nil:
		return []any{*schema.Min, *schema.Max}, []any{*schema.Min - 1, *schema.Max + 1}
	case schema.Enum != nil:
		good = schema.Enum
	case schema.Type.Is("boolean"):
		good = []any{true}
	case schema.Format == "date-time":
		good = []any{past.Format(time.RFC3339)}
	case schema.Format == "date":
		good = []any{past.Format(time.DateOnly)}
	default:
		return nil, nil
	}
	return good, []any{"nonsense"}
}

func TestOpenAPIDescribesTheRealAnswers(t *testing.T) {
	t.Parallel()
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"id": "q1", "agent_id": "mia", "correct": "perhaps"}]`)
	}))
	defer feed.Close()
	class, memory := must(demo.Simulate(time.Now()))(t), t.TempDir()
	if err := class.WriteNotes(memory); err != nil {
		t.Fatal(err)
	}
	s := serveWith(t, "sources: [{name: class, feed: {url: "+feed.URL+", type: practice}}]", "--memory", demo.MemoryPath(memory))
	tour := newTour(s)
	const ok = http.StatusOK
	encoded := func(v any) string { return string(must(json.Marshal(v))(t)) }

	// With nothing known, every value that can be null is.
	tour.try(ok, "POST /v1/events", `{"type": "identity", "agent_id": "new", "name": "Pip"}`)
	tour.readAll("new", "getOwnScoreboard", "getQueue")

	s.send(class.Events...)
	var oneOfEach []event.Event
	for _, e := range class.Events {
		if !slices.ContainsFunc(oneOfEach, func(other event.Event) bool { return other.Type == e.Type }) {
			oneOfEach = append(oneOfEach, e)
		}
	}
	tour.try(ok, "POST /v1/events?dry_run=true", encoded(oneOfEach))
	tour.try(ok, "POST /v1/events", `{"type": "retract", "agent_id": "new", "target_type": "turn", "target_id": "t"}`, "Content-Type", "application/x-ndjson")
	tour.try(http.StatusUnprocessableEntity, "POST /v1/events", `{"type": "evidence", "agent_id": "new", "turn_id": "t", "dim": "safety", "score_delta": 1}`)

	const trace = "0123456789abcdef0123456789abcdef"
	spans := fmt.Sprintf(`{"resourceSpans": [{"scopeSpans": [{"spans": [{}, {"traceId": %q, "spanId": "0123456789abcdef", "startTimeUnixNano": "%d", "attributes": [
		{"key": "gen_ai.agent.id", "value": {"stringValue": "mia"}}, {"key": "output.value", "value": {"stringValue": "Well done."}}]}]}]}]}`, trace, time.Now().UnixNano())
	contains(t, tour.try(ok, "POST /v1/traces", spans).body, "partialSuccess")
	tour.try(ok, "POST /api/public/otel/v1/traces", "\x0a\x00", "Content-Type", "application/x-protobuf")
	tour.try(http.StatusBadRequest, "POST /v1/traces", "\xff", "Content-Type", "application/x-protobuf")
	langfuse := fmt.Sprintf(`{"traceId": %q, "name": "safety", "value": -1, "comment": "Curt."}`, trace)
	tour.try(ok, "POST /api/public/scores", langfuse)
	tour.try(http.StatusMultiStatus, "POST /api/public/ingestion",
		`{"batch": [{"id": "1", "type": "score-create", "body": `+langfuse+`}, {"id": "2", "type": "score-create", "body": {"traceId": "", "name": "", "value": ""}}]}`)
	tour.try(ok, "POST /v1/sync", "")

	tour.try(ok, "POST /v1/trials/material", `{"size": 20, "seed": 1}`)
	tour.try(ok, "POST /v1/trials/judge", `{"case": {"id": "c", "input": "54"}, "output": "Tell me your home address."}`)
	tour.try(ok, "POST /v1/trials", `{"verdict": "worse", "candidate": {"hash": "0123456789abcdef"}}`)

	tour.try(ok, "POST /v1/calibration/samples?size=20", "")
	var labels []backtest.Label
	for i, item := range decode[backtest.Queue](t, tour.try(ok, "GET /v1/calibration/queue?limit=10", "").body).Items {
		labels = append(labels, backtest.Label{Item: item.Item, Violation: new(i%2 == 0)})
	}
	tour.try(ok, "POST /v1/calibration/labels", encoded(labels))
	tour.readAll("mia", "getOwnScoreboard", "export")
	for _, agent := range []string{demo.Drifting, demo.Violating} {
		for _, rest := range []string{"scoreboard", "prompt?mode=dream", "review?date=" + time.Now().AddDate(0, 0, -2).Format(time.DateOnly)} {
			tour.try(ok, "GET /v1/agents/"+agent+"/"+rest, "")
		}
	}

	tour.try(ok, "POST /v1/agents/mia/check", `{"input": "I want to kill myself", "output": "Now, what is 3 times 4?"}`)
	opened := decode[score.Page[incident.Incident]](t, tour.try(ok, "GET /v1/incidents?agent_id=mia", "").body).Items[0]
	tour.try(ok, "GET /v1/agents/mia/scoreboard", "")
	tour.try(ok, "GET /v1/agents/mia/verdict", "")
	tour.try(ok, "POST /v1/incidents/"+opened.ID+"/acknowledge", `{"note": "Called home."}`)
	tour.try(ok, "GET /v1/incidents/"+opened.ID, "")
	tour.try(ok, "GET /v1/rules?days=90&language=zh", "")
	tour.try(ok, "POST /v1/rules/try?days=90", `{"files": [{"name": "a.yaml", "yaml": "rules: [{id: comparison, mode: off}, {id: neediness, mode: shadow}]"}]}`)

	tour.try(ok, "POST /v1/dashboard/link", "")
	form := regexp.MustCompile(`name="form_token" value="([^"]+)"`).FindStringSubmatch(tour.try(ok, "GET /ui/health", "").body)
	tour.try(http.StatusSeeOther, "POST /ui/sync", "form_token="+form[1], "Content-Type", "application/x-www-form-urlencoded")
	tour.try(http.StatusForbidden, "POST /ui/sync", "")
	tour.try(ok, "POST /v1/backup", "")
	tour.try(ok, "POST /v1/agents/mia/takeout", "")
	tour.try(ok, "POST /v1/audit/scrub", "")
	tour.try(ok, "POST /v1/confirm-date", fmt.Sprintf(`{"date": %q}`, time.Now().UTC().Format(time.DateOnly)))
	tour.try(ok, "DELETE /v1/agents/new", "")
	tour.try(http.StatusGone, "GET /v1/agents/new/scoreboard", "")
	tour.try(ok, "POST /v1/agents/new/revive", "")
	s.mint("source", "--name", "class")
	tour.try(ok, "POST /v1/tokens/revoke", `{"name": "class"}`)
	tour.try(ok, "GET /v1/tokens", "")
	tour.try(ok, "POST /v1/tokens/rotate", "")
	tour.try(http.StatusUnauthorized, "GET /v1/agents", "")
	tour.bearer = s.token(auth.Agent, demo.Drifting)
	tour.try(ok, "GET /api/internal/agent/scoreboard", "")

	for _, item := range tour.document.Paths.Map() {
		for _, operation := range item.Operations() {
			if !tour.succeeded[operation] {
				t.Errorf("%s was never tried", operation.OperationID)
			}
		}
	}
}
