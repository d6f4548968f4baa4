package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/keycodec"
)

// GetMany reads the rows with the given primary keys, all as they were at one instant. It calls fn
// for each that exists, in order, with the index of its key. If fn returns an error, or a key is
// not valid, GetMany stops and returns that error.
//
// It is faster than a [Table.Get] for each key, because it waits for the memory of many rows at once.
//
//go:noinline
func (t *Table[T]) GetMany(ctx context.Context, keys [][]any, fn func(i int, v T) error) error {
	if fn == nil {
		return errNilFunction
	}
	return (*untypedTable)(t).getMany(ctx, keys, func(i int, row any) error { return fn(i, *row.(*T)) })
}

// getMany calls fn with a *T for each row that exists.
func (t *untypedTable) getMany(ctx context.Context, keys [][]any, fn func(i int, row any) error) error {
	if t.isZero() {
		return errZeroTable
	}
	return t.scoped.getMany(ctx, keys, func(i int, w *workspace) (err error) {
		if misfit := w.bufferForReads().fromValues(w, func(row any) { err = fn(i, row) }); misfit != nil {
			return misfit
		}
		return err
	})
}

// LendMany is like [Table.GetMany], but lends each row as [Table.Lend] does.
//
//go:noinline
func (t *Table[T]) LendMany(ctx context.Context, keys [][]any, fn func(i int, row Row) error) error {
	return (*untypedTable)(t).lendMany(ctx, keys, fn)
}

func (t *untypedTable) lendMany(ctx context.Context, keys [][]any, fn func(i int, row Row) error) error {
	if t.isZero() {
		return errZeroTable
	}
	if fn == nil {
		return errNilFunction
	}
	return t.scoped.getMany(ctx, keys, func(i int, w *workspace) error { return fn(i, w.values) })
}

// keyGroup is the keys of a GetMany that are prefetched together.
type keyGroup struct {
	points [read.PrefetchGroup]row.Point
	keys   []byte // backs the points
	// values has the key columns of all the points, end to end.
	values []keycodec.Value
}

// getMany calls found with each row that exists in w.values.
func (st scopedTable) getMany(ctx context.Context, keys [][]any, found func(i int, w *workspace) error) error {
	w := st.getWorkspace()
	defer w.release()
	if err := st.beginRead(ctx, w); err != nil {
		return err
	}
	for first := 0; first < len(keys); first += read.PrefetchGroup {
		if err := ctx.Err(); err != nil {
			return err
		}
		points, badKey := w.encodeGroup(keys[first:min(len(keys), first+read.PrefetchGroup)])
		w.reader.Prefetch(points)
		for i := range points {
			p := &points[i]
			err := w.getValues(p.Key, p.PartitionLen)
			if errors.Is(err, ErrNotFound) {
				continue
			}
			if err == nil {
				err = w.setGroupKey(i)
			}
			if err == nil {
				err = found(first+i, w)
			}
			if err != nil {
				return err
			}
		}
		if badKey != nil {
			return fmt.Errorf("key %d: %w", first+len(points), badKey)
		}
	}
	return nil
}

// setGroupKey sets the key columns of w.values to those of point i of the group.
func (w *workspace) setGroupKey(i int) error {
	if w.table.normalizesKey {
		p := &w.group.points[i]
		return w.decodeKey(p.Key, p.PartitionLen)
	}
	values := w.group.values[i*len(w.table.keyIndexes):]
	for k, index := range w.table.keyIndexes {
		if index >= 0 {
			w.values[index] = values[k]
		}
	}
	return nil
}

// encodeGroup returns the points of some primary keys. With an error, they are those before the bad one.
func (w *workspace) encodeGroup(keys [][]any) ([]row.Point, error) {
	if w.group == nil {
		w.group = new(keyGroup)
	}
	g := w.group
	g.keys = g.keys[:0]
	g.values = g.values[:0]
	w.argBytes = w.argBytes[:0]
	for i, key := range keys {
		if err := w.encodeKeyArgs(key, fullKey); err != nil {
			return g.points[:i], err
		}
		g.values = append(g.values, w.keyValues...)
		start := len(g.keys)
		g.keys = append(g.keys, w.key...)
		g.points[i].SetKey(g.keys[start:], w.partitionLen)
	}
	return g.points[:len(keys)], nil
}
