package engine_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

// abandonCursors opens a cursor on each of many memtables, and flushes them.
func abandonCursors(ctx context.Context, r *rig) (cursors []*engine.Cursor) {
	notes := try(engine.OpenTable[note](r.db, "notes", nil)).in(r)
	for i := range 10 {
		for c := range 300 {
			r.ok(notes.Put(context.Background(), note{"p", c, strings.Repeat(fmt.Sprint(i), 1000)}, engine.Buffered))
		}
		c := notes.Scan().Cursor(ctx)
		same(r, c.Next(), true)
		cursors = append(cursors, c)
		r.flush()
	}
	stats := r.db.Stats()
	if stats.Cursors != 10 || stats.PinnedMemory < 10*300_000 {
		r.Fatalf("%d cursors pin %d bytes", stats.Cursors, stats.PinnedMemory)
	}
	return cursors
}

func TestAbandonedCursorsReleaseTheirMemtables(t *testing.T) {
	for name, c := range map[string]struct {
		end  func(r *rig, cancel func())
		want error
	}{
		"when their context ends": {func(_ *rig, cancel func()) { cancel() }, context.Canceled},
		"at Close":                {func(r *rig, _ func()) { r.ok(r.db.Close()) }, engine.ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			theirs, cancel := context.WithCancel(ctx)
			defer cancel()
			cursors := abandonCursors(theirs, r)
			budget := r.db.Store().Budget
			before, _ := budget.Usage()
			c.end(r, cancel)
			eventually(t, "the memory is back", func() bool {
				after, _ := budget.Usage()
				return r.db.Stats().Cursors == 0 && before-after > 10*300_000
			})
			// Another database takes over that memory, and the rows that were handed out stay right.
			abandonCursors(ctx, newRig(t))
			for i, cursor := range cursors {
				for more := true; more; more = cursor.Next() {
					same(r, string(cursor.Row()[2].Bytes()), strings.Repeat(fmt.Sprint(i), 1000))
				}
				r.is(cursor.Err(), c.want)
			}
		})
	}
}

func TestAbandonedCursorsDoNotPileUpWhileNothingIsWritten(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 2000)
	for range 1000 {
		theirs, cancel := context.WithCancel(ctx)
		same(r, r.a.Scan().Cursor(theirs).Next(), true)
		cancel()
	}
	eventually(t, "few are left", func() bool { return r.db.Stats().Cursors <= 64 })
}

func TestUnreachableCursorsAreReleased(t *testing.T) {
	r := newRig(t)
	abandonCursors(ctx, r)
	eventually(t, "they are collected", func() bool {
		runtime.GC()
		return r.db.Stats().Cursors == 0
	})
	same(r, r.db.Stats().PinnedMemory, 0)
}

func TestConcurrentCursorsEndEitherWay(t *testing.T) {
	r := newRig(t, inBackground, tinyMemtables)
	r.fill(r.a, "p", 500)
	var all sync.WaitGroup
	for worker := range 4 {
		all.Go(func() {
			for i := range 100 {
				mine, cancel := context.WithCancel(ctx)
				cursor := r.a.Partition("p").Cursor(mine)
				err := r.b.Put(ctx, item{P: fmt.Sprint(worker), C: i}, engine.Buffered)
				go cancel()
				for c := int64(0); cursor.Next(); c++ {
					if got := cursor.Row()[2].Int64(); got != c {
						t.Errorf("row %d is %d", c, got)
					}
				}
				if err != nil || (cursor.Err() != nil && !errors.Is(cursor.Err(), context.Canceled)) {
					t.Error(err, cursor.Err())
				}
			}
		})
	}
	all.Wait()
	same(r, r.db.Stats().Cursors, 0)
}

func TestLargeRowsStayOffTheHeap(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux keeps them off the heap")
	}
	const size, rows = 2 << 20, 12
	db := openOnDisk(t, t.TempDir(), &engine.Options{Memory: 32 << 20, Durability: engine.Buffered})
	table := try(engine.OpenTable[holding[[]byte]](db, "t", nil)).in(t)
	value := noise(1, size)
	allocated := bytesAllocated(func() {
		for i := range 2 * rows {
			value[0] = byte(i)
			succeeds(t, table.Put(ctx, holding[[]byte]{i / 2, value}))
		}
		succeeds(t, db.Compact(ctx))
	})
	atMost(t, "bytes allocated over those written", allocated/(2*rows*size), 1)
	for i := range rows {
		value[0] = byte(2*i + 1)
		same(t, try(table.Get(ctx, i)).in(t).V, value)
	}
}
