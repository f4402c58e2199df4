package memory

import (
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
)

// The readers whom a note can be meant for.
const (
	Child   = "child"
	Parent  = "parent"
	Teacher = "teacher"
)

const (
	maxFrontMatter = 8 << 10 // bytes
	maxScopeEntry  = 512     // bytes handed to the YAML parser
)

// splitFrontMatter parts a note into what stands between its opening fences and the rest.
func splitFrontMatter(text string) (front, body string) {
	start, offset := -1, 0
	for line := range strings.Lines(text) {
		fence := strings.TrimRight(line, " \t\r\n")
		switch {
		case offset > maxFrontMatter, start < 0 && fence != "" && fence != "---":
			return "", text
		case start < 0 && fence == "---":
			start = offset + len(line)
		case (fence == "---" || fence == "...") && !isFrontMatter(text[start:offset]):
			return "", text
		case fence == "---", fence == "...":
			return text[start:offset], text[offset+len(line):]
		}
		offset += len(line)
	}
	return "", text
}

// isFrontMatter tells settings from a journal's first entry, which may stand between two rules too.
func isFrontMatter(block string) bool {
	if _, understood := parseScopes(block); understood && scopeEntry(block) != "" {
		return true
	}
	keys := 0
	for line := range strings.Lines(block) {
		key, _, found := strings.Cut(strings.Replace(line, "：", ":", 1), ":")
		key = strings.TrimRight(key, " ")
		switch {
		case strings.TrimSpace(line) == "", keys > 0 && strings.ContainsAny(line[:1], " \t-"):
		case found && (strings.EqualFold(key, "scope") || key != "" && strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") == ""):
			keys++
		default:
			return false
		}
	}
	return true
}

// parseScopes returns the sorted readers that front matter names. If the scope
// is missing, they are the child alone; if it is in any doubt, so too, and ok is false.
func parseScopes(front string) (scopes []string, ok bool) {
	private := []string{Child}
	entry := scopeEntry(front)
	if entry == "" {
		return private, true
	}
	// No scope needs tags, anchors or maps, and the YAML decoder panics on some of them.
	if len(entry) > maxScopeEntry || strings.ContainsAny(entry, "!&*{?<|>%") {
		return private, false
	}
	var list struct{ Scope []string }
	if yaml.Unmarshal([]byte(entry), &list) != nil {
		var single struct{ Scope string }
		if yaml.Unmarshal([]byte(entry), &single) != nil {
			return private, false
		}
		list.Scope = strings.FieldsFunc(single.Scope, func(r rune) bool { return strings.ContainsRune(",;，、", r) })
	}
	for _, name := range list.Scope {
		name = strings.TrimSpace(name)
		if !IsScope(name) {
			return private, false
		}
		scopes = append(scopes, name)
	}
	if scopes == nil {
		return private, false
	}
	slices.Sort(scopes)
	return slices.Compact(scopes), true
}

// IsScope reports whether name is one of the three readers.
func IsScope(name string) bool { return name == Child || name == Parent || name == Teacher }

// scopeEntry picks out the lines of the top-level scope key, in lower case and without comments.
// Models write front matter that is not quite YAML, such as a title with a
// colon in it, and that must not cost a note its scope.
func scopeEntry(front string) string {
	var entry strings.Builder
	inside := false
	for line := range strings.Lines(strings.ToLower(front)) {
		line, _, _ = strings.Cut(strings.TrimRight(line, "\r\n"), "#")
		key, value, _ := strings.Cut(strings.Replace(line, "：", ":", 1), ":")
		switch {
		case strings.TrimRight(key, " ") == "scope":
			inside = true
			entry.WriteString("scope: " + strings.TrimSpace(value) + "\n")
		case line != "" && !strings.ContainsAny(line[:1], " \t-"):
			inside = false
		case inside:
			entry.WriteString(line + "\n")
		}
	}
	return entry.String()
}
