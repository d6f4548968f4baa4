package transfer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

func TestItemsAsEachToolWritesThem(t *testing.T) {
	const a, b = `{"k":{"S":"a"},"Item":{"NS":["1"]},"Count":{"NULL":true}}`, `{"Count":{"N":"2"},"k":{"S":"b"}}`
	pipeline := strings.NewReplacer(`"S"`, `"s"`, `"N"`, `"n"`, `"NS"`, `"nS"`, `"NULL"`, `"nULLValue"`)
	for name, file := range map[string]string{
		"export":        `{"Item":` + a + "}\n" + `{"Item":` + b + "}\n",
		"bare":          a + "\n" + b,
		"array":         "[" + a + "," + b + "]",
		"Data Pipeline": pipeline.Replace(a + "\n" + b),
		"scan":          "{\n \"Items\": [\n" + a + ",\n" + b + "\n ],\n \"Count\": 2,\n \"ScannedCount\": 2,\n \"ConsumedCapacity\": null\n}\n",
		"sorted scan":   `{"ConsumedCapacity":{"TableName":"t"},"Count":2,"Items":[` + a + "," + b + `,],"ScannedCount":2,}`,
		"pages": `{"Items":[],"Count":0,"ScannedCount":5,"NextToken":"x"}` +
			`{"Items":[` + a + `],"LastEvaluatedKey":{"k":{"S":"a"}}}` + "\n" + `{"Items":[` + b + `]}`,
		"a long scan": `{"Items":[` + strings.Repeat(a+",", 20_000) + b + `]}`,
	} {
		t.Run(name, func(t *testing.T) {
			db := newTable(t, "k text partition", "Item set<decimal>", "Count decimal")
			_, err := load(t, db, Options{}, file)
			must(t, err)
			wantRows(t, db, `"a"|{1}|null`, `"b"|null|2`)
		})
	}
}

func TestWhatOnlyResemblesItems(t *testing.T) {
	db := newTable(t, "k text partition", "Items text", "Count int")
	_, err := load(t, db, Options{}, `{"Items":{"S":"x"},"k":"a"}`, `{"Count":0,"Items":[],"k":"b"}`, `{"Items":[{"S":1}],"k":"c"}`)
	must(t, err)
	wantRows(t, db, `"a"|"{\"S\":\"x\"}"|null`, `"b"|"[]"|0`, `"c"|"[{\"S\":1}]"|null`)
	for file, want := range map[string]string{
		`{"k":{"S":"a"}}` + "\n" + `{"k":"b"}`:  "--format jsonl",
		`{"Items":[{"k":{"S":"a"}}],"owner":1}`: `"owner" follows the Items`,
		`{"Items":[{"k":{}}],"ScannedCount":1}`: "one of DynamoDB's types",
		`{"Items":[{"k":{"S":"a"}}`:             "never closed",
		`{"Items":[{"k":{"S":"a"}}],"Count":`:   "cut short",
	} {
		_, err := load(t, db, Options{}, file)
		wantError(t, err, want)
	}
}

func changeLine(micros int, key, rest string) string {
	return fmt.Sprintf(`{"Metadata":{"WriteTimestampMicros":{"N":"%d"}},"Keys":{%s}%s}`+"\n", micros, key, rest)
}

