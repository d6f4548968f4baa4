package wal

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// A Writer reserves a segment's length before it writes there, and each sync makes that
// length durable. So the frames of a crashed log end before its file does, unless the file
// had grown since the last sync. This file works out from the frames how long it was by then.

// cutFinder follows a Writer's reservations through the frames of one segment.
type cutFinder struct {
	// growths are those of a Writer whose disk had room, in order.
	growths []growth
	// synced is the offset up to which a frame says that the segment was synced.
	synced int64
	// sources are the lengths from which whole steps lead to the file's. Explained is set if
	// a Writer may have asked for just one of them, as it does on a disk that is nearly full.
	sources   []int64
	explained bool
	afterMark bool
}

// growth says that once the record ending at end was appended, the file had that length.
type growth struct{ end, length int64 }

// findCut returns the place at which the segment ends inside its frames, if its length is one
// that no crash leaves on a disk with room, and that no Writer asks of a full one.
func (r *reader) findCut() (*errs.Damage, error) {
	f := newCutFinder(r.size)
	offset, overruns, err := f.follow(r)
	if err != nil || !overruns || f.explained || r.size >= f.durableLength() {
		return nil, err
	}
	size, err := r.file.Size()
	if err != nil || size != r.size { // a live Writer is making it longer
		return nil, err
	}
	cause := fmt.Sprintf("log segment has been cut short, from at least %d bytes to %d", f.durableLength(), size)
	return &errs.Damage{File: r.path, Offset: offset, Cause: cause}, nil
}

func newCutFinder(size int64) *cutFinder {
	f := &cutFinder{growths: []growth{{length: minStep}}}
	for length := size; length >= 0; length -= min(max(length/2, minStep), maxStep) {
		f.sources = append(f.sources, length)
	}
	f.noteRequest(0)
	f.noteRequest(segmentHeaderSize + trailerSize)
	return f
}

// follow returns the offset of the first frame that is not whole, and whether that is for
// want of bytes in the file.
func (f *cutFinder) follow(r *reader) (offset int64, overruns bool, _ error) {
	for offset = segmentHeaderSize; ; {
		f.noteRequest(offset + trailerSize) // for a mark
		b, err := r.from(offset, frameHeaderSize)
		if err != nil {
			return 0, false, err
		}
		if len(b) < frameHeaderSize {
			return offset, len(b) == 0 || b[0] == frameTag, nil
		}
		h, ok := r.framer.parse(b, offset)
		if !ok || h.kind == kindEnd {
			return offset, false, nil
		}
		if h.synced.segment == r.framer.number {
			f.synced = max(f.synced, h.synced.offset)
		}
		start := offset + frameHeaderSize
		payload, err := r.from(start, int(h.length))
		if err != nil {
			return 0, false, err
		}
		if len(payload) < int(h.length) {
			return offset, f.noteRecords(start, payload), nil
		}
		payload = payload[:h.length]
		if r.framer.checksum(offset, payload) != h.sum || !f.noteRecords(start, payload) {
			return offset, false, nil
		}
		f.afterMark = h.kind == kindMark
		offset = start + int64(h.length)
	}
}

// noteRecords takes a payload that lies at start, or as much of it as there is. It reports
// whether the records could be told apart, which they cannot past a sector that was lost.
func (f *cutFinder) noteRecords(start int64, payload []byte) bool {
	for at := int64(0); at < int64(len(payload)); {
		size, n := binary.Uvarint(payload[at:])
		if n == 0 {
			break
		}
		if n < 0 || size == 0 || size > maxRecord {
			return false
		}
		first := at == 0
		at += int64(n) + int64(size)
		// Append asks for room for a frame header even if the record then joins a frame.
		need := start + at + trailerSize
		if !first {
			need += frameHeaderSize
		} else if f.afterMark {
			f.noteRequest(need - frameHeaderSize) // the mark may have come while the file grew
		}
		f.noteRequest(need)
		if have := f.growths[len(f.growths)-1].length; need > have {
			f.growths = append(f.growths, growth{end: start + at, length: max(nextLength(have), need)})
		}
	}
	return true
}

func (f *cutFinder) noteRequest(length int64) {
	f.explained = f.explained || slices.Contains(f.sources, length)
}

// durableLength returns the file's length as of the last sync that a frame tells of.
func (f *cutFinder) durableLength() (length int64) {
	for _, g := range f.growths {
		if g.end <= f.synced {
			length = g.length
		}
	}
	return length
}

// nextLength returns the length to which a segment grows by one step.
func nextLength(have int64) int64 { return have + min(max(have, minStep), maxStep) }
