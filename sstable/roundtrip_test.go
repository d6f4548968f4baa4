package sstable_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

func TestRoundTrip(t *testing.T) {
	for _, test := range []struct {
		name      string
		blockSize int
		shape     shape
	}{
		{"one row to a block", 1, shape{partitions: 20, maxRows: 40}},
		{"small partitions", 128, shape{partitions: 400, maxRows: 2}},
		{"deep row indexes", 48, shape{partitions: 9, maxRows: 1500}},
		{"usual blocks", 4096, shape{partitions: 30, maxRows: 1200}},
		{"long keys", 256, shape{partitions: 8, maxRows: 6, keyPadding: 65000}},
		{"large values", 256, shape{partitions: 10, maxRows: 20, largeValue: 300 << 10}},
	} {
		for codec := range sstable.Zstd + 1 {
			if codec != sstable.Uncompressed && test.blockSize < 256 {
				continue // such small blocks do not compress
			}
			t.Run(fmt.Sprintf("%s, codec %d", test.name, codec), func(t *testing.T) {
				d := newDisk(t, env.Memory(), sstable.Options{BlockSize: test.blockSize, Codec: codec}, 4)
				// The second file shows that a Writer and a Cursor can be used again.
				var cursor sstable.Cursor
				for seed := range uint64(2) {
					t.Log("seed", seed, codec)
					random := rand.New(rand.NewPCG(seed, uint64(codec)))
					c := test.shape.draw(random)
					r := d.write(fmt.Sprint("d/", seed), c)
					for section := range row.Sections {
						checkFinds(t, r, section, c.rows[section])
						for i := range 24 {
							checkScan(t, random, &cursor, r, c.drawScan(random, section, i), c.rows[section], i >= 12)
						}
					}
					checkRangeTombstones(t, random, r, c)
				}
			})
		}
	}
}

// drawBound returns a bound at, beside or between the file's keys.
func (c *content) drawBound(r *rand.Rand) []byte {
	e := c.rows[row.Rows][r.IntN(len(c.rows[row.Rows]))]
	return [][]byte{e.key, row.AppendNext(nil, e.key), e.key[:e.split], row.AppendAfter(nil, e.key[:e.split]), e.key[:r.IntN(len(e.key))]}[r.IntN(5)]
}

func (c *content) drawScan(r *rand.Rand, section row.Section, i int) *row.Scan {
	s := &row.Scan{Range: row.Everything, Section: section, Layout: table.Layouts[section], Reverse: i&1 != 0, Bulk: i&2 != 0}
	if i < 4 {
		return s
	}
	s.Lo = c.drawBound(r)
	s.Hi = c.drawBound(r)
	if s.Empty() {
		s.Lo, s.Hi = s.Hi, s.Lo
	}
	e := c.rows[row.Rows][r.IntN(len(c.rows[row.Rows]))]
	switch r.IntN(3) {
	case 0:
		s.Partition = e.key[:e.split]
		s.Range = s.Intersect(row.Under(s.Partition))
	case 1:
		s.Route = table.RouteOf(e.key)
		s.Range = row.Under(s.Route)
	}
	return s
}

func checkScan(t *testing.T, random *rand.Rand, c *sstable.Cursor, r *sstable.Reader, s *row.Scan, all []entry, skips bool) {
	want := slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !s.Contains(e.key) })
	if s.Reverse {
		slices.Reverse(want)
	}
	c.Open(r, s, row.Everything)
	defer c.Close()
	var batch row.ColumnBatch
	for bound, more := c.Bound(); more; bound, more = c.Bound() {
		if len(want) > 0 && bytes.Compare(want[0].key, bound) >= 0 == s.Reverse {
			t.Fatalf("the bound %.40x has passed %.40x", bound, want[0].key)
		}
		if skips && len(want) > 0 && random.IntN(3) == 0 {
			want = want[random.IntN(1+len(want)/4):]
			to := want[0].key
			if s.Reverse {
				to = row.AppendNext(nil, to)
			}
			if c.Skip(to, r.Stats.MaxTime-1) || !c.Skip(to, r.Stats.MaxTime) {
				t.Fatal("Skip must move just when no timestamp is newer")
			}
		}
		limit := 1 + random.IntN(60)
		must(t, c.Fill(&batch, limit))
		if batch.Len > min(limit, len(want)) {
			t.Fatalf("a batch of %d rows, with a limit of %d and %d to come", batch.Len, limit, len(want))
		}
		for i := range batch.Len {
			checkRow(t, &batch, i, &want[i])
		}
		want = want[batch.Len:]
	}
	if len(want) > 0 {
		t.Fatalf("reverse %v: %d rows are missing, from %.40x", s.Reverse, len(want), want[0].key)
	}
}

