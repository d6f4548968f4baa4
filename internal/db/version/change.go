package version

import (
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Change is what one new manifest brings about, like LevelDB's VersionEdit. The zero value
// changes nothing.
type Change struct {
	// Tables replaces all the tables, unless it is nil.
	Tables []*Table
	// Created, if not nil, is a new table, and the only change to the tables.
	Created *schema.Table
	// Types replaces all the named types, unless it is nil.
	Types usertype.Set
	// Added are the new files in Tables. If the manifest cannot be written, the Set closes and
	// deletes them.
	Added []*File
	// NewestTimestamps has, by table id, a timestamp that later commits must exceed if the change
	// is made. It is for rows that come in past the WAL. The caller holds the commit lock.
	NewestTimestamps map[uint32]int64
	// Excised are the numbers of the files that a drop of a range leaves partly in use.
	Excised []uint64
	// Flushed is the oldest immutable memtable, if Added holds its rows.
	Flushed *Immutable
	// Flags tells the manifest's writer, for one, that it may use the reserve on a full disk.
	Flags manifest.WriteFlags
	// OnApplied, if not nil, is called once reads see the change, before any lock is released.
	OnApplied func()

	// unlogged is set by Set.ApplyUnlogged.
	unlogged bool
	// firstSegment, if not zero, is the WAL segment at which replay is to start.
	firstSegment uint64
}

// update makes the change to the counters of its manifest.
func (c *Change) update(counters *manifest.Counters) {
	if c.Flushed != nil {
		counters.Log = c.Flushed.NextSegment
	}
	if c.firstSegment != 0 {
		counters.Log = c.firstSegment
	}
	if c.Types != nil {
		counters.Types = c.Types
	}
	if c.unlogged {
		counters.Changes++
	}
	if c.Created != nil {
		counters.LastTable = c.Created.ID
	}
	if len(c.Tables) > 0 {
		counters.LastTable = max(counters.LastTable, c.Tables[len(c.Tables)-1].Schema.ID)
	}
	counters.BranchIfRestored()
}
