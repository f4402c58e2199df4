package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/teachclaw/substrate/ledger/audit"
)

// VerifierKey returns the public key that checks the ledger's checkpoints.
func (c *Client) VerifierKey(ctx context.Context) (string, error) {
	key, err := c.text(ctx, "/v1/audit/key", nil)
	return strings.TrimSpace(key), err
}

// Checkpoint returns the ledger's present head, as a signed note.
func (c *Client) Checkpoint(ctx context.Context) (string, error) {
	return c.text(ctx, "/v1/audit/checkpoint", nil)
}

// ProveInclusion returns the proof that a record is in the ledger. It does not check it.
func (c *Client) ProveInclusion(ctx context.Context, seq uint64) (audit.Inclusion, error) {
	return get[audit.Inclusion](ctx, c, "/v1/audit/proof/"+strconv.FormatUint(seq, 10), nil)
}

// ProveConsistency returns the proof that the ledger has only grown since it had that many records. It does not check it.
func (c *Client) ProveConsistency(ctx context.Context, from uint64) (audit.Consistency, error) {
	return get[audit.Consistency](ctx, c, "/v1/audit/consistency", params("from", strconv.FormatUint(from, 10)))
}

// ExportOptions say what an export discloses. The zero value gives every agent's ids and numbers, and no words.
type ExportOptions struct {
	Agent  string // only this agent's records
	Text   bool   // the words too
	NoText bool   // says outright what leaving out Text means
}

// Export streams an audit export, which the caller must close.
func (c *Client) Export(ctx context.Context, o ExportOptions) (io.ReadCloser, error) {
	query := params("agent", o.Agent, "text", flag(o.Text), "no_text", flag(o.NoText || !o.Text))
	return c.Open(ctx, http.MethodGet, "/v1/audit/export", query, nil)
}

// Backup streams a backup, keys included, which the caller must close.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	return c.Open(ctx, http.MethodPost, "/v1/backup", nil, nil)
}

// Erase erases an agent for good. For one that is already erased it returns the receipt again.
func (c *Client) Erase(ctx context.Context, agent string) (receipt audit.Receipt, err error) {
	err = c.Do(ctx, http.MethodDelete, agentPath(agent, ""), nil, nil, &receipt)
	return receipt, err
}

// An Erasure is a receipt, and what is left of the child outside the daemon.
type Erasure struct {
	audit.Receipt
	// FleetUnconfirmed, if set, says why the fleet may still have the child.
	FleetUnconfirmed string `json:"fleet_unconfirmed"`
	// MemoryFolder has the agent's own notes. It may name the child, so keep only the receipt.
	MemoryFolder string `json:"memory_folder"`
}

// EraseAndCheck is [Client.Erase], and also tells what is left.
func (c *Client) EraseAndCheck(ctx context.Context, agent string) (erasure Erasure, err error) {
	err = c.Do(ctx, http.MethodDelete, agentPath(agent, ""), url.Values{"memory_folder": {"true"}}, nil, &erasure)
	return erasure, err
}

// Revive lets an erased id take events again, as a new agent.
func (c *Client) Revive(ctx context.Context, agent string) error {
	return c.Do(ctx, http.MethodPost, agentPath(agent, "/revive"), nil, nil, nil)
}

// RotateSecret ends every token that the daemon's secret signed, this client's too.
func (c *Client) RotateSecret(ctx context.Context) error {
	return c.Do(ctx, http.MethodPost, "/v1/tokens/rotate", nil, nil, nil)
}
