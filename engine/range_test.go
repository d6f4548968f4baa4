package engine_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

var (
	wholeRing = engine.Range{WholeRing: true}
	allOfA    = engine.Range{Tables: []string{"a"}, WholeRing: true}
)

func tokenOf(p string) keycodec.Token {
	token, _ := keycodec.TokenOf(keycodec.FromBytes(keycodec.KindText, []byte(p)))
	return token
}

// only returns the range of table a that holds one partition's token alone.
func only(p string) engine.Range {
	return engine.Range{Tables: []string{"a"}, Tokens: keycodec.TokenRange{From: tokenOf(p) - 1, To: tokenOf(p)}}
}

func (r *rig) export(what engine.Range) ([]byte, engine.Receipt) {
	r.Helper()
	var b bytes.Buffer
	receipt := try(exportNow(ctx, r.db, &b, what)).in(r)
	same(r, receipt.Size(), int64(b.Len()))
	return b.Bytes(), receipt
}

func (r *rig) parcel(what engine.Range) []byte { r.Helper(); b, _ := r.export(what); return b }

func (r *rig) take(parcel []byte) {
	r.Helper()
	r.ok(errOf(r.db.ImportRange(ctx, bytes.NewReader(parcel))))
}

// spread puts a row in each of n partitions of table a.
func (r *rig) spread(n int) {
	r.Helper()
	b := r.db.NewBatch()
	for i := range n {
		r.ok(r.a.In(b).Put(ctx, item{P: fmt.Sprint("k", i), C: 1, V: i}))
	}
	r.ok(b.Commit(ctx))
}

func TestMoveKeepsTimestampsExpiriesAndTombstones(t *testing.T) {
	src := newRig(t, tinyFiles)
	dst := newRig(t, tinyFiles)
	for _, p := range []string{"cell", "row", "range", "part"} {
		for c := range 3 {
			dst.put(dst.a, p, c, 9, stamp(1))
		}
	}
	src.put(src.a, "ttl", 1, 1, engine.TTL(time.Hour), stamp(5))
	src.ok(src.a.Partition("ttl").SetStatics(ctx, engine.Columns{"s": 7}))
	src.ok(src.a.Row("cell", 0).Set(ctx, engine.Columns{"v": nil}))
	src.flush()
	src.ok(src.a.Row("row", 1).Delete(ctx))
	src.ok(src.a.Partition("range").GE(1).DeleteRange(ctx))
	src.ok(src.a.Partition("part").DeleteAll(ctx, stamp(2)))
	src.put(src.a, "part", 5, 5, stamp(3))

	dst.pass(time.Minute)
	dst.take(src.parcel(allOfA))
	const rest = "cell0=0 cell1=9 cell2=9 part5=5 range0=9 row0=9 row2=9"
	dst.throughout(func() {
		dst.holds(dst.a, rest+" ttl1=1/7")
		same(t, try(dst.a.Row("ttl", 1).Info(ctx)).in(t), try(src.a.Row("ttl", 1).Info(ctx)).in(t))
	})
	dst.pass(time.Hour)
	dst.holds(dst.a, rest)
}

func TestMoveTakesExactlyItsTokens(t *testing.T) {
	src := newRig(t, tinyFiles)
	src.spread(300)
	src.flush()
	src.fill(src.a, "k7", 200)
	all := try(src.a.Scan().All(ctx)).in(t)
	x := tokenOf("k7")
	y := tokenOf("k8")
	for _, tokens := range []keycodec.TokenRange{
		{From: x, To: y}, {From: y, To: x}, {From: x - 1, To: x}, {From: x, To: x - 1},
		{From: keycodec.MaxToken, To: 0}, {From: 0, To: keycodec.MaxToken}, {From: keycodec.MaxToken, To: keycodec.MinToken},
	} {
		keep := func(inside bool) []item {
			return slices.DeleteFunc(slices.Clone(all), func(i item) bool { return tokens.Contains(tokenOf(i.P)) != inside })
		}
		what := engine.Range{Tables: []string{"a"}, Tokens: tokens}
		dst := newRig(t, tinyFiles)
		parcel, receipt := src.export(what)
		same(t, receipt.Range(), what)
		same(t, receipt.Rows(), int64(len(keep(true))))
		dst.take(parcel)
		dst.yields(dst.a.Scan(), formatItems(keep(true)))
		src.ok(src.db.DropExported(ctx, receipt))
		src.yields(src.a.Scan(), formatItems(keep(false)))
		src.take(parcel)
		src.yields(src.a.Scan(), formatItems(all))
	}
}

