//go:build !race

// These tests bind many types, which is slow to compile, and start no goroutine for the race detector to watch.

package engine_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// stored returns a table's rows as they are stored.
func (r *rig) stored(table string, columns ...string) string {
	r.Helper()
	return fmt.Sprint(try(try(r.db.Table(table, columns...)).in(r).Scan().All(ctx)).in(r))
}

// storesAs writes given to a new column, by Put and by Set, and checks the column, its
// stored value and what is read.
func storesAs[V any](t *testing.T, given V, typ keycodec.Type, marshaled bool, text string, back V) {
	t.Run(fmt.Sprintf("%T", given), func(t *testing.T) {
		r := newRig(t)
		table := func() *engine.Table[holding[V]] { return try(engine.OpenTable[holding[V]](r.db, "t", nil)).in(r) }
		r.ok(table().Put(ctx, holding[V]{1, given}))
		r.ok(table().Row(2).Set(ctx, engine.Columns{"v": given}))
		r.ok(try(r.db.Table("t")).in(r).Row(3).Set(ctx, engine.Columns{"v": given}))
		r.throughout(func() {
			same(r, table().Columns()[1], engine.Column{Name: "v", Type: typ, Marshaled: marshaled})
			same(r, r.stored("t", "v"), fmt.Sprintf("[[%s] [%[1]s] [%[1]s]]", text))
			same(r, try(table().Get(ctx, 1)).in(r).V, back)
		})
	})
}

func TestNewColumnsUseTheMethodsOfTheirTypes(t *testing.T) {
	storesAs[masked](t, "41117", "text", true, "**17", "**17")
	storesAs[tagged](t, "a", "text", true, "t:a", "a")
	storesAs(t, new(tagged("a")), "text", true, "t:a", new(tagged("a")))
	storesAs(t, hexBytes{1, 0xFF}, "text", true, "01ff", hexBytes{1, 0xFF})
	storesAs[weekday](t, 2, "text", true, "tue", 2)
	storesAs[tenths](t, 1<<30, "bigint", true, "10737418240", 1<<30)
	storesAs(t, slog.LevelWarn, "text", true, "WARN", slog.LevelWarn)
	storesAs(t, joined{"a", "b"}, "blob", true, "0x612c62", joined{"a", "b"})
	storesAs(t, []masked{"123"}, "list<text>", true, "['**23']", []masked{"**23"})
	set := map[tagged]struct{}{"a": {}}
	storesAs(t, set, "set<text>", true, "{'t:a'}", set)
	nested := map[weekday][]tenths{1: {2}, 3: {}}
	storesAs(t, nested, "map<text, frozen<list<bigint>>>", true, "{'fri': [], 'mon': [20]}", nested)
}

func TestSomeTypesKeepTheirColumnTypesDespiteMethods(t *testing.T) {
	storesAs(t, textID{1}, "uuid", false, "01000000-0000-0000-0000-000000000000", textID{1})
	storesAs(t, epoch, "instant", false, "2030-01-01T00:00:00Z", epoch)
	storesAs(t, net.IP{10, 0, 0, 1}, "blob", false, "0x0a000001", net.IP{10, 0, 0, 1})
	storesAs[onlyUnmarshals](t, "a", "text", false, "a", "a")
	storesAs[namedNumber](t, 7, "bigint", false, "7", 7)
}

func TestMarshaledFieldsAndNull(t *testing.T) {
	type row struct {
		ID      int `ringstone:",partition"`
		Tenths  tenths
		Day     weekday
		Bytes   hexBytes
		Pointer *tagged
	}
	r := newRig(t)
	table := try(engine.OpenTable[row](r.db, "t", nil)).in(r)
	r.ok(table.Put(ctx, row{ID: 1, Tenths: -1}))
	same(r, r.stored("t"), "[[1 null null null null]]")
	r.ok(table.Row(1).Modify(ctx, func(v *row) error { v.Day = 1; return nil }))
	same(r, try(table.Get(ctx, 1)).in(r), row{ID: 1, Tenths: -1, Day: 1})
}

