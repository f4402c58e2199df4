package client_test

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestMain runs the examples against the real daemon, which they find by SUBSTRATE_URL and SUBSTRATE_TOKEN.
func TestMain(m *testing.M) {
	if err := withDaemon(func() { m.Run() }); err != nil {
		log.Fatal(err)
	}
}

func withDaemon(run func()) error {
	dir, err := os.MkdirTemp("", "substrate-client")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary, data := filepath.Join(dir, "substrate"), filepath.Join(dir, "data")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/substrate")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(binary, append(args, "--data", data)...)
		cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SUBSTRATE_") })
		cmd.Stderr = os.Stderr
		return cmd
	}
	socket := "unix:" + filepath.Join(dir, "api.sock")
	daemon := command("serve", "--listen", socket, "--log-level", "error")
	if err := daemon.Start(); err != nil {
		return err
	}
	defer func() {
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
	}()
	if !appears(filepath.Join(data, "address")) {
		return errors.New("the daemon did not start")
	}
	token, err := command("token", "--role", "admin").Output()
	if err := errors.Join(err, os.Setenv("SUBSTRATE_URL", socket), os.Setenv("SUBSTRATE_TOKEN", string(bytes.TrimSpace(token)))); err != nil {
		return err
	}
	run()
	return nil
}

// appears waits up to a minute for a file.
func appears(path string) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
	return false
}
