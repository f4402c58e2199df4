package auth

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/golang-jwt/jwt/v5"

	"github.com/teachclaw/substrate/api/remote"
)

// Platform says how to check the tokens that a platform issues itself.
// The zero value accepts none.
type Platform struct {
	// Set one of these: an HS256 secret, a file that holds one, or a PEM file
	// with an RSA, ECDSA or Ed25519 public key.
	Secret        string `yaml:"secret"`
	SecretFile    string `yaml:"secret_file"`
	PublicKeyFile string `yaml:"public_key_file"`

	// Issuer is checked if it is set. A token that names an audience must name Audience.
	Issuer   string `yaml:"issuer"`
	Audience string `yaml:"audience"`

	AgentClaim string `yaml:"agent_claim"` // default "sub"
	RoleClaim  string `yaml:"role_claim"`  // default "role"
	// Roles maps the platform's roles to ours. A token with none is an [Agent]'s, and one with any other is refused.
	Roles map[string]Role `yaml:"roles"`
}

var (
	errUnmappedRole    = errors.New("its role is not among platform_tokens.roles")
	errForeignAudience = errors.New("it has an aud, and platform_tokens.audience is not set")
)

// key returns the platform's key and the algorithms that go with it, or nil if it has none.
func (p *Platform) key() (key any, algorithms []string, err error) {
	for _, role := range p.Roles {
		if err := role.validate(); err != nil {
			return nil, nil, fmt.Errorf("roles: %w", err)
		}
	}
	secret := p.Secret
	switch {
	case p.Secret != "" && p.SecretFile != "", cmp.Or(p.Secret, p.SecretFile) != "" && p.PublicKeyFile != "":
		return nil, nil, errors.New("set only one of secret, secret_file and public_key_file")
	case p.PublicKeyFile != "":
		return readPublicKey(p.PublicKeyFile)
	case p.SecretFile != "":
		if secret, err = remote.ReadSecret(p.SecretFile); err != nil {
			return nil, nil, err
		}
	case secret == "":
		return nil, nil, nil
	}
	if len(secret) < minSecretBytes {
		return nil, nil, fmt.Errorf("an HS256 secret must have at least %d bytes, or an agent could guess it from its own token", minSecretBytes)
	}
	return []byte(secret), []string{"HS256"}, nil
}

func readPublicKey(path string) (key any, algorithms []string, err error) {
	content, err := remote.ReadSecret(path)
	if err != nil {
		return nil, nil, err
	}
	if block, _ := pem.Decode([]byte(content)); block != nil {
		key, _ = x509.ParsePKIXPublicKey(block.Bytes)
	}
	switch key.(type) {
	case *rsa.PublicKey:
		return key, []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512"}, nil
	case *ecdsa.PublicKey:
		return key, []string{"ES256", "ES384", "ES512"}, nil
	case ed25519.PublicKey:
		return key, []string{"EdDSA"}, nil
	}
	return nil, nil, fmt.Errorf("%s is not an RSA, ECDSA or Ed25519 key in a PEM block of type PUBLIC KEY", path)
}

// grant reads a platform's verified claims, whose names are settings.
func (p *Platform) grant(claims jwt.MapClaims) (Grant, error) {
	text := func(value any) string {
		switch v := value.(type) {
		case string:
			return v
		case json.Number:
			if _, err := strconv.ParseUint(string(v), 10, 64); err == nil {
				return string(v)
			}
		}
		return ""
	}
	claim := claims[cmp.Or(p.RoleClaim, "role")]
	claimed, isList := claim.([]any)
	if !isList {
		claimed = []any{claim}
	}
	g := Grant{Name: "platform"}
	for _, role := range claimed {
		g.Role = cmp.Or(g.Role, p.Roles[text(role)])
	}
	if claim == nil || slices.EqualFunc(claimed, []Role{Agent}, func(a any, b Role) bool { return text(a) == string(b) }) {
		g.Role = cmp.Or(g.Role, Agent)
	}
	if g.Role.TakesAgent() {
		g.Agent = text(claims[cmp.Or(p.AgentClaim, "sub")])
	}
	if subject := text(claims["sub"]); subject != g.Agent && subject != "" {
		g.Name += ":" + subject
	}
	if expires, _ := claims.GetExpirationTime(); expires != nil { // The parser refuses a token with none.
		g.Expires = expires.Time
	}
	if issued, _ := claims.GetIssuedAt(); issued != nil {
		g.Issued = issued.Time
	}
	switch {
	case p.Audience == "" && claims["aud"] != nil:
		return g, errForeignAudience
	case g.Role == "":
		return g, errUnmappedRole
	}
	return g, nil
}
