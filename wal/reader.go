package wal

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/ringstone/ringstone/internal/base/env"
)

// readAhead is the minimum size of a read from the file.
const readAhead = 64 << 10

// reader reads one segment through a window that slides along it.
type reader struct {
	path   string
	file   env.File
	framer framer
	size   int64
	window []byte
	start  int64 // the offset of window
}

// refresh forgets what was read, since a live Writer may have added to the file.
func (r *reader) refresh() (err error) {
	r.window = r.window[:0]
	r.size, err = r.file.Size()
	return err
}

// bytesAt returns the bytes at offset: at least n, or all that the file has. They are valid until
// the next call.
func (r *reader) bytesAt(offset int64, n int) ([]byte, error) {
	left := r.size - offset
	if left <= 0 {
		return nil, nil
	}
	end := offset + min(int64(n), left)
	windowEnd := r.start + int64(len(r.window))
	if r.start <= offset && end <= windowEnd {
		return r.window[offset-r.start:], nil
	}
	n = int(min(int64(max(n, readAhead)), left))
	if cap(r.window) < n {
		r.window = make([]byte, n)
	}
	r.window = r.window[:n]
	r.start = offset
	if got, err := r.file.ReadAt(r.window, offset); got < n {
		if err == nil || errors.Is(err, io.EOF) {
			err = fmt.Errorf("%s: offset %d: %w", r.path, offset+int64(got), io.ErrUnexpectedEOF)
		}
		r.window = r.window[:0]
		return nil, err
	}
	return r.window, nil
}

// readHeader reads the segment's header.
func (r *reader) readHeader(number uint64) (identity, error) {
	if err := r.refresh(); err != nil {
		return identity{}, err
	}
	b, err := r.bytesAt(0, segmentHeaderSize)
	if err != nil {
		return identity{}, err
	}
	return parseSegmentHeader(r.path, number, b)
}

// frameAt returns the frame at offset, if a whole and valid one is there. The
// payload is valid until the next call.
func (r *reader) frameAt(offset int64) (h frameHeader, payload []byte, ok bool, err error) {
	b, err := r.bytesAt(offset, frameHeaderSize)
	if err != nil {
		return h, nil, false, err
	}
	h, ok = r.framer.parse(b, offset)
	if !ok || int64(h.length) > r.size-offset-frameHeaderSize {
		return h, nil, false, nil
	}
	if b, err = r.bytesAt(offset+frameHeaderSize, int(h.length)); err != nil {
		return h, nil, false, err
	}
	payload = b[:h.length]
	return h, payload, r.framer.checksum(offset, payload) == h.sum, nil
}

// nextTag returns the offset of the next frameTag byte, or the file's size, and whether it passed
// any byte that is not zero.
func (r *reader) nextTag(offset int64) (next int64, nonZero bool, err error) {
	for offset < r.size {
		b, err := r.bytesAt(offset, 1)
		if err != nil {
			return 0, false, err
		}
		b, _, found := bytes.Cut(b[:min(len(b), len(zeros))], []byte{frameTag})
		offset += int64(len(b))
		nonZero = nonZero || !bytes.Equal(b, zeros[:len(b)])
		if found {
			break
		}
	}
	return offset, nonZero, nil
}

// syncedPast looks at every byte from offset on for a frame header that says the
// log was synced past bad. The header alone is proof, whatever became of its payload.
func (r *reader) syncedPast(bad location, offset int64) (synced bool, err error) {
	for {
		offset, _, err = r.nextTag(offset)
		if err != nil || offset >= r.size {
			return false, err
		}
		b, err := r.bytesAt(offset, frameHeaderSize)
		if err != nil {
			return false, err
		}
		h, ok := r.framer.parse(b, offset)
		switch {
		case !ok:
			offset++
		case h.synced.after(bad):
			return true, nil
		default:
			offset += frameHeaderSize + int64(h.length)
		}
	}
}