func TestIncrementalExport(t *testing.T) {
	db := newTable(t, "k int partition", "c int clustering", "v int", "note text")
	key := func(c int) string { return fmt.Sprintf(`"k":{"N":"1"},"c":{"N":"%d"}`, c) }
	image := func(name string, c, v int) string { return fmt.Sprintf(`,"%s":{%s,"v":{"N":"%d"}}`, name, key(c), v) }
	s, err := load(t, db, Options{}, "k,c,v,note\n1,1,1,a\n1,2,2,b\n1,3,3,c\n1,4,4,d\n",
		changeLine(1, key(1), image("OldImage", 1, 1)+image("NewImage", 1, 10))+
			changeLine(2, key(2), "")+changeLine(3, key(3), image("OldImage", 3, 3))+changeLine(4, key(5), image("NewImage", 5, 5)),
		changeLine(5, key(2), image("NewImage", 2, 20))+changeLine(6, key(5), ""))
	must(t, err)
	if s.Deleted != 3 {
		t.Errorf("got %+v", s)
	}
	for file, want := range map[string]string{
		changeLine(1, key(4)+`,"x":{"N":"1"}`, ""):                                 "no such column",
		changeLine(1, key(4)+`,"v":{"N":"1"}`, ""):                                 `the table's is "k", "c"`,
		changeLine(1, `"k":{"N":"1"}`, image("NewImage", 4, 0)):                    `an item whose key is "k",`,
		changeLine(1, key(4), image("newImage", 4, 0)):                             `"newImage" is no part of a change`,
		changeLine(1, key(4), `,"NewImage":null`):                                  "key is missing",
		changeLine(9, key(7), "") + changeLine(8, key(7), image("NewImage", 7, 0)): "oldest export first",
	} {
		_, err := load(t, db, Options{}, file)
		wantError(t, err, want)
	}
	wantRows(t, db, `1|1|10|null`, `1|2|20|null`, `1|4|4|"d"`)
}

func TestTheKeyTakesTheCaseOfItems(t *testing.T) {
	key := []engine.Column{{Name: "pk", Role: engine.PartitionKey}, {Name: "sk", Role: engine.ClusteringKey}}
	for file, want := range map[string][]string{
		`{"Item":{"PK":{"S":"a"},"Sk":{"S":"b"}}}`:        {"PK", "Sk"},
		`{"PK":{"S":"a"},"pk":{"S":"a"},"SK":{"S":"b"}}`:  {"pk", "SK", "PK"},
		`{"_pk":{"S":"a"},"PK":{"S":"a"},"SK":{"S":"b"}}`: {"PK", "SK", "_pk"},
		`{"PK":"a","SK":"b"}`:                             {"pk", "sk"},
	} {
		columns, err := Infer(t.Context(), key, files("", file), Options{})
		must(t, err)
		if got := namesOf(columns); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}

func TestASortKeyOfInstantsKeepsItsOrder(t *testing.T) {
	const file = "k,at,n\n1,2024-01-01T00:00:00Z,1\n1,2024-01-01T00:00:00.1Z,1\n1,2024-01-01T00:00:00.15Z,1\n1,2024-01-01T00:00:00.150000001Z,1\n"
	for attribute, n := range map[string]string{"at": "n int", "_sk": "n int clustering"} {
		columns := []string{"k int partition", "at instant clustering", n}
		db := newTable(t, columns...)
		_, err := load(t, db, Options{}, file)
		must(t, err)
		items, err := export(t, db, Export{Format: record.DynamoDB})
		must(t, err)
		keys := regexp.MustCompile(`"`+attribute+`":\{"S":"[^"]*`).FindAllString(items, -1)
		if len(keys) != 4 || !slices.IsSorted(keys) {
			t.Errorf("the sort keys are out of order: %q", keys)
		}
		must(t, roundTrip(t, db, columns, Export{Format: record.DynamoDB}))
	}
}

func TestJSONThatNeedsRepair(t *testing.T) {
	db := newTable(t, "k int partition", "v double", "l list<double>", "s text")
	_, err := load(t, db, Options{}, `{"k":1,"v":NaN,"l":[ -Infinity, 1 , ],"s":"NaN, ]\\",}
{"k":2,"s":{"a ,]": [NaN, "\" ,}" ,], } , "v":Infinity}`)
	must(t, err)
	wantRows(t, db, `1|NaN|[-Infinity, 1.0]|"NaN, ]\\"`, `2|Infinity|null|"{\"a ,]\":[NaN,\"\\\" ,}\"]}"`)
	for _, value := range []string{"1NaN", "NaN1", "-NaN", "NaN.5", "[,]", "[1,,]", "[1 2]"} {
		_, err := load(t, db, Options{}, `{"k":3,"v":NaN,"s":`+value+"}")
		wantError(t, err, "not JSON")
	}
	_, err = load(t, db, Options{}, `{"k":3,"s":"a\ud83d\u0041"}`)
	wantError(t, err, `column "s"`)
}
