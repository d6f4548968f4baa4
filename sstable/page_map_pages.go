package sstable

import (
	"cmp"
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// pageWalker finds the pages of a file by their own headers and checksums.
type pageWalker struct {
	*Reader
	window []byte
	start  int64 // the offset of window
	err    error
}

const (
	// Random bytes often read as the header of a long page, so a search that summed each
	// would take quadratic time. Above smallPage it sums only those that end where a
	// sound page begins, of which it remembers mostGuesses.
	smallPage   = 16 << 10
	mostGuesses = 1 << 20
)

// walkPages returns the file's sound pages, and the stretches between them.
func (r *Reader) walkPages() (pages []*Page, err error) {
	w := &pageWalker{Reader: r}
	for offset := int64(0); offset < r.Size && w.err == nil; {
		p, ok := w.header(offset)
		if !ok || !w.sound(p) {
			p = Page{Offset: offset, Size: w.search(offset+1) - offset, kind: unknownPart, Corruption: "bytes are no sound page"}
		}
		pages = append(pages, &p)
		offset += p.Size
	}
	return pages, w.err
}

// bytes returns up to n bytes, lent until the next call.
func (w *pageWalker) bytes(offset, n int64) []byte {
	if n = min(n, w.Size-offset); offset < w.start || offset+n > w.start+int64(len(w.window)) {
		w.start = offset
		w.err = cmp.Or(w.err, w.readAt(resize(&w.window, int(min(longestReadahead, w.Size-offset))), uint64(offset)))
	}
	return w.window[offset-w.start:][:n]
}

// header returns the page that the bytes at offset say they begin.
func (w *pageWalker) header(offset int64) (Page, bool) {
	b := w.bytes(offset, longestPageHeader)
	p := Page{Offset: offset, kind: pageKind(b[0] >> 4), Codec: Codec(b[0] & 0xF)}
	size, n := binary.Uvarint(b[1:])
	if p.kind > repairPage || p.Codec > Zstd || n <= 0 || size == 0 || size > uint64(w.Size) {
		return p, false
	}
	p.Size = 1 + int64(n) + int64(size) + checksumSize
	return p, p.Size <= w.Size-offset
}

func (w *pageWalker) sound(p Page) bool {
	sum := pageSeed(uint64(p.Offset))
	end := p.Offset + p.Size - checksumSize
	for at := p.Offset; at < end; at += smallPage {
		sum = wire.Checksum(sum, w.bytes(at, min(smallPage, end-at)))
	}
	return sum == binary.LittleEndian.Uint32(w.bytes(end, checksumSize))
}

// search returns the offset of the next sound page, or the file's size.
func (w *pageWalker) search(offset int64) int64 {
	long := map[int64][]Page{} // by their ends
	for ; offset < w.Size && w.err == nil; offset++ {
		p, ok := w.header(offset)
		if ok && p.Size <= smallPage && w.sound(p) {
			break
		}
		if ok && p.Size > smallPage && len(long) < mostGuesses {
			long[offset+p.Size] = append(long[offset+p.Size], p)
		}
	}
	if offset == w.Size {
		long[offset] = append(long[offset], long[offset-footerSize]...)
	}
	for guesses := long[offset]; len(guesses) > 0; {
		if p := guesses[0]; w.sound(p) {
			offset, guesses = p.Offset, long[p.Offset]
		} else {
			guesses = guesses[1:]
		}
	}
	return offset
}
