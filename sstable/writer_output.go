package sstable

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// output appends pages to a file through a buffer. Its first error is sticky and stops all
// writes, so callers need not check each one.
type output struct {
	file     env.File
	written  uint64 // the file offset of buf
	buf      []byte
	reserved []reservation // by symbol table number
	err      error
}

const (
	outputBuffer = 128 << 10
	// syncStep is how many bytes are sent to the disk at a time, so that it works while the file is being made.
	syncStep = 2 << 20
)

func (o *output) size() uint64 { return o.written + uint64(len(o.buf)) }

// page appends an uncompressed page.
func (o *output) page(kind pageKind, payload []byte) block.Handle {
	return o.packed(kind, payload, Uncompressed)
}

// packed appends a page whose payload is already compressed with codec.
func (o *output) packed(kind pageKind, payload []byte, codec Codec) block.Handle {
	offset := o.size()
	start := len(o.buf)
	o.buf = appendPageHeader(o.buf, kind, codec, len(payload))
	sum := wire.Checksum(wire.Checksum(pageSeed(offset), o.buf[start:]), payload)
	if len(payload) > outputBuffer {
		o.flush()
		o.write(payload)
	} else {
		o.buf = append(o.buf, payload...)
	}
	o.buf = binary.LittleEndian.AppendUint32(o.buf, sum)
	if len(o.buf) >= outputBuffer {
		o.flush()
	}
	return block.Handle{Offset: offset, Size: o.size() - offset}
}

// fail records an error that makes the file useless, unless there has been one.
func (o *output) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

func (o *output) flush() {
	o.write(o.buf)
	o.buf = o.buf[:0]
}

func (o *output) write(b []byte) {
	if o.err == nil {
		_, o.err = o.file.WriteAt(b, int64(o.written))
	}
	from := o.written &^ (syncStep - 1)
	o.written += uint64(len(b))
	if to := o.written &^ (syncStep - 1); to > from && o.err == nil {
		o.file.StartSync(int64(from), int64(to-from))
	}
}

// overwrite replaces earlier bytes. They must have been appended all at once, so that they are
// either all in the buffer or all in the file.
func (o *output) overwrite(offset uint64, b []byte) {
	if offset >= o.written {
		copy(o.buf[offset-o.written:], b)
	} else if o.err == nil {
		_, o.err = o.file.WriteAt(b, int64(offset))
	}
}
