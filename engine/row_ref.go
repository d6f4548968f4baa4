package engine

import (
	"bytes"
	"context"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A RowRef refers to one row, which need not exist. If its key is not valid, each of its methods
// returns the error.
type RowRef[T any] struct {
	scoped       scopedTable
	key          []byte
	partitionLen int
	err          error
}

// Row returns a reference to the row with the given primary key.
func (t *Table[T]) Row(key ...any) RowRef[T] {
	if t.isZero() {
		return RowRef[T]{}
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	err := w.encodeKeyArgs(key, fullKey)
	return RowRef[T]{scoped: t.scoped, key: bytes.Clone(w.key), partitionLen: w.partitionLen, err: err}
}

// check returns an error if r is zero or its key is not valid.
func (r *RowRef[T]) check() error {
	if r.scoped.boundTable == nil {
		return errZeroTable
	}
	return r.err
}

// Delete deletes the row, if it exists. The partition's static columns are not affected.
func (r RowRef[T]) Delete(ctx context.Context, opts ...WriteOption) error {
	r.scoped = r.scoped.withContextTx(ctx)
	if err := r.check(); err != nil {
		return r.scoped.recordFailure(err)
	}
	return r.scoped.runWrite(ctx, opts, func(op writeOp) error { return op.deleteRow(r.key, r.partitionLen) })
}

// Set sets or clears regular columns, creating the row if it does not exist. The values expire
// with the row or, in a new row, after the table's default TTL. With a [TTL] option they expire
// after that instead, independently of the row. A row that was never Put ceases to exist when all
// its columns are null.
//
// Set reads the row only for an [Edit], or to learn its expiry in a table that has TTLs. Without
// an Edit it never fails with [ErrConflict].
func (r RowRef[T]) Set(ctx context.Context, columns Columns, opts ...WriteOption) error {
	r.scoped = r.scoped.withContextTx(ctx)
	if err := r.check(); err != nil {
		return r.scoped.recordFailure(err)
	}
	return r.scoped.set(ctx, row.Rows, r.key, r.partitionLen, columns, opts)
}

// Info describes when a row or a value was written and when it expires. Times are in UTC.
type Info struct {
	// Written is the timestamp of the write.
	Written time.Time
	// Expires is the time at which it expires, or the zero time if it never does.
	Expires time.Time
}

// infoOf returns the timestamp of one cell and the expiry of another.
func (w *workspace) infoOf(written, expires *row.Cell) Info {
	info := Info{Written: time.UnixMicro(w.reader.Timestamp(written)).UTC()}
	if expires.TTL != 0 {
		info.Expires = time.UnixMicro(expires.Expiry()).UTC()
	}
	return info
}

// newestAndLastToExpire returns a visible row's newest value, and the one that expires last.
func newestAndLastToExpire(visible *row.Row) (newest, lastToExpire *row.Cell) {
	for c := range visible.All {
		if c.State != row.Live {
			continue
		}
		if newest == nil || c.Time > newest.Time {
			newest = c
		}
		if lastToExpire == nil || c.Expiry() > lastToExpire.Expiry() {
			lastToExpire = c
		}
	}
	return newest, lastToExpire
}

// Info returns the write time of the row's newest value, and the expiry of the value that expires
// last. It returns [ErrNotFound] if the row does not exist.
func (r RowRef[T]) Info(ctx context.Context) (Info, error) {
	if err := r.check(); err != nil {
		return Info{}, err
	}
	w := r.scoped.getWorkspace()
	defer w.release()
	batch, err := r.scoped.lookUpRow(ctx, w, r.key, r.partitionLen)
	if err != nil {
		return Info{}, err
	}
	return w.infoOf(newestAndLastToExpire(batch.Row(0))), nil
}
