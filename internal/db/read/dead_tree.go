package read

import (
	"bytes"

	"github.com/ringstone/ringstone/internal/base/row"
)

// deadNode is a node of a persistent treap of disjoint dead ranges, ordered by sectionID and then
// by key. Nodes are immutable: an update copies the path from the root. nil is the empty tree.
type deadNode struct {
	*DeadRange
	sectionID   sectionID
	priority    uint64
	left, right *deadNode
	total       int // the bytes of all the ranges in this subtree
}

// sectionID identifies the rows, or the static rows, of one table.
type sectionID uint64

func sectionIDOf(table uint32, section row.Section) sectionID {
	return sectionID(table)<<8 | sectionID(section)
}

func (r *DeadRange) size() int {
	const overhead = 160
	return overhead + len(r.Lo) + len(r.Hi)
}

func newDeadNode(r DeadRange) *deadNode {
	s := sectionIDOf(r.Schema.ID, r.Section)
	return &deadNode{DeadRange: &r, sectionID: s, priority: row.Hash(uint64(s), r.Lo), total: r.size()}
}

func (n *deadNode) bytes() int {
	if n == nil {
		return 0
	}
	return n.total
}

// with returns a copy of n with the given children.
func (n *deadNode) with(left, right *deadNode) *deadNode {
	c := *n
	c.left, c.right = left, right
	c.total = left.bytes() + c.size() + right.bytes()
	return &c
}

// endsBy reports whether n's own range lies wholly below key.
func (n *deadNode) endsBy(s sectionID, key []byte) bool {
	if n.sectionID != s {
		return n.sectionID < s
	}
	return bytes.Compare(n.Hi, key) <= 0
}

// startsBelow reports whether some of n's own range lies below key.
func (n *deadNode) startsBelow(s sectionID, key []byte) bool {
	if n.sectionID != s {
		return n.sectionID < s
	}
	return bytes.Compare(n.Lo, key) < 0
}

// find returns the first range of a section that ends above bound or, in reverse, the last that
// starts below it. It returns nil if there is none.
func (n *deadNode) find(s sectionID, bound []byte, reverse bool) *DeadRange {
	var found *deadNode
	for n != nil {
		switch {
		case reverse && n.startsBelow(s, bound):
			found = n
			n = n.right
		case reverse:
			n = n.left
		case n.endsBy(s, bound):
			n = n.right
		default:
			found = n
			n = n.left
		}
	}
	if found == nil || found.sectionID != s {
		return nil
	}
	return found.DeadRange
}

// split divides the tree into the leading ranges, for which isFirst is true, and the rest.
func (n *deadNode) split(isFirst func(*deadNode) bool) (first, rest *deadNode) {
	if n == nil {
		return nil, nil
	}
	if isFirst(n) {
		first, rest = n.right.split(isFirst)
		return n.with(n.left, first), rest
	}
	first, rest = n.left.split(isFirst)
	return first, n.with(rest, n.right)
}

// splitAround divides the tree into the ranges before keys, overlapping keys, and after keys.
func (n *deadNode) splitAround(s sectionID, keys row.Range) (before, overlapping, after *deadNode) {
	before, rest := n.split(func(n *deadNode) bool { return n.endsBy(s, keys.Lo) })
	overlapping, after = rest.split(func(n *deadNode) bool { return n.startsBelow(s, keys.Hi) })
	return before, overlapping, after
}

// join returns n's ranges followed by those of next.
func (n *deadNode) join(next *deadNode) *deadNode {
	switch {
	case n == nil:
		return next
	case next == nil:
		return n
	case n.priority > next.priority:
		return n.with(n.left, n.right.join(next))
	}
	return next.with(n.join(next.left), next.right)
}

// all yields the ranges in order.
func (n *deadNode) all(yield func(*DeadRange) bool) { n.walk(yield) }

func (n *deadNode) walk(yield func(*DeadRange) bool) bool {
	if n == nil {
		return true
	}
	return n.left.walk(yield) && yield(n.DeadRange) && n.right.walk(yield)
}
