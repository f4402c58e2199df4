package store

import (
	"reflect"
	"slices"

	"github.com/dgraph-io/badger/v4"
)

// A valueSync spares a commit the sync of the value log, if it writes nothing there.
//
// Badger syncs that log and then its journal for every commit, and even a clean file's sync
// flushes the disk's cache. It has no option for one log alone, but each keeps a copy of the options.
type valueSync struct {
	enabled   *bool // the value log's copy of SyncWrites, which only a commit reads
	threshold int
	begun     bool // a commit has synced the header of the log that was made on opening
}

func newValueSync(db *badger.DB) valueSync {
	option := reflect.ValueOf(db).Elem().FieldByName("vlog").FieldByName("opt").FieldByName("SyncWrites")
	return valueSync{enabled: (*bool)(option.Addr().UnsafePointer()), threshold: int(db.Opts().ValueThreshold)}
}

// prepare must come before each commit. The values do not have their checksums yet.
func (v *valueSync) prepare(entries []Entry) {
	*v.enabled = !v.begun || slices.ContainsFunc(entries, func(e Entry) bool { return len(e.Value)+checksumSize >= v.threshold })
}
