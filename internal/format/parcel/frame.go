// Package parcel is the stream in which a token range or a route moves from one database to
// another, as in Cassandra's streaming. docs/format/parcel.md specifies the bytes.
//
// A parcel is a series of checksummed frames: a label that says what it holds; blocks of rows and
// range tombstones, in order of table and stream; and an end. Rows come in sorted runs, mostly as
// blocks copied from an SSTable, which an import checks and keeps. Its invariants are:
//
//   - Each checksum continues the one before, so no frame can be lost or moved.
//   - A Reader takes no byte beyond the end, and allocates only for bytes that have arrived.
//   - A Reader passes on only what a commit could have written. The rest of the engine
//     trusts its files, but a parcel comes from elsewhere.
//
// Start with Writer, then Reader and check.go. Converter converts rows to the importer's schema. Digest
// is how a drop knows that a range is still as it was exported.
package parcel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// frameKind says what a frame holds. Parcels store these numbers.
type frameKind uint8

// The first three are the streams of package sstable.
const (
	rowsFrame frameKind = iota
	staticsFrame
	rangeTombstonesFrame
	runFrame    // begins a sorted run, and has its symbol tables
	blocksFrame // blocks copied from an SSTable
	labelFrame
	endFrame
)

// stream returns the kind that stands for the frame's stream: rowsFrame for all three that carry rows.
func (k frameKind) stream() frameKind {
	if k == runFrame || k == blocksFrame {
		return rowsFrame
	}
	return k
}

const (
	magic         = "RINGPAR\n"
	formatVersion = 1
	// featurePurges marks a label that ends with its tables' purges.
	featurePurges = 1 << 0
	knownFeatures = featurePurges | schema.KnownFeatures

	checksumSize = 4
	headSize     = 1 + 4 + checksumSize
	// maxPayload leaves a frame's length within an int on every system.
	maxPayload = math.MaxInt32 - 1<<20
)

// output writes frames.
type output struct {
	w        io.Writer
	checksum uint32
	size     int64
	buf      []byte
}

func (o *output) writePreamble(features uint16) error {
	b := binary.LittleEndian.AppendUint16([]byte(magic), formatVersion)
	b = binary.LittleEndian.AppendUint16(b, features)
	return o.write(o.appendChecksum(b))
}

// appendChecksum adds b to the running checksum, and appends that.
func (o *output) appendChecksum(b []byte) []byte {
	o.checksum = wire.Checksum(o.checksum, b)
	return binary.LittleEndian.AppendUint32(b, o.checksum)
}

// begin returns the start of a frame, to which the caller appends the payload.
func (o *output) begin(kind frameKind) []byte {
	frame := append(o.buf[:0], byte(kind))
	return append(frame, make([]byte, headSize-1)...)
}

// finish writes a frame that begin started.
func (o *output) finish(frame []byte) error {
	payload := frame[headSize:]
	if len(payload) > maxPayload {
		return errHugeRow
	}
	// These two appends fill in the head, in the space that begin left.
	head := binary.LittleEndian.AppendUint32(frame[:1], uint32(len(payload)))
	o.appendChecksum(head)
	o.checksum = wire.Checksum(o.checksum, payload)
	o.buf = binary.LittleEndian.AppendUint32(frame, o.checksum)
	return o.write(o.buf)
}

var errHugeRow = fmt.Errorf("%w: a row in a parcel must be under 2 GiB", errs.ErrLimit)

func (o *output) write(b []byte) error {
	n, err := o.w.Write(b)
	o.size += int64(n)
	if err == nil && n < len(b) {
		err = io.ErrShortWrite
	}
	if err != nil {
		return fmt.Errorf("writing the parcel: %w", err)
	}
	return nil
}

const malformedFrame = "frame is malformed"

// input reads frames.
type input struct {
	r        io.Reader
	checksum uint32
	size     int64
	buf      []byte

	// The last frame read, and where it began.
	kind    frameKind
	payload []byte
	offset  int64
}

func (in *input) damaged(cause string) error { return errs.Corrupt("parcel", in.offset, cause) }

func (in *input) readPreamble() (features uint16, _ error) {
	b, err := in.read(len(magic) + 4)
	// Check the magic first, so that another kind of file is not reported as a short or corrupt parcel.
	if n := min(len(in.buf), len(magic)); string(in.buf[:n]) != magic[:n] {
		return 0, in.damaged("it does not begin as a parcel does")
	}
	if err != nil {
		return 0, err
	}
	if version := binary.LittleEndian.Uint16(b[len(magic):]); version != formatVersion {
		return 0, fmt.Errorf("parcel of format %d, and this release reads %d: %w", version, formatVersion, errs.ErrVersion)
	}
	features = binary.LittleEndian.Uint16(b[len(magic)+2:])
	if unknown := features &^ knownFeatures; unknown != 0 {
		return 0, fmt.Errorf("parcel requires unknown features %#x: %w", unknown, errs.ErrVersion)
	}
	return features, nil
}

// next reads a frame.
func (in *input) next() error {
	in.offset = in.size
	head, err := in.read(headSize - checksumSize)
	if err != nil {
		return err
	}
	length := binary.LittleEndian.Uint32(head[1:])
	in.kind = frameKind(head[0])
	if in.kind > endFrame || length > maxPayload {
		return in.damaged(malformedFrame)
	}
	in.payload, err = in.read(int(length))
	return err
}

// read returns the next n bytes, once the checksum after them has been verified. They are valid
// until the next call. The buffer grows only as bytes arrive, since n comes from outside.
func (in *input) read(n int) ([]byte, error) {
	const minGrowth = 64 << 10
	in.buf = in.buf[:0]
	for len(in.buf) < n+checksumSize {
		have := len(in.buf)
		want := min(n+checksumSize-have, max(have, minGrowth, cap(in.buf)-have))
		in.buf = slices.Grow(in.buf, want)
		got, err := io.ReadFull(in.r, in.buf[have:have+want])
		in.buf = in.buf[:have+got]
		in.size += int64(got)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, errs.Corrupt("parcel", in.size, "it has been cut short")
		}
		if err != nil {
			return nil, fmt.Errorf("reading the parcel: %w", err)
		}
	}
	in.checksum = wire.Checksum(in.checksum, in.buf[:n])
	if in.checksum != binary.LittleEndian.Uint32(in.buf[n:]) {
		return nil, in.damaged("frame fails its checksum")
	}
	return in.buf[:n], nil
}
