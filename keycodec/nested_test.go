package keycodec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const address Type = `frozen<struct address<street text, "ZIP" int, tags frozen<set<text>>>>`

// drawKeyType returns a type that a key can have, nested at most depth deep.
func drawKeyType(t *rapid.T, depth int) Type {
	if depth == 0 {
		return typeOf(rapid.SampledFrom(allKinds()).Draw(t, "kind"))
	}
	part := func() Type { return drawKeyType(t, rapid.IntRange(0, depth-1).Draw(t, "depth")) }
	var name Type
	switch rapid.IntRange(0, 5).Draw(t, "form") {
	case 0:
		name = "frozen<list<" + part() + ">>"
	case 1:
		name = "frozen<set<" + part() + ">>"
	case 2:
		name = "frozen<map<" + part() + ", " + part() + ">>"
	case 3:
		name = "vector<float, 2>"
	case 4:
		name = "tuple<" + part() + ", " + part() + ">"
	default:
		return must(StructOf("A b", Field{"x", part()}, Field{`"y": z`, part()}, Field{"null", part()}))
	}
	return must(ParseType(string(name)))
}

// drawOfType returns a value whose parts are often those of like, so that comparisons go deep.
func drawOfType(t *rapid.T, typ Type, like Value) Value {
	kind := typ.Kind()
	if !like.IsNull() && rapid.Bool().Draw(t, "same") {
		return like
	}
	if !kind.IsNested() {
		return drawValue(t, kind)
	}
	var types []Type
	for _, field := range typ.Fields() {
		types = append(types, field.Type)
	}
	if !kind.HasFields() {
		entry := slices.DeleteFunc([]Type{typ.Key(), typ.Elem()}, func(t Type) bool { return t == "" })
		types = slices.Repeat(entry, cmp.Or(typ.Dimension(), rapid.IntRange(0, 2).Draw(t, "count")))
	}
	parts := make([]Value, len(types))
	likes := append(partsOf(like), parts...)
	for i := range parts {
		if !kind.HasFields() || rapid.IntRange(0, 2).Draw(t, "null") > 0 {
			parts[i] = drawOfType(t, types[i], likes[i])
		}
	}
	return must(typ.Collect(parts))
}

func partsOf(v Value) []Value {
	parts := flattened(v)
	for _, field := range v.Fields() {
		parts = append(parts, field)
	}
	return parts
}

// plainCompare is Compare as the documents state it.
func plainCompare(a, b Value) int {
	if a.Kind().IsNested() && b.Kind().IsNested() {
		return slices.CompareFunc(partsOf(a), partsOf(b), plainCompare)
	}
	return Compare(a, b)
}

func TestNestedValuesRoundTrip(t *testing.T) {
	check(t, func(t *rapid.T) {
		typ := drawKeyType(t, 3)
		v := drawOfType(t, typ, Value{})
		for _, text := range []string{v.String(), typ.Format(v)} {
			if got, err := typ.Parse(text); err != nil || Compare(got, v) != 0 {
				t.Fatalf("%s as %s gives %v, %v", text, typ, got, err)
			}
		}
		if got, err := typ.ValueOf(v.Any()); err != nil || Compare(got, v) != 0 {
			t.Fatalf("%v as %s gives %v, %v", v.Any(), typ, got, err)
		}
	})
}

func TestNestedKeysSortAsTheirValuesAndDecode(t *testing.T) {
	check(t, func(t *rapid.T) {
		typ := drawKeyType(t, 3)
		a := drawOfType(t, typ, Value{})
		b := drawOfType(t, typ, a)
		column := Column{Kind: typ.Kind(), Type: typ}
		clustering := column
		clustering.Descending = rapid.Bool().Draw(t, "descending")
		c := must(NewCodec([]Column{column, {Kind: KindInt}}, []Column{clustering, {Kind: KindInt}}))
		one, two := FromWord(KindInt, 1), FromWord(KindInt, 2)

		want := plainCompare(a, b)
		order := bytes.Compare(clusteringKey(c, a, two), clusteringKey(c, b, one))
		if Compare(a, b) != want || order != cmp.Or(directed(want, clustering.Descending), 1) {
			t.Fatalf("%v and %v compare as %d and as keys %d, want %d", a, b, Compare(a, b), order, want)
		}
		if sameToken := must(TokenOf(a, one)) == must(TokenOf(b, one)); sameToken != (want == 0) {
			t.Fatalf("%v and %v: the same token is %v", a, b, sameToken)
		}
		values := []Value{a, one, b, two}
		if got, err := c.Decode(must(c.Encode(values...))); err != nil || !equalValues(got, values) {
			t.Fatalf("%v decodes as %v, %v", values, got, err)
		}
		if n := len(appendSerialized(nil, a)); n != serializedLen(a) {
			t.Fatalf("%v is serialized in %d bytes, and measured as %d", a, n, serializedLen(a))
		}
	})
}

