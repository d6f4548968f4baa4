package memtable

import (
	"bytes"

	"github.com/google/btree"
)

const (
	treeDegree   = 32
	treeItemCost = 40 // an item, and its share of a node that is part empty
)

// item is a row in a B-tree. An item with no entry is a search key, and stands for stripe.probe.
type item struct {
	head  [2]uint64 // the first bytes of the key, which decide most comparisons without reading the entry
	entry ref
}

func itemOf(key []byte, r ref) item {
	var b [16]byte
	copy(b[:], key)
	return item{head: [2]uint64{be.Uint64(b[:]), be.Uint64(b[8:])}, entry: r}
}

func (s *stripe) keyOf(it item) []byte {
	if it.entry == 0 {
		return s.probe
	}
	return entry(s.arena.at(it.entry)).clustering()
}

func (s *stripe) less(x, y item) bool {
	switch {
	case x.head[0] != y.head[0]:
		return x.head[0] < y.head[0]
	case x.head[1] != y.head[1]:
		return x.head[1] < y.head[1]
	}
	return bytes.Compare(s.keyOf(x), s.keyOf(y)) < 0
}

// probeFor returns an item that stands for key until the next call.
func (s *stripe) probeFor(key []byte) item {
	s.probe = key
	return itemOf(key, 0)
}

// convertToTree moves a partition's rows from its array into a B-tree.
func (s *stripe) convertToTree(a *allocator, p partition) {
	tree := btree.NewG(treeDegree, s.less)
	l := s.arena.list(p)
	for i := range l.len() {
		tree.ReplaceOrInsert(itemOf(entry(s.arena.at(l.at(i))).clustering(), l.at(i)))
	}
	a.addHeap(treeItemCost * l.len())
	p.setCapacity(inTree)
	p.setRows(ref(len(s.trees)))
	s.trees = append(s.trees, tree)
}

// walkTree is walk for a partition whose rows are in a B-tree.
func (s *stripe) walkTree(tree *btree.BTreeG[item], lo, hi []byte, reverse bool, fn func(ref) bool) {
	if reverse {
		tree.DescendLessOrEqual(s.probeFor(hi), func(it item) bool {
			key := s.keyOf(it)
			if bytes.Equal(key, hi) {
				return true // hi is exclusive
			}
			return bytes.Compare(key, lo) >= 0 && fn(it.entry)
		})
		return
	}
	tree.AscendGreaterOrEqual(s.probeFor(lo), func(it item) bool {
		return bytes.Compare(s.keyOf(it), hi) < 0 && fn(it.entry)
	})
}
