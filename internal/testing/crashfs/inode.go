package crashfs

import "slices"

const sectorSize = 512

// sector never changes once a contents holds it. Nil stands for zeros.
type sector [sectorSize]byte

// contents is one view of a file. Sectors past the end of the table are zeros.
type contents struct {
	size   int64
	table  []*sector
	shared bool // another contents has the same table, so copy it before a change
}

func (c *contents) share() contents {
	c.shared = true
	return *c
}

func (c *contents) get(i int64) *sector {
	if i < int64(len(c.table)) {
		return c.table[i]
	}
	return nil
}

func (c *contents) set(i int64, s *sector) {
	if c.get(i) == s {
		return
	}
	if c.shared {
		c.table = slices.Clone(c.table)
		c.shared = false
	}
	for int64(len(c.table)) <= i {
		c.table = append(c.table, nil)
	}
	c.table[i] = s
}

// cut sets the length, and forgets the bytes beyond it.
func (c *contents) cut(size int64) {
	c.size = size
	for i := size / sectorSize; i < int64(len(c.table)); i++ {
		var kept *sector
		if inside := size - i*sectorSize; inside > 0 && c.table[i] != nil {
			kept = new(sector)
			copy(kept[:inside], c.table[i][:])
		}
		c.set(i, kept)
	}
}

func (c *contents) read(p []byte, off int64) {
	for len(p) > 0 {
		at := int(off % sectorSize)
		n := min(len(p), sectorSize-at)
		if s := c.get(off / sectorSize); s != nil {
			copy(p, s[at:])
		} else {
			clear(p[:n])
		}
		p, off = p[n:], off+int64(n)
	}
}

// sectorWrite is the state of one sector after one write.
type sectorWrite struct {
	index int64
	data  *sector
}

// inode is a file apart from its name.
type inode struct {
	id     uint64
	refs   int // its names and its openings
	opens  int // its openings alone
	locked bool
	taken  int64    // the room that a failed Allocate has kept, counted from the start
	cache  contents // what reads see
	disk   contents // what is synced

	// What a crash may or may not keep, oldest first. These are only appended
	// to or dropped, so that images can share them.
	writes  []sectorWrite
	lengths []int64
}

// room returns how much of the disk the file takes.
func (n *inode) room() int64 { return max(n.cache.size, n.taken) }

// links returns how many names the file has.
func (n *inode) links() int { return n.refs - n.opens }

func (n *inode) truncate(size int64) {
	n.taken = 0
	if size >= n.cache.size {
		return
	}
	// The sectors that are cut off read as zeros if the file grows again.
	stored := min(n.cache.size, int64(len(n.cache.table))*sectorSize)
	n.write(make([]byte, max(stored-size, 0)), size)
	n.cache.size = size
	n.lengths = append(n.lengths, size)
}

func (n *inode) write(p []byte, off int64) {
	if len(p) == 0 {
		return
	}
	n.grow(off + int64(len(p)))
	for len(p) > 0 {
		i := off / sectorSize
		var next sector
		old := n.cache.get(i)
		if old != nil {
			next = *old
		}
		copied := copy(next[off%sectorSize:], p)
		p, off = p[copied:], off+int64(copied)
		// Zeros over a hole change nothing, whether or not they are kept.
		if old != nil || next != (sector{}) {
			s := new(next)
			n.cache.set(i, s)
			n.writes = append(n.writes, sectorWrite{i, s})
		}
	}
}

func (n *inode) grow(size int64) {
	if size > n.cache.size {
		n.cache.size = size
		n.lengths = append(n.lengths, size)
	}
}

func (n *inode) sync() {
	for _, w := range n.writes {
		n.disk.set(w.index, w.data)
	}
	n.disk.size = n.cache.size
	n.writes, n.lengths = nil, nil
}

// syncUnless fails as Linux does: the dirty pages are marked clean, unwritten.
func (n *inode) syncUnless(failure error) error {
	if failure != nil {
		n.writes = nil
		return failure
	}
	n.sync()
	return nil
}
