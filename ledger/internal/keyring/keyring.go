// Package keyring keeps each agent's keys in files of their own, outside both
// databases. Neither database can really delete bytes, so destroying a key is
// the only way to forget what it sealed.
package keyring

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/teachclaw/substrate/ledger/event"
	"github.com/teachclaw/substrate/ledger/internal/store"
)

// FactsKey names the key that seals an agent's facts and its id.
const FactsKey = "facts"

const (
	keySize = 32
	// NonceSize is the length of the nonce that begins each sealed part.
	NonceSize = 12
)

// A KeyError says that a key file is missing or damaged. It is never a sign of erasure.
type KeyError struct {
	Path string
	Err  error
}

func (e *KeyError) Error() string {
	if errors.Is(e.Err, fs.ErrNotExist) {
		return fmt.Sprintf("key file %s is missing, and no record says that it was destroyed", e.Path)
	}
	return fmt.Sprintf("key file %s: %v", e.Path, e.Err)
}

// Is makes a lost key one more kind of damage.
func (e *KeyError) Is(target error) bool { return target == store.ErrDamaged }

// A Ring is the keys of one agent, or of the ledger itself. It is safe for concurrent use.
type Ring struct {
	Agent     string
	Pseudonym event.Pseudonym
	Facts     cipher.AEAD

	dir      string
	factsKey []byte
	secret   [keySize]byte // for [Ring.Hash]

	mu      sync.Mutex
	keys    map[string]cipher.AEAD
	current string // the name that [Ring.Writable] last returned
}

// New makes a ring with a new facts key. It must be saved before anything that it seals.
func New(root string, p event.Pseudonym, agent string) *Ring {
	return newRing(root, p, agent, newKey())
}

// Save puts a new ring on disk.
func (r *Ring) Save() error {
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		return err
	}
	return errors.Join(writeKey(r.dir, FactsKey, r.factsKey, r.Agent), SyncDir(filepath.Dir(r.dir)))
}

// Open reads a ring's facts key. Its other keys are read when first needed.
func Open(root string, p event.Pseudonym) (*Ring, error) {
	key, agent, err := readKey(filepath.Join(root, p.String()), FactsKey)
	if err != nil {
		return nil, err
	}
	return newRing(root, p, agent, key), nil
}

// Unopened stands in for a ring whose facts key is lost. Its other keys can only be listed and destroyed.
func Unopened(root string, p event.Pseudonym) *Ring {
	return &Ring{Pseudonym: p, dir: filepath.Join(root, p.String())}
}

func newRing(root string, p event.Pseudonym, agent string, key []byte) *Ring {
	return &Ring{
		Agent: agent, Pseudonym: p, Facts: newAEAD(key),
		dir: filepath.Join(root, p.String()), factsKey: key, keys: map[string]cipher.AEAD{},
		secret: sha256.Sum256(append([]byte("substrate index\x00"), key...)),
	}
}

// Hash returns a hash of value that only the ring's holder can compute.
// It is truncated, so it cannot be extended.
func (r *Ring) Hash(domain, value string) [16]byte {
	input := append(make([]byte, 0, 192), r.secret[:]...)
	sum := sha256.Sum256(append(append(append(input, domain...), 0), value...))
	return [16]byte(sum[:])
}

// Key returns the key of that name, or a [*KeyError].
func (r *Ring) Key(name string) (cipher.AEAD, error) {
	if name == FactsKey {
		return r.Facts, nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if aead := r.keys[name]; aead != nil {
		return aead, nil
	}
	key, _, err := readKey(r.dir, filepath.Base(name))
	if err != nil {
		return nil, err
	}
	r.keys[name] = newAEAD(key)
	return r.keys[name], nil
}

// Writable returns the name of a key for the given purpose, making one if there
// is none. A name is its purpose, a dot and a random part, so a key that was
// lost is never replaced by another of the same name. Only the ledger's writer calls it.
func (r *Ring) Writable(purpose string) (string, error) {
	if Purpose(r.current) == purpose {
		return r.current, nil
	}
	names, err := r.Names()
	if err != nil {
		return "", err
	}
	for _, name := range names {
		if Purpose(name) != purpose {
			continue
		}
		if _, err := r.Key(name); err == nil { // else a crash cut it short, before any use
			r.current = name
			return name, nil
		}
	}
	name := purpose + "." + strings.ToLower(rand.Text()[:4])
	if err := errors.Join(os.MkdirAll(r.dir, 0o700), writeKey(r.dir, name, newKey(), "")); err != nil {
		return "", err
	}
	r.current = name
	return name, nil
}

// Purpose returns what the key of that name was made for.
func Purpose(name string) string {
	purpose, _, _ := strings.Cut(name, ".")
	return purpose
}

// Names lists the ring's key files.
func (r *Ring) Names() ([]string, error) {
	names, err := list(r.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // Whatever needs one of them will name it.
	}
	return names, err
}

// FactsFile returns what the file of the facts key should hold.
func (r *Ring) FactsFile() []byte { return keyFile(r.dir, FactsKey, r.factsKey, r.Agent) }

// Lost returns, by name, what is wrong with the files of the keys that are in memory.
func (r *Ring) Lost() map[string]error {
	r.mu.Lock()
	names := append(slices.Collect(maps.Keys(r.keys)), FactsKey)
	r.mu.Unlock()
	lost := map[string]error{}
	for _, name := range names {
		if _, _, err := readKey(r.dir, name); errors.Is(err, store.ErrDamaged) {
			lost[name] = err
		}
	}
	return lost
}

// Destroy destroys one key.
func (r *Ring) Destroy(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.keys, name)
	return errors.Join(shred(filepath.Join(r.dir, name)), SyncDir(r.dir))
}

// DestroyAll destroys every key of one pseudonym. It may be called again.
func DestroyAll(root string, p event.Pseudonym) error {
	dir := filepath.Join(root, p.String())
	names, err := list(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, name := range names {
		err = errors.Join(err, shred(filepath.Join(dir, name)))
	}
	return errors.Join(err, os.Remove(dir), SyncDir(root))
}

// Pseudonyms lists the rings under root.
func Pseudonyms(root string) ([]event.Pseudonym, error) {
	names, err := list(root)
	var all []event.Pseudonym
	for _, name := range names {
		if p, err := hex.DecodeString(name); err == nil && len(p) == len(event.Pseudonym{}) {
			all = append(all, event.Pseudonym(p))
		}
	}
	return all, err
}

func newKey() []byte { return random(keySize) }

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // It never fails.
	return b
}

func newAEAD(key []byte) cipher.AEAD {
	block, _ := aes.NewCipher(key) // Neither fails on a key of keySize.
	aead, _ := cipher.NewGCM(block)
	return aead
}
