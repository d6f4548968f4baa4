// Package wire reads the varints and byte strings that every stored format is
// made of, and computes their checksum.
//
// A [Reader] never reads out of bounds and never allocates. Its failure is sticky: after the
// first bad field every read returns zero, so a decoder checks once, at the end, with Done or
// Failed.
package wire

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the CRC-32C of b, continued from seed.
func Checksum(seed uint32, b []byte) uint32 { return crc32.Update(seed, castagnoli, b) }

// AppendBytes appends the length of b as a uvarint, and then b.
func AppendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// AppendCount appends a length or a count as a uvarint.
func AppendCount(dst []byte, n int) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// AppendBool appends one byte, 0 or 1.
func AppendBool(dst []byte, b bool) []byte {
	if b {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// PutUvarint stores a uvarint at an offset of b, which must have room, and returns its end.
func PutUvarint(b []byte, at int, n uint64) int {
	for ; n >= 0x80; n >>= 7 {
		b[at] = byte(n) | 0x80
		at++
	}
	b[at] = byte(n)
	return at + 1
}

// UvarintLen returns how many bytes n takes as a uvarint.
func UvarintLen(n uint64) int { return int((uint(bits.Len64(n|1)) + 6) / 7) }

// UvarintAt returns the uvarint at an offset of b, which must be well formed, and the offset of its end.
func UvarintAt(b []byte, at int) (n uint64, end int) {
	n = uint64(b[at])
	for shift := uint(7); b[at] >= 0x80; shift += 7 {
		at++
		n += (uint64(b[at]) - 1) << (shift & 63) // the one takes back the last byte's top bit
	}
	return n, at + 1
}

// CommonPrefix returns how many leading bytes a and b share.
func CommonPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	i := 0
	for ; i+8 <= n; i += 8 {
		if differ := binary.LittleEndian.Uint64(a[i:]) ^ binary.LittleEndian.Uint64(b[i:]); differ != 0 {
			return i + bits.TrailingZeros64(differ)/8
		}
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// Reader consumes fields from the front of a byte string.
type Reader struct {
	data []byte
	at   int
	bad  bool
}

// NewReader returns a Reader of b. Byte strings that it returns alias b.
func NewReader(b []byte) Reader { return Reader{data: b} }

// Len returns how many bytes are left.
func (r *Reader) Len() int { return len(r.data) - r.at }

// Rest returns the bytes that are left, without reading them.
func (r *Reader) Rest() []byte { return r.data[r.at:] }

// Failed reports whether any field was bad.
func (r *Reader) Failed() bool { return r.bad }

// Done reports whether every byte was read and every field was good.
func (r *Reader) Done() bool { return !r.bad && r.at == len(r.data) }

// Fail marks the input as bad, for a field that the caller finds wrong.
func (r *Reader) Fail() { r.at, r.bad = len(r.data), true }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if r.at >= len(r.data) {
		r.bad = true
		return 0
	}
	r.at++
	return r.data[r.at-1]
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	if r.at < len(r.data) && r.data[r.at] < 0x80 {
		r.at++
		return uint64(r.data[r.at-1])
	}
	v, n := binary.Uvarint(r.data[r.at:])
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.at += n
	return v
}

// Varint reads a signed varint.
func (r *Reader) Varint() int64 {
	u := r.Uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

// Uint64 reads eight little-endian bytes.
func (r *Reader) Uint64() uint64 {
	if b := r.Take(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Upto reads an unsigned varint that must not exceed limit.
func (r *Reader) Upto(limit int) int {
	v := r.Uvarint()
	if limit < 0 || v > uint64(limit) {
		r.Fail()
		return 0
	}
	return int(v)
}

// Count reads the number of items that follow. Each takes at least a byte, so
// the result is safe to allocate for.
func (r *Reader) Count() int { return r.Upto(r.Len()) }

// Take reads n bytes.
func (r *Reader) Take(n int) []byte {
	if n < 0 || n > r.Len() {
		r.Fail()
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at : r.at]
}

// Bytes reads what AppendBytes wrote.
func (r *Reader) Bytes() []byte {
	// Fast path: a one-byte length.
	if rest := r.data[r.at:]; len(rest) > 0 && rest[0] < 0x80 && int(rest[0]) < len(rest) {
		end := 1 + int(rest[0])
		r.at += end
		return rest[1:end:end]
	}
	return r.Take(r.Count())
}
