package sstable

import (
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/block"
)

// PrefetchBlock prefetches into the CPU cache the headers of the block that would hold the row at p, and
// returns its address. That is zero unless the resident nodes lead to a cached block. It does no I/O.
func (r *Reader) PrefetchBlock(p *row.Point) memory.Address {
	leaf, entry := r.findCached(Stream(p.Section), p.Key, false)
	if leaf == nil {
		return 0
	}
	address := memory.Address(leaf.entries[entry].cached.Load())
	r.cache.Prefetch(address, 0, r.headersSize[p.Section])
	return address
}

// PrefetchRow prefetches the cells of the row at p, in the block at the address that PrefetchBlock has
// returned. It does no I/O, and invalidates the last row that f found.
func (f *Finder) PrefetchRow(r *Reader, address memory.Address, p *row.Point) {
	var symbols []block.Symbols
	if tables := r.resident.symbols.Load(); tables != nil {
		symbols = tables.symbols
	}
	var page memory.Page
	if len(symbols) < len(r.symbolPages) || !r.cache.At(address, 0, &page) {
		return
	}
	f.pinned.rows.OpenParsed(page.Data, symbols)
	f.pinned.rows.Prefetch(p.Key[:p.PartitionLen], p.Key[p.PartitionLen:])
	page.Release()
}
