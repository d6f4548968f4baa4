package keycodec

import (
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func literal(t Type, text string) Value { return must(t.Parse(text)) }

// flattened returns v's elements as Collect takes them.
func flattened(v Value) (elements []Value) {
	for first, second := range v.Elements() {
		elements = append(elements, first)
		if v.kind == KindMap {
			elements = append(elements, second)
		}
	}
	return elements
}

// drawCollectionType returns a frozen type of up to depth collections.
func drawCollectionType(t *rapid.T, depth int) Type {
	part := func() Type {
		if depth > 1 && rapid.IntRange(0, 2).Draw(t, "nested") == 0 {
			return drawCollectionType(t, depth-1)
		}
		return Type(rapid.SampledFrom(allKinds()).Draw(t, "kind").String())
	}
	name := rapid.SampledFrom([]Type{"list", "set", "map"}).Draw(t, "collection")
	if name == "map" {
		return "frozen<map<" + part() + ", " + part() + ">>"
	}
	return "frozen<" + name + "<" + part() + ">>"
}

// drawEntries returns elements, or keys with their values, in no order and with repeats.
func drawEntries(t *rapid.T, typ Type) (entries [][]Value) {
	draw := func(typ Type) Value {
		if typ.Kind().IsCollection() {
			return must(typ.Collect(slices.Concat(drawEntries(t, typ)...)))
		}
		return drawValue(t, typ.Kind())
	}
	for range rapid.IntRange(0, 5).Draw(t, "entries") {
		entry := []Value{draw(typ.Elem())}
		if typ.Kind() == KindMap {
			entry = []Value{draw(typ.Key()), entry[0]}
		}
		if len(entries) > 0 && rapid.IntRange(0, 3).Draw(t, "repeat") == 0 {
			entry[0] = entries[0][0]
		}
		entries = append(entries, entry)
	}
	return entries
}

// checkRoundTrip says how a valid v, of type typ, fails to come back from its other forms.
func checkRoundTrip(typ Type, v Value) error {
	fromText, textErr := typ.Parse(v.String())
	fromGo, goErr := typ.ValueOf(v.Any())
	fromElements, elementsErr := typ.Collect(partsOf(v))
	err := errors.Join(textErr, goErr, elementsErr)
	// Text and Go values do not keep the bits of a NaN.
	if Compare(fromText, v) != 0 || fromText.String() != v.String() || Compare(fromGo, v) != 0 || !identical(fromElements, v) || err != nil {
		return fmt.Errorf("the %s %v came back as %v, %v and %v: %w", typ, v, fromText, fromGo, fromElements, err)
	}
	return nil
}

func TestCollectionsHoldTheirElementsAndRoundTrip(t *testing.T) {
	check(t, func(t *rapid.T) {
		typ := drawCollectionType(t, 3)
		entries := drawEntries(t, typ)
		given := slices.Concat(entries...)
		v := must(typ.Collect(given))
		if !slices.EqualFunc(given, slices.Concat(entries...), identical) {
			t.Fatal("Collect changed its argument")
		}
		if typ.Kind() != KindList {
			slices.Reverse(entries)
			slices.SortStableFunc(entries, func(a, b []Value) int { return Compare(a[0], b[0]) })
			entries = slices.CompactFunc(entries, func(a, b []Value) bool { return Compare(a[0], b[0]) == 0 })
		}
		if want := slices.Concat(entries...); !slices.EqualFunc(flattened(v), want, identical) {
			t.Fatalf("got %v, want %v", v, want)
		}
		if err := checkRoundTrip(typ, v); err != nil {
			t.Fatal(err)
		}
		other := must(typ.Collect(slices.Concat(drawEntries(t, typ)...)))
		if got, want := Compare(v, other), slices.CompareFunc(flattened(v), flattened(other), Compare); got != want {
			t.Fatalf("%v and %v compare as %d, want %d", v, other, got, want)
		}
	})
}

func TestLiterals(t *testing.T) {
	for _, c := range []struct {
		typ        Type
		text, want string
	}{
		{"list<text>", `['it''s','','''', 'null', '], "']`, `['it''s', '', '''', 'null', '], "']`},
		{"set<int>", " {\n3 , -1,'3' }\t", "{-1, 3}"},
		{"map<text, int>", "{'k':1,'j':2,'k':3}", "{'j': 2, 'k': 3}"},
		{"set<double>", "{NaN, 1e3, -Infinity, 0, -0}", "{-Infinity, -0.0, 0.0, 1000.0, NaN}"},
		{"set<decimal>", "{1.0, 1.00}", "{1.00}"},
		{"map<inet, time>", "{'::1': '01:02:03'}", "{'::1': '01:02:03.000000000'}"},
		{"list<timestamp>", "['2013-12-30 18:00:00.000-0530']", "['2013-12-30T23:30:00.000Z']"},
		{"map<boolean, blob>", "{True: 0x, false: 0xAB}", "{false: 0xab, true: 0x}"},
		{"set<frozen<list<int>>>", "{[2], [1, 5], [], [1]}", "{[], [1], [1, 5], [2]}"},
		{"list<int>", "[]", "null"},
		{"map<int, int>", "{ }", "null"},
		{"frozen<set<int>>", "{}", "{}"},
		{Counter, "-3", "-3"},
	} {
		if v, err := c.typ.Parse(c.text); err != nil || v.String() != c.want {
			t.Errorf("%s as %s: got %v, %v; want %s", c.text, c.typ, v, err, c.want)
		}
	}
}

func TestLiteralsRefused(t *testing.T) {
	for typ, cases := range map[Type]map[string]string{
		"list<int>": {
			"": "want [", "null": "want [", "{1}": "want [", "[1": "want , or ]", "[1 2]": "after 3 bytes", "[1,]": "want an element",
			"[,1]": "want an element", "[[1]]": "want an element", "[1]]": "text follows", "[NULL]": "cannot hold null",
			"[1.5]": "invalid syntax", "[2147483648]": "out of range", strings.Repeat("[", 1e6): "want an element",
		},
		"set<text>":       {"{a}": "single quotes", `{"a"}`: "single quotes", "{'a''}": "not closed", "{'\xff'}": "UTF-8", "{'a': 1}": "want , or }"},
		"map<int, int>":   {"{1}": "want :", "{1: }": "want an element", "{1: 2: 3}": "want , or }", "{1: null}": "cannot hold null"},
		"list<timestamp>": {"['2013-12-30 18:00:00+0060']": "invalid syntax", "['2013-12-30 18:00:00+2400']": "invalid syntax"},
	} {
		for text, says := range cases {
			_, err := typ.Parse(text)
			wantBadValue(t, text, err, says)
		}
	}
}

func TestGoValuesBecomeCollections(t *testing.T) {
	type names []string
	one := parsed(KindInt, "1")
	for _, c := range []struct {
		typ   Type
		given any
		want  string
	}{
		{"list<text>", names{"b", "a", "b"}, "['b', 'a', 'b']"},
		{"set<text>", &[3]string{"b", "a", "b"}, "{'a', 'b'}"},
		{"set<int>", map[int64]struct{}{2: {}, 1: {}}, "{1, 2}"},
		{"list<int>", []any{int8(3), new(2), one}, "[3, 2, 1]"},
		{"list<int>", []Value{one}, "[1]"},
		{"list<int>", []byte{7}, "[7]"},
		{"list<blob>", [][]byte{nil}, "[0x]"},
		{"map<int, int>", [][2]Value{{one, one}}, "{1: 1}"},
		{"map<int, int>", [][2]int{{2, 1}, {1, 2}, {2, 3}}, "{1: 2, 2: 3}"},
		{"map<text, frozen<set<int>>>", map[string]any{"a": []int(nil), "b": literal("set<int>", "{1}")}, "{'a': {}, 'b': {1}}"},
		{"list<int>", new(literal("frozen<list<int>>", "[1]")), "[1]"},
		{"list<int>", literal("frozen<list<int>>", "[]"), "null"},
		{"list<int>", []int{}, "null"},
		{"frozen<list<int>>", []int{}, "[]"},
		{"frozen<list<int>>", []int(nil), "null"},
		{"frozen<list<int>>", (*[]int)(nil), "null"},
		{"frozen<list<int>>", Value{}, "null"},
		{"frozen<list<int>>", nil, "null"},
		{Counter, 3, "3"},
	} {
		if v, err := c.typ.ValueOf(c.given); err != nil || v.String() != c.want {
			t.Errorf("%#v as %s: got %v, %v; want %s", c.given, c.typ, v, err, c.want)
		}
	}
}

func TestGoValuesRefusedAsCollections(t *testing.T) {
	cycle := []any{nil}
	cycle[0] = cycle
	for _, c := range []struct {
		typ   Type
		given any
		says  string
	}{
		{"list<int>", 1, "got Go type int"},
		{"list<int>", "[1]", "got Go type string"},
		{"list<int>", map[int]struct{}{}, "got Go type"},
		{"set<int>", map[int]bool{1: false}, "got Go type"},
		{"map<int, int>", []int{1, 2}, "got Go type"},
		{"list<int>", []any{1, nil}, "element 2: bad value for int: a collection cannot hold null"},
		{"list<frozen<list<int>>>", []any{nil}, "cannot hold null"},
		{"list<tinyint>", []int{1, 300}, "element 2"},
		{"map<text, tinyint>", map[string]int{"k": 300}, `key "k"`},
		{"map<int, tinyint>", [][2]int{{1, 1}, {2, 300}}, "value 2"},
		{"map<instant, int>", map[time.Time]int{time.Unix(0, 0).UTC(): 1, time.Unix(0, 0).In(time.FixedZone("", 60)): 2}, "two keys"},
		{"map<double, int>", map[float64]int{math.NaN(): 1, -math.NaN(): 2}, "two keys"},
		{"list<int>", literal("set<int>", "{1}"), "kind set"},
		{"list<int>", literal("list<bigint>", "[1]"), "another type"},
		{"map<int, frozen<list<int>>>", literal("map<int, frozen<list<text>>>", "{1: []}"), "another type"},
		{"set<frozen<list<int>>>", literal("set<frozen<list<text>>>", "{[]}"), "another type"},
		{"list<int>", FromBytes(KindList, nil), "malformed"},
		{must(ParseType(nestedLists(32))), cycle, "got Go type []interface {}"},
	} {
		_, err := c.typ.ValueOf(c.given)
		wantBadValue(t, c.typ, err, c.says)
	}
	one := parsed(KindInt, "1")
	for says, collect := range map[string]func() (Value, error){
		"not a collection":   func() (Value, error) { return Int.Collect(nil) },
		"has no value":       func() (Value, error) { return Type("map<int, int>").Collect([]Value{one}) },
		"value 1":            func() (Value, error) { return Type("map<int, text>").Collect([]Value{one, one}) },
		"cannot hold null":   func() (Value, error) { return Type("set<int>").Collect([]Value{{}}) },
		"out of range":       func() (Value, error) { return Type("set<int>").Collect([]Value{FromWord(KindInt, 1<<40)}) },
		"needs Type.ValueOf": func() (Value, error) { v, _, err := AppendValue(nil, KindList, []int{1}); return v, err },
	} {
		_, err := collect()
		wantBadValue(t, says, err, says)
	}
}

func TestMalformedCollectionsAreInvalid(t *testing.T) {
	deepest := literal(must(ParseType(nestedLists(32))), strings.Repeat("[", 32)+strings.Repeat("]", 32))
	if err := deepest.Check(); err != nil {
		t.Error(err)
	}
	value := func(k Kind, b ...byte) Value { return FromBytes(k, b) }
	const tiny, text = byte(KindTinyint), byte(KindText)
	for says, values := range map[string][]Value{
		"malformed": {
			value(KindList), value(KindList, 0), value(KindList, byte(kindCount)), value(KindMap, tiny), value(KindMap, tiny, tiny, 1),
			value(KindList, byte(KindInt), 0, 0, 0), value(KindList, text, 2, 'a'), value(KindList, text, 0x80),
			value(KindList, text, 0x81, 0, 'a'), value(KindList, text, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 1),
			value(KindList, byte(KindSet), 0),
		},
		"out of order or repeated": {value(KindSet, tiny, 1, 1), value(KindSet, tiny, 1, 0xff), value(KindMap, tiny, tiny, 1, 1, 1, 2)},
		"UTF-8":                    {value(KindMap, tiny, text, 1, 1, 0xff)},
		"out of range":             {value(KindList, byte(KindBoolean), 2)},
		"a word in place":          {FromWord(KindList, 1)},
		"over 32 deep":             {FromBytes(KindList, appendElement([]byte{byte(KindList)}, deepest))},
	} {
		for _, v := range values {
			wantBadValue(t, v.Bytes(), v.Check(), says)
			if v.Any() != nil || flattened(v) != nil || !strings.Contains(v.String(), says) {
				t.Errorf("% x shows as %v, %v and %v", v.Bytes(), v, v.Any(), flattened(v))
			}
		}
	}
}

func TestReadingACollectionAllocatesNothing(t *testing.T) {
	v := literal("map<text, frozen<set<int>>>", "{'a': {1, 2}, 'b': {3}}")
	n := 0
	allocs := testing.AllocsPerRun(1, func() {
		for range v.Elements() {
			n += 1 + Compare(v, v)
		}
	})
	if allocs != 0 || n != 4 {
		t.Errorf("%v allocations, and %d entries in two runs", allocs, n)
	}
}

func TestDocumentedCollection(t *testing.T) {
	page := string(must(os.ReadFile("../docs/format/rows.md")))
	_, section, _ := strings.Cut(page, "## Counters and collections")
	m := regexp.MustCompile("This is `(.+)` as a `(.+?)`").FindStringSubmatch(section)
	lines := regexp.MustCompile(`(?m)^[0-9a-f]{2}( [0-9a-f]{2})*\b`).FindAllString(section, -1)
	if got, want := fmt.Sprintf("% x", literal(Type(m[2]), m[1]).Bytes()), strings.Join(lines, " "); got != want {
		t.Errorf("the bytes are %s, but the page shows %s", got, want)
	}
	for k := KindNull + 1; k < kindCount; k++ {
		if !strings.Contains(section, fmt.Sprintf(" %d `%v`", k, k)) {
			t.Errorf("the page does not give %v the number %d", k, k)
		}
	}
}

// typeFor returns a type that v has, unless its nested collections differ in theirs.
func typeFor(v Value) Type {
	if !v.kind.IsCollection() {
		return Type(v.kind.String())
	}
	elements := flattened(v)
	parts := []string{""}
	if v.kind == KindMap {
		parts = append(parts, "")
	}
	for i := range parts {
		parts[i] = Kind(v.Bytes()[i]).String()
		if len(elements) > 0 {
			parts[i] = string(typeFor(elements[i]))
		}
	}
	return Type(fmt.Sprintf("frozen<%v<%s>>", v.kind, strings.Join(parts, ", ")))
}

var fuzzedLiterals = [][2]string{
	{"list<text>", "['it''s', '']"},
	{"set<decimal>", "{1.0, -2E+9}"},
	{"map<timestamp, frozen<list<double>>>", "{'2013-12-30 23:00:00+0100': [NaN, 1e3]}"},
	{"frozen<map<frozen<set<inet>>, frozen<map<tinyint, blob>>>>", "{{'::1', '10.0.0.1'}: {-1: 0x00}, {}: {}}"},
}

func FuzzCollectionBytes(f *testing.F) {
	for _, seed := range fuzzedLiterals {
		v := literal(Type(seed[0]), seed[1])
		f.Add(uint8(v.kind-KindList), v.Bytes(), v.Bytes())
	}
	f.Fuzz(func(t *testing.T, kind uint8, a, b []byte) {
		v := FromBytes(KindList+Kind(kind%3), a)
		other := FromBytes(KindList+Kind(kind%3), b)
		if Compare(v, other) != -Compare(other, v) || Compare(v, v) != 0 || v.String() == "" || (v.Any() == nil) != (v.Check() != nil) {
			t.Fatalf("% x and % x disagree with themselves", a, b)
		}
		if v.Check() != nil {
			return
		}
		typ := typeFor(v)
		if _, err := typ.ValueOf(v); err == nil {
			if err := checkRoundTrip(typ, v); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func FuzzLiteral(f *testing.F) {
	for _, seed := range fuzzedLiterals {
		f.Add(seed[0], seed[1])
	}
	f.Add(string(address), `{"ZIP": 1, tags: {'a'}}`)
	f.Add("frozen<tuple<duration, vector<float, 1>>>", "(P1DT2H, [1])")
	f.Fuzz(func(t *testing.T, name, text string) {
		v, err := Type(name).Parse(text)
		wrongError := err != nil && !errors.Is(err, ErrBadValue)
		if wrongError || v.Check() != nil {
			t.Fatalf("got %v, %v", v, err)
		}
		if v.kind.IsNested() {
			if err := checkRoundTrip(Type(name), v); err != nil {
				t.Fatal(err)
			}
		}
	})
}
