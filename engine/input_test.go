package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// word has text in both keys.
type word struct {
	P string `ringstone:",partition"`
	C string `ringstone:",clustering"`
	V []byte
}

func TestBadWriteIsNamedAndFailsItsWholeBatch(t *testing.T) {
	type table = *engine.Table[word]
	good := word{P: "p", C: "c"}
	long := strings.Repeat("k", 65536)
	put := func(w word, opts ...engine.WriteOption) func(table) error {
		return func(t table) error { return t.Put(ctx, w, opts...) }
	}
	del := func(key ...any) func(table) error { return func(t table) error { return t.Row(key...).Delete(ctx) } }
	set := func(name string, v any) func(table) error {
		return func(t table) error { return t.Row("p", "c").Set(ctx, engine.Columns{name: v}) }
	}
	for name, c := range map[string]struct {
		write func(table) error
		want  error
		says  string
	}{
		"too few keys":        {del("p"), engine.ErrBadKey, `"words"`},
		"too many keys":       {del("p", "c", "d"), engine.ErrBadKey, `"words"`},
		"key of a wrong type": {del("p", 1), engine.ErrBadKey, `"c"`},
		"null key":            {del(nil, "c"), engine.ErrBadKey, "null"},
		"null pointer key":    {del("p", (*string)(nil)), engine.ErrBadKey, "null"},
		"empty partition key": {put(word{}), engine.ErrBadKey, "empty"},
		"key is not UTF-8":    {put(word{P: "\xff"}), engine.ErrBadKey, "UTF-8"},
		"bad partition":       {func(t table) error { return t.Partition(1).DeleteAll(ctx) }, engine.ErrBadKey, `"p"`},
		"bad route":           {func(t table) error { return t.Route("p", "c").DeleteAll(ctx) }, engine.ErrBadKey, `"words"`},
		"bad bound":           {func(t table) error { return t.Partition("p").GT(1).DeleteRange(ctx) }, engine.ErrBadKey, `"c"`},
		"no bound":            {func(t table) error { return t.Partition("p").Prefix().DeleteRange(ctx) }, engine.ErrInvalid, "bound"},
		"bad statics":         {func(t table) error { return t.Partition().SetStatics(ctx, nil) }, engine.ErrBadKey, `"words"`},
		"bad conditional":     {func(t table) error { return errOf(t.PutIfAbsent(ctx, word{})) }, engine.ErrBadKey, "empty"},
		"value of wrong type": {set("v", 1.5), engine.ErrBadValue, `"v"`},
		"unknown column":      {set("w", 1), engine.ErrSchema, `"w"`},
		"key column":          {set("c", "d"), engine.ErrSchema, `"c"`},
		"long partition key":  {put(word{P: long}), engine.ErrLimit, "65,535"},
		"long clustering key": {put(word{P: "p", C: long}), engine.ErrLimit, "65,535"},
		"large row":           {put(word{P: "p", V: make([]byte, 64<<20+1)}), engine.ErrLimit, "64 MiB"},
		"short TTL":           {put(good, engine.TTL(time.Second-1)), engine.ErrLimit, "TTL"},
		"negative TTL":        {put(good, engine.TTL(-time.Hour)), engine.ErrLimit, "TTL"},
		"long TTL":            {put(good, engine.TTL(longestTTL+day)), engine.ErrLimit, "100 years"},
		"future timestamp":    {put(good, engine.Timestamp(epoch.Add(time.Hour+time.Microsecond))), engine.ErrLimit, "ahead"},
		"zero timestamp":      {put(good, engine.Timestamp(time.Time{})), engine.ErrInvalid, "timestamp"},
		"unknown durability":  {put(good, engine.Durability(9)), engine.ErrInvalid, "durability"},
		"delete with a TTL":   {func(t table) error { return t.Row("p", "c").Delete(ctx, engine.TTL(day)) }, engine.ErrInvalid, "TTL"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			words := try(engine.OpenTable[word](r.db, "words", nil)).in(r)
			r.is(c.write(words), c.want, c.says)
			among := func(s engine.Scope) {
				r.put(r.a.In(s), "p", 1, 1)
				r.is(c.write(words.In(s)), c.want, c.says)
				_ = words.In(s).Put(ctx, good) // a careless caller goes on
			}
			b := r.db.NewBatch()
			among(b)
			r.is(b.Commit(ctx), c.want)
			r.is(r.db.Update(ctx, func(tx *engine.Tx) error { among(tx); return nil }), c.want)
			same(r, r.db.Stats().Logged, 0)
			same(r, count(r, words.Scan()), 0)

			b.Reset()
			r.put(r.a.In(b), "p", 2, 2)
			r.ok(b.Commit(ctx))
			r.holds(r.a, "p2=2")
		})
	}
}

func TestBadReadIsNamed(t *testing.T) {
	r := newRig(t)
	r.fill(r.a, "p", 2)
	for _, key := range [][]any{{}, {"p"}, {"p", 1, 2}, {1, 1}, {"p", "1"}, {"p", nil}, {"p", 1.5}, {"p", uint64(1 << 63)}} {
		r.is(errOf(r.a.Get(ctx, key...)), engine.ErrBadKey, `"a"`)
		r.is(errOf(r.a.Row(key...).Info(ctx)), engine.ErrBadKey, `"a"`)
	}
	p := r.a.Partition("p")
	for want, queries := range map[error][]engine.Query[item]{
		engine.ErrBadKey: {
			r.a.Partition().Query, r.a.Partition("p", 1).GE(1).Reverse(), r.a.Route(1).Query, p.GE("x").Query,
			p.Prefix(1, 2).Query, p.Prefix(1).GT(1).Query, p.BeginsWith("x").Query, p.StartAfter("x"), r.a.Scan().StartAfter(),
		},
		engine.ErrInvalid: {p.Limit(-1), p.LimitPerPartition(0)},
	} {
		for _, q := range queries {
			r.is(errOf(q.All(ctx)), want)
			c := q.Cursor(ctx)
			same(r, c.Next(), false)
			r.is(c.Err(), want)
		}
	}
}

