package dynamodb

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// order is a row to Ringstone and an item to the SDK, so each is the other's check.
type order struct {
	Shop    string                `ringstone:"shop,partition" dynamodbav:"shop"`
	Region  int16                 `ringstone:"region,partition" dynamodbav:"region"`
	At      time.Time             `ringstone:"at,clustering,desc" dynamodbav:"at"`
	Total   attributevalue.Number `ringstone:"total,type=decimal" dynamodbav:"total"`
	Serial  uint64                `ringstone:"serial" dynamodbav:"serial"`
	Weight  float64               `ringstone:"weight" dynamodbav:"weight"`
	Share   float32               `ringstone:"share" dynamodbav:"share"`
	Paid    bool                  `ringstone:"paid" dynamodbav:"paid"`
	Note    *string               `ringstone:"note" dynamodbav:"note"`
	Receipt []byte                `ringstone:"receipt" dynamodbav:"receipt"`
	Tags    []string              `ringstone:"tags,type=set<text>" dynamodbav:"tags,stringset"`
	Sizes   []int64               `ringstone:"sizes,type=set<bigint>" dynamodbav:"sizes,numberset"`
	Hashes  [][]byte              `ringstone:"hashes,type=set<blob>" dynamodbav:"hashes,binaryset"`
	Steps   []string              `ringstone:"steps" dynamodbav:"steps"`
	Parts   map[string][]int32    `ringstone:"parts" dynamodbav:"parts"`
}

// orders are of one partition, in its order.
var orders = []order{
	{
		Shop: `a#b\`, Region: -7, At: time.Date(2024, 1, 31, 14, 5, 0, 1, time.UTC), Total: "12345678901234567890.123456789012345670",
		Serial: math.MaxUint64, Weight: 1.5e-120, Share: 0.1, Paid: true, Note: new("=\"é\"\n\x00😀"), Receipt: []byte{0, 0xff, 0xfe},
		Tags: []string{"", "a", "b"}, Sizes: []int64{math.MinInt64, 0}, Hashes: [][]byte{{1}, {2, 3}}, Steps: []string{"b", "a", "b"},
		Parts: map[string][]int32{"bolts": {4, 2}, "nuts": {1}},
	},
	{Shop: `a#b\`, Region: -7, At: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), Total: "0", Note: new(""), Receipt: []byte{1}},
	{Shop: `a#b\`, Region: -7, At: time.Time{}, Total: "-0.5", Weight: -1e125, Receipt: []byte{2}},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) (*engine.DB, *engine.Table[order]) {
	db, err := engine.Open("memory", &engine.Options{InMemory: true})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	table, err := engine.OpenTable[order](db, "orders", nil)
	must(t, err)
	return db, table
}

func TestTheSDKReadsAnExport(t *testing.T) {
	db, table := open(t)
	for _, o := range orders {
		must(t, table.Put(t.Context(), o))
	}
	var file bytes.Buffer
	_, _, err := transfer.Export{Format: record.DynamoDB}.Run(t.Context(), db, "orders", &file)
	must(t, err)

	var items []map[string]types.AttributeValue
	for line := range bytes.Lines(file.Bytes()) {
		var wrapper struct{ Item json.RawMessage }
		must(t, json.Unmarshal(line, &wrapper))
		item, err := attributevalue.UnmarshalMapJSON(wrapper.Item)
		must(t, err)
		items = append(items, item)
	}
	var got []order
	must(t, attributevalue.UnmarshalListOfMaps(items, &got))
	if !reflect.DeepEqual(got, orders) {
		t.Fatalf("got\n%+v\nwant\n%+v\nfrom\n%s", got, orders, &file)
	}

	// A struct does not tell a set from a list, so compare the types with the SDK's own.
	want, err := attributevalue.MarshalMap(orders[0])
	must(t, err)
	for name, value := range want {
		if reflect.TypeOf(items[0][name]) != reflect.TypeOf(value) {
			t.Errorf("%s is a %T, and the SDK makes it a %T", name, items[0][name], value)
		}
	}
	if key := items[0]["_pk"]; !reflect.DeepEqual(key, &types.AttributeValueMemberS{Value: `#a\#b\\#-7`}) {
		t.Errorf("the joined partition key is %+v", key)
	}
}

func TestAnImportReadsWhatTheSDKWrites(t *testing.T) {
	var file strings.Builder
	for _, o := range orders {
		item, err := attributevalue.MarshalMap(o)
		must(t, err)
		text, err := attributevalue.MarshalMapJSON(item)
		must(t, err)
		file.WriteString(`{"Item":` + string(text) + "}\n")
	}
	db, table := open(t)
	_, err := transfer.Import{Memory: 4 << 20}.Run(t.Context(), db, "orders", func(use func(transfer.Input) error) error {
		return use(transfer.Input{Name: "items", Data: strings.NewReader(file.String())})
	})
	must(t, err)
	got, err := table.Scan().All(t.Context())
	must(t, err)
	if !reflect.DeepEqual(got, orders) {
		t.Errorf("got\n%+v\nwant\n%+v\nfrom\n%s", got, orders, &file)
	}
}
