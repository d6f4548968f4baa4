package engine

import (
	"context"
	"time"

	"github.com/ringstone/ringstone/internal/base/row"
)

// A RowRef refers to one row, which need not exist. If its key is not valid, each of its methods
// returns the error.
type RowRef[T any] struct {
	ref *rowRef
}

// rowRef is a RowRef of any row type. It is immutable, and nil for a zero RowRef.
type rowRef struct {
	scoped       scopedTable
	key          []byte
	partitionLen int
	err          error
	shortKey     [56]byte // backs key if it fits, which saves an allocation
}

// Row returns a reference to the row with the given primary key.
//
//go:noinline
func (t *Table[T]) Row(key ...any) RowRef[T] { return RowRef[T]{(*untypedTable)(t).row(key)} }

func (t *untypedTable) row(key []any) *rowRef {
	if t.isZero() {
		return nil
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	r := &rowRef{scoped: t.scoped}
	r.err = w.encodeKeyArgs(key, fullKey)
	r.key = append(r.shortKey[:0], w.key...)
	r.partitionLen = w.partitionLen
	return r
}

// forWrite returns the scope of a write to the row. If r is zero or its key is not valid, it fails,
// and so does that scope.
func (r *rowRef) forWrite(ctx context.Context) (scopedTable, error) {
	if r == nil {
		return scopedTable{}, errZeroTable
	}
	scoped := r.scoped.withContextTx(ctx)
	return scoped, scoped.recordFailure(r.err)
}

// Delete deletes the row, if it exists. The partition's static columns are not affected.
//
//go:noinline
func (r RowRef[T]) Delete(ctx context.Context, opts ...WriteOption) error {
	return r.ref.delete(ctx, opts)
}

func (r *rowRef) delete(ctx context.Context, opts []WriteOption) error {
	scoped, err := r.forWrite(ctx)
	if err != nil {
		return err
	}
	if !hasCondition(opts) {
		return r.deleteIn(ctx, scoped, opts)
	}
	c := &conditionalWrite{section: row.Rows, key: r.key, partitionLen: r.partitionLen}
	c.write = func(scoped scopedTable, opts []WriteOption) error { return r.deleteIn(ctx, scoped, opts) }
	return scoped.writeIf(ctx, c, opts)
}

func (r *rowRef) deleteIn(ctx context.Context, scoped scopedTable, opts []WriteOption) error {
	return scoped.runWrite(ctx, opts, func(op writeOp) error { return op.deleteRow(r.key, r.partitionLen) })
}

// Set sets or clears regular columns, creating the row if it does not exist. The values expire
// with the row or, in a new row, after the table's default TTL. With a [TTL] option they expire
// after that instead, independently of the row. A row that was never Put ceases to exist when all
// its columns are null.
//
// Set reads the row only for an [Edit] or an [If], or to learn its expiry in a table that has TTLs.
// Without an Edit it never fails with [ErrConflict].
//
//go:noinline
func (r RowRef[T]) Set(ctx context.Context, columns Columns, opts ...WriteOption) error {
	return r.ref.set(ctx, columns, opts)
}

func (r *rowRef) set(ctx context.Context, columns Columns, opts []WriteOption) error {
	scoped, err := r.forWrite(ctx)
	if err != nil {
		return err
	}
	return scoped.set(ctx, row.Rows, r.key, r.partitionLen, columns, opts)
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
//
//go:noinline
func (r RowRef[T]) Info(ctx context.Context) (Info, error) { return r.ref.info(ctx) }

func (r *rowRef) info(ctx context.Context) (Info, error) {
	if r == nil {
		return Info{}, errZeroTable
	}
	if r.err != nil {
		return Info{}, r.err
	}
	w := r.scoped.getWorkspace()
	defer w.release()
	batch, err := r.scoped.lookUpRow(ctx, w, r.key, r.partitionLen)
	if err != nil {
		return Info{}, err
	}
	return w.infoOf(newestAndLastToExpire(batch.Row(0))), nil
}
