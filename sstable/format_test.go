package sstable_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/internal/testing/spectest"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/sstable"
)

func TestDocumentedFile(t *testing.T) {
	def, err := schema.New(schema.Definition{ID: 1, Name: "t"}.With(schema.Column{Name: "k", Type: "int", Role: schema.Partition}))
	must(t, err)
	key, err := def.Codec.AppendPartition(nil, []keycodec.Value{keycodec.FromWord(keycodec.KindInt, 1)})
	must(t, err)
	d := simpleDisk(t, 4096)
	batch := new(row.ColumnBatch)
	batch.Reset(def.Layouts[row.Rows])
	batch.SetRow(batch.AddKey(key, nil), new(marked(row.Stamp{Time: 50, Wall: 50})))
	must(t, d.writer.Begin("d/f", def, false))
	d.writer.AddRows(row.Rows, batch, 0, 1)
	must(t, d.writer.Finish(60))
	r, err := d.fileCache.Open("d/f")
	must(t, err)
	spectest.Match(t, "../docs/format/sstable.md", d.load(r))
}

func TestLaterFormatsAreRefusedByName(t *testing.T) {
	d := simpleDisk(t, 4096)
	sound := d.load(d.write("d/f", onePartition(3, 8)))
	for at, want := range map[int]string{16: "unknown features 0x2", 20: "format 2"} {
		b := bytes.Clone(sound)
		footer := b[len(b)-36:]
		footer[at] = 2
		if _, err := d.store("d/flipped", b); !errors.Is(err, errs.ErrCorrupt) {
			t.Errorf("%s under a bad checksum: got %v, want ErrCorrupt", want, err)
		}
		binary.LittleEndian.PutUint32(footer[24:], wire.Checksum(0, footer[:24]))
		_, err := d.store("d/later", b)
		if !errors.Is(err, errs.ErrVersion) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "d/later") {
			t.Errorf("got %v, want ErrVersion with the file and %q", err, want)
		}
	}
}

func TestCursorIsReusableAfterCorruption(t *testing.T) {
	d := simpleDisk(t, 64)
	sound := d.write("d/sound", onePartition(300, 8))
	b := d.load(d.write("d/small", onePartition(1, 0)))
	size, n := binary.Uvarint(b[1:])
	end := 1 + n + int(size)
	b[1+n] = 0 // the first block's head has no bytes
	binary.LittleEndian.PutUint32(b[end:], wire.Checksum(0, b[:end]))
	bad, err := d.store("d/bad", b)
	must(t, err)
	var c sstable.Cursor
	if _, err := countRows(&c, bad, row.Everything); !errors.Is(err, errs.ErrCorrupt) {
		t.Fatalf("got %v, want ErrCorrupt", err)
	}
	// This scan ends without opening a block.
	beyond := row.Range{Lo: []byte{0xFF, 0xFF}, Hi: row.Everything.Hi}
	if n, err := countRows(&c, sound, beyond); n != 0 || err != nil {
		t.Errorf("the sound file then gives %d rows, %v", n, err)
	}
}

func TestParseName(t *testing.T) {
	for name, want := range map[string]bool{"000007.sst": true, "1234567.sst": true, "7.sst": false, "000007.sst.bak": false, "000007.log": false} {
		if _, ok := sstable.ParseName(name); ok != want {
			t.Errorf("%s: got %v", name, ok)
		}
	}
}

// A compaction copies whatever keys a block with a good checksum holds.
func TestWriterTakesAnEmptyPartitionKey(t *testing.T) {
	c := onePartition(3, 8)
	c.rows[row.Rows] = append([]entry{newEntry(nil, "", marked(row.Stamp{}))}, c.rows[row.Rows]...)
	if n, err := countRows(new(sstable.Cursor), simpleDisk(t, 64).write("d/f", c), row.Everything); n != 4 || err != nil {
		t.Errorf("got %d rows, %v; want 4", n, err)
	}
}

// A scan would return such a row, but no point read could find it.
func TestPageMapReportsInvalidClusteringKey(t *testing.T) {
	d := simpleDisk(t, 4096)
	d.write("d/f", &content{rows: [row.Sections][]entry{{newEntry(partitionKey(1, "p"), "not UTF-8 \xc0", marked(row.Stamp{}))}}})
	s, err := d.fileCache.MapPages("d/f")
	must(t, err)
	found, err := s.Read(s.Table, silent{})
	if err != nil || len(found.Corruptions) != 1 || found.Corruptions[0].Cause != "key does not fit the schema" {
		t.Errorf("got %+v, %v", found.Corruptions, err)
	}
}

// silent is a Visitor that does nothing.
type silent struct{}

func (silent) Block(*sstable.Page, int)                        {}
func (silent) Column(uint32, block.Encoding, int)              {}
func (silent) Rows(row.Section, *row.ColumnBatch, int64) error { return nil }
func (silent) RangeTombstone(row.RangeTombstone) error         { return nil }
