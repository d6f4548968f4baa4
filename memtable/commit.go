package memtable

import (
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
)

// This file is the serial half of a commit, which gives it a number and the directory that it will
// publish. apply.go is the parallel half.

// Tables gives a commit the definitions of the tables.
type Tables interface {
	// Schema returns the table with the given id, or nil if it has been dropped.
	Schema(id uint32) *schema.Table
}

// Commit is a commit between Begin and the end of its Apply. The memtable then reuses it.
type Commit struct {
	memtable *Memtable
	slot     int // in the memtable's turns
	number   uint32
	header   batch.Header
	skew     uint64 // as an entry has it: a varint is a uvarint in zigzag form
	ops      []byte
	size     int      // of ops
	tables   []*table // those that ops write to, and that have not been dropped or truncated since
	// lastFound is where in tables the last search ended.
	lastFound int

	// directory is the memtable's as of this commit.
	directory *directory
	// directoryCopied is set once directory has its own slice of tables, and so may be edited.
	directoryCopied bool

	allocator allocator
	rowWriter
}

// The heap bytes charged for a table, and for a range tombstone apart from its keys.
const (
	tableCost          = 3072
	rangeTombstoneCost = 224
)

// Apply adds one commit: it is Begin and then Commit.Apply.
func (m *Memtable) Apply(h *batch.Header, ops []byte, tables Tables) {
	m.Begin(h, batch.ContentsOf(ops), tables).Apply()
}

// Begin gives a commit its place after all that have begun. The caller must then call Apply, and
// leave the operations unchanged until that returns. They must be well formed. Those on tables that
// have since been dropped or truncated are skipped.
//
// Calls of Begin must not overlap. One may wait for an earlier commit's Apply.
func (m *Memtable) Begin(h *batch.Header, contents batch.Contents, tables Tables) *Commit {
	slot, number := m.turns.begin()
	c := m.writers[slot]
	if c == nil {
		c = &Commit{memtable: m, slot: slot, allocator: allocator{arena: &m.arena}}
		m.writers[slot] = c
	}
	c.number = number
	c.header = *h
	skew := h.Wall - h.Time
	c.skew = uint64(skew<<1 ^ skew>>63)
	c.ops = contents.Ops
	c.size = len(contents.Ops)
	c.directory = m.nextDirectory
	c.directoryCopied = false
	c.tables = c.tables[:0]
	c.lastFound = 0
	for _, use := range contents.Tables {
		if def := tables.Schema(use.Table); def != nil && h.Seq > def.CreatedSeq {
			c.tables = append(c.tables, c.openTable(def))
		}
	}
	if contents.HasRangeTombstones {
		c.addRangeTombstones()
	}
	m.nextDirectory = c.directory
	return c
}

// Drain waits until every commit that has begun has been applied. It must not overlap with Begin.
func (m *Memtable) Drain() { m.turns.awaitApplied(m.turns.begun) }

// Drained reports whether Drain would return at once. It must not overlap with Begin.
func (m *Memtable) Drained() bool { return m.turns.applied.Load() == m.turns.begun }

// LastBegun returns the number of the last commit to begin. It must not overlap with Begin.
func (m *Memtable) LastBegun() uint32 { return m.turns.begun }

// ExpectedSize is Size with an estimate for the commits that are being applied. It must not overlap
// with Begin.
func (m *Memtable) ExpectedSize() int64 {
	applied := m.turns.applied.Load()
	size := m.Size()
	for slot := 0; applied != m.turns.begun && slot < m.turns.slots; slot++ {
		if c := m.writers[slot]; c != nil && c.number > applied {
			size += int64(c.size)
		}
	}
	return size
}

// tableWithID returns one of c.tables, or nil.
func (c *Commit) tableWithID(id uint32) *table {
	// They are in order of first use, so the search begins where the last one ended.
	for range c.tables {
		if c.lastFound >= len(c.tables) {
			c.lastFound = 0
		}
		if t := c.tables[c.lastFound]; t.id == id {
			return t
		}
		c.lastFound++
	}
	return nil
}

// mutableDirectory returns the directory that this commit will publish, copying it on first use.
func (c *Commit) mutableDirectory() *directory {
	if !c.directoryCopied {
		c.directory = &directory{commit: c.number, tables: slices.Clone(c.directory.tables)}
		c.directoryCopied = true
	}
	return c.directory
}

// openTable returns a table that this commit writes to, creating it if need be, and widens its
// bounds on timestamps.
func (c *Commit) openTable(def *schema.Table) *table {
	d := c.directory
	i, listed := d.search(def.ID)
	switch {
	case i == len(d.tables):
		// Appending needs no copy: earlier directories never read past their own lengths.
		d = &directory{commit: c.number, tables: append(d.tables, &tableState{table: c.newTable(def)})}
		c.directory = d
	case !listed:
		d = c.mutableDirectory()
		d.tables = slices.Insert(d.tables, i, &tableState{table: c.newTable(def)})
	case d.tables[i].since != def.CreatedSeq: // truncated: start afresh
		d = c.mutableDirectory()
		d.tables[i] = &tableState{table: c.newTable(def)}
	}
	t := d.tables[i].table
	if c.header.Oldest < t.oldest.Load() {
		t.oldest.Store(c.header.Oldest)
	}
	if c.header.Time > t.newest.Load() {
		t.newest.Store(c.header.Time)
	}
	return t
}

func (c *Commit) newTable(def *schema.Table) *table {
	t := &table{id: def.ID, since: def.CreatedSeq, clustered: len(def.Clustering) > 0}
	for i := range t.stripes {
		t.stripes[i].arena = &c.memtable.arena
	}
	t.oldest.Store(row.Forever)
	t.newest.Store(row.Never)
	c.allocator.addHeap(tableCost)
	return t
}

func (c *Commit) addRangeTombstones() {
	for op := batch.NewReader(c.ops, c.header.Stamp()); op.Next(); {
		if !op.IsRangeTombstone {
			continue
		}
		if t := c.tableWithID(op.Table); t != nil {
			c.addRangeTombstone(t, op.RangeTombstone())
		}
	}
}

func (c *Commit) addRangeTombstone(t *table, tombstone row.RangeTombstone) {
	d := c.mutableDirectory()
	i, _ := d.search(t.id)
	d.tables[i] = &tableState{table: t, rangeTombstones: d.tables[i].rangeTombstones.With(tombstone)}
	t.rangeTombstoneLog = append(t.rangeTombstoneLog, loggedRangeTombstone{commit: c.number, keys: tombstone.Range})
	c.allocator.addHeap(rangeTombstoneCost + len(tombstone.Lo) + len(tombstone.Hi))
	setFlag(&c.memtable.hasDeletesOrTTL)
}