func TestColumnsThatAreNotMarshaledReadAsBefore(t *testing.T) {
	r := newRig(t)
	r.createHolding("text", keycodec.Text)
	r.ok(try(r.db.Table("text")).in(r).Row(1).Set(ctx, engine.Columns{"v": "old"}))
	texts := try(engine.OpenTable[holding[tagged]](r.db, "text", nil)).in(r)
	same(r, try(texts.Get(ctx, 1)).in(r).V, "old")
	r.ok(texts.Put(ctx, holding[tagged]{1, "put"}))
	same(r, r.stored("text"), "[[1 put]]")
	r.ok(texts.Row(1).Set(ctx, engine.Columns{"v": tagged("set")}))
	same(r, r.stored("text"), "[[1 set]]")
	r.ok(opens[holding[onlyMarshals]](r, "text", nil))
	r.is(opens[holding[weekday]](r, "text", nil), engine.ErrSchema, ".V", "tag the field marshaled")

	r.createHolding("number", keycodec.Tinyint)
	numbers := try(engine.OpenTable[holding[weekday]](r.db, "number", nil)).in(r)
	r.ok(numbers.Put(ctx, holding[weekday]{1, 2}))
	same(r, r.stored("number"), "[[1 2]]")
}

func TestTagsOverrideTheColumn(t *testing.T) {
	type (
		forced struct {
			ID int    `ringstone:",partition"`
			V  tagged `ringstone:",marshaled"`
		}
		raw struct {
			ID int    `ringstone:",partition"`
			V  tagged `ringstone:",raw"`
		}
	)
	r := newRig(t)
	r.createHolding("unmarked", keycodec.Text)
	forcing := try(engine.OpenTable[forced](r.db, "unmarked", nil)).in(r)
	r.ok(forcing.Row(1).Set(ctx, engine.Columns{"v": "a"}))
	same(r, r.stored("unmarked"), "[[1 t:a]]")
	same(r, try(forcing.Get(ctx, 1)).in(r).V, "a")

	same(r, try(engine.OpenTable[raw](r.db, "new", nil)).in(r).Columns()[1].Marshaled, false)

	r.ok(opens[holding[tagged]](r, "marked", nil))
	ignoring := try(engine.OpenTable[raw](r.db, "marked", nil)).in(r)
	r.ok(ignoring.Row(1).Set(ctx, engine.Columns{"v": tagged("t:b")}))
	same(r, try(ignoring.Get(ctx, 1)).in(r).V, "t:b")
	plain := try(engine.OpenTable[holding[string]](r.db, "marked", nil)).in(r)
	same(r, try(plain.Get(ctx, 1)).in(r).V, "t:b")
}

func TestCopyOfASchemaKeepsItsMarks(t *testing.T) {
	r := newRig(t)
	r.ok(opens[holding[tagged]](r, "t", nil))
	schema := try(r.db.Schema("t")).in(r)
	schema.Name = "copy"
	r.ok(r.db.CreateTable(ctx, schema))
	r.ok(try(engine.OpenTable[holding[tagged]](r.db, "copy", nil)).in(r).Put(ctx, holding[tagged]{1, "a"}))
	same(r, r.stored("copy"), "[[1 t:a]]")
}

func TestHalfAPairIsRefusedANewColumn(t *testing.T) {
	type (
		keyOnly struct {
			ID int `ringstone:",partition"`
		}
		raw struct {
			ID int          `ringstone:",partition"`
			V  onlyMarshals `ringstone:",raw"`
		}
	)
	r := newRig(t)
	r.is(opens[holding[onlyMarshals]](r, "t", nil), engine.ErrSchema, ".V", "no UnmarshalText", "raw")
	r.is(opens[holding[map[int][]onlyValues]](r, "t", nil), engine.ErrSchema, ".V", "no Scan")
	r.ok(opens[keyOnly](r, "t", nil))
	r.is(opens[holding[*onlyValues]](r, "t", nil), engine.ErrSchema, ".V", "no Scan")
	r.ok(opens[raw](r, "t", nil))
	r.ok(opens[holding[masked]](r, "marked", nil))
	r.is(opens[holding[onlyMarshals]](r, "marked", nil), engine.ErrSchema, ".V", "no UnmarshalText")
}

