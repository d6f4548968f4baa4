package batch

import (
	"encoding/binary"
	"math"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Header is what a commit adds to its batch. A log record is the two together.
type Header struct {
	// Seq counts the database's commits.
	Seq uint64
	// Time is the commit's timestamp, which exceeds every other in the batch, and
	// Wall the clock.
	Time, Wall int64
	// Oldest is the least timestamp of a value in the batch.
	Oldest int64
	// Tied is that of the Batch.
	Tied bool
}

// Stamp returns the stamp that row.Pending stands for.
func (h *Header) Stamp() row.Stamp { return row.Stamp{Time: h.Time, Wall: h.Wall} }

// Append appends h.
func (h *Header) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(wire.AppendBool(dst, h.Tied), h.Seq)
	dst = binary.AppendVarint(dst, h.Wall)
	return binary.AppendVarint(binary.AppendVarint(dst, h.Time-h.Wall), h.Time-h.Oldest)
}

// Split returns the header and the operations of a log record.
func Split(record []byte) (h Header, ops []byte, ok bool) {
	in := wire.NewReader(record)
	flags := in.Byte()
	h.Tied = flags == 1
	h.Seq = in.Uvarint()
	h.Wall = in.Varint()
	h.Time = h.Wall + in.Varint()
	h.Oldest = h.Time - in.Varint()
	return h, in.Take(in.Len()), !in.Failed() && flags <= 1
}

// Reader walks a batch's operations. Its fields describe the last one read, and
// share the batch's bytes.
type Reader struct {
	Table            uint32
	Partition        []byte // for a span, its owner
	UserTimestamp    bool   // its timestamp is the caller's
	IsRangeTombstone bool

	Section          row.Section
	Clustering, Body []byte

	tag    byte
	lo, hi []byte
	stamp  row.Stamp
	extent row.Extent

	in   wire.Reader
	base row.Stamp
}

// NewReader returns a Reader of ops, in which row.Pending stands for base.
func NewReader(ops []byte, base row.Stamp) Reader { return Reader{in: wire.NewReader(ops), base: base} }

// Next reads an operation, and reports whether there was a well-framed one.
func (r *Reader) Next() bool {
	in := &r.in
	if in.Len() == 0 {
		return false
	}
	tag := in.Byte()
	if tag&opNewTable != 0 {
		r.Table = uint32(in.Upto(math.MaxInt32))
	}
	if tag&opSamePartition == 0 {
		r.Partition = in.Bytes()
	}
	r.tag = tag
	r.UserTimestamp = tag&opUserTimestamp != 0
	r.IsRangeTombstone = tag&opRangeTombstone != 0
	if r.IsRangeTombstone {
		r.lo, r.hi, r.stamp, r.extent = in.Bytes(), in.Bytes(), row.ReadStamp(in, r.base), row.Extent(tag>>extentShift)
	} else {
		r.Section = row.Section(tag & opStatic)
		r.Clustering = in.Bytes()
		r.Body = in.Bytes()
	}
	return !in.Failed()
}

// RangeTombstone returns the last operation's span, with bounds of its own.
func (r *Reader) RangeTombstone() row.RangeTombstone {
	n := len(r.Partition)
	b := make([]byte, 0, 2*n+len(r.lo)+len(r.hi))
	b = append(append(append(append(b, r.Partition...), r.lo...), r.Partition...), r.hi...)
	return row.RangeTombstone{
		Range: row.Range{Lo: b[: n+len(r.lo) : n+len(r.lo)], Hi: b[n+len(r.lo):]},
		Time:  r.stamp.Time, Wall: r.stamp.Wall, Extent: r.extent, Owner: n,
	}
}
