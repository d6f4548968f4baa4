package bind

import (
	"errors"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// A cell is a struct of one field, bound to its column.
type cell struct {
	*Access
	field reflect.Value
	kind  keycodec.Kind
}

func newCell(t *testing.T, typ reflect.Type, tag string) cell {
	t.Helper()
	ptr := reflect.New(structOf(typ, tag))
	s, err := Describe(ptr.Type().Elem())
	if err != nil {
		t.Fatal(err)
	}
	column := s.Fields[0].Type
	return cell{NewAccess(s, ptr.Interface(), columnsOf(s)), ptr.Elem().Field(0), column.Kind()}
}

// store returns the value of the column for the Go value v.
func (c cell) store(v any) (keycodec.Value, error) {
	c.field.Set(reflect.ValueOf(v))
	var values [1]keycodec.Value
	err := c.Get(values[:])
	return values[0].Clone(), err
}

// load returns the Go value for v, set over whatever the field held.
func (c cell) load(v keycodec.Value) (any, error) {
	err := c.Set([]keycodec.Value{v})
	return c.field.Interface(), err
}

// roundTrip stores v, checks that it loads into an empty field, and returns what was stored.
func (c cell) roundTrip(t *testing.T, v any) keycodec.Value {
	t.Helper()
	stored, err := c.store(v)
	if err != nil || stored.Kind() != c.kind || stored.Check() != nil {
		t.Fatalf("%T %v as %v: stored the %v %v, %v", v, v, c.kind, stored.Kind(), stored, err)
	}
	c.field.SetZero()
	if got, err := c.load(stored); err != nil || !reflect.DeepEqual(got, v) {
		t.Fatalf("%T %v as %v: loaded %v, %v", v, v, c.kind, got, err)
	}
	return stored
}

func pointerTo(v any) any {
	p := reflect.New(reflect.TypeOf(v))
	p.Elem().Set(reflect.ValueOf(v))
	return p.Interface()
}

type (
	label     string
	payload   []byte
	level     uint8
	namedTime time.Time
	identity  [16]byte
)

const (
	integerTypes = "tinyint smallint int bigint uint64 varint"
	uuidText     = "00000000-0000-1000-0000-000000000001"
)

var (
	uuidBytes = [16]byte{6: 0x10, 15: 1}
	leapDay   = time.Date(2020, 2, 29, 0, 0, 0, 0, time.UTC)
)

// typeTable is the table in the package comment, with named types added.
var typeTable = []struct {
	sample          any
	preferred, also string
}{
	{"a", "text", "ascii decimal uuid timeuuid inet"},
	{label("a"), "text", "ascii decimal uuid timeuuid inet"},
	{[]byte{0, 0xFF}, "blob", ""},
	{payload{1}, "blob", ""},
	{true, "boolean", ""},
	{int8(7), "tinyint", integerTypes},
	{int16(7), "smallint", integerTypes},
	{uint8(7), "smallint", integerTypes},
	{level(7), "smallint", integerTypes},
	{int32(7), "int", integerTypes},
	{uint16(7), "int", integerTypes},
	{7, "bigint", integerTypes},
	{int64(7), "bigint", integerTypes},
	{uint32(7), "bigint", integerTypes},
	{uint(7), "uint64", integerTypes},
	{uint64(7), "uint64", integerTypes},
	{big.NewInt(7), "varint", integerTypes},
	{time.Duration(7), "bigint", integerTypes + " time"},
	{float32(-0.1), "float", ""},
	{-0.1, "double", ""},
	{leapDay, "instant", "timestamp date"},
	{namedTime(leapDay), "instant", "timestamp date"},
	{uuidBytes, "uuid", "timeuuid blob"},
	{identity(uuidBytes), "uuid", "timeuuid blob"},
	{netip.MustParseAddr("::ffff:1.2.3.4"), "inet", ""},
}

func TestTypeTable(t *testing.T) {
	texts := map[string]string{"decimal": "1.50", "uuid": uuidText, "timeuuid": uuidText, "inet": "10.0.0.1"}
	for _, row := range typeTable {
		typ := reflect.TypeOf(row.sample)
		plain, err := Describe(structOf(typ, ""))
		if err != nil || string(plain.Fields[0].Type) != row.preferred {
			t.Fatalf("%v: got %+v, %v; want %s", typ, plain, err, row.preferred)
		}
		for k := keycodec.KindASCII; k <= keycodec.KindInstant; k++ {
			tag := ",type=" + k.String()
			if k.String() != row.preferred && !slices.Contains(strings.Fields(row.also), k.String()) {
				checkRefused(t, structOf(typ, tag), "cannot be stored as")
				if err := plain.Fits(0, schema.Column{Type: keycodec.Type(k.String())}); !errors.Is(err, errs.ErrSchema) {
					t.Errorf("%v on a stored %v: got %v, want ErrSchema", typ, k, err)
				}
				continue
			}
			if err := plain.Fits(0, schema.Column{Type: keycodec.Type(k.String())}); err != nil {
				t.Errorf("%v on a stored %v: %v", typ, k, err)
			}
			sample := row.sample
			if text, ok := texts[k.String()]; ok && typ.Kind() == reflect.String {
				sample = reflect.ValueOf(text).Convert(typ).Interface()
			}
			newCell(t, typ, tag).roundTrip(t, sample)
			stored := newCell(t, typ, tag+",partition").roundTrip(t, sample)
			// A row is found by a key given as Go values, so the two must agree.
			converter := ConverterFor(&schema.Column{Type: keycodec.Type(k.String())})
			if want, err := converter.ValueOf(sample); err != nil || keycodec.Compare(stored, want) != 0 {
				t.Errorf("%v as %v: stored %v, but ValueOf gives %v, %v", typ, k, stored, want, err)
			}
			if typ.Kind() != reflect.Pointer {
				newCell(t, reflect.PointerTo(typ), tag).roundTrip(t, pointerTo(sample))
			}
		}
	}
}

func TestExplicitTypeFitsOnlyItself(t *testing.T) {
	s, err := Describe(structOf(reflect.TypeFor[int](), ",type=int"))
	if err != nil {
		t.Fatal(err)
	}
	if same, other := s.Fits(0, schema.Column{Type: keycodec.Int}), s.Fits(0, schema.Column{Type: keycodec.Bigint}); same != nil || !errors.Is(other, errs.ErrSchema) {
		t.Errorf("got %v on int and %v on bigint, want nil and ErrSchema", same, other)
	}
}

// checkAscending round-trips values of one Go type, in its default column
// type, and checks that their keys are distinct and in order.
func checkAscending[T any](t *testing.T, values ...T) {
	t.Helper()
	c := newCell(t, reflect.TypeFor[T](), ",clustering")
	codec, err := keycodec.NewCodec([]keycodec.Column{{Kind: keycodec.KindInt}}, []keycodec.Column{{Kind: c.kind}})
	if err != nil {
		t.Fatal(err)
	}
	var previous []byte
	for _, v := range values {
		key, err := codec.AppendClustering(nil, 0, []keycodec.Value{c.roundTrip(t, v)})
		if err != nil || string(key) <= string(previous) {
			t.Errorf("%T %v has the key %x, %v, after %x", v, v, key, err, previous)
		}
		previous = key
	}
}

func TestEveryIntegerTypeRoundTripsAndSorts(t *testing.T) {
	checkAscending[int8](t, math.MinInt8, -1, 0, math.MaxInt8)
	checkAscending[int16](t, math.MinInt16, -1, 0, math.MaxInt16)
	checkAscending[int32](t, math.MinInt32, -1, 0, math.MaxInt32)
	checkAscending[int64](t, math.MinInt64, -1, 0, math.MaxInt64)
	checkAscending[int](t, math.MinInt, -1, 0, math.MaxInt)
	checkAscending[uint8](t, 0, 1<<7-1, 1<<7, math.MaxUint8)
	checkAscending[uint16](t, 0, 1<<15-1, 1<<15, math.MaxUint16)
	checkAscending[uint32](t, 0, 1<<31-1, 1<<31, math.MaxUint32)
	checkAscending[uint64](t, 0, 1<<63-1, 1<<63, math.MaxUint64)
	checkAscending[uint](t, 0, math.MaxInt, math.MaxInt+1, math.MaxUint)
	checkAscending(t, new(big.Int).Lsh(big.NewInt(-1), 2000), big.NewInt(-1), new(big.Int).Lsh(big.NewInt(1), 64))
}

func TestEveryTimeRoundTripsAndSorts(t *testing.T) {
	// A time.Time counts an int64 of seconds from year 1.
	fromYearOne := func(sec, nsec int64) time.Time { return time.Unix(sec+time.Time{}.Unix(), nsec).UTC() }
	nano := func(n int64) time.Time { return time.Unix(0, n).UTC() }
	checkAscending(t,
		fromYearOne(math.MinInt64, 0), fromYearOne(math.MinInt64, 1), fromYearOne(-1, 1e9-1), time.Time{}, fromYearOne(0, 1),
		nano(math.MinInt64).Add(-1), nano(math.MinInt64), nano(-1), nano(0), nano(1), nano(math.MaxInt64), nano(math.MaxInt64).Add(1),
		fromYearOne(math.MaxInt64, 1e9-2), fromYearOne(math.MaxInt64, 1e9-1))

	c := newCell(t, reflect.TypeFor[time.Time](), "")
	stored, _ := c.store(leapDay.In(time.FixedZone("", 3600)))
	if got, err := c.load(stored); err != nil || got != any(leapDay) {
		t.Errorf("a zoned time loads as %v, %v; want %v", got, err, leapDay)
	}
}

// Each number is tried in both directions between each Go type and column type.
func TestIntegersAreExactOrRefused(t *testing.T) {
	var numbers []*big.Int
	for _, bits := range []uint{0, 7, 8, 15, 16, 31, 32, 63, 64, 72} {
		power := new(big.Int).Lsh(big.NewInt(1), bits)
		below := new(big.Int).Sub(power, big.NewInt(1))
		numbers = append(numbers, power, below, new(big.Int).Not(power), new(big.Int).Not(below))
	}
	for _, zero := range []any{0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0)} {
		for column := range strings.FieldsSeq(integerTypes) {
			c := newCell(t, reflect.TypeOf(zero), ",type="+column)
			for _, n := range numbers {
				native, fitsField := asType(n, c.field.Type())
				value, columnErr := keycodec.Type(c.kind.String()).Parse(n.String())
				var err error
				switch {
				case fitsField && columnErr == nil:
					if got := c.roundTrip(t, native); got.String() != n.String() {
						t.Errorf("%T %v is stored as the %s %v", zero, n, column, got)
					}
					continue
				case fitsField:
					_, err = c.store(native)
				case columnErr == nil:
					_, err = c.load(value)
				default:
					continue
				}
				if !errors.Is(err, keycodec.ErrBadValue) {
					t.Errorf("%v between %T and %s: got %v, want ErrBadValue", n, zero, column, err)
				}
			}
		}
	}
}

func asType(n *big.Int, t reflect.Type) (v any, fits bool) {
	if reflect.Zero(t).CanInt() {
		return reflect.ValueOf(n.Int64()).Convert(t).Interface(), n.IsInt64() && !t.OverflowInt(n.Int64())
	}
	return reflect.ValueOf(n.Uint64()).Convert(t).Interface(), n.IsUint64() && !t.OverflowUint(n.Uint64())
}
