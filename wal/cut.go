package wal

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// This file tells a segment that was truncated ("cut"), as by an incomplete copy, from one that a
// crash tore. Only Scavenge uses it.
//
// A Writer reserves space before it writes there, and each sync makes the file's length durable. So
// a crash never leaves a segment shorter than it was at its last sync, and that length can be
// recomputed from the frames. The exception is a nearly full disk, where a Writer reserves only
// what it needs: a length that such a request explains is not reported.

// cutFinder recomputes a Writer's space reservations from the frames of one segment.
type cutFinder struct {
	// growths are the reservations of a Writer whose disk had room, in order.
	growths []growth
	// synced is the greatest offset up to which a frame says that the segment was synced.
	synced int64
	// sources are the lengths from which whole growth steps lead to the file's length.
	sources []int64
	// explained is set if a Writer on a nearly full disk may have reserved exactly one of sources.
	explained bool
	// afterMark is set if the previous frame was a mark frame.
	afterMark bool
}

// growth says that once the record ending at end was appended, the file had that length.
type growth struct{ end, length int64 }

// findCut returns where the segment was truncated, or nil if a crash or a full disk can explain its
// length.
func (r *reader) findCut() (*errs.Corruption, error) {
	f := newCutFinder(r.size)
	offset, overruns, err := f.follow(r)
	if err != nil {
		return nil, err
	}
	if !overruns || f.explained || r.size >= f.durableLength() {
		return nil, nil
	}
	size, err := r.file.Size()
	if err != nil {
		return nil, err
	}
	if size != r.size {
		return nil, nil // a live Writer is extending the file
	}
	cause := fmt.Sprintf("log segment has been cut short, from at least %d bytes to %d", f.durableLength(), size)
	return &errs.Corruption{File: r.path, Offset: offset, Cause: cause}, nil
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

// follow walks the frames. It returns the offset of the first that is not valid, and whether the
// reason is that the file ends inside it.
func (f *cutFinder) follow(r *reader) (offset int64, overruns bool, _ error) {
	for offset = segmentHeaderSize; ; {
		f.noteRequest(offset + trailerSize) // for a mark
		b, err := r.bytesAt(offset, frameHeaderSize)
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
		payload, err := r.bytesAt(start, int(h.length))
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

// noteRecords replays the reservations for the records of a payload, possibly incomplete, that lies
// at start. It reports whether their lengths could be decoded, which fails after a lost sector.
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

// noteRequest notes that a Writer may have needed the file to have this length.
func (f *cutFinder) noteRequest(length int64) {
	f.explained = f.explained || slices.Contains(f.sources, length)
}

// durableLength returns the file's length as of the last sync that a frame records.
func (f *cutFinder) durableLength() (length int64) {
	for _, g := range f.growths {
		if g.end <= f.synced {
			length = g.length
		}
	}
	return length
}
