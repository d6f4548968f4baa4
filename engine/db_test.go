package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func TestOptionsAreChecked(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "db")
	for _, o := range []engine.Options{
		{Memory: 1 << 20}, {Memory: -1}, {Durability: 9}, {Compression: 9}, {MaxOpenFiles: -1},
		{MaxTimestampLead: -1}, {InMemory: true, ReadOnly: true}, {InMemory: true, MustExist: true},
	} {
		fails(t, errOf(engine.Open(dir, &o)), engine.ErrInvalid)
	}
	fails(t, errOf(engine.Open("", nil)), engine.ErrInvalid)
	fails(t, errOf(os.Stat(dir)), fs.ErrNotExist)
}

func TestMustExistCreatesNothing(t *testing.T) {
	for _, o := range []*engine.Options{{MustExist: true}, {ReadOnly: true}} {
		empty := t.TempDir()
		for _, dir := range []string{empty, filepath.Join(empty, "mistyped")} {
			fails(t, errOf(engine.Open(dir, o)), engine.ErrNoDatabase, dir)
			fails(t, errOf(engine.Open(dir, o)), fs.ErrNotExist)
		}
		same(t, len(try(os.ReadDir(empty)).in(t)), 0)

		succeeds(t, os.WriteFile(filepath.Join(empty, "000001.sst"), nil, 0o600))
		fails(t, errOf(engine.Open(empty, o)), engine.ErrCorrupt, "MANIFEST")

		dir := t.TempDir()
		succeeds(t, openOnDisk(t, dir, nil).Close())
		succeeds(t, openOnDisk(t, dir, o).Close())
	}
}

func TestInMemoryLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	for _, name := range []string{"", dir, dir} { // the earlier ones are still open
		db := openOnDisk(t, name, &engine.Options{InMemory: true, Clock: func() time.Time { return epoch }, MaxTimestampLead: day})
		table := try(engine.OpenTable[item](db, "t", nil)).in(t)
		same(t, count(t, table.Scan()), 0)
		succeeds(t, table.Put(ctx, item{P: "p", V: 1}, engine.Timestamp(epoch.Add(day))))
		succeeds(t, db.Compact(ctx))
		same(t, try(table.Get(ctx, "p", 0)).in(t), item{P: "p", V: 1})
	}
	same(t, len(try(os.ReadDir(dir)).in(t)), 0)
}

func TestOneWriterAndConcurrentReadOnlyOpens(t *testing.T) {
	dir := t.TempDir()
	db := openOnDisk(t, dir, nil)
	table := try(engine.OpenTable[item](db, "t", nil)).in(t)
	succeeds(t, table.Put(ctx, item{P: "p", C: 1, V: 1}))
	succeeds(t, db.Flush(ctx))
	succeeds(t, table.Put(ctx, item{P: "p", C: 2, V: 2}, engine.Written))
	fails(t, errOf(engine.Open(dir, nil)), engine.ErrLocked, dir, "Options.ReadOnly")
	fails(t, errOf(engine.Open(dir+"/.", nil)), engine.ErrLocked)

	reader := openOnDisk(t, dir, &engine.Options{ReadOnly: true})
	fails(t, errOf(engine.OpenTable[item](reader, "absent", nil)), engine.ErrNoTable)
	seen := try(engine.OpenTable[item](reader, "t", nil)).in(t)
	succeeds(t, table.Partition("p").DeleteAll(ctx))
	succeeds(t, db.Compact(ctx))
	succeeds(t, db.Close())
	same(t, formatItems(try(seen.Scan().All(ctx)).in(t)), "p1=1 p2=2")
	same(t, count(t, try(openOnDisk(t, dir, nil).Table("t")).in(t).Scan()), 0)
}

func TestReadOnlyChangesNothing(t *testing.T) {
	r := newRig(t)
	r.readyForCalls()
	disk := r.fs.Kill()
	disk.SetHook(func(op crashfs.Op) error {
		// The backups go to folders x1 and x2. A link adds a name there.
		if op.Kind.Mutates() && !strings.HasPrefix(op.Name, "x") && op.Kind != crashfs.Link {
			t.Error("a reader made the call", op)
		}
		return nil
	})
	r.visit(disk, func(r *rig) {
		for _, c := range everyCall(r.db, r.a) {
			err := c.do(ctx)
			readFailed := !c.writes && err != nil
			if c.writes != errors.Is(err, engine.ErrReadOnly) || readFailed {
				t.Errorf("%s: %v", c.name, err)
			}
		}
		r.ok(r.db.Close())
	}, readOnly)
}

