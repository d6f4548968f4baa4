package store

import (
	"bytes"
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/memtable"
)

// Reader reads one table at one point in time. Its zero value is ready to Open, and
// it keeps its memory for the next time. It is for one goroutine at a time.
type Reader struct {
	// Scanner holds the current stretch of a scan.
	read.Scanner

	store    *Store
	point    version.ReadPoint
	sources  version.Sources
	now      row.Now
	dead     knownDead
	snapshot *Snapshot // nil outside one, and in a transaction
	tx       *Tx
	private  *memtable.Memtable // the transaction's writes
	steps    uint32             // how many of private's commits it sees

	getters  [row.Sections]read.Getter
	lookup   row.Point
	own      row.ColumnBatch
	query    read.Query
	scanning bool
}

// Open pins a table as it is now, or in a snapshot or transaction if one is given.
// It returns nil if the table does not exist. Unless there is an error, the caller
// must Close r.
func (r *Reader) Open(s *Store, id uint32, in *Snapshot, tx *Tx) (_ *schema.Table, err error) {
	r.store, r.snapshot = s, in
	r.tx, r.steps = tx, 0
	if tx != nil {
		in = &tx.snapshot
	}
	if in == nil {
		r.point, err = s.PinVisible()
	} else {
		r.point, err = in.pin()
	}
	if err != nil || !r.point.Sources(id, &r.sources) {
		return nil, err
	}
	// The order matters, as in Snapshot.begin.
	r.dead = s.deadRanges.load()
	switch {
	case in != nil:
		r.dead = in.dead.load()
		r.now = in.now
	case r.sources.Expiring:
		r.now = s.clock.Now()
	default:
		r.now = s.clock.Last() // nothing here can tell the difference
	}
	if tx != nil {
		err = tx.show(r)
	}
	if err != nil {
		r.Close()
	}
	return r.sources.Schema, err
}

// Timestamp returns a cell's timestamp as users should see it: a transaction's own
// writes do not have theirs yet.
func (r *Reader) Timestamp(c *row.Cell) int64 {
	if c.Time >= privateTime {
		return r.now.Clock
	}
	return c.Time
}

// Get returns a run whose only row is the one at key, lent until the next Get of
// that section, or nil. The first split bytes of key are the partition key.
func (r *Reader) Get(section row.Section, key []byte, split int) (*row.ColumnBatch, error) {
	if r.tx != nil {
		r.tx.noteKey(r.sources.Schema.ID, key)
	}
	r.lookup.Section = section
	r.lookup.Layout = r.sources.Schema.Layouts[section]
	r.lookup.Locate(key, split)
	return r.getters[section].Get(&r.sources, &r.lookup, r.now)
}

// ownVersion returns what the reader's transaction has written to the row that Get last
// looked for, or nil.
func (r *Reader) ownVersion() *row.Row {
	if r.private == nil {
		return nil
	}
	part, ok := r.private.Snapshot().Part(r.sources.Schema)
	if !ok || !part.Get(&r.lookup, &r.own) {
		return nil
	}
	return r.own.Row(0)
}

// WroteCell reports whether the reader's transaction has written, at the commit's
// timestamp, a value or a null to one column of the row that Get last looked for.
func (r *Reader) WroteCell(column uint32) bool {
	own := r.ownVersion()
	return own != nil && slices.ContainsFunc(own.Cells, func(c row.Cell) bool { return c.Column == column && c.Time > privateTime })
}

// WallOf returns the row.Stamp.Wall of a cell in the row that Get last found, as a write must
// give it. That of the reader's own transaction is left to the commit.
func (r *Reader) WallOf(c *row.Cell) int64 {
	if c.Wall != r.now.Wall() {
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

// PurgedUpTo returns the newest timestamp that may have been purged at a key, or row.Never.
func (r *Reader) PurgedUpTo(key []byte) int64 {
	return r.point.Table(r.sources.Schema.ID).Purged.Map.At(key)
}

// Wall returns the row.Stamp.Wall that the reader's transaction sees in its own writes.
func (r *Reader) Wall() int64 { return r.now.Wall() }

// Tally adds one get, and the files asked since the last call, to a table's usage.
func (r *Reader) Tally(u *Usage) {
	g := &r.getters[row.Rows]
	u.Gets.Add(1)
	if g.Asked > 0 {
		u.Asked.Add(g.Asked)
	}
	if g.Read > 0 {
		u.Read.Add(g.Read)
	}
	if g.Read > g.Found {
		u.Misled.Add(g.Read - g.Found)
	}
	g.Asked = 0
	g.Read = 0
	g.Found = 0
}

// Scan begins the reader's one scan, whose bytes must stay unchanged until Close.
func (r *Reader) Scan(ctx context.Context, q *read.Query) {
	r.query, r.scanning = *q, true
	r.query.Dead, r.query.At = r.dead.DeadRanges, r.point.CommitID()
	if r.tx != nil {
		r.tx.beginScan(r, tableRange{r.sources.Schema.ID, q.Keys.Clone()})
	}
	r.Scanner.Open(ctx, &r.sources, &r.query, r.now)
}

// Next moves to the next stretch of the scan.
func (r *Reader) Next() (bool, error) {
	more, err := r.Scanner.Next()
	if r.tx != nil {
		if more && r.Entered && r.query.Statics {
			r.tx.noteKey(r.sources.Schema.ID, r.Partition)
		}
		if more && r.Left() == 0 {
			r.noteLimitReached()
		}
	}
	return more, err
}

// noteLimitReached tells the transaction that the scan depends only on the keys up to its
// last row.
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
	r.tx.endScan(r, keys)
}

// Split is read.Split of the reader's table.
func (r *Reader) Split(ctx context.Context, n int) ([]keycodec.TokenRange, error) {
	return read.Split(ctx, r.sources, n)
}

// Close ends the loan of every row.
func (r *Reader) Close() {
	r.unpin()
	if r.scanning {
		r.Scanner.Close()
	}
	for section := range r.getters {
		r.getters[section].Release()
	}
	r.scanning = false
}

// unpin lets go of the memtables and files. The reader can then only be closed.
func (r *Reader) unpin() {
	if r.point.ReadState == nil {
		return
	}
	if r.scanning {
		r.rememberDead()
	}
	if r.scanning && r.tx != nil {
		r.tx.endScan(r, row.Everything)
	}
	if r.private != nil {
		r.private.Unref()
	}
	r.point.Unpin()
	r.point, r.dead = version.ReadPoint{}, knownDead{}
	r.snapshot = nil
	r.tx, r.private = nil, nil
}
