package engine_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// Two versions of a program store a stop. The newer one declares its new field in the middle.
type (
	oldStop struct {
		Name  string
		Floor int32
	}
	newStop struct {
		Name  string
		Code  *int32
		Floor int32
	}
	// trip has a stop in each place where one can be.
	trip[S comparable] struct {
		ID     int `ringstone:",partition"`
		Home   S
		Work   *S
		Stops  []S
		ByName map[string]S
		Seen   []S      `ringstone:",type=set"`
		Leg    legTo[S] `ringstone:",type=tuple"`
		Last   legTo[S]
	}
	legTo[S any] struct {
		Hours int32
		To    S
	}
)

func coded(name string, code int32) newStop { return newStop{Name: name, Code: &code} }

// tripRig has a table of trips that the older program made and the newer one has extended.
type tripRig struct {
	*rig
	older *engine.Table[trip[oldStop]] // opened before the type was extended
	newer *engine.Table[trip[newStop]]
}

func newTripRig(t *testing.T) tripRig {
	r := tripRig{rig: newRig(t)}
	r.older = try(engine.OpenTable[trip[oldStop]](r.db, "t", nil)).in(r)
	a := oldStop{"a", 1}
	r.ok(r.older.Put(ctx, trip[oldStop]{1, a, &a, []oldStop{a}, map[string]oldStop{"k": a}, []oldStop{a}, legTo[oldStop]{2, a}, legTo[oldStop]{3, a}}))
	r.flush()
	r.newer = try(engine.OpenTable[trip[newStop]](r.db, "t", nil)).in(r)
	return r
}

// cell returns one value of table t as it is stored.
func (r *rig) cell(column string, key ...any) string {
	r.Helper()
	return try(try(r.db.Table("t", column)).in(r).Get(ctx, key...)).in(r)[0].String()
}

func TestFieldIsAddedAtEveryDepth(t *testing.T) {
	r := newTripRig(t)
	const stop = "frozen<struct old_stop<name text, floor int, code int>>"
	var types []keycodec.Type
	for _, c := range r.newer.Columns()[1:] {
		types = append(types, c.Type)
	}
	same(r, types, []keycodec.Type{
		stop, stop, "list<" + stop + ">", "map<text, " + stop + ">", "set<" + stop + ">",
		"frozen<tuple<int, " + stop + ">>", "frozen<struct leg_to<hours int, to " + stop + ">>",
	})
	tripTo := func(id int, s newStop) trip[newStop] {
		return trip[newStop]{id, s, &s, []newStop{s}, map[string]newStop{"k": s}, []newStop{s}, legTo[newStop]{2, s}, legTo[newStop]{3, s}}
	}
	want := []trip[newStop]{tripTo(1, newStop{Name: "a", Floor: 1}), tripTo(2, coded("b", 7))}
	r.ok(r.newer.Put(ctx, want[1]))
	same(r, try(r.older.Get(ctx, 2)).in(r).Leg.To, oldStop{Name: "b"})
	r.throughout(func() {
		newer := try(engine.OpenTable[trip[newStop]](r.db, "t", nil)).in(r)
		same(r, try(newer.Get(ctx, 1)).in(r), want[0])
		same(r, try(newer.Get(ctx, 2)).in(r), want[1])
	})
}

func TestStructThatLacksAFieldLeavesTheOthersInPlace(t *testing.T) {
	type lastOnly struct{ Code int32 }
	r := newTripRig(t)
	table := try(engine.OpenTable[trip[lastOnly]](r.db, "t", nil)).in(r)
	r.ok(table.Put(ctx, trip[lastOnly]{ID: 1, Home: lastOnly{7}}))
	same(r, try(r.newer.Get(ctx, 1)).in(r).Home, coded("", 7))
	same(r, try(try(r.db.Table("t", "home")).in(r).Get(ctx, 1)).in(r)[0].Any(), any([]any{nil, nil, int32(7)}))
}

