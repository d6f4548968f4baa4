package sstable_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// forgery is a file that is made page by page, with good checksums.
type forgery struct{ bytes []byte }

// The kinds of page, as docs/format/sstable.md numbers them.
const rowsKind, indexKind, directoryKind = 0, 3, 7

func (f *forgery) page(kind byte, codec sstable.Codec, payload []byte) block.Handle {
	if codec == sstable.S2 {
		payload = s2.Encode(nil, payload)
	}
	start := len(f.bytes)
	f.bytes = wire.AppendBytes(append(f.bytes, kind<<4|byte(codec)), payload)
	f.bytes = binary.LittleEndian.AppendUint32(f.bytes, wire.Checksum(uint32(start), f.bytes[start:]))
	return block.Handle{Offset: uint64(start), Size: uint64(len(f.bytes) - start)}
}

// finish gives f the directory of a sound file, with another index of rows.
func (f *forgery) finish(sound []byte, top block.Handle) {
	footer := bytes.Clone(sound[len(sound)-36:])
	stored := wire.NewReader(sound[binary.LittleEndian.Uint64(footer)+1:])
	var directory []byte
	for in := wire.NewReader(stored.Bytes()); in.Len() > 0; {
		tag := in.Uvarint()
		section := in.Bytes()
		if tag == 2 {
			section = append(binary.AppendUvarint(binary.AppendUvarint(nil, top.Offset), top.Size), 0, 0, 0, 0)
		}
		directory = wire.AppendBytes(binary.AppendUvarint(directory, tag), section)
	}
	h := f.page(directoryKind, sstable.Uncompressed, directory)
	binary.LittleEndian.PutUint64(footer, h.Offset)
	binary.LittleEndian.PutUint64(footer[8:], h.Size)
	binary.LittleEndian.PutUint32(footer[24:], wire.Checksum(0, footer[:24]))
	f.bytes = append(f.bytes, footer...)
}

// An index page stores the prefix of its keys once, and a codec can shrink even that.
func TestForgedIndexTakesMemoryInProportionToItsFile(t *testing.T) {
	for name, c := range map[string]struct {
		entries, keySize int
		codec            sstable.Codec
	}{
		"shared prefix": {block.MaxRows, 32 << 10, sstable.Uncompressed},
		"compressed":    {2, 3 << 20, sstable.S2},
	} {
		d := simpleDisk(t, 4096)
		sound := d.load(d.write("d/sound", onePartition(1, 8)))
		var f forgery
		var index block.IndexBuilder
		key := make([]byte, c.keySize)
		for i := range c.entries {
			binary.BigEndian.PutUint32(key[len(key)-4:], uint32(i))
			index.Add(key, f.page(rowsKind, sstable.Uncompressed, []byte{0}))
		}
		f.finish(sound, f.page(indexKind, c.codec, index.Encode(nil)))
		_, err := d.store("d/forged", f.bytes)
		must(t, err)

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		pageMap, err := d.fileCache.MapPages("d/forged")
		runtime.ReadMemStats(&after)
		must(t, err)
		used := after.TotalAlloc - before.TotalAlloc
		t.Logf("%s: %d bytes allocated for a file of %d", name, used, len(f.bytes))
		if used > uint64(40*len(f.bytes)) {
			t.Errorf("%s: that is over 40 times as many", name)
		}
		refused := func(p *sstable.Page) bool { return p.Kind() == "index" && p.Corruption != "" }
		if !slices.ContainsFunc(pageMap.Pages, refused) {
			t.Errorf("%s: the index passes for sound", name)
		}
	}
}

// forgeByte returns a copy of a file with one byte changed in a block of rows or an index page, under a good checksum.
func forgeByte(sound []byte, random *rand.Rand) []byte {
	type place struct{ start, payload, end int }
	var pages []place
	for start := 0; sound[start]>>4 != directoryKind; {
		size, n := binary.Uvarint(sound[start+1:])
		page := place{start: start, payload: start + 1 + n, end: start + 1 + n + int(size)}
		if kind := sound[start] >> 4; kind == rowsKind || kind == indexKind {
			pages = append(pages, page)
		}
		start = page.end + 4
	}
	page := pages[random.IntN(len(pages))]
	forged := bytes.Clone(sound)
	const headersSize = 100 // about; a change there does the most harm
	forged[page.payload+random.IntN(min(page.end-page.payload, headersSize))] ^= 1 << random.IntN(8)
	binary.LittleEndian.PutUint32(forged[page.end:], wire.Checksum(uint32(page.start), forged[page.start:page.end]))
	return forged
}

// A forged file may give wrong rows, but every read of it ends, and fails only as corrupt.
func TestShortcutsAreSafeInForgedFiles(t *testing.T) {
	d := simpleDisk(t, 128)
	c := plainContent(4, 60)
	all := c.rows[row.Rows]
	sound := d.load(d.write("d/sound", c))
	var s shortcutReader
	reported := 0
	for seed := range uint64(1000) {
		r, err := d.store("d/forged", forgeByte(sound, rand.New(rand.NewPCG(seed, 0))))
		must(t, err)
		for from := 0; from < len(all); from += 21 {
			err := s.check(r, all, from, from%2 == 1)
			if errors.Is(err, errs.ErrCorrupt) {
				reported++
			} else if err != nil && !errors.Is(err, errWrongRows) {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		r.Close()
		must(t, d.fs.Remove("d/forged"))
	}
	if reported == 0 || s.starts == 0 {
		t.Errorf("%d reads met corruption, and %d scans began in a cached block", reported, s.starts)
	}
}
