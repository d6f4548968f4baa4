package transfer

import (
	"context"
	"errors"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

const (
	// batches is how many go round: one being filled, one being committed, and the rest
	// to even out the two sides' pace.
	batches = 4
	// mostBatch is the size at which a batch is sent, unless the budget is small.
	mostBatch = 256 << 10
)

// batch is some rows, and is the loader's or the committer's by turns.
type batch struct {
	*engine.Batch
	index int
	rows  int64
	// err is that of the first commit that failed, once this batch is back from it or from
	// a later turn.
	err error
}

// loader gathers rows into batches, and commits those in order on a goroutine of its own.
// The commits are buffered, and finish syncs them.
type loader struct {
	ctx       context.Context // never done: what has been read gets committed
	db        *engine.DB
	layout    *layout
	keys      *keys
	batchSize int

	batch      *batch
	full, free chan *batch
	// These are the committer's until it closes free.
	committed int64
	err       error

	// lastStatics is the partition key and the static values that were last written.
	lastStatics map[int]keycodec.Value
}

func newLoader(ctx context.Context, db *engine.DB, l *layout, memory int64) (*loader, error) {
	keys, err := newKeys(l, memory)
	if err != nil {
		return nil, err
	}
	ld := &loader{
		ctx: context.WithoutCancel(ctx), db: db, layout: l, keys: keys, batchSize: int(min(mostBatch, memory/256)),
		full: make(chan *batch, batches), free: make(chan *batch, batches), lastStatics: map[int]keycodec.Value{},
	}
	for i := range batches {
		ld.free <- &batch{Batch: db.NewBatch(), index: i}
	}
	ld.batch = <-ld.free
	go ld.commit()
	return ld, nil
}

func (l *loader) commit() {
	defer close(l.free)
	for p := range l.full {
		if l.err == nil {
			if l.err = p.Commit(l.ctx, engine.Buffered); l.err == nil {
				l.committed += p.rows
			}
		}
		p.rows, p.err = 0, l.err
		l.free <- p
	}
}

// send hands the batch over, and takes an empty one.
func (l *loader) send() error {
	l.full <- l.batch
	l.batch = <-l.free
	return l.batch.err
}

// finish commits what is left and syncs, and returns how many rows that makes in all.
func (l *loader) finish() (committed int64, err error) {
	l.full <- l.batch
	close(l.full)
	for range l.free {
	}
	if err := l.db.Sync(l.ctx); err != nil {
		return 0, errors.Join(l.err, err)
	}
	return l.committed, l.err
}

// add takes a shape's row, with the change that it stands for, if any. It returns why the
// row is bad, or else why the import must end.
//
// A write that fails spoils its batch. So the key is checked first, and a row that might
// be over the limit has a batch to itself.
func (l *loader) add(sh *shape, change *record.Change) (bad, err error) {
	if bad := l.keys.check(sh.row); bad != nil {
		return bad, nil
	}
	if change != nil {
		if bad := l.keys.checkChange(sh.row, change); bad != nil {
			return bad, nil
		}
	}
	size := 0
	for _, v := range sh.row {
		size += len(v.Bytes())
	}
	if l.batch.rows > 0 && l.batch.Size()+size >= l.batchSize {
		if err := l.send(); err != nil {
			return nil, err
		}
	}
	if err = l.write(sh, change); err == nil {
		l.keys.count()
		l.batch.rows++
		return nil, nil
	}
	alone := l.batch.rows == 0
	l.batch.Reset()
	l.batch.rows = 0
	clear(l.lastStatics)
	if alone && errors.Is(err, engine.ErrLimit) {
		return err, nil
	}
	return nil, err
}

func (l *loader) write(sh *shape, change *record.Change) error {
	table := sh.tables[l.batch.index]
	if table == nil {
		names := make([]string, len(sh.columns))
		for i, column := range sh.columns {
			names[i] = l.layout.columns[column].Name
		}
		unbound, err := l.db.Table(l.layout.table, names...)
		if err != nil {
			return err
		}
		table = unbound.In(l.batch.Batch)
		sh.tables[l.batch.index] = table
	}
	if change != nil && !l.layout.isStaticRow(sh.row) {
		if err := table.Row(asArguments(sh.row[:l.layout.key])...).Delete(l.ctx); err != nil || change.Deleted {
			return err
		}
	}
	if len(sh.statics) > 0 {
		if err := l.writeStatics(table, sh); err != nil || l.layout.isStaticRow(sh.row) {
			return err
		}
		for _, place := range sh.statics {
			sh.row[place] = keycodec.Value{}
		}
	}
	return table.Put(l.ctx, sh.row, engine.ExpireApart())
}

// writeStatics writes the static values that the row before did not have too.
func (l *loader) writeStatics(table *engine.Table[engine.Row], sh *shape) error {
	partition := sh.row[:l.layout.partition]
	for i, v := range partition {
		if !identical(v, l.lastStatics[i]) {
			clear(l.lastStatics)
			break
		}
	}
	var changed engine.Columns
	for _, place := range sh.statics {
		if v, column := sh.row[place], sh.columns[place]; !v.IsNull() && !identical(v, l.lastStatics[column]) {
			if changed == nil {
				changed = engine.Columns{}
			}
			changed[l.layout.columns[column].Name] = v
			l.lastStatics[column] = v.Clone()
		}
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
