package cql

import (
	"errors"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql/syntax"
	"github.com/ringstone/ringstone/keycodec"
)

// ignoreIf returns nil if lenient is set and err is target, as IF EXISTS and IF NOT EXISTS
// ask. Otherwise it returns err.
func ignoreIf(lenient bool, target, err error) error {
	if lenient && errors.Is(err, target) {
		return nil
	}
	return err
}

func (r *execution) createTable(s *syntax.CreateTable) error {
	if s.Table.Name == "" {
		return s.Table.At.Errorf("a name cannot be empty")
	}
	columns, err := r.defineColumns(r.stored(s.Table), s.Columns)
	if err != nil {
		return err
	}
	schema := engine.Schema{Name: r.stored(s.Table), Columns: columns}
	if err := defineKey(columns, s); err != nil {
		return err
	}
	ignored, err := applyOptions(&schema.Options, s.Options)
	if err == nil {
		err = ignoreIf(s.IfNotExists, engine.ErrTableExists, r.db.CreateTable(r.ctx, schema))
	}
	if err == nil {
		r.ignore(ignored)
	}
	return s.Table.At.Wrap(err)
}

func (s *Session) defineColumns(table string, definitions []syntax.Definition) ([]engine.Column, error) {
	resolver, err := s.typeResolver(table)
	if err != nil {
		return nil, err
	}
	columns := make([]engine.Column, len(definitions))
	seen := map[string]bool{}
	for i, d := range definitions {
		if seen[d.Name.Text] {
			return nil, d.Name.At.Errorf("column %s is defined twice", errorName(d.Name.Text))
		}
		seen[d.Name.Text] = true
		columns[i].Name = d.Name.Text
		if columns[i].Type, err = resolver.resolve(d.Type); err != nil {
			return nil, err
		}
		if d.Static {
			columns[i].Role = engine.Static
		}
	}
	return columns, nil
}

// defineKey gives the key's columns their roles.
func defineKey(columns []engine.Column, s *syntax.CreateTable) error {
	named := make(map[string]*engine.Column, len(columns))
	for i := range columns {
		named[columns[i].Name] = &columns[i]
	}
	partition, err := assignRole(named, s.Key.Partition, engine.PartitionKey)
	if err != nil {
		return err
	}
	clustering, err := assignRole(named, s.Key.Clustering, engine.ClusteringKey)
	if err != nil {
		return err
	}
	for _, name := range s.Key.Routing {
		named[name.Text].Routing = true
	}
	for i, o := range s.Order {
		if i >= len(clustering) || clustering[i].Name != o.Column.Text {
			return o.Column.At.Errorf("CLUSTERING ORDER BY must name the clustering columns in their order, and %s is not the next", errorName(o.Column.Text))
		}
		clustering[i].Descending = o.Descending
	}
	// A schema has each key's columns in the key's order, so they change places.
	ordered := slices.Clone(columns)
	for i, c := range columns {
		switch c.Role {
		case engine.PartitionKey:
			ordered[i] = *partition[0]
			partition = partition[1:]
		case engine.ClusteringKey:
			ordered[i] = *clustering[0]
			clustering = clustering[1:]
		}
	}
	copy(columns, ordered)
	return nil
}

func assignRole(named map[string]*engine.Column, names []syntax.Name, role engine.Role) (key []*engine.Column, _ error) {
	for _, name := range names {
		c := named[name.Text]
		problem := ""
		switch {
		case c == nil:
			problem = "is not defined"
		case c.Role == engine.Static:
			problem = "cannot be static"
		case c.Role != engine.Regular:
			problem = "is in the key twice"
		case c.Type == keycodec.Counter:
			problem = "cannot be a counter"
		case hasDuration(c.Type):
			problem = "cannot hold a duration, which has no order"
		case !c.Type.CanBeKey():
			problem = "must be frozen, as in frozen<...>"
		}
		if problem != "" {
			return nil, name.At.Errorf("key column %s %s", errorName(name.Text), problem)
		}
		c.Role = role
		key = append(key, c)
	}
	return key, nil
}

func (r *execution) alterTable(s *syntax.AlterTable) error {
	schema, err := r.schema(s.Table)
	if err != nil {
		return ignoreIf(s.IfExists, engine.ErrNoTable, err)
	}
	has := make(map[string]bool, len(schema.Columns))
	for _, c := range schema.Columns {
		has[c.Name] = true
	}
	switch {
	case s.Add != nil:
		return r.addColumns(s, schema.Name, has)
	case s.Drop != nil:
		return r.dropColumns(s, schema.Name, has)
	case s.Rename != nil:
		return r.renameColumns(s, schema.Name, has)
	case s.RenameTo != nil:
		return r.renameTable(schema.Name, s.Table, *s.RenameTo)
	}
	var changed engine.TableOptions
	ignored, err := applyOptions(&changed, s.Options)
	if err == nil {
		err = r.db.SetTableOptions(r.ctx, schema.Name, changed)
	}
	if err == nil {
		r.ignore(ignored)
	}
	return s.Options[0].Name.At.Wrap(err)
}

func (r *execution) addColumns(s *syntax.AlterTable, table string, has map[string]bool) error {
	columns, err := r.defineColumns(table, s.Add)
	if err != nil {
		return err
	}
	for _, d := range s.Add {
		if has[d.Name.Text] && !s.Lenient {
			return d.Name.At.Errorf("table %s has a column %s already", errorTableName(table), errorName(d.Name.Text))
		}
	}
	columns = slices.DeleteFunc(columns, func(c engine.Column) bool { return has[c.Name] })
	return s.Add[0].Name.At.Wrap(r.db.AddColumns(r.ctx, table, columns...))
}

func (r *execution) dropColumns(s *syntax.AlterTable, table string, has map[string]bool) error {
	var names []string
	for _, name := range s.Drop {
		if has[name.Text] {
			names = append(names, name.Text)
			has[name.Text] = false
		} else if !s.Lenient {
			return name.At.Errorf("table %s has no column %s", errorTableName(table), errorName(name.Text))
		}
	}
	return s.Drop[0].At.Wrap(r.db.DropColumns(r.ctx, table, names...))
}