func TestMarshaledKeys(t *testing.T) {
	type row struct {
		Tenant tagged   `ringstone:",routing"`
		Shard  hexBytes `ringstone:",partition"`
		Score  tenths   `ringstone:",clustering,desc"`
		Owner  masked   `ringstone:",static"`
		Cards  []masked
	}
	r := newRig(t)
	table := try(engine.OpenTable[row](r.db, "t", nil)).in(r)
	shard := hexBytes{0xAB}
	for score := range tenths(4) {
		r.ok(table.Put(ctx, row{Tenant: "acme", Shard: shard, Score: score}))
	}
	// A plain value stands for one of the field's type.
	p := table.Partition("acme", []byte{0xAB})
	r.ok(p.SetStatics(ctx, engine.Columns{"owner": "annie"}))
	r.ok(table.Row(new(tagged("acme")), shard, 1).Set(ctx, engine.Columns{"cards": []string{"1234"}}))
	want := row{"acme", shard, 1, "**ie", []masked{"**34"}}
	same(r, try(table.Get(ctx, tagged("acme"), shard, tenths(1))).in(r), want)
	same(r, try(table.Get(ctx, try(keycodec.Text.ValueOf("t:acme")).in(r), "ab", 1)).in(r), want)
	same(r, count(r, table.Route("acme").Query), 4)
	same(r, count(r, p.Prefix(2).Query), 1)
	same(r, count(r, p.GE(1).LT(tenths(3)).Query), 2)
	same(r, count(r, table.Scan().StartAfter("acme", shard, 2)), 2)
	r.ok(p.GT(1).DeleteRange(ctx))
	same(r, r.stored("t", "tenant", "shard", "score"), "[[t:acme ab 10] [t:acme ab 0]]")

	untyped := try(r.db.Table("t")).in(r)
	same(r, count(r, untyped.Route(tagged("acme")).Query), 2)
	same(r, count(r, untyped.Route("t:acme").Query), 2)

	r.is(errOf(table.Get(ctx, "acme", shard, int64(1<<32+1))), engine.ErrBadKey, `"score"`, "cannot hold")
	r.is(table.Put(ctx, row{Score: -1}), engine.ErrBadKey, "row.Score", "null")
}

func TestNumberInAKeyKeepsItsOrder(t *testing.T) {
	type (
		byNumber struct {
			ID  int     `ringstone:",partition"`
			Day weekday `ringstone:",clustering"`
		}
		byName struct {
			ID  int     `ringstone:",partition"`
			Day weekday `ringstone:",clustering,marshaled"`
		}
	)
	r := newRig(t)
	numbers := try(engine.OpenTable[byNumber](r.db, "numbers", nil)).in(r)
	names := try(engine.OpenTable[byName](r.db, "names", nil)).in(r)
	for day := weekday(1); day <= 3; day++ {
		r.ok(numbers.Put(ctx, byNumber{1, day}))
		r.ok(names.Put(ctx, byName{1, day}))
	}
	same(r, r.stored("numbers", "day"), "[[1] [2] [3]]")
	same(r, r.stored("names", "day"), "[[fri] [mon] [tue]]")
}

