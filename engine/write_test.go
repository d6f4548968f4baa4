package engine_test

import (
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// profile has columns that can be null, and brief is an older version of it.
type (
	profile struct {
		ID   int `ringstone:",partition"`
		Name *string
		Age  *int
	}
	briefProfile struct {
		ID   int `ringstone:",partition"`
		Name string
	}
)

func (r *rig) profiles() *engine.Table[profile] {
	return try(engine.OpenTable[profile](r.db, "profiles", nil)).in(r)
}

func TestPutLeavesColumnsThatItsStructLacks(t *testing.T) {
	r := newRig(t)
	r.ok(r.profiles().Put(ctx, profile{1, new("old"), new(30)}))
	r.ok(r.profiles().Put(ctx, profile{2, new("cleared"), new(40)}))
	r.flush()
	brief := try(engine.OpenTable[briefProfile](r.db, "profiles", nil)).in(r)
	r.ok(brief.Put(ctx, briefProfile{1, "new"}))
	r.ok(r.profiles().Put(ctx, profile{ID: 2}))
	same(r, try(brief.Get(ctx, 2)).in(r), briefProfile{ID: 2})
	r.throughout(func() {
		same(r, try(r.profiles().Get(ctx, 1)).in(r), profile{1, new("new"), new(30)})
		same(r, try(r.profiles().Get(ctx, 2)).in(r), profile{ID: 2})
	})
}

func TestRowThatWasOnlySetGoesWithItsLastValue(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.ok(r.a.Row("p", 2).Set(ctx, engine.Columns{"v": 2}))
	r.holds(r.a, "p1=1 p2=2")
	r.flush()
	for c := range 4 {
		r.ok(r.a.Row("p", c).Set(ctx, engine.Columns{"v": nil}))
	}
	r.throughout(func() { r.holds(r.a, "p1=0") })
}

func TestDroppedColumnDoesNotKeepARowAlive(t *testing.T) {
	r := newRig(t)
	r.ok(r.profiles().Row(1).Set(ctx, engine.Columns{"age": 1}))
	r.flush()
	r.ok(r.profiles().Row(2).Set(ctx, engine.Columns{"age": 2}))
	r.ok(r.db.DropColumns(ctx, "profiles", "age"))
	r.throughout(func() {
		table := try(r.db.Table("profiles")).in(r)
		same(r, count(r, table.Scan()), 0)
		r.is(errOf(table.Get(ctx, 1)), engine.ErrNotFound)
		r.is(errOf(table.Get(ctx, 2)), engine.ErrNotFound)
	})
}

func TestStaticsHaveTheirOwnCalls(t *testing.T) {
	r := newRig(t)
	p := r.a.Partition("p")
	r.ok(r.a.Put(ctx, item{P: "p", C: 1, V: 1}))
	r.is(errOf(p.Statics(ctx)), engine.ErrNotFound)
	r.ok(p.SetStatics(ctx, engine.Columns{"s": 7}))
	r.put(r.a, "p", 2, 2)
	r.holds(r.a, "p1=1/7 p2=2/7")
	r.is(p.SetStatics(ctx, engine.Columns{"v": 1}), engine.ErrSchema, `"v"`)
	r.is(r.a.Row("p", 1).Set(ctx, engine.Columns{"s": 1}), engine.ErrSchema, `"s"`)

	r.ok(r.a.Row("p", 1).Delete(ctx))
	r.ok(p.GE(0).DeleteRange(ctx))
	r.throughout(func() {
		p = r.a.Partition("p")
		r.holds(r.a, "")
		r.yields(p.Query, "")
		r.yields(p.StaticRows(), "p0=0/7")
		r.yields(p.GE(0).StaticRows(), "")
		r.yields(r.a.Scan().Partitions(), "p0=0/7")
		same(r, try(p.Statics(ctx)).in(r), item{P: "p", S: 7})
	})
	r.ok(p.DeleteAll(ctx))
	r.throughout(func() { r.is(errOf(r.a.Partition("p").Statics(ctx)), engine.ErrNotFound) })
}

func TestPutIfAbsent(t *testing.T) {
	r := newRig(t)
	put := func(v int, want bool, opts ...engine.WriteOption) {
		t.Helper()
		same(r, try(r.a.PutIfAbsent(ctx, item{P: "p", C: 1, V: v}, opts...)).in(r), want)
	}
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	put(1, true, engine.TTL(time.Minute), engine.Buffered)
	put(2, false)
	r.crash() // the refusal was synced, and so was the row that caused it
	r.holds(r.a, "p1=1/7")
	r.pass(time.Minute)
	put(3, true)
	r.ok(r.a.Row("p", 1).Delete(ctx))
	put(4, true)
	r.is(errOf(r.a.PutIfAbsent(ctx, item{P: "q"}, stamp(1))), engine.ErrInvalid, "timestamp")
	r.is(errOf(r.a.In(r.db.NewBatch()).PutIfAbsent(ctx, item{P: "q"})), engine.ErrInvalid, "batch")
	r.holds(r.a, "p1=4/7")
}

func TestModifyKeepsTheExpiry(t *testing.T) {
	r := newRig(t)
	row := r.profiles().Row(1)
	r.is(row.Modify(ctx, func(*profile) error { return nil }), engine.ErrNotFound)
	r.ok(r.profiles().Put(ctx, profile{ID: 1, Name: new("a")}, engine.TTL(time.Hour)))
	r.pass(time.Minute)
	r.ok(row.Modify(ctx, func(p *profile) error { *p.Name, p.Age = "b", new(3); return nil }))
	r.is(row.Modify(ctx, func(p *profile) error { p.Age = nil; return errStop }), errStop)
	r.is(row.Modify(ctx, func(p *profile) error { p.Age, p.ID = nil, 2; return nil }), engine.ErrInvalid, `"id"`)
	r.is(row.Modify(ctx, func(*profile) error { return nil }, engine.TTL(time.Hour)), engine.ErrInvalid, "TTL")
	r.throughout(func() {
		same(r, try(r.profiles().Get(ctx, 1)).in(r), profile{1, new("b"), new(3)})
		same(r, try(r.profiles().Row(1).Info(ctx)).in(r), engine.Info{Written: r.clock(), Expires: epoch.Add(time.Hour)})
	})
	r.pass(59 * time.Minute)
	r.is(errOf(r.profiles().Get(ctx, 1)), engine.ErrNotFound)
}

// A write that is refused has no effect, so a transaction cannot commit a part of it.
func TestRefusedModifyFailsItsTransaction(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.is(r.db.Update(ctx, func(tx *engine.Tx) error {
		r.is(r.a.In(tx).Row("p", 1).Modify(ctx, func(i *item) error { i.V, i.S = 2, 2; return nil }), engine.ErrInvalid)
		return nil
	}), engine.ErrInvalid)
	r.holds(r.a, "p1=1")
}

func TestTableTTLIsADefault(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 0, 0)
	r.ok(r.db.SetTableOptions(ctx, "a", engine.TableOptions{TTL: time.Minute}))
	r.reopen()
	r.put(r.a, "p", 1, 1)
	r.put(r.a, "p", 2, 2, engine.TTL(time.Hour))
	r.put(r.a, "p", 3, 3, engine.TTL(0))
	r.ok(r.a.Row("p", 4).Set(ctx, engine.Columns{"v": 4}))
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}, engine.TTL(time.Minute)))
	r.holds(r.a, "p0=0/7 p1=1/7 p2=2/7 p3=3/7 p4=4/7")
	r.pass(time.Minute)
	r.throughout(func() { r.holds(r.a, "p0=0 p2=2 p3=3") })
}

