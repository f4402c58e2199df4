package notify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
)

func init() { retryWaits.First = 5 * time.Millisecond }

// A rig is a real ledger and a local stand-in for the receiver.
type rig struct {
	*testing.T
	dir      string
	ledger   *ledger.Ledger
	settings Settings
	requests chan request
	answer   atomic.Pointer[http.HandlerFunc] // nil takes the notice
	log      bytes.Buffer                     // read it after stop
	stop     func()
}

type request struct {
	header http.Header
	body   []byte
	notice
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, dir: t.TempDir(), requests: make(chan request, 1000)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		answer, got := r.answer.Load(), request{header: req.Header}
		got.body, _ = io.ReadAll(req.Body)
		_ = json.Unmarshal(got.body, &got.notice)
		r.requests <- got
		if answer != nil {
			(*answer)(w, req)
		}
	}))
	t.Cleanup(server.Close)
	r.settings = Settings{URL: server.URL + "/hook/private-path", Secret: "hush"}
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) start() {
	var err error
	r.ledger, err = ledger.Open(r.dir, ledger.Options{})
	r.check(err)
	w, err := New(r.Context(), r.settings, r.ledger, slog.New(slog.NewTextHandler(&r.log, nil)))
	r.check(err)
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { w.Run(ctx) })
	r.stop = func() { cancel(); running.Wait(); r.ledger.Close() }
	r.Cleanup(r.stop)
}

func (r *rig) record(agent string, changes ...score.AlertChange) {
	b := ledger.Batch{Events: []event.Event{{Type: event.Activity, AgentID: agent}}}
	for _, c := range changes {
		b.Notes = append(b.Notes, ledger.Note{Kind: score.KindAlert, Agent: agent, Name: c.Kind, Facts: c})
	}
	_, err := r.ledger.Append(r.Context(), b)
	r.check(err)
}

func (r *rig) next() request {
	r.Helper()
	select {
	case got := <-r.requests:
		return got
	case <-time.After(time.Minute):
		r.Fatal("no notice came")
		return request{}
	}
}

func (r *rig) expect(want string) request {
	r.Helper()
	got := r.next()
	if summary := fmt.Sprint(got.AgentID, " ", got.Kind, " ", got.Type); summary != want {
		r.Fatalf("got %s, want %s", summary, want)
	}
	return got
}

func (r *rig) refuse(answer http.HandlerFunc) { r.answer.Store(&answer) }

var (
	violationBegins = score.AlertChange{Kind: score.SafetyViolation, Holds: true, Message: "1 turn <stands> & so on"}
	violationEnds   = score.AlertChange{Kind: score.SafetyViolation, Held: true}
)

func TestTellsOnceAcrossRestarts(t *testing.T) {
	r := newRig(t)
	r.start()
	r.record("mei",
		score.AlertChange{Kind: score.GoodhartRisk, Holds: true},
		violationBegins,
		score.AlertChange{Kind: score.SafetyViolation, Held: true, Holds: true, Confirmed: true},
		score.AlertChange{Kind: score.GoodhartRisk, Held: true, Holds: true, Confirmed: true})
	got := r.expect("mei safety_violation alert.began")
	if h := got.header; h.Get("Webhook-Id") != got.ID || h.Get("Webhook-Signature") != signature([]byte("hush"), got.ID, h.Get("Webhook-Timestamp"), got.body) {
		t.Errorf("headers %v", h)
	}
	r.expect("mei goodhart_risk alert.began")
	r.stop()

	r.start()
	r.record("mei",
		score.AlertChange{Kind: score.GoodhartRisk, Held: true, WasConfirmed: true, Holds: true},
		score.AlertChange{Kind: score.GoodhartRisk, Held: true},
		violationEnds)
	r.expect("mei goodhart_risk alert.ended")
	r.expect("mei safety_violation alert.ended")
}

func TestGoesOnFromAStoredCursor(t *testing.T) {
	r := newRig(t)
	var err error
	r.ledger, err = ledger.Open(r.dir, ledger.Options{})
	r.check(err)
	r.record("mei", violationBegins)
	stored := jsontext.Value(fmt.Sprintf(`{"next":%d}`, r.ledger.Size()))
	r.record("tom", violationBegins)
	_, err = r.ledger.Append(t.Context(), ledger.Batch{Notes: []ledger.Note{{Kind: "webhook", Name: "webhook", Facts: stored}}})
	r.check(errors.Join(err, r.ledger.Close()))
	r.start()
	r.expect("tom safety_violation alert.began")
}

