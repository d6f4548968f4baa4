package engine_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestQueriesOfOnePartition(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 4)
	r.fill(r.a, "q", 4)
	r.throughout(func() {
		p := r.a.Partition("p")
		from1 := p.GE(1)
		r.yields(from1.LT(2).Query, "p1=1")
		r.yields(from1.Query, "p1=1 p2=2 p3=3") // a query is a value
		r.yields(from1.GE(0).GT(1).LE(9).LE(2).Query, "p2=2")
		r.yields(p.GT(2).LT(1).Query, "")
		r.yields(p.Limit(0), "")
		r.yields(from1.Reverse().Limit(2), "p3=3 p2=2")
		r.yields(from1.Limit(2).Reverse(), "p3=3 p2=2")
		r.yields(from1.StartAfter(-5), "p1=1 p2=2 p3=3")
		r.yields(from1.StartAfter(3).Reverse(), "p2=2 p1=1")
		r.yields(p.Prefix(2).Query, "p2=2")
		r.yields(r.a.Route("p").Limit(1), "p0=0")
	})
}

func TestPrefixesOfSeveralColumns(t *testing.T) {
	type place struct {
		Country string `ringstone:",partition"`
		State   string `ringstone:",clustering,desc"`
		City    string `ringstone:",clustering"`
	}
	r := newRig(t)
	table := try(engine.OpenTable[place](r.db, "places", nil)).in(r)
	all := []place{{"US", "TX", "Austin"}, {"US", "TX", "Dallas"}, {"US", "TX", "Denton"}, {"US", "TN", "Memphis"}, {"US", "CA", "Davis"}}
	for _, p := range all {
		r.ok(table.Put(ctx, p))
	}
	us := table.Partition("US")
	gives := func(q engine.Query[place], want []place) { t.Helper(); same(r, try(q.All(ctx)).in(r), want) }
	gives(us.BeginsWith("T").Query, all[:4])
	gives(us.GT("TN").Query, all[:3])
	gives(us.LE("TN").Query, all[3:])
	gives(us.Prefix("TX").BeginsWith("D").Query, all[1:3])
	gives(us.Prefix("TX").GT("Austin").LT("Denton").Query, all[1:2])
	gives(us.StartAfter("TX"), all[3:])
	gives(us.StartAfter("TX", "Dallas"), all[2:])
	gives(table.Scan().StartAfter("US", "TN"), all[4:])
	r.ok(us.Prefix("TX").DeleteRange(ctx))
	gives(us.Query, all[3:])
}

func TestScanIsInTokenOrderAndSplits(t *testing.T) {
	r := newRig(t, tinyFiles)
	for i := range 200 {
		r.fill(r.a, fmt.Sprint(i), 2)
		if i == 120 {
			r.flush()
		}
	}
	token := func(i item) keycodec.Token {
		return try(keycodec.TokenOf(try(keycodec.Text.ValueOf(i.P)).in(r))).in(r)
	}
	r.throughout(func() {
		all := try(r.a.Scan().All(ctx)).in(r)
		same(r, len(all), 400)
		for i := range all[1:] {
			same(r, token(all[i]) <= token(all[i+1]), true)
		}
		var joined []item
		for _, tombstone := range keycodec.SplitRing(7) {
			joined = append(joined, try(r.a.Tokens(tombstone).All(ctx)).in(r)...)
		}
		same(r, joined, all)
		wrapped := r.a.Tokens(keycodec.TokenRange{From: token(all[390]), To: token(all[4])})
		same(r, try(wrapped.All(ctx)).in(r), slices.Concat(all[:6], all[392:]))
		same(r, try(r.a.Scan().StartAfter(all[100].P).All(ctx)).in(r), all[102:])
		same(r, try(r.a.Scan().StartAfter(all[100].P, 0).All(ctx)).in(r), all[101:])
		same(r, try(r.a.Scan().LimitPerPartition(1).Limit(2).All(ctx)).in(r), []item{all[0], all[2]})
	})
}