func TestModifyCarriesOverUnknownFields(t *testing.T) {
	r := newTripRig(t)
	reopened := try(engine.OpenTable[trip[oldStop]](r.db, "t", nil)).in(r)
	for _, older := range []*engine.Table[trip[oldStop]]{r.older, reopened} {
		a, b := coded("a", 1), coded("b", 2)
		want := trip[newStop]{
			2, a, new(b), []newStop{a, b}, map[string]newStop{"a": a, "b": b}, []newStop{a, coded("a", 3)}, legTo[newStop]{1, a}, legTo[newStop]{1, b},
		}
		r.ok(r.newer.Put(ctx, want))
		r.ok(older.Row(2).Modify(ctx, func(v *trip[oldStop]) error {
			v.Home.Floor = 9
			v.Work.Name = "w"
			v.Stops[1].Floor = 9
			v.ByName["a"] = oldStop{"a", 9}
			v.ByName["c"] = oldStop{Name: "c"}
			v.Seen = append(v.Seen, oldStop{Name: "z"})
			v.Leg.To.Floor = 9
			v.Last.Hours = 9
			return nil
		}))
		want.Home.Floor = 9
		want.Work.Name = "w"
		want.Stops[1].Floor = 9
		want.ByName["a"] = want.Home
		want.ByName["c"] = newStop{Name: "c"}
		want.Seen = append(want.Seen, newStop{Name: "z"})
		want.Leg.To.Floor = 9
		want.Last.Hours = 9
		same(r, try(r.newer.Get(ctx, 2)).in(r), want)
	}
}

func TestModifyTracesTheElementsOfAList(t *testing.T) {
	r := newTripRig(t)
	x := oldStop{Name: "x"}
	for _, c := range []struct {
		change func([]oldStop) []oldStop
		want   string // empty if it is refused
	}{
		{func(s []oldStop) []oldStop { return s[1:] }, "[b2 b3]"},
		{func(s []oldStop) []oldStop { return append(s, x) }, "[a1 b2 b3 x]"},
		{func(s []oldStop) []oldStop { return slices.Insert(s, 0, x) }, "[x a1 b2 b3]"},
		{func(s []oldStop) []oldStop { return []oldStop{s[1], s[0]} }, "[b2 a1]"},
		{func(s []oldStop) []oldStop { return []oldStop{s[0], x, s[2]} }, "[a1 x2 b3]"},
		{func(s []oldStop) []oldStop { return []oldStop{x, s[0]} }, ""},
	} {
		r.ok(r.newer.Put(ctx, trip[newStop]{ID: 2, Stops: []newStop{coded("a", 1), coded("b", 2), coded("b", 3)}}))
		err := r.older.Row(2).Modify(ctx, func(v *trip[oldStop]) error {
			v.Stops = c.change(v.Stops)
			return nil
		})
		if c.want == "" {
			r.is(err, engine.ErrBadValue, `"stops"`, "in place")
			c.want = "[a1 b2 b3]"
		} else {
			r.ok(err)
		}
		var got []string
		for _, stop := range try(r.newer.Get(ctx, 2)).in(r).Stops {
			if stop.Code != nil {
				stop.Name += fmt.Sprint(*stop.Code)
			}
			got = append(got, stop.Name)
		}
		same(r, fmt.Sprint(got), c.want)
	}
}

func TestModifyKeepsTheNullsOfAStruct(t *testing.T) {
	r := newTripRig(t)
	r.ok(r.older.Row(1).Set(ctx, engine.Columns{"home": map[string]any{"floor": 1}}))
	r.ok(r.older.Row(1).Modify(ctx, func(v *trip[oldStop]) error {
		v.Home.Floor++
		return nil
	}))
	same(r, try(try(r.db.Table("t", "home")).in(r).Get(ctx, 1)).in(r)[0].Any(), any([]any{nil, int32(2)}))
}

