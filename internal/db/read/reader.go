package read

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
)

// Reader reads one table at one point in time. Its zero value is ready to Open, and it keeps
// its memory for the next time. It is for one goroutine at a time.
type Reader struct {
	// Scanner holds the current batch of a scan.
	Scanner

	view
	pinning   bool   // the view is pinned. Otherwise it is that of the last read.
	sourcesOf uint32 // the table whose sources the view has, and nothing else
	manager   *Manager
	snapshot  *Snapshot   // nil outside a snapshot, and in a transaction
	txn       Transaction // nil outside one
	own       OwnWrites

	getters    [row.Sections]Getter
	lookup     row.Get
	ownRow     row.ColumnBatch
	scanning   bool
	candidates []candidate // scratch space for Prefetch
}

// view is what a Reader has pinned, and how it reads that.
type view struct {
	point   version.ReadPoint
	sources version.Sources
	clock   clockReading
	dead    CachedRanges
}

// clockReading is the instant of a read. Reading the clock is costly, so a get puts that off until it
// has found a row. It is read at most once, so all of a read sees the same instant.
type clockReading struct {
	now    row.Now
	unread *clock.Clock // nil once now is set
}

func (c *clockReading) read() *row.Now {
	if c.unread != nil {
		c.readClock()
	}
	return &c.now
}

func (c *clockReading) readClock() {
	c.now = c.unread.Now()
	c.unread = nil
}

// Open pins a table as it is now, or in a snapshot or a transaction if one is given. It
// returns the table's schema, or nil if there is no such table. Unless there is an error, the
// caller must Close r, even if the schema is nil.
func (r *Reader) Open(m *Manager, id uint32, snapshot *Snapshot, txn Transaction) (*schema.Table, error) {
	if snapshot != nil || txn != nil {
		return r.openAt(m, id, snapshot, txn)
	}
	point, err := m.Current.PinVisible()
	if err != nil {
		return nil, err
	}
	r.pinning = true
	// The last read's sources are still right if nothing has been committed or published since. The
	// point does not show what has been published in an immutable memtable, so with one they are found again.
	if point != r.point || id != r.sourcesOf || len(point.Memtables) > 1 {
		r.manager = m
		if !r.findSources(point, id) {
			return nil, nil
		}
	}
	// The ranges are loaded after the pin and before the clock is read, as in Snapshot.Init.
	r.dead = m.DeadRanges.Load()
	if r.sources.Expiring {
		r.clock.unread = m.Clock
	} else {
		r.clock = clockReading{now: m.Clock.Last()} // cheaper, and nothing without a TTL can tell the difference
	}
	return r.sources.Schema, nil
}

// findSources sets r's read point and sources, and reports whether the table exists.
func (r *Reader) findSources(point version.ReadPoint, id uint32) bool {
	r.point = point
	r.sourcesOf = noTable
	if !point.Sources(id, &r.sources) {
		return false
	}
	r.sourcesOf = id
	return true
}

// noTable is not the id of any table.
const noTable = 0

// openAt is Open in a snapshot or a transaction.
func (r *Reader) openAt(m *Manager, id uint32, snapshot *Snapshot, txn Transaction) (*schema.Table, error) {
	at := snapshot
	if txn != nil {
		at = txn.Snapshot()
	}
	point, err := at.Pin()
	if err != nil {
		return nil, err
	}
	r.pinning = true
	r.manager = m
	r.snapshot = snapshot
	r.txn = txn
	if !r.findSources(point, id) {
		return nil, nil
	}
	r.dead = at.DeadRanges.Load()
	r.clock = clockReading{now: at.Now}
	if txn != nil {
		r.sourcesOf = noTable // they will include the transaction's writes
		err = r.addOwnWrites()
	}
	if err != nil {
		r.Close()
	}
	return r.sources.Schema, err
}

func (r *Reader) addOwnWrites() (err error) {
	r.own, err = r.txn.OwnWrites()
	if err != nil {
		return err
	}
	r.dead = r.own.DeadRanges
	if r.own.Memtable != nil {
		r.sources.Add(r.own.Rows)
	}
	return nil
}

// Scan begins the reader's one scan. The query must stay unchanged until Close.
func (r *Reader) Scan(ctx context.Context, q *Query) {
	r.scanning = true
	if r.txn != nil {
		r.txn.BeginScan(r, r.sources.Schema.ID, q.Keys.Clone())
	}
	r.open(ctx, &r.view, q)
}

// Next moves to the next batch of the scan, which is not empty, and reports whether there is one.
func (r *Reader) Next() (bool, error) {
	newPartition := false
	for {
		more, err := r.next()
		if !more {
			return false, err
		}
		if r.txn != nil {
			r.noteBatch()
		}
		newPartition = newPartition || r.NewPartition
		if r.From < r.To {
			r.NewPartition = newPartition
			return true, nil
		}
	}
}

// Split cuts the ring into n ranges that hold about equal shares of the reader's table.
func (r *Reader) Split(ctx context.Context, n int) ([]keycodec.TokenRange, error) {
	return Split(ctx, r.sources, n)
}

// Close releases what the reader has pinned. Its rows are no longer valid.
func (r *Reader) Close() {
	r.unpin()
	if r.scanning {
		r.close()
	}
	for section := range r.getters {
		r.getters[section].Release()
	}
	r.getters[row.Rows].prefetched = false
	r.scanning = false
}

// unpin releases the memtables and files. The reader can then only be closed.
func (r *Reader) unpin() {
	if !r.pinning {
		return
	}
	if r.scanning && r.merging {
		r.shareDeadRanges()
	}
	if r.txn != nil {
		r.leaveTransaction()
	}
	r.point.Unpin()
	r.pinning = false
	r.dead = CachedRanges{}
	r.snapshot = nil
}

func (r *Reader) leaveTransaction() {
	if r.scanning {
		r.txn.EndScan(r, row.Everything)
	}
	if r.own.Memtable != nil {
		r.own.Memtable.Unref()
	}
	r.txn = nil
	r.own = OwnWrites{}
}
