package sstable

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// A file's symbol tables lie before its blocks, but hold only the symbols that those use,
// so that erasing a row takes only the files that had the row. So the writer leaves room for
// each table and fills that in last. No other symbol is in the file even for a moment.

// symbolRoom is the room left for one table.
type symbolRoom struct {
	offset uint64
	use    *block.SymbolUse
}

// reserveSymbols leaves room for the file's next symbol table.
func (o *output) reserveSymbols(use *block.SymbolUse) {
	o.rooms = append(o.rooms, symbolRoom{offset: o.size(), use: use})
	o.buf = append(o.buf, make([]byte, storedSize(uint64(use.Size())))...)
	if len(o.buf) >= outputBuffer {
		o.flush()
	}
}

// finishSymbols fills in the tables, appends their repair pages, and returns where the
// tables are.
func (o *output) finishSymbols() (handles []block.Handle) {
	for number, room := range o.rooms {
		table := room.use.Pruned()
		stored := storedSymbols(room.offset, table)
		o.overwrite(room.offset, stored)
		o.page(repairPage, repairOf(number, room.offset, table))
		handles = append(handles, block.Handle{Offset: room.offset, Size: uint64(len(stored))})
	}
	return handles
}

// storedSymbols returns the page that holds a table at an offset.
func storedSymbols(offset uint64, table block.Symbols) []byte {
	stored := append(appendPageHeader(nil, symbolsPage, Uncompressed, len(table)), table...)
	return binary.LittleEndian.AppendUint32(stored, wire.Checksum(pageSeed(offset), stored))
}
