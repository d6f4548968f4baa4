package engine

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/engine/internal/bind"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/keycodec"
)

// A scan decodes a few dozen rows at a time into workspace.vectors, which has one vector for each
// column of the caller's rows. Everything that reads many rows starts from those:
//
//	read.Reader.Next ── nextVectors ──┬── vectorsToRows       Cursor, LendEach
//	                                  ├── structBuffer.each   Rows, Each, All, Page
//	                                  ├── ColumnBatch         EachBatch
//	                                  └── aggregate.add       Count, Sum, Min, Max

// scanState is the progress of a scan.
type scanState struct {
	// count is how many rows the vectors hold, and next the index in the reader's batch of the row after them.
	count, next int
	// prefilled is how many rows of w.values already hold the values of the repeated vectors.
	prefilled int
	// partitionOnly is set if the current result has only a partition key and static values.
	partitionOnly bool
	// distinct is set by Query.Partitions.
	distinct bool
	// partitionKeyKnown is set if w.keyValues holds the key of the scan's one partition.
	partitionKeyKnown bool
	err               error
}

// scanOptions are the settings of a scan that do not come from its query.
type scanOptions struct {
	// taken is how many rows of the first partition earlier pages have returned.
	taken int
	// leased is set for a Cursor. Its memtables and files may be unpinned while a row is in use,
	// so the rows must be copies.
	leased bool
	// total, if not nil, may be given rows in place of their being returned.
	total *total.Total
	// mixesPartitions is set if the caller does not ask where each partition begins.
	mixesPartitions bool
	// keepsKeys is set if the caller may ask the reader's batch for the key of any row.
	keepsKeys bool
}

// open begins a scan of the query's rows. The caller must release the workspace.
func (q *query) open(ctx context.Context, opts scanOptions) (*workspace, error) {
	if q.err != nil {
		return nil, q.err
	}
	if q.selected != nil {
		q = q.clone()
		q.boundTable = q.selected
	}
	w := q.getWorkspace()
	if err := q.beginScan(ctx, w, opts); err != nil {
		w.release()
		return nil, err
	}
	return w, nil
}

// beginScan is open in a given workspace.
func (q *query) beginScan(ctx context.Context, w *workspace, opts scanOptions) error {
	if err := q.beginRead(ctx, w); err != nil {
		return err
	}
	if err := q.checkConditions(q.where, w.plan.schema); err != nil {
		return err
	}
	stored := &w.query
	stored.Keys = q.keys
	stored.Gap = q.gap
	stored.Partition = q.partition
	stored.Route = q.route
	stored.Reverse = q.reverse
	stored.Limit = q.limit
	stored.PerPartition = q.perPartition
	stored.Resumed = nil
	stored.Taken = opts.taken
	stored.Where = q.where
	stored.Total = opts.total
	stored.Projections = &w.plan.projections
	stored.KeyWords = q.fixedKey.size == integerKeySize && !opts.keepsKeys
	stored.KeyFlip = q.fixedKey.flip
	stored.Copies = opts.leased
	stored.Statics = len(w.plan.projections[row.Statics].Outputs) > 0 || q.filtersStatics()
	stored.StaticOnly = q.staticOnly || q.distinct
	if q.distinct {
		stored.PerPartition = 1
	}
	rowIsPartition := len(q.keySchema.Clustering) == 0
	partitionsMatter := !opts.mixesPartitions || q.bindsPartitionKey || stored.Statics || stored.StaticOnly
	stored.AcrossPartitions = stored.PerPartition == read.Unlimited && (rowIsPartition || !partitionsMatter)
	if q.after != nil {
		rest := row.Range{Lo: row.AppendAfter(nil, q.after), Hi: row.Everything.Hi}
		if q.reverse {
			rest = row.Range{Hi: q.after}
		}
		stored.Keys = q.keys.Intersect(rest)
		stored.Resumed = q.after[:q.partitionLen]
	}
	stored.Clustering = row.Range{}
	if q.clustering.Hi != nil {
		q.narrowToClustering(stored)
	}
	w.scan = scanState{distinct: q.distinct}
	if w.vectorsOf != w.plan || w.plan.lacksColumns {
		w.vectorsOf = w.plan
		w.resetVectors()
	}
	w.reader.Scan(ctx, stored)
	return nil
}