func TestEveryCallFailsAfterClose(t *testing.T) {
	r := newRig(t)
	r.readyForCalls()
	calls := everyCall(r.db, r.a)
	for _, c := range calls {
		r.ok(c.do(ctx))
	}
	snapshot := try(r.db.Snapshot()).in(r)
	batch := r.db.NewBatch()
	cursor := r.a.Partition("p").Cursor(ctx)
	r.put(r.a.In(batch), "p", 1, 1)
	same(r, cursor.Next(), true)
	r.is(r.db.Update(ctx, func(tx *engine.Tx) error {
		r.put(r.a.In(tx), "p", 1, 1)
		return r.db.Close()
	}), engine.ErrClosed)

	for _, c := range calls {
		if err := c.do(ctx); !errors.Is(err, engine.ErrClosed) {
			t.Errorf("%s: %v", c.name, err)
		}
	}
	for _, err := range []error{
		r.db.Close(), batch.Commit(ctx), r.db.NewBatch().Commit(ctx), errOf(r.a.In(snapshot).Get(ctx, "p", 1)), opens[item](r, "a", nil),
		errOf(r.db.Table("a")), errOf(r.db.Schema("a")), errOf(r.db.Schemas()), r.db.DropTable(ctx, "a"), r.db.DropColumns(ctx, "a", "v"),
	} {
		r.is(err, engine.ErrClosed)
	}
	same(r, r.db.Stats(), engine.Stats{})
	snapshot.Close()

	// A cursor that was open gives all its rows or an error.
	rows := 1
	for ; cursor.Next(); rows++ {
		same(r, cursor.Row()[1].Int64(), int64(rows))
	}
	if rows != 300 {
		r.is(cursor.Err(), engine.ErrClosed)
	}
	same(r, r.fs.OpenFiles(), 0)
}

func TestEveryCallHeedsACancelledContext(t *testing.T) {
	r := newRig(t)
	r.readyForCalls()
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	before := r.fs.Count()
	for _, c := range everyCall(r.db, r.a) {
		if err := c.do(cancelled); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", c.name, err)
		}
	}
	same(r, r.fs.Count(), before)
}

func TestLongScanStopsWhenCancelled(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 50_000)
	for _, then := range []func(){func() {}, r.flush} {
		then()
		scan, cancel := context.WithCancel(ctx)
		rows := 0
		r.is(r.a.Scan().Each(scan, func(item) error { rows++; cancel(); return nil }), context.Canceled)
		atMost(t, "rows after the cancel", rows, 10_000)
		cancel()
	}
}

func TestEachCompressionIsReadByTheOthers(t *testing.T) {
	sizes := map[engine.Compression]int64{}
	var want []note
	for i := range 200 {
		want = append(want, note{"p", i, strings.Repeat(fmt.Sprintf("%x ", noise(byte(i), 20)), 5+i%2*200)})
	}
	for _, c := range []engine.Compression{engine.S2, engine.Zstd, engine.Uncompressed} {
		dir := t.TempDir()
		db := openOnDisk(t, dir, &engine.Options{Compression: c, Durability: engine.Buffered})
		table := try(engine.OpenTable[note](db, "notes", nil)).in(t)
		for _, n := range want {
			succeeds(t, table.Put(ctx, n))
		}
		succeeds(t, db.Close())
		db = openOnDisk(t, dir, &engine.Options{Compression: (c + 1) % 3})
		same(t, try(try(engine.OpenTable[note](db, "notes", nil)).in(t).Scan().All(ctx)).in(t), want)
		sizes[c] = db.Stats().Tables[0].Bytes
	}
	atMost(t, "bytes with S2", sizes[engine.S2], sizes[engine.Uncompressed]/4)
	atMost(t, "bytes with zstd", sizes[engine.Zstd], sizes[engine.S2]-1)
}

func TestCursorThatOutlivesItsDatabaseRemovesNoFile(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.flush()
	late := r.a.Scan().Cursor(ctx)
	r.ok(r.db.Truncate(ctx, "a"))
	r.ok(r.db.Close())

	// A new database in the same folder uses the same names.
	for _, name := range try(r.fs.List(rigDir)).in(r) {
		r.ok(r.fs.Remove(path.Join(rigDir, name)))
	}
	r.ok(r.open())
	r.put(r.a, "p", 1, 2)
	r.flush()
	late.Close()
	r.reopen()
	r.holds(r.a, "p1=2")
}
