package memtable

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// writer is the state of the commit being applied.
type writer struct {
	header batch.Header
	commit uint32
	// directory is the one to publish, if it differs from the last.
	directory *directory
	// drafted is set once directory shares no entries with the last, and so may be changed.
	drafted bool

	group   [16]arrival
	grouped int

	old, new, merged row.Row
	body             []byte
	large            memory.Large // takes the place of body for a large row
	// roomy has the capacities of this commit's entries that have room to grow.
	roomy map[ref]int
}

// arrival is a write to a row that is about to be added.
type arrival struct {
	table                       *table
	section                     row.Section
	partition, clustering, body []byte

	stripe *stripe
	hash   uint32
	ahead  ref // how far addGroup has looked ahead
}

// What a table and a span cost on the heap, beyond their keys.
const (
	tableCost          = 2560
	rangeTombstoneCost = 224
)

// Tables gives Apply the definitions of the tables.
type Tables interface {
	// Schema returns the table with the given id, or nil if it has been dropped.
	Schema(id uint32) *schema.Table
}

// Apply adds one commit, whose operations must be well formed. Snapshot then has it, and
// Visible does after Publish. It passes over those for tables since dropped or truncated.
func (m *Memtable) Apply(h *batch.Header, ops []byte, tables Tables) {
	w := &m.writer
	w.header = *h
	w.commit = m.commits.Load() + 1
	w.directory = nil
	w.drafted = false
	w.roomy = nil
	var t *table
	var id uint32
	for op := batch.NewReader(ops, h.Stamp()); op.Next(); {
		if op.Table != id {
			t, id = nil, op.Table
			if def := tables.Schema(id); def != nil && h.Seq > def.Since {
				t = m.open(def)
			}
		}
		switch {
		case t == nil:
		case op.IsRangeTombstone:
			m.addRangeTombstone(t, op.RangeTombstone())
		default:
			a := &w.group[w.grouped]
			a.table = t
			a.section = op.Section
			a.partition = op.Partition
			a.clustering = op.Clustering
			a.body = op.Body
			w.grouped++
			if w.grouped == len(w.group) {
				m.addGroup()
			}
		}
	}
	m.addGroup()
	m.arena.account()
	if w.directory != nil {
		m.directory.Store(w.directory)
	}
	m.commits.Store(w.commit)
}

// latest returns the directory as this commit has made it so far.
func (m *Memtable) latest() *directory {
	if d := m.writer.directory; d != nil {
		return d
	}
	return m.directory.Load()
}

// draft returns the directory that this commit will publish, to be changed.
func (m *Memtable) draft() *directory {
	w := &m.writer
	if !w.drafted {
		w.directory = &directory{commit: w.commit, tables: slices.Clone(m.latest().tables)}
		w.drafted = true
	}
	return w.directory
}

// open returns the rows of a table that this commit writes to.
func (m *Memtable) open(def *schema.Table) *table {
	h := &m.writer.header
	d := m.latest()
	i, listed := d.search(def.ID)
	switch {
	case i == len(d.tables):
		// Earlier directories never look past their ends, so they can share the entries.
		d = &directory{commit: m.writer.commit, tables: append(d.tables, &listing{table: m.newTable(def)})}
		m.writer.directory = d
	case !listed:
		d = m.draft()
		d.tables = slices.Insert(d.tables, i, &listing{table: m.newTable(def)})
	case d.tables[i].since != def.Since:
		d = m.draft()
		d.tables[i] = &listing{table: m.newTable(def)}
	}
	t := d.tables[i].table
	if h.Oldest < t.oldest.Load() {
		t.oldest.Store(h.Oldest)
	}
	t.newest.Store(max(t.newest.Load(), h.Time))
	return t
}

func (m *Memtable) newTable(def *schema.Table) *table {
	t := &table{id: def.ID, since: def.Since}
	for i := range t.stripes {
		t.stripes[i].arena = &m.arena
	}
	t.oldest.Store(row.Forever)
	t.newest.Store(row.Never)
	m.arena.addHeap(tableCost)
	return t
}

