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

	"github.com/teachclaw/substrate/api/remote"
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
	if _, err := remote.ParseURL(s.URL); err != nil {
		return fmt.Errorf("the webhook's URL %w", err)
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

// request returns a notice's request, signed as of now.
func (s Settings) request(ctx context.Context, n notice, now time.Time) (*http.Request, error) {
	body, err := s.body(n, now)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the webhook's URL is not valid") // The error would quote it.
	}
	timestamp := strconv.FormatInt(now.Unix(), 10)
	request.Close = true // Notices are rare.
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Webhook-Id", n.ID)
	request.Header.Set("Webhook-Timestamp", timestamp)
	if key, _ := s.key(); len(key) > 0 {
		request.Header.Set("Webhook-Signature", signature(key, n.ID, timestamp, body))
	}
	return request, nil
}
