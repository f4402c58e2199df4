package source

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
)

func TestRestartRemembersAFailure(t *testing.T) {
	var up atomic.Bool
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = w.Write([]byte("[]"))
	})
	f := newFixture(t, "kid", `sources: [{name: s, feed: {type: practice, url: "`+address+`"}}]`)
	for _, want := range []State{Failing, Waiting} {
		f.pullOnce()
		size := f.ledger.Size()
		if f.pullOnce(); f.ledger.Size() != size {
			t.Error("a pull that changed nothing wrote a record")
		}
		f.restart()
		f.Recall(f.ledger)
		if got := f.Status(nil)[0].State; got != want || slices.Contains(f.Stale("kid"), "accuracy") != (want == Failing) {
			t.Errorf("after a restart it is %s, with %q stale; want %s", got, f.Stale("kid"), want)
		}
		up.Store(true)
	}
}
