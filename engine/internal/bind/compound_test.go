package bind

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"net/netip"
	"net/url"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

type (
	point struct{ X, Y int32 }
	// shouted is stored in upper case.
	shouted string
	// serial is stored as its name, outside keys.
	serial int8
	// sealedBox has only a pointer, so an interface holds it without a box.
	sealedBox struct{ text *string }
	// ticking is stored differently each time.
	ticking struct{ ticks *int }
	// NullSecret does not follow the pattern of the Null types, so its own methods store it.
	NullSecret struct {
		Secret string
		Valid  bool
	}
	linked   struct{ Next *linked }
	onlyJSON struct{ text string }
)

func (o *onlyJSON) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &o.text) }

func (s shouted) MarshalText() ([]byte, error)  { return []byte(strings.ToUpper(string(s))), nil }
func (s serial) MarshalText() ([]byte, error)   { return fmt.Appendf(nil, "#%d", int8(s)), nil }
func (NullSecret) MarshalText() ([]byte, error) { return []byte("hidden"), nil }
func (*NullSecret) UnmarshalText([]byte) error  { return nil }
func (*NullSecret) Scan(any) error              { return nil }
func (*ticking) UnmarshalText([]byte) error     { return nil }

func (s *shouted) UnmarshalText(text []byte) error {
	*s = shouted(text)
	return nil
}

func (s *serial) UnmarshalText(text []byte) error {
	_, err := fmt.Sscanf(string(text), "#%d", (*int8)(s))
	return err
}

// MarshalBinary first moves the stack, and overwrites the old one.
func (b sealedBox) MarshalBinary() ([]byte, error) {
	growStack(100)
	runtime.GC()
	return []byte(*b.text), nil
}

//go:noinline
func growStack(depth int) byte {
	var frame [1 << 10]byte
	if depth > 0 {
		frame[depth] = growStack(depth - 1)
	}
	return frame[depth/2]
}

func (b *sealedBox) UnmarshalBinary(data []byte) error {
	b.text = new(string(data))
	return nil
}

func (t ticking) MarshalText() ([]byte, error) {
	*t.ticks++
	return fmt.Append(nil, *t.ticks), nil
}

func checkBadValue(t *testing.T, err error, says string) {
	t.Helper()
	if !errors.Is(err, keycodec.ErrBadValue) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want an ErrBadValue with %q", err, says)
	}
}

// Each type is tried in every place that a value can be in, as a field and as an argument.
func TestTypesWorkInEveryPlace(t *testing.T) {
	for _, sample := range []any{
		sql.NullString{String: "a", Valid: true}, sql.NullTime{Time: leapDay, Valid: true}, sql.Null[shouted]{V: "A", Valid: true},
		[3]byte{1, 2, 3}, [2]int{1, 2}, [2]float32{1, 2}, json.RawMessage("1"), namedTime(leapDay), time.Second,
		netip.MustParsePrefix("::/0"), netip.MustParseAddrPort("1.2.3.4:5"), url.URL{Path: "/a"},
		*big.NewInt(3), *big.NewRat(1, 3), *new(big.Float).SetRat(big.NewRat(3, 4)), point{1, -2}, shouted("A"), serial(3),
	} {
		v := reflect.ValueOf(sample)
		typ := v.Type()
		list := reflect.Append(reflect.Zero(reflect.SliceOf(typ)), v)
		nested := reflect.New(structOf(typ, "")).Elem()
		nested.Field(0).Set(v)
		places := []reflect.Value{v, list, nested, reflect.Append(reflect.Zero(reflect.SliceOf(nested.Type())), nested)}
		if typ.Comparable() {
			keyed := reflect.MakeMap(reflect.MapOf(typ, typ))
			keyed.SetMapIndex(v, v)
			places = append(places, keyed)
		}
		for _, place := range places {
			given := place.Interface()
			newCell(t, reflect.PointerTo(place.Type()), "").roundTrip(t, pointerTo(given))
			for _, tag := range []string{"", ",partition"} {
				stored := newCell(t, place.Type(), tag).roundTrip(t, given)
				checkArgument(t, place.Type(), tag, given, stored)
			}
		}
	}
}

