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
)

// kindExport is the kind of record that says who took an export.
const kindExport = "export"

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
func (l *Ledger) Export(ctx context.Context, w io.Writer, o ExportOptions) error {
	x := exporter{options: o}
	if o.Agent != "" {
		ring, err := l.ring(o.Agent)
		if err != nil {
			return err
		}
		x.only = ring.Pseudonym
	}
	if err := l.appendVital(ctx, Note{Kind: kindExport, Agent: o.Agent, Facts: exportFacts{o.By, !o.NoText}}); err != nil {
		return err
	}
	end, out := l.head.Load(), bufio.NewWriterSize(w, 256<<10)
	err := l.read(func(v *view) error {
		x.view, x.size = v, end.size
		var line []byte
		for s, err := range v.walk(ctx, 0, end.size, end) {
			if err != nil {
				return err
			}
			r, err := x.disclose(s)
			if err != nil {
				return err
			}
			line = r.Append(line[:0])
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	signed, err := l.sign(end)
	if err != nil {
		return err
	}
	_, _ = out.Write(export.AppendCheckpoint(nil, signed)) // Flush reports it.
	return out.Flush()
}

type exporter struct {
	*view
	options ExportOptions
	only    event.Pseudonym
	size    uint64
}

var neededToVerify = []string{event.KindExpire, audit.KindRestore}

// disclose cites an erasure or expiry only if it is within the export.
// What a later one destroys meanwhile is simply withheld.
func (x *exporter) disclose(s *sealed) (export.Record, error) {
	lf := &s.public
	r := export.Record{Leaf: lf}
	if x.options.Agent == "" || lf.Pseudonym == x.only || slices.Contains(neededToVerify, lf.Kind) {
		p, err := x.unseal(s, !x.options.NoText)
		if err == nil {
			if r.Facts, r.Text = p.facts, p.text; p.expiredBy < x.size {
				r.ExpiredBy = p.expiredBy
			}
			return r, nil
		}
		if !errors.Is(err, ErrErased) {
			return r, err
		}
	}
	if m, _ := x.l.members.Load(lf.Pseudonym); !m.lost && lf.Seq < m.erasedBy && m.erasedBy < x.size {
		r.ErasedBy = m.erasedBy
	}
	return r, nil
}
