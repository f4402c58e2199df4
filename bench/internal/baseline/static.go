// Package baseline holds the servers that Substrate is measured against.
package baseline

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/valyala/fasthttp"
)

// Bare serves each file of dir under its name, from memory and with no token
// check. It is the limit for any server on fasthttp.
func Bare(address, dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	bodies := map[string][]byte{}
	for _, entry := range entries {
		if bodies["/"+entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	server := fasthttp.Server{
		WriteBufferSize:       32 << 10, // as in Substrate, so that a prompt is one write
		NoDefaultServerHeader: true,
		Handler: func(ctx *fasthttp.RequestCtx) {
			ctx.SetContentType("application/json")
			ctx.Response.SetBodyRaw(bodies[string(ctx.Path())])
		},
	}
	return server.ListenAndServe(address)
}

// NginxConfig returns the settings for an nginx that has the directives of a server, with its own files in scratch.
func NginxConfig(server, scratch string, workers int) string {
	return fmt.Sprintf(`daemon off;
worker_processes %[3]d;
pid %[2]s/nginx.pid;
error_log stderr;
events { worker_connections 1024; }
http {
	access_log off;
	sendfile on;
	tcp_nopush on;
	keepalive_requests 100000000;
	open_file_cache max=100;
	default_type application/json;
	client_body_temp_path %[2]s;
	proxy_temp_path %[2]s;
	fastcgi_temp_path %[2]s;
	uwsgi_temp_path %[2]s;
	scgi_temp_path %[2]s;
	%[1]s
}
`, server, scratch, workers)
}
