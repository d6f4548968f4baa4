package memtable

import (
	"runtime"
	"slices"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// This file is the parallel half of a commit, which takes its rows through the stripes. insert.go
// adds each row.

// rowWriter is the scratch space with which a commit adds its rows.
type rowWriter struct {
	window []write  // some of the commit's writes, in the order given
	order  []*write // the same, by stripe

	// For merging a write with the row's previous version.
	old, new, merged row.Row
	body             []byte
	large            memory.Large // replaces body for a large row

	// spareCapacity has the allocated sizes of this commit's entries that can be overwritten in place.
	spareCapacity map[ref]int
}

// write is a write to a row.
type write struct {
	table                       *table
	stripe                      *stripe
	partition, clustering, body []byte
	section                     row.Section
	stripeIndex                 uint8
	hash                        uint32
	prefetchRef                 ref // the record that prefetch touches next
}

const (
	// windowSize is the most writes that are sorted by stripe at once. A commit that has more keeps its
	// claim on every stripe until its last window.
	windowSize = 2048
	// groupSize is how many writes are added together, so that their cache misses overlap.
	groupSize = 16
)

// Apply adds the commit's rows, alongside those of other commits. It returns once every commit up to
// this one is complete, with the memtable as of this one. Reads see that only after Publish.
func (c *Commit) Apply() Snapshot {
	m := c.memtable
	op := batch.NewReader(c.ops, c.header.Stamp())
	for more := true; more; {
		more = c.readWindow(&op)
		c.sortWindow()
		c.addWindow(more)
		clear(c.window) // the caller's bytes must not be kept alive
	}
	c.ops = nil
	c.spareCapacity = nil
	c.allocator.publishSize()

	applied := Snapshot{Commit: c.number, directory: c.directory}
	m.turns.awaitEnd(c.slot, c.number)
	if m.directory.Load() != applied.directory {
		m.directory.Store(applied.directory)
	}
	m.turns.end(c.slot, c.number)
	return applied
}

// readWindow fills the window with the next writes to rows, and reports whether more may follow.
func (c *Commit) readWindow(op *batch.Reader) (more bool) {
	c.window = c.window[:0]
	var t *table
	var id uint32
	for len(c.window) < windowSize {
		if !op.Next() {
			return false
		}
		if op.Table != id {
			id = op.Table
			t = c.tableWithID(id)
		}
		if t == nil || op.IsRangeTombstone {
			continue
		}
		c.window = slices.Grow(c.window, 1)[:len(c.window)+1]
		w := &c.window[len(c.window)-1]
		w.table = t
		w.partition = op.Partition
		w.clustering = op.Clustering
		w.body = op.Body
		w.section = op.Section
		w.stripeIndex = uint8(stripeOf(op.Partition))
		w.stripe = &t.stripes[w.stripeIndex%stripes]
		w.hash = hashOf(op.Partition)
	}
	return true
}

// sortWindow sets c.order by a counting sort, which keeps the writes to one row in their order.
func (c *Commit) sortWindow() {
	c.order = slices.Grow(c.order[:0], len(c.window))[:len(c.window)]
	if len(c.window) == 1 {
		c.order[0] = &c.window[0]
		return
	}
	var next [stripes + 1]int // by stripe, where its next write goes
	for i := range c.window {
		next[c.window[i].stripeIndex+1]++
	}
	for s := 1; s < stripes; s++ {
		next[s] += next[s-1]
	}
	for i := range c.window {
		w := &c.window[i]
		c.order[next[w.stripeIndex]] = w
		next[w.stripeIndex]++
	}
}

// stripesOf returns the stripes from that of the first of some sorted writes to that of the last.
func stripesOf(writes []*write) stripeSet {
	first := writes[0].stripeIndex
	last := writes[len(writes)-1].stripeIndex
	return 2<<last - 1<<first
}

// addWindow adds the writes in c.order. Unless more windows follow, it lets later commits have each
// stripe as soon as it is done with it.
func (c *Commit) addWindow(more bool) {
	turns := &c.memtable.turns
	for left := c.order; len(left) > 0; {
		if !more && len(c.order) > groupSize {
			turns.narrow(c.slot, c.number, stripesOf(left))
		}
		turns.env.Switch()
		group := left[:min(groupSize, len(left))]
		turns.awaitStripes(c.number, stripesOf(group))
		if len(group) > 2 && c.memtable.Size() > prefetchThreshold {
			c.prefetch(group)
		}
		c.addGroup(group)
		left = left[len(group):]
	}
}

// addGroup adds some writes, and holds a stripe's lock across those that it has in a row.
func (c *Commit) addGroup(group []*write) {
	locked := group[0].stripe
	locked.mu.Lock()
	for _, w := range group {
		if s := w.stripe; s != locked {
			locked.mu.Unlock()
			locked = s
			locked.mu.Lock()
		}
		c.addRow(w)
	}
	locked.mu.Unlock()
}

// prefetchThreshold is the size up to which a memtable is likely to fit in the CPU cache.
const prefetchThreshold = 1 << 20

// prefetch loads into the CPU cache what addRow will touch. Each write would miss the cache three
// times in turn: at its hash slot, its partition and the end of the partition's array. Taking each
// step for the whole group lets the misses overlap. It reads bytes and discards them.
//
// It needs no lock, because only the commit whose turn it is changes what it reads.
func (c *Commit) prefetch(group []*write) {
	a := &c.memtable.arena
	var seen byte
	for _, w := range group {
		seen += w.stripe.touchSlot(w.hash)
	}
	for _, w := range group {
		w.prefetchRef = w.stripe.findByHash(w.hash)
		if w.prefetchRef != 0 {
			p := a.at(w.prefetchRef)
			seen += p[0] + p[min(len(p)-1, partitionHeader+len(w.partition)+boundsSize-1)]
		}
	}
	for _, w := range group {
		if w.prefetchRef != 0 {
			seen += a.touchEnd(a.at(w.prefetchRef), w.stripe.arrived.mostlyAtFront())
		}
	}
	runtime.KeepAlive(seen)
}
