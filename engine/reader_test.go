package engine_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"unsafe"
	"weak"

	"github.com/ringstone/ringstone/engine"
)

func TestReaderSeesTheLatestCommitAndPinsNothing(t *testing.T) {
	r := newRig(t)
	reader := r.a.Reader()
	for v, change := range []func(){func() {}, r.rotate, r.flush, r.compact} {
		r.put(r.a, "p", 1, v)
		same(r, try(reader.Get(ctx, "p", 1)).in(r).V, v)
		change()
		if stats := r.db.Stats(); stats.PinnedDisk+stats.PinnedMemory != 0 {
			t.Errorf("an idle reader pins %d bytes of files and %d of memory", stats.PinnedDisk, stats.PinnedMemory)
		}
	}
	same(r, len(r.files(".sst")), 1)
	r.ok(r.a.Row("p", 1).Delete(ctx))
	r.is(errOf(reader.Get(ctx, "p", 1)), engine.ErrNotFound)
	r.ok(r.db.DropTable(ctx, "a"))
	r.is(errOf(reader.Get(ctx, "p", 1)), engine.ErrNoTable)
}

func TestReaderMovesInAndOutOfTransactions(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	reader := r.a.Reader()
	value := func(ctx context.Context) int { return try(reader.Get(ctx, "p", 1)).in(r).V }
	r.is(r.db.Transact(ctx, func(inside context.Context) error {
		r.ok(r.a.Put(inside, item{P: "p", C: 1, V: 11}))
		same(r, []int{value(ctx), value(inside), value(ctx)}, []int{10, 11, 10})
		return errStop
	}), errStop)

	snapshot := try(r.db.Snapshot()).in(r)
	defer snapshot.Close()
	r.put(r.a, "p", 1, 12)
	same(r, try(r.a.In(snapshot).Reader().Get(ctx, "p", 1)).in(r).V, 10)
}

func TestReaderRefusesANestedCallAndThenWorks(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	reader := r.a.Reader()
	err := reader.Each(ctx, func(item) error { return errOf(reader.Get(ctx, "p", 1)) }, "p")
	r.is(err, engine.ErrInvalid, "middle of another call")
	var got []item
	r.ok(reader.Each(ctx, func(i item) error { got = append(got, i); return nil }, "p", 2))
	same(r, formatItems(got), "p2=2")

	r.is(errOf(reader.Limit(-1).Get(ctx, "p", 1)), engine.ErrInvalid, "limit")
	r.is(errOf(new(engine.Reader[item]).Reverse().Get(ctx, "p", 1)), engine.ErrInvalid)
	r.is(reader.Each(ctx, func(item) error { return nil }), engine.ErrBadKey)
}

func TestGetManyReadsOneInstantAndStopsAtABadKey(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 40)
	var keys [][]any
	for c := range 40 {
		keys = append(keys, []any{"p", c})
	}
	keys[3] = []any{"absent", 0}
	keys[35] = []any{"p", "one"}
	found := 0
	err := r.a.GetMany(ctx, keys, func(i int, got item) error {
		same(r, got, item{P: "p", C: i, V: i})
		found++
		return r.a.Partition("p").DeleteAll(ctx)
	})
	r.is(err, engine.ErrBadKey, "key 35")
	same(r, found, 34)
}

func TestStructsOutliveTheScanThatFilledThem(t *testing.T) {
	r := newRig(t)
	notes := try(engine.OpenTable[note](r.db, "notes", nil)).in(r)
	var want []note
	for c := range 500 {
		want = append(want, note{P: "p", C: c, Text: strings.Repeat(string(rune('a'+c%26)), c%90)})
		r.ok(notes.Put(ctx, want[c]))
	}
	r.throughout(func() {
		notes := try(engine.OpenTable[note](r.db, "notes", nil)).in(r)
		got := try(notes.Scan().All(ctx)).in(r)
		same(r, count(r, notes.Scan().Reverse()), len(want)) // which reuses the buffers
		same(r, got, want)
	})
}

func TestIdleReaderLetsGoOfALargeValue(t *testing.T) {
	r := newRig(t)
	notes := try(engine.OpenTable[note](r.db, "notes", nil)).in(r)
	r.ok(notes.Put(ctx, note{P: "p", Text: strings.Repeat("large ", 100_000)}))
	reader := notes.Reader()
	text := weak.Make(unsafe.StringData(try(reader.Get(ctx, "p", 0)).in(r).Text))
	runtime.GC()
	if text.Value() != nil {
		t.Error("the reader keeps its last row alive")
	}
	same(r, len(try(reader.Get(ctx, "p", 0)).in(r).Text), 600_000)
}
