package block

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/internal/base/row"
)

// checkScan reads the block in batches of the given size and compares it with want.
func (f *file) checkScan(t failer, b *Rows, want []entry, layout *row.Layout, size, dir int) {
	var batch row.ColumnBatch
	for done := 0; done < len(want); done += batch.Len {
		from := done
		if dir < 0 {
			from = len(want) - 1 - done
		}
		batch.Reset(layout)
		b.FillKeys(&batch, from, min(size, len(want)-done), dir)
		if ref := b.FillCells(&batch, from, dir); ref != nil {
			b.Spill(&batch, batch.Len-1, f.spills[binary.LittleEndian.Uint32(ref)])
		}
		if b.Bad || batch.Len == 0 {
			t.Fatalf("from row %d, direction %d: bad %v, %d rows", from, dir, b.Bad, batch.Len)
		}
		for i := range batch.Len {
			e := &want[from+i*dir]
			if !bytes.Equal(batch.Partition(i), e.partition) || !bytes.Equal(batch.Clustering(i), e.clustering) {
				t.Fatalf("row %d: key %x, want %x", from+i*dir, batch.Key(i), e.key())
			}
			if got, want := meaning(batch.Row(i), layout), meaning(&e.row, layout); !slices.EqualFunc(got, want, sameCell) {
				t.Fatalf("row %d:\n got %v\nwant %v", from+i*dir, got, want)
			}
			if batch.Plain && (batch.Flags[i]&^row.HasNull != row.Marked || batch.TTL[i] != 0) {
				t.Fatalf("row %d is not plain, but its batch is", from+i*dir)
			}
		}
	}
}

func checkSearches(t failer, b *Rows, want []entry) {
	var all [][]byte
	for _, e := range want {
		all = append(all, e.key())
	}
	probes := near(all)
	partitionLen := len(want[0].partition)
	for n, probe := range probes {
		at, _ := slices.BinarySearchFunc(all, probe, bytes.Compare)
		if got := b.Seek(probe); got != at {
			t.Fatalf("Seek(%x) = %d, want %d", probe, got, at)
		}
		probe = append(bytes.Clone(probe), make([]byte, max(partitionLen-len(probe), 0))...)
		at, found := slices.BinarySearchFunc(all, probe, bytes.Compare)
		if got, ok := b.Find(probe[:partitionLen], probe[partitionLen:]); ok != found || ok && got != at {
			t.Fatalf("Find(%x) = %d, %v; want %d, %v", probe, got, ok, at, found)
		}
		other := probes[n*7%len(probes)]
		hi := slices.Concat(probe[:partitionLen], other[min(partitionLen, len(other)):])
		end, _ := slices.BinarySearchFunc(all, hi, bytes.Compare)
		if from, to := b.Within(probe[:partitionLen], row.Range{Lo: probe, Hi: hi}); from != at || to != max(at, end) {
			t.Fatalf("Within(%x, %x) = %d, %d; want %d, %d", probe, hi, from, to, at, max(at, end))
		}
	}
}

// checkBlock encodes rows [from, to) of the builder, which are want, and reads them every way.
func (f *file) checkBlock(t failer, b *Rows, from, to int, want []entry, size int) {
	b.Open(slices.Clip(f.builder.Encode(nil, from, to)), f.tables)
	if b.Len != len(want) {
		t.Fatalf("%d rows, want %d", b.Len, len(want))
	}
	checkSearches(t, b, want)
	f.checkScan(t, b, want, testLayout, size, 1)
	f.checkScan(t, b, want, testLayout, size, -1)
	altered := &row.Layout{Columns: []row.Column{{ID: 2, Form: row.Double}, {ID: 8, Form: row.Bytes}, {ID: 201}}}
	f.checkScan(t, b, want, altered, row.MaxRows, 1)

	var cached Rows
	cached.OpenParsed(slices.Concat(b.AppendParsed(nil), b.Page()), f.tables)
	checkSearches(t, &cached, want)
	f.checkScan(t, &cached, want, testLayout, size, 1)
}

