package ledger

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"golang.org/x/mod/sumdb/note"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/anchor"
	"github.com/teachclaw/substrate/ledger/internal/keyring"
	"github.com/teachclaw/substrate/ledger/internal/tree"
)

// The ledger's share of a data directory.
const (
	formatFile    = "FORMAT"
	lockFile      = "LOCK"
	restoringFile = "RESTORING" // there until a restore is whole
	anchorFile    = "head"
	dateFile      = "date"    // the last time that was trusted
	damageFile    = "damaged" // the records that were found lost
	storeDir      = "ledger"
	signerFile    = "keys/log.key" // the checkpoint signer key, then its verifier key
	ringsDir      = "keys/rings"

	formatLine = "substrate-data %d\n"
)

func (l *Ledger) ringsDir() string { return filepath.Join(l.dir, ringsDir) }

func (l *Ledger) storeDir() string { return filepath.Join(l.dir, storeDir) }

func (l *Ledger) anchorPath() string { return filepath.Join(l.dir, anchorFile) }

func lockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockFile))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	return lock, nil
}

func unfinished(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, restoringFile))
	return err == nil
}

// checkFormat returns an error that wraps [fs.ErrNotExist] if dir has no ledger yet.
func checkFormat(dir string) error {
	if unfinished(dir) {
		return fmt.Errorf("%s holds a restore that did not finish; run the restore again", dir)
	}
	path := filepath.Join(dir, formatFile)
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var version int
	if _, err := fmt.Sscanf(string(content), formatLine, &version); err != nil || version < 1 {
		return fmt.Errorf("%w: %s does not name a data format", ErrDamaged, path)
	}
	if version > event.Format {
		return fmt.Errorf("%s has data format %d, and this program reads up to format %d; use a newer substrate", dir, version, event.Format)
	}
	return nil
}

func writeFormat(dir string) error {
	return writeFile(filepath.Join(dir, formatFile), fmt.Appendf(nil, formatLine, event.Format))
}

// raiseFormat keeps older programs from the records that this one will add. Old records stay as they are.
func raiseFormat(dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, formatFile))
	if err != nil || string(content) == fmt.Sprintf(formatLine, event.Format) {
		return err
	}
	return writeFormat(dir)
}

// prepareDir checks dir's format, or makes a new ledger's files.
// The format file is written last, so a crash part way starts over.
func prepareDir(dir string) error {
	if err := checkFormat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, storeDir)); err == nil {
		return fmt.Errorf("%w, or belongs to another program: %s has a %s folder but no %s file", ErrDamaged, dir, storeDir, formatFile)
	}

	rings := filepath.Join(dir, ringsDir)
	if err := keyring.DestroyAll(rings, event.Pseudonym{}); err != nil {
		return err
	}
	if err := keyring.New(rings, event.Pseudonym{}, "").Save(); err != nil {
		return err
	}
	if err := writeSigner(dir); err != nil {
		return err
	}
	if err := writeFile(filepath.Join(dir, anchorFile), anchor.Content(0, new(tree.Edge).Root())); err != nil {
		return err
	}
	return writeFormat(dir)
}

// writeSigner gives dir a new signing key, and with it a new origin.
func writeSigner(dir string) error {
	signer, verifier, err := note.GenerateKey(rand.Reader, "substrate/"+strings.ToLower(rand.Text()[:16]))
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, signerFile), []byte(signer+"\n"+verifier+"\n"))
}

func readSigner(dir string) (_ note.Signer, verifierKey string, _ error) {
	path := filepath.Join(dir, signerFile)
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, "", &keyring.KeyError{Path: path, Err: err}
	}
	signerKey, verifierKey, _ := strings.Cut(strings.TrimSpace(string(content)), "\n")
	signer, signerErr := note.NewSigner(signerKey)
	verifier, verifierErr := note.NewVerifier(verifierKey)
	if signerErr != nil || verifierErr != nil || signer.KeyHash() != verifier.KeyHash() {
		return nil, "", &keyring.KeyError{Path: path, Err: errors.New("its content is damaged")}
	}
	return signer, verifierKey, nil
}

// writeFile replaces a file whole, and returns once it is on disk.
func writeFile(path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, content, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return keyring.SyncDir(dir)
}
