package batch_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/spectest"
	"github.com/ringstone/ringstone/keycodec"
)

var sealedAt = row.Stamp{Time: 1002, Wall: 1000}

func checksummed(content ...[]byte) []byte {
	b := slices.Concat(content...)
	return binary.LittleEndian.AppendUint32(b, wire.Checksum(0, b))
}

func seal(b *batch.Batch, t *schema.Table) ([]byte, error) {
	return b.Seal(sealedAt, func(uint32) *schema.Table { return t })
}

func unseal(sealed []byte, t *schema.Table) error {
	return new(batch.Batch).AddSealed(sealed, func(string) (*schema.Table, error) { return t, nil })
}

func TestDocumentedSealedBatch(t *testing.T) {
	sealed, err := seal(exampleBatch(), table)
	if err != nil {
		t.Fatal(err)
	}
	spectest.Match(t, "../../../docs/format/sealed.md", sealed)
	if err := unseal(sealed, table); err != nil {
		t.Error(err)
	}
}

func TestEveryCorruptionOfASealedBatchIsFound(t *testing.T) {
	sealed, _ := seal(exampleBatch(), table)
	for i := range sealed {
		damaged := [][]byte{sealed[:i], append(bytes.Clone(sealed), byte(i))}
		for bit := range 8 {
			damaged = append(damaged, slices.Concat(sealed[:i], []byte{sealed[i] ^ 1<<bit}, sealed[i+1:]))
		}
		for _, b := range damaged {
			if err := unseal(b, table); !errors.Is(err, errs.ErrCorrupt) {
				t.Fatalf("% x: got %v, want ErrCorrupt", b, err)
			}
		}
	}
	if err := unseal(checksummed([]byte("RSEL\x02")), table); !errors.Is(err, errs.ErrVersion) {
		t.Errorf("version 2: got %v, want ErrVersion", err)
	}
}

// rich has the columns 1 to 6.
var rich, _ = schema.New(schema.Definition{ID: 1, Name: "t"}.With(
	schema.Column{Name: "k", Type: "text", Role: schema.Partition},
	schema.Column{Name: "c", Type: "text", Role: schema.Clustering},
	schema.Column{Name: "flag", Type: "boolean"},
	schema.Column{Name: "words", Type: "text"},
	schema.Column{Name: "s", Type: "blob", Role: schema.Static},
	schema.Column{Name: "tags", Type: "set<text>"},
))

var richKey, _ = rich.Codec.AppendPartition(nil, []keycodec.Value{keycodec.FromBytes(keycodec.KindText, []byte("k"))})

