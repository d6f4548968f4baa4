package engine

import (
	"bytes"
	"context"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
)

// RowRef names one row, which need not exist. An error in its key is returned by
// whichever method is called.
type RowRef[T any] struct {
	scoped       scopedTable
	key          []byte
	partitionLen int
	err          error
}

// Row names the row with the given primary key.
func (t *Table[T]) Row(key ...any) RowRef[T] {
	if t == nil || t.scoped.boundTable == nil {
		return RowRef[T]{}
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	err := w.encodeKeyArgs(key, true)
	return RowRef[T]{scoped: t.scoped, key: bytes.Clone(w.key), partitionLen: w.partitionLen, err: err}
}

// check returns the error that every method of r must, if there is one.
func (r *RowRef[T]) check() error {
	if r.scoped.boundTable == nil {
		return errZeroTable
	}
	return r.err
}

// Delete deletes the row, if there is one. Its partition's static columns stay.
func (r RowRef[T]) Delete(ctx context.Context, opts ...WriteOption) error {
	r.scoped = r.scoped.withContextTx(ctx)
	if err := r.check(); err != nil {
		return r.scoped.recordFailure(err)
	}
	return r.scoped.runWrite(ctx, opts, func(op writeOp) error { return op.deleteRow(r.key, r.partitionLen) })
}

// Set sets or clears some regular columns, and creates the row if there is none. The values
// expire with the row or, in a new one, by the table's TTL. Given a [TTL] they expire by that,
// apart from the row. A row that was never Put goes when all its columns are null.
//
// Set reads the row for an [Edit], or to learn its expiry in a table that has TTLs. Without
// an Edit it never fails with [ErrConflict].
func (r RowRef[T]) Set(ctx context.Context, columns Columns, opts ...WriteOption) error {
	r.scoped = r.scoped.withContextTx(ctx)
	if err := r.check(); err != nil {
		return r.scoped.recordFailure(err)
	}
	return r.scoped.set(ctx, row.Rows, r.key, r.partitionLen, columns, opts)
}

// Info says when something was written and when it expires, in UTC.
type Info struct {
	// Written is the timestamp of the write.
	Written time.Time
	// Expires is the instant from which it is invisible, or zero for never.
	Expires time.Time
}

func (w *workspace) infoOf(written, expires *row.Cell) Info {
	info := Info{Written: time.UnixMicro(w.reader.Timestamp(written)).UTC()}
	if expires.TTL != 0 {
		info.Expires = time.UnixMicro(expires.Expiry()).UTC()
	}
	return info
}

// extremes returns a visible row's newest value, and the one that expires last.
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

// Info returns when the newest of the row's values was written, and when the last of
// them expires, or [ErrNotFound].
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
