package yamlfile

import (
	"io/fs"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

var (
	textType  = reflect.TypeFor[string]()
	otherType = reflect.TypeFor[any]() // YAML chooses

	wholeNumber = regexp.MustCompile(`^[-+]?(0|[1-9][0-9_]*)$`)
	fileMode    = regexp.MustCompile(`^0o?[0-7]{1,4}$`)

	// proseKeys hold sentences, in which a # is as likely to be a word as to begin a comment.
	proseKeys = []string{"instructions", "notes", "tone", "en", "zh"}
)

// asTyped returns a node in the form that decodes into a target as it was typed. entry is the mapping's entry that holds it, if any.
func (f *file) asTyped(node ast.Node, target reflect.Type, entry *ast.MappingValueNode) (_ ast.Node, err error) {
	for target.Kind() == reflect.Pointer {
		target = target.Elem()
	}
	switch n := node.(type) {
	case *ast.MappingNode:
		return n, f.mapping(n, target)
	case *ast.SequenceNode:
		for i := 0; i < len(n.Values) && err == nil; i++ {
			n.Values[i], err = f.asTyped(n.Values[i], memberType(target, ""), nil)
		}
		return n, err
	case *ast.AnchorNode:
		name := n.Name.GetToken().Value
		if isScalar(n.Value) && !f.aliased[name] {
			return nil, refuse(n.Start, "a value that begins with & needs quotes")
		}
		f.anchors[name] = n.Value
		n.Value, err = f.asTyped(n.Value, target, entry)
		return n, err
	case *ast.AliasNode:
		anchored, ok := f.anchors[n.Value.GetToken().Value]
		if !ok {
			return nil, refuse(n.Start, "a value that begins with * needs quotes")
		}
		if isScalar(anchored) {
			return f.asTyped(anchored, target, nil)
		}
		return n, nil
	case *ast.TagNode: // only !!str gets here
		if !isScalar(n.Value) {
			return nil, refuse(n.Start, "a value that begins with ! needs quotes")
		}
		return f.asTyped(n.Value, textType, entry)
	case *ast.LiteralNode:
		return n, nil
	}
	return f.scalar(node, target, entry)
}

func isScalar(node ast.Node) bool {
	switch node.Type() {
	case ast.MappingType, ast.SequenceType, ast.AliasType, ast.AnchorType, ast.TagType:
		return false
	default:
		return true
	}
}

func (f *file) mapping(n *ast.MappingNode, target reflect.Type) (err error) {
	lineOf := make(map[string]int, len(n.Values))
	for _, entry := range n.Values {
		key, valueType := entry.Key.GetToken(), target
		if !entry.Key.IsMergeKey() {
			if !isScalar(entry.Key) || entry.Key.Type() == ast.MappingKeyType {
				return refuse(key, "a key that begins with a symbol needs quotes")
			}
			if first, twice := lineOf[key.Value]; twice {
				return refuse(key, "%q is given twice, first on line %d; keep one", key.Value, first)
			}
			lineOf[key.Value] = key.Position.Line
			entry.Key, valueType = ast.String(key), memberType(target, key.Value)
		}
		if entry.Value, err = f.asTyped(entry.Value, valueType, entry); err != nil {
			return err
		}
	}
	return nil
}

// memberType returns the type of a list's elements, a map's values, or a struct's field for a key.
func memberType(container reflect.Type, key string) reflect.Type {
	switch kind := container.Kind(); {
	case container == reflect.TypeFor[Texts]() || container == textType:
		return textType
	case kind == reflect.Map || kind == reflect.Slice:
		return container.Elem()
	case kind == reflect.Struct:
		for _, field := range reflect.VisibleFields(container) {
			if name, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); name == key && key != "" {
				return field.Type
			}
		}
	}
	return otherType
}

// isText reports whether a type holds one piece of text. A struct with no exported field does, by decoding itself.
func isText(t reflect.Type) bool {
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.IsExported() {
				return false
			}
		}
		return true
	}
	return t.Kind() == reflect.String
}

func (f *file) scalar(node ast.Node, target reflect.Type, entry *ast.MappingValueNode) (ast.Node, error) {
	t := node.GetToken()
	switch zero := reflect.Zero(target); {
	case node.Type() == ast.NullType:
		return node, f.checkNull(t, target, entry)
	case target == reflect.TypeFor[time.Duration]():
		if _, err := time.ParseDuration(t.Value); err != nil {
			return nil, refuse(t, "write a duration with its unit, such as 30s, 10m or 24h")
		}
	case target == reflect.TypeFor[fs.FileMode]():
		if node.Type() != ast.IntegerType || !f.isJSON && !fileMode.MatchString(t.Value) {
			return nil, refuse(t, "write a file mode in octal and with no quotes, such as 0o640")
		}
		return node, nil
	case zero.CanInt() || zero.CanUint():
		if !wholeNumber.MatchString(t.Value) {
			return nil, refuse(t, "write a whole number, with no leading zero")
		}
		return node, nil
	case zero.CanFloat() && t.Type == token.OctetIntegerType:
		return nil, refuse(t, "write the number with no leading zero")
	case zero.CanFloat() || target.Kind() == reflect.Bool || target == otherType && node.Type() != ast.StringType:
		return node, nil
	}
	if f.isCut(t, entry) {
		return nil, refuseComment(f.comments[t])
	}
	return ast.String(t), nil
}

func (f *file) checkNull(t *token.Token, target reflect.Type, entry *ast.MappingValueNode) error {
	switch {
	case f.isJSON || !isText(target):
	case t.Type != token.ImplicitNullType:
		return refuse(t, "YAML reads %s as no value; put quotes around it if it is a word, or else leave it out", t.Value)
	case entry != nil && looksLikeText(f.comments[entry.Start]) && f.comments[entry.Start].Position.Line == entry.Start.Position.Line:
		return refuseComment(f.comments[entry.Start])
	}
	return nil
}

// looksLikeText reports whether a comment has no space after its #, as in "#1".
func looksLikeText(comment *token.Token) bool {
	return comment != nil && comment.Value != "" && !strings.ContainsAny(comment.Value[:1], " \t#")
}

// isCut reports whether the comment after a value that has no quotes may be meant as part of it.
func (f *file) isCut(value *token.Token, entry *ast.MappingValueNode) bool {
	comment := f.comments[value]
	if comment == nil || value.Type == token.SingleQuoteType || value.Type == token.DoubleQuoteType {
		return false
	}
	isProse := entry != nil && slices.Contains(proseKeys, entry.Key.GetToken().Value)
	line := f.lines[min(comment.Position.Line, len(f.lines))-1]
	before := strings.TrimSuffix(line, "#"+comment.Value)
	if strings.TrimSpace(before) == "" { // A line of its own continues a sentence if it is indented like one.
		return isProse && looksLikeText(comment) && len(before) >= entry.Key.GetToken().Position.Column
	}
	setApart := strings.HasSuffix(before, "  ") || strings.HasSuffix(before, "\t")
	return looksLikeText(comment) || !setApart && (isProse || strings.Contains(value.Value, " "))
}

func refuseComment(comment *token.Token) error {
	return refuse(comment, "YAML drops the rest of the line from #; put quotes around the whole value or, for a comment, two spaces before # and one after")
}