// Cassandra's Python driver gave these tokens.
func TestNestedValuesHaveCassandrasTokens(t *testing.T) {
	for _, test := range []struct {
		typ  Type
		text string
		want Token
	}{
		{"frozen<list<int>>", "[1, -2]", -2228699405690916746},
		{"frozen<list<int>>", "[]", -3485513579396041028},
		{"frozen<set<text>>", "{'bc', 'a'}", 7245789700795825293},
		{"frozen<map<text, bigint>>", "{'a': 1, 'b': 2}", -6303285465381099518},
		{"frozen<tuple<int, text, boolean>>", "(1, null, true)", 3789938214729401931},
		{"frozen<struct p<x double, tags frozen<list<text>>>>", "{x: 1.5, tags: ['é']}", 7228983362094594045},
		{"vector<float, 3>", "[1, -0.5, 2]", -9030509021101945732},
	} {
		if got, err := TokenOf(literal(test.typ, test.text)); err != nil || got != test.want {
			t.Errorf("%s: got %d, %v; want %d", test.text, got, err, test.want)
		}
	}
}

func TestAddingAFieldChangesNoValue(t *testing.T) {
	old := Type("frozen<tuple<int, frozen<struct p<a int>>>>")
	extended := Type("frozen<tuple<int, frozen<struct q<a int, b text>>>>")
	before := literal(old, "(1, {a: 0})")
	if after := literal(extended, "(1, {a: 0, b: null})"); after != before {
		t.Errorf("% x became % x", before.Bytes(), after.Bytes())
	}
	if got := extended.Format(before); got != "(1, {a: 0, b: null})" {
		t.Errorf("it shows as %s", got)
	}
	_, err := old.ValueOf(literal(extended, "(1, {b: 'x'})"))
	wantBadValue(t, "a newer value in the older type", err, "of another type")

	for other, want := range map[Type]bool{
		old: true, extended: true,
		"frozen<tuple<int, frozen<struct p<b int>>>>":        false,
		"frozen<tuple<int, frozen<struct p<a bigint>>>>":     false,
		"frozen<tuple<int, frozen<struct p<a int>>, int>>":   false,
		"frozen<tuple<int, frozen<struct p<b int, a int>>>>": false,
	} {
		if other.Extends(old) != want {
			t.Errorf("%s extends %s: want %v", other, old, want)
		}
	}
	if old.Extends(extended) {
		t.Errorf("%s extends %s", old, extended)
	}
}

func TestNestedTypesAreSpelledOneWay(t *testing.T) {
	for name, want := range map[string]Type{
		"Tuple<INT,list<varchar>>":           "frozen<tuple<int, frozen<list<text>>>>",
		"list<tuple<duration>>":              "list<frozen<tuple<duration>>>",
		"frozen< vector<FLOAT,3> >":          "vector<float, 3>",
		"map<int, vector<float, 65535>>":     "map<int, vector<float, 65535>>",
		`STRUCT Point<X int,"Y"set<int>>`:    `struct point<x int, "Y" frozen<set<int>>>`,
		`frozen<struct<"a ""b""" duration>>`: `frozen<struct<"a ""b""" duration>>`,
		`struct "plain"<"frozen" int>`:       `struct plain<frozen int>`,
	} {
		if got, err := ParseType(name); err != nil || got != want || got.Kind() == KindNull {
			t.Errorf("%s gives %s, %v; want %s", name, got, err, want)
		}
	}
	made := must(StructOf("address", Field{"street", Text}, Field{"ZIP", Int}, Field{"tags", "set<text>"}))
	if made != address || made.Name() != "address" || made.Fields()[1] != (Field{"ZIP", Int}) || made.Elem() != "" {
		t.Errorf("got %s with the fields %v", made, made.Fields())
	}
}

