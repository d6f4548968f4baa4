package sstable

import (
	"encoding/binary"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// output appends pages to a file. After an error it writes no more, so its
// users need check only now and then.
type output struct {
	file    env.File
	written uint64
	buf     []byte
	rooms   []symbolRoom // for the symbol tables, by number
	err     error
}

const outputBuffer = 128 << 10

func (o *output) size() uint64 { return o.written + uint64(len(o.buf)) }

func (o *output) page(kind pageKind, payload []byte) block.Handle {
	return o.packed(kind, payload, Uncompressed)
}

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
	if o.buf = binary.LittleEndian.AppendUint32(o.buf, sum); len(o.buf) >= outputBuffer {
		o.flush()
	}
	return block.Handle{Offset: offset, Size: o.size() - offset}
}

func (o *output) flush() {
	o.write(o.buf)
	o.buf = o.buf[:0]
}

func (o *output) write(b []byte) {
	if o.err == nil {
		_, o.err = o.file.WriteAt(b, int64(o.written))
	}
	o.written += uint64(len(b))
}

// overwrite replaces bytes that were appended in one piece.
func (o *output) overwrite(offset uint64, b []byte) {
	if offset >= o.written {
		copy(o.buf[offset-o.written:], b)
	} else if o.err == nil {
		_, o.err = o.file.WriteAt(b, int64(offset))
	}
}
