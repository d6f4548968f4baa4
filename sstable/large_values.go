package sstable

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"

	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// A large value has a page of its own, and its row holds a reference to that. A merge can then copy
// the reference and leave the value where it is, as with WiscKey's value log or RocksDB's blob files.
// There is no separate kind of file: an SSTable that other files refer to is their value file, and
// stays on disk after its own rows have been merged away.

// FileID names a file that has or refers to large values. It is random, since backups and salvage
// give files new numbers. The zero value is no file's.
type FileID [16]byte

func (id FileID) String() string { return hex.EncodeToString(id[:]) }

func (id FileID) compare(other FileID) int { return bytes.Compare(id[:], other[:]) }

func readFileID(in *wire.Reader) (id FileID) {
	copy(id[:], in.Take(len(id)))
	return id
}

// location is where a reference leads: a page in the file that owns the value. It has that file's whole ID,
// and not an index into the directory, so that salvage can follow it when the directory is lost.
type location struct {
	owner FileID
	page  block.Handle
}

func (l location) append(dst []byte) []byte {
	dst = append(dst, l.owner[:]...)
	return appendHandles(dst, l.page)
}

func parseLocation(encoded []byte) (l location, wellFormed bool) {
	in := wire.NewReader(encoded)
	l.owner = readFileID(&in)
	l.page = readHandle(&in)
	return l, in.Done()
}

// LargeValues is what a file's directory says of its large values. It is the zero value if the file holds no
// reference. Sizes are those of pages, as stored.
type LargeValues struct {
	ID FileID
	// Own is the size of the large values in the file itself. Deferred is the part of that which a hurried
	// writer left uncompressed.
	Own, Deferred int64
	// Links has an entry for each other file that this one refers to, in order of ID.
	Links []Link
	// Linked is the sum of the Links' Bytes.
	Linked int64
}

// Link is a file's use of one value file.
type Link struct {
	ID FileID
	// Bytes is the size of the values that are referred to.
	Bytes int64
	// Retired says that none of the value file's own rows were in use any more, once the file with the link
	// had been written. Only salvage needs that, when the manifest is lost.
	Retired bool
}

// Used reports whether the file holds any reference.
func (v *LargeValues) Used() bool { return v.ID != FileID{} }

// searchLinks returns the index of the link to a file, or where that would be inserted.
func (v *LargeValues) searchLinks(id FileID) (index int, found bool) {
	return slices.BinarySearchFunc(v.Links, id, func(l Link, id FileID) int { return l.ID.compare(id) })
}

// count adds a reference to the sizes.
func (v *LargeValues) count(l location) {
	size := int64(l.page.Size)
	if l.owner == v.ID {
		v.Own += size
		return
	}
	i, found := v.searchLinks(l.owner)
	if !found {
		v.Links = slices.Insert(v.Links, i, Link{ID: l.owner})
	}
	v.Links[i].Bytes += size
	v.Linked += size
}

func (v *LargeValues) append(dst []byte) []byte {
	dst = append(dst, v.ID[:]...)
	dst = binary.AppendUvarint(dst, uint64(v.Own))
	dst = binary.AppendUvarint(dst, uint64(v.Deferred))
	dst = wire.AppendCount(dst, len(v.Links))
	for _, l := range v.Links {
		dst = append(dst, l.ID[:]...)
		dst = binary.AppendUvarint(dst, uint64(l.Bytes))
		dst = wire.AppendBool(dst, l.Retired)
	}
	return dst
}

// maxValueBytes bounds the sizes in LargeValues, so that sums of them do not overflow.
const maxValueBytes = 1 << 50

func readValueBytes(in *wire.Reader) int64 {
	size := in.Uvarint()
	if size > maxValueBytes {
		in.Fail()
		return 0
	}
	return int64(size)
}

func (v *LargeValues) read(in *wire.Reader) {
	v.ID = readFileID(in)
	v.Own = readValueBytes(in)
	v.Deferred = readValueBytes(in)
	var previous FileID
	for n := in.Count(); n > 0 && !in.Failed(); n-- {
		l := Link{ID: readFileID(in), Bytes: readValueBytes(in), Retired: in.Bool()}
		v.Links = append(v.Links, l)
		v.Linked += l.Bytes
		if l.ID.compare(previous) <= 0 || l.ID == v.ID || v.Linked > maxValueBytes {
			in.Fail()
		}
		previous = l.ID
	}
	if !v.Used() || v.Deferred > v.Own {
		in.Fail()
	}
}
