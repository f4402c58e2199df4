package daemon

import (
	"os"
	"runtime/debug"

	"github.com/teachclaw/substrate/ledger"
)

// headroom is the garbage collector's percentage at each load. It keeps the collector from doubling the memtable
// and the compactors' buffers. They are most of the heap and hold no pointers, so collecting more often costs little.
var headroom = map[ledger.Load]int{ledger.Quiet: 10, ledger.Busy: 100, ledger.Compacting: 50}

// paceCollector fits the collector to the ledger's load, unless GOGC is set.
func paceCollector(from, to ledger.Load) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(headroom[to])
	}
	if from != ledger.Quiet && to == ledger.Quiet {
		go debug.FreeOSMemory() // An idle process would keep what the load took for minutes.
	}
}
