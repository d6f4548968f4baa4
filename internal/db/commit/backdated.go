package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// This file refuses the writes whose user timestamps would give a wrong result: those
// that might undo a delete, and those that would lose to an earlier write.

// ForgetHint names the call and the command that allow a write which might undo a delete.
const ForgetHint = "ForgetDeletes (ringstone forget-deletes)"

// checkAgainstPurges rejects a batch that has a value old enough for a purged tombstone to have
// hidden it.
func checkAgainstPurges(v *version.Version, b *batch.Batch) error {
	oldest, _ := b.UserTimestampBounds()
	mayPredatePurge := func(use batch.Use) bool {
		t := v.Table(use.Table)
		return use.UserTimestamp && t != nil && oldest <= t.Purged.Map.Newest()
	}
	if oldest == row.Forever || !slices.ContainsFunc(b.Tables(), mayPredatePurge) {
		return nil
	}
	var written row.Row
	for op := batch.NewReader(b.Bytes(), row.Pending); op.Next(); {
		t := v.Table(op.Table)
		if op.IsRangeTombstone || !op.UserTimestamp || t == nil {
			continue
		}
		horizon := t.Purged.Map.At(op.Partition)
		written.Decode(op.Body, row.Pending)
		for c := range written.All {
			if c.State == row.Live && c.Time <= horizon {
				return fmt.Errorf("table %.100q: %w: a write stamped %s may bring back a row that was deleted or expired "+
					"up to %s, and has been purged; stamp it later, or allow that with "+ForgetHint,
					t.Schema.Name, errs.ErrTimestamp, clock.Format(c.Time), clock.Format(horizon))
			}
		}
	}
	return nil
}

// BackdatedWrite is a write with a user timestamp.
type BackdatedWrite struct {
	Table uint32
	Time  int64
	Keys  row.Range
	// Row is what is written to one row of Section. It is nil for a range tombstone.
	Row     *row.Row
	Section row.Section
}

// CheckAgainstLeads rejects a write that would lose to an earlier one only because the engine had
// to give that one a timestamp ahead of the clock. Such timestamps are called leads; see
// clock.Timestamps.
func (p *Pipeline) CheckAgainstLeads(ctx context.Context, w BackdatedWrite, leads []manifest.Lead) error {
	point, err := p.Current.PinVisible()
	if err != nil {
		return err
	}
	defer point.Unpin()
	var sources version.Sources
	if !point.Sources(w.Table, &sources) {
		return p.Versions.DroppedError(w.Table)
	}
	for section := range row.Sections {
		if w.Row != nil && section != w.Section {
			continue
		}
		winner, err := w.findWinner(ctx, &sources, section, leads)
		if err != nil {
			return err
		}
		if winner != row.Never {
			return fmt.Errorf("%w: a write stamped %s would lose to an earlier one, which the engine had to stamp %s, "+
				"ahead of the clock; leave out the timestamp, or give a later one",
				errs.ErrTimestamp, clock.Format(w.Time), clock.Format(winner))
		}
	}
	return nil
}

// findWinner looks for a stored cell or tombstone that would win against w, and whose timestamp is
// in one of the leads. It returns that timestamp, or row.Never.
func (w BackdatedWrite) findWinner(
	ctx context.Context, sources *version.Sources, section row.Section, leads []manifest.Lead,
) (int64, error) {
	wins := func(timestamp int64) bool {
		inLead := func(l manifest.Lead) bool { return l.First <= timestamp && timestamp <= l.Last }
		return timestamp > w.Time && slices.ContainsFunc(leads, inLead)
	}
	deletes := w.Row == nil || w.Row.Deletion.State != row.Absent
	var merger version.Merger
	merger.Open(sources, &row.Scan{Range: w.Keys, Section: section, Layout: sources.Schema.Layouts[section], Bulk: true}, 1)
	defer merger.Close()
	if !deletes {
		tombstone, _, err := merger.RangeTombstones.At(w.Keys.Lo)
		if err != nil {
			return row.Never, err
		}
		if tombstone != nil && wins(tombstone.Time) {
			return tombstone.Time, nil
		}
	}
	for {
		rows, err := merger.Next(ctx)
		if err != nil || rows.From == rows.To {
			return row.Never, err
		}
		for i := rows.From; i < rows.To; i++ {
			stored := rows.Batch.Row(i)
			for c := range stored.All {
				// A delete competes with every live cell. Any other write competes with the
				// row's tombstone, and with the cells of the columns that it writes.
				competes := c.State == row.Live
				if !deletes {
					competes = c == &stored.Deletion || w.writes(c.Column)
				}
				if competes && c.Time > rows.Cover && wins(c.Time) {
					return c.Time, nil
				}
			}
		}
	}
}

// writes reports whether w has a cell for a column, where zero stands for the row marker.
func (w BackdatedWrite) writes(column uint32) bool {
	for c := range w.Row.All {
		if c.Column == column {
			return true
		}
	}
	return false
}
