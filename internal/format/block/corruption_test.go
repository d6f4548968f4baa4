package block

import (
	"bytes"
	"runtime"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/total"
)

// samplePages returns small pages of every kind, with every encoding among them.
func samplePages() (pages [][]byte, tables []Symbols) {
	for _, s := range []shape{{perPartition: 3, ragged: true}, {perPartition: 100, clustering: 2}, {perPartition: 100}} {
		f, _ := trainedFile(s)
		pages = append(pages, f.builder.Encode(nil, 0, 6))
		if len(f.tables) > len(tables) {
			tables = f.tables
		}
	}
	return append(pages, exampleRows(), exampleIndex(), exampleRangeTombstones()), tables
}

// readers reads a page as each kind of page, going on whatever it finds.
type readers struct {
	rows, cached    Rows
	index           Index
	rangeTombstones RangeTombstones
	batch           row.ColumnBatch
	scratch         []byte
	expander        Expander
}

// read reports whether page opens as any kind.
func (r *readers) read(t failer, page []byte, tables []Symbols) bool {
	b := &r.rows
	key := []byte("p1")
	b.Open(page, tables)
	b.Columns(func(_ uint32, e Encoding, _ int) { _ = e.String() })
	opened := !b.Bad
	if opened {
		r.takeShortcuts(t, slices.Concat(b.AppendParsed(nil), page), tables)
	}
	if plain, ok := r.expander.Expand(b, 1<<20); ok {
		b.Open(plain, nil)
		b.Columns(func(uint32, Encoding, int) {})
		if b.Bad {
			t.Fatalf("a page that opens does not once expanded")
		}
	}
	for _, dir := range []int{1, -1} {
		b.Open(page, tables)
		from := max(-dir*(b.Len-1), 0)
		r.batch.Reset(testLayout)
		b.FillKeys(&r.batch, from, min(b.Len, testLayout.Rows()), dir)
		if ref := b.FillCells(&r.batch, from, dir); ref != nil {
			b.Spill(&r.batch, r.batch.Len-1, ref)
		}
		for i := 0; i < r.batch.Len && !b.Bad; i++ {
			r.scratch = r.batch.Row(i).Append(r.scratch[:0], row.Stamp{})
			r.batch.ResolveVisible(i, 0, row.Now{})
			partition := r.batch.Partition(i)
			found, _ := b.Find(partition, r.batch.Clustering(i))
			lo, hi := b.Within(partition, row.Range{Lo: partition, Hi: r.batch.Key(i)})
			if at := b.Seek(r.batch.Key(i)); min(found, at, lo, hi-lo) < 0 || max(found, at, hi) > b.Len {
				t.Fatalf("rows %d, %d and [%d, %d) of %d", found, at, lo, hi, b.Len)
			}
		}
	}
	if x := &r.index; x.Open(page) {
		opened = true
		for i := range min(x.Len, row.MaxRows) {
			key, _ = x.AppendKey(key[:0], i)
			x.Handle(i)
			if at, _, _ := x.Search(key, &r.scratch); at < 0 || at > x.Len {
				t.Fatalf("entry %d of %d", at, x.Len)
			}
		}
	}
	if s := &r.rangeTombstones; s.Open(page) {
		opened = true
		for i := range min(s.Len, row.MaxRows) {
			tombstone, _ := s.At(i)
			if at, _ := s.Search(tombstone.Lo); at < 0 || at > s.Len {
				t.Fatalf("range tombstone %d of %d", at, s.Len)
			}
		}
	}
	return opened
}

// takeShortcuts reads a block as the block cache has it, by the paths for plainly visible rows. It takes
// them whatever the flags say, since a forged block may have any.
func (r *readers) takeShortcuts(t failer, entry []byte, tables []Symbols) {
	b := &r.cached
	b.OpenParsed(entry, tables)
	get := getOfAll()
	for i := range min(b.Len, row.MaxRows) {
		r.scratch = r.scratch[:0]
		b.ReadValues(i, get, &r.scratch)
	}
	for _, scan := range []*row.Scan{{}, {KeyWords: true, Reverse: true}, {KeyWords: true, Partition: []byte("p")}} {
		b.OpenParsed(entry, tables)
		from, dir := 0, 1
		if scan.Reverse {
			from, dir = b.Len-1, -1
		}
		r.batch.Reset(testLayout)
		b.FillBrief(&r.batch, from, min(b.Len, row.MaxRows), dir, scan)
		if !b.Bad {
			r.batch.FillIn()
			r.scratch = append(r.scratch[:0], r.batch.Key(r.batch.Len-1)...)
		}
	}
	for _, filter := range numberColumns {
		b.OpenParsed(entry, tables)
		filter.Hi = 1 << 62
		for _, summed := range numberColumns[1:3] {
			request := total.Request{Total: &total.Total{Column: summed.Column, Order: summed.Order}, Where: []total.Range{filter}}
			b.CanTotal(&request)
			b.Place(&summed.Column)
			b.AddToTotal(&request, 0, b.Len)
			if request.Count > int64(b.Len) {
				t.Fatalf("counted %d of %d rows", request.Count, b.Len)
			}
		}
	}
}

func TestCorruptPagesAreSafeToRead(t *testing.T) {
	pages, tables := samplePages()
	var r readers
	for n, page := range pages {
		if !r.read(t, page, tables) || r.read(t, append(bytes.Clone(page), 0), tables) {
			t.Fatalf("page %d is refused, or accepted with a byte too many", n)
		}
		r.read(t, page, []Symbols{nil, {1, 2, 3}})
		for at := range page {
			if r.read(t, page[:at:at], tables) {
				t.Fatalf("page %d opens when cut to %d bytes", n, at)
			}
			damaged := slices.Clip(bytes.Clone(page))
			for _, flip := range []byte{1, 2, 4, 8, 0x10, 0x40, 0x80, 0xFF} {
				damaged[at] = page[at] ^ flip
				r.read(t, damaged, tables)
			}
		}
	}
}

func FuzzBlock(f *testing.F) {
	pages, tables := samplePages()
	for _, page := range pages {
		f.Add(page)
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		new(readers).read(t, slices.Clip(page), tables)
		runtime.ReadMemStats(&after)
		// Each row of a batch may repeat a prefix as long as the page, in a buffer that grows.
		if used, limit := after.TotalAlloc-before.TotalAlloc, uint64(1<<20+16*row.MaxRows*len(page)); used > limit {
			t.Fatalf("allocated %d bytes for a page of %d", used, len(page))
		}
	})
}
