package bind

import (
	"database/sql/driver"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/keycodec"
)

var propertySeed = flag.Uint64("bind.seed", 0, "the seed of the random tests; 0 draws one")

func seededRand(t *testing.T) *rand.Rand {
	seed := *propertySeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("-bind.seed %d", seed)
	return rand.New(rand.NewPCG(seed, 0))
}

// These types are exported so that reflect.StructOf can embed them.
type (
	Opaque     struct{ units int64 }
	HalfOpaque struct {
		Shown  int64
		hidden int64
	}
	WrapsOpaque  struct{ Opaque }
	WrapsLabel   struct{ label }
	WrapsTime    struct{ namedTime }
	WrapsPrivate struct{ origin }
	Shadowing    struct {
		origin
		Tenant int `ringstone:"other_tenant"`
	}
)

// Reversed is stored backwards, Digits as text, and WriteOnly in a form that it cannot read.
type (
	Reversed  string
	Digits    int16
	WriteOnly string
)

func reverse(text []byte) []byte {
	slices.Reverse(text)
	return text
}

func (r Reversed) MarshalText() ([]byte, error) { return reverse([]byte(r)), nil }
func (WriteOnly) MarshalText() ([]byte, error)  { return []byte("***"), nil }
func (d Digits) Value() (driver.Value, error)   { return fmt.Sprint(int(d)), nil }

func (r *Reversed) UnmarshalText(text []byte) error {
	*r = Reversed(reverse(text))
	return nil
}

func (d *Digits) Scan(src any) error {
	_, err := fmt.Sscan(src.(string), (*int16)(d))
	return err
}

// samples has values of each type that a generated struct is built from. The generator
// cannot set an unexported field, so each type comes with its state filled in.
var samples = [][]any{
	{"", "a", "世\x00", "\xff"},
	{label(""), label("b")},
	{[]byte(nil), []byte{}, []byte{0, 0xFF}},
	{false, true},
	{int8(math.MinInt8), int8(1)},
	{uint8(0), uint8(math.MaxUint8)},
	{int32(math.MinInt32), int32(0)},
	{uint32(math.MaxUint32)},
	{int64(math.MinInt64), int64(0)},
	{uint64(math.MaxUint64), uint64(0)},
	{float32(0.1), float32(math.Inf(-1))},
	{0.1, math.SmallestNonzeroFloat64},
	{time.Duration(-1), time.Hour},
	{time.Time{}, leapDay.Add(1)},
	{namedTime(leapDay)},
	{[16]byte{}, uuidBytes},
	{netip.Addr{}, netip.MustParseAddr("::ffff:1.2.3.4"), netip.MustParseAddr("fe80::1%eth0")},
	{(*big.Int)(nil), big.NewInt(-300), new(big.Int).Lsh(big.NewInt(1), 100)},
	{netip.MustParsePrefix("10.0.0.0/8")},
	{netip.MustParseAddrPort("10.0.0.1:80")},
	{*big.NewRat(1, 3)},
	{*url.UserPassword("ann", "secret")},
	{Opaque{7}},
	{HalfOpaque{1, 2}},
	{WrapsOpaque{Opaque{7}}},
	{WrapsLabel{"a"}},
	{WrapsTime{namedTime(leapDay)}},
	{WrapsPrivate{origin{"a"}}},
	{Shadowing{origin{"a"}, 2}},
	{Reversed(""), Reversed("ab")},
	{Digits(0), Digits(-12)},
	{WriteOnly("a")},
	{1i},
	{[3]int{1, 2, 3}},
}

// A generator draws a struct type, and then values of it.
type generator struct {
	*rand.Rand
	samples map[reflect.Type][]any
	fields  int // how many have been named
}

func (g *generator) drawSampled() reflect.Type {
	return reflect.TypeOf(samples[g.IntN(len(samples))][0])
}

func (g *generator) drawType(depth int) reflect.Type {
	if depth == 0 || g.IntN(2) == 0 {
		return g.drawSampled()
	}
	inner := g.drawType(depth - 1)
	key := g.drawSampled()
	switch n := g.IntN(5); {
	case n == 0:
		return reflect.PointerTo(inner)
	case n == 1 && key.Comparable():
		return reflect.MapOf(key, inner)
	case n == 2 && key.Comparable():
		return reflect.MapOf(key, reflect.TypeFor[struct{}]())
	}
	return reflect.SliceOf(inner)
}

