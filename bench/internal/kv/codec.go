package kv

import (
	"encoding/binary"
	"math"

	"github.com/ringstone/ringstone/bench/internal/data"
)

// The layouts, which the RocksDB driver also decodes in C:
//
//	         key                            value
//	Sensor   device 0x00 ^at:8              temp:8 humidity:8 battery:uvarint status
//	Feed     device 0x00 ^at:8              expiry:4 temp:8 humidity:8 battery:uvarint status
//	         device 0x00                    firmware
//	Profile  email                          age:uvarint len(name):1 name bio
//	Chat     channel:8 bucket:4 ^id:8       author:uvarint body
//	Lines    name 0x00 position:8           body
//
// Numbers in keys are big-endian with the sign bit flipped; those in values are little-endian.
const (
	sign64 = 1 << 63
	sign32 = 1 << 31

	chatPrefixLen = 12
)

// PrefixLen returns the length of every partition's key prefix in a set, or 0 if it varies.
func PrefixLen(set *data.Set) int {
	switch {
	case set.Shape == data.Chat:
		return chatPrefixLen
	case set.NameLen > 0:
		return set.NameLen + 1
	}
	return 0
}

// AppendPrefixEnd appends a key that is above every key with the prefix and below every later partition.
func AppendPrefixEnd(dst, prefix []byte) []byte {
	return append(append(dst, prefix...), "\xff\xff\xff\xff\xff\xff\xff\xff\xff"...)
}

func appendPrefix(dst []byte, shape data.Shape, r *data.Row) []byte {
	switch shape {
	case data.Profile:
		return append(dst, r.Name...)
	case data.Chat:
		dst = binary.BigEndian.AppendUint64(dst, uint64(r.Channel)^sign64)
		return binary.BigEndian.AppendUint32(dst, uint32(r.Bucket)^sign32)
	default:
		return append(append(dst, r.Name...), 0)
	}
}

func appendKey(dst []byte, shape data.Shape, r *data.Row) []byte {
	dst = appendPrefix(dst, shape, r)
	switch {
	case shape == data.Profile:
		return dst
	case shape.Descending():
		return binary.BigEndian.AppendUint64(dst, ^uint64(r.Clustering)^sign64)
	default:
		return binary.BigEndian.AppendUint64(dst, uint64(r.Clustering)^sign64)
	}
}

// appendValue appends the regular columns of r. Only Feed stores the expiry, in Unix seconds.
func appendValue(dst []byte, shape data.Shape, r *data.Row, expiry uint32) []byte {
	switch shape {
	case data.Feed:
		dst = binary.LittleEndian.AppendUint32(dst, expiry)
		fallthrough
	case data.Sensor:
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(r.Temp))
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(r.Humidity))
		dst = binary.AppendUvarint(dst, uint64(r.Number))
	case data.Profile:
		dst = binary.AppendUvarint(dst, uint64(r.Number))
		dst = append(append(dst, byte(len(r.Label))), r.Label...)
	case data.Chat:
		dst = binary.AppendUvarint(dst, uint64(r.Number))
	}
	return append(dst, r.Text...)
}

// A Sink decodes key-value pairs in place and tallies their rows.
type Sink struct {
	Shape data.Shape
	Tally data.Tally
	Limit uint64 // the value of Tally.Rows at which to stop
	Now   uint32 // Unix seconds, to judge expiry

	Firmware uint64 // the [data.Bytes] of the static column of the Feed partition being read
}

// Add takes one pair and reports whether more are wanted.
func (s *Sink) Add(key, value []byte) bool {
	switch s.Shape {
	case data.Feed:
		if len(value) < minFeedValue {
			s.Firmware = data.Bytes(value)
			return true
		}
		if binary.LittleEndian.Uint32(value) <= s.Now {
			return true
		}
		value = value[4:]
		fallthrough
	case data.Sensor:
		device, at := splitKey(key)
		temp := math.Float64frombits(binary.LittleEndian.Uint64(value))
		humidity := math.Float64frombits(binary.LittleEndian.Uint64(value[8:]))
		battery, n := binary.Uvarint(value[16:])
		s.Tally.Add(data.SensorDigest(device, ^at, temp, humidity, int64(battery), data.Bytes(value[16+n:]), s.Firmware))
	case data.Profile:
		age, n := binary.Uvarint(value)
		bio := n + 1 + int(value[n])
		s.Tally.Add(data.ProfileDigest(data.Bytes(key), data.Bytes(value[n+1:bio]), int64(age), data.Bytes(value[bio:])))
	case data.Chat:
		channel := int64(binary.BigEndian.Uint64(key) ^ sign64)
		bucket := int32(binary.BigEndian.Uint32(key[8:]) ^ sign32)
		id := ^int64(binary.BigEndian.Uint64(key[chatPrefixLen:]) ^ sign64)
		author, n := binary.Uvarint(value)
		s.Tally.Add(data.ChatDigest(channel, bucket, id, int64(author), data.Bytes(value[n:])))
	case data.Lines:
		name, position := splitKey(key)
		s.Tally.Add(data.LinesDigest(name, position, data.Bytes(value)))
	}
	return s.Tally.Rows < s.Limit
}

// Temp decodes only the column temp of a Sensor value.
func Temp(value []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(value)) }

// minFeedValue is the shortest value of a Feed row; every firmware name is shorter.
const minFeedValue = 21

func splitKey(key []byte) (name uint64, clustering int64) {
	n := len(key) - 8
	return data.Bytes(key[:n-1]), int64(binary.BigEndian.Uint64(key[n:]) ^ sign64)
}
