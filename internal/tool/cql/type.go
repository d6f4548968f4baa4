package cql

import (
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// A stored type spells its structs out, where a statement names them. This file goes from each to the other.

// typeScope is the named types, as the definition of one table or type sees them.
type typeScope struct {
	types usertype.Set
	// keyspace is that of the table or type, and so of a name that gives none.
	keyspace string
}

// scopeOf returns the scope of the table or type with the stored name owner.
func scopeOf(types usertype.Set, owner string) typeScope {
	keyspace, _ := splitName(owner)
	return typeScope{types: types, keyspace: keyspace}
}

// spell returns a type as a statement must give it. A struct that is not a named type is spelled out.
func (s typeScope) spell(t keycodec.Type) string {
	kind := t.Kind()
	if !kind.IsCollection() && !kind.HasFields() {
		return string(t)
	}
	var spelled string
	switch {
	case s.types.Includes(t):
		spelled = s.spellName(t.Name())
	case kind == keycodec.KindStruct:
		spelled = "struct"
		if t.Name() != "" {
			spelled += " " + syntax.Quote(t.Name())
		}
		spelled += "<" + strings.Join(s.spellFields(t), ", ") + ">"
	default:
		var parts []string
		for _, part := range usertype.Parts(t) {
			parts = append(parts, s.spell(part))
		}
		spelled = kind.String() + "<" + strings.Join(parts, ", ") + ">"
	}
	if t.Frozen() {
		return "frozen<" + spelled + ">"
	}
	return spelled
}

func (s typeScope) spellFields(t keycodec.Type) (fields []string) {
	for _, field := range t.Fields() {
		fields = append(fields, syntax.Quote(field.Name)+" "+s.spell(field.Type))
	}
	return fields
}

func (s typeScope) spellName(stored string) string {
	keyspace, name := splitName(stored)
	if keyspace == s.keyspace {
		return syntax.QuoteType(name)
	}
	return syntax.Quote(keyspace) + "." + syntax.QuoteType(name)
}

// quoteType returns a type's stored name as a statement spells it.
func quoteType(stored string) string { return typeScope{}.spellName(stored) }

// errorType spells and shortens a type for an error message. A struct that has a name is given by that.
func errorType(t keycodec.Type) string {
	scope := typeScope{types: usertype.Set{}}
	for _, found := range usertype.Structs(t) {
		if found.Name() != "" {
			scope.types[found.Name()] = found
		}
	}
	return shorten(scope.spell(t))
}

// typeResolver turns the types of one statement into stored ones.
type typeResolver struct {
	typeScope
	// expanded counts the bytes of the named types that have been spelled out.
	expanded int
}

// maxExpanded bounds the memory of a statement that names a large type many times.
const maxExpanded = 16 << 20

func (s *Session) typeResolver(owner string) (*typeResolver, error) {
	types, err := s.namedTypes()
	return &typeResolver{typeScope: scopeOf(types, owner)}, err
}

func (r *typeResolver) resolve(t syntax.Type) (keycodec.Type, error) {
	var text strings.Builder
	if err := r.expand(&text, t); err != nil {
		return "", err
	}
	resolved, err := keycodec.ParseType(text.String())
	return resolved, t.At.Wrap(err)
}

// expand writes t as keycodec.ParseType reads it.
func (r *typeResolver) expand(text *strings.Builder, t syntax.Type) error {
	if t.Keyword == "" {
		return r.expandNamed(text, t.Name)
	}
	text.WriteString(t.Keyword)
	if t.Name.Name != "" {
		text.WriteString(" " + alwaysQuote(t.Name.Name))
	}
	separator := "<"
	for _, argument := range t.Arguments {
		text.WriteString(separator)
		separator = ", "
		if err := r.expand(text, argument); err != nil {
			return err
		}
	}
	for _, field := range t.Fields {
		text.WriteString(separator + alwaysQuote(field.Name.Text) + " ")
		separator = ", "
		if err := r.expand(text, field.Type); err != nil {
			return err
		}
	}
	if t.Dimension != "" {
		text.WriteString(separator + t.Dimension)
	}
	if t.Arguments != nil || t.Fields != nil {
		text.WriteString(">")
	}
	return nil
}

func (r *typeResolver) expandNamed(text *strings.Builder, name syntax.TableName) error {
	stored := storedName(name, r.keyspace)
	named, exists := r.types[stored]
	if !exists {
		return noType(r.types, stored, name.At)
	}
	r.expanded += len(named)
	if r.expanded > maxExpanded {
		return name.At.Errorf("spelled out, the named types in a statement take at most %d MiB", maxExpanded>>20)
	}
	text.WriteString(string(usertype.Unfreeze(named))) // the statement says whether it is frozen
	return nil
}

func alwaysQuote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// hasDuration reports whether t is or holds a duration, and so has no order.
func hasDuration(t keycodec.Type) bool {
	return t == keycodec.Duration || slices.ContainsFunc(usertype.Parts(t), hasDuration)
}