func TestNestedTypesRefused(t *testing.T) {
	for says, names := range map[string][]string{
		"it is not like":       {"tuple", "tuple<int,>", "struct p<a>", "struct p<a int", `struct<"a int>`, "struct<a-b int>", "struct<\"\xff\" int>"},
		"one or more fields":   {"struct p<>", `struct p<"" int>`},
		"is there twice":       {`struct<a int, "a" text>`},
		"must be frozen":       {"list<struct<a int>>"},
		"cannot hold counters": {"tuple<counter>", "struct<a counter>"},
		"have no order":        {"set<duration>", "map<tuple<duration>, int>"},
		"a vector is like":     {"vector<int, 3>", "vector<float>", "vector<float, 0>", "vector<float, 65536>"},
		"at most 4,096 fields": {"tuple<" + strings.Repeat("int, ", 4096) + "int>"},
		"over 32 deep":         {strings.Repeat("tuple<", 33) + "int" + strings.Repeat(">", 33)},
		"over 256 KiB":         {"struct<" + strings.Repeat("a", 256<<10) + " int>"},
	} {
		for _, name := range names {
			_, err := ParseType(name)
			wantBadValue(t, fmt.Sprintf("%.40s", name), err, says)
		}
	}
}

func TestNestedLiteralsAndGoValues(t *testing.T) {
	for _, test := range []struct {
		typ   Type
		text  string
		value any
		want  string
	}{
		{address, `{"ZIP": 7, STREET: 'it''s'}`, map[string]any{"ZIP": 7, "street": "it's"}, `{street: 'it''s', "ZIP": 7, tags: null}`},
		{address, "(null, NULL, {})", []any{nil, nil, []string{}}, `{street: null, "ZIP": null, tags: {}}`},
		{address, "{}", map[string]any{"tags": []string(nil)}, `{street: null, "ZIP": null, tags: null}`},
		{"struct<a int>", "{a: null}", map[string]any{}, "null"},
		{"frozen<tuple<int, int>>", "( 0 )", [2]any{0, nil}, "(0, null)"},
		{"set<frozen<tuple<int>>>", "{(1), (-1), ()}", [][]int{{1}, {-1}, {}}, "{(null), (-1), (1)}"},
		{"vector<float, 2>", "[1, 0.5]", [2]float32{1, 0.5}, "[1.0, 0.5]"},
		{"list<duration>", "[90m, '1w']", []any{90 * time.Minute, CalendarDuration{Days: 7}}, "[1h30m, 7d]"},
	} {
		parsed := literal(test.typ, test.text)
		converted := must(test.typ.ValueOf(test.value))
		if got := test.typ.Format(parsed); got != test.want || converted != parsed {
			t.Errorf("%s gives %s, and %v gives %v; want %s", test.text, got, test.value, converted, test.want)
		}
	}
}

func TestNestedLiteralsAndGoValuesRefused(t *testing.T) {
	for _, test := range []struct {
		typ   Type
		text  string
		value any
		says  string
	}{
		{address, "{zip: 1}", map[string]int{"zip": 1}, `no field "zip"`},
		{address, `{"ZIP": 1.5}`, map[string]any{"ZIP": 1.5}, `field "ZIP"`},
		{address, "{tags: {null}}", map[string]any{"tags": []any{nil}}, "cannot hold null"},
		{"frozen<tuple<int>>", "(1, null)", []any{1, nil}, "more values than"},
		{"frozen<tuple<int, int>>", "(1, x)", []any{1, "x"}, "field 2"},
		{"vector<float, 2>", "[1]", []float32{1}, "got 1 floats"},
		{Duration, "1d-1h", CalendarDuration{Days: 1, Nanoseconds: -1}, "for duration"},
	} {
		_, err := test.typ.Parse(test.text)
		wantBadValue(t, test.text, err, test.says)
		_, err = test.typ.ValueOf(test.value)
		wantBadValue(t, fmt.Sprint(test.value), err, test.says)
	}
	_, err := address.Parse("{street: 'a', street: 'b'}")
	wantBadValue(t, "a repeated field", err, "is there twice")
}

