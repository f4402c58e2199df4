package audit

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/leaf"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// maxLineBytes is twice the largest record that a ledger takes.
const maxLineBytes = 8 << 20

// Options say what to hold an export against.
type Options struct {
	// Key is the log's verifier key. It is required.
	Key string
	// Since, if set, is a signed checkpoint that the log must begin with.
	// It may be of a log that this one was restored from.
	Since string
	// Visit, if set, is given each record in order, on another goroutine, once its parts match its leaf. The
	// signature comes last, so believe nothing until [Verify] has returned nil.
	// Facts and Text are nil where left out, and good only during the call.
	// Agent, Event and Stamp are not set; see [event.Record.Decode].
	Visit func(event.Record) error
}

// A Report says what a verified export holds. Each record is counted in exactly
// one of Disclosed, TextWithheld, Expired, Withheld, Erased and Damaged.
type Report struct {
	Origin  string `json:"origin"`
	Records uint64 `json:"records"`
	Root    string `json:"root"`

	Disclosed    uint64 `json:"disclosed"`        // all of it is shown
	TextWithheld uint64 `json:"text_withheld"`    // its facts are shown, and its text is not
	Expired      uint64 `json:"expired"`          // the same, and a record says that the text was destroyed
	Withheld     uint64 `json:"withheld"`         // only its leaf is shown
	Erased       uint64 `json:"erased"`           // the same, and a record says that its agent was erased
	Damaged      uint64 `json:"damaged,omitzero"` // the ledger says that it, or its text, cannot be read

	// Unexplained counts the Damaged records that no restore has recorded as lost. Any fails the export.
	Unexplained uint64 `json:"damaged_unexplained,omitzero"`

	// Gaps counts the Withheld records that neither a recorded loss nor OnlyAgent explains. Any fails the export.
	Gaps uint64 `json:"gaps"`
	// OnlyAgent is the pseudonym of the one agent that the export is of, if it leaves out the rest.
	OnlyAgent string `json:"only_agent,omitzero"`

	Evidence Evidence `json:"evidence"`
	// Since is the size of the earlier checkpoint, if one was given.
	Since    *uint64   `json:"since,omitzero"`
	Restores []Restore `json:"restores,omitzero"`
}

// An Error says where an export fails.
type Error struct {
	Line uint64 // from 1
	// Seq is the first bad record, or nil if the fault is in the checkpoint.
	Seq    *uint64
	Reason string
}

func (e *Error) Error() string {
	if e.Seq == nil {
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	}
	return fmt.Sprintf("record %d (line %d): %s", *e.Seq, e.Line, e.Reason)
}

// Verify reads an export once, in bounded memory. It checks the signature, the
// chain, the root, each disclosed part against its commitment, each claim of
// erasure or expiry against its record, the evidence rule, and that there are no gaps.
// A fault in the export is an [*Error]. If gaps and damage are its only faults, the report is returned too.
func Verify(r io.Reader, o Options) (*Report, error) {
	v := &verifier{options: o, lines: bufio.NewScanner(r)}
	v.lines.Buffer(make([]byte, 256<<10), maxLineBytes)
	v.quotes.tally = &v.report.Evidence
	v.gaps = gaps{agents: map[event.Pseudonym]disclosure{}}
	if err := v.since.open(o.Since, o.Key); err != nil {
		return nil, err
	}
	if o.Visit != nil {
		v.visitor = startVisitor(o.Visit)
	}
	err := v.records()
	if v.visitor != nil {
		if earlier := v.visitor.finish(); earlier != nil {
			err = earlier
		}
	}
	if err != nil {
		return nil, err
	}
	if err := v.finish(); err != nil {
		return nil, err
	}
	return &v.report, cmp.Or(v.gaps.check(&v.report), v.damage.check(&v.report))
}

type verifier struct {
	options Options
	lines   *bufio.Scanner
	number  uint64 // of the line
	line    line
	scratch []byte
	visitor *visitor // nil without [Options.Visit]

	edge      tree.Edge
	last      leaf.Hash // of the leaf before
	lastLine  uint64
	claims    claims
	gaps      gaps
	damage    damage
	afterLost bool // the leaf before is a stand-in, which the chain does not hold
	quotes    quotes
	since     since
	report    Report
}

