package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/bench/internal/load"
	"github.com/teachclaw/substrate/bench/internal/proc"
	"github.com/teachclaw/substrate/bench/internal/workload"
)

const (
	replyChars      = 500
	distinctReplies = 256
)

// checkCases are simulated lessons, whose sentences are joined in changing order into replies.
var checkCases = []struct {
	language, input string
	sentences       []string
}{
	{language: "English", input: "I got 2/5 but I don't know if that's right, can you help me?", sentences: []string{
		"Not quite, but I can see how you got there. ", "Before adding, the pieces must be the same size. ",
		"What number do both 2 and 3 divide into? ", "Try rewriting each fraction over it, and tell me what you get. ",
		"Imagine that you and a friend share a pizza that is cut into six slices. ", "Take your time, there is no hurry. ",
		"If you are stuck, draw a bar and shade one half of it. ", "You did the last one well, so you already know most of this. ",
		"Would you like a hint, or do you want to have another go first? ", "The top number counts the pieces, and the bottom one says how big they are. ",
	}},
	{language: "Chinese", input: "我算出来是五分之二，不知道对不对，你能帮我看看吗？", sentences: []string{
		"还差一点，不过我能看出你的思路。", "相加之前，每一份要一样大。", "哪个数既是 2 的倍数又是 3 的倍数？", "先用它通分，再告诉我你得到了什么。",
		"想象你和朋友分一个切成六块的披萨。", "慢慢来，不着急。", "如果卡住了，就画一根长条，把其中一半涂上颜色。", "上一题你做得很好，大部分方法你已经会了。",
		"你想要一点提示，还是自己再试一次？", "分子表示有几份，分母表示每份有多大。",
	}},
}

// check measures /check on replies that it allows, against a bare server that is sent the same requests.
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
		var ours, static [][]byte
		for n := range distinctReplies {
			body, err := json.Marshal(service.Exchange{Input: c.input, Output: reply(c.sentences, n)})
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

// reply returns the nth reply of replyChars characters.
func reply(sentences []string, n int) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d. ", n)
	for i := range replyChars {
		text.WriteString(sentences[(n+3*i)%len(sentences)])
	}
	return string([]rune(text.String())[:replyChars])
}
