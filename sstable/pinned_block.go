package sstable

import (
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// pinnedBlock is an open block of rows. It pins in the block cache every page that the decoded
// values may point into, so they stay valid until the next block is opened or release is called.
type pinnedBlock struct {
	index         indexCursor
	rows          block.Rows
	page          memory.Page                  // the block
	values        valueBuffers                 // the value pages of the last row
	symbolPages   [block.MaxTables]memory.Page // the symbol tables, unless they are resident
	symbols       []block.Symbols              // the file's resident tables, or pinnedSymbols
	pinnedSymbols []block.Symbols              // the data of symbolPages
	parsed        []byte                       // scratch space
	oversized     bool                         // rows may point into a page that exceeds maxIdleBuffer
}

const (
	malformedBlock = "block is malformed"
	outOfOrder     = "block's keys are out of order"
)

func (b *pinnedBlock) cacheKey() memory.Key {
	return memory.Key{File: b.index.reader.cachedBlocks, Offset: b.index.block().Offset}
}

// openCached opens the block that the index cursor is at, if the block cache has it. That parses
// nothing, and usually searches for nothing either, since the index knows the block's address.
func (b *pinnedBlock) openCached(section row.Section) (cached bool, err error) {
	r := b.index.reader
	b.page.Release()
	if !r.cache.At(b.index.cachedAt(0), r.headersSize[section], &b.page) {
		b.page, cached = r.cache.Get(b.cacheKey(), r.headersSize[section])
		if !cached {
			return false, nil
		}
		b.index.noteCached(b.page.Address)
	}
	if len(b.symbols) < len(r.symbolPages) {
		if err := b.pinSymbols(); err != nil {
			return true, err
		}
	}
	b.rows.OpenParsed(b.page.Data, b.symbols)
	return true, b.check()
}

// open parses payload, which is the block that the index cursor is at.
func (b *pinnedBlock) open(payload []byte) error {
	b.page.Release()
	if len(b.symbols) < len(b.index.reader.symbolPages) {
		if err := b.pinSymbols(); err != nil {
			return err
		}
	}
	b.rows.Open(payload, b.symbols)
	b.oversized = b.oversized || len(payload) > maxIdleBuffer
	return b.check()
}

// cache copies the block that open has parsed to the block cache, and goes on with that copy.
func (b *pinnedBlock) cache() {
	r := b.index.reader
	b.parsed = b.rows.AppendParsed(b.parsed[:0])
	b.page = r.cache.Put(b.cacheKey(), b.parsed, b.rows.Page())
	b.index.noteCached(b.page.Address)
	b.rows.OpenParsed(b.page.Data, b.symbols)
}

// pinSymbols makes the file's symbol tables available in b.symbols.
func (b *pinnedBlock) pinSymbols() error {
	r := b.index.reader
	tables, err := r.residentSymbols()
	if err != nil || tables != nil {
		b.symbols = tables
		return err
	}
	for i := len(b.pinnedSymbols); i < len(r.symbolPages); i++ {
		if b.symbolPages[i], err = r.page(r.symbolPages[i], symbolsPage); err != nil {
			return err
		}
		b.pinnedSymbols = append(b.pinnedSymbols, b.symbolPages[i].Data)
	}
	b.symbols = b.pinnedSymbols
	return nil
}

// check returns an error if decoding has found the block malformed.
func (b *pinnedBlock) check() error {
	if b.rows.Bad {
		return b.corrupt(malformedBlock)
	}
	return nil
}

// corrupt returns an ErrCorrupt that names the block.
func (b *pinnedBlock) corrupt(cause string) error {
	return b.index.reader.corruptAt(b.index.block().Offset, cause)
}

// endsScan reports whether no later block has rows of a scan, given that this one's are [from, to).
func (b *pinnedBlock) endsScan(scan *row.Scan, from, to int) bool {
	switch {
	case scan.Partition != nil && !b.index.inRowIndex:
		return true // only a partition that has a row index goes on in another block
	case scan.Reverse:
		return from > 0
	}
	return to < b.rows.Len
}

// fillCells decodes the cells of batch, whose first row is row from of the block. Only its last
// row can need value pages.
func (b *pinnedBlock) fillCells(batch *row.ColumnBatch, from, dir int, access valueAccess) error {
	r := b.index.reader
	b.values.release()
	b.rows.AllowReferences = r.LargeValues.Used()
	if spillHandle := b.rows.FillCells(batch, from, dir); spillHandle != nil && !b.rows.Bad {
		in := wire.NewReader(spillHandle)
		spill, err := b.values.read(r, readHandle(&in), access)
		if err != nil {
			return err
		}
		b.rows.Spill(batch, batch.Len-1, spill)
		b.oversized = b.oversized || len(spill) > maxIdleBuffer
	}
	if b.rows.EndsInReferences() && !b.rows.Bad {
		return b.resolveReferences(batch, access)
	}
	return b.check()
}

// release unpins every page.
func (b *pinnedBlock) release() {
	if b.index.reader == nil {
		return
	}
	b.index.release()
	b.page.Release()
	b.values.release()
	for i := range b.pinnedSymbols {
		b.symbolPages[i].Release()
	}
	b.pinnedSymbols = b.pinnedSymbols[:0]
	b.symbols = b.symbols[:0]
	b.rows.Bad = false
	b.index.reader = nil
	if b.oversized {
		b.rows = block.Rows{}
		b.oversized = false
	}
}
