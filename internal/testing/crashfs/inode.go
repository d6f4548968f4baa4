package crashfs

import "slices"

const sectorSize = 512

// A sector is the unit that the disk writes. It is immutable once a contents holds it. Nil stands for zeros.
type sector [sectorSize]byte

// contents is the bytes of a file, either in memory or on the disk. Sectors past the end of the slice are zeros.
type contents struct {
	size    int64
	sectors []*sector
	shared  bool // another contents has the same slice, so copy it before a change
}

// share returns a copy-on-write copy of c.
func (c *contents) share() contents {
	c.shared = true
	return *c
}

func (c *contents) get(i int64) *sector {
	if i < int64(len(c.sectors)) {
		return c.sectors[i]
	}
	return nil
}

func (c *contents) set(i int64, s *sector) {
	if c.get(i) == s {
		return
	}
	if c.shared {
		c.sectors = slices.Clone(c.sectors)
		c.shared = false
	}
	for int64(len(c.sectors)) <= i {
		c.sectors = append(c.sectors, nil)
	}
	c.sectors[i] = s
}

// resize sets the length, and forgets the bytes beyond it.
func (c *contents) resize(size int64) {
	c.size = size
	for i := size / sectorSize; i < int64(len(c.sectors)); i++ {
		var kept *sector
		if inside := size - i*sectorSize; inside > 0 && c.sectors[i] != nil {
			kept = new(sector)
			copy(kept[:inside], c.sectors[i][:])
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
		p = p[n:]
		off += int64(n)
	}
}

// sectorWrite is the state of one sector after one write.
type sectorWrite struct {
	index int64
	data  *sector
}

// An inode is a file, whatever names it has. It is guarded by FS.mu.
type inode struct {
	id       uint64
	refs     int // its names and its open handles
	opens    int // its open handles alone
	locked   bool
	reserved int64    // the space that a failed Allocate has kept, counted from the start
	cache    contents // what reads see
	disk     contents // what is synced

	// What a crash may or may not keep, oldest first. These are only appended
	// to or dropped, so that images can share them.
	writes  []sectorWrite
	lengths []int64
}

// diskUsage returns how much of the disk the file takes.
func (n *inode) diskUsage() int64 { return max(n.cache.size, n.reserved) }

// links returns how many names the file has.
func (n *inode) links() int { return n.refs - n.opens }

func (n *inode) truncate(size int64) {
	n.reserved = 0
	if size >= n.cache.size {
		return
	}
	// The sectors that are cut off read as zeros if the file grows again.
	stored := min(n.cache.size, int64(len(n.cache.sectors))*sectorSize)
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
		p = p[copied:]
		off += int64(copied)
		// Zeros over a hole change nothing, whether or not they are kept.
		if old != nil || next != (sector{}) {
			s := new(next)
			n.cache.set(i, s)
			n.writes = append(n.writes, sectorWrite{index: i, data: s})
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
	n.writes = nil
	n.lengths = nil
}

// syncOrFail syncs unless failure is set. Then, as on Linux, the dirty pages are marked clean and never written.
func (n *inode) syncOrFail(failure error) error {
	if failure != nil {
		n.writes = nil
		return failure
	}
	n.sync()
	return nil
}