// resetVectors makes every vector null. That of a column which an old snapshot lacks stays so.
func (w *workspace) resetVectors() {
	kinds := w.table.kinds
	w.vectors = slices.Grow(w.vectors[:0], len(kinds))[:len(kinds)]
	for i, kind := range kinds {
		w.vectors[i].Kind = kind
		repeat(&w.vectors[i], keycodec.Value{})
	}
}

// repeat gives all the rows of v one value.
func repeat(v *bind.Vector, value keycodec.Value) {
	v.Repeated = true
	v.Value = value
}

// nextVectors decodes up to limit more rows into w.vectors, and reports whether there are any.
func (w *workspace) nextVectors(limit int) bool {
	s := &w.scan
	r := &w.reader
	if s.next >= r.To && !w.nextBatch() {
		return false
	}
	from := s.next
	s.count = min(r.To-from, limit)
	s.next += s.count
	if s.partitionOnly {
		return true
	}
	outputs := w.plan.projections[row.Rows].Outputs
	for i := range outputs {
		stored := &r.Batch.Vectors[outputs[i].Vector]
		v := &w.vectors[outputs[i].Index]
		v.Repeated = false
		if stored.NoNulls && r.Batch.Brief != nil {
			v.States = nil
		} else {
			v.States = stored.States[from:s.next]
		}
		if outputs[i].Form != row.Bytes {
			v.Words = stored.Words[from:s.next]
		} else {
			v.Bytes = stored.Bytes[from:s.next]
		}
	}
	if w.query.AcrossPartitions && w.table.bindsPartitionKey {
		s.err = w.decodePartitionKeys(r.Batch, from, s.count)
	} else if w.table.bindsClusteringKey {
		s.err = w.decodeClusteringKeys(r.Batch, from, s.count)
	}
	return s.err == nil
}

// nextBatch moves the reader to its next batch, and sets the vectors that are the same in all its rows.
func (w *workspace) nextBatch() (more bool) {
	s := &w.scan
	r := &w.reader
	more, s.err = r.Next()
	if !more {
		return false
	}
	s.next = r.From
	s.partitionOnly = s.distinct || r.Batch == nil
	if !r.NewPartition {
		return true
	}
	if s.partitionOnly {
		w.resetVectors()
	}
	s.prefilled = 0
	if !s.partitionKeyKnown {
		w.partitionBytes = w.partitionBytes[:0]
		s.err = w.splitPartitionKey(r.Partition)
	}
	for i, value := range w.keyValues {
		if index := w.table.keyIndexes[i]; index >= 0 {
			repeat(&w.vectors[index], value)
		}
	}
	statics := w.plan.projections[row.Statics].Outputs
	for i := range statics {
		repeat(&w.vectors[statics[i].Index], statics[i].First(r.Static))
	}
	return s.err == nil
}

// decodeRows returns the values of the next rows, end to end, or nil if there are none. They are
// valid until the next call.
func (w *workspace) decodeRows() Row {
	if !w.nextVectors(w.table.rowsPerDecode) {
		return nil
	}
	return w.vectorsToRows()
}

// vectorsToRows returns the rows of w.vectors, end to end, in the spare capacity of w.values.
func (w *workspace) vectorsToRows() Row {
	s := &w.scan
	width := len(w.values)
	w.values = slices.Grow(w.values, (s.count-1)*width)
	rows := w.values[:s.count*width]
	for index := range w.vectors {
		v := &w.vectors[index]
		if !v.Repeated {
			spread(rows[index:], width, v, s.count)
			continue
		}
		value := v.Value
		for at := s.prefilled*width + index; at < len(rows); at += width {
			rows[at] = value
		}
	}
	s.prefilled = max(s.prefilled, s.count)
	return rows
}

// spread sets every stride'th element of values from the n rows of v, which is not repeated.
func spread(values []keycodec.Value, stride int, v *bind.Vector, n int) {
	kind := v.Kind
	at := 0
	if kind.IsWord() {
		for _, word := range v.Words[:n] {
			values[at].SetWord(kind, word)
			at += stride
		}
	} else {
		for _, b := range v.Bytes[:n] {
			values[at] = keycodec.FromBytes(kind, b)
			at += stride
		}
	}
	if len(v.States) == 0 || row.AllLive(v.States) {
		return
	}
	for i, state := range v.States {
		if state != row.Live {
			values[i*stride] = keycodec.Value{}
		}
	}
}
