package e2e

import (
	"testing"

	"github.com/teachclaw/substrate/api/auth"
)

func TestSettingsAndIdentityKeepWhatWasTyped(t *testing.T) {
	t.Parallel()
	identity := writeFile(t, "identity.yaml", "name: 007\nlanguage: en\nchild: {name: No, grade: 3.10, notes: 2026-05-11}\ntone: 0x1F\n")
	s := serveWith(t, "agent: 0123\nidentity: "+identity)
	s.call(s.token(auth.Admin, ""), "GET /v1/agents/0123/prompt?format=text", "").is(t, 200, "007", "No", "3.10", "2026-05-11", "0x1F")

	cut := writeFile(t, "identity.yaml", "name: Pip\ninstructions: You are the #1 tutor\n")
	substrate(t, "serve", "--check", "--data", t.TempDir(), "--agent", "mia", "--identity", cut).fails(t, 1, "identity.yaml:2:", "put quotes around")
}