// checkArgument checks that given, and a pointer to it, convert as the field did.
func checkArgument(t *testing.T, field reflect.Type, tag string, given any, want keycodec.Value) {
	t.Helper()
	s, _ := Describe(structOf(field, tag))
	column := columnsOf(s)[0]
	for _, c := range []Converter{s.Converter(0, column), ConverterFor(&column)} {
		for _, argument := range []any{given, pointerTo(given)} {
			for _, prepare := range []func(any) (any, error){c.Key, c.Bound, func(v any) (any, error) { return c.ValueOf(v) }} {
				prepared, err := prepare(argument)
				got, _, appendErr := keycodec.AppendValue(nil, want.Kind(), prepared)
				if err != nil || appendErr != nil || got != want {
					t.Errorf("%T as %s: got %v, %v, %v; want %v", argument, column.Type, got, err, appendErr, want)
				}
			}
		}
	}
}

func TestNestedFieldsFollowTheirOwnTags(t *testing.T) {
	type (
		base    struct{ Kind shouted }
		details struct {
			base
			Serial  serial
			Quiet   shouted        `ringstone:"as_is,raw"`
			Tags    []int8         `ringstone:",type=set"`
			Day     time.Time      `ringstone:",type=date"`
			Extra   map[string]any `ringstone:",json"`
			Secret  NullSecret
			Skipped chan int `ringstone:"-"`
		}
	)
	c := newCell(t, reflect.TypeFor[details](), "")
	stored, err := c.store(details{base{"a"}, 1, "b", []int8{2, 1}, leapDay, map[string]any{}, NullSecret{"s", true}, make(chan int)})
	if want := "('A', '#1', 'b', {1, 2}, '2020-02-29', '{}', 'hidden')"; err != nil || keycodec.FromBytes(keycodec.KindTuple, stored.Bytes()).String() != want {
		t.Errorf("stored %v, %v; want %s", stored, err, want)
	}
	if got, err := c.load(stored); err != nil || got.(details).Skipped != nil {
		t.Errorf("loaded %v, %v; want nothing left of the skipped field", got, err)
	}
	s, err := Describe(structOf(reflect.TypeFor[struct{ N serial }](), ",clustering"))
	if err != nil || s.Fields[0].Type != "frozen<struct<n tinyint>>" {
		t.Errorf("got %v, %v; want a number in a key to stay one", s, err)
	}
}

func TestCompoundTypesRefused(t *testing.T) {
	for _, c := range []struct {
		field     any
		tag, says string
	}{
		{map[string]any{}, "", "tag it `ringstone:\",json\"`"},
		{struct{ Inner struct{ V any } }{}, "", "field struct.V: no column type holds a interface {}; tag it `ringstone:\",json\"`"},
		{make(chan int), "", "a chan int; tag it `ringstone:\"-\"`"},
		{make(chan int), ",json", "JSON cannot hold a chan int"},
		{point{}, ",json,partition", "key cannot be JSON"},
		{struct {
			V any `ringstone:",json"`
		}{}, ",clustering", "key cannot be JSON"},
		{point{}, ",json,raw", "only one of"},
		{point{}, ",json,type=int", "only as text"},
		{linked{}, "", "field linked.Next: a bind.linked holds itself"},
		{struct{}{}, "", "no exported field"},
		{struct{ A, b int }{}, "", "field struct.b: it is not exported"},
		{onlyJSON{}, "", "tag it `ringstone:\",json\"`"},
		{origin{}, "", "cannot be a key or static"},
		{netip.Prefix{}, ",raw", "not exported"},
		{point{}, ",type=tuple<int>", "has 2 fields"},
		{point{}, ",type=tuple<int,text>", "field point.Y: it is a int32"},
		{point{}, ",type=struct<x int>", `no field "y"`},
		{0, ",type=tuple", "cannot be stored as tuple"},
		{[2]float32{}, ",type=vector<float,3>", "cannot be stored as"},
		{[]float64{}, ",type=vector<float,3>", "cannot be stored as"},
		{[2]int{}, ",type=set<int>", "cannot be stored as"},
		{int64(0), ",type=duration", "cannot be stored as"},
		{new(big.Rat), ",clustering", "would sort as text"},
	} {
		checkRefused(t, structOf(reflect.TypeOf(c.field), c.tag), c.says)
	}
}

