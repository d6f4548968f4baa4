package ringstone_test

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// supported lists the packages whose exported names must keep working for good.
var supported = []string{"engine", "keycodec"}

// listPackages returns a line for each exported name of the supported packages, as in
// Go's own api/go1.txt. It fails t for a name that has no doc comment, or that uses a
// type which is unexported or of another package of this module.
func listPackages(t *testing.T) (lines []string) {
	fset := token.NewFileSet()
	imports := compiledImports(t, fset, "./engine")
	for _, dir := range supported {
		lines = append(lines, listPackage(t, fset, imports, dir)...)
	}
	return lines
}

// compiledImports reads packages from the build cache, which is far quicker than from source.
func compiledImports(t *testing.T, fset *token.FileSet, packages ...string) types.Importer {
	files := map[string]string{}
	args := append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}"}, packages...)
	for line := range strings.Lines(output(t, exec.Command("go", args...))) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		files[name] = file
	}
	return importer.ForCompiler(fset, "gc", func(name string) (io.ReadCloser, error) { return os.Open(files[name]) })
}

// A listing gathers the lines of one package.
type listing struct {
	t          *testing.T
	pkg        *types.Package
	documented map[token.Pos]bool // by the place of a name's declaration
	lines      []string
}

func listPackage(t *testing.T, fset *token.FileSet, imports types.Importer, dir string) []string {
	found, err := build.ImportDir(dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	l := listing{t: t, documented: map[token.Pos]bool{}}
	var files []*ast.File
	for _, name := range found.GoFiles {
		file, err := parser.ParseFile(fset, path.Join(dir, name), nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
		l.noteComments(file)
	}
	if l.pkg, err = (&types.Config{Importer: imports}).Check(module+"/"+dir, fset, files, nil); err != nil {
		t.Fatal(err)
	}
	for _, name := range l.pkg.Scope().Names() {
		if obj := l.pkg.Scope().Lookup(name); obj.Exported() {
			l.object(obj)
		}
	}
	return l.lines
}

// noteComments counts a group's comment for each of its constants or variables.
// For a field it also counts any comment of its type that names it.
func (l *listing) noteComments(file *ast.File) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			l.documented[decl.Name.Pos()] = decl.Doc.Text() != ""
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						l.documented[name.Pos()] = decl.Doc.Text()+spec.Doc.Text()+spec.Comment.Text() != ""
					}
				case *ast.TypeSpec:
					doc := decl.Doc.Text() + spec.Doc.Text()
					l.documented[spec.Name.Pos()] = doc != ""
					l.noteFields(spec.Type, doc)
				}
			}
		}
	}
}

func (l *listing) noteFields(typ ast.Expr, comments string) {
	for node := range ast.Preorder(typ) {
		if field, ok := node.(*ast.Field); ok {
			own := field.Doc.Text() + field.Comment.Text()
			comments += own
			for _, name := range field.Names {
				l.documented[name.Pos()] = own != "" || regexp.MustCompile(`\b`+name.Name+`\b`).MatchString(comments)
			}
		}
	}
}

// add lists obj. An embedded field needs no comment, since its type has one.
func (l *listing) add(obj types.Object, format string, args ...any) {
	line := fmt.Sprintf("pkg %s, ", l.pkg.Name()) + fmt.Sprintf(format, args...)
	if v, ok := obj.(*types.Var); obj.Pkg() == l.pkg && !l.documented[obj.Pos()] && (!ok || !v.Embedded()) {
		l.t.Errorf("no doc comment: %s", line)
	}
	if strings.Contains(line, module) || hidden.MatchString(line) {
		l.t.Errorf("exposes an unsupported or unexported type: %s", line)
	}
	l.lines = append(l.lines, line)
}

// hidden matches an unexported type as spell writes it.
var hidden = regexp.MustCompile(`\b(` + strings.Join(supported, "|") + `)\.[a-z_]`)

