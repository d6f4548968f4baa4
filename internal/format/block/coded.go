package block

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
)

// This file carries text from a block to a Builder still coded: see row.CodedText.

// TableIDs has what Library.Identify returns for each of a file's symbol tables, by number.
type TableIDs [MaxTables]uint32

// FillCoded gives a batch, which FillCells has filled going forward, the codes of its texts.
func (b *Rows) FillCoded(batch *row.ColumnBatch, from int, ids *TableIDs) {
	if b.Bad || b.spilled() { // a spill may replace a value of the vectors
		return
	}
	for c := range batch.Layout.Columns {
		stored := b.storedColumn(&batch.Layout.Columns[c], c)
		if stored == nil || stored.values.encoding != FSST || ids[stored.values.slot] == 0 || batch.Layout.Columns[c].Unread {
			continue
		}
		if !batch.HasCoded {
			batch.BeginCoded()
		}
		v := &stored.values
		codes := v.data.in(b.page.data)
		bounds := b.numbers[:batch.Len+1]
		v.numbers.unpack(bounds, b.page.data, from, 1)
		coded := batch.Vectors[c].Coded[:batch.Len]
		for i := range coded {
			if bounds[i] > bounds[i+1] || bounds[i+1] > uint64(len(codes)) {
				b.Bad = true
				return
			}
			if batch.Vectors[c].States[i] == row.Live {
				coded[i] = row.CodedText{Codes: codes[bounds[i]:bounds[i+1]], Table: ids[v.slot]}
			}
		}
	}
}

// codedList is the row.CodedText of each string of a list, up to the last that has one.
type codedList struct {
	codes  list
	tables []uint32
}

// addAll appends the hints of the strings from first on, which must be beyond those that have one.
func (l *codedList) addAll(first int, hints []row.CodedText) {
	if !slices.ContainsFunc(hints, func(h row.CodedText) bool { return h.Table != 0 }) {
		return
	}
	for len(l.tables) < first {
		l.codes.add(nil)
		l.tables = append(l.tables, 0)
	}
	for _, h := range hints {
		l.codes.add(h.Codes)
		l.tables = append(l.tables, h.Table)
	}
}

// drop removes the first n strings.
func (l *codedList) drop(n int) {
	n = min(n, len(l.tables))
	l.codes.drop(n)
	l.tables = dropFront(l.tables, n)
}

// slice returns strings [from, to), sharing l's memory.
func (l *codedList) slice(from, to int) codedList {
	to = min(to, len(l.tables))
	if from >= to {
		return codedList{}
	}
	return codedList{codes: l.codes.slice(from, to), tables: l.tables[from:to]}
}

// has reports whether string i is known as it is coded with the table of an encoder.
func (l *codedList) has(i int, e *FSSTEncoder) bool {
	return i < len(l.tables) && e.trained != nil && l.tables[i] == e.trained.id
}
