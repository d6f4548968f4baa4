package batch_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/spectest"
	"github.com/ringstone/ringstone/keycodec"
)

// tableKeyedBy returns a table whose partition key has the given type, and whose clustering key is an int.
func tableKeyedBy(partition keycodec.Type) *schema.Table {
	t, _ := schema.New(schema.Definition{ID: 1, Name: "t"}.With(
		schema.Column{Name: "k", Type: partition, Role: schema.Partition},
		schema.Column{Name: "c", Type: "int", Role: schema.Clustering},
		schema.Column{Name: "v", Type: "double"},
	))
	return t
}

// addPut adds a put to table 1, unless its key is invalid.
func addPut(b *batch.Batch, t *schema.Table, k keycodec.Value, c int, body []byte) {
	partition, err := t.Codec.AppendPartition(nil, []keycodec.Value{k})
	key, _ := t.Codec.AppendClustering(partition, 0, []keycodec.Value{keycodec.FromWord(keycodec.KindInt, uint64(c))})
	if err == nil {
		_ = b.AddRow(1, row.Rows, key, len(partition), body, row.Pending.Time)
	}
}

func text(s string) keycodec.Value { return keycodec.FromBytes(keycodec.KindText, []byte(s)) }

func doubleBody(f float64) []byte {
	return row.AppendWord(row.AppendHead(nil, true, false, row.Pending, row.Pending), 3, math.Float64bits(f))
}

// unpacked returns the operations that recovery finds in a record of packed ones.
func unpacked(packed []byte, t *schema.Table) ([]byte, bool) {
	h := batch.Header{Seq: 1, Packed: true}
	_, ops, ok := new(batch.Checker).Next(append(h.Append(nil), packed...), func(uint32) *schema.Table { return t })
	return ops, ok
}

func TestDocumentedPackedRows(t *testing.T) {
	page, err := os.ReadFile("../../../docs/format/log.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Packed operations")
	documented := spectest.FirstBlock(t, "log.md", section)
	table := tableKeyedBy(keycodec.Text)
	var b batch.Batch
	addPut(&b, table, text("d-1"), 7, doubleBody(21.5))
	addPut(&b, table, text("d-2"), 8, doubleBody(21.9))
	if ops, ok := unpacked(documented, table); !ok || !bytes.Equal(ops, b.Bytes()) {
		t.Errorf("the example unpacks to % x, %v; want % x", ops, ok, b.Bytes())
	}
	addPut(&b, table, text("d-3"), 8, doubleBody(1))
	addPut(&b, table, text("d-4"), 8, doubleBody(1))
	if packed := b.Packed(); !bytes.HasPrefix(packed, documented) {
		t.Errorf("packed % x\nwant it to begin % x", packed, documented)
	}
}

func TestPackedReadingsTakeAThird(t *testing.T) {
	table := tableKeyedBy(keycodec.Text)
	var b batch.Batch
	for i := range 100 {
		addPut(&b, table, text(fmt.Sprintf("dev-%05d", i)), 1000+7*i, doubleBody(float64(150+i)/10))
	}
	if packed := len(b.Packed()); packed == 0 || 3*packed > len(b.Bytes()) {
		t.Errorf("%d bytes are packed in %d", len(b.Bytes()), packed)
	}
}

func TestUnpackingGivesTheSameBytes(t *testing.T) {
	table := tableKeyedBy(keycodec.Text)
	doubles := rapid.OneOf(
		rapid.Float64(),
		rapid.SampledFrom([]float64{0, math.Copysign(0, -1), math.NaN(), math.Inf(1), 1 << 40, -(1 << 40), 1e-6, 1e-7}),
		rapid.Map(rapid.IntRange(-99999, 99999), func(n int) float64 { return float64(n) / 100 }),
	)
	texts := rapid.OneOf(rapid.SliceOfN(rapid.Byte(), 0, 200), rapid.SliceOfN(rapid.ByteMax(1), 0, 3))
	rapid.Check(t, func(t *rapid.T) {
		var b batch.Batch
		for range rapid.IntRange(4, 30).Draw(t, "rows") {
			stamp := row.Pending
			stamp.TTL = rapid.SampledFrom([]int64{0, 0, 0, 1e6}).Draw(t, "ttl")
			body := row.AppendHead(nil, true, false, stamp, row.Pending)
			step := rapid.SampledFrom([]uint32{1, 1, 1, 1, 9}).Draw(t, "step")
			body = row.AppendWord(body, step, math.Float64bits(doubles.Draw(t, "double")))
			switch rapid.IntRange(0, 9).Draw(t, "more") {
			case 0:
			case 1:
				body = row.AppendNull(body, 1)
			default:
				body = row.AppendBytes(body, 1, texts.Draw(t, "bytes"))
			}
			name := strings.Repeat("x", rapid.IntRange(1, 40).Draw(t, "shared")) + rapid.StringN(0, 20, -1).Draw(t, "name")
			addPut(&b, table, text(name), rapid.IntRange(0, 300).Draw(t, "c"), body)
		}
		if ops, ok := unpacked(b.Packed(), table); !ok || !bytes.Equal(ops, b.Bytes()) {
			t.Fatalf("unpacked % x, %v\nwant     % x", ops, ok, b.Bytes())
		}
	})
}

// A packed record has no tokens, so every key must come back with the one that it was written with.
func TestUnpackingFindsTheTokenOfEveryKindOfKey(t *testing.T) {
	vectors, err := os.ReadFile("../../../keycodec/testdata/order.json")
	if err != nil {
		t.Fatal(err)
	}
	var byType map[keycodec.Type][][]json.RawMessage
	if err := json.Unmarshal(vectors, &byType); err != nil {
		t.Fatal(err)
	}
	odd := map[keycodec.Type][]keycodec.Value{
		keycodec.Double: {keycodec.FromWord(keycodec.KindDouble, 0xFFF0_0000_0000_0123)}, // a NaN of its own
		keycodec.Float:  {keycodec.FromWord(keycodec.KindFloat, 0xFF80_0123)},
	}
	for typ, groups := range byType {
		keys := odd[typ]
		for _, group := range groups {
			for _, literal := range group {
				spelled := string(literal)
				_ = json.Unmarshal(literal, &spelled) // a number stays as it is
				if v, err := typ.Parse(spelled); err == nil {
					keys = append(keys, v)
				}
			}
		}
		table := tableKeyedBy(typ)
		var b batch.Batch
		for i := range 3 * len(keys) {
			addPut(&b, table, keys[i%len(keys)], i, doubleBody(1))
		}
		if ops, ok := unpacked(b.Packed(), table); !ok || b.Rows() < 4 || !bytes.Equal(ops, b.Bytes()) {
			t.Errorf("%s: %d rows do not come back as they were", typ, b.Rows())
		}
	}
}

func FuzzUnpack(f *testing.F) {
	table := tableKeyedBy(keycodec.Text)
	var b batch.Batch
	for i := range 5 {
		addPut(&b, table, text(fmt.Sprint("d", i)), i, doubleBody(float64(i)/3))
	}
	f.Add(b.Packed())
	f.Add(b.Packed()[:20])
	f.Fuzz(func(t *testing.T, packed []byte) {
		ops, ok := unpacked(packed, table)
		var keys schema.KeyChecker
		for op := batch.NewReader(ops, row.Pending); ok && op.Next(); {
			if !keys.IsPartition(table, op.Partition) {
				t.Errorf("accepted the partition % x", op.Partition)
			}
		}
	})
}
