package sstable

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

const copyBuffer = 256 << 10

// CopyTo streams the file to w and verifies every checksum on the way. After an error, w may
// have received corrupt bytes. It uses a fixed buffer and bypasses the block cache.
func (r *Reader) CopyTo(ctx context.Context, w io.Writer) error {
	in := bufio.NewReaderSize(&tee{ctx: ctx, file: r, to: w}, int(min(r.Size, copyBuffer)))
	var last block.Handle
	for offset := uint64(0); offset < uint64(r.Size-footerSize); offset += last.Size {
		size, err := r.verifyNextPage(in, offset)
		if err != nil {
			return err
		}
		last = block.Handle{Offset: offset, Size: size}
	}
	footer, err := in.Peek(footerSize)
	if err == nil && !bytes.Equal(footer, appendFooter(nil, last, features(r.Table, &r.LargeValues))) {
		return r.corruptAt(uint64(r.Size-footerSize), "footer is not that of the pages before it")
	}
	return err
}

// verifyNextPage consumes the page at offset from in, checks it, and returns its size.
func (r *Reader) verifyNextPage(in *bufio.Reader, offset uint64) (uint64, error) {
	header, err := in.Peek(maxPageHeader) // the footer is longer
	if err != nil {
		return 0, err
	}
	length, n := binary.Uvarint(header[1:])
	body := uint64(1+n) + length
	room := uint64(r.Size-footerSize) - offset
	if n <= 0 || length > room || body+checksumSize > room {
		return 0, r.corruptAt(offset, "page lies outside the file")
	}
	sum := pageSeed(offset)
	for left := body; left > 0; {
		part, err := in.Peek(int(min(left, uint64(in.Size()/2))))
		if err != nil {
			return 0, err
		}
		sum = wire.Checksum(sum, part)
		left -= uint64(len(part))
		_, _ = in.Discard(len(part)) // it is in the buffer
	}
	var stored [checksumSize]byte
	if _, err := io.ReadFull(in, stored[:]); err != nil {
		return 0, err
	}
	if sum != binary.LittleEndian.Uint32(stored[:]) {
		return 0, r.corruptAt(offset, "page fails its checksum")
	}
	return body + checksumSize, nil
}

// tee reads a file from its start, and writes out what it reads.
type tee struct {
	ctx    context.Context
	file   *Reader
	to     io.Writer
	offset int64
}

func (t *tee) Read(p []byte) (int, error) {
	p = p[:min(int64(len(p)), t.file.Size-t.offset)]
	if len(p) == 0 {
		return 0, io.EOF
	}
	if err := t.ctx.Err(); err != nil {
		return 0, err
	}
	if err := t.file.readAt(p, uint64(t.offset)); err != nil {
		return 0, err
	}
	if _, err := t.to.Write(p); err != nil {
		return 0, err
	}
	t.offset += int64(len(p))
	return len(p), nil
}

// Symbols returns copies of the file's FSST symbol tables, which are needed to decode its blocks.
func (r *Reader) Symbols() ([]block.Symbols, error) {
	tables := make([]block.Symbols, len(r.symbolPages))
	for i, h := range r.symbolPages {
		page, err := r.read(h, symbolsPage, new(buffers))
		if err != nil {
			return nil, err
		}
		tables[i] = page
	}
	return tables, nil
}