func TestNestedStructThatDoesNotFitIsRefused(t *testing.T) {
	type (
		renamed struct {
			Title string
			Floor int32
		}
		retyped struct{ Name int }
		widened struct{ Floor int64 }
	)
	r := newTripRig(t)
	before := try(r.db.Schema("t")).in(r)
	r.is(opens[trip[renamed]](r.rig, "t", nil), engine.ErrSchema, ".Home", `adds "title"`, `"name"`, "AllowNewColumns")
	r.is(opens[trip[retyped]](r.rig, "t", nil), engine.ErrSchema, ".Home", "retyped.Name", "is text")
	r.is(opens[trip[widened]](r.rig, "t", nil), engine.ErrSchema, ".Home", "widened.Floor", "type=int")
	r.is(r.older.Row(1).Set(ctx, engine.Columns{"home": renamed{}}), engine.ErrBadValue, `"home"`, `no field "title"`)
	r.is(r.older.Row(1).Set(ctx, engine.Columns{"home": map[string]any{"title": ""}}), engine.ErrBadValue, `no field "title"`)
	r.is(r.older.Row(1).Set(ctx, engine.Columns{"leg": newStop{}}), engine.ErrBadValue, `"leg"`, "3 fields")
	same(r, try(r.db.Schema("t")).in(r), before)
	table := try(engine.OpenTable[trip[renamed]](r.db, "t", nil, engine.AllowNewColumns())).in(r)
	same(r, try(table.Get(ctx, 1)).in(r).Home, renamed{Floor: 1})
}

type keyedBy[K any] struct {
	Key  K `ringstone:",partition"`
	Sort K `ringstone:",clustering"`
	V    int
}

func TestKeyIsTheSameAfterItsStructGainsAField(t *testing.T) {
	type neverNull struct {
		Name        string
		Floor, Code int32
	}
	r := newRig(t)
	older := try(engine.OpenTable[keyedBy[oldStop]](r.db, "t", nil)).in(r)
	r.ok(older.Put(ctx, keyedBy[oldStop]{V: 1}))
	r.flush()
	r.is(opens[keyedBy[neverNull]](r, "t", nil), engine.ErrSchema, "neverNull.Code", "make it a pointer")
	newer := try(engine.OpenTable[keyedBy[newStop]](r.db, "t", nil)).in(r)
	want := []keyedBy[newStop]{{V: 2}, {Sort: coded("", 0), V: 3}}
	r.ok(newer.Put(ctx, want[0]))
	r.ok(newer.Put(ctx, want[1]))
	// The older struct would give the second row the key of the first.
	same(r, try(older.Scan().First(ctx)).in(r), keyedBy[oldStop]{V: 2})
	_, err := older.Scan().All(ctx)
	r.is(err, engine.ErrBadValue, "Sort", "another row")
	r.throughout(func() {
		newer := try(engine.OpenTable[keyedBy[newStop]](r.db, "t", nil)).in(r)
		same(r, try(newer.Scan().All(ctx)).in(r), want)
		same(r, try(newer.Get(ctx, oldStop{}, oldStop{})).in(r), want[0])
	})
}

func TestShortTupleIsTheOneThatEndsInNull(t *testing.T) {
	r := newRig(t)
	r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{
		{Name: "k", Type: "frozen<tuple<int, int>>", Role: engine.PartitionKey}, {Name: "v", Type: keycodec.Int},
	}}))
	table := try(r.db.Table("t")).in(r)
	for v, key := range []any{[]any{0}, []any{0, nil}, struct{ A, B *int }{A: new(0)}} {
		r.ok(table.Row(key).Set(ctx, engine.Columns{"v": v}))
	}
	same(r, count(r, table.Scan()), 1)
	same(r, r.cell("v", []int{0}), "2")
}

