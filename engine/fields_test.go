//go:build !race

// These tests bind many types, which is slow to compile, and start no goroutine for the race detector to watch.

package engine_test

import (
	"math"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// createHolding makes the table of a holding, as CQL or an earlier release would have.
func (r *rig) createHolding(name string, typ keycodec.Type) {
	r.Helper()
	r.ok(r.db.CreateTable(ctx, engine.Schema{Name: name, Columns: []engine.Column{
		{Name: "id", Type: keycodec.Bigint, Role: engine.PartitionKey}, {Name: "v", Type: typ},
	}}))
}

func TestEmbeddedStateIsStoredOrRefused(t *testing.T) {
	type (
		key struct {
			ID int `ringstone:",partition"`
		}
		amount struct {
			Currency string
			units    int64 //nolint:unused // it is there to be refused
		}
		cents  int64 //nolint:unused // it is there to be refused
		cached struct {
			Name string
			seen bool `ringstone:"-"`
			_    int
			none struct{}
		}
		network struct {
			key
			netip.Prefix
		}
		price struct {
			key
			amount
		}
		fee struct {
			key
			cents //nolint:unused // it is there to be refused
		}
		event struct {
			key
			cached
			time.Time
			netip.Prefix `ringstone:"-"`
		}
	)
	r := newRig(t)
	r.is(opens[network](r, "t", nil), engine.ErrSchema, "network.Prefix", "netip.Prefix", "not exported")
	r.is(opens[price](r, "t", nil), engine.ErrSchema, "price.amount.units")
	r.is(opens[fee](r, "t", nil), engine.ErrSchema, "fee.cents")
	table := try(engine.OpenTable[event](r.db, "t", nil)).in(r)
	r.ok(table.Put(ctx, event{key: key{1}, cached: cached{Name: "a", seen: true, none: struct{}{}}, Time: epoch}))
	same(r, try(table.Get(ctx, 1)).in(r), event{key: key{1}, cached: cached{Name: "a"}, Time: epoch})
}

func TestPointerToAnEmptyCollectionDoesNotComeBackNil(t *testing.T) {
	r := newRig(t)
	row := holding[*[]int]{1, &[]int{}}
	plain := try(engine.OpenTable[holding[*[]int]](r.db, "plain", nil)).in(r)
	r.is(plain.Put(ctx, row), engine.ErrBadValue, ".V", "frozen")
	r.createHolding("frozen", "frozen<list<bigint>>")
	frozen := try(engine.OpenTable[holding[*[]int]](r.db, "frozen", nil)).in(r)
	r.ok(frozen.Put(ctx, row))
	same(r, try(frozen.Get(ctx, 1)).in(r), row)
}

// opensOn returns the error of binding a V to a stored column of the given type.
func opensOn[V any](r *rig, typ keycodec.Type) error {
	r.createHolding("t", typ)
	defer func() { r.ok(r.db.DropTable(ctx, "t")) }()
	return opens[holding[V]](r, "t", nil)
}

func TestFieldWiderThanItsColumnIsRefused(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		open         func(*rig, keycodec.Type) error
		narrow, wide []keycodec.Type
	}{
		{opensOn[int64], []keycodec.Type{"tinyint", "int", "uint64"}, []keycodec.Type{"bigint", "varint", "counter"}},
		{opensOn[int], []keycodec.Type{"int"}, []keycodec.Type{"bigint"}},
		{opensOn[*int32], []keycodec.Type{"smallint", "uint64"}, []keycodec.Type{"int", "bigint", "counter"}},
		{opensOn[uint8], []keycodec.Type{"tinyint"}, []keycodec.Type{"smallint", "uint64"}},
		{opensOn[uint32], []keycodec.Type{"int"}, []keycodec.Type{"bigint", "uint64"}},
		{opensOn[uint64], []keycodec.Type{"bigint", "counter"}, []keycodec.Type{"uint64", "varint"}},
		{opensOn[*big.Int], []keycodec.Type{"bigint", "uint64"}, []keycodec.Type{"varint"}},
		{opensOn[time.Duration], []keycodec.Type{"int"}, []keycodec.Type{"bigint", "time"}},
		{opensOn[time.Time], nil, []keycodec.Type{"timestamp", "date", "instant"}},
		{opensOn[string], nil, []keycodec.Type{"ascii", "uuid", "decimal", "inet", "text"}},
		{opensOn[[16]byte], nil, []keycodec.Type{"timeuuid", "uuid"}},
		{opensOn[[]int64], []keycodec.Type{"list<int>", "set<bigint>"}, []keycodec.Type{"frozen<list<varint>>"}},
		{opensOn[map[int64]struct{}], []keycodec.Type{"set<int>"}, []keycodec.Type{"set<bigint>"}},
		{
			opensOn[map[string][]int64],
			[]keycodec.Type{"map<text, frozen<list<int>>>"},
			[]keycodec.Type{"map<ascii, frozen<list<bigint>>>", "map<blob, frozen<list<bigint>>>"},
		},
	} {
		for _, typ := range c.narrow {
			r.is(c.open(r, typ), engine.ErrSchema, `"t"`, ".V", `"v"`, "type="+string(typ))
		}
		for _, typ := range c.wide {
			r.ok(c.open(r, typ))
		}
	}
	r.is(opensOn[float64](r, keycodec.Float), engine.ErrSchema, ".V", "float", "new column")
}

func TestWidenedFieldHasAWayOut(t *testing.T) {
	type (
		before struct {
			ID   int32   `ringstone:",partition"`
			Tags []int32 `ringstone:",type=set"`
		}
		wideKey struct {
			ID   int64   `ringstone:",partition"`
			Tags []int32 `ringstone:",type=set"`
		}
		wideSet struct {
			ID   int32   `ringstone:",partition"`
			Tags []int64 `ringstone:",type=set"`
		}
		explicit struct {
			ID   int64   `ringstone:",partition,type=int"`
			Tags []int64 `ringstone:",type=set<int>"`
		}
	)
	r := newRig(t)
	r.ok(try(engine.OpenTable[before](r.db, "t", nil)).in(r).Put(ctx, before{1, []int32{2}}))
	r.ok(opens[before](r, "t", nil))
	r.is(opens[wideKey](r, "t", nil), engine.ErrSchema, "wideKey.ID", "type=int", "new table")
	r.is(opens[wideSet](r, "t", nil), engine.ErrSchema, "wideSet.Tags", "type=set<int>", "new column")
	table := try(engine.OpenTable[explicit](r.db, "t", nil)).in(r)
	same(r, try(table.Get(ctx, 1)).in(r), explicit{1, []int64{2}})
	r.is(table.Put(ctx, explicit{ID: math.MaxInt64}), engine.ErrBadValue, "explicit.ID")
}

func TestWideFieldMayReadAReadOnlyDatabase(t *testing.T) {
	dir := t.TempDir()
	db := openOnDisk(t, dir, nil)
	succeeds(t, try(engine.OpenTable[holding[int32]](db, "t", nil)).in(t).Put(ctx, holding[int32]{1, 2}))
	succeeds(t, db.Close())
	db = openOnDisk(t, dir, &engine.Options{ReadOnly: true})
	wide := try(engine.OpenTable[holding[int64]](db, "t", nil)).in(t)
	same(t, try(wide.Get(ctx, 1)).in(t), holding[int64]{1, 2})
}