// spell names each type with its package, and one of this module that is not supported with its path.
func spell(typ types.Type) string {
	if sig, ok := typ.(*types.Signature); ok {
		return "func" + spellSignature(sig)
	}
	return types.TypeString(typ, func(p *types.Package) string {
		if dir, ours := strings.CutPrefix(p.Path(), module+"/"); ours && !slices.Contains(supported, dir) {
			return p.Path()
		}
		return p.Name()
	})
}

// spellSignature leaves out the names of parameters and results, which may change.
func spellSignature(sig *types.Signature) string {
	each := func(tuple *types.Tuple) (list []string) {
		for v := range tuple.Variables() {
			list = append(list, spell(v.Type()))
		}
		return list
	}
	params := each(sig.Params())
	results := each(sig.Results())
	if sig.Variadic() {
		last := len(params) - 1
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := spellTypeParams(sig.TypeParams()) + "(" + strings.Join(params, ", ") + ") "
	if len(results) > 1 {
		return text + "(" + strings.Join(results, ", ") + ")"
	}
	return strings.TrimSpace(text + strings.Join(results, ""))
}

func spellTypeParams(params *types.TypeParamList) string {
	var list []string
	for p := range params.TypeParams() {
		list = append(list, spell(p)+" "+spell(p.Constraint()))
	}
	if list == nil {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func (l *listing) object(obj types.Object) {
	switch obj := obj.(type) {
	case *types.Const:
		l.add(obj, "const %s %s = %s", obj.Name(), spell(obj.Type()), obj.Val().ExactString())
	case *types.Var:
		l.add(obj, "var %s %s", obj.Name(), spell(obj.Type()))
	case *types.Func:
		l.add(obj, "func %s%s", obj.Name(), spellSignature(obj.Signature()))
	case *types.TypeName:
		if named, ok := obj.Type().(*types.Named); ok {
			l.namedType(named)
		} else {
			l.add(obj, "type %s = %s", obj.Name(), spell(types.Unalias(obj.Type())))
		}
	}
}

func (l *listing) namedType(typ *types.Named) {
	obj := typ.Obj()
	name := obj.Name() + spellTypeParams(typ.TypeParams())
	switch under := typ.Underlying().(type) {
	case *types.Struct:
		l.add(obj, "type %s struct", name)
		l.fields(name, under)
	case *types.Interface:
		// The methods are all in one line, since adding one breaks implementations.
		var names []string
		for m := range under.Methods() {
			if m.Exported() {
				names = append(names, m.Name())
			} else if !slices.Contains(names, "unexported methods") {
				names = append(names, "unexported methods")
			}
		}
		l.add(obj, "type %s interface { %s }", name, strings.Join(names, ", "))
	default:
		l.add(obj, "type %s %s", name, spell(under))
	}
	ofValue := types.NewMethodSet(typ)
	l.methods(name, ofValue, new(types.MethodSet))
	l.methods("*"+name, types.NewMethodSet(types.NewPointer(typ)), ofValue)
}

// fields lists the exported fields of s, with those that it promotes from unexported types.
func (l *listing) fields(name string, s *types.Struct) {
	for f := range s.Fields() {
		typ := f.Type()
		if pointer, ok := typ.(*types.Pointer); ok {
			typ = pointer.Elem()
		}
		switch inner, isStruct := typ.Underlying().(*types.Struct); {
		case f.Exported() && f.Embedded():
			l.add(f, "type %s struct, embedded %s", name, spell(f.Type()))
		case f.Exported():
			l.add(f, "type %s struct, %s %s", name, f.Name(), spell(f.Type()))
		case f.Embedded() && isStruct:
			l.fields(name, inner)
		}
	}
}

// methods lists the exported methods of a receiver, promoted ones too, but for those in listed.
func (l *listing) methods(receiver string, set, listed *types.MethodSet) {
	for selection := range set.Methods() {
		if m := selection.Obj().(*types.Func); m.Exported() && listed.Lookup(m.Pkg(), m.Name()) == nil {
			l.add(m, "method (%s) %s%s", receiver, m.Name(), spellSignature(m.Signature()))
		}
	}
}
