// Package model says what a database should answer, for tests to compare the engine
// with. It keeps every write for ever, works each answer out from all of them, and
// imports nothing of this module.
//
// A DB is a value that no method changes, so a snapshot is a copy of one and a
// reading of the clock. All times are in microseconds.
//
// Start with DB.Commit, then Table.Read. Value.Compare and Type.Of have the rules of nested values.
package model

import (
	"math"
	"slices"
	"strings"
)

// Role is the part that a column plays.
type Role uint8

// The roles.
const (
	Regular Role = iota
	PartitionKey
	ClusteringKey
	Static
)

// Column defines a column.
type Column struct {
	Name                string
	Type                *Type
	Role                Role
	Routing, Descending bool
}

// AutomaticGrace is no grace until a table takes a caller's timestamp, and ten days
// from then on.
const AutomaticGrace = -1

// Forever is the expiry of what has no TTL.
const Forever = math.MaxInt64

// Table is a definition and all that has been written to it.
type Table struct {
	Name       string
	Columns    []Column
	TTL, Grace int64

	cells     []*cell
	deletions []*deletion
	// hasUserTimestamps is set once a caller has given a timestamp.
	hasUserTimestamps bool
	// pastHorizon is the Horizon when the grace period last changed, or a column was dropped.
	pastHorizon int64
	// last is the highest timestamp that the table has had.
	last int64
}

// Having returns the columns with the given role, in order.
func (t Table) Having(role Role) []Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Role != role })
}

// Column returns the named column.
func (t Table) Column(name string) (Column, bool) {
	for _, c := range t.Columns {
		if c.Name == name {
			return c, true
		}
	}
	return Column{}, false
}

// DB is a database after some commits.
type DB struct {
	// Tables are in order of name.
	Tables []Table
	// Types are the named types, in order of name.
	Types []*Type
	// Last is the timestamp of the last commit, and Newest the highest of all.
	Last, Newest int64
	// clockTimestamp is the last timestamp that came from the clock, before any table raised it.
	clockTimestamp int64
}

// Table returns the named table.
func (db DB) Table(name string) (Table, bool) {
	for _, t := range db.Tables {
		if t.Name == name {
			return t, true
		}
	}
	return Table{}, false
}

// With adds a table, in place of any of that name.
func (db DB) With(t Table) DB {
	db.Tables = append(db.Without(t.Name).Tables, t)
	slices.SortFunc(db.Tables, func(a, b Table) int { return strings.Compare(a.Name, b.Name) })
	return db
}

// Without drops a table.
func (db DB) Without(name string) DB {
	db.Tables = slices.DeleteFunc(slices.Clone(db.Tables), func(t Table) bool { return t.Name == name })
	return db
}

// Truncated forgets all that was written.
func (t Table) Truncated() Table {
	t.cells = nil
	t.deletions = nil
	t.pastHorizon = 0
	return t
}

// WithColumn adds a column.
func (t Table) WithColumn(c Column) Table {
	t.Columns = append(slices.Clip(t.Columns), c)
	return t
}

// WithoutColumn drops a column and its cells. An engine remembers those of them that it has purged.
func (t Table) WithoutColumn(name string, now int64) Table {
	t.pastHorizon = t.Horizon(now)
	t.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Name == name })
	t.cells = slices.DeleteFunc(slices.Clone(t.cells), func(c *cell) bool { return c.column == name })
	return t
}

// WithType gives a column a type that extends its own.
func (t Table) WithType(name string, extended *Type) Table {
	t.Columns = slices.Clone(t.Columns)
	for i, c := range t.Columns {
		if c.Name == name {
			t.Columns[i].Type = extended
		}
	}
	return t
}

// WithOptions changes the default TTL and the grace period.
func (t Table) WithOptions(ttl, grace, now int64) Table {
	t.pastHorizon = t.Horizon(now)
	t.TTL = ttl
	t.Grace = grace
	return t
}

// Horizon returns the newest timestamp that an engine may have purged by now, or zero.
// The model cannot say whether a write with a timestamp at or below it will be visible.
func (t Table) Horizon(now int64) int64 {
	grace := max(t.Grace, 0)
	if t.Grace == AutomaticGrace && t.hasUserTimestamps {
		grace = 10 * 24 * 3600 * 1e6
	}
	horizon := t.pastHorizon
	for _, d := range t.deletions {
		if d.wall+grace <= now {
			horizon = max(horizon, d.time)
		}
	}
	for _, c := range t.cells {
		if !c.live(now) && c.wall+grace <= now {
			horizon = max(horizon, c.time)
		}
	}
	return horizon
}
