//go:build !race

// These tests bind many types, which is slow to compile, and start no goroutine for the race detector to watch.

package engine_test

import (
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestStructDefinesItsTable(t *testing.T) {
	type event struct {
		At       time.Time `ringstone:",clustering,desc,type=timestamp"`
		Shard    uint8     `ringstone:",partition"`
		TenantID string    `ringstone:",routing"`
		HTTPCode *int16
		Plan     string `ringstone:"tier,static"`
		Scratch  func() `ringstone:"-"`
	}
	r := newRig(t)
	r.ok(opens[event](r, "events", &engine.TableOptions{TTL: day, Grace: new(time.Hour)}))
	r.crash()
	r.ok(opens[event](r, "events", nil))
	same(r, try(r.db.Schema("events")).in(r), engine.Schema{Name: "events", Options: engine.TableOptions{TTL: day, Grace: new(time.Hour)}, Columns: []engine.Column{
		{Name: "at", Type: keycodec.Timestamp, Role: engine.ClusteringKey, Descending: true},
		{Name: "shard", Type: keycodec.Smallint, Role: engine.PartitionKey},
		{Name: "tenant_id", Type: keycodec.Text, Role: engine.PartitionKey, Routing: true},
		{Name: "http_code", Type: keycodec.Smallint},
		{Name: "tier", Type: keycodec.Text, Role: engine.Static},
	}})
	r.ok(opens[event](r, "events", &engine.TableOptions{TTL: engine.NoTTL}))
	same(r, try(r.db.Schema("events")).in(r).Options, engine.TableOptions{Grace: new(time.Hour)})
}

func TestOpenTableRefusesAStructThatDoesNotFit(t *testing.T) {
	type (
		key struct {
			P string `ringstone:",partition"`
		}
		keyType struct {
			P int `ringstone:",partition"`
			C int `ringstone:",clustering"`
		}
		valueType struct {
			P string `ringstone:",partition"`
			C int    `ringstone:",clustering"`
			V float64
		}
		notStatic struct {
			P string `ringstone:",partition"`
			C int    `ringstone:",clustering"`
			S int
		}
		renamed struct {
			P     string `ringstone:",partition"`
			C     int    `ringstone:",clustering"`
			Value int
		}
		unknownTag struct {
			P string `ringstone:",partition,primary"`
		}
		lossy struct {
			P float64 `ringstone:",partition,type=int"`
		}
		nullable struct {
			P *string `ringstone:",partition"`
		}
		noKey struct{ V int }
	)
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	before := try(r.db.Schemas()).in(r)
	r.is(opens[key](r, "a", nil), engine.ErrSchema, "primary key")
	r.is(opens[descending](r, "a", nil), engine.ErrSchema, "DESC")
	r.is(opens[keyType](r, "a", nil), engine.ErrSchema, "text")
	r.is(opens[valueType](r, "a", nil), engine.ErrSchema, "bigint")
	r.is(opens[notStatic](r, "a", nil), engine.ErrSchema, "static")
	r.is(opens[renamed](r, "a", &engine.TableOptions{TTL: day}), engine.ErrSchema, `"value"`, `"v"`, "AllowNewColumns")
	r.is(opens[unknownTag](r, "new", nil), engine.ErrSchema, "primary")
	r.is(opens[lossy](r, "new", nil), engine.ErrSchema)
	r.is(opens[nullable](r, "new", nil), engine.ErrSchema)
	r.is(opens[noKey](r, "new", nil), engine.ErrSchema, "partition")
	r.is(opens[int](r, "new", nil), engine.ErrSchema)
	r.is(opens[*item](r, "new", nil), engine.ErrSchema)
	r.is(opens[item](r, "", nil), engine.ErrSchema)
	same(r, try(r.db.Schemas()).in(r), before)

	r.ok(r.db.SetTableOptions(ctx, "a", engine.TableOptions{TTL: day}))
	try(engine.OpenTable[renamed](r.db, "a", nil, engine.AllowNewColumns())).in(r)
	same(r, try(r.db.Schema("a")).in(r).Options.TTL, day)
	same(r, len(try(r.db.Schema("a")).in(r).Columns), 5)
	r.holds(r.a, "p1=1")
}

func TestSchemaChangesAreChecked(t *testing.T) {
	r := newRig(t)
	key := engine.Column{Name: "k", Type: keycodec.Int, Role: engine.PartitionKey}
	create := func(name string, columns ...engine.Column) error {
		return r.db.CreateTable(ctx, engine.Schema{Name: name, Columns: columns})
	}
	before := try(r.db.Schemas()).in(r)
	r.is(create("a", key), engine.ErrTableExists, `"a"`)
	r.is(create("t"), engine.ErrSchema)
	r.is(create("t", key, key), engine.ErrSchema, `"k"`)
	r.is(create("t", key, engine.Column{Name: "v", Type: "widget"}), engine.ErrSchema, "widget")
	r.is(create("t", key, engine.Column{Name: "v", Type: keycodec.Int, Descending: true}), engine.ErrSchema)
	r.is(create("t", key, engine.Column{Name: "v", Type: keycodec.Int, Role: 99}), engine.ErrSchema)
	r.is(r.db.AddColumns(ctx, "a", key), engine.ErrSchema)
	r.is(r.db.AddColumns(ctx, "a", engine.Column{Name: "w", Type: keycodec.Int}, engine.Column{Name: "v", Type: keycodec.Int}), engine.ErrSchema, `"v"`)
	r.is(r.db.DropColumns(ctx, "a", "v", "c"), engine.ErrSchema, `"c"`)
	r.is(r.db.DropColumns(ctx, "a", "v", "absent"), engine.ErrSchema, "absent")
	r.is(errOf(r.db.Table("a", "absent")), engine.ErrSchema, "absent")
	for _, err := range []error{
		r.db.Truncate(ctx, "t"), r.db.DropTable(ctx, "t"), r.db.Compact(ctx, "t"), r.db.DropColumns(ctx, "t", "v"),
		r.db.SetTableOptions(ctx, "t", engine.TableOptions{}), errOf(r.db.Table("t")), errOf(r.db.Schema("t")),
	} {
		r.is(err, engine.ErrNoTable, `"t"`)
	}
	same(r, try(r.db.Schemas()).in(r), before)
}

func TestDropTableDropsAllOrNone(t *testing.T) {
	r := newRig(t)
	before := try(r.db.Schemas()).in(r)
	r.is(r.db.DropTable(ctx, "a", "absent"), engine.ErrNoTable, "absent")
	r.ok(r.db.DropTable(ctx))
	same(r, try(r.db.Schemas()).in(r), before)
	r.ok(r.db.DropTable(ctx, "a", "b", "a"))
	r.is(r.b.Put(ctx, item{P: "p"}), engine.ErrNoTable, `"b"`)
	same(r, len(try(r.db.Schemas()).in(r)), len(before)-2)
}

func TestHandleDoesNotFollowAReusedName(t *testing.T) {
	r := newRig(t)
	r.ok(r.db.DropColumns(ctx, "a", "v"))
	r.ok(r.db.DropTable(ctx, "b"))
	r.ok(opens[item](r, "a", nil))
	r.ok(opens[item](r, "b", nil))
	for table, want := range map[items]error{r.a: engine.ErrSchema, r.b: engine.ErrNoTable} {
		r.is(table.Put(ctx, item{P: "p"}), want)
		r.is(errOf(table.Get(ctx, "p", 0)), want)
		r.is(errOf(table.Scan().All(ctx)), want)
	}
}

func TestRollingAStructBackAndForwardLosesNothing(t *testing.T) {
	type (
		old struct {
			ID   int `ringstone:",partition"`
			Name string
		}
		next struct {
			ID         int `ringstone:",partition"`
			Name, Mail string
		}
	)
	r := newRig(t)
	options := func() engine.TableOptions { return try(r.db.Schema("users")).in(r).Options }
	r.ok(opens[old](r, "users", &engine.TableOptions{TTL: 30 * day}))
	newer := try(engine.OpenTable[next](r.db, "users", &engine.TableOptions{TTL: 90 * day, Grace: new(40 * day)})).in(r)
	r.ok(newer.Put(ctx, next{1, "ann", "ann@example.com"}))
	r.ok(newer.Put(ctx, next{2, "bob", "bob@example.com"}))

	r.reopen()
	older := try(engine.OpenTable[old](r.db, "users", &engine.TableOptions{TTL: 30 * day})).in(r)
	same(r, options(), engine.TableOptions{TTL: 30 * day, Grace: new(40 * day)})
	r.ok(older.Put(ctx, old{1, "anne"}))
	r.ok(older.Row(2).Modify(ctx, func(u *old) error { u.Name = "rob"; return nil }))
	r.compact()

	r.reopen()
	newer = try(engine.OpenTable[next](r.db, "users", &engine.TableOptions{TTL: 90 * day, Grace: new(time.Duration)})).in(r)
	same(r, options(), engine.TableOptions{TTL: 90 * day, Grace: new(time.Duration)})
	same(r, try(newer.Get(ctx, 1)).in(r), next{1, "anne", "ann@example.com"})
	r.pass(89 * day)
	same(r, try(newer.Get(ctx, 2)).in(r), next{2, "rob", "bob@example.com"})
}
