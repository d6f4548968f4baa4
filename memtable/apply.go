package memtable

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/google/btree"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// writer is the state of the commit being applied.
type writer struct {
	header batch.Header
	commit uint32
	// directory is the one to publish, or nil if the commit has not changed it.
	directory *directory
	// directoryCopied is set once directory has its own slice of tables, and so may be edited.
	directoryCopied bool

	// Writes are added in small groups, so that their cache misses overlap: see prefetchGroup.
	group    [16]pendingWrite
	groupLen int

	// Scratch space for merging a write with the row's previous version.
	old, new, merged row.Row
	body             []byte
	large            memory.Large // replaces body for a large row

	// spareCapacity has the allocated sizes of this commit's entries that can be overwritten in place.
	spareCapacity map[ref]int
}

// pendingWrite is a write to a row that is waiting in writer.group.
type pendingWrite struct {
	table                       *table
	section                     row.Section
	partition, clustering, body []byte

	stripe      *stripe
	hash        uint32
	prefetchRef ref // the record that prefetchGroup touches next
}

// The heap bytes charged for a table, and for a range tombstone apart from its keys.
const (
	tableCost          = 2560
	rangeTombstoneCost = 224
)

// Tables gives Apply the definitions of the tables.
type Tables interface {
	// Schema returns the table with the given id, or nil if it has been dropped.
	Schema(id uint32) *schema.Table
}

// Apply adds one commit, whose operations must be well formed. Snapshot then includes it, and
// Visible does after Publish. Operations on tables that have since been dropped or truncated are
// skipped. Calls must not overlap. Apply copies what it needs of ops.
func (m *Memtable) Apply(h *batch.Header, ops []byte, tables Tables) {
	w := &m.writer
	w.header = *h
	w.commit = m.commits.Load() + 1
	w.directory = nil
	w.directoryCopied = false
	w.spareCapacity = nil
	var t *table
	var id uint32
	for op := batch.NewReader(ops, h.Stamp()); op.Next(); {
		if op.Table != id {
			id = op.Table
			t = nil
			if def := tables.Schema(id); def != nil && h.Seq > def.CreatedSeq {
				t = m.openTable(def)
			}
		}
		switch {
		case t == nil: // dropped or truncated since
		case op.IsRangeTombstone:
			m.addRangeTombstone(t, op.RangeTombstone())
		default:
			write := &w.group[w.groupLen]
			write.table = t
			write.section = op.Section
			write.partition = op.Partition
			write.clustering = op.Clustering
			write.body = op.Body
			w.groupLen++
			if w.groupLen == len(w.group) {
				m.addGroup()
			}
		}
	}
	m.addGroup()
	m.arena.publishSize()
	if w.directory != nil {
		m.directory.Store(w.directory)
	}
	m.commits.Store(w.commit)
}

// currentDirectory returns the directory as this commit has made it so far.
func (m *Memtable) currentDirectory() *directory {
	if d := m.writer.directory; d != nil {
		return d
	}
	return m.directory.Load()
}

// mutableDirectory returns the directory that this commit will publish, copying it on first use.
func (m *Memtable) mutableDirectory() *directory {
	w := &m.writer
	if !w.directoryCopied {
		w.directory = &directory{commit: w.commit, tables: slices.Clone(m.currentDirectory().tables)}
		w.directoryCopied = true
	}
	return w.directory
}

// openTable returns the table that this commit is about to write to, creating it if need be, and
// widens its bounds on timestamps.
func (m *Memtable) openTable(def *schema.Table) *table {
	h := &m.writer.header
	d := m.currentDirectory()
	i, listed := d.search(def.ID)
	switch {
	case i == len(d.tables):
		// Appending needs no copy: earlier directories never read past their own lengths.
		d = &directory{commit: m.writer.commit, tables: append(d.tables, &tableState{table: m.newTable(def)})}
		m.writer.directory = d
	case !listed:
		d = m.mutableDirectory()
		d.tables = slices.Insert(d.tables, i, &tableState{table: m.newTable(def)})
	case d.tables[i].since != def.CreatedSeq: // truncated: start afresh
		d = m.mutableDirectory()
		d.tables[i] = &tableState{table: m.newTable(def)}
	}
	t := d.tables[i].table
	if h.Oldest < t.oldest.Load() {
		t.oldest.Store(h.Oldest)
	}
	t.newest.Store(max(t.newest.Load(), h.Time))
	return t
}

func (m *Memtable) newTable(def *schema.Table) *table {
	t := &table{id: def.ID, since: def.CreatedSeq}
	for i := range t.stripes {
		t.stripes[i].arena = &m.arena
	}
	t.oldest.Store(row.Forever)
	t.newest.Store(row.Never)
	m.arena.addHeap(tableCost)
	return t
}

func (m *Memtable) addRangeTombstone(t *table, tombstone row.RangeTombstone) {
	d := m.mutableDirectory()
	i, _ := d.search(t.id)
	d.tables[i] = &tableState{table: t, rangeTombstones: d.tables[i].rangeTombstones.With(tombstone)}
	t.rangeTombstoneLog = append(t.rangeTombstoneLog, loggedRangeTombstone{commit: m.writer.commit, keys: tombstone.Range})
	m.arena.addHeap(rangeTombstoneCost + len(tombstone.Lo) + len(tombstone.Hi))
	setFlag(&m.hasDeletesOrTTL)
}

