package engine

import (
	"context"
	"fmt"
	"weak"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
)

// A Reader is a prepared read of a table, for one goroutine. It keeps its buffers from call to call,
// so a call has less to set up than one on the [Table], and allocates nothing but the copies in a T.
//
// Each call sees the latest commit, or the scope of the Table that the Reader came from. Between
// calls a Reader holds on to no memtable or file, and the garbage collector may take its buffers, so it
// need not be closed.
//
// A function that a Reader calls must not use that Reader. If it does, the inner call fails with
// [ErrInvalid].
type Reader[T any] struct {
	settings *query // the table, the limit and the direction
	// prepared is held weakly, since its buffers may point to large values or to a closed database.
	prepared weak.Pointer[preparedRead]
}

// untypedReader is a Reader of any row type. A *Reader[T] converts to a pointer to it, even if nil.
type untypedReader Reader[Row]

// preparedRead is the state that a Reader reuses.
type preparedRead struct {
	query query // the settings, with the keys of the last scan
	w     workspace
	end   []byte // backs query.keys.Hi
	busy  bool
}

// Reader returns a new Reader of t.
//
//go:noinline
func (t *Table[T]) Reader() *Reader[T] {
	return &Reader[T]{settings: (*untypedTable)(t).scan()}
}

// Limit returns a new Reader whose Each and LendEach read at most n rows.
//
//go:noinline
func (r *Reader[T]) Limit(n int) *Reader[T] {
	return &Reader[T]{settings: (*untypedReader)(r).settingsOrZero().withLimit(n)}
}

// Reverse returns a new Reader whose Each and LendEach read from last to first.
//
//go:noinline
func (r *Reader[T]) Reverse() *Reader[T] {
	return &Reader[T]{settings: (*untypedReader)(r).settingsOrZero().reversed()}
}

func (r *untypedReader) settingsOrZero() *query {
	if r == nil || r.settings == nil {
		return zeroQuery
	}
	return r.settings
}

// Get is like [Table.Get].
//
//go:noinline
func (r *Reader[T]) Get(ctx context.Context, key ...any) (v T, err error) {
	err = (*untypedReader)(r).get(ctx, key, func(row any) { v = *row.(*T) })
	return v, err
}

func (r *untypedReader) get(ctx context.Context, key []any, receive rowReceiver) error {
	p, err := r.begin()
	if err != nil {
		return err
	}
	defer p.finish()
	if err := p.query.get(ctx, &p.w, key); err != nil {
		return err
	}
	return p.w.bufferForReads().fromValues(&p.w, receive)
}

// Lend is like [Table.Lend].
//
//go:noinline
func (r *Reader[T]) Lend(ctx context.Context, fn func(Row) error, key ...any) error {
	return (*untypedReader)(r).lend(ctx, fn, key)
}

func (r *untypedReader) lend(ctx context.Context, fn func(Row) error, key []any) error {
	if fn == nil {
		return errNilFunction
	}
	p, err := r.begin()
	if err != nil {
		return err
	}
	defer p.finish()
	if err := p.query.get(ctx, &p.w, key); err != nil {
		return err
	}
	return fn(p.w.values)
}

// Each is like [Query.Each] for the rows of one partition. key is the partition key, and then any
// first values of the clustering key, as for [Partition.Prefix].
//
//go:noinline
func (r *Reader[T]) Each(ctx context.Context, fn func(T) error, key ...any) error {
	if fn == nil {
		return errNilFunction
	}
	return (*untypedReader)(r).each(ctx, key, func(rows any) error { return callEach(fn, rows) })
}

func (r *untypedReader) each(ctx context.Context, key []any, receive rowsReceiver) error {
	p, err := r.begin()
	if err != nil {
		return err
	}
	defer p.finish()
	if err := p.beginScan(ctx, key); err != nil {
		return err
	}
	_, err = p.w.bufferForReads().each(&p.w, read.Unlimited, receive)
	return err
}

// LendEach is like [Reader.Each], but lends each row as [Table.Lend] does.
//
//go:noinline
func (r *Reader[T]) LendEach(ctx context.Context, fn func(Row) error, key ...any) error {
	return (*untypedReader)(r).lendEach(ctx, fn, key)
}

func (r *untypedReader) lendEach(ctx context.Context, fn func(Row) error, key []any) error {
	if fn == nil {
		return errNilFunction
	}
	p, err := r.begin()
	if err != nil {
		return err
	}
	defer p.finish()
	if err := p.beginScan(ctx, key); err != nil {
		return err
	}
	return p.w.lendEach(fn)
}

var errReaderBusy = fmt.Errorf("%w: the Reader is in the middle of another call; "+
	"use one for each goroutine and nested read", ErrInvalid)

// begin starts a call. Unless it fails, the caller must call finish.
func (r *untypedReader) begin() (*preparedRead, error) {
	if err := r.settingsOrZero().err; err != nil {
		return nil, err
	}
	p := r.prepared.Value()
	if p == nil {
		p = &preparedRead{query: *r.settings}
		r.prepared = weak.Make(p)
	}
	if p.busy {
		return nil, errReaderBusy
	}
	p.busy = true
	p.w.bindTo(p.query.boundTable)
	return p, nil
}

func (p *preparedRead) finish() {
	p.w.endRead()
	p.busy = false
}

// beginScan begins a scan of the rows whose keys begin with the given values.
func (p *preparedRead) beginScan(ctx context.Context, key []any) error {
	w := &p.w
	if err := w.encodeKeyArgs(key, keyPrefix); err != nil {
		return err
	}
	p.end = row.AppendAfter(p.end[:0], w.key)
	p.query.keys = row.Range{Lo: w.key, Hi: p.end}
	p.query.partition = w.key[:w.partitionLen]
	if err := p.query.beginScan(ctx, w, scanOptions{}); err != nil {
		return err
	}
	w.keyValues = w.keyValues[:len(w.table.keySchema.Partition)]
	w.scan.partitionKeyKnown = !w.table.normalizesKey
	return nil
}

// lendEach calls fn with each row of the scan in w.
func (w *workspace) lendEach(fn func(Row) error) error {
	width := len(w.values)
	for rows := w.decodeRows(); rows != nil; rows = w.decodeRows() {
		for end := width; end <= len(rows); end += width {
			if err := fn(rows[end-width : end : end]); err != nil {
				return err
			}
		}
	}
	return w.scan.err
}