func TestBlocksHoldTheRowsGiven(t *testing.T) {
	var f file
	var b Rows
	rapid.Check(t, func(t *rapid.T) {
		s := shape{
			rows:         rapid.IntRange(1, 150).Draw(t, "rows"),
			perPartition: rapid.SampledFrom([]int{1, 4, 1000}).Draw(t, "per partition"),
			clustering:   rapid.IntRange(0, 3).Draw(t, "clustering"),
			ragged:       rapid.Bool().Draw(t, "ragged"),
			padding:      rapid.SampledFrom([]int{0, 3, 17, 18, 30, 1500}).Draw(t, "padding"),
		}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		coming := s.entries(random)
		waiting := 0
		f.reset(testLayout)
		for rest := coming; len(rest) > 0; {
			n := min(1+random.IntN(100), len(coming))
			f.add(coming[:n])
			coming, waiting = coming[n:], waiting+n
			from := 0
			for from < waiting && (from == 0 || random.IntN(3) > 0) {
				weight := random.IntN(12000)
				to := f.builder.Reach(from, weight)
				tooLong := to > from+1 && f.builder.Weight(from, to) > weight
				tooShort := to < waiting && f.builder.Weight(from, to+1) <= weight
				if tooLong || tooShort {
					t.Fatalf("Reach(%d, %d) = %d", from, weight, to)
				}
				f.checkBlock(t, &b, from, to, rest[from:to], 1+random.IntN(row.MaxRows))
				from = to
			}
			f.builder.Drop(from)
			rest, waiting = rest[from:], waiting-from
		}
	})
}

func TestBlocksWithSymbolTables(t *testing.T) {
	f, all := trainedFile(shape{perPartition: 30, clustering: 2, ragged: true})
	var b Rows
	f.checkBlock(t, &b, 100, 400, all[100:400], 50)
	if b.clustering.rests.encoding != FSST || len(f.tables) < 2 {
		t.Errorf("keys are %v, with %d tables", b.clustering.rests.encoding, len(f.tables))
	}

	var e Expander
	if _, ok := e.Expand(&b, len(b.Page())); ok {
		t.Error("a page was expanded beyond the limit")
	}
	page, ok := e.Expand(&b, 1<<20)
	b.Open(slices.Clone(page), nil)
	if !ok || b.Bad {
		t.Fatal("the expanded page does not open without symbol tables")
	}
	checkSearches(t, &b, all[100:400])
	f.checkScan(t, &b, all[100:400], testLayout, 50, -1)
	if _, ok := e.Expand(&b, 1<<20); ok {
		t.Error("a plain page was expanded")
	}
}

func TestPartitionWithoutRowsIsNotStored(t *testing.T) {
	all := shape{rows: 3, clustering: 3}.entries(rand.New(rand.NewPCG(1, 0)))
	var f file
	f.reset(testLayout)
	f.builder.StartPartition([]byte("before a reset"))
	f.reset(testLayout)
	f.add(all[:1])
	f.builder.StartPartition(all[1].partition)
	f.add(all[2:])
	f.checkBlock(t, new(Rows), 0, 2, []entry{all[0], all[2]}, 2)
}

func TestTypicalColumnsGetTheirEncodings(t *testing.T) {
	f, _ := trainedFile(shape{perPartition: 1 << 20})
	var b Rows
	b.Open(f.builder.Encode(nil, 0, 100), f.tables)
	got := map[uint32]Encoding{}
	b.Columns(func(id uint32, e Encoding, _ int) { got[id] = e })
	if want := (map[uint32]Encoding{1: Packed, 2: Scaled, 3: Scaled, 7: Dictionary, 8: Fixed, 200: FSST}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	h := b.header
	if bits := b.clustering.heads.width + h.flags.width + h.time.width + b.extras.skew.width + b.extras.ttl.width; bits != 0 {
		t.Errorf("regular keys and stamps take %d bits a row", bits)
	}
}

func TestReadingDoesNotAllocate(t *testing.T) {
	f, all := trainedFile(shape{perPartition: 30, clustering: 2, ragged: true})
	rows := f.builder.Encode(nil, 0, 100)
	index := exampleIndex()
	tombstones := exampleRangeTombstones()
	var (
		b       Rows
		x       Index
		s       RangeTombstones
		batch   row.ColumnBatch
		scratch []byte
	)
	e := all[50]
	key := all[50].key()
	good := false
	if n := testing.AllocsPerRun(10, func() {
		b.Open(rows, f.tables)
		i, found := b.Find(e.partition, e.clustering)
		batch.Reset(testLayout)
		b.FillKeys(&batch, b.Seek(key), 50, 1)
		b.FillCells(&batch, i, 1)
		good = found && !b.Bad && x.Open(index) && s.Open(tombstones)
		x.Search(key, &scratch)
		s.Search(key)
		s.At(0)
	}); n != 0 || !good {
		t.Errorf("%v allocations, good %v", n, good)
	}
}
