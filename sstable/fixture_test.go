package sstable_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/sstable"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The ids of the columns outside the key.
const temp, note, label = 4, 5, 6

var table, _ = schema.New(schema.Definition{ID: 1, Name: "t"}.With(
	schema.Column{Name: "route", Type: "int", Role: schema.Partition, Routing: true},
	schema.Column{Name: "name", Type: "text", Role: schema.Partition},
	schema.Column{Name: "at", Type: "text", Role: schema.Clustering},
	schema.Column{Name: "temp", Type: "double"},
	schema.Column{Name: "note", Type: "blob"},
	schema.Column{Name: "label", Type: "blob", Role: schema.Static},
))

func partitionKey(route int, name string) []byte {
	key, err := table.Codec.AppendPartition(nil, []keycodec.Value{
		keycodec.FromWord(keycodec.KindInt, uint64(route)), keycodec.FromBytes(keycodec.KindText, []byte(name)),
	})
	if err != nil {
		panic(err)
	}
	return key
}

type entry struct {
	key   []byte
	split int
	row   row.Row
}

func newEntry(partition []byte, clustering string, r row.Row) entry {
	if clustering != "" {
		clustering = "\x40" + clustering + "\x00"
	}
	return entry{key: slices.Concat(partition, []byte(clustering)), split: len(partition), row: r}
}

func (e *entry) point(section row.Section) *row.Point {
	p := &row.Point{Section: section, Layout: table.Layouts[section]}
	p.SetKey(e.key, e.split)
	return p
}

func marked(s row.Stamp) row.Row { return row.Row{Marker: row.Cell{State: row.Live, Stamp: s}} }

// describe prints the fields of a row that mean something.
func describe(r *row.Row) string {
	var b strings.Builder
	for c := range r.All {
		fmt.Fprintf(&b, "[%d %d @%d until %d: %x %x]", c.Column, c.State, c.Time, c.DeadAt(), c.Word, row.Hash(0, c.Bytes))
	}
	return b.String()
}

type content struct {
	rows            [row.Sections][]entry
	rangeTombstones []row.RangeTombstone
	rowFilter       bool
}

func (c *content) sort() {
	for _, rows := range c.rows {
		slices.SortFunc(rows, func(a, b entry) int { return bytes.Compare(a.key, b.key) })
	}
	slices.SortFunc(c.rangeTombstones, func(a, b row.RangeTombstone) int { return bytes.Compare(a.Lo, b.Lo) })
}

// shape says what content to draw.
type shape struct{ partitions, maxRows, keyPadding, largeValue int }

func (s shape) drawRow(r *rand.Rand, columns ...uint32) (w row.Row) {
	stamp := row.Stamp{Time: 1000 + r.Int64N(50), Wall: 2000, TTL: r.Int64N(5) / 4 * 77}
	if r.IntN(12) == 0 {
		return row.Row{Deletion: row.Cell{State: row.Deleted, Stamp: stamp}}
	}
	if r.IntN(8) > 0 {
		w = marked(stamp)
	}
	for _, id := range columns {
		c := row.Cell{Column: id, State: row.Live, Stamp: stamp}
		if r.IntN(10) == 0 {
			c.Time += 100
		}
		switch {
		case r.IntN(8) == 0:
			c.State = row.Deleted
		case id == temp:
			c.Word = math.Float64bits(float64(r.IntN(900)) / 10)
		case r.IntN(6) == 0 && s.largeValue > 0:
			c.IsBytes = true
			c.Bytes = bytes.Repeat([]byte{byte(r.Int())}, 1+r.IntN(s.largeValue))
		default:
			c.IsBytes = true
			c.Bytes = fmt.Appendf(nil, "the reading of sensor %d was taken", r.IntN(5000))
		}
		w.Cells = append(w.Cells, c)
	}
	return w
}

