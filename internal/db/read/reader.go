package read

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/keycodec"
)

// Reader reads one table at one point in time. Its zero value is ready to Open, and it keeps
// its memory for the next time. It is for one goroutine at a time.
type Reader struct {
	// Scanner holds the current batch of a scan.
	Scanner

	view
	manager  *Manager
	snapshot *Snapshot   // nil outside a snapshot, and in a transaction
	txn      Transaction // nil outside one
	own      OwnWrites

	getters    [row.Sections]Getter
	lookup     row.Point
	ownRow     row.ColumnBatch
	scanning   bool
	candidates []candidate // scratch space for Prefetch
}

// view is what a Reader has pinned, and how it reads that.
type view struct {
	point   version.ReadPoint
	sources version.Sources
	layouts [row.Sections]*row.Layout
	now     row.Now
	dead    CachedRanges
}

// Open pins a table as it is now, or in a snapshot or a transaction if one is given. It
// returns the table's schema, or nil if there is no such table. Unless there is an error, the
// caller must Close r, even if the schema is nil.
func (r *Reader) Open(m *Manager, id uint32, snapshot *Snapshot, txn Transaction) (_ *schema.Table, err error) {
	r.manager = m
	r.snapshot = snapshot
	r.txn = txn
	if txn != nil {
		snapshot = txn.Snapshot()
	}
	if snapshot == nil {
		r.point, err = m.Current.PinVisible()
	} else {
		r.point, err = snapshot.Pin()
	}
	if err != nil || !r.point.Sources(id, &r.sources) {
		return nil, err
	}
	r.layouts = r.sources.Schema.Layouts
	// The ranges are loaded after the pin and before the clock is read, as in Snapshot.Init.
	switch {
	case snapshot != nil:
		r.dead = snapshot.DeadRanges.Load()
		r.now = snapshot.Now
	case r.sources.Expiring:
		r.dead = m.DeadRanges.Load()
		r.now = m.Clock.Now()
	default:
		r.dead = m.DeadRanges.Load()
		r.now = m.Clock.Last() // cheaper, and nothing without a TTL can tell the difference
	}
	if txn != nil {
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

// Project makes r leave some columns unread. The layouts must be the schema's in every other respect.
func (r *Reader) Project(layouts *[row.Sections]*row.Layout) { r.layouts = *layouts }

// Get returns a column batch whose only row is the one at key, or nil. It is valid until the next Get
// of that section. The first partitionLen bytes of key are the partition key.
func (r *Reader) Get(section row.Section, key []byte, partitionLen int) (*row.ColumnBatch, error) {
	if r.txn != nil {
		r.txn.NoteKey(r.sources.Schema.ID, key)
	}
	r.lookup.Section = section
	r.lookup.Layout = r.layouts[section]
	r.lookup.SetKey(key, partitionLen)
	return r.getters[section].Get(&r.sources, &r.lookup, r.now)
}

// PurgedUpTo returns the newest timestamp of the tombstones that compaction may have purged at a
// key, or row.Never.
func (r *Reader) PurgedUpTo(key []byte) int64 {
	return r.point.Table(r.sources.Schema.ID).Purged.Map.At(key)
}

// CountGet adds one get, and the SSTables checked since the last call, to a table's counters.
func (r *Reader) CountGet(counters *metrics.Table) {
	g := &r.getters[row.Rows]
	counters.Gets.Add(1)
	if g.FilesChecked > 0 {
		counters.FilesChecked.Add(g.FilesChecked)
	}
	if g.FilesRead > 0 {
		counters.FilesRead.Add(g.FilesRead)
	}
	if g.FilesRead > g.FilesFound {
		counters.FalsePositives.Add(g.FilesRead - g.FilesFound)
	}
	g.FilesChecked = 0
	g.FilesRead = 0
	g.FilesFound = 0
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
	r.scanning = false
}

// unpin releases the memtables and files. The reader can then only be closed.
func (r *Reader) unpin() {
	if r.point.ReadState == nil {
		return
	}
	if r.scanning {
		r.shareDeadRanges()
	}
	if r.scanning && r.txn != nil {
		r.txn.EndScan(r, row.Everything)
	}
	if r.own.Memtable != nil {
		r.own.Memtable.Unref()
	}
	r.point.Unpin()
	r.point = version.ReadPoint{}
	r.dead = CachedRanges{}
	r.snapshot = nil
	r.txn = nil
	r.own = OwnWrites{}
}
