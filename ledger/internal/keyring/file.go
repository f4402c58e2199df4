package keyring

import (
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// A key file is the key, a nonce, and a label sealed under the key with the
// file's place as associated data. A damaged or misplaced file fails to open.

func place(dir, name string) []byte { return []byte(filepath.Base(dir) + "/" + name) }

func writeKey(dir, name string, key []byte, label string) error {
	return errors.Join(writeSynced(filepath.Join(dir, name), os.O_CREATE|os.O_EXCL, keyFile(dir, name, key, label)), SyncDir(dir))
}

func keyFile(dir, name string, key []byte, label string) []byte {
	nonce := random(NonceSize)
	return newAEAD(key).Seal(slices.Concat(key, nonce), nonce, []byte(label), place(dir, name))
}

// Check returns why one key's file does not open, or nil.
func Check(root string, p event.Pseudonym, name string) error {
	_, _, err := readKey(filepath.Join(root, p.String()), name)
	return err
}

func readKey(dir, name string) (key []byte, label string, err error) {
	path := filepath.Join(dir, name)
	content, err := os.ReadFile(path)
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) {
		return nil, "", fmt.Errorf("%w: %w", store.ErrUnavailable, err) // It says nothing of the file.
	}
	if err != nil {
		return nil, "", &KeyError{path, err}
	}
	return openKey(dir, name, content)
}

func openKey(dir, name string, content []byte) (key []byte, label string, err error) {
	if len(content) >= keySize+NonceSize {
		key, nonce, sealed := content[:keySize], content[keySize:keySize+NonceSize], content[keySize+NonceSize:]
		if label, err := newAEAD(key).Open(nil, nonce, sealed, place(dir, name)); err == nil {
			return key, string(label), nil
		}
	}
	return nil, "", &KeyError{filepath.Join(dir, name), errors.New("its content is damaged")}
}

// Files returns the content of the given rings' key files, by path under root.
// It passes over any that does not open; whatever needs such a key will name it.
func Files(root string, rings []event.Pseudonym) map[string][]byte {
	files := map[string][]byte{}
	for _, p := range rings {
		dir := filepath.Join(root, p.String())
		names, _ := list(dir)
		for _, name := range names {
			content, _ := os.ReadFile(filepath.Join(dir, name))
			if _, _, err := openKey(dir, name, content); err == nil {
				files[p.String()+"/"+name] = content
			}
		}
	}
	return files
}

// Install writes a key file that [Files] returned, if it is whole and in its own place.
func Install(root, path string, content []byte) error {
	ring, name, _ := strings.Cut(path, "/")
	if p, err := hex.DecodeString(ring); err != nil || len(p) != len(event.Pseudonym{}) || name != filepath.Base(name) || !filepath.IsLocal(name) {
		return errors.New("no key file has such a name")
	}
	dir := filepath.Join(root, ring)
	if _, _, err := openKey(dir, name, content); err != nil {
		return errors.New("it is damaged")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return errors.Join(writeSynced(filepath.Join(dir, name), os.O_CREATE|os.O_EXCL, content), SyncDir(dir), SyncDir(root))
}

// shred overwrites a key before unlinking it, which reaches the disk's old
// blocks on file systems that write in place.
func shred(path string) error {
	if err := writeSynced(path, 0, make([]byte, keySize)); err != nil {
		return err
	}
	return os.Remove(path)
}

func writeSynced(path string, flags int, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|flags, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Sync(), f.Close())
}

// SyncDir makes a directory's entries durable.
func SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

func list(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
