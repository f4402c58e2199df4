package ledger

import "encoding/hex"

// Blind returns a keyed hash of a value, by which a [Note] about no agent can refer to an id
// or to words and still outlast an erasure. The key is in backups, and in no export.
func (l *Ledger) Blind(purpose, value string) string {
	sum := l.system.Hash("blind "+purpose, value)
	return hex.EncodeToString(sum[:])
}
