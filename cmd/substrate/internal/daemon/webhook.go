package daemon

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/teachclaw/substrate/api/notify"
)

// WebhookConfig is the webhook section of the settings. Both the URL and the secret may be kept in files.
type WebhookConfig struct {
	URL        string `yaml:"url"`
	URLFile    string `yaml:"url_file"`
	Secret     string `yaml:"secret"`
	SecretFile string `yaml:"secret_file"`
	Format     string `yaml:"format"`
}

func (c WebhookConfig) settings() (s notify.Settings, err error) {
	s.Format = strings.ToLower(c.Format)
	if s.URL, err = valueOrFile("webhook.url", c.URL, c.URLFile); err != nil {
		return s, err
	}
	if s.Secret, err = valueOrFile("webhook.secret", c.Secret, c.SecretFile); err != nil {
		return s, err
	}
	return s, s.Validate()
}

// valueOrFile returns a secret setting, which may instead be in the file named by the setting's _file twin.
func valueOrFile(name, value, path string) (string, error) {
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("give %s or %[1]s_file, not both", name)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("%s_file: %w", name, err)
	}
	if value = strings.TrimSpace(strings.TrimPrefix(string(content), "\ufeff")); value == "" {
		return "", fmt.Errorf("%s_file: %s is empty", name, path)
	}
	return value, nil
}

func (d *Daemon) wireWebhook() error {
	settings, err := d.Config.Webhook.settings()
	if err != nil || settings.URL == "" {
		return err
	}
	sender, err := notify.New(context.Background(), settings, d.Ledger, d.Log)
	if err != nil {
		return fmt.Errorf("webhook: %w", err)
	}
	d.workers, d.api.Metrics.WebhookFailing = append(d.workers, sender.Run), sender.Failing
	return nil
}
