package row

import (
	"bytes"
	"testing"
)

func TestSupersedeLetsTheLaterWriteWin(t *testing.T) {
	const now = 100
	value := func(column uint32, time int64, word uint64) Cell {
		return Cell{Stamp: Stamp{Time: time}, Column: column, State: Live, Word: word}
	}
	cells := func(cells ...Cell) Row { return Row{Cells: cells} }
	tombstone := func(time int64) Cell { return Cell{Stamp: Stamp{Time: time}, State: Deleted} }
	marker := Cell{Stamp: Stamp{Time: now}, State: Live}
	expiringMarker := Cell{Stamp: Stamp{Time: now, TTL: 5}, State: Live}

	for name, test := range map[string]struct{ earlier, later, want Row }{
		"a smaller value replaces a greater": {
			earlier: cells(value(1, now, 9), value(2, now, 9), value(4, now, 9)),
			later:   cells(value(2, now, 1), value(3, now, 1)),
			want:    cells(value(1, now, 9), value(2, now, 1), value(3, now, 1), value(4, now, 9)),
		},
		"a marker replaces one with a TTL": {
			earlier: Row{Marker: expiringMarker},
			later:   Row{Marker: marker},
			want:    Row{Marker: marker},
		},
		"a write survives an earlier delete": {
			earlier: Row{Deletion: tombstone(now)},
			later:   Row{Marker: marker},
			want:    Row{Marker: marker, Deletion: tombstone(now - 1)},
		},
		"a delete removes an earlier write": {
			earlier: Row{Marker: marker, Cells: []Cell{value(1, now, 9)}},
			later:   Row{Deletion: tombstone(now)},
			want:    Row{Deletion: tombstone(now)},
		},
		"a user timestamp supersedes nothing": {
			earlier: cells(value(1, now, 9)),
			later:   cells(value(1, 7, 1)),
			want:    cells(value(1, now, 9)),
		},
	} {
		Supersede(&test.earlier, &test.later, now)
		var got Row
		got.Merge(&test.earlier, &test.later)
		if !bytes.Equal(got.Append(nil, Stamp{}), test.want.Append(nil, Stamp{})) {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
}
