// Package yamlfile reads the YAML files that people write. Text stays as it was typed, and what YAML
// would drop in silence is refused. An error names its place but quotes no value, which may be a secret.
package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/teachclaw/substrate/ledger/charset"
)

// Texts is a mapping of any shape in which every value is text.
type Texts map[string]any

// Decode lays a file's content over what into points to. An unknown key is an error.
// name is what to call the file in errors.
func Decode(name string, content []byte, into any) error {
	content = charset.Decode(content)
	source := strings.ReplaceAll(string(content), "\r\n", "\n")
	source = strings.TrimSuffix(source, "\n") + "\n" // or the lexer drops a last value that begins with !
	f := file{lines: strings.Split(source, "\n"), isJSON: json.Valid(content)}
	for n, line := range f.lines {
		if !utf8.ValidString(line) {
			return fmt.Errorf("%s:%d: the file is not UTF-8; save it as that", name, n+1)
		}
	}
	err := f.decode(lexer.Tokenize(source), into)
	if placed, ok := errors.AsType[yaml.Error](err); ok && placed.GetToken() != nil {
		at := placed.GetToken().Position
		return fmt.Errorf("%s:%d:%d: %s", name, at.Line, at.Column, placed.GetMessage())
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

var mistypedColon = regexp.MustCompile(`^[ -]*\w+(：|:[\x{a0}\x{3000}])`)

type file struct {
	lines  []string
	isJSON bool // so null is no word

	comments map[*token.Token]*token.Token // by the token that each follows
	aliased  map[string]bool
	anchors  map[string]ast.Node
}

func refuse(at *token.Token, format string, args ...any) error {
	return &yaml.SyntaxError{Token: at, Message: fmt.Sprintf(format, args...)}
}

func (f *file) decode(tokens token.Tokens, into any) error {
	tokens, err := f.scan(tokens)
	if err != nil || len(tokens) == 0 {
		return err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[*yaml.SyntaxError](err); ok {
		return refuse(syntax.Token, "%s; %s", syntax.Message, f.advice())
	}
	if err != nil {
		return err
	}
	body, err := f.asTyped(parsed.Docs[0].Body, reflect.TypeOf(into), nil)
	if err != nil || body.Type() == ast.NullType {
		return err
	}
	return yaml.NodeToValue(body, into, yaml.Strict())
}

// advice says what usually mends a file that does not parse.
func (f *file) advice() string {
	if slices.ContainsFunc(f.lines, mistypedColon.MatchString) {
		return "a key must end in an ASCII colon and a plain space, not in a full-width colon or a no-break space"
	}
	return `indent with spaces, and put quotes around text that holds ": " or begins with a symbol`
}

// scan notes the comments and aliases, and returns the tokens of the file's one document.
func (f *file) scan(tokens token.Tokens) (document token.Tokens, err error) {
	f.comments, f.aliased, f.anchors = map[*token.Token]*token.Token{}, map[string]bool{}, map[string]ast.Node{}
	var end *token.Token
	directiveLine := 0
	for _, t := range tokens {
		switch {
		case t.Type == token.CommentType:
			f.comments[t.Prev] = t
		case t.Type == token.DirectiveType || t.Position.Line == directiveLine:
			directiveLine = t.Position.Line
		case t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType:
			if len(document) > 0 {
				end = t
			}
		case end != nil:
			return nil, refuse(end, "%s begins a second document; remove that line, or give the rest a file of its own", end.Value)
		case t.Type == token.TagType && t.Value != "!!str":
			return nil, refuse(t, "a value that begins with ! needs quotes")
		default:
			if t.Type == token.AliasType && t.Next != nil {
				f.aliased[t.Next.Value] = true
			}
			document = append(document, t)
		}
	}
	return document, nil
}
