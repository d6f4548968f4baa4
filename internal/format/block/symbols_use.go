package block

import "encoding/binary"

// singleBytes is how many entries at the start of a symbol table stand for one byte each.
const singleBytes = 256

// SymbolUse records which entries of a symbol table some blocks use.
//
// A table is trained on text that may lie in another file, belong to another tenant or have
// been deleted. Pruned to the entries in use, it holds only substrings of the blocks' own text.
type SymbolUse struct {
	table Symbols
	used  [maxSymbols]bool
	// checked is how many leading entries are known to be used or empty.
	checked int
}

// NewSymbolUse returns a record in which no entry is used. It keeps table.
func NewSymbolUse(table Symbols) *SymbolUse {
	return &SymbolUse{table: table, checked: singleBytes}
}

// Size returns the length of the table, which pruning does not change.
func (u *SymbolUse) Size() int { return len(u.table) }

// Pruned returns a copy of the table in which the unused entries are empty. The others
// keep their numbers, and the single bytes stay.
func (u *SymbolUse) Pruned() Symbols {
	pruned := make(Symbols, len(u.table))
	for code := range min(len(u.table)/entrySize, maxSymbols) {
		if code < singleBytes || u.used[code] {
			copy(pruned[code*entrySize:], u.table[code*entrySize:][:entrySize])
		}
	}
	return pruned
}

// complete reports whether every symbol is in use, so that recording can stop. A large file
// reaches that point after a few megabytes.
func (u *SymbolUse) complete() bool {
	for ; u.checked < min(len(u.table)/entrySize, maxSymbols); u.checked++ {
		if !u.used[u.checked] && load(u.table[u.checked*entrySize:]) != (symbol{}) {
			return false
		}
	}
	return true
}

// note records the codes of one string.
func (u *SymbolUse) note(codes []byte) {
	used := &u.used
	for ; len(codes) >= 8; codes = codes[6:] {
		four := binary.LittleEndian.Uint64(codes)
		used[four%maxSymbols] = true
		used[four>>12%maxSymbols] = true
		used[four>>24%maxSymbols] = true
		used[four>>36%maxSymbols] = true
	}
	for ; len(codes) >= 3; codes = codes[3:] {
		used[binary.LittleEndian.Uint16(codes)%maxSymbols] = true
		used[binary.LittleEndian.Uint16(codes[1:])>>4] = true
	}
	if len(codes) == 2 {
		used[binary.LittleEndian.Uint16(codes)%maxSymbols] = true
	}
}

// NoteSymbols records the symbols that the block uses. uses has a record for each of the
// tables that the block was opened with.
func (b *Rows) NoteSymbols(uses []*SymbolUse) {
	if b.header.partitions.usesFSST() {
		b.noteVector(&b.header.partitions.rests, uses)
	}
	if b.clustering.usesFSST() {
		b.noteVector(&b.clustering.rests, uses)
	}
	for i := range b.columns {
		if b.columns[i].values.encoding == FSST {
			b.noteVector(&b.columns[i].values, uses)
		}
	}
}

func (b *Rows) noteVector(v *values, uses []*SymbolUse) {
	if b.Bad || uses[v.slot].complete() {
		return
	}
	for from := 0; from < int(v.size); from += len(b.numbers) - 1 {
		offsets := b.numbers[:min(len(b.numbers), int(v.size)-from+1)]
		v.numbers.unpack(offsets, b.page.data, from, 1)
		for i, hi := range offsets[1:] {
			lo := offsets[i]
			if lo > hi || hi > uint64(v.data.size()) {
				b.Bad = true
				return
			}
			uses[v.slot].note(v.data.in(b.page.data)[lo:hi])
		}
	}
}
