// Package family holds the page behind a parent's or teacher's link.
//
// A browser cannot put a token in a header when it follows a link, and a token in
// the query would reach proxies' logs. So the link keeps it in the fragment, which
// is never sent, and this page, which holds no data, fetches the report with it.
package family

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"github.com/teachclaw/substrate/compose/report"
)

var (
	//go:embed viewer.html
	markup string
	//go:embed viewer.js
	script string
)

// Viewer returns the page, which must not be changed.
var Viewer = sync.OnceValue(func() []byte {
	return []byte(strings.NewReplacer("/*style*/", report.Style(), "/*script*/", script).Replace(markup))
})

// SecurityPolicy returns the content security policy of the viewer and of a report's own page.
var SecurityPolicy = sync.OnceValue(func() string {
	return fmt.Sprintf("default-src 'none'; style-src '%s'; script-src '%s'; connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
		hashSource(report.Style()), hashSource(script))
})

func hashSource(content string) string {
	sum := sha256.Sum256([]byte(content))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
