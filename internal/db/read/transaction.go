package read

import (
	"bytes"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/memtable"
)

// Transaction is what a Reader needs of the transaction that it reads in. The reader sees the
// transaction's snapshot under its own writes, and tells it which keys the results depend on.
type Transaction interface {
	Snapshot() *Snapshot
	// OwnWrites returns the writes so far. The caller must Unref the memtable, if there is one.
	OwnWrites() (OwnWrites, error)
	// EachOwnWrite calls fn, until it returns true, with the keys of the writes to a table that
	// any read has seen. The caller must have a reference to their memtable.
	EachOwnWrite(table *schema.Table, fn func(row.Range) bool)
	// AddDeadRanges remembers what a scan has found. commits is the OwnWrites.Commits that the scan saw.
	AddDeadRanges(found []DeadRange, commits uint32)

	// NoteKey adds one key to the read set: the keys that are checked for conflicts at commit.
	NoteKey(table uint32, key []byte)
	// BeginScan notes the keys that a reader's scan asks for, and keeps their bytes.
	BeginScan(r *Reader, table uint32, keys row.Range)
	// EndScan adds to the read set those of the scan's keys that are within reached. It does
	// nothing the second time.
	EndScan(r *Reader, reached row.Range)
}

// OwnWrites is a transaction's writes, as its reads see them. Its fields are all of one instant.
type OwnWrites struct {
	// Memtable is private to the transaction. It is nil if nothing has been written.
	Memtable *memtable.Memtable
	// Rows is what Memtable held then.
	Rows memtable.Snapshot
	// Commits counts the batches that had been applied to it.
	Commits uint32
	// DeadRanges is the snapshot's, less what has been written.
	DeadRanges CachedRanges
}

// OwnTimestamp is above every real timestamp. A transaction's own writes have timestamps from
// here up, so that they win over all that it reads.
const OwnTimestamp = math.MaxInt64 / 2

// Timestamp returns a cell's timestamp as users should see it: a transaction's own writes do
// not have theirs yet.
func (r *Reader) Timestamp(c *row.Cell) int64 {
	if c.Time >= OwnTimestamp {
		return r.clock.read().Clock
	}
	return c.Time
}

// ownVersion returns what the reader's transaction has written to the row that Get last looked
// for, or nil.
func (r *Reader) ownVersion() *row.Row {
	if r.own.Memtable == nil {
		return nil
	}
	part, ok := r.own.Memtable.Snapshot().Part(r.sources.Schema)
	if !ok || !part.Get(&r.lookup.Point, &r.ownRow) {
		return nil
	}
	return r.ownRow.Row(0)
}

// WroteCell reports whether the reader's transaction has written, at the commit's timestamp, a
// value or a null to one column of the row that Get last looked for.
func (r *Reader) WroteCell(column uint32) bool {
	own := r.ownVersion()
	if own == nil {
		return false
	}
	return slices.ContainsFunc(own.Cells, func(c row.Cell) bool { return c.Column == column && c.Time > OwnTimestamp })
}

// Wall returns the clock reading (row.Stamp.Wall) that a transaction's own writes bear until it commits.
func (r *Reader) Wall() int64 { return r.clock.read().Wall() }

// WallOf returns the row.Stamp.Wall that a write must give in order to expire together with c, a cell
// of the row that Get last found. If the reader's own transaction wrote c, that is not known until
// the commit, and WallOf returns row.Pending.Wall.
func (r *Reader) WallOf(c *row.Cell) int64 {
	if c.Wall != r.clock.read().Wall() {
		return c.Wall
	}
	if own := r.ownVersion(); own != nil {
		for written := range own.All {
			if written.Column == c.Column && written.Stamp == c.Stamp {
				return row.Pending.Wall
			}
		}
	}
	return c.Wall
}

// noteBatch tells the transaction what the scan's current batch depends on, beyond the scan's keys.
func (r *Reader) noteBatch() {
	if r.NewPartition && r.query.Statics {
		r.txn.NoteKey(r.sources.Schema.ID, r.Partition)
	}
	if r.remaining == 0 {
		r.noteLimitReached()
	}
}

// noteLimitReached tells the transaction that the scan depends only on the keys up to its last row.
func (r *Reader) noteLimitReached() {
	// A partition with only a static row depends on having no other.
	last := row.Under(r.Partition)
	if r.Batch != nil {
		last.Lo = bytes.Clone(r.Batch.Key(r.To - 1))
		last.Hi = row.AppendNext(nil, last.Lo)
	}
	keys := row.Everything
	if r.query.Reverse {
		keys.Lo = last.Lo
	} else {
		keys.Hi = last.Hi
	}
	r.txn.EndScan(r, keys)
}
