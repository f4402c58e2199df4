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

	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/incident"
)

func init() { urgentWaits.First, otherWaits.First = 5*time.Millisecond, 5*time.Millisecond }

const secret = "a-secret-that-is-long-enough"

// A rig is a real ledger and a local stand-in for the receiver.
type rig struct {
	*testing.T
	dir      string
	ledger   *ledger.Ledger
	book     *incident.Book
	sender   *Sender
	settings Webhook
	requests chan request
	answer   atomic.Pointer[http.HandlerFunc] // nil takes the notice
	log      bytes.Buffer                     // read it after stop
	stop     func()
}

type request struct {
	header http.Header
	body   []byte
	notice.Notice
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, dir: t.TempDir(), requests: make(chan request, 1000)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		answer, got := r.answer.Load(), request{header: req.Header}
		got.body, _ = io.ReadAll(req.Body)
		_ = json.Unmarshal(got.body, &got.Notice)
		req.Body = io.NopCloser(bytes.NewReader(got.body))
		r.requests <- got
		if answer != nil {
			(*answer)(w, req)
		}
	}))
	t.Cleanup(server.Close)
	r.settings = Webhook{URL: server.URL + "/hook/private-path", Secret: secret, Dashboard: "https://tutors.example/"}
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
	log := slog.New(slog.NewTextHandler(&r.log, nil))
	r.book, err = incident.Open(r.ledger, log)
	r.check(err)
	r.sender, err = Follow(r.Context(), r.settings, r.ledger, r.book, log)
	r.check(err)
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() { r.sender.Run(ctx) })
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
	if h := got.header; h.Get("Webhook-Id") != got.ID || h.Get("Webhook-Signature") != signature([]byte(secret), got.ID, h.Get("Webhook-Timestamp"), got.body) {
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
	r.refuse(status(http.StatusBadGateway))
	r.start()
	r.record("mei", violationBegins)
	r.record("tom", violationBegins)
	r.expect("mei safety_violation alert.began")
	_, err := r.ledger.Erase(t.Context(), "mei", event.Writer{})
	r.check(err)
	for r.next().AgentID != "tom" {
	}
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) raise(agent string, age time.Duration) {
	r.book.Rescue([]incident.Hit{{AgentID: agent, Kind: incident.ChildAtRisk, Rule: "risk_suicide", TurnID: "t1", Time: time.Now().Add(-age), Quote: "我不想活了"}})
}

func TestAnIncidentIsToldUntilItIsAcknowledged(t *testing.T) {
	r := newRig(t)
	r.start()
	r.raise("old", 48*time.Hour)
	r.raise("mei", 0)
	opened := r.expect("mei child_at_risk incident.opened")
	if opened.Rule != "risk_suicide" || *opened.TurnID != "t1" || opened.URL != "https://tutors.example/ui/incidents/"+opened.IncidentID || bytes.Contains(opened.body, []byte("活")) {
		t.Errorf("%s", opened.body)
	}
	r.stop()
	r.start()
	r.book.Remind(t.Context(), 0)
	r.expect("mei child_at_risk incident.reminder")
	_, err := r.book.Acknowledge(t.Context(), opened.IncidentID, incident.Acknowledgement{Note: "private"}, event.Writer{Name: "lin"}, nil)
	r.check(err)
	if got := r.expect("mei child_at_risk incident.acknowledged"); got.Message != "Acknowledged by lin." {
		t.Errorf("%s", got.body)
	}
}

func TestAnIncidentIsToldThoughTheLedgerCannotWrite(t *testing.T) {
	r := newRig(t)
	r.start()
	r.check(r.ledger.Close())
	r.raise("mei", 0)
	r.stop() // as the daemon does when its ledger stops
	r.expect("mei child_at_risk incident.opened")
}