func (s shape) draw(r *rand.Rand) *content {
	c := &content{rowFilter: r.IntN(2) == 0}
	padding := strings.Repeat("k", s.keyPadding)
	for p := range s.partitions {
		partition := partitionKey(p/3, fmt.Sprint(padding, p))
		tombstone := row.RangeTombstone{Range: row.Under(partition), Time: 900 + int64(p), Wall: 1500, Extent: row.OfPartition, PrefixLen: len(partition)}
		whole := r.IntN(6) == 0
		rows := r.IntN(4)
		if whole {
			c.rangeTombstones = append(c.rangeTombstones, tombstone)
		}
		if r.IntN(3) == 0 {
			c.rows[row.Statics] = append(c.rows[row.Statics], newEntry(partition, "", s.drawRow(r, label)))
		}
		if p%7 == 0 {
			rows = 1 + s.maxRows/2 + r.IntN(s.maxRows/2)
		}
		for i := range rows {
			e := newEntry(partition, fmt.Sprintf("%s%06d", padding, 3*i), s.drawRow(r, temp, note))
			c.rows[row.Rows] = append(c.rows[row.Rows], e)
			if !whole && r.IntN(5) == 0 {
				tombstone.Range = row.Under(e.key)
				tombstone.Extent = row.OfRange
				c.rangeTombstones = append(c.rangeTombstones, tombstone)
			}
		}
	}
	c.sort()
	return c
}

// disk is a directory in memory, with a writer and a file cache.
type disk struct {
	t         testing.TB
	fs        env.FS
	writer    *sstable.Writer
	fileCache *sstable.FileCache
}

func newDisk(t testing.TB, fs env.FS, o sstable.Options, openFiles int) *disk {
	return newDiskWithBudget(t, fs, o, openFiles, memory.NewBudget(4<<20))
}

func newDiskWithBudget(t testing.TB, fs env.FS, o sstable.Options, openFiles int, budget *memory.Budget) *disk {
	must(t, fs.MkdirAll("d"))
	e := env.New(fs, nil)
	writer, err := sstable.NewWriter(e, o)
	must(t, err)
	fileCache, err := sstable.NewFileCache(e, budget, openFiles)
	must(t, err)
	t.Cleanup(budget.Close)
	t.Cleanup(fileCache.Close)
	return &disk{t: t, fs: fs, writer: writer, fileCache: fileCache}
}

func simpleDisk(t testing.TB, blockSize int) *disk {
	return newDisk(t, env.Memory(), sstable.Options{BlockSize: blockSize}, 4)
}

func (d *disk) add(c *content) {
	var batch row.ColumnBatch
	var w row.Row
	for section, rows := range c.rows {
		for chunk := range slices.Chunk(rows, 37) {
			batch.Reset(table.Layouts[section])
			for _, e := range chunk {
				w.Set(&e.row)
				batch.SetRow(batch.AddKey(e.key[:e.split], e.key[e.split:]), &w)
			}
			d.writer.AddRows(row.Section(section), &batch, 0, batch.Len)
		}
	}
	for _, tombstone := range c.rangeTombstones {
		d.writer.AddRangeTombstone(tombstone, 10)
	}
}

func (d *disk) write(path string, c *content) *sstable.Reader {
	must(d.t, d.writer.Begin(path, table, c.rowFilter))
	d.add(c)
	must(d.t, d.writer.Finish(5))
	r, err := d.fileCache.Open(path)
	must(d.t, err)
	return r
}

func (d *disk) load(r *sstable.Reader) []byte {
	file, err := d.fs.Open(r.Path)
	must(d.t, err)
	b := make([]byte, r.Size)
	_, err = file.ReadAt(b, 0)
	must(d.t, errors.Join(err, file.Close()))
	return b
}

func (d *disk) store(path string, b []byte) (*sstable.Reader, error) {
	file, err := d.fs.Create(path)
	must(d.t, err)
	_, err = file.WriteAt(b, 0)
	must(d.t, errors.Join(err, file.Close()))
	return d.fileCache.Open(path)
}
