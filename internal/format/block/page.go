// Package block encodes the pages of an SSTable: blocks of rows, blocks of range tombstones and
// index pages. It does no I/O. docs/format/blocks.md has the grammar.
//
// Unlike LevelDB's blocks, these are columnar (the PAX layout). A page is a few vectors, and any
// element of a vector can be read in place, so a point read decodes only its own row. There are
// four kinds of vector: ints (bit-packed), floats (scaled to ints where that is exact), texts
// (byte strings: plain, fixed length, dictionary or FSST) and sorted keys.
//
// Decoders trust nothing: whatever the bytes, they stay in bounds and report what is malformed.
// Opening a page parses and checks the headers of its vectors, into structs that hold offsets and
// no pointers, so that the block cache can keep them with the page (parsed.go). Decoders point into
// the page, which must outlive them. No type here is safe for concurrent use, except an opened [Index].
//
// Start with page.go, ints.go and keys.go, and then index.go, the simplest page made of them.
// values.go reads the other vectors. [Builder] writes a block of rows and [Rows] reads one: rows.go
// parses it, rows_search.go finds a row, and rows_keys.go and rows_cells.go decode any rows.
// rows_brief.go and rows_total.go are shortcuts for rows that are plainly visible.
//
// FSST text compression can be read separately: symbols.go has the table, fsst*.go train a symbol
// table and encode, package simd decodes, and symbols_use.go prunes a table to the symbols in use.
package block

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/ringstone/ringstone/internal/base/row"
)

// padding ends every page, so that eight bytes can be loaded at any offset.
const padding = 8

// writer builds a page in two parts: head has the headers of all the vectors, and data their
// elements. Keeping the headers together means that opening a page touches few CPU cache lines.
type writer struct {
	head, data []byte

	// Scratch space for the vector encoders.
	offsets, codes, scaled, heads, shorts []uint64
	rests                                 list
}

func (w *writer) reset() { w.head, w.data = w.head[:0], w.data[:0] }

func (w *writer) byte(b byte) { w.head = append(w.head, b) }

func (w *writer) count(n int) { w.head = binary.AppendUvarint(w.head, uint64(n)) }

// finish appends the page to dst.
func (w *writer) finish(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(w.head)))
	dst = append(dst, w.head...)
	dst = append(dst, w.data...)
	return append(dst, make([]byte, padding)...)
}

// zigzag appends v in zigzag encoding, without its high zero bytes, and returns the length.
func (w *writer) zigzag(v uint64) byte {
	z := v<<1 ^ uint64(int64(v)>>63)
	n := (bits.Len64(z) + 7) / 8
	w.head = binary.LittleEndian.AppendUint64(w.head, z)[:len(w.head)+n]
	return byte(n)
}

// putInline writes a byte string among the headers.
func (w *writer) putInline(b []byte) {
	w.count(len(b))
	w.head = append(w.head, b...)
}

// position is an offset in each of a page's two parts.
type position struct{ head, data int }

// extent is a range of a page's bytes.
type extent struct{ from, to uint32 }

func (e extent) size() int { return int(e.to - e.from) }

// in returns the extent's bytes. Their capacity runs on to the end of the page.
func (e extent) in(page []byte) []byte { return page[e.from:e.to] }

// page is an open page, with all that is needed to decode its vectors.
type page struct {
	data   []byte
	tables []Symbols // the file's symbol tables
	// bounds has, for each dictionary, the offsets in data of its entries and of their end.
	bounds []uint32

	*scratchSpace // needed only to unpack many elements at once
}

// scratchSpace is room for a vector's elements on their way out of a page.
type scratchSpace struct {
	numbers [row.MaxRows + 1]uint64
	entries [maxDictionary][]byte
}

// reader consumes a page's head and data in step. On malformed input it sets bad and returns
// values that are safe to use, so a caller checks once, with done.
type reader struct {
	page          []byte
	head, headEnd int // the next header byte, and the end of the headers
	data          int // the next data byte
	bad           bool

	tables     int                // how many symbol tables the file has
	bounds     []uint32           // see page.bounds
	compressed []compressedVector // the FSST vectors read so far
}

// open begins to read a page of a file that has the given number of symbol tables.
func (r *reader) open(page []byte, tables int) bool {
	r.compressed = r.compressed[:0]
	r.bounds = r.bounds[:0]
	size, n := binary.Uvarint(page)
	if n <= 0 || len(page) < n+padding || size > uint64(len(page)-n-padding) {
		return false
	}
	r.page = page
	r.head = n
	r.headEnd = n + int(size)
	r.data = r.headEnd
	r.bad = false
	r.tables = tables
	return len(page) <= math.MaxInt32
}

// done reports whether the page was well formed and has been consumed exactly.
func (r *reader) done() bool {
	return !r.bad && r.head == r.headEnd && r.data == len(r.page)-padding
}

func (r *reader) byte() byte {
	if r.head >= r.headEnd {
		r.bad = true
		return 0
	}
	r.head++
	return r.page[r.head-1]
}

// count reads a varint that must not exceed limit.
func (r *reader) count(limit int) int {
	v := uint64(r.byte())
	if v >= 0x80 {
		var n int
		if v, n = binary.Uvarint(r.page[r.head-1 : r.headEnd]); n <= 0 {
			r.bad = true
			return 0
		}
		r.head += n - 1
	}
	if v > uint64(limit) {
		r.bad = true
		return 0
	}
	return int(v)
}

// zigzag reads size bytes that writer.zigzag wrote.
func (r *reader) zigzag(size byte) uint64 {
	if size > 8 || r.head+int(size) > r.headEnd {
		r.bad = true
		return 0
	}
	z := binary.LittleEndian.Uint64(r.page[r.head:]) & (1<<(8*size) - 1)
	r.head += int(size)
	return z>>1 ^ -(z & 1)
}

// inline reads a byte string that lies among the headers.
func (r *reader) inline() extent {
	n := r.count(r.headEnd)
	if r.head+n > r.headEnd {
		r.bad = true
		return extent{}
	}
	r.head += n
	return extent{from: uint32(r.head - n), to: uint32(r.head)}
}

// take consumes n bytes of data.
func (r *reader) take(n int) extent {
	if n > len(r.page)-padding-r.data {
		r.bad = true
		return extent{}
	}
	r.data += n
	return extent{from: uint32(r.data - n), to: uint32(r.data)}
}
