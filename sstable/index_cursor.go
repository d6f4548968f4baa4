package sstable

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/format/block"
)

// indexCursor is a position in one stream's index: the stack of pages from the root down to one
// block. For a large partition the stack runs through the partition index and on into that
// partition's row index. It pins its pages until release.
type indexCursor struct {
	reader *Reader
	levels []*level
	depth  int // how many levels are in use
	// rowIndexLevel is the first level of the row index that the stack runs through,
	// whose keys lack the partition key. It is zero if there is none.
	rowIndexLevel int
	partition     []byte // the key of that row index's partition; points into its node, or at decoded
	decoded       []byte

	// The cursor's block is that of an entry of the resident node leaf or, if that is nil, at handle.
	leaf   *node
	leafAt int
	handle block.Handle
	// inRowIndex is set if that block is one of a row index.
	inRowIndex bool
	// past is set if the index shows that the key of the last seek is beyond that block.
	past    bool
	scratch []byte
}

// level is one page of an indexCursor's stack.
type level struct {
	index  *block.Index // points into node, or at own
	node   *node        // nil unless the page is resident
	offset uint64
	at     int         // the current entry
	page   memory.Page // pins a page that is not resident
	own    block.Index // reads that page
}

const (
	malformedIndex = "index page is malformed"
	// maxIndexDepth exceeds the depth of a partition index plus a row index, even at two entries a
	// page.
	maxIndexDepth = 96
)

func (c *indexCursor) push() *level {
	if c.depth == len(c.levels) {
		c.levels = append(c.levels, new(level))
	}
	c.depth++
	return c.levels[c.depth-1]
}

func (c *indexCursor) pushNode(n *node) *level {
	l := c.push()
	l.index = &n.page
	l.node = n
	l.offset = n.offset
	return l
}

func (c *indexCursor) pop() {
	c.depth--
	if l := c.levels[c.depth]; l.node == nil {
		l.page.Release()
	}
	if c.depth == c.rowIndexLevel {
		c.rowIndexLevel = 0
	}
}

func (c *indexCursor) release() {
	for c.depth > 0 {
		c.pop()
	}
}

// jump is seek for a caller that may want only one block. It is quicker where that is cached, but then
// leaves the stack empty, so the caller must fillStack before it can step.
func (c *indexCursor) jump(r *Reader, s Stream, key []byte, strict bool) error {
	if c.jumpToCached(r, s, key, strict) {
		return nil
	}
	return c.seek(r, s, key, strict)
}

// jumpToCached is the quick part of jump. It reports whether it has found the block.
func (c *indexCursor) jumpToCached(r *Reader, s Stream, key []byte, strict bool) bool {
	leaf, entry := r.findCached(s, key, strict)
	if leaf == nil || c.depth > 0 {
		return false
	}
	c.reader = r
	c.leaf = leaf
	c.leafAt = entry
	c.past = false
	c.inRowIndex = leaf.inRowIndex
	return true
}

// fillStack fills the stack that jump may have left empty. The nodes on the way are all resident.
func (c *indexCursor) fillStack() {
	if c.depth == 0 {
		c.pushPath(c.leaf, c.leafAt)
	}
}

// pushPath pushes the nodes from the root down to n, and moves to the given entry of that.
func (c *indexCursor) pushPath(n *node, entry int) {
	if n.parent != nil {
		c.pushPath(n.parent, n.parentAt)
	}
	if n.partition != nil {
		c.rowIndexLevel = c.depth
		c.partition = n.partition
	}
	c.pushNode(n).at = entry
}

// seek goes to the last block whose index key is at most key, or below it if
// strict. If there is none it goes to the first.
func (c *indexCursor) seek(r *Reader, s Stream, key []byte, strict bool) error {
	c.release()
	root, err := r.root(s)
	if err != nil {
		return err
	}
	c.reader = r
	c.past = false
	for l := c.pushNode(root); l != nil; {
		if c.rowIndexLevel != 0 && c.rowIndexLevel == c.depth-1 {
			// Entering a row index, whose keys lack the partition key.
			rest, inside := bytes.CutPrefix(key, c.partition)
			c.past = !inside && bytes.Compare(key, c.partition) > 0
			if inside {
				key = rest
			} else {
				key = nil
			}
		}
		if c.past {
			l.at = l.index.Len - 1
		} else if !l.seek(key, strict, &c.scratch) {
			return r.corruptAt(l.offset, malformedIndex)
		}
		if l, err = c.descend(l); err != nil {
			return err
		}
	}
	return nil
}

// seek is indexCursor.seek within one page. It reports whether the page is well formed.
func (l *level) seek(key []byte, strict bool, scratch *[]byte) (ok bool) {
	if l.node != nil {
		if l.at, _, ok = l.node.find(key, strict); ok {
			return true
		}
	}
	i, equal, ok := l.index.Search(key, scratch)
	l.at = i
	if !equal || strict {
		l.at = max(i-1, 0)
	}
	return ok
}

