package engine_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

type call struct {
	name   string
	writes bool
	do     func(context.Context) error
}

// tally is a row with a counter.
type tally struct {
	P string `ringstone:",partition"`
	N int64  `ringstone:",type=counter"`
}

// everyCall returns each call that takes a context. They need a row at ("p", 1) with a
// static value, leave it there, and may run any number of times and at once.
func everyCall(db *engine.DB, a items) []call {
	type c = context.Context
	var made atomic.Int64
	fresh := func() string { return fmt.Sprint("x", made.Add(1)) }
	p := a.Partition("p")
	other := a.Partition("other")
	return []call{
		{"Get", false, func(ctx c) error { return errOf(a.Get(ctx, "p", 1)) }},
		{"Lend", false, func(ctx c) error { return a.Lend(ctx, func(engine.Row) error { return nil }, "p", 1) }},
		{"Info", false, func(ctx c) error { return errOf(a.Row("p", 1).Info(ctx)) }},
		{"Statics", false, func(ctx c) error { return errOf(p.Statics(ctx)) }},
		{"All", false, func(ctx c) error { return errOf(a.Scan().All(ctx)) }},
		{"Each", false, func(ctx c) error { return p.Reverse().Each(ctx, func(item) error { return nil }) }},
		{"Page", false, func(ctx c) error { _, _, err := p.Page(ctx, 5, ""); return err }},
		{"Cursor", false, func(ctx c) error {
			cursor := a.Scan().Cursor(ctx)
			for cursor.Next() {
				cursor.Row().Clone()
			}
			return cursor.Err()
		}},
		{"GetMany", false, func(ctx c) error { return a.GetMany(ctx, [][]any{{"p", 1}}, func(int, item) error { return nil }) }},
		{"LendMany", false, func(ctx c) error { return a.LendMany(ctx, nil, func(int, engine.Row) error { return nil }) }},
		{"Reader.Get", false, func(ctx c) error { return errOf(a.Reader().Get(ctx, "p", 1)) }},
		{"Reader.Lend", false, func(ctx c) error { return a.Reader().Lend(ctx, func(engine.Row) error { return nil }, "p", 1) }},
		{"Reader.Each", false, func(ctx c) error { return a.Reader().Limit(2).Each(ctx, func(item) error { return nil }, "p") }},
		{"Reader.LendEach", false, func(ctx c) error { return a.Reader().LendEach(ctx, func(engine.Row) error { return nil }, "p") }},
		{"EachBatch", false, func(ctx c) error { return p.Select("v").EachBatch(ctx, func(*engine.ColumnBatch) error { return nil }) }},
		{"Rows", false, func(ctx c) error { return errOf(collect(a.Scan().Where("c", ">=", 1).Rows(ctx))) }},
		{"First", false, func(ctx c) error { return errOf(p.Select("v").First(ctx)) }},
		{"Exists", false, func(ctx c) error { return errOf(a.Scan().Parallel(2).Exists(ctx)) }},
		{"Count", false, func(ctx c) error { return errOf(a.Scan().Where("v", ">", 0).Count(ctx)) }},
		{"Sum", false, func(ctx c) error { return errOf(a.Scan().Parallel(2).Sum(ctx, "v")) }},
		{"Min", false, func(ctx c) error { return errOf(p.Min(ctx, "s")) }},
		{"CatchUp", false, db.CatchUp},
		{"RenameTables", true, func(ctx c) error { return db.RenameTables(ctx, renaming{"a": "a"}) }},
		{"RenameColumns", true, func(ctx c) error { return db.RenameColumns(ctx, "a", renaming{"v": "v"}) }},
		{"Snapshot", false, func(ctx c) error {
			s, err := db.Snapshot()
			if err != nil {
				return err
			}
			defer s.Close()
			return errOf(a.In(s).Scan().All(ctx))
		}},
		{"Split", false, func(ctx c) error { return errOf(a.Split(ctx, 3)) }},
		{"ExportRange", false, func(ctx c) error { return errOf(exportNow(ctx, db, io.Discard, engine.Range{WholeRing: true})) }},
		{"Backup", false, func(ctx c) error { return errOf(db.Backup(ctx, fresh())) }},
		{"Checkpoint", false, func(ctx c) error { return db.Checkpoint(ctx, fresh()) }},
		{"Put", true, func(ctx c) error { return a.Put(ctx, item{P: fresh()}) }},
		{"Put with a timestamp", true, func(ctx c) error { return a.Put(ctx, item{P: "other"}, stamp(1), engine.Buffered) }},
		{"PutIfAbsent", true, func(ctx c) error { return errOf(a.PutIfAbsent(ctx, item{P: "other"})) }},
		{"Put with a condition", true, func(ctx c) error { return a.Put(ctx, item{P: fresh()}, engine.If("v", "=", nil)) }},
		{"Set", true, func(ctx c) error { return a.Row("other", 1).Set(ctx, engine.Columns{"v": 1}) }},
		{"Modify", true, func(ctx c) error { return a.Row("p", 1).Modify(ctx, func(i *item) error { i.V++; return nil }) }},
		{"Set with an Edit", true, func(ctx c) error {
			return a.Row("other", 1).Set(ctx, engine.Columns{"v": engine.Edit(func(old keycodec.Value) (keycodec.Value, error) { return old, nil })})
		}},
		{"Add", true, func(ctx c) error {
			counters, err := engine.OpenTable[tally](db, "tallies", nil)
			if err == nil {
				_, err = counters.Row("p").Add(ctx, "n", 1)
			}
			return err
		}},
		{"Delete", true, func(ctx c) error { return a.Row("other", 1).Delete(ctx) }},
		{"SetStatics", true, func(ctx c) error { return other.SetStatics(ctx, engine.Columns{"s": 1}) }},
		{"DeleteRange", true, func(ctx c) error { return other.GT(0).DeleteRange(ctx) }},
		{"DeleteAll", true, func(ctx c) error { return other.DeleteAll(ctx) }},
		{"Route.DeleteAll", true, func(ctx c) error { return a.Route("other").DeleteAll(ctx) }},
		{"Route.Compact", true, func(ctx c) error { return a.Route("other").Compact(ctx) }},
		{"Commit", true, func(ctx c) error {
			b := db.NewBatch()
			_ = a.In(b).Put(ctx, item{P: "other"}) // Commit reports it
			return b.Commit(ctx)
		}},
		{"Seal and AddSealed", true, func(ctx c) error {
			b := db.NewBatch()
			_ = a.In(b).Put(ctx, item{P: "other"}) // Seal reports it
			sealed, err := b.Seal()
			if err == nil {
				err = b.AddSealed(sealed)
			}
			if err == nil {
				err = b.Commit(ctx)
			}
			return err
		}},
		{"Update", true, func(ctx c) error {
			return db.Update(ctx, func(tx *engine.Tx) error {
				_ = a.In(tx).Put(ctx, item{P: "other"}) // Update reports it
				return errOf(a.In(tx).Get(ctx, "p", 1))
			})
		}},
		{"DropRange", true, func(ctx c) error {
			return db.DropRange(ctx, engine.Range{Tables: []string{"a"}, Route: []any{"other"}})
		}},
		{"DropExported", true, func(ctx c) error {
			receipt, err := exportNow(ctx, db, io.Discard, engine.Range{Tables: []string{"a"}, Route: []any{"unwritten"}})
			if err == nil {
				err = db.DropExported(ctx, receipt)
			}
			return err
		}},
		{"ImportRange", true, func(ctx c) error {
			var parcel bytes.Buffer
			_, err := exportNow(ctx, db, &parcel, engine.Range{Tables: []string{"b"}, WholeRing: true})
			if err == nil {
				_, err = db.ImportRange(ctx, &parcel)
			}
			return err
		}},
		{"Sync", true, db.Sync},
		{"Flush", true, db.Flush},
		{"Compact", true, func(ctx c) error { return db.Compact(ctx) }},
		{"ResetClock", true, db.ResetClock},
		{"Truncate", true, func(ctx c) error { return db.Truncate(ctx, "b") }},
		{"SetTableOptions", true, func(ctx c) error { return db.SetTableOptions(ctx, "b", engine.TableOptions{TTL: day}) }},
		{"AddColumns and DropColumns", true, func(ctx c) error {
			name := fresh()
			if err := db.AddColumns(ctx, "a", engine.Column{Name: name, Type: keycodec.Int}); err != nil {
				return err
			}
			return db.DropColumns(ctx, "a", name)
		}},
		{"CreateTable and DropTable", true, func(ctx c) error {
			s := engine.Schema{Name: fresh(), Columns: a.Columns()}
			if err := db.CreateTable(ctx, s); err != nil {
				return err
			}
			return db.DropTable(ctx, s.Name)
		}},
	}
}

// readyForCalls gives table a what everyCall needs.
func (r *rig) readyForCalls() {
	try(engine.OpenTable[tally](r.db, "tallies", nil)).in(r)
	r.fill(r.a, "p", 300)
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	r.flush()
	r.put(r.a, "p", 2, 2)
}

// exportNow exports a range of the database as it is now.
func exportNow(ctx context.Context, db *engine.DB, w io.Writer, what engine.Range) (engine.Receipt, error) {
	snapshot, err := db.Snapshot()
	if err != nil {
		return engine.Receipt{}, err
	}
	defer snapshot.Close()
	return snapshot.ExportRange(ctx, w, what)
}