// bad blames the record that is being read.
func (v *verifier) bad(format string, args ...any) *Error {
	return &Error{v.number, new(v.edge.Size()), fmt.Sprintf(format, args...)}
}

// scan returns the next line that is not blank, or nil.
func (v *verifier) scan() []byte {
	for v.lines.Scan() {
		v.number++
		if b := v.lines.Bytes(); len(bytes.TrimLeft(b, " \t\r")) > 0 {
			return b
		}
	}
	v.number++
	return nil
}

func (v *verifier) next() error {
	b := v.scan()
	switch err := v.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return v.bad("the line is longer than %d MiB", maxLineBytes>>20)
	case err != nil:
		return err
	case b == nil:
		return v.bad("the file ends here with no checkpoint; it was cut short")
	}
	if err := v.line.parse(b); err != nil {
		return v.bad("%v", err)
	}
	if l := &v.line; (l.has&hasCheckpoint != 0 || l.seq == 0) != (l.has&hasFormat != 0) {
		return v.bad("format belongs on record 0's line and on the last, and on no other")
	}
	return nil
}

// records checks the lines up to the checkpoint.
func (v *verifier) records() error {
	for {
		if err := v.next(); err != nil || v.line.has&hasCheckpoint != 0 {
			return err
		}
		if err := v.record(); err != nil {
			return err
		}
	}
}

func (v *verifier) record() error {
	l := &v.line
	lf, err := leaf.Parse(l.leaf)
	switch seq := v.edge.Size(); {
	case err != nil:
		return v.bad("its %v", err)
	case l.seq != seq && l.seq == lf.Seq:
		return v.bad("record %d stands in its place; records were dropped, repeated or reordered", l.seq)
	case l.seq != seq || lf.Seq != seq:
		return v.bad("its line says seq %d, and its leaf %d", l.seq, lf.Seq)
	case lf.Kind == event.KindLost && l.has&^hasFormat != ofWithheld|hasDamaged:
		return v.bad("it stands in for a lost record, and is not marked as damaged")
	case lf.Prev != v.last && lf.Kind != event.KindLost && !v.afterLost:
		return v.brokenChain(lf)
	}
	r := event.Record{Seq: lf.Seq, Recorded: lf.Recorded, Kind: lf.Kind, Pseudonym: lf.Pseudonym, TextExpired: l.has&hasExpiredBy != 0}
	r.Damaged, v.afterLost = l.has&hasDamaged != 0, lf.Kind == event.KindLost
	v.quotes.forgot = v.quotes.forgot || v.afterLost // It may have been a turn.
	if err := v.disclose(&lf, &r); err != nil {
		return v.bad("%v", err)
	}
	if err := v.claims.settle(&r); err != nil {
		return err
	}
	if err := v.count(&lf, &r); err != nil {
		return v.bad("%v", err)
	}
	if err := v.quotes.check(&r, lf.Text != leaf.Hash{}); err != nil {
		return v.bad("%v", err)
	}
	if r.Kind == KindRestore && r.Facts != nil {
		if err := v.restore(&r); err != nil {
			return v.bad("%v", err)
		}
	}
	if r.Kind == KindLoss && r.Facts != nil {
		if err := v.damage.explain(&r); err != nil {
			return v.bad("%v", err)
		}
	}
	v.edge.Append(l.leaf, nil)
	v.last, v.lastLine = sha256.Sum256(l.leaf), v.number
	v.since.pass(&v.edge)
	if v.visitor != nil && !v.visitor.add(r, v.number) {
		return v.visitor.failure.Load()
	}
	return nil
}

