package main

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/teachclaw/substrate/"

// rooms are the top-level folders, from the top down.
var rooms = []string{"cmd", "api", "compose", "score", "ledger"}

// separations say what some packages must not link, even through others. Each is a pattern for whole import paths.
var separations = []struct{ packages, mustNotLink, reason string }{
	{`api/(service|notify|remote|intake|client|auth|fleet/(ship|wire|internal/store))(/.*)?`, `api/internal/.*|.*/fasthttp`, "only routes know pages and the HTTP server"},
	{`api/(notify|remote|intake|fleet/(ship|wire|internal/store))(/.*)?`, `api/service`, "the service calls these, and they do not call back"},
	{`api/fleet/internal/store`, `api/client`, "the fleet's store knows no request"},
	{`compose(/.*)?`, `score/judge/(model|runner)|.*/endpoint`, "words are composed without the judge's model client"},
	{`score/stat|ledger/(audit|event)|api/remote`, `ledger|.*/badger/v4|.*/bbolt`, "these stand without a database"},
}

func TestImportsKeepToTheLayout(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	matches := func(pattern, path string) bool { return regexp.MustCompile(`^(?:` + pattern + `)$`).MatchString(path) }
	level := func(path string) int {
		room, _, _ := strings.Cut(path, "/")
		return slices.Index(rooms, room)
	}
	applied := map[string]bool{}
	for line := range strings.Lines(strings.ReplaceAll(string(listing), module, "")) {
		paths := strings.Fields(line)
		name, linked := paths[0], paths[1:]
		if level(name) < 0 {
			t.Errorf("%s is in none of %v", name, rooms)
		}
		if i := slices.IndexFunc(linked, func(path string) bool { return level(path) >= 0 && level(path) < level(name) }); i >= 0 {
			t.Errorf("%s links %s, but imports run downward", name, linked[i])
		}
		for _, s := range separations {
			if !matches(s.packages, name) {
				continue
			}
			applied[s.packages] = true
			if i := slices.IndexFunc(linked, func(path string) bool { return matches(s.mustNotLink, path) }); i >= 0 {
				t.Errorf("%s links %s, but %s", name, linked[i], s.reason)
			}
		}
	}
	if len(applied) != len(separations) {
		t.Errorf("a separation is about no package; those that applied are %v", applied)
	}
}
