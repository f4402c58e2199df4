package daemon

import (
	"context"
	"errors"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/gateway"
	"github.com/teachclaw/substrate/api/remote"
)

// GatewayConfig sets up the gateway, which runs only if it has an address.
type GatewayConfig struct {
	Listen    string         `yaml:"listen"`
	OpenAI    ProviderConfig `yaml:"openai"`
	Anthropic ProviderConfig `yaml:"anthropic"`
}

// ProviderConfig says where the calls of one API go.
type ProviderConfig struct {
	URL        string `yaml:"url"`
	APIKey     string `yaml:"api_key"`
	APIKeyFile string `yaml:"api_key_file"`
}

func (c ProviderConfig) provider(name string) (gateway.Provider, error) {
	key, err := remote.SecretSetting("gateway."+name+".api_key", c.APIKey, c.APIKeyFile)
	return gateway.Provider{URL: c.URL, Key: key}, err
}

func (c *GatewayConfig) validate(allowPlainHTTP bool) error {
	if c.Listen == "" {
		return nil
	}
	return CheckPrivate("--gateway", []string{c.Listen}, allowPlainHTTP)
}

func (d *Daemon) openGateway(tokens *auth.Checker) error {
	c := &d.Config.Gateway
	if c.Listen == "" {
		return nil
	}
	openAI, openAIErr := c.OpenAI.provider("openai")
	anthropic, anthropicErr := c.Anthropic.provider("anthropic")
	if err := errors.Join(openAIErr, anthropicErr); err != nil {
		return err
	}
	g, err := gateway.New(gateway.Options{Service: d.Service, Tokens: tokens, OpenAI: openAI, Anthropic: anthropic, Log: d.Log})
	listener := d.gatewayListener
	if err != nil || listener == nil {
		return err
	}
	d.GatewayAddress = ClientAddress(listener)
	d.serveGateway = func(ctx context.Context) error { return g.Serve(ctx, listener) }
	return nil
}

// serve runs the API and the gateway until ctx ends or either fails.
func (d *Daemon) serve(ctx context.Context) error {
	if d.serveGateway == nil {
		return d.server.Serve(ctx, d.listeners...)
	}
	d.Log.Info("the gateway is open", "gateway", d.GatewayAddress)
	ctx, stop := context.WithCancel(ctx)
	gatewayErr := make(chan error, 1)
	go func() {
		defer stop()
		gatewayErr <- d.serveGateway(ctx)
	}()
	err := d.server.Serve(ctx, d.listeners...)
	stop()
	return errors.Join(err, <-gatewayErr)
}
