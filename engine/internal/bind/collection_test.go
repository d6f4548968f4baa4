package bind

import (
	"errors"
	"math"
	"math/big"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

type (
	labels  []label
	present struct{}
	tree    map[string]tree
)

func TestCollectionsRoundTrip(t *testing.T) {
	for _, c := range []struct {
		sample            any
		tag, column, text string
	}{
		{[]string{"b", "", "b"}, "", "list<text>", "['b', '', 'b']"},
		{labels{"a", "b"}, ",type=set", "set<text>", "{'a', 'b'}"},
		{map[int8]present{2: {}, -1: {}}, "", "set<tinyint>", "{-1, 2}"},
		{map[string]struct{}{"a": {}}, ",type=SET", "set<text>", "{'a'}"},
		{map[string][]int32{"b": {1}, "a": {}}, "", "map<text, frozen<list<int>>>", "{'a': [], 'b': [1]}"},
		{map[string][]int{"a": {1, 2}}, ",type=map<ascii,frozen<set<int>>>,static", "map<ascii, frozen<set<int>>>", "{'a': {1, 2}}"},
		{[][]int{{1}, {1, 0}}, ",type=set", "set<frozen<list<bigint>>>", "{[1], [1, 0]}"},
		{[]map[bool]float32{{true: 1}, {}}, "", "list<frozen<map<boolean, float>>>", "[{true: 1.0}, {}]"},
		{[][]byte{{}, {1}, {2}}, "", "list<blob>", "[0x, 0x01, 0x02]"},
		{[]byte{1, 200}, ",type=list<int>", "list<int>", "[1, 200]"},
		{map[string]int{"\xff": 1, "": 2}, ",type=map<blob, int>", "map<blob, int>", "{0x: 2, 0xff: 1}"},
		{[]*big.Int{big.NewInt(1), big.NewInt(-300)}, "", "list<varint>", "[1, -300]"},
		{[]identity{{1}, {2}}, "", "list<uuid>", "[01000000-0000-0000-0000-000000000000, 02000000-0000-0000-0000-000000000000]"},
		{map[namedTime]time.Duration{namedTime(leapDay): 1}, ",type=map<date,time>", "map<date, time>", "{'2020-02-29': '00:00:00.000000001'}"},
		{[]int{}, ",type=frozen<list<int>>", "frozen<list<int>>", "[]"},
		{[]*[]*int{{new(1)}}, "", "list<frozen<list<bigint>>>", "[[1]]"},
		{&[]int{1}, "", "list<bigint>", "[1]"},
		{uint8(7), ",type=counter", "counter", "7"},
	} {
		typ := reflect.TypeOf(c.sample)
		if s, err := Describe(structOf(typ, c.tag)); err != nil || string(s.Fields[0].Type) != c.column {
			t.Fatalf("%v%s: got %+v, %v; want %s", typ, c.tag, s, err, c.column)
		}
		if got := newCell(t, typ, c.tag).roundTrip(t, c.sample); got.String() != c.text {
			t.Errorf("%v%s: stored %v, want %s", typ, c.tag, got, c.text)
		}
	}
}

func TestNilEmptyAndRepeatedElements(t *testing.T) {
	for _, c := range []struct {
		given any
		tag   string
		back  any
	}{
		{[]int(nil), ",type=frozen<list<int>>", []int(nil)},
		{[]int{}, "", []int(nil)},
		{map[int]int{}, "", map[int]int(nil)},
		{new([]int), ",type=frozen<list<int>>", &[]int{}},
		{[][]int{nil}, "", [][]int{{}}},
		{[][]byte{nil}, "", [][]byte{{}}},
		{[]int{2, 1, 2}, ",type=set", []int{1, 2}},
	} {
		cell := newCell(t, reflect.TypeOf(c.given), c.tag)
		stored, err := cell.store(c.given)
		if got, loadErr := cell.load(stored); err != nil || loadErr != nil || !reflect.DeepEqual(got, c.back) {
			t.Errorf("%#v%s came back as %#v, %v, %v", c.given, c.tag, got, err, loadErr)
		}
	}
}

func TestLoadedCollectionsShareNothing(t *testing.T) {
	type row struct {
		List [][]byte
		Map  map[string][]int
	}
	first := row{[][]byte{{1}}, map[string][]int{"a": {1}}}
	second := row{[][]byte{{2}}, map[string][]int{"b": {2}}}
	var r row
	a, _ := accessTo(t, &r)
	values := rowOf(t, first)
	err := a.Set(values)
	kept := r
	for _, v := range values {
		clear(v.Bytes())
	}
	if err = errors.Join(err, a.Set(rowOf(t, second))); err != nil || !reflect.DeepEqual(kept, first) || !reflect.DeepEqual(r, second) {
		t.Errorf("got %v and then %v, %v", kept, r, err)
	}
}

func TestBadElementsAreNamed(t *testing.T) {
	wantBad := func(err error, says string) {
		t.Helper()
		if !errors.Is(err, keycodec.ErrBadValue) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an ErrBadValue with %q", err, says)
		}
	}
	for _, c := range []struct {
		given     any
		tag, says string
	}{
		{[]int{1, 300}, ",type=list<tinyint>", "field struct.F: element 2: bad value for tinyint"},
		{map[string][]string{"k": {"\xff"}}, "", `key "k": element 1: bad value for text`},
		{[]*big.Int{nil}, "", "cannot hold null"},
		{[]netip.Addr{{}}, "", "zero netip.Addr"},
		{[]string{""}, ",type=list<uuid>", "element 1"},
		{map[string]int{"1.0": 1, "1.00": 2}, ",type=map<decimal,int>", "two keys"},
		{map[time.Time]int{leapDay: 1, leapDay.In(time.FixedZone("", 3600)): 2}, "", "two keys"},
		{map[float64]int{math.NaN(): 1, -math.NaN(): 2}, "", "two keys"},
	} {
		_, err := newCell(t, reflect.TypeOf(c.given), c.tag).store(c.given)
		wantBad(err, c.says)
	}
	for _, c := range []struct {
		field              any
		column, text, says string
	}{
		{[]int8{}, "list<int>", "[1, 300]", "element 2: bad value: the stored int 300 does not fit int8"},
		{map[float64]struct{}{}, "set<double>", "{0.0, -0.0}", "two stored keys"},
	} {
		stored, err := keycodec.Type(c.column).Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		cell := newCell(t, reflect.TypeOf(c.field), ",type="+c.column)
		_, err = cell.load(stored)
		wantBad(err, c.says)
		_, err = cell.load(keycodec.FromBytes(stored.Kind(), stored.Bytes()[:2]))
		wantBad(err, "malformed")
	}
}

