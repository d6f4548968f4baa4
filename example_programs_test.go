package ringstone_test

import (
	"bytes"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestExamplesCompileAlone type-checks each example of the supported packages as the whole program
// that go/doc makes of it, which is what a reader of the documentation copies.
func TestExamplesCompileAlone(t *testing.T) {
	fset := token.NewFileSet()
	var programs []*ast.File
	for _, dir := range supported {
		paths, err := filepath.Glob(filepath.Join(dir, "*_test.go"))
		if err != nil {
			t.Fatal(err)
		}
		before := len(programs)
		for _, path := range paths {
			programs = append(programs, examplePrograms(t, fset, path)...)
		}
		if len(programs) == before {
			t.Errorf("found no example in %s", dir)
		}
	}
	imported := map[string]bool{}
	for _, program := range programs {
		for _, spec := range program.Imports {
			path, _ := strconv.Unquote(spec.Path.Value)
			imported[path] = true
			if strings.Contains(path, "/internal/") {
				t.Errorf("%v: imports %s", fset.Position(spec.Pos()), path)
			}
		}
	}
	config := types.Config{Importer: compiledImports(t, fset, slices.Collect(maps.Keys(imported))...)}
	for _, program := range programs {
		if _, err := config.Check("main", fset, []*ast.File{program}, nil); err != nil {
			t.Error(err)
		}
	}
}

// examplePrograms returns a package main for each example in a file.
func examplePrograms(t *testing.T, fset *token.FileSet, path string) (programs []*ast.File) {
	file, err := parser.ParseFile(fset, path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range doc.Examples(file) {
		name := path + ": Example" + example.Name
		if example.Play == nil {
			t.Errorf("%s uses a name from another file", name)
			continue
		}
		var text bytes.Buffer
		if err := format.Node(&text, fset, example.Play); err != nil {
			t.Fatal(err)
		}
		program, err := parser.ParseFile(fset, name, &text, 0)
		if err != nil {
			t.Fatal(err)
		}
		programs = append(programs, program)
	}
	return programs
}