func TestMalformedNestedValuesAreInvalid(t *testing.T) {
	for name, v := range map[string]Value{
		"a null at the end": FromBytes(KindTuple, []byte{byte(KindBoolean), 1, 0}),
		"a field cut short": FromBytes(KindStruct, []byte{byte(KindInt), 1}),
		"an unknown kind":   FromBytes(KindStruct, []byte{byte(kindCount), 0}),
		"an invalid field":  FromBytes(KindTuple, []byte{byte(KindBoolean), 2}),
		"an empty vector":   FromBytes(KindVector, nil),
		"part of a float":   FromBytes(KindVector, make([]byte, 5)),
	} {
		if !errors.Is(v.Check(), ErrBadValue) || v.Any() != nil || partsOf(v) != nil {
			t.Errorf("%s is taken for %v", name, v)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]string{
		"14MO3w1D":               "1y2mo22d",
		"-3661001001001ns":       "-1h1m1s1ms1us1ns",
		"5µs":                    "5us",
		"0d":                     "0s",
		"P1Y2M3DT4H5M6S":         "1y2mo3d4h5m6s",
		"PT1M":                   "1m",
		"-P2W":                   "-14d",
		"P0001-02-03T04:05:06":   "1y2mo3d4h5m6s",
		"-2147483648mo":          "-178956970y8mo",
		"-9223372036854775808ns": "-2562047h47m16s854ms775us808ns",
	} {
		v := literal(Duration, text)
		if v.String() != want || literal(Duration, want) != v {
			t.Errorf("%s gives %v, want %s", text, v, want)
		}
	}
	if got := literal(Duration, "-1y1d1s").Duration(); got != (CalendarDuration{-12, -1, -1e9}) {
		t.Errorf("got %+v", got)
	}
	for says, texts := range map[string][]string{
		"is not like":  {"", "-", "1", "h", "1m1h", "1h1h", "1.5h", "1h 2m", "P", "PT", "P1DT", "P1H", "P1-2-3", "+1h"},
		"out of range": {"2147483648mo", "178956971y", "2562048h", fmt.Sprint(uint64(math.MaxUint64), "h"), "99999999999999999999s"},
	} {
		for _, text := range texts {
			_, err := Duration.Parse(text)
			wantBadValue(t, text, err, says)
		}
	}
}

func TestNestedKeysRefused(t *testing.T) {
	for _, typ := range []Type{"list<int>", "struct<a int>", Duration, "frozen<tuple<duration>>"} {
		if _, err := NewCodec([]Column{{Kind: typ.Kind(), Type: typ}}, nil); !errors.Is(err, ErrBadKey) || typ.CanBeKey() {
			t.Errorf("a key of %s gives %v", typ, err)
		}
	}
	if _, err := NewCodec([]Column{{Kind: KindSet}}, nil); !errors.Is(err, ErrBadKey) {
		t.Errorf("a set with no type gives %v", err)
	}
	c := must(NewCodec([]Column{{Kind: KindStruct, Type: address}}, nil))
	for v, want := range map[Value]error{
		literal("struct<a int>", "{a: 1}"):                                ErrBadKey,
		literal(address, "{}"):                                            ErrBadKey, // it is serialized as nothing
		must(address.ValueOf([]string{strings.Repeat("a", maxKeyLen-3)})): ErrKeyTooLong,
		must(address.ValueOf([]string{strings.Repeat("a", maxKeyLen-4)})): nil,
	} {
		if _, err := c.Encode(v); !errors.Is(err, want) {
			t.Errorf("%.40v gives %v, want %v", v, err, want)
		}
	}
	if _, err := TokenOf(literal("list<duration>", "[1h]")); !errors.Is(err, ErrBadKey) {
		t.Errorf("the token of a list of durations gives %v", err)
	}
}

// FuzzNestedComponent checks that a component which decodes is the only one of its value.
func FuzzNestedComponent(f *testing.F) {
	for _, v := range []Value{
		literal(address, "{street: 'a', tags: {'b', ''}}"),
		literal("map<decimal, frozen<tuple<uuid, varint>>>", "{1.5: (null, -300)}"),
		literal("vector<float, 2>", "[NaN, -0.0]"),
	} {
		f.Add(uint8(v.kind), appendComponent(nil, v))
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		k := Kind(kind)
		if !k.IsNested() {
			return
		}
		component := data[:componentLen(k, data, 0)]
		if len(component) == 0 {
			return
		}
		v, _, ok := decodeComponent(nil, k, component, 0)
		if ok && (v.Check() != nil || !bytes.Equal(appendComponent(nil, v), component)) {
			t.Fatalf("% x decodes as %v", component, v)
		}
	})
}