func TestCollectionsRefused(t *testing.T) {
	for _, v := range []any{[]**int{}, []any{}, [0]int{}, map[*big.Int]int{}, map[any]int{}, tree{}} {
		checkRefused(t, structOf(reflect.TypeOf(v), ""), "no column type holds")
	}
	deep := reflect.TypeFor[int]()
	for range 33 {
		deep = reflect.SliceOf(deep)
	}
	checkRefused(t, structOf(deep, ""), "over 32 deep")
	newCell(t, deep.Elem(), "")
	for _, c := range []struct {
		field     any
		tag, says string
	}{
		{0, ",type=set", "cannot be stored as set"},
		{0, ",type=list<int>", "cannot be stored as"},
		{"", ",type=counter", "cannot be stored as"},
		{[]int{}, ",type=int", "cannot be stored as"},
		{[]int{}, ",type=list<text>", "cannot be stored as"},
		{[]int{}, ",type=map<int,int>", "cannot be stored as"},
		{[]int{}, ",type=list<int", "unknown type"},
		{[]string{}, ",type=set<blob>", "cannot be stored as"},
		{[][]int{}, ",type=list<list<int>>", "must be frozen"},
		{map[int]int{}, ",type=set", "cannot be stored as"},
		{map[int]struct{}{}, ",type=list<int>", "cannot be stored as"},
	} {
		checkRefused(t, structOf(reflect.TypeOf(c.field), c.tag), c.says)
	}
}

func TestWhichStoredCollectionsAFieldFits(t *testing.T) {
	columns := []keycodec.Type{"list<int>", "frozen<list<int>>", "list<bigint>", "set<int>", "frozen<set<varint>>", "set<text>", "int"}
	for tag, want := range map[string]string{
		"":                        "yyyyy--",
		",type=set":               "---yy--",
		",type=list<int>":         "yy-----",
		",type=frozen<list<int>>": "-y-----",
	} {
		s, err := Describe(structOf(reflect.TypeFor[[]int](), tag))
		if err != nil {
			t.Fatal(err)
		}
		for i, column := range columns {
			err := s.Fits(0, schema.Column{Type: column})
			wrongError := err != nil && !errors.Is(err, errs.ErrSchema)
			if (err == nil) != (want[i] == 'y') || wrongError {
				t.Errorf("[]int%s on a stored %s: got %v", tag, column, err)
			}
		}
	}
}