// A good checksum does not prove that the writer was correct, so the content is validated too.
func TestSealedBatchThatNoWriterMakesIsRefused(t *testing.T) {
	header := func(wall, lead int64, tables ...*schema.Table) []byte {
		b := wire.AppendCount(binary.AppendVarint(binary.AppendVarint([]byte("RSEL\x01"), wall), lead), len(tables))
		for _, t := range tables {
			b = t.Append(b)
		}
		return b
	}
	sound := header(1000, 2, rich)
	writeAt := func(table uint32, section row.Section, partition []byte, clustering string, body []byte) []byte {
		var b batch.Batch
		_ = b.AddRow(table, section, slices.Concat(partition, []byte(clustering)), len(partition), body, 0)
		return checksummed(sound, b.Bytes())
	}
	write := func(body []byte) []byte { return writeAt(1, row.Rows, richKey, "@c\x00", body) }
	tombstone := func(extent row.Extent, lo, hi string, time int64) []byte {
		var b batch.Batch
		keys := row.Range{Lo: slices.Concat(richKey, []byte(lo)), Hi: slices.Concat(richKey, []byte(hi))}
		_ = b.AddRangeTombstone(1, row.RangeTombstone{Range: keys, Time: time, Extent: extent, PrefixLen: len(richKey)})
		return checksummed(sound, b.Bytes())
	}
	head := func(marker, deletion bool) []byte { return row.AppendHead(nil, marker, deletion, sealedAt, sealedAt) }
	stamped := func(s row.Stamp) []byte { return write(row.AppendHead(nil, true, false, s, sealedAt)) }
	tags := func(t keycodec.Type, elements ...any) []byte {
		v, _ := t.ValueOf(append([]any{}, elements...))
		return write(row.AppendBytes(head(true, false), 6, v.Bytes()))
	}
	cells := func(cells ...row.Cell) []byte { return write((&row.Row{Cells: cells}).Append(nil, sealedAt)) }

	for i, sealed := range [][]byte{
		checksummed(header(1000, 2)), write(row.AppendWord(head(true, false), 3, 1)), write(head(false, true)),
		writeAt(1, row.Statics, richKey, "", row.AppendNull(head(false, false), 5)), stamped(row.Stamp{Time: row.Never + 1, TTL: 1e6}),
		tombstone(row.OfPartition, "", "\xff", 1002), tombstone(row.OfRange, "@", "@c\x00\xff", 5), tags("set<text>", "a", "b"),
	} {
		if err := unseal(sealed, rich); err != nil {
			t.Errorf("sound batch %d: %v", i, err)
		}
	}
	for name, sealed := range map[string][]byte{
		"no header":                       checksummed([]byte("RSEL\x01")),
		"timestamp near overflow":         checksummed(header(1000, math.MaxInt64-1000)),
		"clock near overflow":             checksummed(header(math.MaxInt64, 1000-math.MaxInt64)),
		"table twice":                     checksummed(header(1000, 2, rich, rich)),
		"table not listed":                writeAt(2, row.Rows, richKey, "@c\x00", head(true, false)),
		"write cut short":                 checksummed(sound, []byte{0x04, 1, 9}),
		"wrong token":                     writeAt(1, row.Rows, slices.Concat(richKey[:8], []byte("j\x00")), "@c\x00", head(true, false)),
		"key that is not UTF-8":           writeAt(1, row.Rows, richKey, "@\xc3\x00", head(true, false)),
		"no clustering key":               writeAt(1, row.Rows, richKey, "", head(true, false)),
		"static row with a marker":        writeAt(1, row.Statics, richKey, "", head(true, false)),
		"deleted static row":              writeAt(1, row.Statics, richKey, "", head(false, true)),
		"empty row":                       write(head(false, false)),
		"deleted and put":                 write(head(true, true)),
		"cell of a key column":            write(row.AppendNull(head(true, false), 2)),
		"cell of a static column":         write(row.AppendNull(head(true, false), 5)),
		"cell of no column":               write(row.AppendNull(head(true, false), 7)),
		"boolean 2":                       write(row.AppendWord(head(true, false), 3, 2)),
		"word for text":                   write(row.AppendWord(head(true, false), 4, 0)),
		"bytes for a boolean":             write(row.AppendBytes(head(true, false), 3, nil)),
		"text that is not UTF-8":          write(row.AppendBytes(head(true, false), 4, []byte{0xc3})),
		"set of another type":             tags("set<blob>", []byte("a")),
		"set out of order":                tags("list<text>", "b", "a"),
		"empty set":                       tags("frozen<set<text>>"),
		"expired cell":                    cells(row.Cell{Column: 3, State: row.Expired, Stamp: sealedAt}),
		"two stamps":                      cells(row.Cell{Column: 3, State: row.Live, Stamp: sealedAt}, row.Cell{Column: 4, State: row.Deleted}),
		"write after its batch":           stamped(row.Stamp{Time: 1003}),
		"write stamped never":             stamped(row.Stamp{Time: row.Never}),
		"expiry that overflows":           stamped(row.Stamp{Wall: math.MaxInt64 - 1, TTL: 1e6}),
		"negative TTL":                    stamped(row.Stamp{TTL: -1e6}),
		"TTL over 100 years":              stamped(row.Stamp{TTL: 1 << 60}),
		"range tombstone after its batch": tombstone(row.OfPartition, "", "\xff", 1003),
		"part of a partition":             tombstone(row.OfPartition, "@", "\xff", 5),
		"route of a table of none":        tombstone(row.OfRoute, "", "\xff", 5),
		"range over the static row":       tombstone(row.OfRange, "", "\xff", 5),
		"bound cut short":                 tombstone(row.OfRange, "@", "@c", 5),
		"bound with a tail":               tombstone(row.OfRange, "@", "@c\x00\x01", 5),
	} {
		if err := unseal(sealed, rich); !errors.Is(err, errs.ErrCorrupt) || !strings.Contains(err.Error(), "sealed batch: offset ") {
			t.Errorf("%s: got %v, want ErrCorrupt with its place", name, err)
		}
	}
}

