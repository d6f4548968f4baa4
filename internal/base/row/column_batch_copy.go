package row

// AppendRows appends rows [from, to) of other, which has the same layout. Values are shared.
func (b *ColumnBatch) AppendRows(other *ColumnBatch, from, to int) {
	at := b.Len
	n := to - from
	b.Len += n
	b.Plain = b.Plain && other.Plain
	shift := uint32(len(b.Keys)) - other.Ends[from]
	b.Keys = append(b.Keys, other.Keys[other.Ends[from]:other.Ends[to]]...)
	for i, end := range other.Ends[from+1 : to+1] {
		b.Ends[at+1+i] = end + shift
	}
	if other.HasCoded {
		b.copyCoded(at, other, from, to)
	}
	const fewRows = 3 // up to which a copy of each element beats a call for each vector
	if n <= fewRows {
		for i := range n {
			b.copyRow(at+i, other, from+i)
		}
		return
	}
	copy(b.PartitionLen[at:], other.PartitionLen[from:to])
	copy(b.Flags[at:], other.Flags[from:to])
	copy(b.Time[at:], other.Time[from:to])
	copy(b.Skew[at:], other.Skew[from:to])
	copy(b.TTL[at:], other.TTL[from:to])
	for c, column := range b.Layout.Columns {
		out, in := &b.Vectors[c], &other.Vectors[c]
		copy(out.States[at:], in.States[from:to])
		if column.Form == Bytes {
			copy(out.Bytes[at:], in.Bytes[from:to])
		} else {
			copy(out.Words[at:], in.Words[from:to])
		}
	}
	for i := 0; i < n && !other.Plain; i++ {
		if other.Flags[from+i]&Mixed != 0 {
			b.setMixed(at+i, &other.mixed[from+i])
		}
	}
}

// copyRow sets all of row i but the bytes of its key from row j of other, which has the same layout.
func (b *ColumnBatch) copyRow(i int, other *ColumnBatch, j int) {
	b.PartitionLen[i] = other.PartitionLen[j]
	b.Flags[i] = other.Flags[j]
	b.Time[i] = other.Time[j]
	b.Skew[i] = other.Skew[j]
	b.TTL[i] = other.TTL[j]
	for c, column := range b.Layout.Columns {
		out, in := &b.Vectors[c], &other.Vectors[c]
		out.States[i] = in.States[j]
		if column.Form == Bytes {
			out.Bytes[i] = in.Bytes[j]
		} else {
			out.Words[i] = in.Words[j]
		}
	}
	if other.Flags[j]&Mixed != 0 {
		b.setMixed(i, &other.mixed[j])
	}
}

// Keep moves together the rows from+i for which selected[i] is set, so that they begin at from, and
// returns their end. The rows from there up to from+len(selected) are then invalid.
func (b *ColumnBatch) Keep(from int, selected []bool) (to int) {
	to = from
	for k, keep := range selected {
		i := from + k
		if !keep {
			continue
		}
		if to < i {
			size := copy(b.Keys[b.Ends[to]:], b.Key(i))
			b.Ends[to+1] = b.Ends[to] + uint32(size)
			b.copyRow(to, b, i)
		}
		to++
	}
	return to
}
