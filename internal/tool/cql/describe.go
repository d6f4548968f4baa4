package cql

import (
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

func (r *execution) describe(s *syntax.Describe) error {
	all, err := r.allObjects()
	if err != nil {
		return err
	}
	described, err := r.described(s, all)
	if err != nil {
		return err
	}
	switch s.Subject {
	case syntax.OfTables:
		return r.listNames(described.tableNames(), quoteTable)
	case syntax.OfTypes:
		return r.listNames(described.types.Names(), quoteType)
	case syntax.OfKeyspaces:
		return r.listNames(described.keyspaces(), syntax.Quote)
	}
	return r.listDefinitions(described, all.types)
}

// described returns those of all that s is about.
func (r *execution) described(s *syntax.Describe, all objects) (objects, error) {
	listsNames := s.Subject == syntax.OfTables || s.Subject == syntax.OfTypes
	switch {
	case s.Subject == syntax.OfSchema, s.Subject == syntax.OfKeyspaces, listsNames && r.keyspace == "":
		return all, nil
	case s.Name == nil:
		inside, _ := all.split(r.keyspace)
		return inside, nil
	case s.Subject == syntax.OfType:
		return r.describedType(*s.Name, all)
	case s.Subject == syntax.OfKeyspace:
		return describedKeyspace(*s.Name, all)
	}
	table, err := r.schema(*s.Name)
	if err == nil || s.Subject == syntax.OfTable {
		return objects{tables: []engine.Schema{table}}, err
	}
	if found, err := describedKeyspace(*s.Name, all); err == nil && !s.Name.Qualified {
		return found, nil
	}
	if found, err := r.describedType(*s.Name, all); err == nil {
		return found, nil
	}
	return objects{}, err
}

func (r *execution) describedType(name syntax.TableName, all objects) (objects, error) {
	stored := r.stored(name)
	t, exists := all.types[stored]
	if !exists {
		return objects{}, noType(all.types, stored, name.At)
	}
	return objects{types: usertype.Set{stored: t}}, nil
}

func describedKeyspace(name syntax.TableName, all objects) (objects, error) {
	inside, _ := all.split(name.Name)
	if inside.isEmpty() {
		return inside, name.At.Errorf("keyspace %s has no tables", errorName(name.Name))
	}
	return inside, nil
}

// keyspaces returns the names of the keyspaces that o has something in, in order.
func (o objects) keyspaces() (names []string) {
	for _, stored := range slices.Concat(o.tableNames(), o.types.Names()) {
		if keyspace, _ := splitName(stored); keyspace != "" {
			names = append(names, keyspace)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *execution) listNames(names []string, quote func(string) string) error {
	var header Header
	header.add("name", keycodec.Text)
	err := r.out.Begin(header)
	for i := 0; i < len(names) && err == nil; i++ {
		err = r.out.Row(engine.Row{text(quote(names[i]))})
	}
	return err
}

// listDefinitions gives the statements that make o in an empty database.
func (r *execution) listDefinitions(o objects, types usertype.Set) error {
	header := Header{Script: true}
	header.add("name", keycodec.Text)
	header.add("create_statement", keycodec.Text)
	if err := r.out.Begin(header); err != nil {
		return err
	}
	for _, t := range o.neededTypes(types) {
		if err := r.out.Row(engine.Row{text(quoteType(t.Name())), text(typeDefinition(t, types))}); err != nil {
			return err
		}
	}
	for _, table := range o.tables {
		if err := r.out.Row(engine.Row{text(quoteTable(table.Name)), text(tableDefinition(table, types))}); err != nil {
			return err
		}
	}
	return nil
}

// neededTypes returns those of the named types that o has or uses, each after those that it uses.
func (o objects) neededTypes(types usertype.Set) []keycodec.Type {
	var users []keycodec.Type
	for _, name := range o.types.Names() {
		users = append(users, o.types[name])
	}
	for _, table := range o.tables {
		for _, c := range table.Columns {
			users = append(users, c.Type)
		}
	}
	return slices.DeleteFunc(usertype.Structs(users...), func(t keycodec.Type) bool { return !types.Includes(t) })
}

func text(s string) keycodec.Value { return keycodec.FromBytes(keycodec.KindText, []byte(s)) }