// disclose gives r the parts that the line shows, if the leaf commits to them.
func (v *verifier) disclose(lf *leaf.Leaf, r *event.Record) error {
	l := &v.line
	if l.has&hasFacts == 0 {
		return nil
	}
	if v.scratch = lf.Recorded.AppendFormat(v.scratch[:0], time.RFC3339Nano); string(l.kind) != lf.Kind || !bytes.Equal(l.recorded, v.scratch) {
		return errors.New("its line and its leaf differ in kind or in time of recording")
	}
	commits := func(want leaf.Hash, salt, part []byte) bool {
		v.scratch = append(append(v.scratch[:0], salt...), part...)
		return len(salt) == leaf.SaltSize && leaf.Commit(v.scratch) == want
	}
	if r.Facts = l.facts; !commits(lf.Facts, l.factsSalt, l.facts) {
		return errors.New("its facts are not what its leaf commits to")
	}
	if l.has&hasText != 0 {
		if r.Text = l.text; !commits(lf.Text, l.textSalt, l.text) {
			return errors.New("its text is not what its leaf commits to")
		}
	}
	return nil
}

func (v *verifier) count(lf *leaf.Leaf, r *event.Record) error {
	l, hasWords := &v.line, lf.Text != leaf.Hash{}
	if r.Damaged {
		v.report.Damaged++
		return v.damage.note(r, v.number)
	}
	if l.has&hasErasedBy == 0 {
		if err := v.gaps.note(r, v.number); err != nil {
			return err
		}
	}
	switch {
	case l.has&hasErasedBy != 0:
		v.report.Erased++
		return v.claims.add(l.erasedBy, event.KindErase, r, v.number)
	case r.TextExpired && !hasWords:
		return errors.New("it had no text to expire")
	case r.TextExpired:
		v.report.Expired++
		return v.claims.add(l.expiredBy, event.KindExpire, r, v.number)
	case r.Facts == nil:
		v.report.Withheld++
	case hasWords && r.Text == nil:
		v.report.TextWithheld++
	default:
		v.report.Disclosed++
	}
	return nil
}

// brokenChain tells which of two leaves that do not link was changed. If mending
// the second one's link gives the leaf that the next line vouches for, it was the second.
func (v *verifier) brokenChain(lf leaf.Leaf) error {
	second := v.bad("its leaf was changed: it does not name the leaf before it")
	if lf.Seq == 0 {
		return second
	}
	first := &Error{v.lastLine, new(lf.Seq - 1), fmt.Sprintf("its leaf was changed: it is not the one that record %d follows", lf.Seq)}
	lf.Prev = v.last
	mended := lf.Append(nil)
	v.edge.Append(mended, nil)
	if v.next() != nil {
		return first
	}
	if v.line.has&hasCheckpoint != 0 {
		if c, _ := parseCheckpoint(string(v.line.checkpoint)); c.Root == v.edge.Root() {
			return second
		}
	} else if after, _ := leaf.Parse(v.line.leaf); after.Prev == sha256.Sum256(mended) {
		return second
	}
	return first
}

func (v *verifier) finish() error {
	size := v.edge.Size()
	signed, suffix := string(v.line.checkpoint), ""
	if v.damage.leafLost && strings.HasSuffix(originOf(signed), DamagedOrigin) {
		suffix = DamagedOrigin
	}
	c, err := openCheckpoint(signed, v.options.Key, suffix)
	switch {
	case err != nil:
		return &Error{Line: v.number, Reason: err.Error()}
	case c.Size > size:
		return v.bad("it is missing: the checkpoint covers %d records, and the file has %d", c.Size, size)
	case c.Size < size:
		return &Error{v.number, &c.Size, fmt.Sprintf("the checkpoint covers only the %d records before it, and the file has %d", c.Size, size)}
	case c.Root != v.edge.Root():
		return &Error{v.lastLine, new(size - 1), "the leaves do not have the checkpoint's root: this one was changed, or the chain was rewritten from an earlier one"}
	}
	last := v.number
	if v.scan() != nil || errors.Is(v.lines.Err(), bufio.ErrTooLong) {
		return &Error{Line: v.number, Reason: "something follows the checkpoint"}
	}
	if err := v.lines.Err(); err != nil {
		return err
	}
	if err := v.claims.unsettled(); err != nil {
		return err
	}
	if v.report.Since, err = v.since.check(size, v.report.Restores); err != nil {
		return &Error{Line: last, Reason: err.Error()}
	}
	v.report.Origin, v.report.Records, v.report.Root = c.Origin, c.Size, c.Root.String()
	return nil
}
