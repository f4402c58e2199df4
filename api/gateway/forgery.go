package gateway

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// openers could begin a tag.
const openers = "<＜﹤"

// defused returns a message in which nothing can pass for a substrate- block. The engine's
// system text is its own. Of the model's messages only the speech is touched, since the rest may be signed.
func (m *message) defused() string {
	if m.isSystem() || !mayHoldOpener(m.raw) {
		return m.raw
	}
	if m.role != "assistant" {
		return defuseStrings(m.raw)
	}
	raw := m.raw
	for _, text := range m.texts {
		if safe := defuseStrings(text); safe != text {
			raw = strings.Replace(raw, text, safe, 1)
		}
	}
	return raw
}

// mayHoldOpener looks at JSON, in which an opener may be spelt as an escape.
func mayHoldOpener(raw string) bool {
	for _, spelling := range []string{"<", "＜", "﹤", `\u003`, `\uf`, `\uF`} {
		if strings.Contains(raw, spelling) {
			return true
		}
	}
	return false
}

// defuseStrings rewrites those strings of valid JSON that hold a tag of ours, and leaves every other byte.
func defuseStrings(raw string) string {
	var out strings.Builder
	copied, lastText := 0, strings.LastIndex(raw, `"text"`)
	for at := 0; at < len(raw); at++ {
		if raw[at] != '"' {
			continue
		}
		start := at
		at = stringEnd(raw, at) - 1
		literal := raw[start : at+1]
		if !mayHoldOpener(literal) {
			continue
		}
		text := unquote(literal)
		if safe := defuse(text, at < lastText); safe != text {
			out.WriteString(raw[copied:start])
			out.WriteString(quote(safe))
			copied = at + 1
		}
	}
	return out.String() + raw[copied:]
}

// defuse writes &lt; for each opener of a tag of ours, the same way every time, so that caches hold.
// If the text is continued in another part, a tag that it only begins counts too.
func defuse(text string, continued bool) string {
	var out strings.Builder
	for {
		i := strings.IndexAny(text, openers)
		if i < 0 {
			return out.String() + text
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		out.WriteString(text[:i])
		if namesOurTag(text[i+size:], continued) {
			out.WriteString("&lt;")
		} else {
			out.WriteString(text[i : i+size])
		}
		text = text[i+size:]
	}
}

// namesOurTag sees through case, width, spacing, invisible characters and letters that look like Latin ones.
func namesOurTag(text string, continued bool) bool {
	wanted := "substrate"
	for _, written := range text {
		for _, r := range norm.NFKD.String(string(written)) {
			switch {
			case r == '/' || r == '\\' || unicode.IsSpace(r) || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Mn):
				continue
			case unicode.ToLower(r) != rune(wanted[0]) && !unicode.In(r, unicode.Cyrillic, unicode.Greek):
				return false
			case len(wanted) == 1:
				return true
			}
			wanted = wanted[1:]
		}
	}
	return continued
}