func TestMoveOneRouteOfSeveralTables(t *testing.T) {
	src := newRig(t)
	dst := newRig(t)
	orders := try(engine.OpenTable[routed](src.db, "orders", nil)).in(t)
	for _, o := range []routed{{"p", 1, 1, 1}, {"p", 2, 1, 2}, {"q", 1, 1, 3}} {
		src.ok(orders.Put(ctx, o))
	}
	src.put(src.a, "p", 1, 1)
	src.put(src.a, "q", 1, 2)
	src.put(src.b, "p", 1, 3)
	parcel, receipt := src.export(engine.Range{Tables: []string{"orders", "a"}, Route: []any{"p"}})
	same(t, fmt.Sprint(receipt.Range()), fmt.Sprint(engine.Range{Tables: []string{"a", "orders"}, Route: []any{"p"}}))
	same(t, src.parcel(receipt.Range()), parcel)

	dst.take(parcel)
	same(t, try(dst.db.Schema("orders")).in(t), try(src.db.Schema("orders")).in(t))
	arrived := try(engine.OpenTable[routed](dst.db, "orders", nil)).in(t)
	same(t, try(arrived.Scan().All(ctx)).in(t), []routed{{"p", 1, 1, 1}, {"p", 2, 1, 2}})
	dst.holds(dst.a, "p1=1")
	dst.holds(dst.b, "")

	src.ok(src.db.DropExported(ctx, receipt))
	same(t, try(orders.Scan().All(ctx)).in(t), []routed{{"q", 1, 1, 3}})
	src.throughout(func() { src.holds(src.a, "q1=2"); src.holds(src.b, "p1=3") })

	// A route's tombstone travels too.
	orders = try(engine.OpenTable[routed](src.db, "orders", nil)).in(t)
	src.ok(orders.Route("p").DeleteAll(ctx))
	dst.take(src.parcel(engine.Range{Route: []any{"p"}}))
	same(t, count(t, arrived.Scan()), 0)
}

func TestImportsMergeInAnyOrder(t *testing.T) {
	x := newRig(t)
	y := newRig(t)
	x.put(x.a, "p", 1, 1, stamp(1))
	y.put(y.a, "p", 1, 2, stamp(2))
	x.put(x.a, "p", 2, 4, stamp(3))
	y.put(y.a, "p", 2, 3, stamp(3))
	x.put(x.a, "p", 3, 5, stamp(4))
	y.ok(y.a.Partition("p").GE(3).DeleteRange(ctx, stamp(4)))
	x.put(x.a, "p", 4, 6, stamp(5))
	a := x.parcel(wholeRing)
	b := y.parcel(wholeRing)
	for _, order := range [][][]byte{{a, b}, {b, a}, {a, b, a}, {b, b, a, a}} {
		r := newRig(t)
		for _, parcel := range order {
			r.take(parcel)
			r.compact()
		}
		r.holds(r.a, "p1=2 p2=4 p4=6")
	}
}

