package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score"
	"github.com/teachclaw/substrate/score/say"
)

// A notice says that an alert began or ended. It is the body in the plain JSON form.
type notice struct {
	ID      string    `json:"id"`   // the same on every attempt
	Type    string    `json:"type"` // began or ended
	Time    time.Time `json:"time"`
	AgentID string    `json:"agent_id"`
	Kind    string    `json:"kind"`
	// Confirmed is as the alert began, or as it last stood.
	Confirmed bool   `json:"confirmed"`
	Message   string `json:"message,omitzero"` // when it began
}

const began, ended = "alert.began", "alert.ended"

// noticeOf returns the notice for an alert's record, if operators should hear of it.
// They hear of every violation, and of Goodhart drift only while it is confirmed.
func noticeOf(r event.Record) (n notice, due bool, err error) {
	var c score.AlertChange
	if err := json.Unmarshal(r.Facts, &c); err != nil {
		return n, false, fmt.Errorf("alert in record %d: %w", r.Seq, err)
	}
	was, is := c.Held, c.Holds
	if !(score.Alert{Kind: c.Kind}).Grave() {
		was, is = c.WasConfirmed, c.Confirmed
	}
	// The time keeps ids apart when a restore from backup has reused a seq.
	n = notice{ID: fmt.Sprintf("%s-%d-%d", r.Pseudonym, r.Seq, c.At.Unix()), Time: c.At, AgentID: r.Agent, Kind: c.Kind}
	if is {
		n.Type, n.Confirmed, n.Message = began, c.Confirmed, c.Message
	} else {
		n.Type, n.Confirmed = ended, c.WasConfirmed
	}
	return n, is != was, nil
}

func (n notice) text() string {
	alert := score.Alert{Kind: n.Kind}
	name := alert.Name(say.English)
	if !alert.Grave() {
		name = "Confirmed " + name
	}
	when := n.Time.UTC().Format("2006-01-02 15:04 UTC")
	if n.Type == ended {
		return fmt.Sprintf("Substrate: %s ended for agent %s at %s.", name, n.AgentID, when)
	}
	return fmt.Sprintf("Substrate: %s began for agent %s at %s. %s", name, n.AgentID, when, n.Message)
}

// The forms of a body.
const (
	formJSON   = "json"
	formSlack  = "slack"
	formFeishu = "feishu"
)

type slackMessage struct {
	Text     string `json:"text"`
	Markdown bool   `json:"mrkdwn"`
}

type feishuMessage struct {
	Timestamp string `json:"timestamp,omitzero"`
	Sign      string `json:"sign,omitzero"`
	Type      string `json:"msg_type"`
	Content   struct {
		Text string `json:"text"`
	} `json:"content"`
}

func (s Settings) body(n notice, now time.Time) ([]byte, error) {
	switch s.Format {
	case formSlack:
		return json.Marshal(slackMessage{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.text())})
	case formFeishu:
		m := feishuMessage{Type: "text"}
		m.Content.Text = n.text()
		if s.Secret != "" {
			// Feishu signs an empty message, with the time and the secret as the key.
			m.Timestamp = strconv.FormatInt(now.Unix(), 10)
			m.Sign = mac([]byte(m.Timestamp+"\n"+s.Secret), "")
		}
		return json.Marshal(m)
	}
	return json.Marshal(n)
}

// signature follows the Standard Webhooks specification, so that its libraries can check it.
func signature(key []byte, id, timestamp string, body []byte) string {
	return "v1," + mac(key, id+"."+timestamp+"."+string(body))
}

func mac(key []byte, message string) string {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(message))
	return base64.StdEncoding.EncodeToString(h.Sum(nil))
}