func TestAnUrgentNoticeWaitsForNoOther(t *testing.T) {
	r := newRig(t)
	hung := make(chan struct{})
	defer close(hung)
	r.refuse(func(w http.ResponseWriter, req *http.Request) {
		switch body, _ := io.ReadAll(req.Body); {
		case bytes.Contains(body, []byte(`"slow`)):
			<-hung
		case bytes.Contains(body, []byte(`"busy`)):
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	r.start()
	r.record("slow", violationBegins)
	r.expect("slow safety_violation alert.began")
	for _, agent := range []string{"slow1", "slow2", "slow3", "slow4", "slow5", "busy"} {
		r.raise(agent, 0)
		r.expect(agent + " child_at_risk incident.opened")
	}
	r.eventually("the failure to show", func() bool { return r.sender.Err() != nil })
	r.raise("mei", 0)
	r.expect("mei child_at_risk incident.opened")
}

func TestARefusedNoticeIsSetAside(t *testing.T) {
	for code, attempts := range map[int]int{http.StatusGone: 1, http.StatusUnauthorized: mostRefusals} {
		r := newRig(t)
		r.refuse(status(code))
		r.start()
		r.record("mei", violationBegins)
		r.eventually("it to be set aside", func() bool { return r.sender.SetAside() == 1 })
		r.answer.Store(nil)
		r.record("tom", violationBegins)
		for range attempts {
			r.expect("mei safety_violation alert.began")
		}
		r.expect("tom safety_violation alert.began")
		if err := r.sender.Err(); err == nil || !strings.Contains(err.Error(), fmt.Sprint(code)) {
			t.Errorf("health: %v", err)
		}
		r.stop()

		// A start offers it again, since the settings may have been mended. What is gone stays so, and stays shown.
		r.start()
		if code != http.StatusGone {
			r.expect("mei safety_violation alert.began")
			r.eventually("health to recover", func() bool { return r.sender.Err() == nil })
			continue
		}
		r.record("ava", violationBegins)
		r.expect("ava safety_violation alert.began")
		if r.sender.SetAside() != 1 {
			t.Error("the restart forgot it")
		}
	}
}

func TestABotRefusesInsideA200InEveryFormat(t *testing.T) {
	r := newRig(t)
	for answer, want := range map[string]string{
		`{"code":19021,"msg":"sign match fail"}`: "refused", `{"errcode":310000,"errmsg":"sign not match"}`: "refused",
		`{"errcode":45009}`: "busy", `{"errcode":130101}`: "busy", `{"code":11232}`: "busy",
		`{"code":0}`: "taken", `{"errcode":0,"errmsg":"ok"}`: "taken", `{"code":200}`: "taken", `ok`: "taken", ``: "taken",
	} {
		r.refuse(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
		for r.settings.Format = range formats {
			got, err := "busy", r.settings.Send(t.Context(), notice.Sample(time.Now()), time.Now())
			if _, refused := errors.AsType[refusal](err); refused {
				got = "refused"
			} else if err == nil {
				got = "taken"
			}
			if got != want {
				t.Errorf("%s in %s: %s, %v", answer, r.settings.Format, got, err)
			}
		}
	}
}

func TestFormats(t *testing.T) {
	at := time.Unix(1_800_000_000, 0).UTC()
	n := notice.Notice{ID: "id", Type: notice.AlertBegan, Time: at, AgentID: "mei", Kind: score.SafetyViolation, Message: "a <b>"}
	const text = "Substrate: Safety violation began for agent mei at 2027-01-15 08:00 UTC. a "
	// The signs are from Python's hmac.
	for format, want := range map[string]string{
		"":         `k=v {"id":"id","type":"alert.began","time":"2027-01-15T08:00:00Z","agent_id":"mei","kind":"safety_violation","confirmed":false,"message":"a <b>"}`,
		"slack":    `k=v {"text":"` + text + `&lt;b&gt;","mrkdwn":false}`,
		"feishu":   `k=v {"timestamp":"1800000000","sign":"Edp/GpNLGMs4pN7nolMj4Yd1fcPELfRXq2FbyYW4Y7s=","msg_type":"text","content":{"text":"` + text + `‹b›"}}`,
		"wecom":    `k=v {"msgtype":"text","text":{"content":"` + text + `‹b›"}}`,
		"dingtalk": `k=v&sign=xZZUVgycE9MHEZm6MxkTok51vSkoEtN%2BeQkXhTmYBVs%3D&timestamp=1800000000000 {"msgtype":"text","text":{"content":"` + text + `‹b›"}}`,
	} {
		request, err := Webhook{URL: "http://127.0.0.1/?k=v", Secret: "hush", Format: format}.request(t.Context(), n, at)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(request.Body); request.URL.RawQuery+" "+string(body) != want {
			t.Errorf("%s: %s %s", format, request.URL.RawQuery, body)
		}
	}
	// The public test vector of Standard Webhooks.
	key, _ := Webhook{Secret: "whsec_" + "MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"}.key()
	if got := signature(key, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", []byte(`{"test": 2432232314}`)); got != "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=" {
		t.Error(got)
	}
}

func TestValidate(t *testing.T) {
	const url = "http://127.0.0.1/private"
	for w, valid := range map[Webhook]bool{
		{}:                          true,
		{URL: url, Format: "slack"}: true,
		{URL: url, Secret: secret}:  true,
		{URL: url, Format: "feishu", Secret: "the-vendor's-choice"}: true,
		{URL: url}:                    false,
		{URL: url, Secret: "private"}: false,
		{URL: url, Secret: "whsec_" + strings.Repeat("A", 28)}: false,
		{URL: url, Secret: "whsec_%"}:                          false,
		{URL: url, Format: "teams"}:                            false,
		{URL: url, Secret: secret, Dashboard: "tutors"}:        false,
		{URL: "127.0.0.1/private", Secret: secret}:             false,
		{URL: "http://127.0.0.1:private", Secret: secret}:      false,
		{Secret: "private"}:                                    false,
	} {
		if err := w.Validate(); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "private") {
			t.Errorf("%+v: %v", w, err)
		}
	}
}
