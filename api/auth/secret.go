package auth

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/golang-jwt/jwt/v5"
	"github.com/google/renameio/v2"

	"github.com/teachclaw/substrate/api/remote"
)

const (
	secretFile = "token.key"
	// ownKeyID marks the daemon's own tokens, so that a platform's key is never tried on them, nor ours on its.
	ownKeyID = "substrate"
	// minSecretBytes is the least that RFC 7518 allows for HS256.
	minSecretBytes = 32
)

// A Secret signs the daemon's own tokens.
type Secret []byte

// ReadSecret reads a data directory's secret. The error wraps [fs.ErrNotExist] if it has none yet.
func ReadSecret(dir string) (Secret, error) {
	path := filepath.Join(dir, secretFile)
	secret, err := remote.ReadSecret(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return nil, err
	}
	if len(secret) < minSecretBytes {
		return nil, fmt.Errorf("%s is damaged; delete it to have a new secret made, which ends every token", path)
	}
	return Secret(secret), nil
}

// OpenSecret reads a data directory's secret, making one if there is none.
func OpenSecret(dir string) (Secret, error) {
	secret, err := ReadSecret(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return NewSecret(dir)
	}
	return secret, err
}

// NewSecret gives a data directory a new secret. No record depends on the old one.
func NewSecret(dir string) (Secret, error) {
	secret := rand.Text() + rand.Text()
	return Secret(secret), renameio.WriteFile(filepath.Join(dir, secretFile), []byte(secret+"\n"), 0o600, renameio.WithTempDir(dir))
}

type ownClaims struct {
	jwt.RegisteredClaims
	Role Role   `json:"role,omitempty"`
	Name string `json:"name,omitempty"`
	// Made is the time of issue in Unix nanoseconds. In whole seconds, a revocation could not tell a token from its successor.
	Made int64 `json:"made,omitempty"`
}

// Mint signs a token, after [Grant.Issue].
func (s Secret) Mint(g Grant) (string, error) {
	if err := g.Validate(); err != nil {
		return "", err
	}
	g.Issue()
	token := jwt.NewWithClaims(jwt.SigningMethodHS256, ownClaims{
		RegisteredClaims: jwt.RegisteredClaims{ID: g.ID, Subject: g.Agent, ExpiresAt: jwt.NewNumericDate(g.Expires)},
		Role:             g.Role,
		Name:             g.Name,
		Made:             g.Issued.UnixNano(),
	})
	token.Header["kid"] = ownKeyID
	return token.SignedString([]byte(s))
}

// LooksOwn reports whether a token says that some daemon made it. It checks no signature.
func LooksOwn(token string) bool {
	parsed, _, err := jwt.NewParser().ParseUnverified(token, new(ownClaims))
	return err == nil && parsed.Header["kid"] == ownKeyID
}
