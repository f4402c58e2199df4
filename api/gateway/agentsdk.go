package gateway

import (
	"net/http"
	"slices"
	"strings"

	"github.com/teachclaw/substrate/ledger/event"
)

// isSDKNote reports whether a part is one that the Claude Agent SDK puts beside the child's words.
func isSDKNote(literal string) bool {
	if !mayHoldOpener(literal) {
		return false
	}
	note := strings.TrimSpace(unquote(literal))
	for _, tags := range [][2]string{
		{"<system-reminder>", "</system-reminder>"},
		{"<local-command-caveat>", "</local-command-caveat>"},
		{"<local-command-stdout>", "</local-command-stdout>"},
		{"<command-name>", "</command-args>"},
	} {
		if strings.HasPrefix(note, tags[0]) && strings.HasSuffix(note, tags[1]) {
			return true
		}
	}
	return false
}

// isSideCall reports whether the Claude Agent SDK makes the call for itself, and not to answer the child.
func isSideCall(h http.Header, r *request) bool {
	if h.Get("X-Claude-Code-Session-Id") == "" || h.Get("Substrate-Mode") == event.ModeChat {
		return false
	}
	if class := h.Get("X-Claude-Code-Request-Class"); class != "" {
		return class != "main"
	}
	// A subagent, a probe of the quota, a question with an answer in JSON such as a title, or a compaction.
	asksForJSON := r.get("output_config").Get("format").Exists() && len(r.get("tools").Array()) == 0
	return h.Get("X-Claude-Code-Agent-Id") != "" || r.get("max_tokens").Int() == 1 || asksForJSON || r.isCompaction()
}

// isCompaction does not go by the words alone, which a child could paste. The SDK
// marks a conversation's last message for caching, but before a summary an earlier one.
func (r *request) isCompaction() bool {
	isMarked := func(m message) bool { return m.isMarked }
	if r.newest < 0 || slices.ContainsFunc(r.messages[r.newest:], isMarked) || !slices.ContainsFunc(r.messages[:r.newest], isMarked) {
		return false
	}
	return slices.ContainsFunc(r.messages[r.newest].texts, func(text string) bool {
		return strings.HasPrefix(unquote(text), "CRITICAL: Respond with TEXT ONLY")
	})
}
