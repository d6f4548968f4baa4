// Package memtable holds the commits that have not yet been flushed to SSTables, and serves reads
// of them.
//
// It is a part of package engine, and not a supported API: any name in it may change, and New
// refuses callers in other modules.
//
// One Memtable serves every table, so a flush always takes whole commits, and an idle table cannot
// keep a WAL segment alive. Where LevelDB has one skip list, this has a hash table of partitions,
// each with its rows in order:
//
//	Memtable
//	  directory     the tables, by id, with their range tombstones; copied on write
//	    stripe      a sixteenth of a table's token range: a lock and a hash table
//	      partition its rows, in a sorted array or, if many arrive out of order, a B-tree
//	        entry   the newest version of a row, linked to the older ones
//
// Partitions are sorted by key only when a scan or a flush needs their order. Partitions and
// entries are byte records in an arena, which the garbage collector does not scan.
//
// Invariants:
//
//   - Commits begin one at a time, and are then applied in parallel. Each stripe takes them in order,
//     and they end in order. Any number of goroutines read meanwhile.
//   - A visible entry never changes. A write to its row makes a new entry that holds the merge of
//     the two and points to the old one (multi-version concurrency control). A reader finds its
//     version by commit number, and holds a lock only to collect the entries of one column batch.
//   - A Snapshot sees whole commits. Flushes and conflict checks see all that have been applied,
//     and reads only those that have been published.
//
// Start with Memtable.Begin and Commit.Apply for writes, Part.Get for point reads and Source for
// scans. entry.go and partition.go lay out the records.
package memtable

import (
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
)

// Memtable holds the writes of consecutive commits, which it numbers from one. These commit numbers
// are local to it, and are not the sequence numbers of the WAL.
type Memtable struct {
	// Generation numbers a database's memtables in order of creation.
	Generation uint64

	arena           arena
	refs            atomic.Int64
	directory       atomic.Pointer[directory] // as of the last commit that was applied
	hasDeletesOrTTL atomic.Bool
	visible         visibility
	turns           turns

	// Only Begin uses these.
	writers       [maxWriters]*Commit // by slot in turns
	nextDirectory *directory          // as of the last commit that has begun
}

// directory lists the tables in order of id. Once published it never changes: a commit that adds a
// table or a range tombstone ends by replacing it.
type directory struct {
	commit uint32 // that made it
	tables []*tableState
}

// search returns the index at which a table is, or would be inserted.
func (d *directory) search(id uint32) (int, bool) {
	// Tables that are written together mostly have consecutive ids.
	if len(d.tables) > 0 {
		if i := id - d.tables[0].id; i < uint32(len(d.tables)) && d.tables[i].id == id {
			return int(i), true
		}
	}
	return slices.BinarySearchFunc(d.tables, id, func(l *tableState, id uint32) int { return int(l.id) - int(id) })
}

// tableState is a table's rows, which all directories share, and its range tombstones as of one
// directory.
type tableState struct {
	*table
	rangeTombstones row.RangeTombstoneSet
}

// table is one table's rows.
type table struct {
	id        uint32
	since     uint64 // schema.Definition.CreatedSeq, which a truncation changes
	clustered bool   // it has a clustering key
	stripes   [stripes]stripe

	// Statistics, which Part's methods of the same names describe.
	oldest, newest atomic.Int64
	expiring       atomic.Bool
	has            [row.Sections]atomic.Bool
	clustering     clusteringBounds

	rangeTombstoneLog []loggedRangeTombstone // in order of commit; only Begin changes it
}

// loggedRangeTombstone records which commit deleted a range, for Part.Changed.
type loggedRangeTombstone struct {
	commit uint32
	keys   row.Range
}

// New returns an empty memtable with one reference.
func New(e env.Env, budget *memory.Budget, generation uint64) (*Memtable, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	m := &Memtable{Generation: generation}
	m.arena.budget = budget
	m.refs.Store(1)
	m.turns.init(e)
	m.nextDirectory = &directory{}
	m.directory.Store(m.nextDirectory)
	m.visible.directory.Store(m.nextDirectory)
	return m, nil
}

// Ref adds a reference.
func (m *Memtable) Ref() { m.refs.Add(1) }

// Unref drops a reference. The last one returns the arena to the budget. It also clears the
// stripes, which the budget no longer counts and a stale Part could otherwise keep on the heap.
func (m *Memtable) Unref() {
	if m.refs.Add(-1) != 0 {
		return
	}
	m.arena.release()
	clear(m.writers[:])
	for _, t := range m.directory.Load().tables {
		clear(t.stripes[:])
	}
}

// Size returns the bytes in use.
func (m *Memtable) Size() int64 { return m.arena.size.Load() }

// Empty reports whether no commit has begun. It must not overlap with Begin.
func (m *Memtable) Empty() bool { return m.turns.begun == 0 }

// HasDeletesOrTTL reports whether m holds a TTL, or a delete of a range, a row or a cell.
func (m *Memtable) HasDeletesOrTTL() bool { return m.hasDeletesOrTTL.Load() }
