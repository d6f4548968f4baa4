package transfer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// itemsOf returns a file with an item for each of attributes, which are members of an object, and the key k.
func itemsOf(attributes ...string) (file string) {
	for i, members := range attributes {
		file += fmt.Sprintf(`{"Item":{"k":{"N":"%d"}%s}}`+"\n", i, strings.TrimSuffix(","+members, ","))
	}
	return file
}

// sortedItems returns a file's lines in order, each with its members in order.
func sortedItems(t testing.TB, file string) (items []string) {
	for line := range strings.Lines(file) {
		var item any
		must(t, json.Unmarshal([]byte(line), &item))
		text, err := json.Marshal(item)
		must(t, err)
		items = append(items, string(text))
	}
	slices.Sort(items)
	return items
}

// wantItemsBack imports a file into a table with k and the given columns, and compares the export with it.
func wantItemsBack(t testing.TB, file string, columns ...string) {
	t.Helper()
	columns = append([]string{"k decimal partition"}, columns...)
	db := newTable(t, columns...)
	defer db.Close()
	if _, err := load(t, db, Options{}, file); err != nil {
		t.Errorf("%v, into %q", err, columns)
	}
	exported, err := export(t, db, Export{Format: record.DynamoDB})
	if got, want := sortedItems(t, exported), sortedItems(t, file); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q gave %v and\n%s\nwant\n%s", columns, err, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	must(t, roundTrip(t, db, columns, Export{Format: record.JSONL}))
}

// inferItems returns the columns besides k that a file gets.
func inferItems(t testing.TB, file string, o Options) (columns []string) {
	inferred, err := Infer(t.Context(), []engine.Column{{Name: "k", Role: engine.PartitionKey}}, files(file), o)
	must(t, err)
	for _, c := range inferred[1:] {
		columns = append(columns, c.Name+" "+string(c.Type))
	}
	return columns
}

func nest(depth int, opening, value, closing string) string {
	return strings.Repeat(opening, depth) + value + strings.Repeat(closing, depth)
}

// wideMap returns an M whose members are named for the numbers from first, and have one value.
func wideMap(first, count int, value string) string {
	var members []string
	for i := range count {
		members = append(members, fmt.Sprintf(`"%d":%s`, first+i, value))
	}
	return `{"M":{` + strings.Join(members, ",") + "}}"
}

func TestTheTypesThatItemsGet(t *testing.T) {
	const anyValue, one = string(anyValueType), `{"N":"1"}`
	for _, c := range []struct {
		want   string
		values []string
	}{
		{"text", []string{`{"S":"1"}`, `{"S":"{\"N\":\"1\"}"}`}},
		{"set<blob>", []string{`{"BS":["AA=="]}`}},
		{anyValue, []string{`{"S":"1"}`, one}},
		{anyValue, []string{`{"L":[{"S":"a"}]}`, `{"SS":["a"]}`}},
		{"frozen<list<decimal>>", []string{`{"L":[]}`, `{"L":[{"N":"1.50"}]}`}},
		{"frozen<list<" + anyValue + ">>", []string{`{"L":[{"N":"1"},{"S":"1"},{"NULL":true}]}`}},
		{"frozen<map<text, " + anyValue + ">>", []string{`{"M":{}}`}},
		{
			`frozen<struct<"B" blob, n ` + anyValue + ", s frozen<set<decimal>>>>",
			[]string{`{"M":{"s":{"NS":["1","2"]},"n":{"NULL":true}}}`, `{"M":{}}`, `{"M":{"B":{"B":""},"n":{"BOOL":false}}}`},
		},
		{"frozen<map<text, frozen<struct<\"0\" decimal, \"1\" decimal>>>>", []string{wideMap(0, 60, wideMap(0, 1, one)), wideMap(60, 5, wideMap(1, 1, one))}},
		{anyValue, []string{wideMap(0, 40, wideMap(0, 40, one))}},
		{nest(8, "frozen<list<", anyValue, ">>"), []string{nest(32, `{"L":[`, one, "]}")}},
		{nest(8, "frozen<struct<a ", anyValue, ">>"), []string{nest(32, `{"M":{"a":`, `{"SS":["x"]}`, "}}")}},
	} {
		var attributes []string
		for _, value := range c.values {
			attributes = append(attributes, `"v":`+value)
		}
		file := itemsOf(attributes...)
		wantColumns(t, inferItems(t, file, Options{}), "v "+c.want)
		wantItemsBack(t, file, "v "+c.want)
	}
}