func TestMethodsThatGoWrongAreErrors(t *testing.T) {
	r := newRig(t)
	table := try(engine.OpenTable[holding[moody]](r.db, "t", nil)).in(r)
	for v, says := range map[moody]string{"fails": "moody.MarshalText: stop", "panics": "in a mood", "unreadable": "read back"} {
		r.is(table.Put(ctx, holding[moody]{1, v}), engine.ErrBadValue, ".V", says)
		r.is(table.Row(1).Set(ctx, engine.Columns{"v": v}), engine.ErrBadValue, `"v"`, says)
	}
	r.is(table.Put(ctx, holding[moody]{1, "fails"}), errStop)
	same(r, r.stored("t"), "[]")
	r.ok(try(r.db.Table("t")).in(r).Row(1).Set(ctx, engine.Columns{"v": "unreadable"}))
	r.is(errOf(table.Get(ctx, 1)), engine.ErrBadValue, ".V", "UnmarshalText")

	colliding := map[masked]int{"a11": 1, "b11": 2}
	maps := try(engine.OpenTable[holding[map[masked]int]](r.db, "maps", nil)).in(r)
	r.is(maps.Put(ctx, holding[map[masked]int]{1, colliding}), engine.ErrBadValue, "two keys")
	r.is(maps.Row(1).Set(ctx, engine.Columns{"v": colliding}), engine.ErrBadValue, "two keys")

	type saltedKey struct {
		ID salted `ringstone:",partition"`
	}
	keys := try(engine.OpenTable[saltedKey](r.db, "keys", nil)).in(r)
	r.is(keys.Put(ctx, saltedKey{"a"}), engine.ErrBadKey, "saltedKey.ID", "different ways")
	r.is(errOf(keys.Get(ctx, "a")), engine.ErrBadKey, `"id"`, "different ways")
}

func TestRowsMoveOnlyBetweenColumnsWithTheSameMark(t *testing.T) {
	from := newRig(t)
	table := try(engine.OpenTable[holding[tagged]](from.db, "t", nil)).in(t)
	want := holding[tagged]{1, "a"}
	from.ok(table.Put(ctx, want))
	batch := from.db.NewBatch()
	from.ok(table.In(batch).Put(ctx, want))
	sealed := try(batch.Seal()).in(t)
	snapshot := try(from.db.Snapshot()).in(t)
	defer snapshot.Close()
	var parcel bytes.Buffer
	try(snapshot.ExportRange(ctx, &parcel, engine.Range{WholeRing: true, Tables: []string{"t"}})).in(t)

	unmarked := newRig(t)
	unmarked.createHolding("t", keycodec.Text)
	unmarked.is(unmarked.db.NewBatch().AddSealed(sealed), engine.ErrSchema, `"v" text marshaled`)
	unmarked.is(errOf(unmarked.db.ImportRange(ctx, bytes.NewReader(parcel.Bytes()))), engine.ErrSchema, `"v" text marshaled`)

	fresh := newRig(t)
	try(fresh.db.ImportRange(ctx, &parcel)).in(t)
	fresh.ok(fresh.db.NewBatch().AddSealed(sealed))
	same(t, try(try(engine.OpenTable[holding[tagged]](fresh.db, "t", nil)).in(t).Get(ctx, 1)).in(t), want)
}

func TestContainsConvertsItsValueAsTheFieldDoes(t *testing.T) {
	type marshaled struct {
		ID    int `ringstone:",partition"`
		Cards []masked
		Days  map[masked]weekday
	}
	type raw struct {
		ID    int      `ringstone:",partition"`
		Cards []tagged `ringstone:",raw"`
	}
	r := newRig(t)
	table := try(engine.OpenTable[marshaled](r.db, "t", nil)).in(r)
	r.ok(table.Put(ctx, marshaled{1, []masked{"1234"}, map[masked]weekday{"5678": 2}}))
	same(r, count(r, table.Scan().Where("cards", "contains", "1234")), 1)
	same(r, count(r, table.Scan().Where("days", "contains key", "5678")), 1)
	same(r, count(r, table.Scan().Where("days", "contains", 2)), 1)
	same(r, count(r, table.Scan().Where("days", "contains", 3)), 0)
	stored := try(engine.OpenTable[raw](r.db, "t", nil)).in(r)
	same(r, count(r, stored.Scan().Where("cards", "contains", tagged("**34"))), 1)
}
