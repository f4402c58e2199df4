package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const private = "hunter2"

// serve returns a loopback server's address and its count of requests.
func serve(t *testing.T, handle http.HandlerFunc) (string, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func post(ctx context.Context, c *Client, address string) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address+"/"+private+"?key="+private, strings.NewReader("words"))
	if err != nil {
		return 0, nil, err
	}
	return c.Send(request, func(body []byte) int {
		if string(body) == "busy" {
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	})
}

func TestWhatIsRetried(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	for name, c := range map[string]struct {
		handle   http.HandlerFunc
		want     string
		attempts int32
	}{
		"fine":         {status(204), "204", 1},
		"refused":      {status(403), "403", 1},
		"failing":      {status(500), "500", 3},
		"inside a 200": {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "busy") }, "429", 3},
		"broken off":   {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "broke off", 3},
		"endless":      {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat(" ", 1<<20+1)) }, "larger than 1 MiB", 1},
	} {
		address, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); string(body) != "words" {
				t.Errorf("%s: an attempt sent %q", name, body)
			}
			c.handle(w, r)
		})
		status, _, err := post(t.Context(), New(Options{Retries: 2, RetryWait: time.Millisecond}), address)
		if got := fmt.Sprint(status, err); !strings.Contains(got, c.want) || requests.Load() != c.attempts {
			t.Errorf("%s: got %s after %d attempts", name, got, requests.Load())
		}
	}
}

func TestErrorsRepeatNoAddress(t *testing.T) {
	silent, _ := serve(t, func(http.ResponseWriter, *http.Request) { <-t.Context().Done() })
	untrusted := httptest.NewTLSServer(nil)
	defer untrusted.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	for address, want := range map[string]string{
		silent:                         "in time",
		untrusted.URL:                  "certificate",
		closed.URL:                     "connection refused",
		"https" + silent[len("http"):]: "plain HTTP",
	} {
		options := Options{}
		if address == silent {
			options.Timeout = 20 * time.Millisecond
		}
		_, _, err := post(t.Context(), New(options), address)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, private) || strings.Contains(got, "127.0.0.1") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	other, leaked := serve(t, func(http.ResponseWriter, *http.Request) {})
	address, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		next := "/moved"
		if r.URL.Path == next {
			next = other
		}
		http.Redirect(w, r, next, http.StatusTemporaryRedirect)
	})
	for redirects, want := range map[bool]int32{false: 1, true: 2} {
		requests.Store(0)
		status, _, err := post(t.Context(), New(Options{Redirects: redirects}), address)
		if status != http.StatusTemporaryRedirect || requests.Load() != want || leaked.Load() != 0 {
			t.Errorf("redirects %v: got %d, %v; %d requests here and %d elsewhere", redirects, status, err, requests.Load(), leaked.Load())
		}
	}
}

func TestRetryAfterHoldsBackEveryRequest(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"600":                  10 * time.Minute,
		"99999999999999999999": time.Hour,
		time.Now().Add(20 * time.Minute).UTC().Format(http.TimeFormat): 20 * time.Minute,
	} {
		address, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusServiceUnavailable)
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		c := New(Options{Retries: 2})
		for range 2 {
			_, _, err := post(ctx, c, address)
			pause, ok := errors.AsType[*PauseError](err)
			if !ok || pause.RetryAfter().Round(time.Minute) != want || requests.Load() != 1 {
				t.Errorf("%s: got %v after %d requests", header, err, requests.Load())
			}
		}
		cancel()
	}
}

func TestSecretFilesAsEditorsSaveThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	for content, want := range map[string]string{
		"key":                           "key",
		"\xef\xbb\xbf key\r\n":          "key",
		"\xff\xfek\x00e\x00y\x00\n\x00": "key",
		"\xef\xbb\xbf\r\n":              "token_file: " + path + " is empty",
		strings.Repeat("k", 1<<17):      "token_file: " + path + " is larger than 64 KiB, so it is not a secret's file",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		got, err := SecretSetting("token", "", path)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%.20q: got %q, want %q", content, got, want)
		}
	}
	if _, err := SecretSetting("token", "key", path); err == nil {
		t.Error("both a value and a file were taken")
	}
}
