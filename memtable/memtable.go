// Package memtable holds the commits that are not yet in files.
//
// It is a part of package engine, and not a supported API: any name in it may
// change, and New refuses callers in other modules.
//
// One Memtable serves every table, so a flush always takes whole commits and no
// idle table can pin the log. Within a table a hash table leads to a partition,
// and a partition keeps its rows in an array, or in a B-tree once many arrive
// out of order. Records lie in an arena that the collector does not scan.
//
//   - One goroutine writes at a time, and any number read beside it.
//   - A visible entry never changes. A write to its row merges the two and makes
//     a new entry that points to the old, so a reader finds its version by
//     commit number and holds a lock only to collect a run's worth of entries.
//   - A Snapshot sees whole commits. Flushes and conflict checks take one of all that
//     has been applied, and reads one of what has been published.
//
// Start with Memtable.Apply, then Snapshot and Source. entry.go and partition.go
// lay out the records.
package memtable

import (
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
)

// Memtable is the rows of a stretch of commits, which it numbers from one.
type Memtable struct {
	// Generation counts a database's memtables.
	Generation uint64

	arena           arena
	refs            atomic.Int64
	commits         atomic.Uint32
	directory       atomic.Pointer[directory]
	hasDeletesOrTTL atomic.Bool
	visible         visibility
	writer          writer // only Apply uses it
}

// directory lists the tables, by id, with their spans. It never changes: a
// commit that adds a table or a span ends by replacing it.
type directory struct {
	commit uint32 // that made it
	tables []*listing
}

func (d *directory) search(id uint32) (int, bool) {
	return slices.BinarySearchFunc(d.tables, id, func(l *listing, id uint32) int { return int(l.id) - int(id) })
}

// listing is a table as of one directory.
type listing struct {
	*table
	rangeTombstones row.RangeTombstoneSet
}

// table is one table's rows.
type table struct {
	id      uint32
	since   uint64
	stripes [stripes]stripe

	// oldest bounds the timestamps of values, and newest those of everything.
	oldest, newest      atomic.Int64
	expiring, scattered atomic.Bool
	has                 [row.Sections]atomic.Bool

	// The rest is the writer's.
	last              ref // the newest entry
	rangeTombstoneLog []loggedRangeTombstone
	arrived           struct{ front, middle, back int } // how many rows came where in their partitions
}

// loggedRangeTombstone tells Part.Changed of a span.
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
	m.directory.Store(&directory{})
	m.visible.directory.Store(m.directory.Load())
	return m, nil
}

// Ref adds a reference.
func (m *Memtable) Ref() { m.refs.Add(1) }

// Unref drops a reference. The last gives back the memory, and lets go of the rows on
// the heap too: the budget no longer counts them, and a stale Part may still lead here.
func (m *Memtable) Unref() {
	if m.refs.Add(-1) != 0 {
		return
	}
	m.arena.release()
	m.writer = writer{}
	for _, t := range m.directory.Load().tables {
		clear(t.stripes[:])
	}
}

// Size returns the bytes in use.
func (m *Memtable) Size() int64 { return m.arena.size.Load() }

// Empty reports whether m has had no commit.
func (m *Memtable) Empty() bool { return m.commits.Load() == 0 }

// HasDeletesOrTTL reports whether m holds a row tombstone, a span or a TTL.
func (m *Memtable) HasDeletesOrTTL() bool { return m.hasDeletesOrTTL.Load() }
