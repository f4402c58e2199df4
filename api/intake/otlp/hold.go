package otlp

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/renameio/v2"

	"github.com/teachclaw/substrate/api/intake"
	"github.com/teachclaw/substrate/ledger/event"
)

// Limits on what waits for an agent.
const (
	holdFor          = 24 * time.Hour
	maxHeldTraces    = 10_000
	maxHeldBytes     = 256 << 20
	maxHeldFileBytes = 4 << 20
)

var errHoldFull = errors.New("too much is waiting for its agent to be named; name the agent on every span, or use a token bound to it")

// A hold keeps what has arrived of traces whose agent is not yet known.
//
// That cannot go in the ledger, where only an agent's own keys can erase it.
// So each trace has a file, deleted once the ledger has its content or after a day.
// The file's name and key are hashes of the trace id, which is stored only under
// the agent's keys: blocks left on the disk are as unreadable as an erased record.
//
// A hold is not safe for concurrent use.
type hold struct {
	dir   string
	files map[string]heldFile // by the hash of the trace id
	bytes int64
}

// A heldFile is named HASH-SINCE-SEQ.
type heldFile struct {
	since int64  // when the trace was first seen, in Unix seconds
	seq   uint64 // the ledger's size by then
	size  int64
}

// A waiting is one span or one score, with who sent it.
type waiting struct {
	Writer event.Writer  `json:"writer"`
	Span   *spanPart     `json:"span,omitzero"`
	Score  *intake.Score `json:"score,omitzero"`
}

func openHold(dir string) (*hold, error) {
	h := &hold{dir: dir, files: map[string]heldFile{}}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return h, nil
	}
	for _, entry := range entries {
		var hash string
		var f heldFile
		info, statErr := entry.Info()
		if _, scanErr := fmt.Sscanf(entry.Name(), "%32s-%d-%d", &hash, &f.since, &f.seq); statErr == nil && scanErr == nil {
			f.size = info.Size()
			h.files[hash], h.bytes = f, h.bytes+f.size
		} else if strings.HasPrefix(entry.Name(), ".") { // A crash interrupted its writing.
			err = errors.Join(err, os.Remove(filepath.Join(dir, entry.Name())))
		}
	}
	return h, err
}

func hashOf(traceID string) string {
	sum := sha256.Sum256([]byte("substrate hold name " + traceID))
	return fmt.Sprintf("%x", sum[:16])
}

func keyOf(traceID string) cipher.AEAD {
	key := sha256.Sum256([]byte("substrate hold key " + traceID))
	block, _ := aes.NewCipher(key[:])              // The key's size is right.
	aead, _ := cipher.NewGCMWithRandomNonce(block) // The block is AES.
	return aead
}

func (h *hold) path(hash string, f heldFile) string {
	return filepath.Join(h.dir, fmt.Sprintf("%s-%d-%d", hash, f.since, f.seq))
}

var errHoldDamaged = errors.New("a file of waiting spans is damaged or missing")

func (h *hold) get(traceID string) (list []waiting, err error) {
	hash := hashOf(traceID)
	f, ok := h.files[hash]
	if !ok {
		return nil, nil
	}
	content, err := os.ReadFile(h.path(hash, f))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if content, err = keyOf(traceID).Open(nil, nil, content, nil); err != nil || json.Unmarshal(content, &list, lenient) != nil {
		return nil, errHoldDamaged
	}
	return list, nil
}

// put replaces what waits of a trace. It is durable once [hold.sync] has returned.
func (h *hold) put(traceID string, list []waiting, now time.Time, ledgerSize uint64) error {
	content, err := json.Marshal(list, lenient)
	if err != nil {
		return err
	}
	content = keyOf(traceID).Seal(nil, nil, content, nil)
	hash := hashOf(traceID)
	f, had := h.files[hash]
	growth := int64(len(content)) - f.size
	if !had {
		f = heldFile{since: now.Unix(), seq: ledgerSize}
	}
	if h.dir == "" || len(content) > maxHeldFileBytes || h.bytes+growth > maxHeldBytes || !had && len(h.files) >= maxHeldTraces {
		return errHoldFull
	}
	if err := os.MkdirAll(h.dir, 0o700); err != nil {
		return err
	}
	if err := renameio.WriteFile(h.path(hash, f), content, 0o600, renameio.WithTempDir(h.dir)); err != nil {
		return err
	}
	f.size += growth
	h.files[hash], h.bytes = f, h.bytes+growth
	return nil
}

// sync makes the names of new files durable, and that of the directory itself.
func (h *hold) sync() error {
	for _, name := range []string{h.dir, filepath.Dir(h.dir)} {
		dir, err := os.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(dir.Sync(), dir.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (h *hold) remove(hash string) error {
	f, ok := h.files[hash]
	if !ok {
		return nil
	}
	if err := os.Remove(h.path(hash, f)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	delete(h.files, hash)
	h.bytes -= f.size
	return nil
}

// expire deletes the traces that have waited a day, and returns how many.
func (h *hold) expire(now time.Time) (expired int, err error) {
	for hash, f := range h.files {
		if now.Sub(time.Unix(f.since, 0)) >= holdFor {
			expired, err = expired+1, errors.Join(err, h.remove(hash))
		}
	}
	return expired, err
}

// earliest returns the seq before which no record can name a waiting trace's agent.
func (h *hold) earliest() uint64 {
	var seqs []uint64
	for _, f := range h.files {
		seqs = append(seqs, f.seq)
	}
	return slices.Min(seqs)
}
