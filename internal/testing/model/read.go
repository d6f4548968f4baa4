package model

import (
	"slices"
	"unique"
)

// Cell is a visible value. The zero Cell is null.
type Cell struct {
	Value            Value
	Written, Expires int64
}

// Row is one result. Its Key has no clustering values if it stands for a partition.
type Row struct {
	Key Key
	// Cells has the row's visible cells and Marker, and Statics its partition's.
	Cells, Statics map[string]Cell
}

// Query says what to read.
type Query struct {
	Selection
	Reverse bool
	// After, if not nil, is where to start, and Taken is how many rows of its partition
	// earlier pages gave.
	After *Key
	Taken int
	// A limit of zero is none.
	Limit, PerPartition int
	// StaticRows adds the partitions that have only static cells, and Partitions gives one
	// result for each partition.
	StaticRows, Partitions bool
}

// live returns the visible cells of the selected rows, or of their partitions.
func (t Table) live(s Selection, static bool, now int64) (cells []*cell) {
	type cellID struct {
		row    unique.Handle[Key]
		column string
	}
	o := t.order()
	winners := map[cellID]*cell{}
	for _, c := range t.cells {
		if c.static == static && s.contains(o, &c.key, static) {
			id := cellID{row: c.row, column: c.column}
			if winners[id] == nil || t.supersedes(c, winners[id]) {
				winners[id] = c
			}
		}
	}
	for _, c := range winners {
		hides := func(d *deletion) bool { return d.hides(o, c) }
		if c.live(now) && !slices.ContainsFunc(t.deletions, hides) {
			cells = append(cells, c)
		}
	}
	return cells
}

// liveAt returns the visible cells of one row, or of its partition, by column.
func (t Table) liveAt(k Key, static bool, now int64) map[string]*cell {
	s := Selection{Extent: Slice, Key: k}
	if static {
		s.Extent = Partition
	}
	cells := map[string]*cell{}
	for _, c := range t.live(s, static, now) {
		cells[c.column] = c
	}
	return cells
}

// visible returns the cells that live does, indexed by key and column.
func (t Table) visible(s Selection, static bool, now int64) map[unique.Handle[Key]]map[string]Cell {
	rows := map[unique.Handle[Key]]map[string]Cell{}
	for _, c := range t.live(s, static, now) {
		if rows[c.row] == nil {
			rows[c.row] = map[string]Cell{}
		}
		rows[c.row][c.column] = Cell{Value: c.value, Written: c.time, Expires: c.expires}
	}
	return rows
}

// Statics returns the visible static cells of a key's partition.
func (t Table) Statics(k Key, now int64) map[string]Cell {
	return t.visible(Selection{Extent: Partition, Key: k}, true, now)[unique.Make(k.partition())]
}

// Get returns the row with the given key.
func (t Table) Get(k Key, now int64) (Row, bool) {
	cells := t.visible(Selection{Extent: Slice, Key: k}, false, now)[unique.Make(k)]
	return Row{Key: k, Cells: cells, Statics: t.Statics(k, now)}, cells != nil
}

// Read answers a query.
func (t Table) Read(q Query, now int64) []Row {
	rows := t.visible(q.Selection, false, now)
	statics := t.visible(Selection{}, true, now)
	if q.StaticRows || q.Partitions {
		alone := t.visible(q.Selection, true, now)
		for k := range rows {
			delete(alone, unique.Make(k.Value().partition()))
		}
		for k := range alone {
			rows[k] = nil
		}
	}
	o := t.order()
	compare := func(a, b *Key) int {
		if q.Reverse {
			return o.compare(b, a)
		}
		return o.compare(a, b)
	}
	var sorted []*Row
	for k, cells := range rows {
		sorted = append(sorted, &Row{Key: k.Value(), Cells: cells})
	}
	slices.SortFunc(sorted, func(a, b *Row) int { return compare(&a.Key, &b.Key) })
	taken := map[unique.Handle[Key]]int{}
	if q.After != nil {
		taken[unique.Make(q.After.partition())] = q.Taken
	}
	if q.Partitions {
		q.PerPartition = 1
	}
	var found []Row
	for _, r := range sorted {
		p := unique.Make(r.Key.partition())
		switch {
		case q.After != nil && compare(&r.Key, q.After) <= 0:
		case q.PerPartition > 0 && taken[p] >= q.PerPartition:
		case q.Limit > 0 && len(found) == q.Limit:
		case q.Partitions:
			found = append(found, Row{Key: p.Value(), Statics: statics[p]})
			taken[p] = 1
		default:
			found = append(found, Row{Key: r.Key, Cells: r.Cells, Statics: statics[p]})
			taken[p]++
		}
	}
	return found
}