func TestQueryWithALimitOrDirectionCannotDelete(t *testing.T) {
	for _, name := range []string{"DeleteAll", "DeleteRange"} {
		_, has := reflect.TypeFor[engine.Query[item]]().MethodByName(name)
		same(t, has, false)
	}
	_, has := reflect.TypeFor[engine.Slice[item]]().MethodByName("DeleteAll")
	same(t, has, false)

	r := newRig(t)
	r.fill(r.a, "p", 2)
	p := r.a.Partition("p")
	r.is(p.Prefix().DeleteRange(ctx), engine.ErrInvalid)
	r.is(p.LT("x").DeleteRange(ctx), engine.ErrBadKey)
	r.is(p.LT(nil).DeleteRange(ctx), engine.ErrBadKey)
	r.is(r.a.Partition().DeleteAll(ctx), engine.ErrBadKey)
	r.is(r.a.Route().DeleteAll(ctx), engine.ErrBadKey)
	r.is(r.a.Row("p").Delete(ctx), engine.ErrBadKey)
	r.ok(p.GT(1).LT(0).DeleteRange(ctx))
	r.holds(r.a, "p0=0 p1=1")
}

func TestEachReadsOnePointInTime(t *testing.T) {
	r := newRig(t, tinyFiles)
	r.fill(r.a, "p", 300, engine.TTL(time.Minute))
	r.flush()
	r.fill(r.a, "p", 100, engine.TTL(time.Minute))
	seen := 0
	r.ok(r.a.Scan().Each(ctx, func(i item) error {
		same(r, i, item{P: "p", C: seen, V: seen})
		seen++
		if seen == 1 {
			r.put(r.a, "p", 99, -1)
			r.pass(time.Hour)
			r.compact()
			r.ok(r.db.DropTable(ctx, "a"))
		}
		return nil
	}))
	same(r, seen, 300)
	same(r, r.files(".sst"), nil)
	r.fill(r.b, "p", 3)
	r.is(r.b.Scan().Each(ctx, func(item) error { seen++; return errStop }), errStop)
	same(r, seen, 301)
}

func TestResultsAndArgumentsShareNoMemory(t *testing.T) {
	type blob struct {
		Key   []byte `ringstone:",partition"`
		Value []byte
	}
	r := newRig(t)
	table := try(engine.OpenTable[blob](r.db, "blobs", nil)).in(r)
	given := blob{[]byte("key"), []byte("value")}
	b := r.db.NewBatch()
	query := table.Partition(given.Key)
	r.ok(table.In(b).Put(ctx, given))
	clear(given.Key)
	clear(given.Value)
	r.ok(b.Commit(ctx))
	for _, then := range []func(){func() {}, r.flush, func() {}} {
		then()
		for _, got := range append(try(query.All(ctx)).in(r), try(table.Get(ctx, "key")).in(r)) {
			_ = append(got.Key, "spill"...)
			same(r, got, blob{[]byte("key"), []byte("value")})
			clear(got.Value)
		}
		row := try(try(r.db.Table("blobs")).in(r).Get(ctx, "key")).in(r)
		same(r, string(row[1].Bytes()), "value")
		clear(row[1].Bytes())
	}
}

func TestPageTokensBelongToTheirQuery(t *testing.T) {
	r := newRig(t)
	for _, table := range []items{r.a, r.b} {
		r.fill(table, "p", 4)
		r.fill(table, "q", 4)
	}
	p := r.a.Partition("p")
	_, token, err := p.Page(ctx, 2, "")
	r.ok(err)
	rows, next, err := p.Page(ctx, 2, token)
	same(r, formatItems(try(rows, err).in(r))+next, "p2=2 p3=3")
	refuses := func(q engine.Query[item], size int, token string) {
		t.Helper()
		_, _, err := q.Page(ctx, size, token)
		r.is(err, engine.ErrInvalid)
	}
	refuses(p.Reverse(), 2, token)
	refuses(r.a.Partition("q").Query, 2, token)
	refuses(r.b.Partition("p").Query, 2, token)
	refuses(p.Query, 2, token[1:])
	refuses(p.Query, 2, "not a token")
	refuses(p.Query, 0, "")
}

func TestCursorTellsEachCellsTimes(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1, engine.TTL(time.Hour))
	r.pass(time.Minute)
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	r.throughout(func() {
		c := try(r.db.Table("a", "s", "v", "c")).in(r).Scan().Cursor(ctx)
		defer c.Close()
		same(r, c.Next(), true)
		same(r, fmt.Sprint(c.Row()), "[7 1 1]")
		for i, want := range []engine.Info{{Written: r.clock()}, {Written: epoch, Expires: epoch.Add(time.Hour)}, {}, {}} {
			got, ok := c.Info(i)
			same(r, got, want)
			same(r, ok, i < 2)
		}
		same(r, []bool{c.Next(), c.Next()}, []bool{false, false})
		r.ok(c.Err())
	})
}
