package row

// Supersede is the rule that a batch's later write to a row wins. The writes of a batch share the
// commit's timestamp, so Cell.Beats alone would break their ties by value and not by order.
// Supersede edits earlier so that merging it with later, in either order, lets later win:
//
//   - If later deletes the row, earlier loses everything that has the commit's timestamp.
//   - Otherwise earlier loses the marker and the cells that later also has, and its row tombstone
//     moves back one microsecond, so that it hides older commits but not later.
//
// A write with a user timestamp neither supersedes nor is superseded. The memtable applies the rule
// as it merges a commit's writes, and batch.Batch.Seal applies it in advance.
func Supersede(earlier, later *Row, commitTime int64) {
	if stamp, _ := later.Stamp(); stamp.Time != commitTime {
		return
	}
	if later.Deletion.State != Absent && later.Deletion.Time == commitTime {
		earlier.Filter(func(c *Cell) bool { return c.Time != commitTime })
		return
	}
	if earlier.Deletion.Time == commitTime {
		earlier.Deletion.Time--
	}
	if later.Marker.State != Absent && earlier.Marker.Time == commitTime {
		earlier.Marker.State = Absent
	}
	// Both lists of cells are in order of column, so one pass finds the common ones.
	kept := earlier.Cells[:0]
	rest := later.Cells
	for _, c := range earlier.Cells {
		for len(rest) > 0 && rest[0].Column < c.Column {
			rest = rest[1:]
		}
		overwritten := len(rest) > 0 && rest[0].Column == c.Column
		if !overwritten || c.Time != commitTime {
			kept = append(kept, c)
		}
	}
	earlier.Cells = kept
}
