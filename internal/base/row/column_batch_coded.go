package row

// CodedText is a text as an SSTable stores it, compressed with an FSST symbol table. A merge carries that
// beside the plain text, so that an output which has the same table can copy it, and not compress the text
// again. It is only ever a hint: the zero value says nothing.
type CodedText struct {
	Codes []byte
	// Table is what Scan.IdentifySymbols returned for the symbol table.
	Table uint32
}

// BeginCoded gives every column of bytes a Coded that says nothing yet.
func (b *ColumnBatch) BeginCoded() {
	b.HasCoded = true
	for c, column := range b.Layout.Columns {
		v := &b.Vectors[c]
		v.Coded = v.Coded[:0]
		if column.Form == Bytes {
			v.Coded = sized(v.Coded, len(v.Bytes))
			clear(v.Coded)
		}
	}
}

// forgetCoded drops the hints of row i, whose values are about to change.
func (b *ColumnBatch) forgetCoded(i int) {
	for c := range b.Vectors {
		if coded := b.Vectors[c].Coded; len(coded) > 0 {
			coded[i] = CodedText{}
		}
	}
}

// copyCoded sets the hints of the rows from at on to those of rows [from, to) of other.
func (b *ColumnBatch) copyCoded(at int, other *ColumnBatch, from, to int) {
	if !b.HasCoded {
		b.BeginCoded()
	}
	for c := range b.Vectors {
		if coded := b.Vectors[c].Coded; len(coded) > 0 {
			copy(coded[at:], other.Vectors[c].Coded[from:to])
		}
	}
}
