package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"

	"github.com/teachclaw/substrate/api/internal/web"
	"github.com/teachclaw/substrate/api/service"
	"github.com/teachclaw/substrate/ledger"
	"github.com/teachclaw/substrate/ledger/audit"
)

const contentPlain = "text/plain; charset=utf-8"

func (s *Server) auditRoutes() []web.Route {
	return []web.Route{
		{Method: get, Path: "/v1/audit/key", Roles: auditors, Handle: s.auditKey},
		{Method: get, Path: "/v1/audit/checkpoint", Roles: auditors, Handle: s.auditCheckpoint},
		{Method: get, Path: "/v1/audit/proof/{seq}", Roles: auditors, Handle: s.auditProof},
		{Method: get, Path: "/v1/audit/consistency", Roles: auditors, Handle: s.auditConsistency},
		{Method: get, Path: "/v1/audit/export", Roles: auditors, Handle: s.auditExport},

		{Method: http.MethodDelete, Path: "/v1/agents/{id}", Handle: s.eraseAgent},
		{Method: post, Path: "/v1/agents/{id}/revive", Handle: s.reviveAgent},
		{Method: post, Path: "/v1/audit/scrub", Handle: s.scrub},
		{Method: post, Path: "/v1/confirm-date", MaxBody: 1 << 10, Handle: s.confirmDate},
		{Method: post, Path: "/v1/backup", Handle: s.backup},
		{Method: post, Path: "/v1/tokens/rotate", Handle: s.rotateSecret},
	}
}

func (s *Server) auditKey(c *web.Call) error {
	c.Send(contentPlain, []byte(s.service.VerifierKey()+"\n"))
	return nil
}

func (s *Server) auditCheckpoint(c *web.Call) error {
	signed, err := s.service.Checkpoint()
	if err == nil {
		c.Send(contentPlain, []byte(signed))
	}
	return err
}

func (s *Server) auditProof(c *web.Call) error {
	digits, _ := c.HTTP.UserValue("seq").(string)
	return sendProof(s, c, "seq", digits, s.service.ProveInclusion)
}

func (s *Server) auditConsistency(c *web.Call) error {
	return sendProof(s, c, "from", c.Peek("from"), s.service.ProveConsistency)
}

func sendProof[T any](s *Server, c *web.Call, name, digits string, prove func(uint64) (T, error)) error {
	n, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return web.BadRequest("%s must be a whole number, from 0", name)
	}
	proof, err := prove(n)
	if errors.Is(err, ledger.ErrNotFound) && !errors.Is(err, ledger.ErrDamaged) {
		return web.NotFound("%s is past the end: the ledger has %d records, counted from 0", name, s.service.Size())
	}
	return c.Answer(proof, err)
}

func (s *Server) auditExport(c *web.Call) error {
	// A filter that is misspelt or empty must not end in disclosing everything.
	for name, value := range c.HTTP.QueryArgs().All() {
		if !slices.Contains([]string{"agent", "text", "no_text"}, string(name)) || len(value) == 0 {
			return web.BadRequest("an export takes only agent=ID, and text=true or no_text=true, each with its value")
		}
	}
	text, textErr := c.Bool("text")
	noText, noTextErr := c.Bool("no_text")
	if err := cmp.Or(textErr, noTextErr); err != nil {
		return err
	}
	if text && noText {
		return web.BadRequest("text=true and no_text=true contradict each other")
	}
	options := ledger.ExportOptions{Agent: c.Query("agent"), NoText: !text, By: c.Grant.Writer("export")}
	return s.mux.Stream(c, "application/x-ndjson", func(ctx context.Context, w io.Writer) error {
		return s.service.Export(ctx, w, options)
	})
}

func (s *Server) backup(c *web.Call) error {
	by := c.Grant.Writer("backup")
	return s.mux.Stream(c, "application/x-tar", func(ctx context.Context, w io.Writer) error {
		return s.service.Backup(ctx, w, by)
	})
}

func (s *Server) eraseAgent(c *web.Call) error {
	var answer struct {
		audit.Receipt
		FleetUnconfirmed string `json:"fleet_unconfirmed,omitzero"`
		MemoryFolder     string `json:"memory_folder,omitzero"`
	}
	// Only on request, since the folder may name the child, and the answer is kept as the receipt.
	withFolder, err := c.Bool("memory_folder")
	if err != nil {
		return err
	}
	if answer.Receipt, err = s.service.Erase(c.Context, c.Agent, c.Grant.Writer("erase")); err != nil {
		return err
	}
	if err := s.service.ConfirmErasure(c.Context, c.Agent, answer.Receipt); err != nil {
		answer.FleetUnconfirmed = err.Error()
	}
	if withFolder {
		answer.MemoryFolder = s.service.MemoryFolder(c.Agent)
	}
	return c.JSON(answer)
}

func (s *Server) reviveAgent(c *web.Call) error {
	err := s.service.Revive(c.Context, c.Agent, c.Grant.Writer("revive"))
	if errors.Is(err, service.ErrNotErased) {
		return web.Errorf(http.StatusConflict, "not_erased", "%v", err)
	}
	if err != nil {
		return err
	}
	return web.SendOK(c)
}

func (s *Server) rotateSecret(c *web.Call) error {
	if err := s.service.RotateSecret(c.Context, c.Grant.Writer("rotate")); err != nil {
		return err
	}
	return web.SendOK(c)
}
