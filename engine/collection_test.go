package engine_test

import (
	"fmt"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

type visitor struct {
	ID     string `ringstone:",partition"`
	Visits int64  `ringstone:",type=counter"`
	Path   []string
	Tags   []string `ringstone:",type=set"`
	Seen   map[int32]struct{}
	Scores map[string][]int `ringstone:",type=frozen<map<text,list<int>>>"`
}

func (r *rig) visitors() *engine.Table[visitor] {
	r.Helper()
	return try(engine.OpenTable[visitor](r.db, "visitors", nil)).in(r)
}

func TestSlicesAndMapsAreKept(t *testing.T) {
	r := newRig(t, tinyFiles)
	want := map[string]visitor{}
	for i := range 60 {
		p := visitor{ID: fmt.Sprint(i)}
		if i%3 > 0 {
			p.Path = []string{"b", p.ID, "b"}
			p.Scores = map[string][]int{}
		}
		if i%3 > 1 {
			p.Tags = []string{p.ID, "t"}
			p.Seen = map[int32]struct{}{-1: {}, 7: {}}
			p.Scores = map[string][]int{"": {}, "a": make([]int, 40*i)}
		}
		r.ok(r.visitors().Put(ctx, p))
		want[p.ID] = p
	}
	r.throughout(func() {
		got := map[string]visitor{}
		for _, p := range try(r.visitors().Scan().All(ctx)).in(r) {
			got[p.ID] = p
		}
		same(r, got, want)
		same(r, try(r.visitors().Get(ctx, "59")).in(r), want["59"])
	})
}

func TestModifySeesAChangeWithinASliceOrMap(t *testing.T) {
	r := newRig(t)
	r.ok(r.visitors().Put(ctx, visitor{ID: "a", Path: []string{"x"}, Tags: []string{"m"}, Scores: map[string][]int{"k": {1}}}))
	r.ok(r.visitors().Row("a").Modify(ctx, func(p *visitor) error {
		p.Path[0] = "y"
		p.Tags = append(p.Tags, "b", "m")
		p.Scores["k"][0] = 2
		return nil
	}))
	same(r, fmt.Sprint(try(try(r.db.Table("visitors")).in(r).Get(ctx, "a")).in(r)), "[a null ['y'] {'b', 'm'} null {'k': [2]}]")
}

func TestPutOfAStructLeavesItsCounters(t *testing.T) {
	r := newRig(t)
	visitors := r.visitors()
	has := func(want int64) { r.Helper(); same(r, try(visitors.Get(ctx, "a")).in(r).Visits, want) }
	try(visitors.Row("a").Add(ctx, "visits", 2)).in(r)
	stale := try(visitors.Get(ctx, "a")).in(r)
	try(visitors.Row("a").Add(ctx, "visits", 3)).in(r)
	r.ok(visitors.Put(ctx, stale))
	r.ok(visitors.Put(ctx, visitor{ID: "a", Path: []string{"x"}}))
	has(5)
	r.ok(visitors.Row("a").Modify(ctx, func(p *visitor) error { p.Visits *= 2; return nil }))
	has(10)
	r.ok(visitors.Row("a").Set(ctx, engine.Columns{"visits": 1}))
	has(1)

	// The column's type decides, and not the tag.
	type plain struct {
		ID     string `ringstone:",partition"`
		Visits int
		Tags   map[string]struct{}
	}
	r.ok(try(engine.OpenTable[plain](r.db, "visitors", nil)).in(r).Put(ctx, plain{ID: "a", Tags: map[string]struct{}{"t": {}}}))
	same(r, try(visitors.Get(ctx, "a")).in(r), visitor{ID: "a", Visits: 1, Path: []string{"x"}, Tags: []string{"t"}})
}

func TestBadCounterOrCollectionColumnIsNamed(t *testing.T) {
	r := newRig(t)
	for _, c := range []struct {
		typ  keycodec.Type
		role engine.Role
		says string
	}{
		{keycodec.Counter, engine.PartitionKey, "a key cannot have type counter"},
		{"list<int>", engine.ClusteringKey, "a key cannot have type list<int>"},
		{keycodec.Duration, engine.ClusteringKey, "a key cannot have type duration"},
		{"map<int,int>", engine.Regular, `write "map<int, int>"`},
		{"list<list<int>>", engine.Regular, "must be frozen"},
		{"list", engine.Regular, "unknown type"},
	} {
		r.is(r.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{
			{Name: "p", Type: keycodec.Int, Role: engine.PartitionKey}, {Name: "x", Type: c.typ, Role: c.role},
		}}), engine.ErrSchema, `"x"`, c.says)
	}
}
