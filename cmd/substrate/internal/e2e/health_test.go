package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestHealthFailsUnlessTheDaemonAnswers(t *testing.T) {
	t.Parallel()
	silent := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer silent.Close()
	substrate(t, "health", "--url", silent.Addr().String(), "--timeout", "50ms").fails(t, 1, "within 50ms")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }))
	defer other.Close()
	substrate(t, "health", "--url", other.URL).fails(t, 1, "not a Substrate daemon")
}

func TestServeWarnsWhenItOwnsTheMemory(t *testing.T) {
	t.Parallel()
	own := filepath.Join(t.TempDir(), "[class]")
	if err := os.MkdirAll(filepath.Join(own, "home-mia", ".learner"), 0o755); err != nil {
		t.Fatal(err)
	}
	another := "/usr" // root's
	if os.Geteuid() == 0 {
		another = t.TempDir()
		if err := os.Chown(another, 1, 1); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		memory, agent string
		warns         bool
	}{
		{own, "mia", true},
		{own + "/home-{agent}/.learner", "", true},
		{own + "/home-{agent}/.learner", "leo", false},
		{another, "mia", false},
		{"", "", false},
	} {
		s := serve(t, "--memory", c.memory, "--agent", c.agent)
		s.stop()
		if log := s.log.String(); strings.Contains(log, "memory folder's owner") != c.warns {
			t.Errorf("%+v:\n%s", c, log)
		}
	}
}
