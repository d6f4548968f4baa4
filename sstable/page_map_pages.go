package sstable

import (
	"cmp"
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// pageWalker finds the pages of a file by their own headers and checksums.
type pageWalker struct {
	*Reader
	buf   []byte // a readahead buffer
	start int64  // the file offset of buf
	err   error  // the first I/O error
}

const (
	// Random bytes often parse as the header of a long page, so checksumming every candidate would
	// take quadratic time. A search checksums a candidate above smallPage only if it ends where a
	// valid page begins. It remembers up to maxCandidates of them.
	smallPage     = 16 << 10
	maxCandidates = 1 << 20
)

// walkPages returns the file's valid pages, and the ranges of unidentified bytes between them.
func (r *Reader) walkPages() (pages []*Page, err error) {
	w := &pageWalker{Reader: r}
	for offset := int64(0); offset < r.Size && w.err == nil; {
		p, ok := w.header(offset)
		if !ok || !w.checksumMatches(p) {
			p = Page{Offset: offset, Size: w.search(offset+1) - offset, kind: unknownPart, Corruption: "bytes are no sound page"}
		}
		pages = append(pages, &p)
		offset += p.Size
	}
	return pages, w.err
}

// bytes returns up to n bytes of the file, valid until the next call.
func (w *pageWalker) bytes(offset, n int64) []byte {
	n = min(n, w.Size-offset)
	if offset < w.start || offset+n > w.start+int64(len(w.buf)) {
		w.start = offset
		resize(&w.buf, int(min(maxReadahead, w.Size-offset)))
		w.err = cmp.Or(w.err, w.readAt(w.buf, uint64(offset)))
	}
	return w.buf[offset-w.start:][:n]
}

// header parses the bytes at offset as a page header, and reports whether that is plausible.
func (w *pageWalker) header(offset int64) (Page, bool) {
	b := w.bytes(offset, maxPageHeader)
	p := Page{Offset: offset, kind: pageKind(b[0] >> 4), Codec: Codec(b[0] & 0xF)}
	size, n := binary.Uvarint(b[1:])
	if p.kind > identityPage || p.Codec > Zstd || n <= 0 || size == 0 || size > uint64(w.Size) {
		return p, false
	}
	p.Size = 1 + int64(n) + int64(size) + checksumSize
	return p, p.Size <= w.Size-offset
}

func (w *pageWalker) checksumMatches(p Page) bool {
	sum := pageSeed(uint64(p.Offset))
	end := p.Offset + p.Size - checksumSize
	for at := p.Offset; at < end; at += smallPage {
		sum = wire.Checksum(sum, w.bytes(at, min(smallPage, end-at)))
	}
	return sum == binary.LittleEndian.Uint32(w.bytes(end, checksumSize))
}

// search resynchronises after corruption. It returns the offset of the next valid page, or the
// file's size.
func (w *pageWalker) search(offset int64) int64 {
	long := map[int64][]Page{} // unverified long candidates, by end offset
	for ; offset < w.Size && w.err == nil; offset++ {
		p, ok := w.header(offset)
		if ok && p.Size <= smallPage && w.checksumMatches(p) {
			break
		}
		if ok && p.Size > smallPage && len(long) < maxCandidates {
			long[offset+p.Size] = append(long[offset+p.Size], p)
		}
	}
	if offset == w.Size {
		long[offset] = append(long[offset], long[offset-footerSize]...)
	}
	// Walk backwards through the long pages that end where a valid one begins.
	for candidates := long[offset]; len(candidates) > 0; {
		if p := candidates[0]; w.checksumMatches(p) {
			offset, candidates = p.Offset, long[p.Offset]
		} else {
			candidates = candidates[1:]
		}
	}
	return offset
}
