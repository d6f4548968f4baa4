package engine

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/keycodec"
)

// columnPlan maps a boundTable's non-key columns to the stored columns of one version of the
// schema. It is immutable, and is rebuilt when the schema changes.
type columnPlan struct {
	schema *schema.Table
	// projections has the regular and the static columns.
	projections [row.Sections]row.Projection
	// lacksColumns is set if the schema is older than some of the bound columns, which are null in it.
	lacksColumns bool
	// These are the same outputs, by how Put treats them. It always writes put, writes statics
	// if they are set, and writes counters if they are set and have no stored value.
	put, statics, counters []row.Output
	encoder                *batch.PutEncoder // of put
	// omitsColumns is set if the table has regular columns that are not in put.
	omitsColumns bool
	// renamed has the bound columns that have other names in the schema.
	renamed renamedColumns
	// err is set if the table, or one of the bound columns, has been dropped.
	err error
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
	p.renamed = renamedIn(t, bt.columns)
	var outputs [row.Sections][]row.Output
	for index, c := range bt.columns {
		p.lacksColumns = p.lacksColumns || c.ID > t.LastColumn
		if c.Role.IsKey() || c.ID > t.LastColumn {
			continue
		}
		layout := t.Layouts[c.Section()]
		vector := layout.Index(c.ID)
		if vector < 0 {
			p.err = bt.droppedColumn(c.Name)
			return p
		}
		output := row.Output{Column: layout.Columns[vector], Kind: bt.kinds[index], Index: index, Vector: vector}
		outputs[c.Section()] = append(outputs[c.Section()], output)
	}
	for section, slots := range outputs {
		slices.SortFunc(slots, func(a, b row.Output) int { return cmp.Compare(a.ID, b.ID) })
		p.projections[section] = row.Projection{Layout: project(t.Layouts[section], slots), Outputs: slots}
		for _, s := range slots {
			switch {
			case bt.isStruct() && bt.columns[s.Index].Type == keycodec.Counter:
				// A struct's counter is usually stale, and writing it would undo every Add.
				p.counters = append(p.counters, s)
			case row.Section(section) == row.Statics:
				p.statics = append(p.statics, s)
			default:
				p.put = append(p.put, s)
			}
		}
	}
	p.encoder = batch.NewPutEncoder(t, p.put)
	p.omitsColumns = len(p.put) < len(t.Layouts[row.Rows].Columns)
	return p
}

// project returns a layout in which only the columns of slots are read.
func project(all *row.Layout, slots []row.Output) *row.Layout {
	if len(slots) == len(all.Columns) {
		return all
	}
	columns := slices.Clone(all.Columns)
	for i := range columns {
		columns[i].Unread = true
	}
	for _, s := range slots {
		columns[s.Vector].Unread = false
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
