package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// indexWriter bulk-loads an index, a static B+tree, from the bottom up. It buffers one page for
// each level.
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
	// A page takes at least two keys, however long, or the tree would never narrow to a root.
	full := b.Len() >= 2 && b.Weight() >= x.pageSize
	if full || b.Len() == block.MaxRows {
		x.promote(level)
	}
	b.Add(key, h)
}

// promote writes a level's page and adds an entry for it to the level above.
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

// finish writes the buffered pages and resets x. It returns the root, or the zero Handle if
// nothing was added.
func (x *indexWriter) finish() block.Handle {
	if x.depth == 0 {
		return block.Handle{}
	}
	for level := 0; level < x.depth-1; level++ {
		x.promote(level)
	}
	root := x.depth - 1
	x.depth = 0
	return x.writePage(root)
}

// separator returns the shortest prefix of key that is above previous.
func separator(previous, key []byte) []byte {
	return key[:min(len(key), wire.CommonPrefix(previous, key)+1)]
}
