package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/format/block"
)

// path is a place in one stream's index: the pages from its top down to one
// block, through a row index if the block belongs to a large partition.
type path struct {
	reader *Reader
	levels []*level
	depth  int // how many levels are in use
	// rowsFrom is the first level of the row index that the path runs through,
	// whose keys lack the partition key. It is zero if there is none.
	rowsFrom  int
	partition []byte

	block block.Handle // where the path ends
	// past is set if the last seek is known to have been for a key beyond the block.
	past    bool
	scratch []byte
}

type level struct {
	index  *block.Index
	node   *node // if the page is resident
	offset uint64
	at     int
	page   memory.Page
	own    block.Index
}

const (
	malformedIndex = "index page is malformed"
	// deepest is more levels than two indexes with two entries a page can have.
	deepest = 96
)

func (p *path) push() *level {
	if p.depth == len(p.levels) {
		p.levels = append(p.levels, new(level))
	}
	p.depth++
	return p.levels[p.depth-1]
}

func (p *path) pop() {
	p.depth--
	p.levels[p.depth].page.Release()
	if p.depth == p.rowsFrom {
		p.rowsFrom = 0
	}
}

func (p *path) release() {
	for p.depth > 0 {
		p.pop()
	}
}

// seek goes to the last block whose index key is at most key, or below it if
// strict. If there is none it goes to the first.
func (p *path) seek(r *Reader, s Stream, key []byte, strict bool) error {
	p.release()
	top, err := r.top(s)
	if err != nil {
		return err
	}
	p.reader, p.past = r, false
	l := p.push()
	l.index = &top.Index
	l.node = top
	l.offset = r.tops[s].Offset
	for l != nil {
		if p.rowsFrom != 0 && p.rowsFrom == p.depth-1 {
			rest, inside := bytes.CutPrefix(key, p.partition)
			p.past = !inside && bytes.Compare(key, p.partition) > 0
			if inside {
				key = rest
			} else {
				key = nil
			}
		}
		l.at = l.index.Len - 1
		if !p.past {
			i, equal, ok := l.index.Search(key, &p.scratch)
			if !ok {
				return r.damaged(l.offset, malformedIndex)
			}
			l.at = i
			if !equal || strict {
				l.at = max(i-1, 0)
			}
		}
		if l, err = p.descend(l); err != nil {
			return err
		}
	}
	return nil
}

// descend follows the entry that l is at. It returns the next level, or nil at
// a block.
func (p *path) descend(l *level) (*level, error) {
	h, ok := l.index.Handle(l.at)
	if ok && h.Kind == block.RowIndex {
		ok = p.rowsFrom == 0
		p.rowsFrom = p.depth
		if ok {
			p.partition, ok = l.index.AppendKey(p.partition[:0], l.at)
		}
	}
	if !ok || h.Offset >= l.offset || p.depth == deepest {
		p.rowsFrom = 0
		return nil, p.reader.damaged(l.offset, malformedIndex)
	}
	if h.Kind == block.Leaf {
		p.block = h
		return nil, nil
	}
	next := p.push()
	next.index, next.offset = &next.own, h.Offset
	var err error
	if next.node, err = p.reader.child(l.node, l.at, h); err != nil {
		return next, err
	}
	if next.node != nil {
		next.index = &next.node.Index
		return next, nil
	}
	if next.page, err = p.reader.page(h, indexPage); err == nil && !next.own.Open(next.page.Data) {
		err = p.reader.damaged(h.Offset, malformedIndex)
	}
	return next, err
}

// step moves to the next block in direction dir, 1 or -1, if there is one.
func (p *path) step(dir int) (bool, error) {
	before := p.block.Offset
	for ; p.depth > 0; p.pop() {
		l := p.levels[p.depth-1]
		if l.at += dir; l.at < 0 || l.at >= l.index.Len {
			continue
		}
		for {
			next, err := p.descend(l)
			if err != nil {
				return false, err
			}
			if next == nil {
				break
			}
			l = next
			if dir > 0 {
				l.at = 0
			} else {
				l.at = l.index.Len - 1
			}
		}
		// Blocks lie in order, so no walk is longer than the file.
		if p.block.Offset == before || (p.block.Offset > before) != (dir > 0) {
			return false, p.reader.damaged(l.offset, malformedIndex)
		}
		return true, nil
	}
	return false, nil
}

// key returns the block's index key, lent until the next call: no key in the
// block is below it, and every key in the blocks before it is.
func (p *path) key() ([]byte, error) {
	l := p.levels[p.depth-1]
	p.scratch = p.scratch[:0]
	if p.rowsFrom != 0 {
		p.scratch = append(p.scratch, p.partition...)
	}
	var ok bool
	if p.scratch, ok = l.index.AppendKey(p.scratch, l.at); !ok {
		return nil, p.reader.damaged(l.offset, malformedIndex)
	}
	return p.scratch, nil
}

// Trail returns the offsets of the index pages that a search for key passes through,
// and of the block where it ends, or -1 if they rule the key out. The stream must not
// be empty.
func (r *Reader) Trail(s Stream, key []byte) (index []int64, block int64, err error) {
	var p path
	defer p.release()
	if err := p.seek(r, s, key, false); err != nil {
		return nil, 0, err
	}
	for _, l := range p.levels[:p.depth] {
		index = append(index, int64(l.offset))
	}
	if p.past {
		return index, -1, nil
	}
	return index, int64(p.block.Offset), nil
}
