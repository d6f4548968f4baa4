package block

import (
	"slices"
	"sync"
)

// Library holds the symbol tables that a database's writers have trained lately, one for each column. All
// writers take a column's table from it, so that flushed files share that table, and a merge of them can
// copy their text still coded. The zero value is empty. It is safe for concurrent use.
type Library struct {
	// mu is held while a writer chooses a table, so that several do not train one for the same column.
	mu     sync.Mutex
	shelf  []shelved // guarded by mu: the most recently used first
	lastID uint32    // guarded by mu
}

// maxShelved bounds a library, whose tables take up to 64 KiB each.
const maxShelved = 2 * MaxTables

// textColumn names what a symbol table is for: a column of a table, or the rests of its keys.
type textColumn struct {
	table uint32
	// column is a column's id, or partitionKeys or clusteringKeys.
	column int64
}

const (
	partitionKeys  = -1
	clusteringKeys = -2
)

type shelved struct {
	column textColumn
	table  *trainedTable
}

// trainedTable is a symbol table as it was trained, before any file pruned it. It is immutable.
type trainedTable struct {
	id      uint32   // is not zero
	symbols []symbol // by code
	ratio   float64  // encoded size over plain size, when it was trained
}

// find returns the table for a column, or nil. l.mu must be held.
func (l *Library) find(column textColumn) *trainedTable {
	if i := slices.IndexFunc(l.shelf, func(s shelved) bool { return s.column == column }); i >= 0 {
		return l.shelf[i].table
	}
	return nil
}

// shelve makes a table the one for a column. l.mu must be held.
func (l *Library) shelve(column textColumn, table *trainedTable) {
	l.shelf = slices.DeleteFunc(l.shelf, func(s shelved) bool { return s.column == column })
	l.shelf = slices.Insert(l.shelf[:min(len(l.shelf), maxShelved-1)], 0, shelved{column: column, table: table})
}

// Identify returns the id of the table of which a file's is a pruned copy, or zero if it has none such. Text
// that is coded with the one is then coded with the other too.
func (l *Library) Identify(stored []byte) uint32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.shelf {
		if s.table.includes(stored) {
			return s.table.id
		}
	}
	return 0
}

func (t *trainedTable) includes(stored Symbols) bool {
	for code := range len(stored) / entrySize {
		s := load(stored[code*entrySize:])
		if s != (symbol{}) && (code >= len(t.symbols) || s != t.symbols[code]) {
			return false
		}
	}
	return true
}
