package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
)

const registerDir = "tokens"

// A Register notes the tokens that commands mint from a data directory, so that they can be listed.
// It has a file for each, sealed under the secret, since it names an agent. No token's validity depends on it.
type Register struct {
	dir  string
	seal cipher.AEAD
}

// Register returns the register of the secret's tokens in a data directory.
func (s Secret) Register(dataDir string) Register {
	key := sha256.Sum256(append([]byte("token register\x00"), s...))
	block, _ := aes.NewCipher(key[:]) // Neither call can fail with a key of this size.
	seal, _ := cipher.NewGCMWithRandomNonce(block)
	return Register{dir: filepath.Join(dataDir, registerDir), seal: seal}
}

// Create makes the register's folder. The daemon does, so that it owns the folder whoever mints.
func (r Register) Create() error { return os.MkdirAll(r.dir, 0o700) }

// Add notes a token whose grant was given its id by [Grant.Issue].
func (r Register) Add(g Grant) error {
	content, err := json.Marshal(g.Listed())
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(r.dir, g.ID), r.seal.Seal(nil, nil, content, nil), 0o644) //nolint:gosec // Root may mint, and the daemon must read.
}

// Sweep returns the grants that keep accepts. It deletes the rest, and those of an earlier secret.
func (r Register) Sweep(keep func(*Grant) bool) (kept []*Grant, _ error) {
	entries, err := os.ReadDir(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		path := filepath.Join(r.dir, entry.Name())
		sealed, readErr := os.ReadFile(path)
		if readErr != nil || len(sealed) == 0 { // It is being written or deleted.
			continue
		}
		if g := r.open(sealed); g != nil && keep(g) {
			kept = append(kept, g)
		} else {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return kept, err
}

func (r Register) open(sealed []byte) *Grant {
	var l Listed
	content, err := r.seal.Open(nil, nil, sealed, nil)
	if err != nil || json.Unmarshal(content, &l) != nil {
		return nil
	}
	return &Grant{ID: l.ID, Role: l.Role, Agent: l.Agent, Name: l.Name, Issued: l.Issued, Expires: l.Expires}
}
