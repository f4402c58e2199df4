// Package audit checks what a ledger says of itself, with nothing but its public key.
//
// [Verify] reads a whole export. [OpenCheckpoint], [Inclusion.Check] and
// [CheckConsistency] serve a witness that keeps only checkpoints.
// The package touches no storage and no network. docs/audit.md gives the formats.
package audit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// maxSize is the largest tree that tlog's checks return from.
const maxSize = 1 << 62

// A Checkpoint is the head of a log: how many records it has, and their RFC 6962 root.
type Checkpoint struct {
	Origin string    `json:"origin"` // the log's name, which is also its key's
	Size   uint64    `json:"size"`
	Root   tlog.Hash `json:"root"`
}

// String returns the checkpoint's three lines, which are what is signed.
func (c Checkpoint) String() string { return fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, c.Root) }

// Origin returns the name of the log that a verifier key belongs to.
func Origin(key string) (string, error) {
	verifier, err := newVerifier(key)
	if err != nil {
		return "", err
	}
	return verifier.Name(), nil
}

func newVerifier(key string) (note.Verifier, error) {
	verifier, err := note.NewVerifier(strings.TrimSpace(key))
	if err != nil {
		return nil, errors.New("the key is not a verifier key, which has the form ORIGIN+HASH+KEY")
	}
	return verifier, nil
}

// OpenCheckpoint returns the content of a C2SP checkpoint, if key signed it and it names key's origin.
// Signatures by other keys, such as a witness's, are ignored.
func OpenCheckpoint(signed, key string) (Checkpoint, error) { return openCheckpoint(signed, key, "") }

func openCheckpoint(signed, key, originSuffix string) (Checkpoint, error) {
	verifier, err := newVerifier(key)
	if err != nil {
		return Checkpoint{}, err
	}
	opened, err := note.Open([]byte(signed), note.VerifierList(verifier))
	if unknown, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return Checkpoint{}, fmt.Errorf("the checkpoint is not signed by this key of %s; it names %.80q", verifier.Name(), originOf(unknown.Note.Text))
	}
	if _, ok := errors.AsType[*note.InvalidSignatureError](err); ok {
		return Checkpoint{}, errors.New("the checkpoint's signature does not match its content")
	}
	if err != nil {
		return Checkpoint{}, errors.New("the checkpoint is not a signed note")
	}
	if _, err := strictBase64.DecodeString(opened.Sigs[0].Base64); err != nil { // note ignores the spare bits.
		return Checkpoint{}, errors.New("the checkpoint's signature is not base64")
	}
	c, err := parseCheckpoint(opened.Text)
	if err == nil && c.Origin != verifier.Name()+originSuffix {
		return Checkpoint{}, fmt.Errorf("the checkpoint is of the log %.80q, and the key is for %s", c.Origin, verifier.Name())
	}
	return c, err
}

func originOf(checkpoint string) string {
	origin, _, _ := strings.Cut(checkpoint, "\n")
	return origin
}

// parseCheckpoint reads the first three lines, and checks no signature. C2SP lets others follow them.
func parseCheckpoint(text string) (Checkpoint, error) {
	if lines := strings.SplitN(text, "\n", 4); len(lines) == 4 {
		size, sizeErr := strconv.ParseUint(lines[1], 10, 64)
		root, rootErr := tlog.ParseHash(lines[2])
		c := Checkpoint{lines[0], size, root}
		possible := size <= maxSize && (size > 0 || root == new(tree.Edge).Root())
		if sizeErr == nil && rootErr == nil && possible && strings.HasPrefix(text, c.String()) {
			return c, nil
		}
	}
	return Checkpoint{}, errors.New("the checkpoint does not hold an origin, a size and a root")
}
