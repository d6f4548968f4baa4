package memtable

import (
	"bytes"
	"sort"

	"github.com/ringstone/ringstone/internal/base/keyframe"
)

// partition is a partition's record in the arena. Its key never changes, and the
// other fields are guarded by its stripe's mu.
//
//	keyLen   uint32
//	static   ref     the newest entry of its static row
//	count    uint32  of rows
//	capacity uint32  of the array; zero for one row or none; or inTree
//	first    uint32  where in the array the rows begin
//	rows     uint32  the only row's entry, the array, or the number of the tree
//	newest   int64   an upper bound on its timestamps
//	key      bytes
//	least    uint64  the abbreviated clustering keys of the array's first and last rows;
//	greatest uint64  only in a table that has a clustering key
//
// The array holds each row's newest entry, in order, with room at both ends.
type partition []byte

const (
	partitionHeader = 32
	boundsSize      = 16 // least and greatest

	// inTree is the capacity of a partition whose rows are in a B-tree.
	inTree = 1<<31 - 1

	// maxShift is the most rows that an insert moves. An insert that would move more converts the
	// array to a B-tree.
	maxShift = 192
)

func (p partition) key() []byte       { return p[partitionHeader:][:le.Uint32(p)] }
func (p partition) static() ref       { return ref(le.Uint32(p[4:])) }
func (p partition) count() int        { return int(le.Uint32(p[8:])) }
func (p partition) capacity() int     { return int(le.Uint32(p[12:])) }
func (p partition) first() int        { return int(le.Uint32(p[16:])) }
func (p partition) rows() ref         { return ref(le.Uint32(p[20:])) }
func (p partition) newest() int64     { return int64(le.Uint64(p[24:])) }
func (p partition) setStatic(r ref)   { le.PutUint32(p[4:], uint32(r)) }
func (p partition) setCount(n int)    { le.PutUint32(p[8:], uint32(n)) }
func (p partition) setCapacity(n int) { le.PutUint32(p[12:], uint32(n)) }
func (p partition) setFirst(n int)    { le.PutUint32(p[16:], uint32(n)) }
func (p partition) setRows(r ref)     { le.PutUint32(p[20:], uint32(r)) }
func (p partition) setNewest(t int64) { le.PutUint64(p[24:], uint64(t)) }

// widenBounds takes in the abbreviated clustering key of a row that is being written. If that shows
// the row to be a new first or last one, it returns its index, and no other row need be read.
func (p partition) widenBounds(head uint64) (index int, isEnd bool) {
	bounds := p[partitionHeader+le.Uint32(p):][:boundsSize]
	least, greatest := bounds[:8], bounds[8:]
	switch {
	case p.count() == 0:
		le.PutUint64(least, head)
		le.PutUint64(greatest, head)
		return 0, true
	case head < le.Uint64(least):
		le.PutUint64(least, head)
		return 0, true
	case head > le.Uint64(greatest):
		le.PutUint64(greatest, head)
		return p.count(), true
	}
	return 0, false
}

// refs is an array of references to entries, four bytes each.
type refs []byte

func (l refs) len() int         { return len(l) / 4 }
func (l refs) at(i int) ref     { return ref(le.Uint32(l[4*i:])) }
func (l refs) set(i int, r ref) { le.PutUint32(l[4*i:], uint32(r)) }

// list returns the rows of a partition that is not in a tree.
func (a *arena) list(p partition) refs {
	if p.capacity() == 0 {
		return refs(p[20:][:4*p.count()])
	}
	return a.at(p.rows())[4*p.first():][:4*p.count()]
}

// touchEnd reads, for prefetching, the place of the first or the last row in a partition's array.
func (a *arena) touchEnd(p partition, first bool) byte {
	if capacity := p.capacity(); capacity == 0 || capacity == inTree {
		return 0
	}
	i := p.first()
	if !first {
		i += p.count() - 1
	}
	return a.at(p.rows())[4*i]
}

// search returns the first row of l whose clustering key is at least key, and
// whether it is equal. It tries the ends first: most rows arrive at one.
func (a *arena) search(l refs, key []byte, frontFirst bool) (int, bool) {
	compare := func(i int) int { return bytes.Compare(entry(a.at(l.at(i))).clustering(), key) }
	n := l.len()
	if n == 0 {
		return 0, false
	}
	if frontFirst {
		if c := compare(0); c >= 0 {
			return 0, c == 0
		}
	}
	switch c := compare(n - 1); {
	case c < 0:
		return n, false
	case c == 0:
		return n - 1, true
	}
	i := sort.Search(n-1, func(i int) bool { return compare(i) >= 0 })
	return i, compare(i) == 0
}

// insert makes r row i of a partition that is not in a tree.
func (a *allocator) insert(p partition, i int, r ref) {
	n := p.count()
	first := p.first()
	switch { // most rows go at an end that has room
	case i == 0 && first > 0:
		p.setFirst(first - 1)
		p.setCount(n + 1)
		refs(a.at(p.rows())).set(first-1, r)
	case i == n && first+n < p.capacity():
		p.setCount(n + 1)
		refs(a.at(p.rows())).set(first+n, r)
	default:
		a.shiftAndInsert(p, i, r)
	}
}

// shiftAndInsert is insert for a row that needs others to be moved, or a larger array.
func (a *allocator) shiftAndInsert(p partition, i int, r ref) {
	n := p.count()
	first := p.first()
	front := i < n-i // shift whichever side has fewer rows
	endIsFull := first+n >= p.capacity()
	if front {
		endIsFull = first == 0
	}
	if n > 0 && endIsFull {
		// Most of the new room goes to the end that ran out.
		capacity := 2*n + 4
		first = (capacity - n) / 8
		if front {
			first = capacity - n - first
		}
		arrayRef, array := a.alloc(4 * capacity)
		copy(array[4*first:], a.list(p))
		p.setRows(arrayRef)
		p.setCapacity(capacity)
	}
	if front {
		first--
	}
	p.setFirst(first)
	p.setCount(n + 1)
	l := a.list(p)
	if front {
		copy(l, l[4:4*i+4])
	} else {
		copy(l[4*i+4:], l[4*i:])
	}
	l.set(i, r)
}

// row returns the newest entry for a clustering key, or zero. s.mu must be held.
func (s *stripe) row(p partition, key []byte) ref {
	if p.capacity() == inTree {
		it, _ := s.trees[p.rows()].Get(s.probeFor(key))
		return it.entry
	}
	l := s.arena.list(p)
	if i, found := s.arena.search(l, key, true); found {
		return l.at(i)
	}
	return 0
}

// walk calls fn, until it returns false, with the newest entry of each row whose
// clustering key is in [lo, hi). s.mu must be held.
func (s *stripe) walk(p partition, lo, hi []byte, reverse bool, fn func(ref) bool) {
	if p.capacity() == inTree {
		s.walkTree(s.trees[p.rows()], lo, hi, reverse, fn)
		return
	}
	l := s.arena.list(p)
	from := 0
	to := l.len()
	if len(lo) > 0 {
		from, _ = s.arena.search(l, lo, true)
	}
	if len(hi) == 0 || hi[0] != keyframe.AfterAll {
		to, _ = s.arena.search(l, hi, false)
	}
	if reverse {
		for i := to - 1; i >= from; i-- {
			if !fn(l.at(i)) {
				return
			}
		}
		return
	}
	for i := from; i < to; i++ {
		if !fn(l.at(i)) {
			return
		}
	}
}
