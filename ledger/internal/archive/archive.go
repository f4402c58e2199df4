// Package archive is the form of a backup: a tar file, so that a lost key file
// can be taken out of one with ordinary tools. In order, it holds
//
//	substrate-backup   the format's version
//	keys/rings/...     the key files, as in a data directory
//	entries/N          the database, in pieces: key and value, each after its length as a uvarint
//	manifest.json      a [Manifest], with the SHA-256 of the names and content before it
package archive

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/teachclaw/substrate/ledger/audit"
	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

const (
	versionFile  = "substrate-backup"
	keysDir      = "keys/rings/"
	entriesDir   = "entries/"
	manifestFile = "manifest.json"

	// A piece is closed at pieceCost, and so fits in one commit.
	pieceCost    = store.Capacity / 2
	pieceBytes   = 1 << 20
	maxFileBytes = 16 << 20
)

// A Manifest ends a backup.
type Manifest struct {
	audit.Restore // the log's key, and the checkpoint of what the backup holds
	// Losses names what could not be read when the backup was taken.
	Losses []string `json:"losses,omitempty"`
	SHA256 []byte   `json:"sha256"`
}

func sum(h hash.Hash, name string, content []byte) {
	fmt.Fprintf(h, "%s %d\n", name, len(content))
	h.Write(content)
}

// A Writer writes a backup. After an error, every method returns that error.
type Writer struct {
	tar    *tar.Writer
	taken  time.Time
	hash   hash.Hash
	piece  []byte
	cost   int
	pieces int
	err    error
}

// NewWriter begins a backup.
func NewWriter(to io.Writer, taken time.Time) *Writer {
	w := &Writer{tar: tar.NewWriter(to), taken: taken.Truncate(time.Second), hash: sha256.New()}
	w.file(versionFile, fmt.Appendln(nil, event.Format))
	return w
}

func (w *Writer) file(name string, content []byte) {
	if w.err == nil {
		w.err = w.tar.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: w.taken})
	}
	if w.err == nil {
		_, w.err = w.tar.Write(content)
	}
	sum(w.hash, name, content)
}

// Key adds a key file, by its path under the rings.
func (w *Writer) Key(path string, content []byte) error {
	w.file(keysDir+path, content)
	return w.err
}

// Entry adds one of the database's entries.
func (w *Writer) Entry(key, value []byte) error {
	for _, field := range [...][]byte{key, value} {
		w.piece = append(binary.AppendUvarint(w.piece, uint64(len(field))), field...)
	}
	if w.cost += store.Cost(len(value)); w.cost >= pieceCost || len(w.piece) >= pieceBytes {
		w.closePiece()
	}
	return w.err
}

func (w *Writer) closePiece() {
	w.file(fmt.Sprintf("%s%06d", entriesDir, w.pieces), w.piece)
	w.piece, w.cost, w.pieces = w.piece[:0], 0, w.pieces+1
}

// Close ends the backup. One that was not closed cannot be read.
func (w *Writer) Close(m Manifest) error {
	w.closePiece()
	m.SHA256 = w.hash.Sum(nil)
	manifest, err := json.Marshal(m, jsontext.AllowInvalidUTF8(true))
	if w.file(manifestFile, manifest); w.err != nil || err != nil {
		return errors.Join(w.err, err)
	}
	return w.tar.Close()
}

// Read passes on a backup's key files and entries. They are whole only if it returns no error.
func Read(from io.Reader, key func(path string, content []byte) error, entries func([]store.Entry) error) (Manifest, error) {
	files, h := tar.NewReader(from), sha256.New()
	name, content, err := next(files)
	if err != nil || name != versionFile {
		return Manifest{}, errors.New("this is not a backup that 'substrate backup' made")
	}
	have := string(bytes.TrimSpace(content))
	if version, err := strconv.Atoi(have); err != nil || version < 1 || version > event.Format {
		return Manifest{}, fmt.Errorf("the backup has format %.10q, and this program reads up to format %d", have, event.Format)
	}
	for {
		sum(h, name, content)
		if name, content, err = next(files); err != nil {
			return Manifest{}, fmt.Errorf("the backup is cut short or damaged: %w", err)
		}
		switch path, isKey := strings.CutPrefix(name, keysDir); {
		case isKey:
			err = key(path, content)
		case strings.HasPrefix(name, entriesDir):
			err = readPiece(content, entries)
		case name == manifestFile:
			var m Manifest
			if json.Unmarshal(content, &m, json.RejectUnknownMembers(true)) != nil || !bytes.Equal(m.SHA256, h.Sum(nil)) {
				return Manifest{}, errors.New("the backup is damaged: its content does not match its SHA-256")
			}
			return m, nil
		default:
			err = errors.New("no backup has such a file")
		}
		if err != nil {
			return Manifest{}, fmt.Errorf("%.100q in the backup: %w", name, err)
		}
	}
}

func next(files *tar.Reader) (name string, content []byte, err error) {
	header, err := files.Next()
	switch {
	case errors.Is(err, io.EOF):
		return "", nil, io.ErrUnexpectedEOF
	case err != nil:
		return "", nil, err
	case header.Size > maxFileBytes:
		return "", nil, fmt.Errorf("it has a file of more than %d MiB", maxFileBytes>>20)
	}
	content = make([]byte, header.Size)
	_, err = io.ReadFull(files, content)
	return header.Name, content, err
}

func readPiece(b []byte, visit func([]store.Entry) error) error {
	var entries []store.Entry
	for len(b) > 0 {
		var e store.Entry
		for _, field := range [...]*[]byte{&e.Key, &e.Value} {
			size, n := binary.Uvarint(b)
			if n <= 0 || size > uint64(len(b)-n) {
				return errors.New("it is damaged")
			}
			*field, b = slices.Clip(b[n:n+int(size)]), b[n+int(size):]
		}
		entries = append(entries, e)
	}
	return visit(entries)
}
