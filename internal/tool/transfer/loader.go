package transfer

import (
	"context"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

const (
	// batches is how many circulate: one being filled, one being committed, and the rest
	// to even out the two goroutines' speed.
	batches = 4
	// maxBatchSize is the size at which a batch is sent, unless the budget is small.
	maxBatchSize = 256 << 10
	// batchesBeforeBulk is how many batches are sent before the import counts as large.
	batchesBeforeBulk = 32
	// bulkIndex stands for the bulk load where a batch has its index.
	bulkIndex = batches
)

// batch is some rows. It belongs to the goroutine that last received it from a channel.
type batch struct {
	*engine.Batch
	index int
	rows  int64
	err   error // of the first commit that failed, whether of this batch or of an earlier one
}

// loader gathers rows into batches, and commits those in order on a goroutine of its own.
// The commits are buffered, and finish syncs them. The rest of a large import goes into one bulk load,
// which finish commits.
type loader struct {
	ctx       context.Context // never done: what has been read gets committed
	db        *engine.DB
	layout    *layout
	batchSize int

	bulk       *bulkLoad // nil until the import has proved large
	sent       int       // batches
	batch      *batch    // being filled
	full, free chan *batch
	// These belong to the committing goroutine until it closes free.
	committed int64
	err       error

	// lastStatics has, by column, the partition key and the static values that were last written.
	lastStatics map[int]keycodec.Value
}

// startLoader returns a loader whose goroutine runs until finish is called.
func startLoader(ctx context.Context, db *engine.DB, table *layout, memory int64) *loader {
	l := &loader{
		ctx:         context.WithoutCancel(ctx),
		db:          db,
		layout:      table,
		batchSize:   int(min(maxBatchSize, memory/256)),
		full:        make(chan *batch, batches),
		free:        make(chan *batch, batches),
		lastStatics: map[int]keycodec.Value{},
	}
	for i := range batches {
		l.free <- &batch{Batch: db.NewBatch(), index: i}
	}
	l.batch = <-l.free
	go l.commitBatches()
	return l
}

func (l *loader) commitBatches() {
	defer close(l.free)
	for b := range l.full {
		if l.err == nil {
			l.err = b.Commit(l.ctx, engine.Buffered)
		}
		if l.err == nil {
			l.committed += b.rows
		}
		b.rows = 0
		b.err = l.err
		l.free <- b
	}
}

// send hands the batch over, and takes an empty one.
func (l *loader) send() error {
	l.full <- l.batch
	l.sent++
	l.batch = <-l.free
	return l.batch.err
}

// beginBulkLoad waits until every batch has been committed, so that later rows win over theirs, and
// begins the bulk load.
func (l *loader) beginBulkLoad() (err error) {
	for range batches - 1 {
		if b := <-l.free; b.err != nil {
			err = b.err
		}
	}
	if err == nil {
		l.bulk, err = startBulkLoad(l.ctx, l.db)
	}
	return err
}

// finish commits what is left and syncs, and returns how many rows that makes in all.
func (l *loader) finish() (committed int64, err error) {
	l.full <- l.batch
	close(l.full)
	for range l.free { // until the last commit is done
	}
	if l.bulk != nil {
		if l.err = l.bulk.finish(); l.err == nil {
			l.committed += l.bulk.rows
		}
	}
	if err := l.db.Sync(l.ctx); err != nil {
		return 0, errors.Join(l.err, err)
	}
	return l.committed, l.err
}

// rowTooLargeError refuses one row. After any other error of a loader the import must end.
type rowTooLargeError struct{ error }

// add takes a mapping's row, with the change that it stands for, if any.
//
// A write that fails spoils its batch. So the key must have been checked, and a row that
// might be over the engine's limit has a batch to itself.
func (l *loader) add(m *mapping, change *record.Change) error {
	size := 0
	for _, v := range m.row {
		size += len(v.Bytes())
	}
	if l.batch.rows > 0 && l.batch.Size()+size >= l.batchSize {
		if err := l.send(); err != nil {
			return err
		}
		if l.sent == batchesBeforeBulk {
			if err := l.beginBulkLoad(); err != nil {
				return err
			}
		}
	}
	if l.bulk != nil {
		return l.addToBulkLoad(m, change, size)
	}
	return l.addToBatch(m, change)
}

// addToBulkLoad is add for a row whose values have the given size. A write that fails would spoil the whole
// load, so a large row is first tried in the batch, which is otherwise idle.
func (l *loader) addToBulkLoad(m *mapping, change *record.Change, size int) error {
	if size >= l.batchSize {
		row := slices.Clone(m.row) // a write clears its static values
		if err := l.addToBatch(m, change); err != nil {
			return err
		}
		l.discardBatch()
		copy(m.row, row)
	}
	if err := l.write(m, change, l.bulk.BulkLoad, bulkIndex); err != nil {
		return err
	}
	l.bulk.rows++
	return nil
}

func (l *loader) addToBatch(m *mapping, change *record.Change) error {
	err := l.write(m, change, l.batch.Batch, l.batch.index)
	if err == nil {
		l.batch.rows++
		return nil
	}
	alone := l.batch.rows == 0
	l.discardBatch()
	if alone && errors.Is(err, engine.ErrLimit) {
		return rowTooLargeError{err}
	}
	return err
}

func (l *loader) discardBatch() {
	l.batch.Reset()
	l.batch.rows = 0
	clear(l.lastStatics)
}

// write writes a mapping's row in a batch or the bulk load, which has the given index.
func (l *loader) write(m *mapping, change *record.Change, in engine.Scope, index int) error {
	table := m.tables[index]
	if table == nil {
		names := make([]string, len(m.columns))
		for i, column := range m.columns {
			names[i] = l.layout.columns[column].Name
		}
		unbound, err := l.db.Table(l.layout.table, names...)
		if err != nil {
			return err
		}
		table = unbound.In(in)
		m.tables[index] = table
	}
	if change != nil && !l.layout.isStaticRow(m.row) {
		err := table.Row(asArguments(m.row[:l.layout.key])...).Delete(l.ctx)
		if err != nil || change.Deleted {
			return err
		}
	}
	if len(m.statics) > 0 {
		err := l.writeStatics(table, m)
		if err != nil || l.layout.isStaticRow(m.row) {
			return err
		}
		for _, slot := range m.statics {
			m.row[slot] = keycodec.Value{}
		}
	}
	return table.Put(l.ctx, m.row, engine.ExpireApart())
}

// writeStatics writes the static values that differ from those last written to the partition.
func (l *loader) writeStatics(table *engine.Table[engine.Row], m *mapping) error {
	partition := m.row[:l.layout.partition]
	for i, v := range partition {
		if !identical(v, l.lastStatics[i]) {
			clear(l.lastStatics)
			break
		}
	}
	var changed engine.Columns
	for _, slot := range m.statics {
		v, column := m.row[slot], m.columns[slot]
		if v.IsNull() || identical(v, l.lastStatics[column]) {
			continue
		}
		if changed == nil {
			changed = engine.Columns{}
		}
		changed[l.layout.columns[column].Name] = v
		l.lastStatics[column] = v.Clone()
	}
	if changed == nil {
		return nil
	}
	for i, v := range partition {
		l.lastStatics[i] = v.Clone()
	}
	return table.Partition(asArguments(partition)...).SetStatics(l.ctx, changed, engine.TTL(l.layout.ttl))
}

func asArguments(key engine.Row) []any {
	arguments := make([]any, len(key))
	for i, v := range key {
		arguments[i] = v
	}
	return arguments
}

// identical is stricter than Compare, to which the decimals 1.0 and 1.00 are equal.
func identical(a, b keycodec.Value) bool {
	return a.Kind() == b.Kind() && a.Word() == b.Word() && string(a.Bytes()) == string(b.Bytes())
}
