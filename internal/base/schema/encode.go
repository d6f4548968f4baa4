package schema

import (
	"encoding/binary"
	"math"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/keycodec"
)

// The bits of a column's flags, above its role.
const (
	flagRouting = 1 << (4 + iota)
	flagDescending
	flagMarshaled
)

// The feature bits of a file or message that holds a schema. A release that does not know a column's flag
// or type would report it as corruption.
const (
	// FeatureMarshaled is for a marshaled column.
	FeatureMarshaled = 1 << 2
	// FeatureNestedTypes is for a struct, tuple, duration or vector, or a collection in the key.
	FeatureNestedTypes = 1 << 6
	// KnownFeatures is all that Features can return.
	KnownFeatures = FeatureMarshaled | FeatureNestedTypes
)

// Features returns the feature bits that a reader must know to read d.
func (d *Definition) Features() (features uint32) {
	for _, c := range d.Columns {
		if c.Marshaled {
			features |= FeatureMarshaled
		}
		if !isOfFormat1(c.Type) || c.Role.IsKey() && c.Type.Kind().IsNested() {
			features |= FeatureNestedTypes
		}
	}
	return features
}

// isOfFormat1 reports whether t is made only of the kinds that format 1 has.
func isOfFormat1(t keycodec.Type) bool {
	switch kind := t.Kind(); kind {
	case keycodec.KindMap:
		return isOfFormat1(t.Key()) && isOfFormat1(t.Elem())
	case keycodec.KindList, keycodec.KindSet:
		return isOfFormat1(t.Elem())
	default:
		return kind < keycodec.KindList
	}
}

// Append appends d as the manifest and SSTables store it.
func (d *Definition) Append(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(d.ID))
	dst = wire.AppendBytes(dst, []byte(d.Name))
	dst = binary.AppendUvarint(dst, d.CreatedSeq)
	dst = binary.AppendVarint(dst, d.TTL)
	dst = binary.AppendVarint(dst, d.Grace)
	dst = wire.AppendBool(dst, d.UserTimestamps)
	dst = binary.AppendUvarint(dst, uint64(d.LastColumn))
	dst = wire.AppendCount(dst, len(d.Columns))
	for _, c := range d.Columns {
		flags := byte(c.Role)
		if c.Routing {
			flags |= flagRouting
		}
		if c.Descending {
			flags |= flagDescending
		}
		if c.Marshaled {
			flags |= flagMarshaled
		}
		dst = binary.AppendUvarint(dst, uint64(c.ID))
		dst = append(dst, flags)
		dst = wire.AppendBytes(dst, []byte(c.Name))
		dst = wire.AppendBytes(dst, []byte(c.Type))
	}
	return dst
}

// Read reads what Append wrote. Unless that is a valid table, it marks in as failed and returns
// nil.
func Read(in *wire.Reader) *Table {
	d := Definition{
		ID:             uint32(in.Upto(math.MaxInt32)),
		Name:           string(in.Bytes()),
		CreatedSeq:     in.Uvarint(),
		TTL:            in.Varint(),
		Grace:          in.Varint(),
		UserTimestamps: in.Bool(),
		LastColumn:     uint32(in.Upto(math.MaxInt32)),
	}
	d.Columns = make([]Column, in.Upto(min(in.Len(), MaxColumns)))
	for i := range d.Columns {
		id := in.Upto(math.MaxInt32)
		flags := in.Byte()
		d.Columns[i] = Column{
			ID:         uint32(id),
			Name:       string(in.Bytes()),
			Type:       keycodec.Type(in.Bytes()),
			Role:       Role(flags &^ (flagRouting | flagDescending | flagMarshaled)),
			Routing:    flags&flagRouting != 0,
			Descending: flags&flagDescending != 0,
			Marshaled:  flags&flagMarshaled != 0,
		}
	}
	t, err := New(d)
	if err != nil || in.Failed() {
		in.Fail()
		return nil
	}
	return t
}