// descend follows l's current entry. It returns the level that it pushed or, on reaching a
// block, nil.
func (c *indexCursor) descend(l *level) (*level, error) {
	c.leaf = l.node
	c.leafAt = l.at
	c.inRowIndex = c.rowIndexLevel != 0
	if l.node == nil {
		return c.descendByHandle(l)
	}
	if l.node.entries[l.at].cached.Load() != 0 {
		return nil, nil
	}
	child := l.node.entries[l.at].child.Load()
	if child == nil {
		return c.descendByHandle(l)
	}
	if child.partition != nil {
		c.rowIndexLevel = c.depth
		c.partition = child.partition
	}
	return c.pushNode(child), nil
}

// descendByHandle is descend for an entry that does not yet lead straight to a node or a cached
// block. It checks the entry's handle.
func (c *indexCursor) descendByHandle(l *level) (*level, error) {
	r := c.reader
	h, ok := l.index.Handle(l.at)
	var partition []byte
	if ok && h.Kind == block.RowIndex {
		c.decoded, ok = l.index.AppendKey(c.decoded[:0], l.at)
		partition = c.decoded
		ok = ok && c.rowIndexLevel == 0 && len(partition) > 0
	}
	if !ok || h.Offset >= l.offset || c.depth == maxIndexDepth {
		return nil, r.corruptAt(l.offset, malformedIndex)
	}
	if h.Kind == block.Leaf {
		c.handle = h
		return nil, nil
	}
	if l.node != nil && r.fileCache.hasRoomForNode(h) {
		child := &node{parent: l.node, parentAt: l.at, partition: bytes.Clone(partition)}
		if _, err := r.loadNode(h, child, &l.node.entries[l.at].child); err != nil {
			return nil, err
		}
		return c.descend(l)
	}
	if partition != nil {
		c.rowIndexLevel = c.depth
		c.partition = partition
	}
	next := c.push()
	next.index = &next.own
	next.node = nil
	next.offset = h.Offset
	var err error
	next.page, err = r.page(h, indexPage)
	if err == nil && !next.own.Open(next.page.Data) {
		err = r.corruptAt(h.Offset, malformedIndex)
	}
	return next, err
}

// block returns the handle of the block that the cursor is at. A read of a cached block has no need
// of it.
func (c *indexCursor) block() block.Handle {
	if c.leaf == nil {
		return c.handle
	}
	h, _ := c.leaf.page.Handle(c.leafAt) // descend has checked it
	return h
}

// cachedAt returns where the block cache last had the block that is some entries on from the
// cursor's, or zero if that is not known.
func (c *indexCursor) cachedAt(entries int) memory.Address {
	i := c.leafAt + entries
	if c.leaf == nil || i < 0 || i >= len(c.leaf.entries) {
		return 0
	}
	return memory.Address(c.leaf.entries[i].cached.Load())
}

// noteCached records where the block cache has the cursor's block.
func (c *indexCursor) noteCached(address memory.Address) {
	if c.leaf != nil {
		c.leaf.entries[c.leafAt].cached.Store(uint64(address))
	}
}

// stepCached is step if the next block is under the same node and has been cached. It reports whether it is.
func (c *indexCursor) stepCached(dir int) bool {
	if c.cachedAt(dir) == 0 {
		return false
	}
	c.leafAt += dir
	if c.depth > 0 {
		c.levels[c.depth-1].at = c.leafAt
	}
	return true
}

// step moves to the next block in direction dir, 1 or -1, if there is one.
func (c *indexCursor) step(dir int) (bool, error) {
	before := c.block().Offset
	for ; c.depth > 0; c.pop() {
		l := c.levels[c.depth-1]
		l.at += dir
		if l.at < 0 || l.at >= l.index.Len {
			continue
		}
		for {
			next, err := c.descend(l)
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
		// Blocks are stored in key order. Insisting on that keeps a corrupt index from looping.
		if now := c.block().Offset; now == before || (now > before) != (dir > 0) {
			return false, c.reader.corruptAt(l.offset, malformedIndex)
		}
		return true, nil
	}
	return false, nil
}

// key returns the current block's index key, valid until the next call. No key in the block is
// below it, and every key in earlier blocks is.
func (c *indexCursor) key() ([]byte, error) {
	l := c.levels[c.depth-1]
	c.scratch = c.scratch[:0]
	if c.rowIndexLevel != 0 {
		c.scratch = append(c.scratch, c.partition...)
	}
	var ok bool
	if c.scratch, ok = l.index.AppendKey(c.scratch, l.at); !ok {
		return nil, c.reader.corruptAt(l.offset, malformedIndex)
	}
	return c.scratch, nil
}

// SearchPath returns the offsets of the index pages that a search for key visits, and the offset of
// the block that it reaches, or -1 if the index rules the key out. The stream must not be empty.
func (r *Reader) SearchPath(s Stream, key []byte) (index []int64, block int64, err error) {
	var p indexCursor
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
	return index, int64(p.block().Offset), nil
}
