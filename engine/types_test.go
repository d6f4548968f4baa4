//go:build !race

// These tests bind many types, which is slow to compile, and start no goroutine for the race detector to watch.

package engine_test

import (
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

// everywhere has a V in each place that a column can be.
type everywhere[V any] struct {
	Group int `ringstone:",routing"`
	Part  V   `ringstone:",partition"`
	Up    V   `ringstone:",clustering"`
	Down  V   `ringstone:",clustering,desc"`
	Value V
	Fixed V `ringstone:",static"`
}

// roundTrips takes values in ascending order.
func roundTrips[V any](t *testing.T, values ...V) {
	t.Run(fmt.Sprintf("%T", values[0]), func(t *testing.T) {
		r := newRig(t)
		table := func() *engine.Table[everywhere[V]] { return try(engine.OpenTable[everywhere[V]](r.db, "t", nil)).in(r) }
		var want []everywhere[V]
		for _, part := range values {
			r.ok(table().Partition(1, part).SetStatics(ctx, engine.Columns{"fixed": part}))
			for _, up := range values {
				for _, down := range slices.Backward(values) {
					want = append(want, everywhere[V]{1, part, up, down, down, part})
				}
			}
		}
		for _, row := range slices.Backward(want) {
			r.ok(table().Put(ctx, row, engine.Buffered))
		}
		r.throughout(func() {
			table := table()
			// As text, so that NaN is itself and the zeros differ.
			same(r, fmt.Sprintf("%+v", try(table.Scan().All(ctx)).in(r)), fmt.Sprintf("%+v", want))
			for _, row := range want {
				same(r, fmt.Sprint(try(table.Get(ctx, 1, row.Part, row.Up, row.Down)).in(r)), fmt.Sprint(row))
			}
		})
	})
}

func TestEveryGoTypeRoundTripsAndSorts(t *testing.T) {
	type level uint16
	huge := new(big.Int).Lsh(big.NewInt(1), 200)
	roundTrips(t, "", "\x00", "a", "é", "世界")
	roundTrips(t, []byte{}, []byte{0}, []byte{0xFF}, []byte{0xFF, 0})
	roundTrips(t, false, true)
	roundTrips[int8](t, math.MinInt8, -1, 0, math.MaxInt8)
	roundTrips[int16](t, math.MinInt16, -1, 0, math.MaxInt16)
	roundTrips[int32](t, math.MinInt32, -1, 0, math.MaxInt32)
	roundTrips[int64](t, math.MinInt64, -1, 0, math.MaxInt64)
	roundTrips(t, math.MinInt, -1, 0, math.MaxInt)
	roundTrips[uint8](t, 0, 128, math.MaxUint8)
	roundTrips[uint16](t, 0, 1<<15, math.MaxUint16)
	roundTrips[uint32](t, 0, 1<<31, math.MaxUint32)
	roundTrips[uint64](t, 0, 1<<63-1, 1<<63, math.MaxUint64)
	roundTrips[uint](t, 0, 1, math.MaxUint)
	roundTrips[level](t, 0, 7)
	roundTrips(t, new(big.Int).Neg(huge), big.NewInt(-129), big.NewInt(0), big.NewInt(128), huge)
	roundTrips(t, math.MinInt64, 0, time.Nanosecond, math.MaxInt64)
	roundTrips(t, float32(math.Inf(-1)), -0.1, 0, math.SmallestNonzeroFloat32, math.MaxFloat32)
	roundTrips(t, math.Inf(-1), math.Copysign(0, -1), 0, 0.1, math.Inf(1), math.NaN())
	roundTrips(t, time.Time{}.AddDate(-5000, 0, 0), time.Time{}, time.Unix(-1, 999999999).UTC(), epoch, epoch.Add(1), epoch.AddDate(1e6, 0, 0))
	roundTrips(t, [16]byte{}, [16]byte{6: 0x40}, [16]byte{0: 0xFF, 6: 0x40})
	roundTrips(t, netip.MustParseAddr("::1"), netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("255.255.255.255"))
}

func TestEveryColumnTypeRoundTripsAndSorts(t *testing.T) {
	for typ, texts := range map[keycodec.Type][]string{
		keycodec.ASCII:     {"A", "a", "aa"},
		keycodec.Text:      {"z", "é"},
		keycodec.Blob:      {"0x00", "0xff"},
		keycodec.Boolean:   {"false", "true"},
		keycodec.Tinyint:   {"-128", "127"},
		keycodec.Smallint:  {"-32768", "32767"},
		keycodec.Int:       {"-2147483648", "2147483647"},
		keycodec.Bigint:    {"-9223372036854775808", "9223372036854775807"},
		keycodec.Uint64:    {"0", "18446744073709551615"},
		keycodec.Varint:    {"-100000000000000000000000", "0", "255"},
		keycodec.Decimal:   {"-10.5", "0", "0.001", "9", "123456789012345678901234567890.5"},
		keycodec.Float:     {"-1.5", "0", "3.25"},
		keycodec.Double:    {"-1e300", "0.1"},
		keycodec.Timestamp: {"1969-12-31T23:59:59.999Z", "2030-01-01T00:00:00Z"},
		keycodec.Instant:   {"2030-01-01T00:00:00Z", "2030-01-01T00:00:00.000000001Z"},
		keycodec.Date:      {"1969-12-31", "1970-01-01", "9999-12-31"},
		keycodec.Time:      {"00:00:00", "23:59:59.999999999"},
		keycodec.UUID:      {"ffffffff-0000-1000-8000-000000000000", "00000000-0000-4000-8000-000000000000"},
		keycodec.TimeUUID:  {"ffffffff-0000-1000-8000-000000000000", "00000000-0001-1000-8000-000000000000"},
		keycodec.Inet:      {"192.0.2.1", "fe80::1"},
	} {
		t.Run(string(typ), func(t *testing.T) {
			r := newRig(t)
			r.ok(r.db.CreateTable(ctx, engine.Schema{Name: "t", Columns: []engine.Column{
				{Name: "p", Type: typ, Role: engine.PartitionKey}, {Name: "c", Type: typ, Role: engine.ClusteringKey},
				{Name: "v", Type: typ}, {Name: "null", Type: typ},
			}}))
			table := func() *engine.Table[engine.Row] { return try(r.db.Table("t")).in(r) }
			var values []keycodec.Value
			for _, text := range texts {
				values = append(values, try(typ.Parse(text)).in(r))
			}
			want := make([][]engine.Row, len(values))
			for i, p := range values {
				for _, c := range values {
					want[i] = append(want[i], engine.Row{p, c, c, {}})
					r.ok(table().Put(ctx, engine.Row{p, c, c, {}}))
				}
			}
			r.throughout(func() {
				for i, p := range values {
					same(r, fmt.Sprint(try(table().Partition(p).All(ctx)).in(r)), fmt.Sprint(want[i]))
					same(r, fmt.Sprint(try(table().Get(ctx, p, p)).in(r)), fmt.Sprint(want[i][i]))
				}
			})
		})
	}
}

func TestKeysAreValuesAndNotSpellings(t *testing.T) {
	type price struct {
		Amount string    `ringstone:",partition,type=decimal"`
		At     time.Time `ringstone:",clustering,type=timestamp"`
		Paid   string    `ringstone:",type=decimal"`
	}
	r := newRig(t)
	table := try(engine.OpenTable[price](r.db, "prices", nil)).in(r)
	r.ok(table.Put(ctx, price{"1.0", epoch, "1.0"}))
	r.ok(table.Put(ctx, price{"1.00", epoch.In(time.FixedZone("east", 3600)), "1.00"}))
	r.is(table.Put(ctx, price{"1", epoch.Add(time.Microsecond), "2"}), engine.ErrBadKey, "price.At")
	same(r, try(table.Scan().All(ctx)).in(r), []price{{"1", epoch, "1.00"}})
	same(r, try(table.Get(ctx, "1.000", epoch)).in(r), price{"1", epoch, "1.00"})
}

func TestValueThatItsFieldCannotHoldIsAnError(t *testing.T) {
	type small struct {
		ID  int `ringstone:",partition"`
		Age uint8
	}
	r := newRig(t)
	table := try(engine.OpenTable[small](r.db, "t", nil)).in(r)
	r.ok(table.Row(1).Set(ctx, engine.Columns{"age": 300}))
	r.is(errOf(table.Get(ctx, 1)), engine.ErrBadValue, "small.Age")
	r.is(errOf(table.Scan().All(ctx)), engine.ErrBadValue, "small.Age")
}
