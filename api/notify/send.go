package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

// Settings say where and how to tell operators. The URL is a secret too, so no error or log repeats any of it.
type Settings struct {
	URL    string // empty means no webhook
	Secret string
	Format string // json (the default), slack or feishu
}

// Validate says what is wrong with the settings, if anything.
func (s Settings) Validate() error {
	format := cmp.Or(s.Format, formJSON)
	if !slices.Contains([]string{formJSON, formSlack, formFeishu}, format) {
		return errors.New("the webhook's format must be json, slack or feishu")
	}
	if s.URL == "" {
		if s.Secret != "" {
			return errors.New("the webhook has a secret but no URL")
		}
		return nil
	}
	if u, err := url.Parse(s.URL); err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http" {
		return errors.New("the webhook's URL must be a whole address that begins with https:// or http://")
	}
	if format == formJSON && s.Secret == "" {
		return errors.New("a webhook in JSON form needs a secret to sign with; for Slack or Feishu, set its format")
	}
	_, err := s.key()
	return err
}

func (s Settings) key() ([]byte, error) {
	encoded, standard := strings.CutPrefix(s.Secret, "whsec_")
	if !standard {
		return []byte(s.Secret), nil
	}
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, errors.New("the webhook's secret begins with whsec_, so the rest must be base64")
	}
	return key, nil
}

const attemptTimeout = 15 * time.Second

// send makes one attempt. It returns the answer, closed, if there was one.
func (s Settings) send(ctx context.Context, n notice, now time.Time) (*http.Response, error) {
	body, err := s.body(n, now)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, bytes.NewReader(body))
	if err != nil {
		return nil, withoutAddress(err)
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	request.Close = true // Notices are rare.
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", n.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if key, _ := s.key(); len(key) > 0 {
		request.Header.Set("Webhook-Signature", signature(key, n.ID, timestamp, body))
	}
	// A redirect would take a child's id to an address that nobody configured.
	client := http.Client{Timeout: attemptTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	answer, err := client.Do(request)
	if err != nil {
		return nil, withoutAddress(err)
	}
	defer answer.Body.Close()
	if answer.StatusCode/100 != 2 {
		return answer, fmt.Errorf("it answered with status %d", answer.StatusCode)
	}
	// Feishu refuses inside a 200.
	var result struct {
		Code int `json:"code"`
	}
	if s.Format == formFeishu && json.UnmarshalRead(io.LimitReader(answer.Body, 64<<10), &result) == nil && result.Code != 0 {
		return answer, fmt.Errorf("it answered with Feishu's error code %d", result.Code)
	}
	return answer, nil
}

// withoutAddress names the kind of a network error, since its own text would give away the URL.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host name does not resolve")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("it did not answer within %v", attemptTimeout)
	}
	return errors.New("the connection failed")
}
