package engine_test

import (
	"bytes"
	"context"
	"reflect"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestStaticsDoNotTakeTheTableTTLUnasked(t *testing.T) {
	r := newRig(t)
	r.ok(r.db.SetTableOptions(ctx, "a", engine.TableOptions{TTL: 30 * day}))
	p := r.a.Partition("p")
	seven := engine.Columns{"s": 7}
	r.is(p.SetStatics(ctx, seven), engine.ErrInvalid, `"a"`, "720h", "TTL(0)")
	r.is(p.SetStatics(ctx, seven, stamp(1), engine.Buffered), engine.ErrInvalid, "TTL(0)")
	b := r.db.NewBatch()
	r.is(r.a.In(b).Partition("p").SetStatics(ctx, seven), engine.ErrInvalid)
	r.is(b.Commit(ctx), engine.ErrInvalid)
	r.is(errOf(p.Statics(ctx)), engine.ErrNotFound)

	r.ok(p.SetStatics(ctx, seven, engine.TTL(0)))
	r.ok(r.a.Partition("q").SetStatics(ctx, seven, engine.TTL(30*day)))
	r.pass(29 * day)
	r.put(r.a, "p", 1, 1)
	r.put(r.a, "q", 1, 1)
	r.holds(r.a, "p1=1/7 q1=1/7")
	r.pass(day)
	r.holds(r.a, "p1=1/7 q1=1")
	r.ok(p.SetStatics(ctx, engine.Columns{"s": nil}))
	r.holds(r.a, "p1=1 q1=1")
}

// The Edit allows the call no TTL, so the other value could not be kept.
func TestStaticsSetWithAnEditDoNotTakeTheTableTTL(t *testing.T) {
	r := newRig(t)
	r.ok(r.db.AddColumns(ctx, "a", engine.Column{Name: "n", Type: keycodec.Counter, Role: engine.Static}))
	r.put(r.a, "p", 1, 1)
	p := r.a.Partition("p")
	one := editTo(keycodec.Counter.ValueOf(1))
	r.ok(p.SetStatics(ctx, engine.Columns{"s": 7, "n": one}))
	r.ok(r.db.SetTableOptions(ctx, "a", engine.TableOptions{TTL: day}))
	r.is(p.SetStatics(ctx, engine.Columns{"s": 8, "n": one}), engine.ErrInvalid, "TTL(0)", "without an Edit")
	r.pass(day)
	r.holds(r.a, "p1=1/7")
	r.ok(p.SetStatics(ctx, engine.Columns{"s": nil, "n": one}))
	r.holds(r.a, "p1=1")
}

func TestEmptyBeginsWithReadsButDoesNotDelete(t *testing.T) {
	type file struct {
		Owner string `ringstone:",partition"`
		Dir   string `ringstone:",clustering"`
		Name  string `ringstone:",clustering"`
	}
	r := newRig(t)
	files := try(engine.OpenTable[file](r.db, "files", nil)).in(r)
	r.ok(files.Put(ctx, file{"ann", "docs", "cv"}))
	ann := files.Partition("ann")
	for _, s := range []engine.Slice[file]{
		ann.BeginsWith(""), ann.Prefix("docs").BeginsWith(""), ann.BeginsWith("").LT("z"), ann.BeginsWith("").BeginsWith("d"),
	} {
		r.is(s.DeleteRange(ctx), engine.ErrInvalid, "empty prefix")
		same(r, count(r, s.Query), 1)
	}
	r.ok(ann.BeginsWith("d").DeleteRange(ctx))
	same(r, count(r, ann.Query), 0)
}

func TestReplacedQueryChangesNothing(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 3)
	p := r.a.Partition("p")
	asPartition := func(q engine.Query[item]) []error {
		p := engine.Partition[item]{Query: q}
		return []error{p.DeleteAll(ctx), p.SetStatics(ctx, engine.Columns{"s": 1}), errOf(p.Statics(ctx)), p.Prefix(0).DeleteRange(ctx)}
	}
	asSlice := func(q engine.Query[item]) []error {
		s := engine.Slice[item]{Query: q}
		return []error{s.DeleteRange(ctx), s.GE(0).DeleteRange(ctx), errOf(s.BeginsWith("a").All(ctx))}
	}
	asRoute := func(q engine.Query[item]) []error {
		route := engine.Route[item]{Query: q}
		return []error{route.DeleteAll(ctx), route.Compact(ctx)}
	}
	errs := append(asPartition(p.GE(2).Query), asRoute(p.GE(2).Query)...)
	for _, q := range []engine.Query[item]{
		r.a.Scan(), p.Limit(1), p.GE(0).Limit(1), p.GE(0).Reverse(), p.StartAfter(1), p.LimitPerPartition(1), r.a.Route("p").Limit(1),
	} {
		errs = append(append(append(errs, asPartition(q)...), asSlice(q)...), asRoute(q)...)
	}
	for _, err := range errs {
		r.is(err, engine.ErrInvalid, "replaced")
	}
	r.holds(r.a, "p0=0 p1=1 p2=2")
}

