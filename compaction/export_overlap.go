package compaction

import (
	"bytes"
	"context"

	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// overlapFinder finds what may shadow the rows that are being exported: rows with the same keys in
// overlapping newer sources, and range tombstones. The keys asked about must ascend.
type overlapFinder struct {
	merger version.Merger
	ahead  merge.Slice // the merger's rows that have not been passed
	ended  bool        // the merger has no more

	rangeTombstones version.RangeTombstoneFinder
	cover           row.Cover
}

// rowsAfterSkip is how many rows are read after a skip. Few are wasted if the next key is far off.
const rowsAfterSkip = 32

// open begins with the rows of one set of sources and the range tombstones of another, within keys.
func (f *overlapFinder) open(rows, tombstones *version.Sources, keys row.Range, layout *row.Layout) {
	scan := &row.Scan{Range: keys, Layout: layout, Bulk: true, BypassCache: true}
	f.merger.Open(rows, scan, rowsAfterSkip)
	f.ahead = merge.Slice{}
	f.ended = false
	f.cover.Reset(false)
	f.rangeTombstones.Open(tombstones, scan, &f.cover)
}

func (f *overlapFinder) close() {
	f.merger.Close()
	f.rangeTombstones.Close()
}

// exhausted reports whether it is known that nothing overlaps any later key.
func (f *overlapFinder) exhausted() bool { return f.ended && f.cover.Empty() }

// coverAt returns the timestamp of the range tombstone that covers key, or row.Never.
func (f *overlapFinder) coverAt(key []byte) (int64, error) {
	tombstone, _, err := f.cover.At(key)
	if tombstone == nil {
		return row.Never, err
	}
	return tombstone.Time, err
}

// seek passes over the rows before key, and reports whether the next has that key.
func (f *overlapFinder) seek(ctx context.Context, key []byte) (bool, error) {
	for !f.ended {
		for ; f.ahead.From < f.ahead.To; f.ahead.From++ {
			if order := bytes.Compare(f.ahead.Batch.Key(f.ahead.From), key); order >= 0 {
				return order == 0, nil
			}
		}
		f.merger.SkipTo(key)
		next, err := f.merger.Next(ctx)
		if err != nil {
			return false, err
		}
		f.ahead = next
		f.ended = next.From == next.To
	}
	return false, nil
}

// row returns the row that seek found. It is valid until the next call.
func (f *overlapFinder) row() *row.Row { return f.ahead.Batch.Row(f.ahead.From) }

// mayShadow reports whether some row of the batch has a row with the same key elsewhere, or lies
// under a range tombstone with a timestamp of oldest or later.
func (f *overlapFinder) mayShadow(ctx context.Context, batch *row.ColumnBatch, oldest int64) (bool, error) {
	for i := 0; i < batch.Len && !f.cover.Empty(); i++ {
		deletedAt, err := f.coverAt(batch.Key(i))
		if err != nil || deletedAt >= oldest {
			return true, err
		}
	}
	for i := range batch.Len {
		found, err := f.seek(ctx, batch.Key(i))
		if found || err != nil {
			return true, err
		}
		if i == 0 && f.isPast(batch.Key(batch.Len-1)) {
			break // the usual case: no other row lies among the batch's
		}
	}
	return false, nil
}

// isPast reports whether the last seek has passed over every row up to and including key.
func (f *overlapFinder) isPast(key []byte) bool {
	return f.ended || bytes.Compare(f.ahead.Batch.Key(f.ahead.From), key) > 0
}
