package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/notify/notice"
	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
)

// addWebhookFlags adds a flag for each of the webhook's settings.
func addWebhookFlags(cmd *cobra.Command, c *daemon.WebhookConfig) {
	flags := cmd.Flags()
	flags.StringVar(&c.URL, "webhook-url", "", "where to send notices; safer in SUBSTRATE_WEBHOOK_URL, since a bot's `URL` is a secret")
	flags.StringVar(&c.Secret, "webhook-secret", "", "the `SECRET` that signs notices; safer in SUBSTRATE_WEBHOOK_SECRET")
	flags.StringVar(&c.Format, "webhook-format", "", "the `FORMAT` of notices: json (the default), slack, feishu, dingtalk or wecom")
	flags.StringVar(&c.DashboardURL, "webhook-dashboard-url", "", "the `URL` under which people reach the dashboard, for a notice's link")
}

func newWebhookCommand() *cobra.Command {
	config := daemon.DefaultConfig()
	var configFile string
	test := &cobra.Command{
		Use:   "test --config FILE",
		Short: "Send a sample notice",
		Long: `Send one notice of the type "test", signed as a real one is, and say whether it was taken.
No daemon need be running. The flags are those of 'substrate fleet', and win over the file.`,
		Example: `  substrate webhook test --config substrate.yaml
  SUBSTRATE_WEBHOOK_URL=URL substrate webhook test --webhook-format wecom`,
		Args: cobra.NoArgs,
	}
	test.Flags().StringVar(&configFile, "config", "", "the daemon's YAML settings `FILE`")
	addWebhookFlags(test, &config.Webhook)
	addJSONFlag(test)
	test.RunE = func(cmd *cobra.Command, _ []string) error {
		if configFile != "" {
			if err := readConfigUnderFlags(&config, configFile, cmd.Flags()); err != nil {
				return err
			}
		}
		webhook, err := config.Webhook.Settings(config.Fleet.URL, daemon.LinkBase(config.Listen))
		if err != nil {
			return err
		}
		if webhook.URL == "" {
			return usagef("no webhook is set up; give --config with a webhook section, or --webhook-url")
		}
		sample := notice.Sample(time.Now())
		if err := webhook.Send(cmd.Context(), sample, sample.Time); err != nil {
			return fmt.Errorf("the webhook did not take the sample: %w", err)
		}
		sample = sample.Linked(webhook.Dashboard)
		return printResultf(cmd, sample, "The webhook took the sample. Check that it reached the people on call, and that they can open %s\n", sample.URL)
	}
	cmd := &cobra.Command{Use: "webhook", Short: "Try the webhook that tells operators", Example: "  substrate webhook test --config substrate.yaml"}
	cmd.AddCommand(test)
	return cmd
}