func TestANullAttributeIsNotAnAbsentOne(t *testing.T) {
	file := itemsOf(`"a":{"NULL":true},"b":{"NULL":true}`, `"a":{"N":"1"}`, "")
	columns := inferItems(t, file, Options{})
	wantColumns(t, columns, "a decimal", "b text", "_dynamodb_nulls set<text>")
	wantItemsBack(t, file, columns...)
	wantColumns(t, inferItems(t, file, Options{Ignore: []string{nullsColumn}}), "a decimal", "b text")
}

func TestItemsInTypedColumns(t *testing.T) {
	wantItemsBack(t, itemsOf(
		`"s":{"M":{"n":{"N":"1"},"code":{"S":"007"},"tags":{"SS":["a"]},"rest":{"L":[{"NULL":true},{"B":"AA=="}]}}}`,
		`"s":{"M":{}},"p":{"L":[{"N":"1"},{"NULL":true},{"M":{"x":{"L":[]}}}]},"any":{"NULL":true}`,
		`"m":{"M":{"1":{"L":[{"BOOL":true}]},"2":{"L":[]}}},"deep":`+nest(32, `{"L":[`, `{"N":"1"}`, "]}"),
	),
		"s frozen<struct<n int, code text, tags frozen<set<text>>, rest "+string(anyValueType)+">>",
		"p frozen<tuple<int, text, "+string(anyValueType)+">>",
		"any struct dynamodb_value<json text>",
		"m map<int, frozen<list<boolean>>>",
		"deep "+nest(32, "frozen<list<", "int", ">>"),
	)
	db := newTable(t, "k int partition", "s struct<a "+string(anyValueType)+">")
	_, err := load(t, db, Options{}, itemsOf(`"s":{"M":{"b":{"N":"1"}}}`))
	wantError(t, err, `no field "b"`)
	_, err = load(t, db, Options{}, itemsOf(`"s":{"M":{"a":{"L":[{"N":"one"}]}}}`))
	wantError(t, err, `attribute "s": field "a": element 1: `)
}

// Such columns are what the first release made for an L and an M.
func TestADocumentInATextColumnIsAString(t *testing.T) {
	db := newTable(t, "k int partition", "v text")
	_, err := load(t, db, Options{}, itemsOf(`"v":{"M":{"S":{"S":"a"}}}`))
	must(t, err)
	got, err := export(t, db, Export{Format: record.DynamoDB})
	if want := itemsOf(`"v":{"S":"{\"S\":\"a\"}"}`); got != want || err != nil {
		t.Errorf("got %s%v, want %s", got, err, want)
	}
}

func drawAttribute(r *rapid.T, depth int) string {
	singles := []string{
		`{"S":""}`, `{"S":"1"}`, `{"S":"null"}`, `{"S":"é\n'\""}`, `{"N":"1"}`, `{"N":"-0.50"}`, `{"B":"AP8="}`, `{"BOOL":true}`, `{"NULL":true}`,
		`{"SS":["","1"]}`, `{"NS":["-1","2.5"]}`, `{"BS":["AA==","AQ=="]}`,
	}
	switch choice := rapid.IntRange(0, 2).Draw(r, "kind"); {
	case depth > 0 && choice == 0:
		return `{"M":{` + drawMembers(r, depth-1, fieldNames) + "}}"
	case depth > 0 && choice == 1:
		var elements []string
		for range rapid.IntRange(0, 3).Draw(r, "count") {
			elements = append(elements, drawAttribute(r, depth-1))
		}
		return `{"L":[` + strings.Join(elements, ",") + "]}"
	}
	return rapid.SampledFrom(singles).Draw(r, "single")
}

func drawMembers(r *rapid.T, depth int, names []string) string {
	var members []string
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 3, rapid.ID).Draw(r, "names") {
		members = append(members, fmt.Sprintf("%q:%s", name, drawAttribute(r, depth)))
	}
	return strings.Join(members, ",")
}

func TestAnyItemsComeBackEqual(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		var attributes []string
		for range rapid.IntRange(1, 4).Draw(r, "items") {
			attributes = append(attributes, drawMembers(r, 4, []string{"a", "A", "b"}))
		}
		file := itemsOf(attributes...)
		wantItemsBack(failer{t, r}, file, inferItems(t, file, Options{})...)
	})
}