func TestSealedRowOfCountlessCellsTakesLittleMemory(t *testing.T) {
	body := row.AppendBytes(row.AppendHead(nil, true, false, sealedAt, sealedAt), 4, make([]byte, 1<<20))
	var b batch.Batch
	_ = b.AddRow(1, row.Rows, slices.Concat(richKey, []byte("@c\x00")), len(richKey), append(body, bytes.Repeat(row.AppendNull(nil, 1), 4<<20)...), 0)
	sealed := checksummed(rich.Append([]byte("RSEL\x01\x00\x00\x01")), b.Bytes())
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := unseal(sealed, rich)
	runtime.ReadMemStats(&after)
	if !errors.Is(err, errs.ErrCorrupt) || after.TotalAlloc-before.TotalAlloc > 64<<20 {
		t.Errorf("got %v, after allocating %d bytes", err, after.TotalAlloc-before.TotalAlloc)
	}
}

func TestSealRefusesWhatAReplicaMight(t *testing.T) {
	static := func(size int) *batch.Batch {
		var b batch.Batch
		body := row.AppendBytes(row.AppendHead(nil, false, false, row.Pending, row.Pending), 5, make([]byte, size))
		if err := b.AddRow(1, row.Statics, richKey, len(richKey), body, row.Pending.Time); err != nil {
			t.Fatal(err)
		}
		return &b
	}
	const maxValue = batch.MaxRow - 64 - 16
	if sealed, err := seal(static(maxValue), rich); errors.Join(err, unseal(sealed, rich)) != nil {
		t.Errorf("the largest row: %v, %v", err, unseal(sealed, rich))
	}
	if _, err := seal(static(maxValue+1), rich); !errors.Is(err, errs.ErrLimit) {
		t.Errorf("a byte more: got %v, want ErrLimit", err)
	}

	// These are small as long as they share their partition's key.
	long, _ := rich.Codec.AppendPartition(nil, []keycodec.Value{keycodec.FromBytes(keycodec.KindText, bytes.Repeat([]byte("k"), 65535))})
	b := batch.Batch{Tied: true}
	for range 4096 {
		_ = b.AddRow(1, row.Rows, append(long, "@c\x00"...), len(long), row.AppendHead(nil, true, false, row.Pending, row.Pending), row.Pending.Time)
	}
	if _, err := seal(&b, rich); !errors.Is(err, errs.ErrLimit) {
		t.Errorf("%d bytes that stand for 256 MiB: got %v, want ErrLimit", len(b.Bytes()), err)
	}
	if _, err := new(batch.Batch).Seal(row.Stamp{Time: 1 << 62}, nil); !errors.Is(err, errs.ErrLimit) {
		t.Errorf("a timestamp out of range: got %v, want ErrLimit", err)
	}
}

// FuzzAddSealed gives any bytes a good checksum. What is then accepted must pass the check
// that recovery makes of the log, and be accepted once more if it is sealed again.
func FuzzAddSealed(f *testing.F) {
	var b batch.Batch
	key := slices.Concat(richKey, []byte("@c\x00"))
	put := row.Stamp{Time: 7, Wall: row.Pending.Wall, TTL: 1e6}
	tags, _ := keycodec.Type("set<text>").ValueOf([]string{"a", "b"})
	for _, add := range []func() error{
		func() error {
			body := row.AppendNull(row.AppendWord(row.AppendHead(nil, true, false, put, row.Pending), 3, 1), 1)
			return b.AddRow(1, row.Rows, key, len(richKey), row.AppendBytes(body, 2, tags.Bytes()), put.Time)
		},
		func() error {
			return b.AddRangeTombstone(1, row.RangeTombstone{Range: row.Under(key), Time: row.Pending.Time, Wall: row.Pending.Wall, PrefixLen: len(richKey)})
		},
		func() error {
			body := row.AppendBytes(row.AppendHead(nil, false, false, row.Pending, row.Pending), 5, []byte("s"))
			return b.AddRow(1, row.Statics, richKey, len(richKey), body, row.Pending.Time)
		},
	} {
		added := add()
		sealed, err := seal(&b, rich)
		if err := errors.Join(added, err, unseal(sealed, rich)); err != nil {
			f.Fatal(err)
		}
		f.Add(sealed[:len(sealed)-4])
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		var b batch.Batch
		if b.AddSealed(checksummed(content), func(string) (*schema.Table, error) { return rich, nil }) != nil {
			return
		}
		byID := func(uint32) *schema.Table { return rich }
		if !new(batch.Checker).Check(&batch.Header{}, b.Bytes(), byID) {
			t.Fatalf("recovery would refuse % x", b.Bytes())
		}
		again, err := b.Seal(row.Stamp{Time: 1 << 61}, byID)
		if err := errors.Join(err, unseal(again, rich)); err != nil {
			t.Fatal(err)
		}
	})
}
