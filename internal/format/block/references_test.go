package block

import (
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A parcel's reader does not allow references, and so cannot be made to read the importer's files.
func TestReferencesMustBeAllowed(t *testing.T) {
	layout := &row.Layout{Columns: []row.Column{{ID: 1, Form: row.Bytes}}}
	var batch row.ColumnBatch
	var builder Builder
	builder.Reset(layout)
	builder.StartPartition([]byte("p"))
	batch.Reset(layout)
	for i := range 2 {
		cell := row.Cell{Column: 1, State: row.Live, IsBytes: true}
		cell.SetReference([]byte("there"), 70000)
		batch.SetRow(batch.AddKey([]byte("p"), []byte{byte(i)}), &row.Row{Cells: []row.Cell{cell}})
		builder.AddIrregular(&batch, i, nil)
	}
	page := builder.Encode(nil, 0, 2)
	for _, allowed := range []bool{false, true} {
		rows := Rows{AllowReferences: allowed}
		rows.Open(page, nil)
		if rows.Portable(layout) {
			t.Error("the block is portable")
		}
		batch.Reset(layout)
		rows.FillKeys(&batch, 0, 2, 1)
		rows.FillCells(&batch, 0, 1)
		if rows.Bad == allowed || rows.EndsInReferences() != allowed || batch.Len != 1 {
			t.Errorf("allowed %v: %d rows, bad %v, references %v", allowed, batch.Len, rows.Bad, rows.EndsInReferences())
		}
	}
}
