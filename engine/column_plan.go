package engine

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
)

// columnPlan maps a boundTable's non-key columns to the stored columns of one version of the
// schema. It is immutable, and is rebuilt when the schema changes.
type columnPlan struct {
	schema *schema.Table
	// slots has the regular and the static columns, each in order of column id.
	slots [row.Sections][]columnSlot
	// layouts are the schema's, with the columns that are in no slot marked as unread.
	layouts [row.Sections]*row.Layout
	// These are the same slots, by how Put treats them. It always writes put, writes statics
	// if they are set, and writes counters if they are set and have no stored value.
	put, statics, counters []columnSlot
	// omitsColumns is set if the table has regular columns that are not in put.
	omitsColumns bool
	// err is set if the table, or one of the bound columns, has been dropped.
	err error
}

// columnSlot locates one non-key column, both in the caller's rows and in storage.
type columnSlot struct {
	id     uint32 // the column's id
	index  int    // in the caller's rows
	vector int    // in row.ColumnBatch.Vectors
	kind   keycodec.Kind
	isWord bool // its values are 64-bit words, not bytes
}

// planFor returns the column plan for the schema t. A nil t means that the table has been dropped.
func (bt *boundTable) planFor(t *schema.Table) (*columnPlan, error) {
	p := bt.plan.Load()
	if p == nil || p.schema != t {
		p = bt.newPlan(t)
		bt.plan.Store(p)
	}
	return p, p.err
}

func (bt *boundTable) newPlan(t *schema.Table) *columnPlan {
	p := &columnPlan{schema: t}
	if t == nil {
		p.err = version.NoTable(bt.name)
		return p
	}
	for index, c := range bt.columns {
		// A snapshot may be older than a column, which is null in it.
		if c.Role.IsKey() || c.ID > t.LastColumn {
			continue
		}
		vector := t.Layouts[c.Section()].Index(c.ID)
		if vector < 0 {
			p.err = bt.droppedColumn(c.Name)
			return p
		}
		kind := bt.kinds[index]
		slot := columnSlot{id: c.ID, index: index, vector: vector, kind: kind, isWord: kind.IsWord()}
		p.slots[c.Section()] = append(p.slots[c.Section()], slot)
	}
	for section, slots := range p.slots {
		slices.SortFunc(slots, func(a, b columnSlot) int { return cmp.Compare(a.id, b.id) })
		p.layouts[section] = project(t.Layouts[section], slots)
	}
	for section, slots := range p.slots {
		for _, s := range slots {
			switch {
			case bt.isStruct() && bt.columns[s.index].Type == keycodec.Counter:
				// A struct's counter is usually stale, and writing it would undo every Add.
				p.counters = append(p.counters, s)
			case row.Section(section) == row.Statics:
				p.statics = append(p.statics, s)
			default:
				p.put = append(p.put, s)
			}
		}
	}
	p.omitsColumns = len(p.put) < len(t.Layouts[row.Rows].Columns)
	return p
}

// project returns a layout in which only the columns of slots are read.
func project(all *row.Layout, slots []columnSlot) *row.Layout {
	if len(slots) == len(all.Columns) {
		return all
	}
	columns := slices.Clone(all.Columns)
	for i := range columns {
		columns[i].Unread = true
	}
	for _, s := range slots {
		columns[s.vector].Unread = false
	}
	return &row.Layout{Columns: columns}
}

// currentPlan returns the plan for the table as it is now.
func (bt *boundTable) currentPlan() (*columnPlan, error) {
	v, err := bt.db.store.Current.Version()
	if err != nil {
		return nil, err
	}
	return bt.planFor(v.Schema(bt.id))
}
