package row

import (
	"cmp"
	"slices"
)

// Form says how a column's values are held.
type Form uint8

// The forms. Float and Double are words too; blocks pack them differently.
const (
	Word Form = iota
	Float
	Double
	Bytes
)

// Column is all that storage knows of a column.
type Column struct {
	ID   uint32
	Form Form
	// Unread lets a source leave the column's values undecoded, and so arbitrary. Its states are
	// still set, since they decide whether a row exists.
	Unread bool
}

// Layout lists the columns that a reader wants, in ascending order of ID.
// Cells of any other column, which has been dropped, vanish as they are read.
type Layout struct{ Columns []Column }

// Rows returns how many rows a ColumnBatch of this layout holds: fewer as it widens.
func (l *Layout) Rows() int { return min(MaxRows, max(2, 4096/(len(l.Columns)+1))) }

// Index returns the index of the column with the given ID, or -1.
func (l *Layout) Index(id uint32) int {
	i, ok := slices.BinarySearchFunc(l.Columns, id, func(c Column, id uint32) int { return cmp.Compare(c.ID, id) })
	if !ok {
		return -1
	}
	return i
}
