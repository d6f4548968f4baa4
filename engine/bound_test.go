package engine_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// compareExactly orders two Go values of one family, with no help from the engine.
func compareExactly(a, b any) int {
	switch a := a.(type) {
	case time.Time:
		return a.Compare(b.(time.Time))
	case string:
		return cmp.Compare(a, b.(string))
	}
	return exactNumber(a).Cmp(exactNumber(b))
}

func exactNumber(v any) *big.Float {
	switch v := v.(type) {
	case float64:
		return big.NewFloat(v)
	case time.Duration:
		return new(big.Float).SetInt64(int64(v))
	}
	n, _ := new(big.Int).SetString(fmt.Sprint(v), 10)
	return new(big.Float).SetInt(n)
}

// boundCases has, for a column type, stored values in ascending order and bounds on them.
func boundCases() map[keycodec.Type]struct{ stored, bounds []any } {
	huge := new(big.Int).Lsh(big.NewInt(1), 2000)
	beyond := []any{huge, new(big.Int).Neg(huge), uint64(math.MaxUint64), int64(math.MinInt64), -1, 0}
	old := time.Date(1960, 1, 1, 0, 0, 0, 0, time.UTC)
	times := []any{
		epoch, epoch.Add(1), epoch.Add(-1), old.Add(1), old.Add(-1), epoch.Add(time.Hour).In(time.FixedZone("", -7200)),
		time.Unix(1<<62, 0), time.Unix(-1<<62, 0),
	}
	firstDate := time.Unix(math.MinInt32*86400, 0)
	lastDate := time.Unix(math.MaxInt32*86400, 0)
	return map[keycodec.Type]struct{ stored, bounds []any }{
		keycodec.Timestamp: {[]any{time.UnixMilli(math.MinInt64), old, epoch, epoch.Add(time.Millisecond), time.UnixMilli(math.MaxInt64)}, times},
		keycodec.Date:      {[]any{firstDate, old, epoch, epoch.Add(day), lastDate}, times},
		keycodec.Tinyint:   {[]any{-128, 0, 127}, append([]any{128, -129, uint8(200)}, beyond...)},
		keycodec.Int:       {[]any{math.MinInt32, 0, math.MaxInt32}, append([]any{int64(1 << 31)}, beyond...)},
		keycodec.Bigint:    {[]any{int64(math.MinInt64), 0, int64(math.MaxInt64)}, beyond},
		keycodec.Uint64:    {[]any{0, 1, uint64(math.MaxUint64)}, beyond},
		keycodec.Time:      {[]any{time.Duration(0), time.Hour, day - 1}, []any{-time.Second, day}},
		keycodec.Float: {
			[]any{math.Inf(-1), -1.0, 0.0, float64(float32(0.1)), float64(float32(0.7)), 1 << 24, 1<<24 + 2, math.MaxFloat32, math.Inf(1)},
			append([]any{0.1, 0.7, 1e-300, -1e-300, 1e300, -1e300, 1<<24 + 1}, beyond...),
		},
		keycodec.Double: {[]any{0.0, int64(1 << 53), int64(1<<53 + 2), math.Inf(1)}, append([]any{int64(1<<53 + 1)}, beyond...)},
		keycodec.Text:   {[]any{"", "a", "a\x00", "aé", "b", "世"}, []any{"a\xff", "a\xc3", "\xff", "a\x00\xff"}},
		keycodec.ASCII:  {[]any{"a", "az", "b"}, []any{"aé", "é"}},
	}
}

func TestBoundsNeedNoRounding(t *testing.T) {
	for typ, c := range boundCases() {
		for _, descending := range []bool{false, true} {
			t.Run(fmt.Sprint(typ, " descending=", descending), func(t *testing.T) {
				b := newBoundRig(t, typ, descending, c.stored)
				for _, bound := range c.bounds {
					b.checkComparisons(bound)
					b.checkStartAfter(bound)
				}
			})
		}
	}
}

// boundRig has a table whose key is (p, group, c, last). Each stored value of c is in the
// groups 0 to 2 of the partition 1, and a row's v is 100 times its group plus its value's index.
type boundRig struct {
	*rig
	table      *engine.Table[engine.Row]
	stored     []any
	descending bool
}

func newBoundRig(t *testing.T, typ keycodec.Type, descending bool, stored []any) boundRig {
	r := newRig(t)
	r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{
		{Name: "p", Type: keycodec.Int, Role: engine.PartitionKey},
		{Name: "group", Type: keycodec.Int, Role: engine.ClusteringKey},
		{Name: "c", Type: typ, Role: engine.ClusteringKey, Descending: descending},
		{Name: "last", Type: keycodec.Int, Role: engine.ClusteringKey},
		{Name: "v", Type: keycodec.Int},
	}}))
	b := boundRig{r, try(r.db.Table("t", "v")).in(r), stored, descending}
	b.refill()
	return b
}