func (g *generator) drawStruct(depth int) reflect.Type {
	fields := make([]reflect.StructField, 1+g.IntN(3))
	for i := range fields {
		g.fields++
		f := reflect.StructField{Name: fmt.Sprint("F", g.fields), Type: g.drawType(2)}
		switch n := g.IntN(8); {
		case n == 0 && depth > 0:
			f.Type = g.drawStruct(depth - 1)
			f.Anonymous = true
			if f.Type.NumMethod() > 0 {
				f.Anonymous = false // see below
			}
		case n < 4:
			// StructOf can embed a type that has methods only as a struct's one field.
			f.Anonymous = f.Type.Name() != "" && (len(fields) == 1 || f.Type.NumMethod() == 0)
		case n == 4:
			f.Tag = `ringstone:",clustering"`
		case n == 5 && f.Type.Kind() == reflect.Struct && f.Type.NumMethod() == 0 && reflect.PointerTo(f.Type).NumMethod() == 0:
			f.Type = reflect.PointerTo(f.Type)
			f.Anonymous = true
		}
		fields[i] = f
	}
	return reflect.StructOf(fields)
}

func (g *generator) drawValue(t reflect.Type) reflect.Value {
	if values := g.samples[t]; values != nil {
		return reflect.ValueOf(values[g.IntN(len(values))])
	}
	v := reflect.New(t).Elem()
	if t.Kind() != reflect.Struct && g.IntN(4) == 0 {
		return v
	}
	switch t.Kind() {
	case reflect.Struct:
		for i := range t.NumField() {
			v.Field(i).Set(g.drawValue(t.Field(i).Type))
		}
	case reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		v.Elem().Set(g.drawValue(t.Elem()))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(t, 0, 0))
		for range g.IntN(3) {
			v.Set(reflect.Append(v, g.drawValue(t.Elem())))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		for range g.IntN(3) {
			v.SetMapIndex(g.drawValue(t.Key()), g.drawValue(t.Elem()))
		}
	}
	return v
}

// alike is reflect.DeepEqual, except that a nil slice or map is an empty one.
func (g *generator) alike(a, b reflect.Value) bool {
	kind := a.Kind()
	switch {
	case (kind == reflect.Slice || kind == reflect.Map) && (a.Len() == 0 || a.Len() != b.Len()):
		return a.Len() == b.Len()
	case g.samples[a.Type()] != nil:
		return reflect.DeepEqual(a.Interface(), b.Interface())
	case kind == reflect.Pointer && (a.IsNil() || b.IsNil()):
		return a.IsNil() == b.IsNil()
	case kind == reflect.Pointer:
		return g.alike(a.Elem(), b.Elem())
	}
	same := true
	switch kind {
	case reflect.Struct:
		for i := range a.NumField() {
			same = same && g.alike(a.Field(i), b.Field(i))
		}
	case reflect.Slice:
		for i := range a.Len() {
			same = same && g.alike(a.Index(i), b.Index(i))
		}
	case reflect.Map:
		for key, value := range a.Seq2() {
			same = same && b.MapIndex(key).IsValid() && g.alike(value, b.MapIndex(key))
		}
	}
	return same
}

// copyThroughColumns writes one struct to the columns that s asks for, and reads another.
func copyThroughColumns(t *testing.T, s *Struct, from reflect.Value) (reflect.Value, error) {
	written := reflect.New(from.Type())
	read := reflect.New(from.Type())
	written.Elem().Set(from)
	columns := columnsOf(s)
	values := make([]keycodec.Value, len(columns))
	if err := NewAccess(s, written.Interface(), columns).Get(values); err != nil {
		return reflect.Value{}, err
	}
	if err := NewAccess(s, read.Interface(), columns).Set(values); err != nil {
		t.Fatalf("%#v was written and cannot be read: %v", from, err)
	}
	return read.Elem(), nil
}

func TestEveryFieldRoundTripsOrIsRefused(t *testing.T) {
	g := &generator{Rand: seededRand(t), samples: map[reflect.Type][]any{}}
	for _, values := range samples {
		g.samples[reflect.TypeOf(values[0])] = values
	}
	const types = 4000
	kept := 0
	for range types {
		typ := g.drawStruct(2)
		s, err := Describe(typ)
		for i := 0; err == nil && i < len(s.Fields); i++ {
			column := columnsOf(s)[i]
			err = s.CanCreate(i)
			if reopened := errors.Join(s.Fits(i, column), s.Holds(i, column)); err == nil && reopened != nil {
				t.Fatalf("%v does not fit the column that it made: %v", typ, reopened)
			}
		}
		if err != nil {
			if !errors.Is(err, errs.ErrSchema) || !strings.Contains(err.Error(), "field struct.F") {
				t.Fatalf("%v is refused without a field's name: %v", typ, err)
			}
			continue
		}
		for range 8 {
			want := g.drawValue(typ)
			got, err := copyThroughColumns(t, s, want)
			switch {
			case err == nil && g.alike(got, want):
				kept++
			case err == nil:
				t.Fatalf("wrote %#v\nread  %#v", want, got)
			case !errors.Is(err, keycodec.ErrBadValue) || !strings.Contains(err.Error(), "field struct.F"):
				t.Fatalf("%#v is refused without a field's name: %v", want, err)
			}
		}
	}
	if kept < types {
		t.Errorf("only %d values of %d types round-tripped, so too many are refused", kept, types)
	}
}
