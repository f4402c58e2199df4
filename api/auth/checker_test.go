package auth

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

var (
	noon           = time.Date(2026, 5, 11, 12, 0, 0, 0, time.UTC)
	ownSecret      = Secret(strings.Repeat("o", minSecretBytes))
	platformSecret = strings.Repeat("p", minSecretBytes)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func checkerAtNoon(platform Platform) *Checker {
	return must(NewChecker(ownSecret, platform, func() time.Time { return noon }))
}

// sign makes a token for mia that lasts an hour. changes replace its claims, and a nil one removes.
func sign(algorithm, keyID string, key any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "mia", "exp": noon.Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	token := jwt.NewWithClaims(jwt.GetSigningMethod(algorithm), claims)
	if keyID != "" {
		token.Header["kid"] = keyID
	}
	return must(token.SignedString(key))
}

// verdict returns a grant as "role agent name", or the error.
func verdict(c *Checker, token string) string {
	g, err := c.Check(token)
	if err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%s %s %s", g.Role, g.Agent, g.Name)
}

func fileWith(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "key")
	must(0, os.WriteFile(path, content, 0o600))
	return path
}

func TestOwnTokens(t *testing.T) {
	own := func(changes jwt.MapClaims) string { return sign("HS256", ownKeyID, []byte(ownSecret), changes) }
	good, admin := strings.Split(own(nil), "."), strings.Split(own(jwt.MapClaims{"role": "admin", "sub": nil}), ".")
	invalid := ErrInvalid.Error()
	for _, c := range []*Checker{checkerAtNoon(Platform{}), checkerAtNoon(Platform{Secret: platformSecret})} {
		for name, want := range map[string][2]string{
			"no role":                 {own(nil), "agent mia "},
			"an admin":                {strings.Join(admin, "."), "admin  "},
			"alg none":                {sign("none", ownKeyID, jwt.UnsafeAllowNoneSignatureType, nil), invalid},
			"alg none and no key id":  {sign("none", "", jwt.UnsafeAllowNoneSignatureType, nil), invalid},
			"another algorithm":       {sign("HS512", ownKeyID, []byte(ownSecret), nil), invalid},
			"an empty secret":         {sign("HS256", "", []byte{}, nil), invalid},
			"the platform's secret":   {sign("HS256", ownKeyID, []byte(platformSecret), nil), invalid},
			"another token's claims":  {good[0] + "." + admin[1] + "." + good[2], invalid},
			"no signature":            {good[0] + "." + good[1] + ".", invalid},
			"nothing":                 {"", invalid},
			"no exp":                  {own(jwt.MapClaims{"exp": nil}), invalid + ": token is missing required claim"},
			"exp at this instant":     {own(jwt.MapClaims{"exp": noon.Unix()}), ErrExpired.Error()},
			"nbf ahead":               {own(jwt.MapClaims{"nbf": noon.Unix() + 1}), invalid + ": token is not valid yet"},
			"an engine with no agent": {own(jwt.MapClaims{"role": "engine", "sub": nil}), invalid + ": a token with role engine must name its agent"},
		} {
			for range 2 { // The second answer may come from the cache.
				if got := verdict(c, want[0]); got != want[1] {
					t.Errorf("%s: got %q, want %q", name, got, want[1])
				}
			}
		}
	}
}

func TestATokenExpiresWhileItIsCached(t *testing.T) {
	now := noon
	c := must(NewChecker(ownSecret, Platform{Secret: platformSecret}, func() time.Time { return now }))
	end := noon.Add(time.Hour)
	for _, token := range []string{must(ownSecret.Mint(Grant{Role: Agent, Agent: "mia", Expires: end})), sign("HS256", "", []byte(platformSecret), nil)} {
		now = end.Add(-time.Nanosecond)
		if allocations := testing.AllocsPerRun(10, func() { must(c.Check(token)) }); allocations != 0 {
			t.Errorf("a token that was seen before costs %v allocations", allocations)
		}
		now = end
		if _, err := c.Check(token); !errors.Is(err, ErrExpired) {
			t.Errorf("at its expiry: %v", err)
		}
	}
}

