package memtable

import (
	"sync/atomic"

	"github.com/google/btree"

	"github.com/ringstone/ringstone/internal/base/row"
)

// addRow makes w the newest version of its row. Its stripe must be locked.
func (c *Commit) addRow(w *write) {
	t := w.table
	s := w.stripe
	a := s.arena
	setFlag(&t.has[w.section])
	if !row.IsPlainPut(w.body) {
		c.noteDeletesOrTTL(w)
	}
	partitionRef := s.find(w.partition, w.hash)
	if partitionRef == 0 {
		partitionRef = s.add(&c.allocator, w, c.number)
	}
	p := partition(a.at(partitionRef))
	p.setNewest(max(p.newest(), c.header.Time))
	if w.section == row.Statics {
		p.setStatic(c.newEntry(partitionRef, p.static(), w))
		return
	}
	head := abbreviate(w.clustering)
	t.clustering.add(head)
	if p.capacity() != inTree {
		if c.addRowToArray(p, partitionRef, head, w) {
			return
		}
		s.convertToTree(&c.allocator, p)
	}
	c.addRowToTree(s.trees[p.rows()], partitionRef, w)
}

func (c *Commit) noteDeletesOrTTL(w *write) {
	deletes, expires := row.DeletesOrExpires(w.body)
	if deletes || expires {
		setFlag(&c.memtable.hasDeletesOrTTL)
	}
	if expires {
		setFlag(&w.table.expiring)
	}
}

// addRowToArray is the end of addRow for a partition whose rows are in an array. It adds nothing, and
// reports false, if too many rows would have to move. head is the abbreviated clustering key.
func (c *Commit) addRowToArray(p partition, partitionRef ref, head uint64, w *write) bool {
	s := w.stripe
	n := p.count()
	i, isEnd := 0, n == 0
	if w.table.clustered {
		i, isEnd = p.widenBounds(head)
	}
	if !isEnd {
		l := s.arena.list(p)
		var found bool
		if i, found = s.arena.search(l, w.clustering, s.arrived.mostlyAtFront()); found {
			l.set(i, c.newEntry(partitionRef, l.at(i), w))
			return true
		}
	}
	s.arrived.note(i, n)
	if min(i, n-i) > maxShift {
		return false
	}
	c.allocator.insert(p, i, c.firstEntry(partitionRef, w))
	return true
}

// addRowToTree is the end of addRow for a partition whose rows are in a B-tree.
func (c *Commit) addRowToTree(tree *btree.BTreeG[item], partitionRef ref, w *write) {
	// The entry is made as if the row were new, which saves a search if it is.
	added := c.firstEntry(partitionRef, w)
	if old, found := tree.ReplaceOrInsert(itemOf(w.clustering, added)); found {
		merged := c.newEntry(partitionRef, old.entry, w)
		tree.ReplaceOrInsert(itemOf(w.clustering, merged))
	} else {
		c.allocator.addHeap(treeItemCost)
	}
	w.stripe.arrived.middle++
}

// arrivals counts new rows by where they fell in their partitions.
type arrivals struct{ front, middle, back uint32 }

// note counts a row that goes at index i of a partition of n rows.
func (a *arrivals) note(i, n int) {
	switch {
	case n == 0:
	case i == 0:
		a.front++
	case i == n:
		a.back++
	default:
		a.middle++
	}
}

// mostlyAtFront reports whether rows mostly arrive in descending order.
func (a *arrivals) mostlyAtFront() bool { return a.front > a.back }

// scattered reports whether over a quarter of the rows went against the prevailing direction.
func (a *arrivals) scattered() bool {
	outOfOrder := a.middle + min(a.front, a.back)
	return outOfOrder > (a.front+a.middle+a.back)/4
}

// setFlag sets a flag, without a costly store if it is set already.
func setFlag(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}
