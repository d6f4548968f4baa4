package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// indexWriter writes an index from the bottom up, holding one page a level.
type indexWriter struct {
	out      *output
	pageSize int
	levels   []*block.IndexBuilder
	depth    int // how many levels are in use
	buf      []byte
}

func (x *indexWriter) add(key []byte, h block.Handle) { x.addAt(0, key, h) }

func (x *indexWriter) addAt(level int, key []byte, h block.Handle) {
	if level == len(x.levels) {
		x.levels = append(x.levels, new(block.IndexBuilder))
	}
	x.depth = max(x.depth, level+1)
	b := x.levels[level]
	// However long the keys, a page takes two, or the tree would never narrow.
	if b.Len() >= 2 && b.Weight() >= x.pageSize || b.Len() == block.MaxRows {
		x.promote(level)
	}
	b.Add(key, h)
}

func (x *indexWriter) promote(level int) {
	first := bytes.Clone(x.levels[level].First())
	x.addAt(level+1, first, x.writePage(level))
}

func (x *indexWriter) writePage(level int) block.Handle {
	x.buf = x.levels[level].Encode(x.buf[:0])
	x.levels[level].Reset()
	h := x.out.page(indexPage, x.buf)
	h.Kind = block.Branch
	return h
}

// finish returns the top page, or no page if nothing was added, and empties x.
func (x *indexWriter) finish() block.Handle {
	if x.depth == 0 {
		return block.Handle{}
	}
	for level := 0; level < x.depth-1; level++ {
		x.promote(level)
	}
	top := x.depth - 1
	x.depth = 0
	return x.writePage(top)
}

// separator returns the shortest prefix of key that is above previous.
func separator(previous, key []byte) []byte {
	return key[:min(len(key), wire.CommonPrefix(previous, key)+1)]
}
