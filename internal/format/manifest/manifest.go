// Package manifest stores the one file that says what a database is: its tables, their SSTables,
// and where its write-ahead log (WAL) begins. docs/format/manifest.md specifies the bytes.
//
// Unlike LevelDB's MANIFEST, it is not a log of edits. It is a snapshot, which is replaced whole by
// an atomic rename. That rename is the only point at which a flush, a compaction or a schema change
// takes effect, so after a crash either the old manifest or the new one is in force. The one
// exception is a new table, which may be appended to a journal.
//
// Start with Manifest, then Writer.Write in writer.go. The other files each handle one special case:
// creating many tables (journal.go), a full disk (reserve.go), a manifest that something else has
// replaced (ownership.go), restored backups (lineage.go) and a clock that jumps (times.go).
package manifest

import (
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/usertype"
)

// Manifest is the durable state of a database, apart from its WAL.
type Manifest struct {
	Counters
	Tables []Table // in order of ID
}

// Counters is the part of a manifest that is not per table: the database's identity, the numbers
// that must never be reused, the start of the WAL, and the named types.
type Counters struct {
	// ID is drawn at random for a new database. Its backups share it.
	ID uint64
	// Seq and Time are at least the sequence number and the timestamp of every commit that
	// is in an SSTable.
	Seq  uint64
	Time int64
	// Clock is the last reading of the expiry clock.
	Clock int64
	Times
	// Log is the WAL segment at which replay starts, or zero if there is no WAL.
	Log uint64
	// These are the last numbers used. SSTables and sorted runs share LastFile.
	LastLog, LastFile uint64
	LastTable         uint32
	// Changes counts the changes that are not in the WAL: schema changes, and imports and drops of ranges.
	Changes uint64
	// Types are the named types. Copies of the Counters share them.
	Types usertype.Set
	// backup is what progress was when the database was written as a backup, or zero.
	backup uint64
	// branches has an entry for each restore that the database descends from, oldest first. Copies
	// of the Counters share it, so it is never changed in place.
	branches []branch
}

// Replays reports whether recovery would replay the WAL segment with the given number.
func (c *Counters) Replays(segment uint64) bool { return c.Log != 0 && segment >= c.Log }

// progress is a position in the database's history. It is above zero, and grows with every commit
// and every change.
func (c *Counters) progress() uint64 { return 1 + c.Seq + c.Changes }

// MarkBackup makes c the counters of a backup, which has no WAL.
func (c *Counters) MarkBackup() {
	c.Log = 0
	c.backup = c.progress()
	c.dropEmptyBranch()
}

// IsBackup reports whether the database was made as a backup, and has taken no write
// since. Opening and compacting it do not count.
func (c *Counters) IsBackup() bool { return c.Log == 0 && c.backup == c.progress() }

// WasBackup reports whether the database was made as a backup, even if it has been written to since.
func (c *Counters) WasBackup() bool { return c.backup != 0 }

// Table is a table, its sorted runs, and the record of where its tombstones have been purged.
type Table struct {
	Schema *schema.Table
	Runs   []SortedRun
	Purged purged.Record
	// ValueFiles are the files whose large values the runs' other files refer to. One may be in a run too.
	ValueFiles []ValueFile
}

// SortedRun is SSTables that do not overlap, in key order.
type SortedRun struct {
	ID uint64
	// Into is the run that this one is being merged into, or zero.
	Into  uint64
	Files []File
}

// File lists a virtual SSTable: a whole file, or the part of it within Bounds if that is not empty.
type File struct {
	Number uint64
	Size   int64
	Bounds row.Range
}

// Schemas returns the tables' definitions.
func (m *Manifest) Schemas() []*schema.Table {
	schemas := make([]*schema.Table, len(m.Tables))
	for i, t := range m.Tables {
		schemas[i] = t.Schema
	}
	return schemas
}

// Files yields each file, once for each time that it is listed, with its table's id. That includes
// value files.
func (m *Manifest) Files(yield func(uint32, File) bool) {
	for _, t := range m.Tables {
		for _, r := range t.Runs {
			for _, f := range r.Files {
				if !yield(t.Schema.ID, f) {
					return
				}
			}
		}
		for _, f := range t.ValueFiles {
			if !yield(t.Schema.ID, File{Number: f.Number, Size: f.Size}) {
				return
			}
		}
	}
}
