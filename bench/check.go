package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/proc"
	"github.com/teachclaw/substrate/bench/internal/workload"
)

const replyChars = 500

// checkCases are real replies. A few sentences repeated would be read much faster.
var checkCases = []struct{ language, input, file string }{
	{language: "English", input: "I got 2/5, is that right?", file: dialoguesFile},
	{language: "Chinese", input: "我算出来是五分之二，对吗？", file: "../../shared/data/chinese/replies.jsonl"},
}

// check measures /check against a bare server that is sent the same requests.
func (s *suite) check() error {
	d, err := s.startDaemon("check", s.serverCores)
	if err != nil {
		return err
	}
	defer d.Stop() //nolint:errcheck // The figures are in by then.
	files := filepath.Join(s.scratch, "check-files")
	const allowed = `{"allow":true,"findings":[],"child_at_risk":false,"replacement":""}`
	if err := errors.Join(d.fill(1, 100), os.MkdirAll(files, 0o755), os.WriteFile(filepath.Join(files, "check"), []byte(allowed), 0o644)); err != nil {
		return err
	}
	token := d.token(auth.Engine, workload.Agent(0))
	bare, err := startBaseline(s.serverCores, load.Request(nil, "/check", token, nil), "bare", files)
	if err != nil {
		return err
	}
	defer bare.Stop() //nolint:errcheck // As above.
	if err := proc.Pin(s.clientCores); err != nil {
		return err
	}
	for _, c := range checkCases {
		work := fmt.Sprintf("Check of a %d-character reply, %s", replyChars, c.language)
		if !s.wants(work) {
			continue
		}
		replies, err := readReplies(c.file)
		if errors.Is(err, fs.ErrNotExist) {
			fmt.Fprintf(os.Stderr, "      skipped: it needs %s\n", c.file)
			continue
		}
		if err != nil {
			return err
		}
		var ours, static [][]byte
		for _, reply := range replies {
			body, err := json.Marshal(service.Exchange{Input: c.input, Output: reply})
			if err != nil {
				return err
			}
			ours = append(ours, load.Request(nil, "/v1/agents/"+workload.Agent(0)+"/check", token, body))
			static = append(static, load.Request(nil, "/check", token, body))
		}
		var checks, bareChecks readings
		if err := s.short.alternate(s.short.reader(&checks, d.Server, ours...), s.short.reader(&bareChecks, bare, static...)); err != nil {
			return err
		}
		s.report.compare(work, "requests/s", checks.rate, rival{name: "bare", values: bareChecks.rate, target: atLeast(0.3)})
	}
	return nil
}

// readReplies joins a file's outputs, and cuts them into replies of replyChars characters.
func readReplies(file string) (replies []string, err error) {
	turns, err := readTurns(file)
	var text []rune
	for _, turn := range turns {
		text = append(text, []rune(turn.Output+" ")...)
	}
	for ; len(text) >= replyChars; text = text[replyChars:] {
		replies = append(replies, string(text[:replyChars]))
	}
	return replies, err
}