func TestImportMatchesColumnsByName(t *testing.T) {
	src := newRig(t)
	dst := newRig(t)
	key := engine.Column{Name: "k", Type: keycodec.Int, Role: engine.PartitionKey}
	column := func(name string, typ keycodec.Type) engine.Column { return engine.Column{Name: name, Type: typ} }
	x := column("x", keycodec.Text)
	y := column("y", keycodec.Double)
	z := column("z", "list<int>")
	src.ok(src.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{column("gone", keycodec.Int), key, x, y, z}}))
	dst.ok(dst.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{z, column("more", keycodec.Text), y, x, key}}))
	from := try(src.db.Table("t")).in(t)
	long := strings.Repeat("long ", 2000)
	src.ok(from.Row(1).Set(ctx, engine.Columns{"x": "one", "y": 1.5, "z": []int{1, 2}, "gone": 3}))
	src.ok(from.Row(2).Set(ctx, engine.Columns{"x": long}))
	src.ok(from.Row(2).Set(ctx, engine.Columns{"y": 2.5}))
	src.ok(from.Row(3).Set(ctx, engine.Columns{"gone": 3}))
	src.ok(src.db.DropColumns(ctx, "t", "gone"))
	dst.ok(try(dst.db.Table("t")).in(t).Row(1).Set(ctx, engine.Columns{"more": "kept"}))

	dst.take(src.parcel(wholeRing))
	dst.throughout(func() {
		rows := try(try(dst.db.Table("t", "k", "x", "y", "z", "more")).in(t).Scan().All(ctx)).in(t)
		same(t, fmt.Sprint(rows), "[[1 one 1.5 [1, 2] kept] [2 "+long+" 2.5 null null]]")
	})
}

func TestImportRefusesASchemaThatDoesNotFit(t *testing.T) {
	src := newRig(t)
	src.put(src.a, "p", 1, 1)
	try(engine.OpenTable[routed](src.db, "new", nil)).in(t)
	try(engine.OpenTable[item](src.db, "t", nil)).in(t)
	parcel := src.parcel(wholeRing)
	for word, change := range map[string]func([]engine.Column) []engine.Column{
		`"c" bigint desc`:   func(c []engine.Column) []engine.Column { c[1].Descending = true; return c },
		`"p" blob`:          func(c []engine.Column) []engine.Column { c[0].Type = keycodec.Blob; return c },
		`"q" text`:          func(c []engine.Column) []engine.Column { c[0].Name = "q"; return c },
		`"v" timestamp`:     func(c []engine.Column) []engine.Column { c[2].Type = keycodec.Timestamp; return c },
		`"v" bigint static`: func(c []engine.Column) []engine.Column { c[2].Role = engine.Static; return c },
		"must be added":     func(c []engine.Column) []engine.Column { return c[:3] },
	} {
		dst := newRig(t)
		dst.ok(dst.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: change(src.a.Columns())}))
		dst.is(errOf(dst.db.ImportRange(ctx, bytes.NewReader(parcel))), engine.ErrSchema, `table "t"`, word)
		dst.is(errOf(dst.db.Schema("new")), engine.ErrNoTable)
		dst.holds(dst.a, "")
	}
}

