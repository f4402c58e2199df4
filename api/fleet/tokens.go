package fleet

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/ledger/event"
)

// Register notes a token that was just minted, so that it is listed before its first use.
func (s *Server) Register(ctx context.Context, g *auth.Grant) error { return s.store.Admit(ctx, g) }

// admit refuses a caller whose token was revoked.
func (s *Server) admit(c *web.Call) error {
	if c.Grant == nil {
		return nil
	}
	err := s.store.Admit(c.Context, c.Grant)
	if errors.Is(err, auth.ErrRevoked) {
		return web.Errorf(http.StatusUnauthorized, "unauthorized", "%v", err)
	}
	return err
}

func (b backend) Revoke(ctx context.Context, r auth.Revocation, by event.Writer) error {
	return b.explain(b.store.Revoke(ctx, r, by))
}

func (b backend) Admit(ctx context.Context, g *auth.Grant) error {
	err := b.store.Admit(ctx, g)
	if errors.Is(err, auth.ErrRevoked) {
		return err
	}
	return b.explain(err)
}

// ProofPath is where a server shows that it has the fleet's secret, by the [Proof] of the query's nonce.
const ProofPath = "/v1/fleet/proof"

// A Proof can be made only with a secret.
type Proof struct {
	MAC string `json:"mac"`
}

// ProofOf uses a key of its own, so that no proof is a token's signature.
func ProofOf(secret auth.Secret, nonce string) Proof {
	key := sha256.Sum256(append([]byte("fleet proof\x00"), secret...))
	mac := hmac.New(sha256.New, key[:])
	mac.Write([]byte(nonce))
	return Proof{MAC: hex.EncodeToString(mac.Sum(nil))}
}

func (s *Server) proof(c *web.Call) error { return c.JSON(ProofOf(s.Secret(), c.Query("nonce"))) }
