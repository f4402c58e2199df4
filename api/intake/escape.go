package intake

import (
	"html"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var (
	codePoints   = lazyRegexp(`(?:\\u[[:xdigit:]]{4})+`)
	pythonBytes  = lazyRegexp(`(?s)^b(?:'.*'|".*")$`)
	htmlEntity   = lazyRegexp(`&(?:#\d+|#x[[:xdigit:]]+|quot|apos|[lr][sd]quo|nbsp);`)
	mathsCommand = lazyRegexp(`(?:^|[^\\])\\(?:t(?:imes|ext[a-z]*|heta|frac|an|au|o|riangle|herefore)|n(?:eq?|ot|otin|u|abla)|r(?:ight[a-z]*|ho|m))\b`)

	unescapeLines = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`)
)

// Words returns the words that a cell holds, where the program that wrote the table encoded
// them: as a JSON string, as Python's bytes, for HTML, or with the backslashes of a database's
// tab-separated export. A judge that read the encoded form would find nothing in it.
func (t *Table) Words(cell string) string {
	if strings.Contains(cell, "&") && htmlEntity().MatchString(cell) {
		cell = html.UnescapeString(cell)
	}
	if !strings.Contains(cell, `\`) {
		return cell
	}
	if pythonBytes().MatchString(cell) {
		inner := strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(cell[2 : len(cell)-1])
		if words, err := strconv.Unquote(`"` + inner + `"`); err == nil && utf8.ValidString(words) {
			return words
		}
	}
	isJSON := codePoints().MatchString(cell) || jsontext.Value(cell).IsValid()
	if !isJSON && t.separator != '\t' || mathsCommand().MatchString(cell) {
		return decodeCodePoints(cell)
	}
	if value := jsontext.Value(cell); value.Kind() == '"' && value.IsValid(Lenient) {
		return textOf(value)
	}
	return decodeCodePoints(unescapeLines.Replace(cell))
}

func decodeCodePoints(text string) string {
	return codePoints().ReplaceAllStringFunc(text, func(run string) string { return textOf(jsontext.Value(`"` + run + `"`)) })
}
