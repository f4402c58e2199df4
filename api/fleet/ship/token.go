package ship

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/google/renameio/v2"
)

// tokens has the fleet's latest renewal of the configured token, which stands in for it until another is configured.
type tokens struct {
	options Options

	mu      sync.Mutex
	of      string // a digest of the configured token that was renewed
	renewed string
}

// openTokens starts from the configured token if the file is missing or cannot be read.
func openTokens(options Options) *tokens {
	t := &tokens{options: options}
	content, _ := os.ReadFile(options.RenewedFile)
	t.of, t.renewed, _ = strings.Cut(strings.TrimSpace(string(content)), " ")
	return t
}

func digestOfToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func (t *tokens) current() (string, error) {
	configured, err := t.options.Token()
	t.mu.Lock()
	defer t.mu.Unlock()
	if digest := digestOfToken(configured); err == nil && digest != t.of {
		t.of, t.renewed = digest, ""
	}
	return cmp.Or(t.renewed, configured), err
}

// renew takes the renewal of the token that a request used.
func (t *tokens) renew(used, token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if used != t.renewed && digestOfToken(used) != t.of {
		return // Another was configured meanwhile.
	}
	t.renewed = token
	path := t.options.RenewedFile
	if path == "" {
		return
	}
	if err := renameio.WriteFile(path, []byte(t.of+" "+token+"\n"), 0o600, renameio.WithTempDir(filepath.Dir(path))); err != nil {
		t.options.Log.Warn("the fleet's renewed token is not stored, so a restart goes back to the configured one", "error", err)
	}
}
