package parcel_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/format/parcel"
	"github.com/ringstone/ringstone/keycodec"
)

var ctx = context.Background()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// The ids of table's columns outside its key.
const number, words, static, list = 4, 5, 6, 7

var table = must(schema.New(schema.Definition{Name: "t", Grace: schema.AutomaticGrace}.With(
	schema.Column{Name: "a", Type: keycodec.Text, Role: schema.Partition, Routing: true},
	schema.Column{Name: "b", Type: keycodec.Tinyint, Role: schema.Partition},
	schema.Column{Name: "c", Type: keycodec.Text, Role: schema.Clustering},
	schema.Column{Name: "number", Type: keycodec.Tinyint},
	schema.Column{Name: "words", Type: keycodec.Text},
	schema.Column{Name: "static", Type: keycodec.Int, Role: schema.Static},
	schema.Column{Name: "list", Type: "list<int>"},
)))

func text(s string) keycodec.Value { return keycodec.FromBytes(keycodec.KindText, []byte(s)) }

func route(a string) []byte {
	return must(table.Codec.Route().AppendPartition(nil, []keycodec.Value{text(a)}))
}

// partition returns a key of the route "a".
func partition(b uint64) []byte {
	return must(table.Codec.AppendPartition(nil, []keycodec.Value{text("a"), keycodec.FromWord(keycodec.KindTinyint, b)}))
}

func clustering(c string) []byte {
	return must(table.Codec.AppendClustering(nil, 0, []keycodec.Value{text(c)}))
}

type entry struct {
	partition, clustering []byte
	row.Row
}

var stamp = row.Stamp{Time: 100, Wall: 100}

func put(b uint64, c string, cells ...row.Cell) entry {
	return entry{partition(b), clustering(c), row.Row{Marker: row.Cell{State: row.Live, Stamp: stamp}, Cells: cells}}
}

func word(column uint32, w uint64) row.Cell {
	return row.Cell{Stamp: stamp, Column: column, State: row.Live, Word: w}
}

func blob(column uint32, s string) row.Cell {
	return row.Cell{Stamp: stamp, Column: column, State: row.Live, IsBytes: true, Bytes: []byte(s)}
}

func batchOf(layout *row.Layout, entries []entry) *row.ColumnBatch {
	batch := new(row.ColumnBatch)
	batch.Reset(layout)
	for _, e := range entries {
		e.Cells = slices.Clone(e.Cells)
		batch.SetRow(batch.AddKey(e.partition, e.clustering), &e.Row)
	}
	return batch
}

// A part is something that a test has a Writer write. A Writer checks nothing.
type part func(*parcel.Writer) error

func rows(section row.Section, entries ...entry) part {
	return func(w *parcel.Writer) error {
		return w.AddRows(section, batchOf(table.Layouts[section], entries), 0, len(entries))
	}
}

func stored(layout *row.Layout, entries ...entry) part {
	var b block.Builder
	b.Reset(layout)
	batch := batchOf(layout, entries)
	for i, e := range entries {
		if i == 0 || !bytes.Equal(e.partition, entries[i-1].partition) {
			b.StartPartition(e.partition)
		}
		if block.RegularEnd(batch, i, i+1, block.MinSpilledValue) > i {
			b.Add(batch, i, i+1)
		} else {
			b.AddIrregular(batch, i, nil)
		}
	}
	return func(w *parcel.Writer) error { return w.AddBlock(b.Encode(nil, 0, b.Len())) }
}

func sortedRun(symbols ...block.Symbols) part {
	return func(w *parcel.Writer) error { return w.BeginRun(symbols) }
}

func rangeTombstone(extent row.Extent, owner []byte, lo, hi string) part {
	keys := row.Range{Lo: slices.Concat(owner, []byte(lo)), Hi: slices.Concat(owner, []byte(hi))}
	return func(w *parcel.Writer) error {
		return w.AddRangeTombstone(row.RangeTombstone{Range: keys, Time: 50, Wall: 50, Extent: extent, PrefixLen: len(owner)})
	}
}

func build(t testing.TB, area parcel.Area, parts ...part) []byte {
	t.Helper()
	var b bytes.Buffer
	w := must(parcel.NewWriter(&b, &parcel.Label{Area: area, Now: 200, Tables: []parcel.Table{{Schema: table}}}))
	for _, p := range parts {
		if err := p(w); err != nil {
			t.Fatal(err)
		}
	}
	must(w.Finish(&parcel.Digest{}))
	return b.Bytes()
}

// sample returns a good parcel with every kind of frame.
func sample(t testing.TB) []byte {
	layout := table.Layouts[row.Rows]
	expiring := word(number, 3)
	null := row.Cell{Stamp: row.Stamp{Time: 90, Wall: 90}, Column: words, State: row.Deleted}
	expiring.TTL = 5e6
	deleted := entry{partition(3), clustering("z"), row.Row{Deletion: row.Cell{State: row.Deleted, Stamp: stamp}}}
	return build(t, parcel.Area{},
		sortedRun(make(block.Symbols, 16)),
		rows(row.Rows, put(1, "a"), put(2, "a", word(number, 1))),
		stored(layout, put(2, "b", blob(words, "one")), put(2, "c, a long one", blob(words, "two"))),
		stored(layout, put(2, "d", expiring, null)),
		stored(layout, put(3, "a"), deleted, put(4, "a", word(number, 4)), put(5, "")),
		sortedRun(),
		rows(row.Rows, put(1, "a", word(number, 9)), put(9, "é")),
		rows(row.Statics, entry{partition(1), nil, row.Row{Cells: []row.Cell{word(static, 7)}}}),
		rangeTombstone(row.OfRoute, route("a"), "", "\x40"),
		rangeTombstone(row.OfPartition, partition(1), "", "\xff"),
		rangeTombstone(row.OfRange, partition(2), "\x40b", "\xff"),
	)
}

// resealed returns b with its checksums made good, as far as its lengths lead.
func resealed(b []byte) []byte {
	b = bytes.Clone(b)
	var sum uint32
	at := 0
	seal := func(n uint64) bool {
		if n+4 > uint64(len(b)-at) {
			return false
		}
		sum = wire.Checksum(sum, b[at:at+int(n)])
		at += int(n) + 4
		binary.LittleEndian.PutUint32(b[at-4:], sum)
		return true
	}
	for ok := seal(12); ok; {
		ok = seal(5) && seal(uint64(binary.LittleEndian.Uint32(b[at-8:])))
	}
	return b
}
