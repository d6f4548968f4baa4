package data

import (
	"encoding/binary"
	"math"
	"unsafe"
)

// A Tally is the count and checksum of a sequence of rows.
type Tally struct {
	Rows  uint64
	Sum   uint64 // of the rows' digests, in any order
	Order uint64 // of each running Sum, so it depends on the order
}

// Add counts one row by its digest.
func (t *Tally) Add(digest uint64) {
	t.Rows++
	t.Sum += digest
	t.Order += t.Sum
}

// Append counts the rows of u after those of t.
func (t *Tally) Append(u Tally) {
	t.Order += u.Order + t.Sum*u.Rows
	t.Sum += u.Sum
	t.Rows += u.Rows
}

// Reversed returns the tally of the same rows in the opposite order.
func (t Tally) Reversed() Tally {
	t.Order = (t.Rows+1)*t.Sum - t.Order
	return t
}

// Unordered forgets the order, for reads in which each engine has its own.
func (t Tally) Unordered() Tally {
	t.Order = 0
	return t
}

// The digests below have twins in C, in ../peer/digest.h.
const prime = 0x9e3779b97f4a7c15

func fold(h, column uint64) uint64 { return h*prime + column }

// finalize keeps the digest from being linear, or a column could move between rows unnoticed.
func finalize(h uint64) uint64 { return (h ^ h>>32) * prime }

// Bytes reduces text to one word, which changes if any one byte does and depends on where each byte is.
// It runs on the clock of every read, so it is a checksum in Fletcher's style and not a hash.
func Bytes(b []byte) uint64 {
	n := len(b)
	switch {
	case n >= 8:
		var sum, weighted uint64
		for i := 0; i < n-8; i += 8 {
			sum += binary.LittleEndian.Uint64(b[i : i+8 : i+8])
			weighted += sum
		}
		// The last word may overlap the one before.
		sum += binary.LittleEndian.Uint64(b[n-8:])
		weighted += sum
		// Doubling gives each word an odd factor, so that none loses its high bits.
		return fold(2*weighted, sum) + uint64(n)
	case n >= 2:
		// Four overlapping pairs of bytes cover each of these lengths, with no branch to mispredict.
		last := uint(n - 2)
		word := uint64(binary.LittleEndian.Uint16(b))
		word |= uint64(binary.LittleEndian.Uint16(b[last/2:])) << 16
		word |= uint64(binary.LittleEndian.Uint16(b[(last+1)/2:])) << 32
		word |= uint64(binary.LittleEndian.Uint16(b[last:])) << 48
		return fold(uint64(n), word)
	case n == 1:
		return fold(1, uint64(b[0]))
	}
	return 0
}

// String is [Bytes] for a string.
func String(s string) uint64 { return Bytes(unsafe.Slice(unsafe.StringData(s), len(s))) }

// SensorDigest is the digest of a [Sensor] or [Feed] row; a Sensor row's firmware is 0.
// Here and in the other digests, a text column is given as its [Bytes].
func SensorDigest(device uint64, at int64, temp, humidity float64, battery int64, status, firmware uint64) uint64 {
	h := fold(fold(device, uint64(at)), math.Float64bits(temp))
	h = fold(fold(h, math.Float64bits(humidity)), uint64(battery))
	return finalize(fold(fold(h, status), firmware))
}

// ProfileDigest is the digest of a [Profile] row.
func ProfileDigest(email, name uint64, age int64, bio uint64) uint64 {
	return finalize(fold(fold(fold(email, name), uint64(age)), bio))
}

// ChatDigest is the digest of a [Chat] row.
func ChatDigest(channel int64, bucket int32, id, author int64, body uint64) uint64 {
	h := fold(fold(uint64(channel), uint64(bucket)), uint64(id))
	return finalize(fold(fold(h, uint64(author)), body))
}

// LinesDigest is the digest of a [Lines] row.
func LinesDigest(name uint64, position int64, body uint64) uint64 {
	return finalize(fold(fold(name, uint64(position)), body))
}

// Digest returns the digest of r as a row of this shape.
func (s Shape) Digest(r *Row) uint64 {
	switch s {
	case Sensor, Feed:
		return SensorDigest(String(r.Name), r.Clustering, r.Temp, r.Humidity, r.Number, String(r.Text), String(r.Label))
	case Profile:
		return ProfileDigest(String(r.Name), String(r.Label), r.Number, String(r.Text))
	case Chat:
		return ChatDigest(r.Channel, r.Bucket, r.Clustering, r.Number, String(r.Text))
	default:
		return LinesDigest(String(r.Name), r.Clustering, String(r.Text))
	}
}
