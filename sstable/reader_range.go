package sstable

import (
	"github.com/ringstone/ringstone/internal/base/row"
)

// This file answers questions about a range of a file's keys from its blocks, without reading a large value.

// eachBatch calls fn with the rows and static rows within keys, until it returns false.
func (r *Reader) eachBatch(keys row.Range, fn func(*row.ColumnBatch) (more bool)) error {
	var cursor Cursor
	defer cursor.Close()
	var batch row.ColumnBatch
	for section := range row.Sections {
		scan := row.Scan{Range: keys, Section: section, Layout: r.Table.Layouts[section], Bulk: true, KeepReferences: true}
		cursor.Close()
		cursor.Open(r, &scan, r.Stats.Keys)
		for _, more := cursor.Bound(); more; _, more = cursor.Bound() {
			if err := cursor.Fill(&batch, row.MaxRows); err != nil {
				return err
			}
			if batch.Len > 0 && !fn(&batch) {
				return nil
			}
		}
	}
	return nil
}

// HasEntriesIn reports whether the file has a row, a static row or a range tombstone within keys.
func (r *Reader) HasEntriesIn(keys row.Range) (found bool, err error) {
	if keys.Empty() || !keys.Overlaps(r.Stats.Keys) {
		return false, nil
	}
	err = r.eachBatch(keys, func(*row.ColumnBatch) bool {
		found = true
		return false
	})
	if found || err != nil || r.Stats.Entries[RangeTombstoneStream] == 0 {
		return found, err
	}
	var cursor RangeTombstoneCursor
	cursor.Open(r)
	defer cursor.Close()
	tombstone, found, err := cursor.Find(keys.Lo, false)
	return found && tombstone.Overlaps(keys), err
}

// LargeValueBytesIn returns the stored size of the large values of the rows and static rows within keys,
// in whichever file they lie.
func (r *Reader) LargeValueBytesIn(keys row.Range) (size int64, err error) {
	err = r.eachBatch(keys, func(batch *row.ColumnBatch) bool {
		for _, c := range batch.Row(batch.Len - 1).Cells { // a row with references ends its batch
			if c.IsReference {
				l, _ := parseLocation(c.Bytes) // the cursor has checked it
				size += int64(l.page.Size)
			}
		}
		return true
	})
	return size, err
}
