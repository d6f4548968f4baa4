package keycodec

import (
	"encoding/binary"
	"math"
	"math/bits"
	"time"
)

// A time.Time spans an int64 of seconds since year 1, not since 1970, so the
// arithmetic on instants counts "seconds" from there.
const (
	unixEpoch     = 62135596800 // seconds from year 1 to 1970
	secondsPerDay = 86400
	dateBias      = 1 << 31
	instantLen    = 12

	// firstInstantHi and firstInstantLo are the 96 stored bits of the
	// earliest time.Time: 2^95 - (2^63 + unixEpoch) × 10^9.
	firstInstant   = 1<<95 - (1<<63+unixEpoch)*1_000_000_000
	firstInstantHi = firstInstant >> 64
	firstInstantLo = firstInstant & math.MaxUint64
)

// seconds returns t's seconds since year 1. For the earliest times Unix
// wraps, and the sum wraps back.
func seconds(t time.Time) int64 { return t.Unix() + unixEpoch }

// appendInstant appends the instant nsec nanoseconds after sec seconds since year 1.
func appendInstant(dst []byte, sec, nsec int64) []byte {
	hi, lo := bits.Mul64(uint64(sec)+signBit, 1e9)
	lo, carry := bits.Add64(lo, firstInstantLo+uint64(nsec), 0)
	hi += firstInstantHi + carry
	dst = binary.BigEndian.AppendUint32(dst, uint32(hi))
	return binary.BigEndian.AppendUint64(dst, lo)
}

// splitInstant undoes appendInstant. It fails for bytes outside the range of time.Time.
func splitInstant(b []byte) (sec, nsec int64, ok bool) {
	if len(b) != instantLen {
		return 0, 0, false
	}
	hi := uint64(binary.BigEndian.Uint32(b))
	lo := binary.BigEndian.Uint64(b[4:])
	if hi+lo>>63 == 1<<31 { // the count fits an int64: the years 1678 to 2262
		sec, nsec = floorDiv(int64(lo), 1e9)
		return sec + unixEpoch, nsec, true
	}
	lo, borrow := bits.Sub64(lo, firstInstantLo, 0)
	hi -= firstInstantHi + borrow
	if hi >= 1e9 {
		return 0, 0, false
	}
	quo, rem := bits.Div64(hi, lo, 1e9)
	return int64(quo - signBit), int64(rem), true
}

// floorDiv divides by a positive d, leaving a remainder of 0 or more.
func floorDiv(n, d int64) (quo, rem int64) {
	quo, rem = n/d, n%d
	if rem < 0 {
		return quo - 1, rem + d
	}
	return quo, rem
}

// dateOf returns the date, which may be out of range, that is days after the first of year 1.
func dateOf(days int64) Value {
	return FromWord(KindDate, uint64(days-unixEpoch/secondsPerDay+dateBias))
}

// appendDateTime converts a time, given as for appendInstant, to an instant, a
// timestamp or a date.
func appendDateTime(buf []byte, k Kind, sec, nsec int64) (Value, []byte, error) {
	if k == KindInstant {
		start := len(buf)
		buf = appendInstant(buf, sec, nsec)
		return tail(k, buf, start), buf, nil
	}
	if k == KindDate {
		days, rest := floorDiv(sec, secondsPerDay)
		if rest != 0 || nsec != 0 {
			return Value{}, buf, badValue(k, "not midnight in UTC")
		}
		return checked(dateOf(days), buf)
	}
	if nsec%1e6 != 0 {
		return Value{}, buf, badValue(k, "finer than a millisecond")
	}
	ms := (sec-unixEpoch)*1000 + nsec/1e6
	if back, _ := floorDiv(ms, 1000); back+unixEpoch != sec {
		return Value{}, buf, badValue(k, outOfRange)
	}
	return FromWord(k, uint64(ms)), buf, nil
}
