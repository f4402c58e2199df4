package audit

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/event"
)

// A line is one line of an export, parsed and not yet believed.
// Its slices are good until the next line is read.
type line struct {
	has member

	format, seq, erasedBy, expiredBy uint64
	leaf                             []byte
	kind, recorded                   []byte
	factsSalt, textSalt              []byte
	facts, text                      []byte // exactly as they stand in the line
	checkpoint                       []byte

	input   bytes.Buffer
	decoder jsontext.Decoder
	scratch []byte
}

// A member is a set of the names that a line may have.
type member uint16

const (
	hasFormat member = 1 << iota
	hasSeq
	hasLeaf
	hasKind
	hasRecorded
	hasFactsSalt
	hasFacts
	hasTextSalt
	hasText
	hasErasedBy
	hasExpiredBy
	hasCheckpoint
	hasDamaged

	ofWithheld  = hasSeq | hasLeaf
	ofDisclosed = ofWithheld | hasKind | hasRecorded | hasFactsSalt | hasFacts
)

var strictBase64 = base64.StdEncoding.Strict()

// parse accepts one JSON object with exactly the members of some form of line.
// It never quotes a value, which could be a child's words.
func (l *line) parse(b []byte) error {
	l.has, l.input = 0, *bytes.NewBuffer(b)
	l.decoder.Reset(&l.input)
	notJSON := func() error { return fmt.Errorf("it is not one JSON object (near byte %d)", l.decoder.InputOffset()+1) }
	if open, err := l.decoder.ReadToken(); err != nil || open.Kind() != '{' {
		return notJSON()
	}
	var faulty error // reported after the format, since a newer one explains it
	for l.decoder.PeekKind() != '}' {
		name, err := l.decoder.ReadValue()
		if err != nil {
			return notJSON()
		}
		name = b[int(l.decoder.InputOffset())-len(name) : l.decoder.InputOffset()]
		value, err := l.decoder.ReadValue()
		if err != nil {
			return notJSON()
		}
		value = b[int(l.decoder.InputOffset())-len(value) : l.decoder.InputOffset()]
		if err := l.set(name, value); err != nil && faulty == nil {
			faulty = fmt.Errorf("its member %.40s %w", name, err)
		}
	}
	if _, err := l.decoder.ReadToken(); err != nil || len(bytes.Trim(b[l.decoder.InputOffset():], " \t\r")) > 0 {
		return notJSON()
	}
	if l.has&hasFormat != 0 && (l.format < 1 || l.format > event.Format) {
		return fmt.Errorf("the export has format %d, and this program reads up to format %d", l.format, event.Format)
	}
	if faulty != nil {
		return faulty
	}
	switch l.has &^ hasFormat {
	case hasCheckpoint, ofWithheld, ofWithheld | hasErasedBy, ofDisclosed, ofDisclosed | hasExpiredBy, ofDisclosed | hasTextSalt | hasText,
		ofWithheld | hasDamaged, ofDisclosed | hasDamaged:
		return nil
	}
	return errors.New("its members make neither a record nor a checkpoint")
}

func (l *line) set(name, value jsontext.Value) error {
	switch string(name) {
	case `"format"`:
		return l.number(hasFormat, &l.format, value)
	case `"seq"`:
		return l.number(hasSeq, &l.seq, value)
	case `"erased_by"`:
		return l.number(hasErasedBy, &l.erasedBy, value)
	case `"expired_by"`:
		return l.number(hasExpiredBy, &l.expiredBy, value)
	case `"leaf"`:
		return l.bytes(hasLeaf, &l.leaf, value)
	case `"facts_salt"`:
		return l.bytes(hasFactsSalt, &l.factsSalt, value)
	case `"text_salt"`:
		return l.bytes(hasTextSalt, &l.textSalt, value)
	case `"kind"`:
		return l.string(hasKind, &l.kind, value)
	case `"recorded"`:
		return l.string(hasRecorded, &l.recorded, value)
	case `"checkpoint"`:
		return l.string(hasCheckpoint, &l.checkpoint, value)
	case `"damaged"`:
		if string(value) != "true" {
			return errors.New("is not true")
		}
		l.has |= hasDamaged
	case `"facts"`:
		l.has, l.facts = l.has|hasFacts, value
	case `"text"`:
		l.has, l.text = l.has|hasText, value
	default:
		return errors.New("is unknown")
	}
	return nil
}

func (l *line) number(m member, into *uint64, value []byte) (err error) {
	if *into, err = strconv.ParseUint(string(value), 10, 64); err != nil {
		return errors.New("is not a whole number")
	}
	l.has |= m
	return nil
}

func (l *line) string(m member, into *[]byte, value []byte) (err error) {
	if *into, err = jsontext.AppendUnquote((*into)[:0], value); err != nil {
		return errors.New("is not a string")
	}
	l.has |= m
	return nil
}

func (l *line) bytes(m member, into *[]byte, value []byte) error {
	err := l.string(m, &l.scratch, value)
	if err == nil {
		*into, err = strictBase64.AppendDecode((*into)[:0], l.scratch)
	}
	if err != nil || strictBase64.EncodedLen(len(*into)) != len(l.scratch) {
		return errors.New("is not base64")
	}
	return nil
}
