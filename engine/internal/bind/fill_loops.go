package bind

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// A fillLoop sets *to[i] from row i of v, for every element of to, and reports whether all
// the values were good. The vector is of the column's kind, and none of those rows is null or repeated.
type fillLoop[T any] func(to []*T, v *Vector) bool

func fillBools(to []*bool, v *Vector) bool {
	for i, word := range v.Words[:len(to)] {
		*to[i] = keycodec.FromWord(keycodec.KindBoolean, word).Bool()
	}
	return true
}

// holdsEveryWord reports whether a T can hold each valid word of an integer kind.
func holdsEveryWord[T integer](k keycodec.Kind) bool {
	if k == keycodec.KindUint64 {
		return fitsInteger[T](math.MaxUint64, false)
	}
	minWord, maxWord := wordRange(k)
	return fitsInteger[T](uint64(minWord), minWord < 0) && fitsInteger[T](uint64(maxWord), false)
}

func fillIntegers[T integer](to []*T, v *Vector) bool {
	for i, word := range v.Words[:len(to)] {
		*to[i] = T(word)
	}
	return true
}

func fillCheckedIntegers[T integer](to []*T, v *Vector) bool {
	kind := v.Kind
	for i, word := range v.Words[:len(to)] {
		if !fitsInteger[T](word, isNegativeWord(kind, word)) {
			return false
		}
		*to[i] = T(word)
	}
	return true
}

func fillFloats(to []*float32, v *Vector) bool {
	for i, word := range v.Words[:len(to)] {
		*to[i] = math.Float32frombits(uint32(word))
	}
	return true
}

func fillDoubles(to []*float64, v *Vector) bool {
	for i, word := range v.Words[:len(to)] {
		*to[i] = math.Float64frombits(word)
	}
	return true
}

// The three loops for times spell out the usual case of keycodec.Value.Time, since a call would
// cost as much as the rest of the row. Leaving out times before 1970 lets them divide unsigned.

func fillTimestamps(to []*time.Time, v *Vector) bool {
	for i, millis := range v.Words[:len(to)] {
		if int64(millis) < 0 {
			return fillAnyTimes(to, v)
		}
		*to[i] = time.Unix(int64(millis/1e3), int64(millis%1e3*1e6)).UTC()
	}
	return true
}

func fillDates(to []*time.Time, v *Vector) bool {
	const secondsPerDay = 24 * 60 * 60
	for i, word := range v.Words[:len(to)] {
		if word > math.MaxUint32 {
			return false
		}
		days := keycodec.FromWord(keycodec.KindDate, word).Int64()
		*to[i] = time.Unix(days*secondsPerDay, 0).UTC()
	}
	return true
}

func fillInstants(to []*time.Time, v *Vector) bool {
	const length = 12
	const flippedSign = 1 << 31 // the high 32 bits from 1970 to 2554
	for i, b := range v.Bytes[:len(to)] {
		if len(b) != length || binary.BigEndian.Uint32(b) != flippedSign {
			return fillAnyTimes(to, v)
		}
		nanos := binary.BigEndian.Uint64(b[4:])
		*to[i] = time.Unix(int64(nanos/1e9), int64(nanos%1e9)).UTC()
	}
	return true
}

// fillAnyTimes is the loop for a column that has an unusual time.
func fillAnyTimes(to []*time.Time, v *Vector) bool {
	for i, p := range to {
		value := v.At(i)
		*p = value.Time()
		if p.IsZero() && value.Check() != nil {
			return false
		}
	}
	return true
}

func fillUUIDs(to []*[16]byte, v *Vector) bool {
	hasVersion := v.Kind == keycodec.KindTimeUUID
	for i, b := range v.Bytes[:len(to)] {
		if len(b) != 16 || hasVersion && b[6]>>4 != 1 {
			return false
		}
		*to[i] = [16]byte(b)
	}
	return true
}

func fillBlobs(to []*[]byte, v *Vector) bool {
	copyInPieces(to, v.Bytes, copyBlobPiece)
	return true
}
