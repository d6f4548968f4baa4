package batch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// AddSealed adds the writes of a sealed batch, each with a caller's timestamp. The bytes
// may come from anywhere, so it takes only what Seal could have made of valid writes.
// named returns a table of this database, or an error. After an error b may hold some
// of the writes, and must not be committed.
func (b *Batch) AddSealed(sealed []byte, named func(string) (*schema.Table, error)) error {
	content, err := contentOf(sealed)
	if err != nil {
		return err
	}
	in := wire.NewReader(content)
	in.Take(len(sealedMagic) + 1)
	u := unsealer{into: b, tables: map[uint32]*renaming{}}
	u.stamp.Wall = in.Varint()
	if u.stamp.Time = u.stamp.Wall + in.Varint(); !inBounds(u.stamp.Wall) || !inBounds(u.stamp.Time) {
		return damaged(len(sealedMagic)+1, "its timestamp is out of range")
	}
	names := map[string]bool{}
	for range in.Count() {
		at := len(content) - in.Len()
		theirs := schema.Read(&in)
		if theirs == nil || theirs.ID == 0 || u.tables[theirs.ID] != nil || names[theirs.Name] {
			return damaged(at, "a table's definition is malformed")
		}
		ours, err := named(theirs.Name)
		if err != nil {
			return err
		}
		if u.tables[theirs.ID], err = newRenaming(theirs, ours); err != nil {
			return err
		}
		names[theirs.Name] = true
	}
	if in.Failed() {
		return damaged(len(sealedMagic)+1, "its header is malformed")
	}
	return u.addAll(in.Take(in.Len()), len(content))
}

// contentOf returns what a sealed batch's checksum covers, if that is sound and readable.
func contentOf(sealed []byte) ([]byte, error) {
	end := len(sealed) - 4
	switch {
	case !bytes.HasPrefix(sealed, []byte(sealedMagic)):
		return nil, damaged(0, "it does not begin as one")
	case end <= len(sealedMagic) || wire.Checksum(0, sealed[:end]) != binary.LittleEndian.Uint32(sealed[end:]):
		return nil, damaged(end, "the checksum does not match")
	case sealed[len(sealedMagic)]&^(schema.FeatureMarshaled<<featureShift) != sealedVersion:
		return nil, fmt.Errorf("sealed batch of format %d, and this release reads %d: %w", sealed[len(sealedMagic)], sealedVersion, errs.ErrVersion)
	}
	return sealed[:end], nil
}

func damaged(offset int, cause string) error {
	return errs.Damaged("sealed batch", int64(offset), cause)
}

// renaming leads from a sealed table to this database's.
type renaming struct {
	*schema.Table
	columns map[uint32]*ownColumn // outside the key, by their sealed ids
}

type ownColumn struct {
	schema.Column
	kind keycodec.Kind
}

func newRenaming(theirs, ours *schema.Table) (*renaming, error) {
	if err := ours.Takes(theirs, "sealed batch"); err != nil {
		return nil, err
	}
	r := &renaming{ours, make(map[uint32]*ownColumn, len(theirs.Columns))}
	for _, c := range theirs.Columns {
		if own, _ := ours.Column(c.Name); !c.Role.IsKey() {
			r.columns[c.ID] = &ownColumn{own, own.Type.Kind()}
		}
	}
	return r, nil
}

// unsealer checks operations, and adds them to a batch under its own ids.
type unsealer struct {
	Checker
	into   *Batch
	stamp  row.Stamp
	tables map[uint32]*renaming
	weight weight
	keys   schema.KeyChecker

	key, body []byte
}

var errMalformed = errors.New("a write is malformed")

// addAll adds ops, which end at the given offset.
func (u *unsealer) addAll(ops []byte, end int) error {
	for op := NewReader(ops, u.stamp); op.in.Len() > 0; {
		at := end - op.in.Len()
		err := errMalformed
		if op.Next() {
			err = u.add(&op)
		}
		if errors.Is(err, errs.ErrLimit) {
			return err
		} else if err != nil {
			return damaged(at, err.Error())
		}
	}
	return nil
}

