package baseline

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"time"
)

// Proxy is the least that records a call: a reverse proxy that appends a line to a file, and syncs it, before each answer ends.
func Proxy(address, upstream, file string) error {
	log, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: upstream})
	proxy.ModifyResponse = func(response *http.Response) error {
		response.Body = &recordedBody{ReadCloser: response.Body, log: log}
		return nil
	}
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Otherwise an answer that comes at once has the request's body closed under the proxy.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	}))
}

type recordedBody struct {
	io.ReadCloser
	log *os.File
}

func (b *recordedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != io.EOF {
		return n, err
	}
	if _, err := fmt.Fprintln(b.log, time.Now().UnixNano(), "one call"); err != nil {
		return n, err
	}
	if err := b.log.Sync(); err != nil {
		return n, err
	}
	return n, io.EOF
}

// NginxProxy returns the directives with which nginx passes calls on, unbuffered and over kept-alive connections.
func NginxProxy(address, upstream string) string {
	return fmt.Sprintf(`upstream model { server %s; keepalive 16; }
	client_body_buffer_size 1m;
	server { listen %s; location / { proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; } }`, upstream, address)
}
