package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/fleet/ship"
	"github.com/teachclaw/substrate/api/fleet/wire"
	"github.com/teachclaw/substrate/api/notify"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/score/incident"
)

// WebhookConfig is the webhook section of the settings. Both the URL and the secret may be kept in files.
type WebhookConfig struct {
	URL        string `yaml:"url"`
	URLFile    string `yaml:"url_file"`
	Secret     string `yaml:"secret"`
	SecretFile string `yaml:"secret_file"`
	Format     string `yaml:"format"`
	// DashboardURL is where people reach the dashboard, for a notice's link.
	DashboardURL string `yaml:"dashboard_url"`
}

// Settings reads the secrets' files and checks the result. Without a DashboardURL, links lead to the first of dashboards that is a URL.
func (c WebhookConfig) Settings(dashboards ...string) (w notify.Webhook, err error) {
	w.Format, w.Dashboard = strings.ToLower(c.Format), c.DashboardURL
	for _, address := range dashboards {
		if link, err := remote.ParseURL(address); err == nil && w.Dashboard == "" {
			link.User = nil
			w.Dashboard = link.String()
		}
	}
	if w.URL, err = remote.SecretSetting("webhook.url", c.URL, c.URLFile); err != nil {
		return w, err
	}
	if w.Secret, err = remote.SecretSetting("webhook.secret", c.Secret, c.SecretFile); err != nil {
		return w, err
	}
	return w, w.Validate()
}

// LinkBase returns the URL that is likeliest to lead another machine's browser to one of these
// addresses, or nothing if all are Unix sockets.
func LinkBase(listen []string) (base string) {
	for _, address := range listen {
		host, port, err := net.SplitHostPort(address)
		if err != nil || host == "unix" {
			continue
		}
		ip := net.ParseIP(host)
		if host == "" || ip.IsUnspecified() {
			host, _ = os.Hostname()
		}
		if base == "" || !ip.IsLoopback() {
			base = "http://" + net.JoinHostPort(host, port)
		}
	}
	return base
}

// Bound returns the addresses that listeners have been given.
func Bound(listeners []net.Listener) (addresses []string) {
	for _, listener := range listeners {
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses
}

// addWebhook does nothing without a URL.
func (d *Daemon) addWebhook() error {
	own := LinkBase(Bound(d.listeners))
	webhook, err := d.Config.Webhook.Settings(d.Config.Fleet.URL, own)
	if err != nil || webhook.URL == "" {
		return err
	}
	if d.Config.Webhook.DashboardURL == "" && webhook.Dashboard == own {
		d.Log.Warn("the links in notices lead to this daemon's own address; set webhook.dashboard_url if people on call cannot reach it")
	}
	sender, err := notify.Follow(context.Background(), webhook, d.Ledger, d.Scores.Incidents(), d.Log)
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
	// Quotes lets evidence's snippets and reasons, and incidents' quotes and notes, leave the sidecar.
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
		Orders:      map[string]ship.Handler{wire.OrderAcknowledge: d.acknowledgeOnOrder, wire.OrderLabel: d.labelOnOrder},
		RenewedFile: filepath.Join(d.Config.Data, "fleet.token"),
		URL:         c.URL, Token: c.token, Quotes: c.Quotes, TextMonths: d.Config.Retention.TextMonths,
		Version: d.Version, Log: d.Log,
	})
	if err != nil {
		return fmt.Errorf("cannot ship: %w", err)
	}
	d.Service.AddOutlet("fleet", shipper)
	return nil
}

func (d *Daemon) acknowledgeOnOrder(ctx context.Context, order wire.Order) error {
	var a incident.Acknowledgement
	if json.Unmarshal(order.Body, &a) != nil { // The error could quote the note.
		return errors.New("its body is not an acknowledgement")
	}
	_, err := d.Service.Acknowledge(ctx, order.Subject, a, order.By)
	return err
}

// labelOnOrder also syncs, so that the label and the new scores are shipped at once.
func (d *Daemon) labelOnOrder(ctx context.Context, order wire.Order) error {
	var sent event.Event
	if json.Unmarshal(order.Body, &sent) != nil {
		return errors.New("its body is not a label")
	}
	label := event.Event{ID: sent.ID, AgentID: order.AgentID, TurnID: sent.TurnID, Violation: sent.Violation, Undo: sent.Undo}
	if err := d.Service.Label(ctx, label, order.By); err != nil {
		return err
	}
	_, err := d.Service.Sync(ctx)
	return err
}