// Every method is called, so that one added later cannot be forgotten.
func TestNilAndZeroValuesAreRefused(t *testing.T) {
	var nilDB *engine.DB
	for _, receiver := range []any{
		nilDB, new(engine.DB), new(engine.DB).NewBatch(), (*engine.Batch)(nil), new(engine.Batch), (*engine.Snapshot)(nil), new(engine.Snapshot),
	} {
		for method, bound := range reflect.ValueOf(receiver).Methods() {
			if method.Name == "Store" { // only tests have it
				continue
			}
			var args []reflect.Value
			for in := range bound.Type().Ins() {
				args = append(args, plausible(in))
			}
			if bound.Type().IsVariadic() {
				args = args[:len(args)-1]
			}
			t.Logf("%T.%s", receiver, method.Name)
			results := bound.Call(args)
			if n := len(results); n > 0 && results[n-1].Type() == reflect.TypeFor[error]() {
				err, _ := results[n-1].Interface().(error)
				fails(t, err, engine.ErrInvalid)
			}
		}
	}
	fails(t, errOf(engine.OpenTable[item](nilDB, "a", nil)), engine.ErrInvalid, "Open")
}

func TestNilCursorCanBeClosedAndAsked(t *testing.T) {
	var c *engine.Cursor
	c.Close()
	fails(t, c.Err(), engine.ErrInvalid, "Query.Cursor")
	if _, ok := c.Info(0); ok || c.Row() != nil {
		t.Error("a nil cursor has a row")
	}
}

// plausible returns an argument that is not refused for its own sake, where that is easy.
func plausible(t reflect.Type) reflect.Value {
	for _, v := range []any{
		ctx, "a", new(bytes.Buffer), func(*engine.Tx) error { return nil }, engine.Range{Tables: []string{"a"}, WholeRing: true},
	} {
		if reflect.TypeOf(v).AssignableTo(t) {
			return reflect.ValueOf(v)
		}
	}
	return reflect.Zero(t)
}

func TestNilContextIsRefused(t *testing.T) {
	r := newRig(t)
	r.readyForCalls()
	parcel, receipt := r.export(engine.Range{WholeRing: true})
	var none context.Context
	// In everyCall an earlier call fails before these are reached.
	errs := []error{
		errOf(engine.ReadReceipt(none, bytes.NewReader(parcel))), errOf(r.db.ImportRange(none, bytes.NewReader(parcel))),
		r.db.DropExported(none, receipt), r.db.NewBatch().Commit(none), r.db.DropTable(none, "a"), r.db.DropColumns(none, "a", "v"),
	}
	for _, c := range everyCall(r.db, r.a) {
		errs = append(errs, c.do(none))
	}
	for _, err := range errs {
		r.is(err, engine.ErrInvalid, "context is nil")
	}
}
