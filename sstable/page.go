package sstable

import (
	"encoding/binary"
	"math/bits"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// pageKind says what a page holds. Files store these numbers.
type pageKind uint8

const (
	rowsPage pageKind = iota
	staticsPage
	rangeTombstonesPage
	indexPage
	valuePage
	filterPage
	symbolsPage
	directoryPage
	repairPage
)

// A stored page is a byte for its kind and codec, the length of its payload, the
// payload, and a checksum.
const (
	longestPageHeader = 1 + binary.MaxVarintLen64
	checksumSize      = 4
)

// pageSeed ties a page's checksum to its place.
func pageSeed(offset uint64) uint32 { return uint32(offset) ^ uint32(offset>>32) }

func appendPageHeader(dst []byte, kind pageKind, codec Codec, size int) []byte {
	return wire.AppendCount(append(dst, byte(kind)<<4|byte(codec)), size)
}

// storedSize returns the size of a page whose payload has the given size.
func storedSize(payload uint64) uint64 {
	return 1 + uint64(bits.Len64(payload|1)+6)/7 + payload + checksumSize
}

// compressible reports whether a writer may compress such a page. Readers keep the others on
// the heap, in amounts that they judge by the stored size.
func (k pageKind) compressible() bool { return k == rowsPage || k == staticsPage || k == valuePage }

// openPage returns the payload of the stored page, or else what is wrong with
// it. A payload that was compressed lies in *buf.
func (s *FileCache) openPage(stored []byte, offset uint64, kind pageKind, buf *[]byte) (payload []byte, corruption string) {
	body := len(stored) - checksumSize
	if body < 0 || wire.Checksum(pageSeed(offset), stored[:body]) != binary.LittleEndian.Uint32(stored[body:]) {
		return nil, "page fails its checksum"
	}
	in := wire.NewReader(stored[:body])
	tag := in.Byte()
	payload = in.Bytes()
	if !in.Done() || pageKind(tag>>4) != kind {
		return nil, "page is of the wrong kind or length"
	}
	if codec := Codec(tag & 0xF); codec != Uncompressed {
		if !kind.compressible() {
			return nil, "page is of a kind that is never compressed"
		}
		var ok bool
		if payload, ok = s.inflate(codec, payload, buf); !ok {
			return nil, "page does not decompress"
		}
	}
	return payload, ""
}

// keptBuffer is the size of a page after which a writer or a reader gives up its buffers
// once it is idle. They may last as long as the database, and its budget allows only for
// ordinary pages.
const keptBuffer = 256 << 10

// buffers hold one page as it was stored and as it was inflated.
type buffers struct{ stored, inflated []byte }

func (b *buffers) swollen() bool { return max(cap(b.stored), cap(b.inflated)) > keptBuffer }

// resize returns *buf with length n, replacing it if it is too small.
func resize(buf *[]byte, n int) []byte {
	if cap(*buf) < n {
		*buf = make([]byte, n, n+min(n/4, 64<<10))
	}
	*buf = (*buf)[:n]
	return *buf
}
