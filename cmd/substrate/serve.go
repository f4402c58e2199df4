package main

import (
	"io"
	"log/slog"
	"os"
	"runtime/pprof"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/teachclaw/substrate/cmd/substrate/internal/daemon"
)

func newServeCommand() *cobra.Command {
	config := daemon.DefaultConfig()
	var configFile, cpuProfile string
	var check bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Run the daemon. The first start makes the data directory and its keys.

A flag wins over its variable, and both win over the settings file.`,
		Example: `  # Many agents, each with its own memory folder
  substrate serve --timezone Asia/Shanghai --memory '/srv/agents/{agent}/.learner'

  # A sidecar for one agent
  substrate serve --agent mia --memory /workspace/.learner --identity identity.yaml \
    --listen unix:/run/substrate/api.sock --engine-token-file /run/substrate/engine.token

  # A gateway, for an engine that calls its model through the daemon
  SUBSTRATE_OPENAI_KEY=... substrate serve --gateway 127.0.0.1:7413 --openai-url https://api.openai.com/v1

  # Try the settings, the model judge and each source, then exit
  substrate serve --config substrate.yaml --check`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if configFile != "" {
				if err := readConfigUnderFlags(&config, configFile, cmd.Flags()); err != nil {
					return err
				}
			}
			log, err := newLogger(cmd.ErrOrStderr(), config.LogLevel, config.LogFormat)
			if err != nil {
				return err
			}
			if err := config.Validate(); err != nil {
				return usageError{err}
			}
			if check {
				return daemon.Check(cmd.Context(), config, cmd.OutOrStdout())
			}
			if cpuProfile != "" {
				stop, err := startProfile(cpuProfile)
				if err != nil {
					return err
				}
				defer stop()
			}
			d, err := daemon.Open(config, version(), log, clock)
			if err != nil {
				return err
			}
			return d.Run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Data, "data", config.Data, "the data `DIR`")
	flags.StringSliceVar((*[]string)(&config.Listen), "listen", config.Listen, "an `ADDR` to listen on, HOST:PORT or unix:PATH; may be repeated")
	addPlainHTTPFlag(cmd, &config.AllowPlainHTTP)
	flags.StringVar(&configFile, "config", "", "a YAML settings `FILE`")
	flags.BoolVar(&check, "check", false, "validate the settings, try the model judge and each source, then exit")
	flags.DurationVar(&config.SyncInterval, "sync-interval", config.SyncInterval, "the time between syncs")
	flags.StringVar(&config.Timezone, "timezone", config.Timezone, "the `ZONE` of agents whose identity names none (default UTC)")
	flags.StringVar(&config.Memory, "memory", "", "the `PATH` of the agent's .learner folder; may contain {agent}")
	flags.StringVar(&config.Agent, "agent", "", "pin the daemon to the agent with this `ID`")
	flags.StringVar(&config.Identity, "identity", "", "a YAML or JSON identity `FILE`, recorded when the file has changed")
	flags.StringVar(&config.EngineTokenFile, "engine-token-file", "", "keep a fresh token for the pinned agent's engine at this `PATH`")
	flags.StringSliceVar((*[]string)(&config.HiddenDimensions), "hidden-dimensions", nil, "the `NAMES` of dimensions that agents are not shown")
	flags.StringVar(&config.Gateway.Listen, "gateway", "", "serve the gateway for model calls at this `ADDR`, HOST:PORT or unix:PATH")
	flags.StringVar(&config.Gateway.OpenAI.URL, "openai-url", "", "the gateway's provider of Chat Completions: a base `URL` such as https://api.openai.com/v1")
	flags.StringVar(&config.Gateway.OpenAI.APIKey, "openai-key", "", "that provider's `KEY`; prefer the variable, since others can see a flag")
	flags.StringVar(&config.Gateway.Anthropic.URL, "anthropic-url", "", "the gateway's provider of Messages: a base `URL` such as https://api.anthropic.com")
	flags.StringVar(&config.Gateway.Anthropic.APIKey, "anthropic-key", "", "that provider's `KEY`; prefer the variable")
	flags.StringVar(&config.Fleet.URL, "fleet-url", "", "ship scores and checkpoints to the fleet at this `URL`")
	flags.StringVar(&config.Fleet.Token, "fleet-token", "", "this sidecar's `TOKEN` for the fleet")
	flags.StringVar(&config.LogLevel, "log-level", config.LogLevel, "debug, info, warn or error")
	flags.StringVar(&config.LogFormat, "log-format", config.LogFormat, "text or json")
	flags.StringVar(&cpuProfile, "cpu-profile", "", "write a CPU profile of the whole run to this `FILE`")
	return cmd
}

func addPlainHTTPFlag(cmd *cobra.Command, allow *bool) {
	cmd.Flags().BoolVar(allow, "allow-plain-http", false, "listen beyond loopback, because a TLS proxy or a private network protects that")
}

func startProfile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		file.Close()
	}, pprof.StartCPUProfile(file)
}

// readConfigUnderFlags reads the file into config, then puts back the flags that were set.
func readConfigUnderFlags(config *daemon.Config, path string, flags *pflag.FlagSet) error {
	var restore []func() error
	flags.Visit(func(f *pflag.Flag) {
		if list, ok := f.Value.(pflag.SliceValue); ok {
			values := append([]string(nil), list.GetSlice()...)
			restore = append(restore, func() error { return list.Replace(values) })
		} else {
			value := f.Value.String()
			restore = append(restore, func() error { return f.Value.Set(value) })
		}
	})
	if err := config.ReadFile(path); err != nil {
		return err
	}
	for _, set := range restore {
		if err := set(); err != nil {
			return err
		}
	}
	return nil
}

func newLogger(w io.Writer, level, format string) (*slog.Logger, error) {
	var least slog.Level
	if least.UnmarshalText([]byte(level)) != nil {
		return nil, usagef("--log-level must be debug, info, warn or error")
	}
	switch options := (&slog.HandlerOptions{Level: least}); format {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, usagef("--log-format must be text or json")
}
