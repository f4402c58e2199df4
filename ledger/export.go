package ledger

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/export"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// ExportOptions say what an export discloses. The zero value discloses all that the keys still open.
type ExportOptions struct {
	// Agent, if set, is the one agent whose records are disclosed. Of the records about
	// no agent, only the expiries and restores are, which the verifier needs.
	Agent string
	// NoText leaves out every record's text.
	NoText bool
	By     event.Writer
}

type exportFacts struct {
	Reader event.Writer `json:"reader"`
	Text   bool         `json:"text"`
}

// Export records that an export is taken, then writes every leaf up to that
// record or later, what it may of their parts, and a checkpoint. Writers are not
// held up. It writes nothing before the record is on disk, and no checkpoint after a fault.
// What cannot be read is marked as damaged.
func (l *Ledger) Export(ctx context.Context, w io.Writer, o ExportOptions) error {
	x := exporter{options: o}
	if o.Agent != "" {
		ring, err := l.ring(o.Agent)
		if err != nil {
			return err
		}
		x.only = ring.Pseudonym
	}
	taken := Note{Kind: audit.KindExport, Agent: o.Agent, Facts: exportFacts{Reader: o.By, Text: !o.NoText}}
	if err := l.appendVital(ctx, taken); err != nil {
		return err
	}
	defer l.saveFaults()
	out := bufio.NewWriterSize(w, 256<<10)
	var end *head
	for next := uint64(0); next <= x.lastCited; next = end.size {
		end = l.head.Load()
		if err := l.read(func(v *view) error { return x.write(ctx, out, v, next, end) }); err != nil {
			return err
		}
	}
	origin := l.signer.Name()
	if root := x.edge.Root(); root != end.root && x.leafLost {
		origin, end = origin+audit.DamagedOrigin, &head{size: end.size, root: root}
	}
	signed, err := l.signAs(origin, end)
	if err != nil {
		return err
	}
	_, _ = out.Write(export.AppendCheckpoint(nil, signed)) // Flush reports it.
	return out.Flush()
}

type exporter struct {
	options ExportOptions
	only    event.Pseudonym
	// lastCited is the latest erasure or expiry that a line cites. The export goes on until
	// it has that record, so that what is destroyed meanwhile leaves no gap.
	lastCited uint64
	edge      tree.Edge
	leafLost  bool
}

var neededToVerify = []string{event.KindExpire, audit.KindRestore, audit.KindLoss, event.KindLost}

// write writes the lines of the records from seq from up to end.
func (x *exporter) write(ctx context.Context, w io.Writer, v *view, from uint64, end *head) error {
	var line []byte
	for s, err := range v.walk(ctx, from, end.size, end) {
		if err != nil {
			return err
		}
		r, err := x.disclose(v, s)
		if err != nil {
			return err
		}
		x.edge.Append(s.leaf, nil)
		x.leafLost = x.leafLost || s.public.Kind == event.KindLost
		x.lastCited = max(x.lastCited, r.ErasedBy, r.ExpiredBy)
		line = r.Append(line[:0])
		if _, err := w.Write(line); err != nil {
			return err
		}
	}
	return nil
}

func (x *exporter) disclose(v *view, s *sealed) (export.Record, error) {
	lf := &s.public
	r := export.Record{Leaf: lf}
	if x.options.Agent == "" || lf.Pseudonym == x.only || slices.Contains(neededToVerify, lf.Kind) {
		p, err := v.unseal(s, !x.options.NoText)
		if err == nil {
			r.Facts, r.Text, r.ExpiredBy = p.facts, p.text, p.expiredBy
			return r, nil
		}
		if errors.Is(err, ErrDamaged) {
			r.Facts, r.Damaged = p.facts, true
			return r, nil
		}
		if !errors.Is(err, ErrErased) {
			return r, err
		}
	}
	if m, _ := v.l.members.Load(lf.Pseudonym); !m.lost && lf.Seq < m.erasedBy {
		r.ErasedBy = m.erasedBy
	}
	return r, nil
}
