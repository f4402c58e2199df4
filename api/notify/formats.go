package notify

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/teachclaw/substrate/api/notify/notice"
)

// A format is all that is particular to one kind of receiver.
type format struct {
	// message returns the body, and what to add to the address's query.
	message func(n notice.Notice, secret string, now time.Time) (body any, query url.Values)
	// gap, if set, spaces the notices that can wait, which leaves room under the receiver's rate limit for those that cannot.
	gap time.Duration
}

const (
	formatJSON = "json"
	// minSecretBytes is the least that Standard Webhooks allows.
	minSecretBytes = 24
	// DingTalk and WeCom take 20 messages a minute, and DingTalk then takes none for a while.
	botGap = 6 * time.Second
)

var formats = map[string]format{
	formatJSON: {message: func(n notice.Notice, _ string, _ time.Time) (any, url.Values) { return n, nil }},
	"slack":    {message: slackMessage},
	"feishu":   {message: feishuMessage},
	"dingtalk": {message: dingTalkMessage, gap: botGap},
	"wecom":    {message: weComMessage, gap: botGap},
}

func slackMessage(n notice.Notice, _ string, _ time.Time) (any, url.Values) {
	return struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
	}{Text: strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(n.Text())}, nil
}

// withoutTags keeps an id from being read as a bot's markup, which can mention everyone.
var withoutTags = strings.NewReplacer("<", "‹", ">", "›")

func feishuMessage(n notice.Notice, secret string, now time.Time) (any, url.Values) {
	var m struct {
		Timestamp string `json:"timestamp,omitzero"`
		Sign      string `json:"sign,omitzero"`
		Type      string `json:"msg_type"`
		Content   struct {
			Text string `json:"text"`
		} `json:"content"`
	}
	m.Type, m.Content.Text = "text", withoutTags.Replace(n.Text())
	if secret != "" {
		// Feishu signs an empty message, with the time and the secret as the key.
		m.Timestamp = strconv.FormatInt(now.Unix(), 10)
		m.Sign = mac([]byte(m.Timestamp+"\n"+secret), "")
	}
	return m, nil
}

// weComMessage is not signed: the key in the bot's address is its only credential.
func weComMessage(n notice.Notice, _ string, _ time.Time) (any, url.Values) {
	var m struct {
		Type string `json:"msgtype"`
		Text struct {
			Content string `json:"content"`
		} `json:"text"`
	}
	m.Type, m.Text.Content = "text", withoutTags.Replace(n.Text())
	return m, nil
}

// dingTalkMessage has WeCom's body, and signs the time and the secret in the query.
func dingTalkMessage(n notice.Notice, secret string, now time.Time) (any, url.Values) {
	body, _ := weComMessage(n, secret, now)
	if secret == "" {
		return body, nil
	}
	timestamp := strconv.FormatInt(now.UnixMilli(), 10)
	return body, url.Values{"timestamp": {timestamp}, "sign": {mac([]byte(secret), timestamp+"\n"+secret)}}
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
