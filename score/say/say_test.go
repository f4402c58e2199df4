package say_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/teachclaw/substrate/score/say"
)

func ExampleLanguage_T() {
	for _, l := range []say.Language{say.English, say.Chinese} {
		fmt.Println(l.T("Hello, %s.", "%s，你好。", "Mia"), l.Count(1200, "One turn", "# turns", "# 轮"))
	}
	// Output:
	// Hello, Mia. 1,200 turns
	// Mia，你好。 1,200 轮
}

// An anyValue suits every verb, and a width.
type anyValue int

func (anyValue) Format(fmt.State, rune) {}

// Vet cannot check T's formats, so this does, for every call in the repository that is given values.
func TestBothWordingsTakeTheirValues(t *testing.T) {
	files, checked := token.NewFileSet(), 0
	check := func(node ast.Node) bool {
		call, isCall := node.(*ast.CallExpr)
		if !isCall || len(call.Args) < 3 {
			return true
		}
		if method, ok := call.Fun.(*ast.SelectorExpr); !ok || method.Sel.Name != "T" {
			return true
		}
		for _, arg := range call.Args[:2] {
			if wording, ok := arg.(*ast.BasicLit); ok {
				checked++
				if filled := fmt.Sprintf(wording.Value, slices.Repeat([]any{anyValue(0)}, len(call.Args)-2)...); strings.Contains(filled, "%!") {
					t.Errorf("%s: %s does not take its values: %s", files.Position(arg.Pos()), wording.Value, filled)
				}
			}
		}
		return true
	}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err == nil {
			ast.Inspect(file, check)
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Errorf("checked %d wordings: %v", checked, err)
	}
}
