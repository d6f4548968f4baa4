package transfer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// The names of fields, with all that some format must quote.
var fieldNames = []string{"a", "A", "a_b", "aB", "null", "_1", "list", "é", "a b", "it's", `"`, `\`, `\\`, "a:b,c}", "1"}

// drawType draws a frozen type. One that isOrdered has no duration.
func drawType(r *rapid.T, depth int, isOrdered bool) keycodec.Type {
	choices := []string{"text", "int", "boolean", "blob", "decimal", "double", "timestamp", "instant", "time", "inet", "vector<float, 2>"}
	if !isOrdered {
		choices = append(choices, "duration")
	}
	if depth > 0 && rapid.IntRange(0, 3).Draw(r, "nests") < 3 {
		choices = []string{"struct", "tuple", "list", "set", "map"}
	}
	choice := rapid.SampledFrom(choices).Draw(r, "type")
	switch choice {
	case "list", "set":
		return keycodec.Type(fmt.Sprintf("frozen<%s<%s>>", choice, drawType(r, depth-1, isOrdered || choice == "set")))
	case "map":
		return "frozen<map<" + drawType(r, depth-1, true) + ", " + drawType(r, depth-1, isOrdered) + ">>"
	case "struct", "tuple":
		var fields []keycodec.Field
		var types []string
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(fieldNames), 1, 3, rapid.ID).Draw(r, "fields") {
			t := drawType(r, depth-1, isOrdered)
			fields = append(fields, keycodec.Field{Name: name, Type: t})
			types = append(types, string(t))
		}
		if choice == "tuple" {
			return keycodec.Type("frozen<tuple<" + strings.Join(types, ", ") + ">>")
		}
		t, err := keycodec.StructOf("", fields...)
		if err != nil {
			r.Fatal(err)
		}
		return t
	}
	return keycodec.Type(choice)
}

var durations = []string{"0s", "1y2mo3d4h5m6s7ms", "-90d", "1ns", "-2562047h47m16s854ms775us808ns"}

func drawValue(r *rapid.T, t keycodec.Type) keycodec.Value {
	var parts []keycodec.Value
	count := t.Dimension()
	if t.Kind().IsCollection() {
		count = rapid.IntRange(0, 2).Draw(r, "count")
	}
	for range count {
		if t.Key() != "" {
			parts = append(parts, drawValue(r, t.Key()))
		}
		parts = append(parts, drawValue(r, t.Elem()))
	}
	for _, field := range t.Fields() {
		parts = append(parts, keycodec.Value{})
		if rapid.IntRange(0, 2).Draw(r, "is set") > 0 {
			parts[len(parts)-1] = drawValue(r, field.Type)
		}
	}
	v, err := t.Collect(parts)
	if !t.Kind().IsNested() {
		texts := slices.DeleteFunc(slices.Clone(edges[t]), func(text string) bool { return text == "|" })
		if t == keycodec.Duration {
			texts = durations
		}
		v, err = t.Parse(rapid.SampledFrom(texts).Draw(r, "value"))
	}
	if err != nil {
		r.Fatal(err)
	}
	return v
}

func TestAnyNestedValueRoundTrips(t *testing.T) {
	written := map[record.Format]int{}
	rapid.Check(t, func(r *rapid.T) {
		key := "frozen<tuple<int, " + drawType(r, 1, true) + ">>"
		clustering := drawType(r, 2, true)
		value := drawType(r, 3, false)
		columns := []string{"k " + string(key) + " partition", "c " + string(clustering) + " clustering", "v " + string(value)}
		db := newTable(t, columns...)
		defer db.Close()
		table, err := db.Table("t")
		must(t, err)
		for i := range rapid.IntRange(1, 2).Draw(r, "rows") {
			k, err := key.ValueOf([]any{i, drawValue(r, key.Fields()[1].Type)})
			must(t, err)
			must(t, table.Put(t.Context(), engine.Row{k, drawValue(r, clustering), drawValue(r, value)}))
		}
		for _, ex := range everyExport {
			err := roundTrip(failer{t, r}, db, columns, ex)
			if err == nil {
				written[ex.Format]++
			} else if ex.Format != record.CQLSH && ex.Format != record.DynamoDB {
				r.Fatal(err)
			}
		}
		file, err := export(t, db, Export{Format: record.Parquet})
		must(t, err)
		wantColumns(failer{t, r}, inferParquet(t, file), "k "+string(key), "c "+string(clustering), "v "+string(value))
	})
	if len(written) < len(everyExport) {
		t.Errorf("some format refused every table: %v", written)
	}
}

var nestedColumns = []string{
	`k frozen<struct<id int, "Zone" text>> partition`, "p frozen<tuple<int, int, text>>", "s struct<at timestamp, tags frozen<set<text>>>",
	"t duration", "v vector<float, 2>",
}

func TestExportedFormsOfNestedValues(t *testing.T) {
	db := newTable(t, nestedColumns...)
	_, err := load(t, db, Options{}, `{"k":{"id":1,"Zone":"it's"},"p":[null,2],"s":{"tags":[]},"t":"90m","v":[0.5,1]}`)
	must(t, err)
	for format, want := range map[record.Format]string{
		record.CSV:   "k,p,s,t,v\n" + `"{id: 1, ""Zone"": 'it''s'}","(null, 2, null)","{at: null, tags: {}}",1h30m,"[0.5, 1.0]"` + "\n",
		record.JSONL: `{"k":{"id":1,"Zone":"it's"},"p":[null,2,null],"s":{"at":null,"tags":[]},"t":"1h30m","v":[0.5,1.0]}` + "\n",
		record.CQLSH: `"{id: 1, Zone: 'it''s'}","(, 2)",{tags: {}},1h30m,"[0.5, 1.0]"` + "\r\n",
		record.DynamoDB: `{"Item":{"_pk":{"S":"#(1, 'it''s')"},"k":{"M":{"id":{"N":"1"},"Zone":{"S":"it's"}}},` +
			`"p":{"L":[{"NULL":true},{"N":"2"},{"NULL":true}]},"s":{"M":{"tags":{"L":[]}}},"t":{"S":"1h30m"},"v":{"L":[{"N":"0.5"},{"N":"1.0"}]}}}` + "\n",
	} {
		if got, err := export(t, db, Export{Format: format}); got != want || err != nil {
			t.Errorf("%s: got %s%v, want %s", format, got, err, want)
		}
		must(t, roundTrip(t, db, nestedColumns, Export{Format: format}))
	}
}

func TestSpellingsOfNestedValues(t *testing.T) {
	const address = "frozen<struct<street_name text, zip int>>"
	for _, c := range []struct{ typ, text, want string }{
		{address, `{"Zip": "12", "streetName": "a"}`, "('a', 12)"},
		{address, `{"\"ZIP\"": 1}`, "(null, 1)"},                   // Cassandra's toJson
		{address, `{'street_name': None, 'zip': 1,}`, "(null, 1)"}, // Python
		{address, `{street_name: , zip: }`, "()"},                  // cqlsh
		{address, "{street_name:\u00a0'a'}", "('a')"},
		{address, `{street_name: 'null'}`, "('null')"},
		{address, `(Main St: 1, 2)`, "('Main St: 1', 2)"},
		{"struct<a int>", `{a: null}`, "null"},
		{"frozen<tuple<int>>", `(null)`, "()"},
		{"frozen<tuple<time, date>>", `(12:30:00, '31 Jan 2024')`, "('12:30:00.000000000', '2024-01-31')"},
		{"list<text>", `[a(b), (c)]`, "['a(b)', '(c)']"},
		{"map<" + address + ", int>", `{"{\"zip\": 1}": 2}`, "{(null, 1): 2}"},
		{"duration", "36:05:00.5", "36h5m500ms"},
		{"duration", "-0.25s", "-250ms"},
		{"duration", "P1DT3.004S", "1d3s4ms"},
	} {
		db := newTable(t, "k int partition", "v "+c.typ)
		_, err := load(t, db, Options{}, "k,v\n1,"+string(appendQuoted(nil, []byte(c.text)))+"\n")
		must(t, err)
		wantRows(t, db, "1|"+c.want)
	}
}

func TestBadNestedValuesAreNamed(t *testing.T) {
	db := newTable(t, nestedColumns...)
	for members, want := range map[string][]string{
		`"s":{"colour":null}`:            {`line 1: column "s"`, `it has no field "colour"`},
		`"s":{"at":"soon"}`:              {`column "s"`, `field "at": value "soon"`},
		`"s":{"at":null,"At":null}`:      {`it has field "at" twice`},
		`"s":{"tags":[null]}`:            {`field "tags": `, "cannot hold null"},
		`"s":{"at":"03/04/2024"}`:        {`field "at": `, "--date-order"},
		`"s":[1]`:                        {`it must be like {name: 1}`},
		`"s":"{at"`:                      {"a name and a colon"},
		`"p":[1,2,"a",4]`:                {"more values than the type has fields"},
		`"p":[1,1.5]`:                    {`column "p"`, `field 2: value "1.5"`},
		`"p":"(1, 2"`:                    {"a comma or ) must follow field 2"},
		`"v":[1]`:                        {`column "v"`, "vector<float, 2>: got 1 floats"},
		`"t":"soon"`:                     {`column "t"`, "it is not like 1y2mo"},
		`"t":"2562047h47m16.854775808s"`: {"out of range"},
	} {
		_, err := load(t, db, Options{}, `{"k":{"id":1},`+members+"}")
		for _, part := range want {
			wantError(t, err, part)
		}
	}
	wantRows(t, db)
}

func TestExportNamesTheFieldThatItRefuses(t *testing.T) {
	for _, c := range []struct {
		format           record.Format
		typ, value, want string
	}{
		{record.CQLSH, "frozen<tuple<text, int>>", `[null,1]`, `"k" = "{id: 1}": column "v": value "(null, 1)": field 1: cqlsh would read`},
		{record.CQLSH, "struct<a text>", `{"a":""}`, "null marker"},
		{record.DynamoDB, "struct<a vector<float, 1>>", `{"a":["NaN"]}`, `column "v": value "{a: [NaN]}": field "a": DynamoDB has no NaN`},
		{record.DynamoDB, string(anyValueType), `{"json":"1"}`, `field "json": not a value with one of DynamoDB's types`},
		{record.DynamoDB, string(anyValueType), `{"json":"{\"N\":\"1\"},"}`, "not a value with"},
		{record.DynamoDB, string(anyValueType), `{"json":"{\"L\":[{\"N\":\"x\"}]}"}`, "element 1: "},
		{record.DynamoDB, string(anyValueType), `{"json":"{\"NS\":[\"1e200\"]}"}`, "in size"},
		{record.DynamoDB, string(anyValueType), `{"json":"{\"S\":\"` + strings.Repeat("x", 400<<10) + `\"}"}`, "400 KB"},
	} {
		db := newTable(t, "k frozen<struct<id int>> partition", "v "+c.typ)
		_, err := load(t, db, Options{}, `{"k":{"id":1},"v":`+c.value+"}")
		must(t, err)
		_, err = export(t, db, Export{Format: c.format})
		wantError(t, err, c.want)
	}
}