func TestCallersTimestamps(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, stamp(20))
	r.put(r.a, "p", 1, 2, stamp(10))
	r.put(r.a, "p", 2, 2, stamp(20))
	r.ok(r.a.Row("p", 1).Delete(ctx, stamp(19)))
	r.ok(r.a.Row("p", 2).Delete(ctx, stamp(20)))
	r.put(r.a, "p", 3, 9, engine.Timestamp(epoch.Add(time.Hour)))
	r.crash()
	r.put(r.a, "p", 3, 3) // the engine's timestamp exceeds every one accepted
	r.pass(9 * day)
	r.throughout(func() { r.holds(r.a, "p1=1 p3=3") })
	r.put(r.a, "p", 2, 2, stamp(15)) // the tombstone is in its grace
	r.holds(r.a, "p1=1 p3=3")
	same(r, try(r.a.Row("p", 1).Info(ctx)).in(r), engine.Info{Written: epoch.Add(20*time.Second - time.Hour)})
}

func TestGraceDecidesWhenATombstoneGoes(t *testing.T) {
	for name, c := range map[string]struct {
		set   *time.Duration
		opts  []engine.WriteOption
		grace time.Duration
	}{
		"no user timestamp": {},
		"user timestamp":    {opts: []engine.WriteOption{stamp(1)}, grace: 10 * day},
		"set":               {set: new(time.Hour), grace: time.Hour},
		"set to zero":       {set: new(time.Duration(0)), opts: []engine.WriteOption{stamp(1)}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.ok(r.db.SetTableOptions(ctx, "a", engine.TableOptions{Grace: c.set}))
			r.ok(r.a.Row("p", 1).Delete(ctx, c.opts...))
			if c.grace > 0 {
				r.pass(c.grace - time.Second)
				r.compact()
				same(r, r.stats("a").Entries, 1)
			}
			r.pass(2 * time.Second)
			r.flush()
			r.steps(func() {})
			same(r, r.stats("a").Entries, 0)
		})
	}
}

