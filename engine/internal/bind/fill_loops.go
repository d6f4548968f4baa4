package bind

import (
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

func fillTimestamps(to []*time.Time, v *Vector) bool {
	for i, word := range v.Words[:len(to)] {
		*to[i] = timestampTime(word)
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
	for i, b := range v.Bytes[:len(to)] {
		nanos, ok := instantNanos(b)
		if ok {
			*to[i] = nanosTime(nanos)
			continue
		}
		value := keycodec.FromBytes(keycodec.KindInstant, b)
		if setTime(to[i], &value) != nil {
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
	copyInPieces(to, v.Bytes, copyBlobs)
	return true
}
