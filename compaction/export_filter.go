package compaction

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
)

// shadowFilter is a row.Sink that passes on, of the rows of some sources, only the cells that a merge
// with all the others would keep.
type shadowFilter struct {
	row.Sink
	ctx      context.Context // of the call to Export, since AddRows is given none
	overlaps overlapFinder
	purger   *purger
}

// AddRows implements row.Sink.
func (f *shadowFilter) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	for i := from; i < to; i++ {
		keep, err := f.filterRow(batch, i)
		if err != nil {
			return err
		}
		if keep {
			continue
		}
		if from < i {
			if err := f.Sink.AddRows(section, batch, from, i); err != nil {
				return err
			}
		}
		from = i + 1
	}
	if from == to {
		return nil
	}
	return f.Sink.AddRows(section, batch, from, to)
}

// filterRow removes what is shadowed or dead from row i, and reports whether anything is left.
func (f *shadowFilter) filterRow(batch *row.ColumnBatch, i int) (bool, error) {
	deletedAt, err := f.overlaps.coverAt(batch.Key(i))
	if err != nil {
		return false, err
	}
	found, err := f.overlaps.seek(f.ctx, batch.Key(i))
	if err != nil {
		return false, err
	}
	if found {
		own := batch.Row(i)
		dropShadowed(own, f.overlaps.row())
		batch.SetRow(i, own)
	}
	return f.purger.isPlainLive(batch, i, deletedAt) || f.purger.purgeRow(row.Rows, batch, i, deletedAt), nil
}

// dropShadowed takes out of own what a merge with other, a row with the same key, would drop.
func dropShadowed(own, other *row.Row) {
	if other.Marker.Beats(&own.Marker) {
		own.Marker.State = row.Absent
	}
	if other.Deletion.Beats(&own.Deletion) {
		own.Deletion.State = row.Absent
	}
	theirs := other.Cells
	for i := range own.Cells {
		cell := &own.Cells[i]
		for len(theirs) > 0 && theirs[0].Column < cell.Column {
			theirs = theirs[1:]
		}
		if len(theirs) > 0 && theirs[0].Column == cell.Column && theirs[0].Beats(cell) {
			cell.State = row.Absent
		}
	}
	deletedAt := row.Never
	if other.Deletion.State != row.Absent {
		deletedAt = other.Deletion.Time
	}
	own.Filter(func(c *row.Cell) bool {
		if c == &own.Deletion {
			return true
		}
		return c.State != row.Absent && c.Time > deletedAt
	})
}