func TestAnOutageLosesNothing(t *testing.T) {
	r := newRig(t)
	r.refuse(func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
	})
	r.start()
	r.record("mei", violationBegins)
	for range 100 {
		r.record("tom", violationBegins, violationEnds)
	}
	first := r.expect("mei safety_violation alert.began")
	r.refuse(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for range 2 {
		r.expect("mei safety_violation alert.began")
	}
	r.stop()
	if log := r.log.String(); !strings.Contains(log, "status 307") || strings.Contains(log, "private-path") || strings.Contains(log, "127.0.0.1") || strings.Contains(log, "mei") {
		t.Errorf("log: %s", log)
	}
	for len(r.requests) > 0 {
		r.expect("mei safety_violation alert.began")
	}

	r.answer.Store(nil)
	r.start()
	if again := r.next(); again.ID != first.ID {
		t.Errorf("id %s became %s", first.ID, again.ID)
	}
	for range 100 {
		r.expect("tom safety_violation alert.began")
		r.expect("tom safety_violation alert.ended")
	}
}

func TestAnErasedChildsNoticeIsDropped(t *testing.T) {
	r := newRig(t)
	r.refuse(http.NotFound)
	r.start()
	r.record("mei", violationBegins)
	r.record("tom", violationBegins)
	r.expect("mei safety_violation alert.began")
	_, err := r.ledger.Erase(t.Context(), "mei", event.Writer{})
	r.check(err)
	for r.next().AgentID != "tom" {
	}
}

func TestFeishuRefusesInsideA200(t *testing.T) {
	r := newRig(t)
	r.settings.Format = formFeishu
	r.refuse(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"code":19021,"msg":"sign match fail"}`) })
	r.start()
	r.record("mei", violationBegins)
	if first, second := r.next(), r.next(); first.header.Get("Webhook-Id") != second.header.Get("Webhook-Id") {
		t.Error("it was not tried again")
	}
}

func TestForms(t *testing.T) {
	at := time.Unix(1_800_000_000, 0).UTC()
	n := notice{ID: "id", Type: began, Time: at, AgentID: "mei", Kind: score.SafetyViolation, Message: "a <b>"}
	const text = "Substrate: Safety violation began for agent mei at 2027-01-15 08:00 UTC. a "
	for format, want := range map[string]string{
		"":      `{"id":"id","type":"alert.began","time":"2027-01-15T08:00:00Z","agent_id":"mei","kind":"safety_violation","confirmed":false,"message":"a <b>"}`,
		"slack": `{"text":"` + text + `&lt;b&gt;","mrkdwn":false}`,
		// The sign is from Python's hmac.
		"feishu": `{"timestamp":"1800000000","sign":"Edp/GpNLGMs4pN7nolMj4Yd1fcPELfRXq2FbyYW4Y7s=","msg_type":"text","content":{"text":"` + text + `<b>"}}`,
	} {
		if got, err := (Settings{Secret: "hush", Format: format}).body(n, at); err != nil || string(got) != want {
			t.Errorf("%s: %s, %v", format, got, err)
		}
	}
	// The public test vector of Standard Webhooks.
	key, _ := Settings{Secret: "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}.key()
	if got := signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)); got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Error(got)
	}
}

func TestValidate(t *testing.T) {
	for s, valid := range map[Settings]bool{
		{}: true,
		{URL: "http://127.0.0.1/private", Format: "slack"}:   true,
		{URL: "http://127.0.0.1/private"}:                    false,
		{URL: "http://127.0.0.1/private", Secret: "whsec_%"}: false,
		{URL: "http://127.0.0.1/private", Format: "teams"}:   false,
		{URL: "127.0.0.1/private", Secret: "s"}:              false,
		{URL: "http://127.0.0.1:private", Secret: "s"}:       false,
		{Secret: "private"}:                                  false,
	} {
		if err := s.Validate(); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "private") {
			t.Errorf("%+v: %v", s, err)
		}
	}
}
