package syntax

import (
	"slices"

	"github.com/ringstone/ringstone/keycodec"
)

// isTypeKeyword reports whether a word begins a built-in type.
func isTypeKeyword(word string) bool {
	takesArguments := slices.Contains([]string{"frozen", "list", "set", "map", "tuple", "vector", "struct"}, word)
	_, err := keycodec.ParseType(word)
	return takesArguments || err == nil
}

// QuoteType is Quote for the name of a type, which in quotes may be that of a built-in one.
func QuoteType(name string) string {
	if Quote(name) == name && isTypeKeyword(name) {
		return `"` + name + `"`
	}
	return Quote(name)
}

func (p *parser) atTypeKeyword() bool {
	return p.token.kind == wordToken && isTypeKeyword(p.token.text) && !p.peek().is(".")
}

func (p *parser) typeName() TableName { return p.qualifiedName("a type's name") }

// dataType reads a type that lies within depth others.
func (p *parser) dataType(depth int) Type {
	t := Type{At: p.token.at}
	switch {
	case depth > maxDepth:
		p.failAt(t.At, "types nest at most %d deep", maxDepth)
	case p.token.kind == constantToken && p.token.constant == String:
		p.failAt(t.At, "custom types are not supported")
	case p.atTypeKeyword() && p.accept("struct"):
		t.Keyword = "struct"
		if !p.token.is("<") {
			t.Name.Name = p.name(`a struct's name or "<"`).Text
		}
		p.expect("<")
		t.Fields = list(p, ",", func() Definition { return Definition{Name: p.field(), Type: p.dataType(depth + 1)} })
		p.expect(">")
	case p.atTypeKeyword():
		t.Keyword = p.token.text
		p.advance()
		if p.accept("<") {
			p.typeArguments(&t, depth)
			p.expect(">")
		}
	case p.token.isName():
		t.Name = p.typeName()
	default:
		p.expected("a type")
	}
	return t
}

func (p *parser) typeArguments(t *Type, depth int) {
	// A frozen<> around each level does not count, or the deepest types could not be written.
	if t.Keyword != "frozen" || p.token.is("frozen") {
		depth++
	}
	if t.Keyword != "vector" {
		t.Arguments = list(p, ",", func() Type { return p.dataType(depth) })
		return
	}
	t.Arguments = []Type{p.dataType(depth)}
	p.expect(",")
	if p.token.kind != constantToken || p.token.constant != Integer {
		p.expected("the number of the vector's elements")
	}
	t.Dimension = p.token.text
	p.advance()
}

func (p *parser) fieldDefinition() Definition {
	return Definition{Name: p.field(), Type: p.dataType(0)}
}

func (p *parser) createType() *CreateType {
	c := &CreateType{IfNotExists: p.accept("if", "not", "exists")}
	if p.atTypeKeyword() {
		p.failAt(p.token.at, `%s is a built-in type (as a name, write "%[1]s")`, p.token.text)
	}
	c.Type = p.typeName()
	p.bracketed("(", ")", func() {
		for more := true; more; more = p.accept(",") && !p.token.is(")") {
			p.checkListLen(len(c.Fields), maxListed)
			c.Fields = append(c.Fields, p.fieldDefinition())
		}
	})
	return c
}

func (p *parser) alterType() *AlterType {
	a := &AlterType{IfExists: p.accept("if", "exists")}
	a.Type = p.typeName()
	switch {
	case p.accept("add"):
		a.Lenient = p.accept("if", "not", "exists")
		a.Add = bareOrBracketed(p, p.fieldDefinition)
	case p.accept("rename"):
		a.Lenient = p.accept("if", "exists")
		a.Rename = list(p, "and", p.fieldRenaming)
	default:
		p.rejectFeature("alter", "changing a field's type is")
		p.rejectFeature("drop", "dropping a field is")
		p.expected("ADD or RENAME")
	}
	return a
}

func (p *parser) fieldRenaming() Renaming {
	from := p.field()
	p.expect("to")
	return Renaming{From: from, To: p.field()}
}
