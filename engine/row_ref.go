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
	target target
	key    []byte
	split  int
	err    error
}

// Row names the row with the given primary key.
func (t *Table[T]) Row(key ...any) RowRef[T] {
	if t == nil || t.target.handle == nil {
		return RowRef[T]{}
	}
	w := t.target.takeWork()
	defer w.release()
	err := w.locate(key, true)
	return RowRef[T]{target: t.target, key: bytes.Clone(w.key), split: w.split, err: err}
}

// check returns the error that every method of r must, if there is one.
func (r *RowRef[T]) check() error {
	if r.target.handle == nil {
		return errZeroHandle
	}
	return r.err
}

// Delete deletes the row, if there is one. Its partition's static columns stay.
func (r RowRef[T]) Delete(ctx context.Context, opts ...WriteOption) error {
	r.target = r.target.within(ctx)
	if err := r.check(); err != nil {
		return r.target.failed(err)
	}
	return r.target.write(ctx, opts, func(wr write) error { return wr.deleteRow(r.key, r.split) })
}

// Set sets or clears some regular columns, and creates the row if there is none. The values
// expire with the row or, in a new one, by the table's TTL. Given a [TTL] they expire by that,
// apart from the row. A row that was never Put goes when all its columns are null.
//
// Set reads the row for an [Edit], or to learn its expiry in a table that has TTLs. Without
// an Edit it never fails with [ErrConflict].
func (r RowRef[T]) Set(ctx context.Context, columns Columns, opts ...WriteOption) error {
	r.target = r.target.within(ctx)
	if err := r.check(); err != nil {
		return r.target.failed(err)
	}
	return r.target.set(ctx, row.Rows, r.key, r.split, columns, opts)
}

// Info says when something was written and when it expires, in UTC.
type Info struct {
	// Written is the timestamp of the write.
	Written time.Time
	// Expires is the instant from which it is invisible, or zero for never.
	Expires time.Time
}

func (w *work) infoOf(written, expires *row.Cell) Info {
	info := Info{Written: time.UnixMicro(w.reader.Timestamp(written)).UTC()}
	if expires.TTL != 0 {
		info.Expires = time.UnixMicro(expires.Expiry()).UTC()
	}
	return info
}

// extremes returns a visible row's newest value, and the one that expires last.
func extremes(visible *row.Row) (newest, longest *row.Cell) {
	for c := range visible.All {
		if c.State != row.Live {
			continue
		}
		if newest == nil || c.Time > newest.Time {
			newest = c
		}
		if longest == nil || c.Expiry() > longest.Expiry() {
			longest = c
		}
	}
	return newest, longest
}

// Info returns when the newest of the row's values was written, and when the last of
// them expires, or [ErrNotFound].
func (r RowRef[T]) Info(ctx context.Context) (Info, error) {
	if err := r.check(); err != nil {
		return Info{}, err
	}
	w := r.target.takeWork()
	defer w.release()
	batch, err := r.target.find(ctx, w, r.key, r.split)
	if err != nil {
		return Info{}, err
	}
	return w.infoOf(extremes(batch.Row(0))), nil
}
