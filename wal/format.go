package wal

import (
	"encoding/binary"
	"fmt"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/wire"
)

const (
	magic             = "RINGSLOG"
	formatVersion     = 2
	segmentHeaderSize = 32
	frameHeaderSize   = 26
	maxPayload        = maxRecord + binary.MaxVarintLen32

	// frameTag opens every frame. It is not zero and never occurs in UTF-8, so
	// a search for it passes quickly over reserved space and over text.
	frameTag = 0xF7
)

var (
	le = binary.LittleEndian

	// zeros is a read-only source of zero bytes.
	zeros [256 << 10]byte
)

// location is the address of a byte in the log.
type location struct {
	segment uint64
	offset  int64
}

func (p location) after(q location) bool {
	if p.segment != q.segment {
		return p.segment > q.segment
	}
	return p.offset > q.offset
}

// identity is the content of a segment's header. It also salts the checksums of the segment's
// frames.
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
// version is corruption and not a newer format.
func parseSegmentHeader(path string, number uint64, b []byte) (identity, error) {
	switch {
	case len(b) < segmentHeaderSize:
		return identity{}, errs.Corrupt(path, int64(len(b)), "log segment ends inside its header")
	case string(b[:8]) != magic:
		return identity{}, errs.Corrupt(path, 0, "not a log segment")
	case wire.Checksum(0, b[:28]) != le.Uint32(b[28:]):
		return identity{}, errs.Corrupt(path, 0, "log segment header fails its checksum")
	}
	version := le.Uint32(b[8:])
	id := identity{number: le.Uint64(b[12:]), origin: le.Uint64(b[20:])}
	switch {
	case version > formatVersion:
		return identity{}, fmt.Errorf("%s: log format %d is newer than %d: %w", path, version, formatVersion, errs.ErrVersion)
	case version == 0 || id.origin > id.number:
		return identity{}, errs.Corrupt(path, 8, "impossible log segment header")
	case id.number != number:
		return identity{}, errs.Corrupt(path, 12, fmt.Sprintf("file holds log segment %d", id.number))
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
	length uint32   // of the payload
	synced location // the log was durable up to here when the frame was written
	sum    uint32   // of the payload
}

// framer encodes and verifies the frames of one segment. It is not safe for concurrent use.
type framer struct {
	identity
	scratch [24]byte // for the salt; a local array would escape to the heap
}

// checksum returns the checksum of b, salted with the segment's identity and the frame's offset, so
// that a stale or misplaced frame is not valid.
func (f *framer) checksum(offset int64, b []byte) uint32 {
	le.PutUint64(f.scratch[0:], f.origin)
	le.PutUint64(f.scratch[8:], f.number)
	le.PutUint64(f.scratch[16:], uint64(offset))
	return wire.Checksum(wire.Checksum(0, f.scratch[:]), b)
}

// fillHeader fills in the header of b, a whole frame that will lie at offset.
func (f *framer) fillHeader(b []byte, offset int64, kind frameKind, synced location) {
	b[0] = frameTag
	b[1] = byte(kind)
	le.PutUint32(b[2:], uint32(len(b)-frameHeaderSize))
	le.PutUint32(b[6:], uint32(f.number-synced.segment))
	le.PutUint64(b[10:], uint64(synced.offset))
	le.PutUint32(b[18:], f.checksum(offset, b[frameHeaderSize:]))
	le.PutUint32(b[22:], f.checksum(offset, b[:22]))
}

// parse decodes the frame header at the start of b, which was read at offset, and reports whether
// it is valid. If only its checksum is wrong, the decoded header is still returned.
func (f *framer) parse(b []byte, offset int64) (frameHeader, bool) {
	if len(b) < frameHeaderSize || b[0] != frameTag {
		return frameHeader{}, false
	}
	segmentsBack := uint64(le.Uint32(b[6:]))
	h := frameHeader{
		kind:   frameKind(b[1]),
		length: le.Uint32(b[2:]),
		synced: location{segment: f.number - segmentsBack, offset: int64(le.Uint64(b[10:]))},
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
	beforeLog := segmentsBack > f.number-f.origin || h.synced.offset < 0
	afterFrame := h.synced.after(location{segment: f.number, offset: offset})
	if beforeLog || afterFrame {
		return frameHeader{}, false
	}
	return h, f.checksum(offset, b[:22]) == le.Uint32(b[22:])
}
