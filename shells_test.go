package ringstone_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestGenericMethodsAreShells guards the build time of users, who compile these methods for each
// row type. engine/table.go explains the rule.
func TestGenericMethodsAreShells(t *testing.T) {
	const maxLines = 16
	paths, err := filepath.Glob("engine/*.go")
	if err != nil {
		t.Fatal(err)
	}
	fset := token.NewFileSet()
	found := 0
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(fset, path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, decl := range file.Decls {
			method, ok := decl.(*ast.FuncDecl)
			if !ok || !hasGenericReceiver(method) {
				continue
			}
			found++
			start := fset.Position(method.Pos())
			if !method.Name.IsExported() || fset.Position(method.End()).Line-start.Line > maxLines {
				t.Errorf("%v: move the work of %s to the untyped core", start, method.Name)
			}
			if !isNoinline(method) && method.Name.Name != "In" {
				t.Errorf("%v: mark %s go:noinline", start, method.Name)
			}
		}
	}
	if found == 0 {
		t.Error("found no generic method")
	}
}

func hasGenericReceiver(f *ast.FuncDecl) bool {
	if f.Recv == nil {
		return false
	}
	receiver := f.Recv.List[0].Type
	if pointer, ok := receiver.(*ast.StarExpr); ok {
		receiver = pointer.X
	}
	_, generic := receiver.(*ast.IndexExpr)
	return generic
}

func isNoinline(f *ast.FuncDecl) bool {
	return f.Doc != nil && slices.ContainsFunc(f.Doc.List, func(c *ast.Comment) bool { return c.Text == "//go:noinline" })
}
