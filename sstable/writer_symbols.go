package sstable

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// A file's symbol tables precede its blocks, but are pruned to the symbols that those blocks
// use. Erasing a row then needs only the files that held it to be rewritten. The writer
// therefore reserves space for each table and fills it in last, so that no unused symbol ever
// reaches the disk.

// reservation is the space reserved for one symbol table.
type reservation struct {
	offset uint64
	use    *block.SymbolUse
}

// reserveSymbols leaves room for the file's next symbol table.
func (o *output) reserveSymbols(use *block.SymbolUse) {
	o.reserved = append(o.reserved, reservation{offset: o.size(), use: use})
	o.buf = append(o.buf, make([]byte, storedSize(uint64(use.Size())))...)
	if len(o.buf) >= outputBuffer {
		o.flush()
	}
}

// symbolUses returns the record of each table, by number.
func (o *output) symbolUses() []*block.SymbolUse {
	uses := make([]*block.SymbolUse, len(o.reserved))
	for number, space := range o.reserved {
		uses[number] = space.use
	}
	return uses
}

// finishSymbols fills in the pruned tables, appends their repair pages, and returns the tables'
// handles.
func (o *output) finishSymbols() (handles []block.Handle) {
	for number, space := range o.reserved {
		table := space.use.Pruned()
		stored := storedSymbols(space.offset, table)
		o.overwrite(space.offset, stored)
		o.page(repairPage, repairOf(number, space.offset, table))
		handles = append(handles, block.Handle{Offset: space.offset, Size: uint64(len(stored))})
	}
	return handles
}

// storedSymbols returns the page that holds a table at an offset.
func storedSymbols(offset uint64, table block.Symbols) []byte {
	stored := append(appendPageHeader(nil, symbolsPage, Uncompressed, len(table)), table...)
	return binary.LittleEndian.AppendUint32(stored, wire.Checksum(pageSeed(offset), stored))
}