func TestAParquetGroupGoesIntoAStructByName(t *testing.T) {
	file := parquetOf(t, `{"k":1,"v":{"zipCode":7,"name":"0x5a6f65"}}`, "k int partition", `v struct<"zipCode" int, name blob>`)
	db := newTable(t, "k int partition", "v struct<name text, added date, zip_code bigint>")
	must(t, loadParquet(t, db, Options{}, file))
	wantRows(t, db, "1|('Zoe', null, 7)")
	err := loadParquet(t, newTable(t, "k int partition", "v struct<name blob>"), Options{}, file)
	wantError(t, err, `row 1: column "v"`)
	wantError(t, err, `no field "zipCode"`)

	later := parquetOf(t, `{"k":2}`, "k int partition", `v struct<"zipCode" int, name blob, added date>`)
	wantColumns(t, inferParquet(t, later, file), "k int", `v struct<"zipCode" int, name blob, added date>`)
}

// A key that the engine refused would spoil its whole batch.
func TestTheLengthOfANestedKeyIsAlwaysChecked(t *testing.T) {
	const typ keycodec.Type = "frozen<list<boolean>>"
	l := layoutOf(engine.Schema{Columns: []engine.Column{{Name: "k", Type: typ, Role: engine.PartitionKey}}})
	keys, err := newKeyChecker(l, testMemory, false)
	must(t, err)
	keys.seen = nil // as in a large import
	long, err := typ.ValueOf(make([]bool, 20_000))
	must(t, err)
	wantError(t, keys.check(&mapping{row: engine.Row{long}}, nil), "longer than 65,535 bytes")
}
