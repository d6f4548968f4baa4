package model

import (
	"cmp"
	"slices"
	"strings"
)

// Renamed gives tables new names, all at once. names maps old ones to new.
func (db DB) Renamed(names map[string]string) DB {
	db.Tables = slices.Clone(db.Tables)
	for i, t := range db.Tables {
		db.Tables[i].Name = cmp.Or(names[t.Name], t.Name)
	}
	slices.SortFunc(db.Tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	return db
}

// Renamed gives columns new names, all at once. names maps old ones to new.
func (t Table) Renamed(names map[string]string) Table {
	t.Columns = slices.Clone(t.Columns)
	for i, c := range t.Columns {
		t.Columns[i].Name = cmp.Or(names[c.Name], c.Name)
	}
	t.cells = slices.Clone(t.cells)
	for i, c := range t.cells {
		renamed := *c
		renamed.column = cmp.Or(names[c.column], c.column)
		t.cells[i] = &renamed
	}
	return t
}
