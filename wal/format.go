package wal

import (
	"encoding/binary"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/wire"
)

const (
	magic             = "RINGSLOG"
	formatVersion     = 1
	segmentHeaderSize = 32
	frameHeaderSize   = 26
	maxPayload        = maxRecord + binary.MaxVarintLen32

	// frameTag opens every frame. It is not zero and never occurs in UTF-8, so
	// a search for it passes quickly over reserved space and over text.
	frameTag = 0xF7
)

var (
	le = binary.LittleEndian

	// zeros is never written to.
	zeros [256 << 10]byte
)

// place is a byte of the log.
type place struct {
	segment uint64
	offset  int64
}

func (p place) after(q place) bool {
	return p.segment > q.segment || p.segment == q.segment && p.offset > q.offset
}

// identity is what a segment's header says, and what its checksums are bound to.
type identity struct {
	number uint64
	origin uint64 // the number of the segment that began this log
}

func (id identity) header() []byte {
	b := append(make([]byte, 0, segmentHeaderSize), magic...)
	b = le.AppendUint32(b, formatVersion)
	b = le.AppendUint64(b, id.number)
	b = le.AppendUint64(b, id.origin)
	return le.AppendUint32(b, wire.Checksum(0, b))
}

// parseSegmentHeader reads the header b of the file at path, which should be
// segment number. It tests the checksum first, so that a flipped bit in the
// version is damage and not a newer format.
func parseSegmentHeader(path string, number uint64, b []byte) (identity, error) {
	switch {
	case len(b) < segmentHeaderSize:
		return identity{}, errs.Damaged(path, int64(len(b)), "log segment ends inside its header")
	case string(b[:8]) != magic:
		return identity{}, errs.Damaged(path, 0, "not a log segment")
	case wire.Checksum(0, b[:28]) != le.Uint32(b[28:]):
		return identity{}, errs.Damaged(path, 0, "log segment header fails its checksum")
	}
	version := le.Uint32(b[8:])
	id := identity{number: le.Uint64(b[12:]), origin: le.Uint64(b[20:])}
	switch {
	case version > formatVersion:
		return identity{}, fmt.Errorf("%s: log format %d is newer than %d: %w", path, version, formatVersion, errs.ErrVersion)
	case version == 0 || id.origin > id.number:
		return identity{}, errs.Damaged(path, 8, "impossible log segment header")
	case id.number != number:
		return identity{}, errs.Damaged(path, 12, fmt.Sprintf("file holds log segment %d", id.number))
	}
	return id, nil
}

type frameKind uint8

const (
	kindRecords frameKind = 1 + iota
	kindMark
	kindEnd
)

type frameHeader struct {
	kind   frameKind
	length uint32 // of the payload
	synced place  // all before it was durable when the frame was written
	sum    uint32 // of the payload
}

// framer makes and checks the frames of one segment, for one goroutine at a time.
type framer struct {
	identity
	scratch [24]byte // here because what is checksummed escapes to the heap
}

// checksum binds b to the frame at offset, so that a frame is valid nowhere but
// where it was written.
func (f *framer) checksum(offset int64, b []byte) uint32 {
	le.PutUint64(f.scratch[0:], f.origin)
	le.PutUint64(f.scratch[8:], f.number)
	le.PutUint64(f.scratch[16:], uint64(offset))
	return wire.Checksum(wire.Checksum(0, f.scratch[:]), b)
}

// seal fills in the header of b, a whole frame that will lie at offset.
func (f *framer) seal(b []byte, offset int64, kind frameKind, synced place) {
	b[0], b[1] = frameTag, byte(kind)
	le.PutUint32(b[2:], uint32(len(b)-frameHeaderSize))
	le.PutUint32(b[6:], uint32(f.number-synced.segment))
	le.PutUint64(b[10:], uint64(synced.offset))
	le.PutUint32(b[18:], f.checksum(offset, b[frameHeaderSize:]))
	le.PutUint32(b[22:], f.checksum(offset, b[:22]))
}

// parse returns the frame header that b, read at offset, begins with, if it
// begins with one that a Writer could have put there.
func (f *framer) parse(b []byte, offset int64) (frameHeader, bool) {
	if len(b) < frameHeaderSize || b[0] != frameTag {
		return frameHeader{}, false
	}
	lag := uint64(le.Uint32(b[6:]))
	h := frameHeader{
		kind:   frameKind(b[1]),
		length: le.Uint32(b[2:]),
		synced: place{f.number - lag, int64(le.Uint64(b[10:]))},
		sum:    le.Uint32(b[18:]),
	}
	switch h.kind {
	case kindRecords:
		if h.length == 0 || h.length > maxPayload {
			return frameHeader{}, false
		}
	case kindMark, kindEnd:
		if h.length != 0 {
			return frameHeader{}, false
		}
	default:
		return frameHeader{}, false
	}
	if lag > f.number-f.origin || h.synced.offset < 0 || h.synced.after(place{f.number, offset}) {
		return frameHeader{}, false
	}
	return h, f.checksum(offset, b[:22]) == le.Uint32(b[22:])
}
