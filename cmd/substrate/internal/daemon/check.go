package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/teachclaw/substrate/api/intake/source"
	"github.com/teachclaw/substrate/cmd/substrate/internal/term"
	"github.com/teachclaw/substrate/score/judge"
)

// Check validates the settings and tries the model judge and each source, without touching the data directory.
func Check(ctx context.Context, config Config, out io.Writer) error {
	if err := rehearse(config); err != nil {
		return err
	}
	puller, err := config.puller(time.Now, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "settings: ok")
	return errors.Join(tryJudges(ctx, &config.Judges, out), trySources(ctx, puller, out))
}

func tryJudges(ctx context.Context, config *JudgesConfig, out io.Writer) error {
	rules, err := config.NewRules()
	if err != nil {
		return err
	}
	judges, err := config.slowJudges(rules)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(config.Model.Timeout, defaultModelTimeout)+10*time.Second)
	defer cancel()
	for _, s := range judges {
		if err := judge.Try(ctx, s.Judge); err != nil {
			return fmt.Errorf("the model judge could not judge a sample turn: %w", err)
		}
		fmt.Fprintf(out, "judge %s: ok\n", term.Line(s.Judge.Name()))
	}
	return nil
}

func trySources(ctx context.Context, puller *source.Puller, out io.Writer) error {
	failed, sources := 0, puller.Try(ctx)
	for _, s := range sources {
		fmt.Fprintf(out, "source %s (%s): ", s.Name, s.Kind)
		counts := fmt.Sprintf("rows: %d good, %d bad, %d for other agents", s.Accepted, s.BadRows, s.Skipped)
		switch {
		case s.State != source.OK:
			failed++
			fmt.Fprintln(out, "failed:", term.Line(s.LastError))
		case s.Accepted == 0 && s.BadRows > 0:
			failed++
			fmt.Fprintln(out, "failed;", counts)
		default:
			fmt.Fprintln(out, "ok;", counts)
		}
		for _, p := range s.Problems {
			fmt.Fprintf(out, "  row %s: %s\n", term.Line(p.Row), term.Line(p.Message))
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d sources failed", failed, len(sources))
	}
	return nil
}

// rehearse starts a daemon on an empty directory and closes it without running
// it, so that every feature checks its own settings and reads the files that they name.
// It leaves alone what a daemon that is already running would hold.
func rehearse(config Config) error {
	if err := config.Validate(); err != nil {
		return err
	}
	for _, address := range slices.Concat(config.Listen, List{config.Gateway.Listen}) {
		if address != "" && !strings.HasPrefix(address, "unix:") {
			if _, err := net.ResolveTCPAddr("tcp", address); err != nil {
				return fmt.Errorf("%w; --listen and --gateway take HOST:PORT or unix:PATH", err)
			}
		}
	}
	dir, err := os.MkdirTemp("", "substrate-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config.Data, config.Listen, config.EngineTokenFile, config.MinFreeMiB = dir, List{"127.0.0.1:0"}, "", 0
	if config.Gateway.Listen != "" {
		config.Gateway.Listen = "127.0.0.1:0"
	}
	d, err := Open(config, "", slog.New(slog.DiscardHandler), time.Now)
	if err != nil {
		return err
	}
	return d.Close()
}

// warnOfSharedUser warns if the daemon's user owns a memory folder that exists now.
func (d *Daemon) warnOfSharedUser() {
	owned := func(folder string) bool {
		info, err := os.Stat(folder)
		return err == nil && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
	}
	if !d.Config.Simulated && slices.ContainsFunc(memoryFolders(d.Config.Memory, d.Config.Agent), owned) {
		d.Log.Warn("this daemon runs as the memory folder's owner, so an agent with a shell can read its keys and replace its binary",
			"uid", os.Geteuid(), "hint", "run it as a user of its own; see docs/deploy/README.md")
	}
}

// memoryFolders returns the paths that --memory may stand for, those of agents not yet seen included.
func memoryFolders(pattern, pinned string) (folders []string) {
	const placeholder = "{agent}"
	before, after, many := strings.Cut(pattern, placeholder)
	if !many || pinned != "" {
		return []string{strings.ReplaceAll(pattern, placeholder, pinned)}
	}
	parent, prefix := filepath.Split(before)
	suffix, _, _ := strings.Cut(after, "/")
	entries, _ := os.ReadDir(filepath.Clean(parent)) // One that cannot be listed is another user's.
	for _, entry := range entries {
		agent := strings.TrimSuffix(strings.TrimPrefix(entry.Name(), prefix), suffix)
		folders = append(folders, strings.ReplaceAll(pattern, placeholder, agent))
	}
	return folders
}