func (m *Memtable) addRangeTombstone(t *table, s row.RangeTombstone) {
	d := m.draft()
	i, _ := d.search(t.id)
	d.tables[i] = &listing{table: t, rangeTombstones: d.tables[i].rangeTombstones.With(s)}
	t.rangeTombstoneLog = append(t.rangeTombstoneLog, loggedRangeTombstone{commit: m.writer.commit, keys: s.Range})
	m.arena.addHeap(rangeTombstoneCost + len(s.Lo) + len(s.Hi))
	raise(&m.hasDeletesOrTTL)
}

// addGroup adds the waiting rows. Each would miss the processor's cache four times in
// turn: at its slot, its partition, the partition's array and the row at its end. So
// it first looks a step ahead for all of them, four times, and the misses overlap. Only
// the writer changes what it looks at, so that needs no lock.
func (m *Memtable) addGroup() {
	group := m.writer.group[:m.writer.grouped]
	for i := range group {
		a := &group[i]
		a.stripe, a.hash = &a.table.stripes[stripeOf(a.partition)], hashOf(a.partition)
	}
	if len(group) > 2 && m.arena.used > cached {
		m.lookAhead(group)
	}
	for i := range group {
		m.addRow(&group[i])
	}
	m.writer.grouped = 0
}

// cached is the size up to which a memtable is likely to be in the processor's cache.
const cached = 1 << 20

func (m *Memtable) lookAhead(group []arrival) {
	var seen byte
	for i := range group {
		group[i].ahead = group[i].stripe.guess(group[i].hash)
	}
	for i := range group {
		if r := group[i].ahead; r != 0 {
			p := m.arena.at(r)
			seen += p[0] + p[min(len(p)-1, partitionHeader+len(group[i].partition))]
		}
	}
	for i := range group {
		if a := &group[i]; a.ahead != 0 {
			a.ahead = m.arena.end(m.arena.at(a.ahead), a.table.growsAtFront())
		}
	}
	for i := range group {
		if r := group[i].ahead; r != 0 {
			seen += m.arena.at(r)[entryHeader]
		}
	}
	runtime.KeepAlive(seen)
}

func (t *table) growsAtFront() bool { return t.arrived.front > t.arrived.back }

func (m *Memtable) addRow(op *arrival) {
	t := op.table
	s := op.stripe
	hash := op.hash
	raise(&t.has[op.section])
	if deletes, expires := row.Mortality(op.body); deletes || expires {
		raise(&m.hasDeletesOrTTL)
		if expires {
			raise(&t.expiring)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	home := s.find(op.partition, hash)
	if home == 0 {
		home = s.add(op.partition, hash, m.writer.commit)
	}
	p := partition(m.arena.at(home))
	p.setNewest(max(p.newest(), m.writer.header.Time))
	if op.section == row.Statics {
		p.setStatic(m.newEntry(t, home, p.static(), op))
		return
	}
	if p.capacity() != inTree {
		l := m.arena.list(p)
		i, found := m.arena.search(l, op.clustering, t.growsAtFront())
		t.noteArrival(i, l.len(), found)
		if found {
			l.set(i, m.newEntry(t, home, l.at(i), op))
			return
		}
		if min(i, l.len()-i) <= longestShift {
			m.arena.insert(p, i, m.newEntry(t, home, 0, op))
			return
		}
		s.plant(p)
	}
	// The entry is made as if the row were new, which saves a search if it is.
	tree := s.trees[p.rows()]
	fresh := m.newEntry(t, home, 0, op)
	if old, found := tree.ReplaceOrInsert(itemOf(op.clustering, fresh)); found {
		tree.ReplaceOrInsert(itemOf(op.clustering, m.newEntry(t, home, old.entry, op)))
	} else {
		m.arena.addHeap(treeItemCost)
	}
	t.noteArrival(1, 2, false) // as if in the middle
}

// noteArrival counts a row that came at place i among n.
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
	if scattered := middle+min(front, back) > (front+middle+back)/4; scattered != t.scattered.Load() {
		t.scattered.Store(scattered)
	}
}

// raise sets a flag, without a costly store if it is set already.
func raise(flag *atomic.Bool) {
	if !flag.Load() {
		flag.Store(true)
	}
}
