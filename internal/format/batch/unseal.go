package batch

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/keyframe"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// AddSealed adds the writes of a sealed batch, each with a user timestamp. The bytes are untrusted,
// so it accepts only what Seal could have made from valid writes. named looks up a table of this
// database. After an error b may hold some of the writes, and must not be committed.
func (b *Batch) AddSealed(sealed []byte, named func(string) (*schema.Table, error)) error {
	content, err := contentOf(sealed)
	if err != nil {
		return err
	}
	in := wire.NewReader(content)
	in.Take(len(sealedMagic) + 1)
	u := unsealer{into: b, tables: map[uint32]*tableMapping{}}
	u.stamp.Wall = in.Varint()
	u.stamp.Time = u.stamp.Wall + in.Varint()
	if !inBounds(u.stamp.Wall) || !inBounds(u.stamp.Time) {
		return damaged(len(sealedMagic)+1, "its timestamp is out of range")
	}
	names := map[string]bool{}
	for range in.Count() {
		at := len(content) - in.Len()
		sealedDef := schema.Read(&in)
		if sealedDef == nil || sealedDef.ID == 0 || u.tables[sealedDef.ID] != nil || names[sealedDef.Name] {
			return damaged(at, "a table's definition is malformed")
		}
		local, err := named(sealedDef.Name)
		if err != nil {
			return err
		}
		if u.tables[sealedDef.ID], err = newTableMapping(sealedDef, local); err != nil {
			return err
		}
		names[sealedDef.Name] = true
	}
	if in.Failed() {
		return damaged(len(sealedMagic)+1, "its header is malformed")
	}
	return u.addAll(in.Take(in.Len()), len(content))
}

// contentOf verifies a sealed batch's magic, checksum and version, and returns it without the
// checksum.
func contentOf(sealed []byte) ([]byte, error) {
	end := len(sealed) - 4
	switch {
	case !bytes.HasPrefix(sealed, []byte(sealedMagic)):
		return nil, damaged(0, "it does not begin as one")
	case end <= len(sealedMagic) || wire.Checksum(0, sealed[:end]) != binary.LittleEndian.Uint32(sealed[end:]):
		return nil, damaged(end, "the checksum does not match")
	case sealed[len(sealedMagic)]&^(knownSealedFeatures<<featureShift) != sealedVersion:
		return nil, fmt.Errorf("sealed batch of format %d, and this release reads %d: %w",
			sealed[len(sealedMagic)], sealedVersion, errs.ErrVersion)
	}
	return sealed[:end], nil
}

func damaged(offset int, cause string) error {
	return errs.Corrupt("sealed batch", int64(offset), cause)
}

// tableMapping maps a table of a sealed batch to this database's table of the same name.
type tableMapping struct {
	*schema.Table
	columns map[uint32]*localColumn // outside the key, by their sealed ids
}

type localColumn struct {
	schema.Column
	kind keycodec.Kind
}

func newTableMapping(sealedDef, local *schema.Table) (*tableMapping, error) {
	if err := local.CheckCompatible(sealedDef, "sealed batch"); err != nil {
		return nil, err
	}
	r := &tableMapping{Table: local, columns: make(map[uint32]*localColumn, len(sealedDef.Columns))}
	for _, c := range sealedDef.Columns {
		if !c.Role.IsKey() {
			column, _ := local.Column(c.Name) // CheckCompatible has checked that it exists
			r.columns[c.ID] = &localColumn{Column: column, kind: column.Type.Kind()}
		}
	}
	return r, nil
}

// unsealer checks operations, and adds them to a batch under its own ids.
type unsealer struct {
	Checker
	into   *Batch
	stamp  row.Stamp
	tables map[uint32]*tableMapping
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
		}
		if err != nil {
			return damaged(at, err.Error())
		}
	}
	return nil
}

func (u *unsealer) add(op *Reader) error {
	t := u.tables[op.Table]
	if t == nil {
		return errMalformed
	}
	oversized := !op.IsRangeTombstone && u.isOversized(op.Body)
	if oversized || !u.check(op, t.Table) {
		return errMalformed
	}
	if err := u.weight.add(op, &u.row); err != nil {
		return err
	}
	if err := u.checkKey(op, t.Table); err != nil {
		return err
	}
	if !op.IsRangeTombstone {
		return u.addRow(op, t)
	}
	if !u.isValidStamp(op.stamp) || op.stamp.TTL != 0 || !u.fitsExtent(op, t.Table) {
		return errMalformed
	}
	return u.into.AddRangeTombstone(t.ID, op.RangeTombstone())
}

// isOversized reports, without decoding all of it, whether a body is larger than one write can be.
func (u *unsealer) isOversized(body []byte) bool {
	return len(body) > MaxRow || u.row.HasMoreCellsThan(body, schema.MaxColumns)
}

// checkKey validates op's route or partition key, and its clustering key if it has one.
func (u *unsealer) checkKey(op *Reader, t *schema.Table) error {
	var valid bool
	if op.IsRangeTombstone && op.extent == row.OfRoute {
		valid = u.keys.IsRoute(t, op.Partition)
	} else {
		valid = u.keys.IsPartition(t, op.Partition)
	}
	if !valid {
		return errors.New("a partition key is not valid, or not that of its token")
	}
	hasClustering := !op.IsRangeTombstone && op.Section == row.Rows
	if hasClustering && !u.keys.IsClustering(t, op.Clustering) {
		return errors.New("a clustering key is not valid")
	}
	return nil
}

// isValidStamp reports whether a write of this batch can have the stamp s.
func (u *unsealer) isValidStamp(s row.Stamp) bool {
	validTime := row.Never < s.Time && s.Time <= u.stamp.Time
	validTTL := s.TTL == 0 || schema.IsTTL(s.TTL)
	return validTime && validTTL && inBounds(s.Wall)
}

// maxBound is more than any prefix and bound of a clustering key take.
const maxBound = 1 << 20

// fitsExtent reports whether a range tombstone's bounds are those of its kind of delete.
func (u *unsealer) fitsExtent(op *Reader, t *schema.Table) bool {
	whole := len(op.lo) == 0 && isMark(op.hi, keyframe.AfterAll)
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
		validEnd := len(rest) == 0 || isMark(rest, keyframe.AfterAll) || isMark(rest, keyframe.Separator)
		return err == nil && validEnd && len(b) > 0 && len(b) <= maxBound
	}
	return isBound(op.lo) && isBound(op.hi)
}

func isMark(b []byte, mark byte) bool { return len(b) == 1 && b[0] == mark }

// addRow validates u.row, which is op's decoded body, and adds it under the local column ids.
func (u *unsealer) addRow(op *Reader, t *tableMapping) error {
	r := &u.row
	marks := r.Marker.State != row.Absent
	deletes := r.Deletion.State != row.Absent
	stamp, shared := r.Stamp()
	if r.Empty() || !shared || !u.isValidStamp(stamp) {
		return errMalformed
	}
	deletesAndWrites := deletes && (marks || len(r.Cells) > 0)
	staticWithMoreThanCells := op.Section == row.Statics && (marks || deletes)
	if deletesAndWrites || staticWithMoreThanCells {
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
	u.key = append(u.key[:0], op.Partition...)
	u.key = append(u.key, op.Clustering...)
	u.body = r.Append(u.body[:0], row.Pending)
	return u.into.AddRow(t.ID, op.Section, u.key, len(op.Partition), u.body, stamp.Time)
}

// check validates a cell's value.
func (c *localColumn) check(cell *row.Cell) error {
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
