package literal_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		typ        keycodec.Type
		text, want string // want is empty for an error
	}{
		{keycodec.Timestamp, "2024-05-01", "2024-05-01T00:00:00.000Z"},
		{keycodec.Timestamp, "2024-5-1 9:05 +02", "2024-05-01T07:05:00.000Z"},
		{keycodec.Instant, "2024-05-01 12:00:00.000000001 UTC", "2024-05-01T12:00:00.000000001Z"},
		{keycodec.Timestamp, "2024-05-01 12:00:00.0001", ""},
		{keycodec.Timestamp, "2024-02-30", ""},
		{keycodec.Timestamp, "20240501", ""},
		{keycodec.Date, "2024-05-01 12:00", ""},
		{keycodec.Text, " 'a' ", " 'a' "},
	} {
		v, err := literal.Parse(c.typ, c.text)
		wrongValue := err == nil && v.String() != c.want
		if (err != nil) != (c.want == "") || wrongValue {
			t.Errorf("%s %q: got %v and %v, want %q", c.typ, c.text, v, err, c.want)
		}
	}
}

func TestSplitKeyUndoesJoinKey(t *testing.T) {
	texts := []string{"", "a", ":", `\`, `\:`, `a\\:b\`}
	for _, a := range texts {
		for _, b := range texts {
			for _, key := range [][]string{{a}, {a, b}, {b, a, b}} {
				if got := literal.SplitKey(literal.JoinKey(key), make([]literal.Column, len(key))); !slices.Equal(got, key) {
					t.Errorf("%q comes back as %q", key, got)
				}
			}
		}
	}
}

func TestAppendJSON(t *testing.T) {
	const address = `frozen<struct address<street text, "ZIP" int>>`
	for _, c := range []struct {
		typ, writtenAs keycodec.Type // the value is of type typ, and is written as one of writtenAs
		text, want     string
	}{
		{address, address, `{street: 'a'}`, `{"street":"a","ZIP":null}`},
		{address, "", `{"ZIP": 1}`, `[null,1]`},
		{address, "frozen<struct<street text>>", `('a', 1)`, `["a",1]`},
		{"frozen<tuple<int, text, int>>", "frozen<tuple<int, text, int>>", `(null, 'a')`, `[null,"a",null]`},
		{"list<" + address + ">", "list<" + address + ">", `[{}]`, `[{"street":null,"ZIP":null}]`},
		{"map<" + address + ", duration>", "map<" + address + ", duration>", `{('a'): 1h}`, `{"{street: 'a', \"ZIP\": null}":"1h"}`},
		{"vector<float, 2>", "vector<float, 2>", `[0.5, NaN]`, `[0.5,"NaN"]`},
	} {
		v, err := c.typ.Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got := string(literal.AppendJSON(nil, c.writtenAs, v)); got != c.want {
			t.Errorf("%s as %q: got %s, want %s", c.text, c.writtenAs, got, c.want)
		}
	}
}

func TestSplitKeyKeepsANestedValueWhole(t *testing.T) {
	columns := []literal.Column{{Type: keycodec.Text}, {Type: `frozen<struct<"a}" text, b int>>`}, {Type: keycodec.Int}}
	want := []string{"{", `{"a}": 'it''s }:', b: 1}`, "7"}
	for _, text := range []string{strings.Join(want, ":"), literal.JoinKey(want)} {
		if got := literal.SplitKey(text, columns); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