func (u *unsealer) add(op *Reader) error {
	t := u.tables[op.Table]
	if t == nil || !op.IsRangeTombstone && u.overfull(op.Body) || !u.check(op, t.Table) {
		return errMalformed
	}
	if err := cmp.Or(u.weight.add(op, &u.row), u.checkKey(op, t.Table)); err != nil {
		return err
	}
	if !op.IsRangeTombstone {
		return u.addRow(op, t)
	}
	if !u.plausible(op.stamp) || op.stamp.TTL != 0 || !u.fitsExtent(op, t.Table) {
		return errMalformed
	}
	return u.into.AddRangeTombstone(t.ID, op.RangeTombstone())
}

// overfull reports whether a body is plainly more than one write can be.
func (u *unsealer) overfull(body []byte) bool {
	return len(body) > MaxRow || u.row.Crowded(body, schema.MaxColumns)
}

// checkKey vets op's key, which is that of a span's owner, a static row or a row.
func (u *unsealer) checkKey(op *Reader, t *schema.Table) error {
	switch route := op.IsRangeTombstone && op.extent == row.OfRoute; {
	case route && !u.keys.IsRoute(t, op.Partition), !route && !u.keys.IsPartition(t, op.Partition):
		return errors.New("a partition key is not valid, or not that of its token")
	case !op.IsRangeTombstone && op.Section == row.Rows && !u.keys.IsClustering(t, op.Clustering):
		return errors.New("a clustering key is not valid")
	}
	return nil
}

// plausible reports whether a write of this batch can have the stamp s.
func (u *unsealer) plausible(s row.Stamp) bool {
	return s.Time > row.Never && s.Time <= u.stamp.Time && inBounds(s.Wall) && (s.TTL == 0 || schema.IsTTL(s.TTL))
}

// maxBound is more than any prefix and bound of a clustering key take.
const maxBound = 1 << 20

// fitsExtent reports whether a span's bounds are those of its kind of delete.
func (u *unsealer) fitsExtent(op *Reader, t *schema.Table) bool {
	whole := len(op.lo) == 0 && string(op.hi) == "\xff"
	switch {
	case op.extent == row.OfRoute:
		return whole && t.Routed()
	case len(t.Clustering) == 0:
		return false
	case op.extent == row.OfPartition:
		return whole
	}
	isBound := func(b []byte) bool {
		_, _, rest, err := t.Codec.DecodeClustering(u.values[:0], u.buf[:0], b)
		return err == nil && len(b) > 0 && len(b) <= maxBound && (len(rest) == 0 || string(rest) == "\xff" || string(rest) == "\x40")
	}
	return isBound(op.lo) && isBound(op.hi)
}

// addRow adds u.row, which is op's.
func (u *unsealer) addRow(op *Reader, t *renaming) error {
	r := &u.row
	marks := r.Marker.State != row.Absent
	deletes := r.Deletion.State != row.Absent
	stamp, shared := r.Stamp()
	if r.Empty() || !shared || !u.plausible(stamp) || deletes && (marks || len(r.Cells) > 0) || op.Section == row.Statics && (marks || deletes) {
		return errMalformed
	}
	for i := range r.Cells {
		c := &r.Cells[i]
		column, ok := t.columns[c.Column]
		if !ok || column.Section() != op.Section || c.State == row.Expired {
			return errMalformed
		}
		if err := column.check(c); err != nil {
			return fmt.Errorf("table %.100q: column %.100q: %w", t.Name, column.Name, err)
		}
		c.Column = column.ID
	}
	slices.SortFunc(r.Cells, func(a, b row.Cell) int { return cmp.Compare(a.Column, b.Column) })
	u.key = append(append(u.key[:0], op.Partition...), op.Clustering...)
	u.body = r.Append(u.body[:0], row.Pending)
	return u.into.AddRow(t.ID, op.Section, u.key, len(op.Partition), u.body, stamp.Time)
}

// check vets a cell's value.
func (c *ownColumn) check(cell *row.Cell) error {
	switch {
	case cell.State != row.Live:
		return nil
	case cell.IsBytes == c.kind.IsWord():
		return fmt.Errorf("a value is not of type %s", c.Type)
	case !cell.IsBytes:
		return keycodec.FromWord(c.kind, cell.Word).Check()
	}
	return c.CheckBytes(c.kind, cell.Bytes)
}
