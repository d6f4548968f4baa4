package compaction

import (
	"bytes"
	"context"

	"github.com/ringstone/ringstone/internal/base/merge"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// rivals finds what may hide the rows that are being shipped: other sources' rows with the
// same keys, and spans. The keys asked about must ascend.
type rivals struct {
	merger version.Merger
	ahead  merge.Slice // the merger's rows that have not been passed
	ended  bool        // the merger has no more

	rangeTombstones version.RangeTombstoneFinder
	cover           row.Cover
}

// rivalRows is how many rows are read after a skip. Few are wasted if the next key is far off.
const rivalRows = 32

// open begins with the rows of one set of sources and the spans of another, within keys.
func (r *rivals) open(rows, tombstones *version.Sources, keys row.Range, layout *row.Layout) {
	scan := &row.Scan{Range: keys, Layout: layout, Bulk: true, Once: true}
	r.merger.Open(rows, scan, rivalRows)
	r.ahead = merge.Slice{}
	r.ended = false
	r.cover.Reset(false)
	r.rangeTombstones.Open(tombstones, scan, &r.cover)
}

func (r *rivals) close() {
	r.merger.Close()
	r.rangeTombstones.Close()
}

// exhausted reports whether it is known that no later key has a rival.
func (r *rivals) exhausted() bool { return r.ended && r.cover.Empty() }

// coverAt returns the timestamp of the span in force at key, or row.Never.
func (r *rivals) coverAt(key []byte) (int64, error) {
	tombstone, _, err := r.cover.At(key)
	if tombstone == nil {
		return row.Never, err
	}
	return tombstone.Time, err
}

// seek passes over the rows before key, and reports whether the next has that key.
func (r *rivals) seek(ctx context.Context, key []byte) (bool, error) {
	for !r.ended {
		for ; r.ahead.From < r.ahead.To; r.ahead.From++ {
			if order := bytes.Compare(r.ahead.Batch.Key(r.ahead.From), key); order >= 0 {
				return order == 0, nil
			}
		}
		r.merger.SkipTo(key)
		next, err := r.merger.Next(ctx)
		if err != nil {
			return false, err
		}
		r.ahead = next
		r.ended = next.From == next.To
	}
	return false, nil
}

// row returns the row that seek found, lent until the next call.
func (r *rivals) row() *row.Row { return r.ahead.Batch.Row(r.ahead.From) }

// contest reports whether some row of run has a rival row, or lies under a span that is
// stamped oldest or later.
func (r *rivals) contest(ctx context.Context, batch *row.ColumnBatch, oldest int64) (bool, error) {
	for i := 0; i < batch.Len && !r.cover.Empty(); i++ {
		cover, err := r.coverAt(batch.Key(i))
		if err != nil || cover >= oldest {
			return true, err
		}
	}
	for i := range batch.Len {
		found, err := r.seek(ctx, batch.Key(i))
		if found || err != nil {
			return true, err
		}
		if i == 0 && (r.ended || bytes.Compare(r.ahead.Batch.Key(r.ahead.From), batch.Key(batch.Len-1)) > 0) {
			break
		}
	}
	return false, nil
}
