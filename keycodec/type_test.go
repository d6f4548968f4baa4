package keycodec

import (
	"errors"
	"strings"
	"testing"
)

func wantBadValue(t *testing.T, what any, err error, says string) {
	t.Helper()
	if !errors.Is(err, ErrBadValue) || !strings.Contains(err.Error(), says) {
		t.Errorf("%.100v: got %v, want an ErrBadValue with %q", what, err, says)
	}
}

// nestedLists names a frozen type of n lists around an int.
func nestedLists(n int) string {
	return "frozen<" + strings.Repeat("list<", n) + "int" + strings.Repeat(">", n+1)
}

func TestTypesAreSpelledOneWayAndComeApart(t *testing.T) {
	for name, want := range map[string]struct {
		typ, key, elem Type
		kind           Kind
		frozen         bool
	}{
		"Counter":                           {Counter, "", "", KindBigint, false},
		"LIST < varchar\n>":                 {"list<text>", "", Text, KindList, false},
		"frozen <set<int>>":                 {"frozen<set<int>>", "", Int, KindSet, true},
		"map<frozen<set<int>>,blob>":        {"map<frozen<set<int>>, blob>", "frozen<set<int>>", Blob, KindMap, false},
		"frozen<map<int,list<set<inet>> >>": {"frozen<map<int, frozen<list<frozen<set<inet>>>>>>", Int, "frozen<list<frozen<set<inet>>>>", KindMap, true},
	} {
		typ, err := ParseType(name)
		if err != nil || typ != want.typ || typ.Key() != want.key || typ.Elem() != want.elem || typ.Kind() != want.kind || typ.Frozen() != want.frozen {
			t.Errorf("%q is %q (%v): key %q, element %q, %v, frozen %v", name, typ, err, typ.Key(), typ.Elem(), typ.Kind(), typ.Frozen())
		}
		if raw := Type(name); raw.Kind() != KindNull || raw.Elem() != "" || raw.Key() != "" || raw.Frozen() {
			t.Errorf("%q is taken for a type as it is", name)
		}
	}
	if KindList != 21 || KindSet != 22 || KindMap != 23 {
		t.Error("the numbers of the kinds have changed")
	}
}

func TestTypesRefused(t *testing.T) {
	if deepest := must(ParseType(nestedLists(32))); deepest.Kind() != KindList {
		t.Errorf("%s is not a list", deepest)
	}
	for says, names := range map[string][]string{
		"unknown type": {
			"list", "list<>", "list<int", "list<int>>", "list<int,int>", "map<int>", "map<int int>", "int<int>", "list int>",
			"list<null>", "frozen", "frozen<list<int>", "tuple<>", "list<int> ", "frozen<frozen<list<int>>>",
		},
		"only a list, set or map": {"frozen<int>", "list<frozen<text>>", "frozen<counter>"},
		"must be frozen":          {"list<list<int>>", "map<set<int>, int>", "map<frozen<set<int>>, list<int>>"},
		"cannot hold counters":    {"list<counter>", "frozen<map<int, counter>>"},
		"over 32 deep":            {nestedLists(33), nestedLists(100_000)},
	} {
		for _, name := range names {
			_, err := ParseType(name)
			wantBadValue(t, name, err, says)
			_, err = Type(name).Parse("[]")
			wantBadValue(t, name, err, says)
			_, err = Type(name).ValueOf(nil)
			wantBadValue(t, name, err, says)
			_, err = Type(name).Collect(nil)
			wantBadValue(t, name, err, says)
		}
	}
}

func FuzzType(f *testing.F) {
	f.Add("frozen<map<varchar, list<set<int>>> >")
	f.Add("Counter")
	f.Fuzz(func(t *testing.T, name string) {
		typ, err := ParseType(name)
		if isType := Type(name).Kind() != KindNull; isType != (err == nil && typ == Type(name)) {
			t.Fatalf("%q parses to %q, %v, but has kind %v", name, typ, err, Type(name).Kind())
		}
		if err == nil && (typ.Kind() == KindNull || typ.Kind().IsCollection() != (typ.Elem().Kind() != KindNull)) {
			t.Fatalf("%q has kind %v and elements %q", typ, typ.Kind(), typ.Elem())
		}
	})
}
