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
	identityPage
)

// A stored page is a byte for its kind and codec, the length of its payload, the
// payload, and a checksum.
const (
	maxPageHeader = 1 + binary.MaxVarintLen64
	checksumSize  = 4
)

// pageSeed seeds a page's checksum with its offset, so that a page written or read at the wrong
// offset fails it.
func pageSeed(offset uint64) uint32 { return uint32(offset) ^ uint32(offset>>32) }

func appendPageHeader(dst []byte, kind pageKind, codec Codec, size int) []byte {
	return wire.AppendCount(append(dst, byte(kind)<<4|byte(codec)), size)
}

// storedSize returns the size of a page whose payload has the given size.
func storedSize(payload uint64) uint64 {
	lengthSize := uint64(bits.Len64(payload|1)+6) / 7 // as a uvarint
	return 1 + lengthSize + payload + checksumSize
}

// compressible reports whether pages of this kind may be compressed. The other kinds may become
// resident, and a reader budgets for them by their stored size.
func (k pageKind) compressible() bool { return k == rowsPage || k == staticsPage || k == valuePage }

// openPage verifies and decompresses a stored page. It returns the payload, or a description of
// the corruption. The payload points into stored or, if it was compressed, into *buf.
func (fc *FileCache) openPage(stored []byte, offset uint64, kind pageKind, buf *[]byte) (payload []byte, corruption string) {
	payload, codec, corruption := checkPage(stored, offset, kind)
	if corruption != "" || codec == Uncompressed {
		return payload, corruption
	}
	payload, ok := fc.decompress(codec, payload, buf)
	if !ok {
		return nil, notDecompressed
	}
	return payload, ""
}

const notDecompressed = "page does not decompress"

// checkPage is the first half of openPage. It returns the payload as it is stored, and its codec.
func checkPage(stored []byte, offset uint64, kind pageKind) (payload []byte, codec Codec, corruption string) {
	body := len(stored) - checksumSize
	if body < 0 || wire.Checksum(pageSeed(offset), stored[:body]) != binary.LittleEndian.Uint32(stored[body:]) {
		return nil, 0, "page fails its checksum"
	}
	in := wire.NewReader(stored[:body])
	tag := in.Byte()
	payload = in.Bytes()
	if !in.Done() || pageKind(tag>>4) != kind {
		return nil, 0, "page is of the wrong kind or length"
	}
	codec = Codec(tag & 0xF)
	if codec != Uncompressed && !kind.compressible() {
		return nil, 0, "page is of a kind that is never compressed"
	}
	return payload, codec, ""
}

// maxIdleBuffer is the largest buffer that an idle writer or cursor keeps. They may live as long
// as the database, and the memory budget allows only for pages of ordinary size.
const maxIdleBuffer = 256 << 10

// buffers holds one page, as stored and as decompressed.
type buffers struct{ stored, decompressed []byte }

func (b *buffers) oversized() bool { return max(cap(b.stored), cap(b.decompressed)) > maxIdleBuffer }

// resize returns *buf with length n, replacing it if it is too small.
func resize(buf *[]byte, n int) []byte {
	if cap(*buf) < n {
		*buf = make([]byte, n, n+min(n/4, 64<<10))
	}
	*buf = (*buf)[:n]
	return *buf
}
