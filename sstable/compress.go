package sstable

import (
	"encoding/binary"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/ringstone/ringstone/internal/base/wire"
)

// Codec says how a page is compressed. Files store these numbers.
type Codec uint8

// The codecs.
const (
	Uncompressed Codec = iota
	S2
	Zstd
)

// maxDecompressed bounds the decompressed size that a page may claim, so that a corrupt length
// cannot force a huge allocation. Larger pages are stored uncompressed.
const maxDecompressed = 4 << 20

// A zstd encoder or decoder starts no goroutine when used on whole buffers, but it owns a
// channel. A channel made inside a testing/synctest bubble crashes the process if used outside
// it. So databases share no encoder or decoder, and each is fully initialised when its owner is
// created.

func newZstdEncoder() (*zstd.Encoder, error) {
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false),
		zstd.WithWindowSize(128<<10), zstd.WithLowerEncoderMem(true))
	if err != nil {
		return nil, err
	}
	encoder.EncodeAll([]byte{0}, nil) // the first use makes the channel
	return encoder, nil
}

func newZstdDecoder() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxDecompressed))
}

// decompress decodes a compressed payload into *buf, and reports whether it was well formed.
func (fc *FileCache) decompress(codec Codec, packed []byte, buf *[]byte) ([]byte, bool) {
	size, n := binary.Uvarint(packed)
	if n <= 0 || size > maxDecompressed {
		return nil, false
	}
	out := resize(buf, int(size))
	var err error
	switch codec {
	case S2: // the size is part of S2's own format
		out, err = s2.Decode(out, packed)
	case Zstd:
		out, err = fc.zstd.DecodeAll(packed[n:], out[:0])
	default:
		return nil, false
	}
	return out, err == nil && len(out) == int(size)
}

// compressor compresses pages when that saves enough. After a page that does not compress, it
// backs off exponentially, so that incompressible data costs little CPU.
type compressor struct {
	codec Codec
	zstd  *zstd.Encoder // set if that is the codec
	skip  int           // pages left to store without trying
	wait  int           // the value of skip after the next failure
	buf   []byte
}

// maxBackoff is the most pages that a compressor skips between attempts.
const maxBackoff = 64

// pack returns the payload as it should be stored, valid until the next call.
func (c *compressor) pack(payload []byte) ([]byte, Codec) {
	if c.codec == Uncompressed || len(payload) > maxDecompressed {
		return payload, Uncompressed
	}
	if c.skip > 0 {
		c.skip--
		return payload, Uncompressed
	}
	// S2 must save a fifth, since its users want speed. zstd need only save a sixteenth.
	var packed []byte
	worthwhile := len(payload) - len(payload)/5
	if c.codec == S2 {
		packed = s2.Encode(resize(&c.buf, s2.MaxEncodedLen(len(payload))), payload)
	} else {
		c.buf = c.zstd.EncodeAll(payload, wire.AppendCount(c.buf[:0], len(payload)))
		packed = c.buf
		worthwhile = len(payload) - len(payload)/16
	}
	if len(packed) < worthwhile {
		c.wait = 0
		return packed, c.codec
	}
	c.skip = c.wait
	c.wait = min(2*c.wait+1, maxBackoff)
	return payload, Uncompressed
}