func TestImportRefusesEveryCutAndFlippedBit(t *testing.T) {
	src := newRig(t)
	dst := newRig(t)
	src.fill(src.a, "p", 20)
	src.ok(src.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	src.ok(src.a.Partition("q").DeleteAll(ctx))
	src.ok(try(engine.OpenTable[routed](src.db, "new", nil)).in(t).Put(ctx, routed{A: "p"}))
	parcel := src.parcel(wholeRing)
	for i := range parcel {
		flipped := bytes.Clone(parcel)
		flipped[i] ^= 1 << (i % 8)
		for _, bad := range [][]byte{parcel[:i], flipped} {
			dst.is(errOf(dst.db.ImportRange(ctx, bytes.NewReader(bad))), engine.ErrCorrupt, "parcel: offset")
			dst.is(errOf(engine.ReadReceipt(ctx, bytes.NewReader(bad))), engine.ErrCorrupt)
		}
	}
	broken := io.MultiReader(bytes.NewReader(parcel[:len(parcel)-1]), iotest.ErrReader(errStop))
	dst.is(errOf(dst.db.ImportRange(ctx, broken)), errStop)
	dst.is(errOf(dst.db.Schema("new")), engine.ErrNoTable)
	dst.holds(dst.a, "")
	same(t, dst.files(".sst"), nil)
	same(t, dst.stats("a").Files, 0)
}

func TestImportReadsNoFurtherThanItsParcel(t *testing.T) {
	src := newRig(t)
	dst := newRig(t)
	src.put(src.a, "p", 1, 1)
	src.put(src.a, "q", 1, 2)
	stream := bytes.NewReader(slices.Concat(src.parcel(only("p")), src.parcel(only("q")), []byte("rest")))
	try(dst.db.ImportRange(ctx, stream)).in(t)
	try(dst.db.ImportRange(ctx, iotest.OneByteReader(stream))).in(t)
	same(t, string(try(io.ReadAll(stream)).in(t)), "rest")
	dst.holds(dst.a, "p1=1 q1=2")
}

func TestExportOfASnapshot(t *testing.T) {
	src := newRig(t)
	dst := newRig(t)
	src.put(src.a, "p", 1, 1)
	src.put(src.b, "p", 1, 2, engine.TTL(time.Second))
	s := try(src.db.Snapshot()).in(t)
	src.put(src.a, "p", 2, 3)
	src.pass(time.Minute)
	src.ok(src.db.DropTable(ctx, "b"))
	src.compact()
	var b bytes.Buffer
	try(s.ExportRange(ctx, &b, wholeRing)).in(t)
	dst.take(b.Bytes())
	dst.holds(dst.a, "p1=1")
	dst.holds(dst.b, "p1=2")
	s.Close()
	src.is(errOf(s.ExportRange(ctx, io.Discard, wholeRing)), engine.ErrClosed)
}

func TestWhatExpiredBeforeAMoveStaysExpired(t *testing.T) {
	src := newRig(t)
	dst := newRig(t)
	dst.put(dst.a, "p", 1, 9, stamp(1))
	src.put(src.a, "p", 1, 1, engine.TTL(time.Minute))
	src.put(src.a, "p", 2, 2, engine.TTL(time.Hour))
	src.pass(30 * time.Minute)
	dst.take(src.parcel(allOfA))
	dst.throughout(func() { dst.holds(dst.a, "p2=2") })
}

func TestARangeMustSayWhatItIs(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "blobs", Columns: []engine.Column{{Name: "k", Type: keycodec.Inet, Role: engine.PartitionKey}}}))
	a := []string{"a"}
	some := keycodec.TokenRange{From: 1, To: 2}
	for _, c := range []struct {
		what engine.Range
		want error
	}{
		{engine.Range{}, engine.ErrInvalid},
		{engine.Range{Tables: a}, engine.ErrInvalid},
		{engine.Range{Tables: a, Tokens: keycodec.TokenRange{From: 5, To: 5}}, engine.ErrInvalid},
		{engine.Range{Tables: a, Route: []any{}}, engine.ErrInvalid},
		{engine.Range{Tables: a, Tokens: some, WholeRing: true}, engine.ErrInvalid},
		{engine.Range{Tables: a, Tokens: some, Route: []any{"p"}}, engine.ErrInvalid},
		{engine.Range{Tables: a, Route: []any{"p"}, WholeRing: true}, engine.ErrInvalid},
		{engine.Range{Tables: a, Route: []any{"p", 1}}, engine.ErrBadKey},
		{engine.Range{Tables: a, Route: []any{1}}, engine.ErrBadKey},
		{engine.Range{Tables: []string{"a", "blobs"}, Route: []any{"10.0.0.1"}}, engine.ErrSchema},
		{engine.Range{Tables: []string{"a", "typo"}, WholeRing: true}, engine.ErrNoTable},
	} {
		r.is(r.db.DropRange(ctx, c.what), c.want)
		r.is(errOf(exportNow(ctx, r.db, io.Discard, c.what)), c.want)
	}
	r.is(r.db.DropRange(ctx, wholeRing), engine.ErrInvalid, "names")
	r.is(r.db.DropExported(ctx, engine.Receipt{}), engine.ErrInvalid)
	r.is(errOf(exportNow(ctx, r.db, nil, wholeRing)), engine.ErrInvalid)
	r.is(errOf(r.db.ImportRange(ctx, nil)), engine.ErrInvalid)
	r.holds(r.a, "p1=1")
}
