package engine

import (
	"context"
	"fmt"
	"weak"

	"github.com/ringstone/ringstone/internal/base/row"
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
	reader reader
}

// reader is the part of a Reader that does not depend on its row type.
type reader struct {
	settings *query // the table, the limit and the direction
	// prepared is held weakly, since its buffers may point to large values or to a closed database.
	prepared weak.Pointer[preparedRead]
}

// preparedRead is the state that a Reader reuses.
type preparedRead struct {
	query   query // the settings, with the keys of the last scan
	w       workspace
	end     []byte // backs query.keys.Hi
	structs any    // the *structBuffer[T], once one has been needed
	busy    bool
}

// Reader returns a new Reader of t.
func (t *Table[T]) Reader() *Reader[T] {
	return &Reader[T]{reader{settings: t.scopedOrZero().fullScan()}}
}

// Limit returns a new Reader whose Each and LendEach read at most n rows.
func (r *Reader[T]) Limit(n int) *Reader[T] {
	return &Reader[T]{reader{settings: r.untyped().settings.withLimit(n)}}
}

// Reverse returns a new Reader whose Each and LendEach read from last to first.
func (r *Reader[T]) Reverse() *Reader[T] {
	return &Reader[T]{reader{settings: r.untyped().settings.reversed()}}
}

// zeroReader stands for a nil or zero Reader.
var zeroReader = &reader{settings: zeroQuery}

func (r *Reader[T]) untyped() *reader {
	if r == nil || r.reader.settings == nil {
		return zeroReader
	}
	return &r.reader
}

// structBufferOf returns the buffer through which p makes a T.
func structBufferOf[T any](p *preparedRead) *structBuffer[T] {
	buf, ok := p.structs.(*structBuffer[T])
	if !ok {
		buf = getStructBuffer[T](p.query.boundTable)
		p.structs = buf
	}
	return buf
}

// Get is like [Table.Get].
func (r *Reader[T]) Get(ctx context.Context, key ...any) (v T, err error) {
	p, err := r.untyped().begin()
	if err != nil {
		return v, err
	}
	defer p.finish()
	if err := p.query.get(ctx, &p.w, key); err != nil {
		return v, err
	}
	err = structBufferOf[T](p).fromValues(&p.w, p.w.values, &v)
	return v, err
}

// Lend is like [Table.Lend].
func (r *Reader[T]) Lend(ctx context.Context, fn func(Row) error, key ...any) error {
	if fn == nil {
		return errNilFunction
	}
	p, err := r.untyped().begin()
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
func (r *Reader[T]) Each(ctx context.Context, fn func(T) error, key ...any) error {
	if fn == nil {
		return errNilFunction
	}
	p, err := r.untyped().begin()
	if err != nil {
		return err
	}
	defer p.finish()
	if err := p.beginScan(ctx, key); err != nil {
		return err
	}
	return structBufferOf[T](p).each(&p.w, fn)
}

// LendEach is like [Reader.Each], but lends each row as [Table.Lend] does.
func (r *Reader[T]) LendEach(ctx context.Context, fn func(Row) error, key ...any) error {
	if fn == nil {
		return errNilFunction
	}
	p, err := r.untyped().begin()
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
func (r *reader) begin() (*preparedRead, error) {
	if err := r.settings.err; err != nil {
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
