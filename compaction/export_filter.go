package compaction

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
)

// sieve is a row.Sink that passes on, of the rows of some sources, only the cells that a merge
// with all the others would keep.
type sieve struct {
	row.Sink
	ctx    context.Context // of the Ship, since AddRows is given none
	rivals rivals
	purger *purger
}

// AddRows implements Sink.
func (s *sieve) AddRows(section row.Section, batch *row.ColumnBatch, from, to int) error {
	for i := from; i < to; i++ {
		keep, err := s.sift(batch, i)
		if err != nil {
			return err
		}
		if keep {
			continue
		}
		if from < i {
			if err := s.Sink.AddRows(section, batch, from, i); err != nil {
				return err
			}
		}
		from = i + 1
	}
	if from == to {
		return nil
	}
	return s.Sink.AddRows(section, batch, from, to)
}

// sift takes what is dead out of row i of run, and reports whether anything is left.
func (s *sieve) sift(batch *row.ColumnBatch, i int) (bool, error) {
	cover, err := s.rivals.coverAt(batch.Key(i))
	if err != nil {
		return false, err
	}
	found, err := s.rivals.seek(s.ctx, batch.Key(i))
	if err != nil {
		return false, err
	}
	if found {
		own := batch.Row(i)
		dropBeaten(own, s.rivals.row())
		batch.SetRow(i, own)
	}
	return s.purger.untouched(batch, i, cover) || s.purger.purgeRow(row.Rows, batch, i, cover), nil
}

// dropBeaten takes out of own what a merge with rival would drop.
func dropBeaten(own, rival *row.Row) {
	if rival.Marker.Beats(&own.Marker) {
		own.Marker.State = row.Absent
	}
	if rival.Deletion.Beats(&own.Deletion) {
		own.Deletion.State = row.Absent
	}
	theirs := rival.Cells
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
	if rival.Deletion.State != row.Absent {
		deletedAt = rival.Deletion.Time
	}
	own.Filter(func(c *row.Cell) bool {
		return c == &own.Deletion || c.State != row.Absent && c.Time > deletedAt
	})
}
