package engine_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/tool/dump"
)

type renaming = map[string]string

func (r *rig) columnNames(table string) string {
	r.Helper()
	var names []string
	for _, c := range try(r.db.Schema(table)).in(r).Columns {
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}

func TestRenameTablesSwapsThemAtomically(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	r.flush()
	r.put(r.b, "q", 2, 20)
	files := r.files(".sst")
	r.crashesIn(func() { r.ok(r.db.RenameTables(ctx, renaming{"a": "b", "b": "a"})) }, func(r *rig) {
		got := formatItems(try(r.a.Scan().All(ctx)).in(r)) + " " + formatItems(try(r.b.Scan().All(ctx)).in(r))
		if got != "p1=10 q2=20" && got != "q2=20 p1=10" {
			r.Fatal("after a crash the tables hold", got)
		}
	})
	same(r, r.files(".sst"), files)
	r.holds(r.a, "p1=10") // the handle follows its table
	r.crash()
	r.throughout(func() {
		r.holds(r.a, "q2=20")
		r.holds(r.b, "p1=10")
	})
}

func TestARenameThatIsRefusedChangesNothing(t *testing.T) {
	r := newRig(t)
	before := try(r.db.Schemas()).in(r)
	r.is(r.db.RenameTables(ctx, renaming{"a": "b"}), engine.ErrTableExists, `"a"`, `"b"`)
	r.is(r.db.RenameTables(ctx, renaming{"a": "c", "b": "c"}), engine.ErrTableExists, `"c"`)
	r.is(r.db.RenameTables(ctx, renaming{"a": "b", "b": "b"}), engine.ErrTableExists)
	r.is(r.db.RenameTables(ctx, renaming{"a": "c", "x": "y"}), engine.ErrNoTable, `"x"`)
	r.is(r.db.RenameTables(ctx, renaming{"a": ""}), engine.ErrSchema, `"a"`)
	r.is(r.db.RenameTables(ctx, renaming{"a": strings.Repeat("n", 1<<16)}), engine.ErrLimit)
	r.is(r.db.RenameColumns(ctx, "x", renaming{"v": "w"}), engine.ErrNoTable)
	r.is(r.db.RenameColumns(ctx, "a", renaming{"v": "w", "x": "y"}), engine.ErrSchema, `"x"`)
	r.is(r.db.RenameColumns(ctx, "a", renaming{"v": "p"}), engine.ErrSchema, `two columns would be named "p"`)
	r.is(r.db.RenameColumns(ctx, "a", renaming{"v": "\xff"}), engine.ErrSchema)
	r.visit(r.fs, func(reader *rig) {
		r.is(reader.db.RenameTables(ctx, renaming{"a": "c"}), engine.ErrReadOnly)
		r.is(reader.db.RenameColumns(ctx, "a", renaming{"v": "w"}), engine.ErrReadOnly)
	}, readOnly)
	r.ok(r.db.RenameTables(ctx, renaming{"a": "a"}))
	r.ok(r.db.RenameTables(ctx, nil))
	same(r, try(r.db.Schemas()).in(r), before)
}

func TestAnOpenTableKeepsItsColumnNames(t *testing.T) {
	type pair struct {
		K    string `ringstone:",partition"`
		X, Y int
		N    int64 `ringstone:",type=counter"`
	}
	r := newRig(t)
	old := try(engine.OpenTable[pair](r.db, "t", nil)).in(r)
	r.ok(old.Put(ctx, pair{K: "k", X: 1, Y: 2}))
	r.flush()
	r.ok(r.db.RenameColumns(ctx, "t", renaming{"x": "y", "y": "x", "n": "total"}))
	same(r, r.columnNames("t"), "k y x total")

	r.ok(old.Row("k").Set(ctx, engine.Columns{"x": 10, "y": 20}))
	same(r, try(old.Row("k").Add(ctx, "n", 3)).in(r), 3)
	same(r, try(old.Row("k").Add(ctx, "total", 4)).in(r), 7)
	same(r, try(old.Get(ctx, "k")).in(r), pair{K: "k", X: 10, Y: 20, N: 7})
	same(r, count(r, old.Scan().Where("x", "=", 10)), 1)
	r.is(old.Row("k").Set(ctx, engine.Columns{"n": 1, "total": 2}), engine.ErrSchema, "old and new names")
	r.is(old.Scan().Select("n", "total").EachBatch(ctx, func(*engine.ColumnBatch) error { return nil }), engine.ErrSchema, "twice")

	r.is(opens[pair](r, "t", nil), engine.ErrSchema, "adds", "lacks")
	r.ok(r.db.AddColumns(ctx, "t", engine.Column{Name: "n", Type: "counter"}))
	same(r, try(old.Row("k").Add(ctx, "n", 1)).in(r), 8)
	r.throughout(func() {
		fresh := try(engine.OpenTable[pair](r.db, "t", nil)).in(r)
		same(r, try(fresh.Get(ctx, "k")).in(r), pair{K: "k", X: 20, Y: 10})
	})
}

func TestWorkUnderWayOutlivesARename(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 2)
	_, token, err := r.a.Scan().Page(ctx, 1, "")
	r.ok(err)
	snapshot := try(r.db.Snapshot()).in(r)
	defer snapshot.Close()
	batch := r.db.NewBatch()
	r.put(r.a.In(batch), "p", 2, 2)
	var parcel bytes.Buffer
	r.ok(errOf(exportNow(ctx, r.db, &parcel, engine.Range{Tables: []string{"a"}, WholeRing: true})))
	rename := func() {
		r.ok(r.db.RenameTables(ctx, renaming{"a": "z"}))
		r.ok(r.db.RenameColumns(ctx, "z", renaming{"p": "id", "v": "value"}))
	}
	// An import has matched the names once it writes its first file.
	r.during(func() { r.ok(errOf(r.db.ImportRange(ctx, &parcel))) }, rename)
	r.ok(batch.Commit(ctx))

	r.yields(r.a.In(snapshot).Scan(), "p0=0 p1=1")
	renamed := try(r.db.Table("z", "value")).in(r)
	same(r, count(r, renamed.In(snapshot).Scan().Where("value", ">", 0)), 1)
	rest, _, err := renamed.Scan().Page(ctx, 5, token)
	same(r, len(try(rest, err).in(r)), 2)
	r.holds(try(engine.OpenTable[item](r.db, "a", nil)).in(r), "") // the old name is free
}

