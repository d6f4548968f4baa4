package block

import (
	"sort"

	"github.com/ringstone/ringstone/internal/base/row"
)

// FillCells decodes the cells for the keys already in batch, with the same from and dir as
// FillKeys. If the last row's spill is outside the block, it returns the reference to it. The
// caller must then read the spill and pass it to Spill.
func (b *Rows) FillCells(batch *row.ColumnBatch, from, dir int) (spillRef []byte) {
	b.endsInReferences = false
	switch {
	case b.Bad || batch.Len == 0:
		return nil
	case batch.Len == 1:
		b.fillRow(batch, from)
	default:
		b.fillStamps(batch, from, dir)
		b.fillColumns(batch, from, dir)
	}
	batch.Plain = b.extras.ttl.allZero()
	if b.Bad || b.header.plain {
		return nil
	}
	return b.applyFlags(batch, from, dir)
}

// storedColumn returns the block's column for one of a layout, or nil if it has no cells of it. likely
// is the index of that in the layout, which is mostly its index in the block too.
func (b *Rows) storedColumn(wanted *row.Column, likely int) *column {
	if likely < len(b.columns) && b.columns[likely].holds(wanted) {
		return &b.columns[likely]
	}
	return b.searchColumns(wanted)
}

func (b *Rows) searchColumns(wanted *row.Column) *column {
	i := sort.Search(len(b.columns), func(i int) bool { return b.columns[i].id >= wanted.ID })
	if i == len(b.columns) || b.columns[i].id != wanted.ID {
		return nil
	}
	if !b.columns[i].holds(wanted) {
		b.Bad = true
		return nil
	}
	return &b.columns[i]
}

// holds reports whether c is the wanted column, in the right form.
func (c *column) holds(wanted *row.Column) bool {
	return c.id == wanted.ID && c.values.holdsStrings() == (wanted.Form == row.Bytes)
}

// fillRow decodes row i as the only row of batch. It is fillStamps and fillColumns without the cost of starting a
// loop for each vector.
func (b *Rows) fillRow(batch *row.ColumnBatch, i int) {
	h := b.header
	data := b.page.data
	batch.Flags[0] = row.Flags(h.flags.at(data, i))
	batch.Time[0] = int64(h.time.at(data, i))
	batch.Skew[0] = int64(b.extras.skew.at(data, i))
	batch.TTL[0] = int64(b.extras.ttl.at(data, i))
	for c := range batch.Layout.Columns {
		wanted := &batch.Layout.Columns[c]
		out := &batch.Vectors[c]
		stored := b.storedColumn(wanted, c)
		if stored == nil {
			out.States[0] = row.Absent
			continue
		}
		out.States[0] = row.State(stored.states.at(data, i))
		switch {
		case wanted.Form != row.Bytes:
			out.Words[0] = stored.values.word(data, i, wanted.Form)
		case wanted.Unread:
			out.Bytes[0] = nil
		default:
			var ok bool
			out.Bytes[0], ok = stored.values.text(&b.page, i, &batch.Buffer)
			b.Bad = b.Bad || !ok
		}
	}
}

// fillStamps decodes the flags and stamps of the batch's rows.
func (b *Rows) fillStamps(batch *row.ColumnBatch, from, dir int) {
	h := b.header
	data := b.page.data
	n := batch.Len
	unpackSmall(batch.Flags[:n], &h.flags, &b.page, from, dir)
	h.time.unpackSigned(batch.Time[:n], data, from, dir)
	b.extras.skew.unpackSigned(batch.Skew[:n], data, from, dir)
	b.extras.ttl.unpackSigned(batch.TTL[:n], data, from, dir)
}

// fillColumns decodes each column of the batch's layout, one after another.
func (b *Rows) fillColumns(batch *row.ColumnBatch, from, dir int) {
	n := batch.Len
	for c := range batch.Layout.Columns {
		wanted := &batch.Layout.Columns[c]
		out := &batch.Vectors[c]
		stored := b.storedColumn(wanted, c)
		out.NoNulls = batch.Brief != nil && stored != nil && stored.states.always(uint8(row.Live))
		if stored == nil {
			clear(out.States[:n])
			continue
		}
		if !out.NoNulls {
			unpackSmall(out.States[:n], &stored.states, &b.page, from, dir)
		}
		switch {
		case wanted.Unread && wanted.Form == row.Bytes:
			clear(out.Bytes[:n])
		case wanted.Unread:
		case wanted.Form == row.Bytes:
			ok := stored.values.unpackTexts(out.Bytes[:n], &b.page, from, dir, &batch.Buffer)
			b.Bad = b.Bad || !ok
		default:
			stored.values.unpackWords(out.Words[:n], b.page.data, from, dir, wanted.Form)
		}
	}
}

// applyFlags is the end of FillCells for a block whose rows are not all alike. It merges each row
// with its spill.
func (b *Rows) applyFlags(batch *row.ColumnBatch, from, dir int) (spillRef []byte) {
	for i, flags := range batch.Flags[:batch.Len] {
		batch.Flags[i] &= row.Marked | row.RowDeleted | row.HasNull
		batch.Plain = batch.Plain && flags&^row.HasNull == row.Marked
		if flags&row.Mixed == 0 {
			continue
		}
		var spill []byte
		ok := b.spilled()
		if ok {
			spill, ok = b.extras.spills.stored(b.page.data, from+i*dir)
		}
		misplaced := flags&(external|referring) != 0 && i != batch.Len-1 // FillKeys ends a batch at such a row
		b.endsInReferences = flags&referring != 0 && b.AllowReferences
		switch {
		case !ok || len(spill) == 0 || misplaced:
			b.Bad = true
		case flags&external != 0:
			spillRef = spill
		default:
			b.Spill(batch, i, spill)
		}
	}
	return spillRef
}

// EndsInReferences reports whether the last row that FillCells decoded may have cells that are references,
// once it has its spill. No other row has any.
func (b *Rows) EndsInReferences() bool { return b.endsInReferences }

// Spill merges the cells of a spill into row i of batch.
func (b *Rows) Spill(batch *row.ColumnBatch, i int, spill []byte) {
	var wellFormed bool
	if b.endsInReferences {
		wellFormed = b.spill.DecodeWithReferences(spill, batch.Stamp(i))
	} else {
		wellFormed = b.spill.Decode(spill, batch.Stamp(i))
	}
	if !wellFormed {
		b.Bad = true
		return
	}
	b.merged.Merge(batch.Row(i), &b.spill)
	batch.SetRow(i, &b.merged)
}
