package batch

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/keycodec"
)

// Checker validates commits that were read from disk, since the memtable trusts its input. The zero
// value is ready to check a log from any commit on.
type Checker struct {
	started bool   // Next has accepted a commit
	lastSeq uint64 // the sequence number of the last one

	// Scratch space.
	unpacker unpacker
	row      row.Row
	values   []keycodec.Value
	buf      []byte
}

// Next splits a WAL record, and reports whether it is a valid next commit: it is well formed,
// and its sequence number is one more than that of the last commit that Next accepted, if any.
// schemaOf is as in Check. ops are not packed, and are valid until the next call or a change to record.
//
// If the record is refused, c still expects the same sequence number, and h is the record's
// header if that could be decoded, and otherwise zero.
func (c *Checker) Next(record []byte, schemaOf func(uint32) *schema.Table) (h Header, ops []byte, ok bool) {
	h, ops, ok = Split(record)
	if !ok {
		return Header{}, nil, false
	}
	inSequence := !c.started || h.Seq == c.lastSeq+1
	if h.Packed {
		ops, ok = c.unpacker.unpack(ops, schemaOf)
	}
	if !ok || !inSequence || !c.Check(&h, ops, schemaOf) {
		return h, nil, false
	}
	c.started = true
	c.lastSeq = h.Seq
	return h, ops, true
}

// Check reports whether ops are well formed. schemaOf returns nil for a table that has been
// dropped, whose keys and bodies are not checked.
func (c *Checker) Check(h *Header, ops []byte, schemaOf func(id uint32) *schema.Table) bool {
	r := NewReader(ops, h.Stamp())
	for r.Next() {
		if !c.check(&r, schemaOf(r.Table)) {
			return false
		}
	}
	return r.in.Done()
}

// check validates one operation. If it is a write to a row and t is not nil, its decoded body is
// left in c.row.
func (c *Checker) check(r *Reader, t *schema.Table) bool {
	if r.Table == 0 {
		return false
	}
	if r.IsRangeTombstone {
		if r.tag&opStatic != 0 {
			return false
		}
		return t == nil || c.checkRangeTombstone(r, t)
	}
	if r.tag>>extentShift != 0 {
		return false
	}
	return t == nil || c.checkRow(r, t)
}

func (c *Checker) checkRangeTombstone(r *Reader, t *schema.Table) bool {
	if tombstone := r.RangeTombstone(); tombstone.Empty() || tombstone.Extent > row.OfRoute {
		return false
	}
	if r.extent == row.OfRoute {
		return len(r.Partition) > 0 && t.Codec.RouteLen(r.Partition) == len(r.Partition)
	}
	return c.checkPartition(r, t)
}

func (c *Checker) checkPartition(r *Reader, t *schema.Table) bool {
	var n int
	var err error
	c.values, c.buf, n, err = t.Codec.DecodePartition(c.values[:0], c.buf[:0], r.Partition)
	return err == nil && n == len(r.Partition)
}

func (c *Checker) checkRow(r *Reader, t *schema.Table) bool {
	if !c.checkPartition(r, t) || !c.row.Decode(r.Body, r.base) {
		return false
	}
	if r.Section == row.Statics {
		return len(r.Clustering) == 0
	}
	var rest []byte
	var err error
	c.values, c.buf, rest, err = t.Codec.DecodeClustering(c.values[:0], c.buf[:0], r.Clustering)
	return err == nil && len(rest) == 0 && len(c.values) == len(t.Clustering)
}
