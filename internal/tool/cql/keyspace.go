package cql

import (
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
)

// objects is some of a database's tables and named types.
type objects struct {
	tables []engine.Schema // in order of name
	types  usertype.Set
}

func (s *Session) allObjects() (all objects, err error) {
	if all.tables, err = s.db.Schemas(); err != nil {
		return all, err
	}
	all.types, err = s.namedTypes()
	return all, err
}

func (o objects) isEmpty() bool { return len(o.tables)+len(o.types) == 0 }

// split returns those of a keyspace or, for "", those that have none; and the others.
func (o objects) split(keyspace string) (inside, outside objects) {
	inside.types = usertype.Set{}
	outside.types = usertype.Set{}
	sideOf := func(name string) *objects {
		if own, _ := splitName(name); own == keyspace {
			return &inside
		}
		return &outside
	}
	for _, table := range o.tables {
		side := sideOf(table.Name)
		side.tables = append(side.tables, table)
	}
	for name, t := range o.types {
		sideOf(name).types[name] = t
	}
	return inside, outside
}

func (o objects) tableNames() []string {
	names := make([]string, len(o.tables))
	for i, table := range o.tables {
		names[i] = table.Name
	}
	return names
}

// findUse returns the names of one of the given types and of a table or type in o that uses it, or none.
func (o objects) findUse(types usertype.Set) (used, user string) {
	for _, name := range o.types.Names() {
		if used := types.FirstIn(o.types[name]); used != "" {
			return used, name
		}
	}
	for _, table := range o.tables {
		for _, c := range table.Columns {
			if used := types.FirstIn(c.Type); used != "" {
				return used, table.Name
			}
		}
	}
	return "", ""
}

func checkKeyspace(name syntax.Name) error {
	if name.Text == "" {
		return name.At.Errorf("a name cannot be empty")
	}
	return nil
}

func (r *execution) dropKeyspace(s *syntax.DropKeyspace) error {
	if err := checkKeyspace(s.Keyspace); err != nil {
		return err
	}
	all, err := r.allObjects()
	if err != nil {
		return err
	}
	dropped, kept := all.split(s.Keyspace.Text)
	if dropped.isEmpty() && !s.IfExists {
		r.note(s.Keyspace.At, "keyspace %s has no tables", errorName(s.Keyspace.Text))
	}
	if used, user := kept.findUse(dropped.types); used != "" {
		return s.Keyspace.At.Errorf("type %s is used by %s, which is outside the keyspace", errorTableName(used), errorTableName(user))
	}
	if err := r.db.DropTable(r.ctx, dropped.tableNames()...); err != nil || len(dropped.types) == 0 {
		return err
	}
	return r.db.DropType(r.ctx, dropped.types.Names()...)
}