func checkRow(t *testing.T, batch *row.ColumnBatch, i int, want *entry) {
	got := describe(batch.Row(i))
	if !bytes.Equal(batch.Key(i), want.key) || len(batch.Partition(i)) != want.split || got != describe(&want.row) {
		t.Fatalf("got  %.40x %s\nwant %.40x %s", batch.Key(i), got, want.key, describe(&want.row))
	}
}

func checkFinds(t *testing.T, r *sstable.Reader, section row.Section, all []entry) {
	var f sstable.Finder
	defer f.Release()
	var batch row.ColumnBatch
	for _, e := range all {
		may, err := r.MayContainRow(e.point(section))
		must(t, err)
		found, err := f.Find(r, e.point(section), &batch)
		must(t, err)
		if !may || !found {
			t.Fatalf("%.40x: the filter says %v, and Find %v", e.key, may, found)
		}
		checkRow(t, &batch, 0, &e)
		e.key = row.AppendNext(nil, e.key)
		if found, err := f.Find(r, e.point(section), &batch); found || err != nil {
			t.Fatalf("absent key %.40x: %v, %v", e.key, found, err)
		}
	}
}

func checkRangeTombstones(t *testing.T, random *rand.Rand, r *sstable.Reader, c *content) {
	if len(c.rangeTombstones) == 0 {
		return
	}
	bounds := [][]byte{row.Everything.Lo, row.Everything.Hi}
	for _, tombstone := range c.rangeTombstones {
		if may, err := r.MayCover(&row.Scan{Partition: tombstone.Lo[:tombstone.PrefixLen]}); !may {
			t.Fatalf("the filter denies a range tombstone: %v", err)
		}
		bounds = append(bounds, tombstone.Lo, tombstone.Hi, c.drawBound(random))
	}
	var cursor sstable.RangeTombstoneCursor
	cursor.Open(r)
	defer cursor.Close()
	for _, bound := range bounds {
		for _, reverse := range []bool{false, true} {
			want, wanted, _ := (&row.RangeTombstoneList{RangeTombstones: c.rangeTombstones}).Find(bound, reverse)
			got, found, err := cursor.Find(bound, reverse)
			must(t, err)
			if found != wanted || found && !reflect.DeepEqual(got, want) {
				t.Fatalf("at %.40x, reverse %v: got %.40x, %v; want %.40x, %v", bound, reverse, got.Range, found, want.Range, wanted)
			}
		}
	}
}

// onePartition returns n rows, each with a note that repeats itself.
func onePartition(n, noteSize int) *content {
	c := new(content)
	partition := partitionKey(1, "p")
	for i := range n {
		w := marked(row.Stamp{Time: int64(i)})
		value := bytes.Repeat(fmt.Appendf(nil, "%08d", i), noteSize/8)
		w.Cells = []row.Cell{{Column: note, State: row.Live, Stamp: w.Marker.Stamp, IsBytes: true, Bytes: value}}
		c.rows[row.Rows] = append(c.rows[row.Rows], newEntry(partition, fmt.Sprintf("%06d", i), w))
	}
	return c
}

func TestCodecsCompress(t *testing.T) {
	var sizes [sstable.Zstd + 1]int64
	for codec := range sizes {
		d := newDisk(t, env.Memory(), sstable.Options{BlockSize: 4096, Codec: sstable.Codec(codec)}, 4)
		sizes[codec] = d.write("d/f", onePartition(20, 8000)).Size
	}
	if max(sizes[sstable.S2], sizes[sstable.Zstd]) > sizes[sstable.Uncompressed]/10 {
		t.Errorf("sizes by codec: %v", sizes)
	}
}

func TestSeekReadsOnePageForEachLevel(t *testing.T) {
	d := simpleDisk(t, 128)
	c := onePartition(30000, 8)
	r := d.write("d/f", c)
	var f sstable.Finder
	defer f.Release()
	before := d.fileCache.Reads.Load()
	found, err := f.Find(r, c.rows[row.Rows][17000].point(row.Rows), new(row.ColumnBatch))
	// The partition index, a row index of more than one level, a block and its symbols.
	if reads := d.fileCache.Reads.Load() - before; !found || err != nil || reads < 4 || reads > 8 {
		t.Errorf("found %v, %v, in %d reads; want 4 to 8", found, err, reads)
	}
}
