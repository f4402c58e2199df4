package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/puzpuzpuz/xsync/v4"
)

// The reasons to refuse a token. They never quote it.
var (
	ErrExpired = errors.New("the token has expired")
	ErrRevoked = errors.New("the token was revoked")
	ErrInvalid = errors.New("the token is not valid")
)

// maxCachedBytes bounds the verified tokens that are remembered: about 40,000 of our own.
const maxCachedBytes = 8 << 20

// A Checker checks tokens, and remembers each good one until it expires.
// It is safe for concurrent use.
type Checker struct {
	now      func() time.Time
	platform Platform
	key      any // the platform's
	ours     *jwt.Parser
	theirs   *jwt.Parser // nil without a platform
	revoker  Revoker     // nil if the caller looks for revocations itself

	epoch    atomic.Pointer[epoch]
	changing sync.Mutex // held while the epoch is replaced
}

// An epoch is one secret with the tokens verified under it, so both change at once.
type epoch struct {
	secret   Secret
	verified *xsync.Map[string, *Grant]
	bytes    atomic.Int64
}

// NewChecker returns a Checker of the tokens that secret or the platform signed.
func NewChecker(secret Secret, platform Platform, now func() time.Time) (*Checker, error) {
	key, algorithms, err := platform.key()
	if err != nil {
		return nil, fmt.Errorf("platform tokens: %w", err)
	}
	parser := func(algorithms []string, more ...jwt.ParserOption) *jwt.Parser {
		return jwt.NewParser(append(more, jwt.WithValidMethods(algorithms), jwt.WithExpirationRequired(), jwt.WithTimeFunc(now))...)
	}
	c := &Checker{now: now, platform: platform, key: key, ours: parser([]string{"HS256"})}
	if key != nil {
		options := []jwt.ParserOption{jwt.WithJSONNumber(), jwt.WithIssuer(platform.Issuer)}
		if platform.Audience != "" {
			options = append(options, jwt.WithAudience(platform.Audience))
		}
		c.theirs = parser(algorithms, options...)
	}
	c.SetSecret(secret)
	return c, nil
}

// SetSecret replaces the secret. Tokens signed with the old one fail at once.
func (c *Checker) SetSecret(secret Secret) {
	c.changing.Lock()
	defer c.changing.Unlock()
	c.epoch.Store(&epoch{secret: secret, verified: xsync.NewMap[string, *Grant]()})
}

// SetRevoker has each token admitted by r before it is remembered. Call it before the first [Checker.Check].
func (c *Checker) SetRevoker(r Revoker) { c.revoker = r }

// Recheck forgets the tokens that the revoker no longer admits. It begins
// a new epoch, so that a check in progress cannot put one back.
func (c *Checker) Recheck() {
	c.changing.Lock()
	defer c.changing.Unlock()
	old := c.epoch.Load()
	next := &epoch{secret: old.secret, verified: xsync.NewMap[string, *Grant]()}
	for token, g := range old.verified.All() {
		if c.admit(g) == nil {
			next.verified.Store(token, g)
			next.bytes.Add(int64(len(token)))
		}
	}
	c.epoch.Store(next)
}

func (c *Checker) admit(g *Grant) error {
	if c.revoker == nil {
		return nil
	}
	return c.revoker.Admit(context.Background(), g)
}

// InUse returns the grants of the tokens that are remembered.
func (c *Checker) InUse() (grants []*Grant) {
	for _, g := range c.epoch.Load().verified.All() {
		grants = append(grants, g)
	}
	return grants
}

// Read returns what a token with a good signature says, even if it has expired or was revoked. It grants nothing.
func (c *Checker) Read(token string) (*Grant, error) {
	g, err := c.verify(token, c.Secret())
	if g == nil {
		return nil, explain(err)
	}
	return g, nil
}

// Secret returns the secret in use.
func (c *Checker) Secret() Secret { return c.epoch.Load().secret }

// Check returns what a token grants, or an error that wraps [ErrExpired], [ErrRevoked] or
// [ErrInvalid]. For a token that it has seen it takes no lock and allocates
// nothing. It does not keep token, which may alias a buffer.
func (c *Checker) Check(token string) (*Grant, error) {
	e := c.epoch.Load()
	if g, seen := e.verified.Load(token); seen {
		if !c.now().Before(g.Expires) {
			return nil, ErrExpired
		}
		return g, nil
	}
	token = strings.Clone(token)
	g, err := c.verify(token, e.secret)
	if errors.Is(err, jwt.ErrTokenExpired) {
		return nil, ErrExpired
	}
	if err != nil {
		return nil, explain(err)
	}
	if err := g.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if err := c.admit(g); err != nil {
		return nil, err
	}
	// Starting over when full is cheap, clears out the expired, and lets a hit do no bookkeeping.
	if e.bytes.Add(int64(len(token))) > maxCachedBytes {
		e.verified.Clear()
		e.bytes.Store(int64(len(token)))
	}
	e.verified.Store(token, g)
	return g, nil
}

// verify returns the grant along with the error if the signature is good and a claim is at fault.
func (c *Checker) verify(token string, secret Secret) (*Grant, error) {
	errNotOurs := errors.New("not one of ours")
	var own ownClaims
	parsed, err := c.ours.ParseWithClaims(token, &own, func(t *jwt.Token) (any, error) {
		if t.Header["kid"] != ownKeyID {
			return nil, errNotOurs
		}
		return []byte(secret), nil
	})
	if isSigned(err) && own.ExpiresAt != nil {
		g := &Grant{ID: cmp.Or(own.ID, idOf(token)), Role: cmp.Or(own.Role, Agent), Agent: own.Subject, Name: own.Name, Expires: own.ExpiresAt.Time}
		if own.Made != 0 {
			g.Issued = time.Unix(0, own.Made)
		}
		return g, err
	}
	if c.theirs == nil || parsed != nil && parsed.Header["kid"] == ownKeyID {
		return nil, err
	}

	claims := jwt.MapClaims{}
	_, err = c.theirs.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return c.key, nil })
	if !isSigned(err) {
		return nil, err
	}
	g, claimsErr := c.platform.grant(claims)
	g.ID = idOf(token)
	return &g, cmp.Or(err, claimsErr)
}

// isSigned reports whether the parser got as far as the claims, which it checks after the signature.
func isSigned(err error) bool { return err == nil || errors.Is(err, jwt.ErrTokenInvalidClaims) }

// idOf is the id of a token that has none of ours. It leaves out the signature, which has several spellings.
func idOf(token string) string {
	sum := sha256.Sum256([]byte(token[:strings.LastIndexByte(token, '.')]))
	return hex.EncodeToString(sum[:])[:idLength]
}

// explain names the fault of a token whose signature was good. Any other gets no hint.
func explain(err error) error {
	for _, fault := range []error{jwt.ErrTokenRequiredClaimMissing, jwt.ErrTokenInvalidIssuer, jwt.ErrTokenInvalidAudience, jwt.ErrTokenNotValidYet, errUnmappedRole, errForeignAudience} {
		if errors.Is(err, fault) {
			return fmt.Errorf("%w: %w", ErrInvalid, fault)
		}
	}
	return ErrInvalid
}