func TestValuesThatWouldChangeAreNotWritten(t *testing.T) {
	cycle := new(linked)
	cycle.Next = cycle
	for _, c := range []struct {
		given     any
		tag, says string
	}{
		{map[string]any{"k": []string{"\xff"}}, ",json", "not UTF-8"},
		{map[string]int{"\xff": 1}, ",json", "not UTF-8"},
		{[]any{struct{ A, b int }{b: 1}}, ",json", "field b"},
		{struct {
			time.Time
			Note string
		}{leapDay, "n"}, ",json", "other fields would be lost"},
		{math.NaN(), ",json", "NaN"},
		{cycle, ",json", "cycle"},
		{struct{ Err error }{&json.SyntaxError{}}, ",json", "cannot unmarshal"},
		{[]sql.NullInt64{{}}, "", "cannot hold null"},
		{[]*point{nil}, "", "cannot hold null"},
		{sql.Null[[]int]{Valid: true}, "", "only a frozen column"},
		{&struct{ N *int }{}, ",type=struct<n int>", "only a frozen column"},
		{[]float32{}, ",type=vector<float,2>", "got 0 floats"},
		{big.NewFloat(math.Inf(1)), "", "infinite"},
		{new(big.Float).SetMantExp(big.NewFloat(1), -1<<30), "", "bits"},
		{struct{ T ticking }{ticking{new(0)}}, ",partition", "different ways"},
	} {
		_, err := newCell(t, reflect.TypeOf(c.given), c.tag).store(c.given)
		checkBadValue(t, err, c.says)
	}
}

func TestValuesThatWouldChangeAreNotRead(t *testing.T) {
	for _, c := range []struct {
		field           any
		tag, text, says string
	}{
		{[2]byte{}, ",type=blob", "0x010203", "length 3"},
		{[16]byte{}, ",type=blob", "0x", "length 0"},
		{[2]int{}, ",type=list<int>", "[1]", "length 1"},
		{time.Second, ",type=duration", "1d", "months or days"},
		{big.Float{}, ",type=decimal", "0.1", "rounded"},
		{sql.NullByte{}, ",type=int", "256", "does not fit"},
		{struct{ N int8 }{}, ",type=tuple<int>", "(128)", "field struct.N"},
		{point{}, ",json,type=text", "{} {}", "more after"},
		{point{}, ",json,type=text", "[]", "stored JSON"},
	} {
		_, column, _ := strings.Cut(c.tag, "type=")
		typ, _ := keycodec.ParseType(column)
		stored, err := typ.Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		_, err = newCell(t, reflect.TypeOf(c.field), c.tag).load(stored)
		checkBadValue(t, err, c.says)
	}
}

func TestJSONKeepsLargeNumbers(t *testing.T) {
	type document struct {
		Number json.Number
		Values map[string]any
	}
	c := newCell(t, reflect.TypeFor[[]document](), ",json")
	stored, err := c.store([]document{{"1", map[string]any{"id": int64(1<<53 + 1), "list": []any{1, 0.1, 1e300, json.Number("1e999")}}}})
	got, loadErr := c.load(stored)
	want := []document{{"1", map[string]any{"id": json.Number("9007199254740993"), "list": []any{1.0, 0.1, 1e300, json.Number("1e999")}}}}
	if err != nil || loadErr != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v, %v", got, err, loadErr)
	}
}

// A key's box, and whatever an interface holds without one, stay on the caller's stack.
func TestKeysOnTheStackAreCopied(t *testing.T) {
	check := func(want string, got any, err error) {
		t.Helper()
		if fmt.Sprint(got) != want || err != nil {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
	keyOf := func(column keycodec.Type, given any) (string, error) {
		key, err := ConverterFor(&schema.Column{Type: column}).Key(given)
		value, _ := key.(keycodec.Value)
		return value.String(), err
	}
	text := strings.Repeat("a", 2)
	got, err := keyOf(keycodec.Text, sealedBox{&text})
	check("aa", got, err)
	got, err = keyOf("frozen<tuple<text, text>>", &struct{ A, B sealedBox }{sealedBox{new("a")}, sealedBox{new("b")}})
	check("('a', 'b')", got, err)
	got, err = keyOf("frozen<map<int, text>>", map[int]sealedBox{1: {new("a")}, 2: {new("b")}})
	check("{1: 'a', 2: 'b'}", got, err)
}
