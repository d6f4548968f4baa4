package sstable

import (
	"crypto/subtle"
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Every block may need a symbol table, so one bad byte in it would cost a column of the
// whole file. A repair page, at the file's other end, has a checksum of each chunk of the
// table's page, and the XOR of its stripes. So it mends one chunk at each place in a stripe.
const (
	chunkSize = 512
	// stripeSize holds any 4 KiB, wherever in a chunk they begin.
	stripeSize = 9 * chunkSize
)

// repairOf returns the payload of the repair page for a table of the given number and offset.
func repairOf(number int, offset uint64, table block.Symbols) []byte {
	stored := storedSymbols(offset, table)
	repair := appendHandles([]byte{byte(number)}, block.Handle{Offset: offset, Size: uint64(len(stored))})
	for chunk := range slices.Chunk(stored, chunkSize) {
		repair = binary.LittleEndian.AppendUint32(repair, wire.Checksum(0, chunk))
	}
	return append(repair, parityOf(stored)...)
}

func parityOf(stored []byte) []byte {
	parity := make([]byte, min(len(stored), stripeSize))
	for stripe := range slices.Chunk(stored, stripeSize) {
		subtle.XORBytes(parity, parity, stripe)
	}
	return parity
}

// mend returns the table in a damaged page, which it changes, or nil if too much is lost.
func (s *FileCache) mend(stored []byte, offset uint64, repair []byte) block.Symbols {
	in := wire.NewReader(repair[1:])
	wrong := parityOf(stored)
	readHandle(&in)
	sums := repair[len(repair)-in.Len():]
	if len(sums) != (len(stored)+chunkSize-1)/chunkSize*checksumSize+len(wrong) {
		return nil
	}
	subtle.XORBytes(wrong, wrong, sums[len(sums)-len(wrong):]) // which leaves the bits that have changed
	for at := 0; at < len(stored); at, sums = at+chunkSize, sums[checksumSize:] {
		if chunk := stored[at:min(at+chunkSize, len(stored))]; wire.Checksum(0, chunk) != binary.LittleEndian.Uint32(sums) {
			subtle.XORBytes(chunk, chunk, wrong[at%stripeSize:])
		}
	}
	table, _ := s.openPage(stored, offset, symbolsPage, new([]byte)) // the page's flaw is known
	return table
}
