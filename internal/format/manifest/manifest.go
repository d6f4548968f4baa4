// Package manifest stores the one file that says what a database is: its tables,
// their files, and where its log begins. It is replaced whole and atomically, and
// that is the only point at which a flush, a compaction or a schema change takes
// effect. While many tables are being created it only points to a journal.
// docs/format/manifest.md specifies the bytes.
//
// Start with Manifest, then Writer.Write.
package manifest

import (
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// Manifest is the durable state of a database, less its log.
type Manifest struct {
	Counters
	Tables []Table // by id
}

// Counters are what must never go back, where the log begins, and whose it all is.
type Counters struct {
	// ID is drawn at random for a new database. Its backups share it.
	ID uint64
	// Seq and Time are at least the number and the timestamp of every commit that
	// is in a file.
	Seq  uint64
	Time int64
	// Clock is the last reading of the expiry clock.
	Clock int64
	Times
	// Log is the segment at which replay starts, or zero if there is no log.
	Log uint64
	// These are the last numbers used. Files and runs share LastFile.
	LastLog, LastFile uint64
	LastTable         uint32
	// Changes counts the changes that are in no log: those of the schema.
	Changes uint64
	// backup is what progress was when the database was written as a backup, or zero.
	backup uint64
	// branches has one for each restore that the database descends from, oldest first. Copies
	// of the Counters share it, so it is never changed in place.
	branches []branch
}

// Replays reports whether recovery would replay the WAL segment with the given number.
func (c *Counters) Replays(segment uint64) bool { return c.Log != 0 && segment >= c.Log }

// progress is above zero, and grows with every commit and every change.
func (c *Counters) progress() uint64 { return 1 + c.Seq + c.Changes }

// MarkBackup makes IsBackup true.
func (c *Counters) MarkBackup() {
	c.Log = 0
	c.backup = c.progress()
	c.dropEmptyBranch()
}

// IsBackup reports whether the database was made as a backup, and has taken no write
// since. Opening and compacting it do not count.
func (c *Counters) IsBackup() bool { return c.Log == 0 && c.backup == c.progress() }

// WasBackup reports whether the database was made as a backup.
func (c *Counters) WasBackup() bool { return c.backup != 0 }

// Table is a table and its runs.
type Table struct {
	Schema *schema.Table
	Runs   []SortedRun
	Purged purged.Record
}

// SortedRun is files that do not overlap, in order.
type SortedRun struct {
	ID uint64
	// Into is the run that this one is being merged into, or zero.
	Into  uint64
	Files []File
}

// File lists a piece: a file, or the part of it within Bounds if that is not empty.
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

// Files yields each file, once for each time that it is listed, with its table's id.
func (m *Manifest) Files(yield func(uint32, File) bool) {
	for _, t := range m.Tables {
		for _, r := range t.Runs {
			for _, f := range r.Files {
				if !yield(t.Schema.ID, f) {
					return
				}
			}
		}
	}
}
