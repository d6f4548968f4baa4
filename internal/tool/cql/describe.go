package cql

import (
	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

func (r *execution) describe(s *syntax.Describe) error {
	schemas, err := r.described(s)
	if err != nil {
		return err
	}
	header := Header{Columns: []string{"name"}}
	last := ""
	if s.Subject != syntax.OfTables && s.Subject != syntax.OfKeyspaces {
		header = Header{Columns: []string{"name", "create_statement"}, Script: true}
	}
	err = r.out.Begin(header)
	for i := 0; i < len(schemas) && err == nil; i++ {
		switch keyspace, _ := splitName(schemas[i].Name); {
		case header.Script:
			err = r.out.Row(engine.Row{text(quoteTable(schemas[i].Name)), text(Definition(schemas[i]))})
		case s.Subject == syntax.OfTables:
			err = r.out.Row(engine.Row{text(quoteTable(schemas[i].Name))})
		case keyspace != "" && keyspace != last:
			last = keyspace
			err = r.out.Row(engine.Row{text(syntax.Quote(keyspace))})
		}
	}
	return err
}

func text(s string) keycodec.Value { return keycodec.FromBytes(keycodec.KindText, []byte(s)) }

// described returns the tables that s is about, in order of name.
func (r *execution) described(s *syntax.Describe) ([]engine.Schema, error) {
	switch {
	case s.Subject == syntax.OfSchema, s.Subject == syntax.OfKeyspaces, s.Subject == syntax.OfTables && r.keyspace == "":
		return r.db.Schemas()
	case s.Name == nil:
		return r.tablesOf(r.keyspace)
	case s.Subject == syntax.OfKeyspace:
		schemas, err := r.tablesOf(s.Name.Name)
		if err == nil && schemas == nil {
			err = s.Name.At.Errorf("keyspace %s has no tables", errorName(s.Name.Name))
		}
		return schemas, err
	}
	schema, err := r.schema(*s.Name)
	if err != nil && s.Subject == syntax.OfEither && !s.Name.Qualified {
		if schemas, _ := r.tablesOf(s.Name.Name); schemas != nil {
			return schemas, nil
		}
	}
	return []engine.Schema{schema}, err
}

// tablesOf returns the tables of a keyspace or, for "", those that have none.
func (s *Session) tablesOf(keyspace string) (tables []engine.Schema, _ error) {
	all, err := s.db.Schemas()
	for _, schema := range all {
		if own, _ := splitName(schema.Name); own == keyspace {
			tables = append(tables, schema)
		}
	}
	return tables, err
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
	schemas, err := r.tablesOf(s.Keyspace.Text)
	if err != nil {
		return err
	}
	if schemas == nil && !s.IfExists {
		r.note(s.Keyspace.At, "keyspace %s has no tables", errorName(s.Keyspace.Text))
	}
	names := make([]string, len(schemas))
	for i, schema := range schemas {
		names[i] = schema.Name
	}
	return r.db.DropTable(r.ctx, names...)
}
