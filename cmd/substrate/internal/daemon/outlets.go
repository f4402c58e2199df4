package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/teachclaw/substrate/api/fleet/ship"
	"github.com/teachclaw/substrate/api/notify"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/api/service"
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
	if s.URL, err = remote.SecretSetting("webhook.url", c.URL, c.URLFile); err != nil {
		return s, err
	}
	if s.Secret, err = remote.SecretSetting("webhook.secret", c.Secret, c.SecretFile); err != nil {
		return s, err
	}
	return s, s.Validate()
}

// addWebhook does nothing without a URL.
func (d *Daemon) addWebhook() error {
	settings, err := d.Config.Webhook.settings()
	if err != nil || settings.URL == "" {
		return err
	}
	sender, err := notify.New(context.Background(), settings, d.Ledger, d.Log)
	if err != nil {
		return fmt.Errorf("webhook: %w", err)
	}
	d.Service.AddOutlet("webhook", sender)
	return nil
}

// FleetConfig is the fleet section of the settings. Without a URL nothing is shipped.
type FleetConfig struct {
	URL       string `yaml:"url"`
	Token     string `yaml:"token"`
	TokenFile string `yaml:"token_file"` // read again before each shipment
	// Quotes lets evidence's snippets and reasons leave the sidecar.
	Quotes bool `yaml:"quotes"`
}

func (c FleetConfig) token() (string, error) {
	token, err := remote.SecretSetting("fleet.token", c.Token, c.TokenFile)
	if err == nil && token == "" {
		err = errors.New("fleet.url needs fleet.token or fleet.token_file; 'substrate fleet token' makes one")
	}
	return token, err
}

func (d *Daemon) addFleet() error {
	c := d.Config.Fleet
	if c == (FleetConfig{}) {
		return nil
	}
	if c.URL == "" {
		return errors.New("the fleet settings need fleet.url")
	}
	shipper, err := ship.New(ship.Options{
		Ledger: d.Ledger, Scores: d.Scores,
		Erase: func(ctx context.Context, agent string) error {
			_, err := d.Service.Erase(ctx, agent, service.Daemon("fleet"))
			return err
		},
		URL: c.URL, Token: c.token, Quotes: c.Quotes, TextMonths: d.Config.Retention.TextMonths,
		Version: d.Version, Log: d.Log,
	})
	if err != nil {
		return fmt.Errorf("cannot ship: %w", err)
	}
	d.Service.AddOutlet("fleet", shipper)
	return nil
}