func TestClockLeapDelaysPurgingAndCanBeReset(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.TTL(day))
	r.step(3650 * day)
	r.put(r.a, "p", 2, 9)
	r.throughout(func() { r.holds(r.a, "p2=9") })
	r.pass(-3650 * day)
	r.holds(r.a, "p2=9")
	r.ok(r.db.ResetClock(ctx))
	r.put(r.a, "p", 2, 2)
	r.throughout(func() { r.holds(r.a, "p1=1 p2=2") })
}

func TestResetClockBringsBackNoRowWithoutItsValues(t *testing.T) {
	r := newRig(t)
	r.ok(r.db.SetTableOptions(ctx, "a", engine.TableOptions{Grace: new(30 * day)}))
	r.put(r.a, "p", 1, 1, engine.TTL(day))
	r.put(r.a, "p", 2, 2, engine.TTL(day))
	r.ok(r.db.AddColumns(ctx, "a", engine.Column{Name: "w", Type: keycodec.Int}))
	r.ok(r.a.Row("p", 2).Set(ctx, engine.Columns{"w": nil})) // so that its cells differ in their timestamps
	r.pass(2 * day)
	r.compact() // which drops the values, and for the grace period keeps the keys
	r.pass(-2 * day)
	r.ok(r.db.ResetClock(ctx))
	r.throughout(func() { r.holds(r.a, "") })
	r.put(r.a, "p", 1, 3, engine.TTL(time.Hour))
	r.throughout(func() { r.holds(r.a, "p1=3") })
}

func TestDurabilityOfEachMode(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.put(r.a, "p", 2, 2, engine.Written)
	r.put(r.a, "p", 3, 3, engine.Buffered)
	r.visit(r.fs.Crash(0), func(r *rig) { r.holds(r.a, "p1=1") })
	r.visit(r.fs.Kill(), func(r *rig) { r.holds(r.a, "p1=1 p2=2") })
	for name, sync := range map[string]func(*rig){
		"Sync":            func(r *rig) { r.ok(r.db.Sync(ctx)) },
		"Close":           func(r *rig) { r.ok(r.db.Close()) },
		"a synced write":  func(r *rig) { r.put(r.b, "p", 1, 1) },
		"a schema change": func(r *rig) { r.profiles() },
		"a reading Update": func(r *rig) {
			r.ok(r.db.Update(ctx, func(tx *engine.Tx) error { return errOf(r.a.In(tx).Get(ctx, "p", 1)) }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.put(r.a, "p", 1, 1, engine.Buffered)
			sync(r)
			r.crash()
			r.holds(r.a, "p1=1")
		})
	}
}

func TestBufferedWriteReachesTheSystemUnasked(t *testing.T) {
	r := newRig(t, inBackground)
	r.put(r.a, "p", 1, 1, engine.Buffered)
	eventually(t, "the write reaches the system", func() (there bool) {
		r.visit(r.fs.Kill(), func(r *rig) { there = count(r, r.a.Scan()) == 1 })
		return there
	})
}