func TestUntypedRowMustFitItsColumns(t *testing.T) {
	r := newRig(t)
	text := try(keycodec.Text.Parse("p")).in(r)
	one := try(keycodec.Bigint.Parse("1")).in(r)
	table := try(r.db.Table("a", "p", "c", "v")).in(r)
	r.is(table.Put(ctx, engine.Row{text, one}), engine.ErrSchema, "2 values")
	r.is(table.Put(ctx, engine.Row{text, {}, one}), engine.ErrBadKey, "null")
	r.is(table.Put(ctx, engine.Row{one, one, one}), engine.ErrBadKey, `"p"`)
	r.is(table.Put(ctx, engine.Row{text, one, text}), engine.ErrBadValue, `"v"`)
	r.is(try(r.db.Table("a", "p", "v")).in(r).Put(ctx, engine.Row{text, one}), engine.ErrBadKey, `"c"`)
	r.holds(r.a, "")
}

func TestLongestKeysAreKept(t *testing.T) {
	r := newRig(t)
	table := func() *engine.Table[word] { return try(engine.OpenTable[word](r.db, "words", nil)).in(r) }
	var want []word
	for _, last := range []string{"a", "b", "c"} {
		w := word{strings.Repeat("\x00", 65535), strings.Repeat("\x00", 65534) + last, []byte(last)}
		r.ok(table().Put(ctx, w, engine.TTL(time.Second)))
		want = append(want, w)
	}
	r.throughout(func() {
		same(r, try(table().Scan().All(ctx)).in(r), want)
		same(r, try(table().Get(ctx, want[1].P, want[1].C)).in(r), want[1])
	})
}

func TestBatchOverItsLimitWritesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("needs a batch of 256 MiB")
	}
	r := newRig(t)
	b := r.db.NewBatch()
	words := try(engine.OpenTable[word](r.db, "words", nil)).in(r).In(b)
	value := make([]byte, 64<<20-100)
	for i := range 4 {
		r.ok(words.Put(ctx, word{P: fmt.Sprint(i), V: value}))
	}
	r.is(words.Put(ctx, word{P: "last", V: value[:1000]}), engine.ErrLimit, "256 MiB")
	r.is(b.Commit(ctx), engine.ErrLimit)
	same(r, r.db.Stats().Logged, 0)
}

func TestWidestTable(t *testing.T) {
	r := newRig(t)
	s := engine.Schema{Name: "wide"}
	var row engine.Row
	for i := range 4097 {
		s.Columns = append(s.Columns, engine.Column{Name: fmt.Sprint("c", i), Type: keycodec.Int})
		row = append(row, try(keycodec.Int.ValueOf(i)).in(r))
	}
	s.Columns[0].Role = engine.PartitionKey
	r.is(r.db.CreateTable(ctx, s), engine.ErrLimit, "4096")
	extra := s.Columns[4096]
	s.Columns, row = s.Columns[:4096], row[:4096]
	r.ok(r.db.CreateTable(ctx, s))
	r.is(r.db.AddColumns(ctx, "wide", extra), engine.ErrLimit, "4096")
	r.is(r.db.SetTableOptions(ctx, "wide", engine.TableOptions{TTL: time.Millisecond}), engine.ErrLimit, "TTL")
	r.ok(try(r.db.Table("wide")).in(r).Put(ctx, row))
	r.throughout(func() { same(r, fmt.Sprint(try(try(r.db.Table("wide")).in(r).Get(ctx, 0)).in(r)), fmt.Sprint(row)) })
}

func TestPointerToADurabilityIsRefused(t *testing.T) {
	r := newRig(t)
	r.is(r.a.Put(ctx, item{P: "p"}, new(engine.Synced)), engine.ErrInvalid, "option")
	r.is(r.db.Update(ctx, func(*engine.Tx) error { return nil }, new(engine.Synced)), engine.ErrInvalid, "option")
	r.holds(r.a, "")
}

func TestZeroHandlesAndNilFunctionsAreRefused(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	var missing items
	zero := new(engine.Table[item])
	errs := []error{
		r.a.Row("p", 1).Modify(ctx, nil), zero.Put(ctx, item{P: "p"}), zero.In(r.db.NewBatch()).Put(ctx, item{P: "p"}),
		errOf(engine.OpenTable[item](nil, "a", nil)), errOf(engine.OpenTable[item](new(engine.DB), "a", nil)),
	}
	for _, row := range []engine.RowRef[item]{{}, zero.Row("p", 1), missing.Row("p", 1)} {
		errs = append(errs, row.Delete(ctx), row.Set(ctx, nil), errOf(row.Info(ctx)), errOf(row.Add(ctx, "v", 1)),
			row.Modify(ctx, func(*item) error { return nil }))
	}
	for _, p := range []engine.Partition[item]{{}, zero.Partition("p"), missing.Partition("p")} {
		errs = append(errs, p.DeleteAll(ctx), p.SetStatics(ctx, nil), errOf(p.Statics(ctx)),
			p.BeginsWith("a").DeleteRange(ctx), errOf(p.Prefix(1).GT(1).Limit(1).All(ctx)))
	}
	for _, err := range errs {
		r.is(err, engine.ErrInvalid)
	}
	r.holds(r.a, "p1=1")
}
