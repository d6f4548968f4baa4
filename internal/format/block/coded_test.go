package block

import (
	"bytes"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
)

func TestWritersThatShareALibraryShareATable(t *testing.T) {
	library := new(Library)
	column := textColumn{table: 1, column: 2}
	first := (&FSSTEncoders{Library: library}).forSample(new(int), column, listOf(sentences(1, 800)))
	second := (&FSSTEncoders{Library: library}).forSample(new(int), column, listOf(sentences(2, 800)))
	if first == second || !bytes.Equal(first.Symbols(), second.Symbols()) {
		t.Error("the second writer has another table")
	}
	use := first.Track()
	first.split(listOf(sentences(3, 1)), codedList{})
	first.append(nil, 0)
	pruned := use.Pruned()
	if id := library.Identify(pruned); id == 0 || id != second.TableID() {
		t.Errorf("a pruned table is taken for %d, want %d", id, second.TableID())
	}
	pruned[singleBytes*entrySize]++
	if id := library.Identify(pruned); id != 0 {
		t.Errorf("another table is taken for %d", id)
	}
}

// The hints here are the codes of other texts, which shows whether they were copied.
func TestTextIsCopiedCodedOnlyUnderTheSameTable(t *testing.T) {
	encoder := new(FSSTEncoders).forSample(new(int), textColumn{}, listOf(sentences(1, 800)))
	texts := sentences(2, 200)
	hinted := sentences(3, 1)
	encoder.split(listOf(hinted), codedList{})
	codes := encoder.append(nil, 0)
	use := encoder.Track()

	layout := &row.Layout{Columns: []row.Column{{ID: 1, Form: row.Bytes}}}
	var batch row.ColumnBatch
	batch.Reset(layout)
	for i := range 3 {
		body := row.AppendBytes(row.AppendHead(nil, true, false, row.Stamp{}, row.Stamp{}), 1, texts[i])
		batch.SetBody(batch.AddKey([]byte("partition"), []byte{0x40, byte(i)}), body, row.Stamp{})
	}
	batch.BeginCoded()
	batch.Vectors[0].Coded[0] = row.CodedText{Codes: codes, Table: encoder.TableID() + 1}
	batch.Vectors[0].Coded[1] = row.CodedText{Codes: codes, Table: encoder.TableID()}
	batch.Vectors[0].Coded[2] = row.CodedText{Codes: codes, Table: encoder.TableID()}
	batch.SetRow(2, batch.Row(2)) // as a merge of versions does

	var builder Builder
	builder.Reset(layout)
	builder.columns[0].encoder = encoder
	builder.StartPartition([]byte("partition"))
	builder.Add(&batch, 0, 3)
	var rows Rows
	rows.Open(builder.Encode(nil, 0, 3), []Symbols{use.Pruned()})
	batch.Reset(layout)
	rows.FillKeys(&batch, 0, 3, 1)
	rows.FillCells(&batch, 0, 1)
	for i, want := range [][]byte{texts[0], hinted[0], texts[2]} {
		if got := batch.Vectors[0].Bytes[i]; !bytes.Equal(got, want) {
			t.Errorf("row %d is %q, want %q", i, got, want)
		}
	}
	rows.FillCoded(&batch, 0, &TableIDs{7})
	if got := batch.Vectors[0].Coded[1]; got.Table != 7 || !bytes.Equal(got.Codes, codes) {
		t.Errorf("the hint that is read back is %v", got)
	}
}