func TestNullLeavesNothingOfAnEarlierStruct(t *testing.T) {
	r := newTripRig(t)
	r.ok(r.newer.Put(ctx, trip[newStop]{ID: 2, Home: coded("a", 1), Work: new(coded("b", 2)), Stops: []newStop{coded("c", 3), {}}}))
	r.ok(r.newer.Row(3).Set(ctx, engine.Columns{"stops": []any{map[string]any{}}}))
	first := try(r.newer.Get(ctx, 2)).in(r)
	second := try(r.newer.Get(ctx, 2)).in(r)
	same(r, try(r.newer.Get(ctx, 3)).in(r), trip[newStop]{ID: 3, Stops: []newStop{{}}})
	*second.Home.Code, *second.Work.Code, *second.Stops[0].Code = 0, 0, 0
	same(r, first, trip[newStop]{ID: 2, Home: coded("a", 1), Work: new(coded("b", 2)), Stops: []newStop{coded("c", 3), {}}})
}

func TestSetOfStructsSortsByValue(t *testing.T) {
	r := newTripRig(t)
	r.ok(r.older.Put(ctx, trip[oldStop]{ID: 1, Seen: []oldStop{{"a", 1}, {"a", -1}}}))
	same(r, try(r.older.Get(ctx, 1)).in(r).Seen, []oldStop{{"a", -1}, {"a", 1}})
}

func TestEmptyAndNullDifferWithinAStruct(t *testing.T) {
	type contents struct {
		Map   map[string]int
		List  []int
		Inner *struct{ N *int }
	}
	r := newRig(t)
	table := try(engine.OpenTable[holding[*contents]](r.db, "t", nil)).in(r)
	for _, v := range []*contents{nil, {}, {Map: map[string]int{}, List: []int{}, Inner: &struct{ N *int }{}}} {
		r.ok(table.Put(ctx, holding[*contents]{1, v}))
		same(r, try(table.Get(ctx, 1)).in(r).V, v)
	}
}

func TestRowsAndEditsTakeNestedValues(t *testing.T) {
	r := newTripRig(t)
	table := try(r.db.Table("t", "id", "home")).in(r)
	home := table.Columns()[1].Type
	id := try(keycodec.Bigint.ValueOf(1)).in(r)
	r.ok(table.Put(ctx, engine.Row{id, try(home.ValueOf([]any{"row", 1})).in(r)}))
	r.ok(table.Row(1).Set(ctx, engine.Columns{"home": engine.Edit(func(old keycodec.Value) (keycodec.Value, error) {
		return home.ValueOf(append(old.Any().([]any), 5))
	})}))
	same(r, try(r.newer.Get(ctx, 1)).in(r).Home, newStop{"row", new(int32(5)), 1})

	other := try(keycodec.Type("frozen<struct<n int>>").ValueOf([]int{1})).in(r)
	r.is(table.Put(ctx, engine.Row{id, other}), engine.ErrBadValue, `"home"`, "another type")
}

func TestGetGivesANestedKeyAsScansDo(t *testing.T) {
	type price struct {
		Amount string `ringstone:",type=decimal"`
	}
	type offer struct {
		Price price `ringstone:",partition"`
	}
	r := newRig(t)
	offers := try(engine.OpenTable[offer](r.db, "t", nil)).in(r)
	r.ok(offers.Put(ctx, offer{price{"1.50"}}))
	same(r, try(offers.Get(ctx, price{"1.500"})).in(r), try(offers.Scan().First(ctx)).in(r))
}

func TestRowKeepsFieldsAddedAfterItsTableWasOpened(t *testing.T) {
	r := newRig(t)
	r.ok(opens[holding[oldStop]](r, "t", nil))
	rows := try(r.db.Table("t")).in(r)
	newer := try(engine.OpenTable[holding[newStop]](r.db, "t", nil)).in(r)
	r.ok(newer.Put(ctx, holding[newStop]{1, coded("a", 7)}))
	r.ok(rows.Put(ctx, try(rows.Get(ctx, 1)).in(r)))
	r.ok(rows.Row(1).Modify(ctx, func(*engine.Row) error { return nil }))
	same(r, try(newer.Get(ctx, 1)).in(r).V, coded("a", 7))
}