// addGroup adds the writes in writer.group, and empties it.
func (m *Memtable) addGroup() {
	group := m.writer.group[:m.writer.groupLen]
	for i := range group {
		op := &group[i]
		op.stripe = &op.table.stripes[stripeOf(op.partition)]
		op.hash = hashOf(op.partition)
	}
	if len(group) > 2 && m.arena.used > prefetchThreshold {
		m.prefetchGroup(group)
	}
	for i := range group {
		m.addRow(&group[i])
	}
	m.writer.groupLen = 0
}

// prefetchThreshold is the size up to which a memtable is likely to fit in the CPU cache.
const prefetchThreshold = 1 << 20

// prefetchGroup loads into the CPU cache what addRow will read. Each write would miss the cache
// four times in turn: at its hash slot, its partition, the partition's array and the row at the
// array's end. Taking each step for the whole group lets the misses overlap. Go has no prefetch
// instruction, so this reads bytes and discards them.
//
// It needs no lock, because only the writer changes what it reads.
func (m *Memtable) prefetchGroup(group []pendingWrite) {
	var seen byte
	for i := range group {
		group[i].prefetchRef = group[i].stripe.findByHash(group[i].hash)
	}
	for i := range group {
		if r := group[i].prefetchRef; r != 0 {
			p := m.arena.at(r)
			seen += p[0] + p[min(len(p)-1, partitionHeader+len(group[i].partition))]
		}
	}
	for i := range group {
		if a := &group[i]; a.prefetchRef != 0 {
			a.prefetchRef = m.arena.end(m.arena.at(a.prefetchRef), a.table.growsAtFront())
		}
	}
	for i := range group {
		if r := group[i].prefetchRef; r != 0 {
			seen += m.arena.at(r)[entryHeader]
		}
	}
	runtime.KeepAlive(seen)
}

// growsAtFront reports whether rows mostly arrive in descending order.
func (t *table) growsAtFront() bool { return t.arrived.front > t.arrived.back }

// addRow makes op the newest version of its row, under its stripe's lock.
func (m *Memtable) addRow(op *pendingWrite) {
	t := op.table
	s := op.stripe
	hash := op.hash
	setFlag(&t.has[op.section])
	if deletes, expires := row.DeletesOrExpires(op.body); deletes || expires {
		setFlag(&m.hasDeletesOrTTL)
		if expires {
			setFlag(&t.expiring)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	partitionRef := s.find(op.partition, hash)
	if partitionRef == 0 {
		partitionRef = s.add(op.partition, hash, m.writer.commit)
	}
	p := partition(m.arena.at(partitionRef))
	p.setNewest(max(p.newest(), m.writer.header.Time))
	if op.section == row.Statics {
		p.setStatic(m.newEntry(t, partitionRef, p.static(), op))
		return
	}
	t.clustering.add(op.clustering)
	if p.capacity() != inTree {
		l := m.arena.list(p)
		i, found := m.arena.search(l, op.clustering, t.growsAtFront())
		t.noteArrival(i, l.len(), found)
		if found {
			l.set(i, m.newEntry(t, partitionRef, l.at(i), op))
			return
		}
		if min(i, l.len()-i) <= maxShift {
			m.arena.insert(p, i, m.newEntry(t, partitionRef, 0, op))
			return
		}
		s.convertToTree(p)
	}
	m.addRowToTree(s.trees[p.rows()], partitionRef, op)
}

// addRowToTree is the end of addRow for a partition whose rows are in a B-tree.
func (m *Memtable) addRowToTree(tree *btree.BTreeG[item], partitionRef ref, op *pendingWrite) {
	t := op.table
	// The entry is made as if the row were new, which saves a search if it is.
	added := m.newEntry(t, partitionRef, 0, op)
	if old, found := tree.ReplaceOrInsert(itemOf(op.clustering, added)); found {
		merged := m.newEntry(t, partitionRef, old.entry, op)
		tree.ReplaceOrInsert(itemOf(op.clustering, merged))
	} else {
		m.arena.addHeap(treeItemCost)
	}
	t.noteArrival(1, 2, false) // as if in the middle
}

// noteArrival counts a write at index i of a partition of n rows, unless it found its row there.
// The table is scattered while over a quarter of its rows go against the prevailing direction.
func (t *table) noteArrival(i, n int, found bool) {
	switch {
	case n == 0 || found:
	case i == 0:
		t.arrived.front++
	case i == n:
		t.arrived.back++
	default:
		t.arrived.middle++
	}
	front := t.arrived.front
	middle := t.arrived.middle
	back := t.arrived.back
	outOfOrder := middle + min(front, back)
	scattered := outOfOrder > (front+middle+back)/4
	if scattered != t.scattered.Load() {
		t.scattered.Store(scattered)
	}
}

// setFlag sets a flag, without a costly store if it is set already.
func setFlag(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}
