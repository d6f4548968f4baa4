package batch

import (
	"encoding/binary"
	"math"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
)

// Header is what a commit adds to its batch. A WAL record is the two together.
type Header struct {
	// Seq is the sequence number, which counts the database's commits.
	Seq uint64
	// Time is the commit's timestamp, which exceeds every other in the batch, and
	// Wall the clock.
	Time, Wall int64
	// Oldest is the least timestamp of a value in the batch.
	Oldest int64
	// Tied is Batch.Tied.
	Tied bool
	// Packed says that the record holds Batch.Packed, and not Batch.Bytes.
	Packed bool
}

// The bits of a header's first byte.
const (
	headerTied = 1 << iota
	headerPacked
)

// Stamp returns the stamp that row.Pending stands for.
func (h *Header) Stamp() row.Stamp { return row.Stamp{Time: h.Time, Wall: h.Wall} }

// Append appends h.
func (h *Header) Append(dst []byte) []byte {
	var flags byte
	if h.Tied {
		flags |= headerTied
	}
	if h.Packed {
		flags |= headerPacked
	}
	dst = append(dst, flags)
	dst = binary.AppendUvarint(dst, h.Seq)
	dst = binary.AppendVarint(dst, h.Wall)
	dst = binary.AppendVarint(dst, h.Time-h.Wall)
	return binary.AppendVarint(dst, h.Time-h.Oldest)
}

// Split returns the header and the operations of a WAL record, which may be packed.
func Split(record []byte) (h Header, ops []byte, ok bool) {
	in := wire.NewReader(record)
	flags := in.Byte()
	h.Tied = flags&headerTied != 0
	h.Packed = flags&headerPacked != 0
	h.Seq = in.Uvarint()
	h.Wall = in.Varint()
	h.Time = h.Wall + in.Varint()
	h.Oldest = h.Time - in.Varint()
	ops = in.Take(in.Len())
	return h, ops, !in.Failed() && flags <= headerTied|headerPacked
}

// Reader walks a batch's operations. Its fields describe the last one read, and
// share the batch's bytes.
type Reader struct {
	Table            uint32
	Partition        []byte // for a range tombstone, the partition key or route that it lies in
	UserTimestamp    bool   // it has a user timestamp, and not the commit's
	IsRangeTombstone bool

	// Of a write to a row.
	Section          row.Section
	Clustering, Body []byte

	// Of a range tombstone. lo and hi follow Partition.
	lo, hi []byte
	stamp  row.Stamp
	extent row.Extent

	tag  byte
	in   wire.Reader
	base row.Stamp
}

// NewReader returns a Reader of ops, in which row.Pending stands for base.
func NewReader(ops []byte, base row.Stamp) Reader { return Reader{in: wire.NewReader(ops), base: base} }

// Next reads an operation. It returns false at the end, or if the operation is truncated. It does
// not validate keys or bodies: see Checker.
func (r *Reader) Next() bool {
	in := &r.in
	if in.Len() == 0 {
		return false
	}
	if r.nextPlainRow() {
		return true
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
		r.lo = in.Bytes()
		r.hi = in.Bytes()
		r.stamp = row.ReadStamp(in, r.base)
		r.extent = row.Extent(tag >> extentShift)
	} else {
		r.Section = row.Section(tag & opStatic)
		r.Clustering = in.Bytes()
		r.Body = in.Bytes()
	}
	return !in.Failed()
}

// nextPlainRow is the fast path of Next, for a row of another partition of the same table, with short keys
// and a body of under 16 KiB. It reads nothing, and reports false, if the operation is any other.
func (r *Reader) nextPlainRow() bool {
	b := r.in.Rest()
	if len(b) < 2 || b[0] != 0 || b[1] >= 0x80 {
		return false
	}
	partitionEnd := 2 + int(b[1])
	if partitionEnd >= len(b) || b[partitionEnd] >= 0x80 {
		return false
	}
	clusteringEnd := partitionEnd + 1 + int(b[partitionEnd])
	bodyStart := clusteringEnd + 1
	if bodyStart >= len(b) {
		return false
	}
	bodyLen := int(b[clusteringEnd])
	if bodyLen >= 0x80 {
		bodyLen += int(b[bodyStart])<<7 - 0x80
		bodyStart++
	}
	end := bodyStart + bodyLen
	if bodyLen >= 1<<14 || end > len(b) {
		return false
	}
	r.in.Take(end)
	r.tag = 0
	r.UserTimestamp = false
	r.IsRangeTombstone = false
	r.Section = row.Rows
	r.Partition = b[2:partitionEnd:partitionEnd]
	r.Clustering = b[partitionEnd+1 : clusteringEnd : clusteringEnd]
	r.Body = b[bodyStart:end:end]
	return true
}

// RangeTombstone returns the last operation, which must be a range tombstone. Its bounds are
// copies.
func (r *Reader) RangeTombstone() row.RangeTombstone {
	b := make([]byte, 0, 2*len(r.Partition)+len(r.lo)+len(r.hi))
	b = append(b, r.Partition...)
	b = append(b, r.lo...)
	loLen := len(b)
	b = append(b, r.Partition...)
	b = append(b, r.hi...)
	return row.RangeTombstone{
		Range:     row.Range{Lo: b[:loLen:loLen], Hi: b[loLen:]},
		Time:      r.stamp.Time,
		Wall:      r.stamp.Wall,
		Extent:    r.extent,
		PrefixLen: len(r.Partition),
	}
}
