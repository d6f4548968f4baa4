package block

import (
	"math"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/testing/spectest"
)

func exampleRows() []byte {
	var f file
	f.reset(&row.Layout{Columns: []row.Column{{ID: 2, Form: row.Double}, {ID: 7, Form: row.Bytes}}})
	for i, temperature := range []float64{21.5, 21.8, 21.6} {
		s := row.Stamp{Time: 100 + 10*int64(i)}
		f.add([]entry{{[]byte("p"), []byte{0x40, byte(1 + i)}, row.Row{
			Marker: row.Cell{State: row.Live, Stamp: s},
			Cells: []row.Cell{
				{Column: 2, State: row.Live, Stamp: s, Word: math.Float64bits(temperature)},
				{Column: 7, State: row.Live, Stamp: s, IsBytes: true, Bytes: []byte([]string{"ok", "hot", "ok"}[i])},
			},
		}}})
	}
	return f.builder.Encode(nil, 0, 3)
}

func exampleIndex() []byte {
	var b IndexBuilder
	b.Add([]byte("p"), Handle{Offset: 0, Size: 90})
	b.Add([]byte("p and a long tail"), Handle{Offset: 90, Size: 70, Kind: RowIndex})
	return b.Encode(nil)
}

func exampleRangeTombstones() []byte {
	var b RangeTombstoneBuilder
	b.Add(row.RangeTombstone{Range: row.Range{Lo: []byte("p1"), Hi: []byte("p25")}, Time: 5, Wall: 6, PrefixLen: 1})
	b.Add(row.RangeTombstone{Range: row.Under([]byte("q")), Time: 7, Wall: 9, Extent: row.OfPartition, PrefixLen: 1})
	return b.Encode(nil)
}

func TestDocumentedBlock(t *testing.T) {
	spectest.Match(t, "../../../docs/format/blocks.md", exampleRows())
}
