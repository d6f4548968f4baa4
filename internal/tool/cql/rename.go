package cql

import "github.com/ringstone/ringstone/internal/tool/cql/syntax"

// renameTable renames the table whose name is stored, and was written as from. A new name without a
// keyspace is in that of the old one.
func (r *execution) renameTable(stored string, from, to syntax.TableName) error {
	if to.Name == "" {
		return to.At.Errorf("a name cannot be empty")
	}
	keyspace := r.keyspace
	if from.Qualified {
		keyspace = from.Keyspace
	}
	return to.At.Wrap(r.db.RenameTables(r.ctx, map[string]string{stored: storedName(to, keyspace)}))
}

// renameColumns renames all the columns at once, so two can swap names.
func (r *execution) renameColumns(s *syntax.AlterTable, table string, has map[string]bool) error {
	names := map[string]string{}
	for _, renaming := range s.Rename {
		from := renaming.From
		_, twice := names[from.Text]
		switch {
		case twice:
			return from.At.Errorf("column %s is renamed twice", errorName(from.Text))
		case has[from.Text]:
			names[from.Text] = renaming.To.Text
		case !s.Lenient:
			return from.At.Errorf("table %s has no column %s", errorTableName(table), errorName(from.Text))
		}
	}
	return s.Rename[0].From.At.Wrap(r.db.RenameColumns(r.ctx, table, names))
}