func TestRotationEndsCachedTokensButNotThePlatforms(t *testing.T) {
	dir := t.TempDir()
	c, grant := checkerAtNoon(Platform{Secret: platformSecret}), Grant{Role: Admin, Expires: noon.Add(time.Hour)}
	c.SetSecret(must(OpenSecret(dir)))
	old, theirs := must(must(OpenSecret(dir)).Mint(grant)), sign("HS256", "", []byte(platformSecret), nil)
	must(c.Check(old))

	c.SetSecret(must(NewSecret(dir)))
	if _, err := c.Check(old); !errors.Is(err, ErrInvalid) {
		t.Errorf("the old token: %v", err)
	}
	must(c.Check(theirs))
	must(c.Check(must(must(ReadSecret(dir)).Mint(grant))))

	must(0, os.Truncate(filepath.Join(dir, secretFile), 0))
	if _, err := OpenSecret(dir); !strings.Contains(fmt.Sprint(err), "damaged") {
		t.Errorf("an empty secret: %v", err)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	const padding = 64 << 10
	c := checkerAtNoon(Platform{Secret: platformSecret})
	for i := range maxCachedBytes / padding * 3 / 2 {
		must(c.Check(sign("HS256", "", []byte(platformSecret), jwt.MapClaims{"jti": i, "padding": strings.Repeat("x", padding)})))
	}
	if cached := c.epoch.Load().verified.Size(); cached == 0 || cached*padding > maxCachedBytes {
		t.Errorf("%d tokens are cached", cached)
	}
}

func TestAPlatformsPublicKey(t *testing.T) {
	_, edwards, _ := ed25519.GenerateKey(nil)
	keys := map[string]crypto.Signer{
		"RS256": must(rsa.GenerateKey(rand.Reader, 2048)), "ES256": must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), "EdDSA": edwards,
	}
	for algorithm, key := range keys {
		der := must(x509.MarshalPKIXPublicKey(key.Public()))
		public := pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})
		asWindowsSavesIt := "\ufeff" + strings.ReplaceAll(string(public), "\n", "\r\n")
		for _, content := range [][]byte{public, []byte(asWindowsSavesIt)} {
			c := checkerAtNoon(Platform{PublicKeyFile: fileWith(t, content)})
			for other, otherKey := range keys {
				if _, err := c.Check(sign(other, "", otherKey, nil)); (err == nil) != (other == algorithm) {
					t.Errorf("%s against a key for %s: %v", other, algorithm, err)
				}
			}
			for _, asSecret := range [][]byte{content, der} {
				if got := verdict(c, sign("HS256", "", asSecret, nil)); got != ErrInvalid.Error() {
					t.Errorf("the public key for %s served as an HS256 secret: %s", algorithm, got)
				}
			}
		}
	}
}

func TestAPlatformsClaims(t *testing.T) {
	mapped := Platform{AgentClaim: "pupil", RoleClaim: "groups", Roles: map[string]Role{"mum": Parent, "staff": Auditor}}
	strict := Platform{Issuer: "school", Audience: "substrate"}
	for _, c := range []struct {
		platform Platform
		claims   jwt.MapClaims
		want     string
	}{
		{Platform{}, nil, "agent mia platform"},
		{Platform{}, jwt.MapClaims{"role": "agent"}, "agent mia platform"},
		{Platform{}, jwt.MapClaims{"role": "admin"}, "its role is not among"},
		{Platform{}, jwt.MapClaims{"role": "parent"}, "its role is not among"},
		{Platform{}, jwt.MapClaims{"role": []string{"agent", "student"}}, "its role is not among"},
		{Platform{}, jwt.MapClaims{"role": map[string]bool{"teacher": true}}, "its role is not among"},
		{Platform{}, jwt.MapClaims{"aud": "billing"}, "it has an aud"},
		{Platform{}, jwt.MapClaims{"aud": []string{"substrate"}}, "it has an aud"},
		{mapped, jwt.MapClaims{"pupil": "mia", "groups": "student"}, "its role is not among"},
		{Platform{}, jwt.MapClaims{"sub": uint64(1<<63 + 1)}, "agent 9223372036854775809 platform"},
		{Platform{}, jwt.MapClaims{"sub": nil}, "must name its agent"},
		{Platform{}, jwt.MapClaims{"sub": "../mia"}, "an agent id is"},
		{Platform{}, jwt.MapClaims{"exp": nil}, "missing required claim"},
		{Platform{}, jwt.MapClaims{"exp": noon.Unix()}, "expired"},
		{mapped, jwt.MapClaims{"sub": "u7", "pupil": "mia", "groups": []string{"other", "mum"}}, "parent mia platform:u7"},
		{mapped, jwt.MapClaims{"sub": "u7", "pupil": "mia", "groups": "staff"}, "auditor  platform:u7"},
		{mapped, jwt.MapClaims{"sub": "u7", "pupil": "mia", "role": "staff"}, "agent mia platform:u7"},
		{strict, jwt.MapClaims{"iss": "school", "aud": []string{"other", "substrate"}}, "agent mia platform"},
		{strict, jwt.MapClaims{"iss": "other", "aud": "substrate"}, "invalid issuer"},
		{strict, jwt.MapClaims{"iss": "school", "aud": "other"}, "invalid audience"},
		{strict, jwt.MapClaims{"iss": "school"}, "missing required claim"},
	} {
		c.platform.SecretFile = fileWith(t, []byte("\ufeff"+platformSecret+"\r\n"))
		if got := verdict(checkerAtNoon(c.platform), sign("HS256", "", []byte(platformSecret), c.claims)); !strings.Contains(got, c.want) {
			t.Errorf("%v: got %q, want %q", c.claims, got, c.want)
		}
	}
}

func TestBadPlatformSettingsAreNamed(t *testing.T) {
	for want, platform := range map[string]Platform{
		"at least 32 bytes": {Secret: "short"},
		"could guess":       {SecretFile: fileWith(t, []byte("short"))},
		"is empty":          {SecretFile: fileWith(t, nil)},
		"only one":          {Secret: platformSecret, PublicKeyFile: "key.pem"},
		"PUBLIC KEY":        {PublicKeyFile: fileWith(t, []byte("not a key"))},
		"unknown role":      {Secret: platformSecret, Roles: map[string]Role{"staff": "root"}},
	} {
		if _, err := NewChecker(ownSecret, platform, time.Now); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
