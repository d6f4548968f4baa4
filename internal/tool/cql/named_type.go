package cql

import (
	"slices"
	"strings"

	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

func (s *Session) namedTypes() (usertype.Set, error) {
	all, err := s.db.Types()
	types := make(usertype.Set, len(all))
	for _, t := range all {
		types[t.Name()] = t
	}
	return types, err
}

// noType returns the error for a stored name that is not among the types.
func noType(types usertype.Set, stored string, at syntax.Pos) error {
	_, wanted := splitName(stored)
	for _, other := range types.Names() {
		if _, name := splitName(other); strings.EqualFold(name, wanted) {
			return at.Errorf("there is no type %s, but there is %s", errorTableName(stored), errorTableName(other))
		}
	}
	return at.Errorf("there is no type %s", errorTableName(stored))
}

func (r *execution) createType(s *syntax.CreateType) error {
	if s.Type.Name == "" {
		return s.Type.At.Errorf("a name cannot be empty")
	}
	name := r.stored(s.Type)
	resolver, err := r.typeResolver(name)
	if err != nil {
		return err
	}
	fields, err := resolver.defineFields(s.Fields)
	if err != nil {
		return err
	}
	if _, exists := resolver.types[name]; exists && s.IfNotExists {
		return nil
	}
	t, err := keycodec.StructOf(name, fields...)
	if err == nil {
		err = r.db.CreateType(r.ctx, t)
	}
	return s.Type.At.Wrap(err)
}

func (r *typeResolver) defineFields(definitions []syntax.Definition) ([]keycodec.Field, error) {
	fields := make([]keycodec.Field, len(definitions))
	seen := map[string]bool{}
	for i, d := range definitions {
		t, err := r.resolve(d.Type)
		switch {
		case err != nil:
			return nil, err
		case d.Name.Text == "":
			return nil, d.Name.At.Errorf("a name cannot be empty")
		case seen[d.Name.Text]:
			return nil, d.Name.At.Errorf("field %s is defined twice", errorName(d.Name.Text))
		case t == keycodec.Counter:
			return nil, d.Type.At.Errorf("a field cannot be a counter")
		case isUnfrozenStruct(t):
			return nil, d.Type.At.Errorf("a user type within another must be frozen, as in frozen<...>")
		}
		seen[d.Name.Text] = true
		fields[i] = keycodec.Field{Name: d.Name.Text, Type: t}
	}
	return fields, nil
}

func isUnfrozenStruct(t keycodec.Type) bool { return t.Kind() == keycodec.KindStruct && !t.Frozen() }

// fieldIndex returns the position of the field with the given name, or -1.
func fieldIndex(fields []keycodec.Field, name string) int {
	return slices.IndexFunc(fields, func(f keycodec.Field) bool { return f.Name == name })
}

// noField returns the error for a name that none of a struct's fields has.
func noField(t keycodec.Type, name string, at syntax.Pos) error {
	owner := "the struct"
	if t.Name() != "" {
		owner = "type " + errorTableName(t.Name())
	}
	for _, field := range t.Fields() {
		if strings.EqualFold(field.Name, name) {
			return at.Errorf("%s has no field %s, but has %s", owner, errorName(name), errorName(field.Name))
		}
	}
	return at.Errorf("%s has no field %s", owner, errorName(name))
}

func (r *execution) alterType(s *syntax.AlterType) error {
	name := r.stored(s.Type)
	resolver, err := r.typeResolver(name)
	if err != nil {
		return err
	}
	t, exists := resolver.types[name]
	switch {
	case !exists && s.IfExists:
		return nil
	case !exists:
		return noType(resolver.types, name, s.Type.At)
	case s.Add != nil:
		return r.addFields(s, t, resolver)
	}
	return r.renameFields(s, t)
}

func (r *execution) addFields(s *syntax.AlterType, t keycodec.Type, resolver *typeResolver) error {
	fields, err := resolver.defineFields(s.Add)
	if err != nil {
		return err
	}
	old := t.Fields()
	var added []keycodec.Field
	for i, field := range fields {
		if fieldIndex(old, field.Name) < 0 {
			added = append(added, field)
		} else if !s.Lenient {
			return s.Add[i].Name.At.Errorf("type %s has a field %s already", errorTableName(t.Name()), errorName(field.Name))
		}
	}
	return s.Add[0].Name.At.Wrap(r.db.AddFields(r.ctx, t.Name(), added...))
}

func (r *execution) renameFields(s *syntax.AlterType, t keycodec.Type) error {
	fields := t.Fields()
	newNames := map[string]string{}
	for _, rename := range s.Rename {
		from := rename.From
		if _, seen := newNames[from.Text]; seen {
			return from.At.Errorf("field %s is renamed twice", errorName(from.Text))
		}
		if rename.To.Text == "" {
			return rename.To.At.Errorf("a name cannot be empty")
		}
		if fieldIndex(fields, from.Text) >= 0 {
			newNames[from.Text] = rename.To.Text
		} else if !s.Lenient {
			return noField(t, from.Text, from.At)
		}
	}
	return s.Rename[0].To.At.Wrap(r.db.RenameFields(r.ctx, t.Name(), newNames))
}

func (r *execution) dropType(s *syntax.DropType) error {
	types, err := r.namedTypes()
	if err != nil {
		return err
	}
	name := r.stored(s.Type)
	if _, exists := types[name]; exists {
		return s.Type.At.Wrap(r.db.DropType(r.ctx, name))
	}
	if s.IfExists {
		return nil
	}
	return noType(types, name, s.Type.At)
}
