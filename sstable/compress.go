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

// maxInflated bounds what a compressed page may claim to hold. A larger page
// is stored as it is, where the file's own length bounds it.
const maxInflated = 4 << 20

// The zstd coders start no goroutine when used on whole buffers, but each has a channel. One
// that is made in a testing/synctest bubble ends the process if it is used outside. So no
// coder is shared between databases, and each makes its channel along with its owner.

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
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(maxInflated))
}

func (s *FileCache) inflate(codec Codec, packed []byte, buf *[]byte) ([]byte, bool) {
	size, n := binary.Uvarint(packed)
	if n <= 0 || size > maxInflated {
		return nil, false
	}
	out := resize(buf, int(size))
	var err error
	switch codec {
	case S2: // its own format begins with the size
		out, err = s2.Decode(out, packed)
	case Zstd:
		out, err = s.zstd.DecodeAll(packed[n:], out[:0])
	default:
		return nil, false
	}
	return out, err == nil && len(out) == int(size)
}

// compressor compresses pages where that pays, and tries ever more seldom where
// it does not.
type compressor struct {
	codec      Codec
	zstd       *zstd.Encoder // set if that is the codec
	skip, wait int
	buf        []byte
}

const longestWait = 64

// pack returns the payload as it should be stored, lent until the next call.
func (c *compressor) pack(payload []byte) ([]byte, Codec) {
	if c.codec == Uncompressed || len(payload) > maxInflated {
		return payload, Uncompressed
	}
	if c.skip > 0 {
		c.skip--
		return payload, Uncompressed
	}
	// S2 is chosen for speed, so it must save more to be worth a reader's time.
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
	c.wait = min(2*c.wait+1, longestWait)
	return payload, Uncompressed
}
