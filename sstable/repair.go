package sstable

import (
	"crypto/subtle"
	"encoding/binary"
	"slices"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Any block may need a symbol table, so one bad byte in the table could lose a column of the
// whole file. Each table therefore has a repair page at the other end of the file, with
// RAID-style parity: a checksum of each chunk of the table's page, and the XOR of its stripes.
// That can rebuild one bad chunk at each position in a stripe.
const (
	chunkSize = 512
	// stripeSize covers any 4 KiB disk sector, however it is aligned to the chunks.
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

// parityOf returns the XOR of the stripes of stored.
func parityOf(stored []byte) []byte {
	parity := make([]byte, min(len(stored), stripeSize))
	for stripe := range slices.Chunk(stored, stripeSize) {
		subtle.XORBytes(parity, parity, stripe)
	}
	return parity
}

// repairSymbols repairs a corrupt page in place and returns its symbol table, or nil if too much
// is lost.
func (fc *FileCache) repairSymbols(stored []byte, offset uint64, repair []byte) block.Symbols {
	in := wire.NewReader(repair[1:])
	wrong := parityOf(stored)
	readHandle(&in) // skip to the checksums
	sums := repair[len(repair)-in.Len():]
	chunks := (len(stored) + chunkSize - 1) / chunkSize
	if len(sums) != chunks*checksumSize+len(wrong) {
		return nil
	}
	// The stored parity XOR the actual parity leaves the bits that have flipped.
	subtle.XORBytes(wrong, wrong, sums[len(sums)-len(wrong):])
	for i := range chunks {
		at := i * chunkSize
		chunk := stored[at:min(at+chunkSize, len(stored))]
		if wire.Checksum(0, chunk) != binary.LittleEndian.Uint32(sums[i*checksumSize:]) {
			subtle.XORBytes(chunk, chunk, wrong[at%stripeSize:])
		}
	}
	table, _ := fc.openPage(stored, offset, symbolsPage, new([]byte)) // nil if the checksum still fails
	return table
}