func TestBackupsAndDumpsShowARename(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 10)
	r.flush()
	r.ok(errOf(r.db.Backup(ctx, "backup")))
	r.ok(r.db.RenameTables(ctx, renaming{"a": "z"}))
	r.ok(r.db.DropColumns(ctx, "z", "s"))
	r.ok(r.db.RenameColumns(ctx, "z", renaming{"v": "s"}))
	same(r, try(r.db.Backup(ctx, "backup")).in(r).NewFiles, 0)

	source := try(dump.Open(env.New(r.fs, nil), "backup")).in(r)
	defer source.Close()
	table := source.SSTs[0].Table
	same(r, []string{table.Name, table.Columns[2].Name, table.Columns[3].Name}, []string{"z", "s", "s#4"})
}

func TestASealedBatchIsMatchedByItsNames(t *testing.T) {
	r := newRig(t)
	seal := func() []byte {
		b := r.db.NewBatch()
		r.put(r.a.In(b), "p", 1, 10)
		return try(b.Seal()).in(r)
	}
	before := seal()
	r.ok(r.db.RenameColumns(ctx, "a", renaming{"v": "w"}))
	r.is(r.db.NewBatch().AddSealed(before), engine.ErrSchema, `"v"`)
	b := r.db.NewBatch()
	r.ok(b.AddSealed(seal()))
	r.ok(b.Commit(ctx))
	r.holds(r.a, "p1=10")
}
