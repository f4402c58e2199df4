package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/api/remote"
)

const attemptTimeout = 15 * time.Second

// A Webhook says where and how to tell operators. The URL is a secret too, so no error or log repeats any of it.
type Webhook struct {
	URL    string // empty means no webhook
	Secret string
	Format string // json (the default), slack, feishu, dingtalk or wecom
	// Dashboard is the address under which people reach the server, for a notice's link.
	Dashboard string
}

func (w Webhook) format() format { return formats[cmp.Or(w.Format, formatJSON)] }

// Validate says what is wrong with the settings, if anything.
func (w Webhook) Validate() error {
	if w.format().message == nil {
		return errors.New("the webhook's format must be json, slack, feishu, dingtalk or wecom")
	}
	if w.URL == "" {
		if w.Secret != "" {
			return errors.New("the webhook has a secret but no URL")
		}
		return nil
	}
	if _, err := remote.ParseURL(w.URL); err != nil {
		return fmt.Errorf("the webhook's URL %w", err)
	}
	if _, err := remote.ParseURL(w.Dashboard); err != nil && w.Dashboard != "" {
		return fmt.Errorf("the webhook's dashboard_url %w", err)
	}
	key, err := w.key()
	switch {
	case err != nil || cmp.Or(w.Format, formatJSON) != formatJSON: // A bot's secret is its vendor's choice.
		return err
	case len(key) == 0:
		return errors.New("a webhook in JSON form needs a secret to sign with; for a chat bot, set its format")
	case len(key) < minSecretBytes:
		return fmt.Errorf("the webhook's secret is too short: it needs at least %d bytes, such as 'openssl rand -hex 32' prints", minSecretBytes)
	}
	return nil
}

func (w Webhook) key() ([]byte, error) {
	encoded, standard := strings.CutPrefix(w.Secret, "whsec_")
	if !standard {
		return []byte(w.Secret), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, errors.New("the webhook's secret begins with whsec_, so the rest must be base64")
	}
	return key, nil
}

// Send makes one attempt to deliver a notice, signed as of now.
func (w Webhook) Send(ctx context.Context, n notice.Notice, now time.Time) error {
	request, err := w.request(ctx, n, now)
	if err != nil {
		return err
	}
	// With a client of its own, one notice's Retry-After holds back no other. It follows
	// no redirect, which would take a child's id to an address that nobody configured.
	status, answer, err := remote.New(remote.Options{Timeout: attemptTimeout}).Send(request, nil)
	switch {
	case err != nil:
		return err
	case status/100 == 2:
		return botError(answer)
	case status/100 == 4 && !slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests}, status):
		return refusal{error: remote.StatusError(status), final: status == http.StatusGone}
	}
	return remote.StatusError(status)
}

func (w Webhook) request(ctx context.Context, n notice.Notice, now time.Time) (*http.Request, error) {
	message, query := w.format().message(n.Linked(w.Dashboard), w.Secret, now)
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the webhook's URL is not valid") // The error would quote it.
	}
	if query != nil {
		request.URL.RawQuery = strings.TrimPrefix(request.URL.RawQuery+"&"+query.Encode(), "&")
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	request.Close = true // Notices are rare.
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", n.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if key, _ := w.key(); len(key) > 0 {
		request.Header.Set("Webhook-Signature", signature(key, n.ID, timestamp, body))
	}
	return request, nil
}

// A refusal is an answer that the same request is likely to get again. A final one is sure to.
type refusal struct {
	error
	final bool
}

// busyCodes are the bots' words for "later": any one's -1, and the rate limits of Feishu, WeCom and DingTalk.
var busyCodes = []int{-1, 11232, 45009, 130101, 410100}

// botError finds a chat bot's refusal inside a 200. It looks whatever the format,
// since a bot's address with the wrong format is the likeliest cause of one.
func botError(answer []byte) error {
	var result struct {
		Feishu int `json:"code"`
		Other  int `json:"errcode"`
	}
	if json.Unmarshal(answer, &result) != nil {
		return nil //nolint:nilerr // It is not a bot's answer.
	}
	// Many a team's own receiver repeats its status, as in {"code": 200}.
	if result.Feishu/100 == 2 {
		result.Feishu = 0
	}
	code := cmp.Or(result.Feishu, result.Other)
	if code == 0 {
		return nil
	}
	err := fmt.Errorf("the server answered 200 with error code %d; check the webhook's format, secret and keywords", code)
	if slices.Contains(busyCodes, code) {
		return fmt.Errorf("the server answered 200 with error code %d, which asks for fewer messages", code)
	}
	return refusal{error: err}
}