func (b boundRig) refill() {
	for group := range 3 {
		for i, c := range b.stored {
			b.ok(b.table.Row(1, group, c, 5).Set(ctx, engine.Columns{"v": 100*group + i}, engine.Buffered))
		}
	}
}

// where returns, in storage order, the v of each row that keep accepts. order is that of
// the row's c and the bound.
func (b boundRig) where(bound any, keep func(group, order int) bool) (rows []int) {
	indexes := slices.All(b.stored)
	if b.descending {
		indexes = slices.Backward(b.stored)
	}
	for group := range 3 {
		for i, c := range indexes {
			if keep(group, compareExactly(c, bound)) {
				rows = append(rows, 100*group+i)
			}
		}
	}
	return rows
}

// gives reads q in pages, which must resume correctly within its bounds.
func (b boundRig) gives(what string, bound any, q engine.Query[engine.Row], want []int) {
	b.Helper()
	var got []int
	for token := ""; ; {
		rows, next, err := q.Page(ctx, 2, token)
		b.ok(err)
		for _, row := range rows {
			got = append(got, int(row[0].Int64()))
		}
		if next == "" {
			break
		}
		token = next
	}
	if !slices.Equal(got, want) {
		b.Errorf("%s(%.40s): got %v, want %v", what, fmt.Sprint(bound), got, want)
	}
}

func (b boundRig) checkComparisons(bound any) {
	middle := b.table.Partition(1).Prefix(1)
	for name, c := range map[string]struct {
		slice  engine.Slice[engine.Row]
		orders []int
	}{
		"GT": {middle.GT(bound), []int{1}},
		"GE": {middle.GE(bound), []int{0, 1}},
		"LT": {middle.LT(bound), []int{-1}},
		"LE": {middle.LE(bound), []int{-1, 0}},
	} {
		selected := func(group, order int) bool { return group == 1 && slices.Contains(c.orders, order) }
		b.gives(name, bound, c.slice.Query, b.where(bound, selected))
		b.ok(c.slice.DeleteRange(ctx, engine.Buffered))
		spared := func(group, order int) bool { return !selected(group, order) }
		b.gives("DeleteRange of "+name, bound, b.table.Scan(), b.where(bound, spared))
		b.refill()
	}
}

func (b boundRig) checkStartAfter(bound any) {
	forward := 1
	if b.descending {
		forward = -1
	}
	later := b.where(bound, func(group, order int) bool { return group > 1 || (group == 1 && order == forward) })
	earlier := b.where(bound, func(group, order int) bool { return group < 1 || (group == 1 && order == -forward) })
	slices.Reverse(earlier)
	for _, q := range []engine.Query[engine.Row]{
		b.table.Partition(1).StartAfter(1, bound),
		b.table.Partition(1).StartAfter(1, bound, 5),
		b.table.Scan().StartAfter(1, 1, bound),
	} {
		b.gives("StartAfter", bound, q, later)
		b.gives("reversed StartAfter", bound, q.Reverse(), earlier)
	}
}

func TestInexactBoundOnTheFirstColumnSparesStatics(t *testing.T) {
	r := newRig(t)
	r.put(r.a, "p", 1, 1)
	r.ok(r.a.Partition("p").SetStatics(ctx, engine.Columns{"s": 7}))
	below := new(big.Int).Lsh(big.NewInt(-1), 70)
	r.yields(r.a.Partition("p").StartAfter(below), "p1=1/7")
	r.yields(r.a.Partition("p").StartAfter(below).Reverse(), "")
	r.ok(r.a.Partition("p").GT(below).DeleteRange(ctx))
	r.throughout(func() {
		r.yields(r.a.Scan(), "")
		same(r, try(r.a.Partition("p").Statics(ctx)).in(r).S, 7)
	})
}

func TestKeysAndBoundsOfAnotherTypeAreStillRefused(t *testing.T) {
	b := newBoundRig(t, keycodec.Timestamp, false, []any{epoch})
	inexact := epoch.Add(1)
	p := b.table.Partition(1)
	b.is(errOf(b.table.Get(ctx, 1, 1, inexact, 5)), engine.ErrBadKey, `"c"`)
	b.is(errOf(p.Prefix(1, inexact).All(ctx)), engine.ErrBadKey, `"c"`)
	b.is(errOf(p.Prefix(1).GT(5).All(ctx)), engine.ErrBadKey, `"c"`)
	b.is(errOf(p.GT(epoch).All(ctx)), engine.ErrBadKey, `"group"`)
	b.is(errOf(p.StartAfter(1, inexact, "five").All(ctx)), engine.ErrBadKey, `"last"`)
	b.is(errOf(p.StartAfter(1, inexact, nil).All(ctx)), engine.ErrBadKey, `"last"`)
	b.is(errOf(b.table.Scan().StartAfter(int64(1<<40)).All(ctx)), engine.ErrBadKey, `"p"`)
}
