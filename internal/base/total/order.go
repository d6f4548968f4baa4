package total

import (
	"math"

	"github.com/ringstone/ringstone/keycodec"
)

// Order says how the words of a column sort. It maps each word to its rank: a signed integer that
// sorts as keycodec.Compare sorts the values. Filters, minimums and maximums then need only one
// kind of comparison.
type Order uint8

// The orders.
const (
	Signed Order = iota
	Unsigned
	Float
	Double
)

// OrderOf returns the order of a kind whose values are words.
func OrderOf(k keycodec.Kind) Order {
	switch k {
	case keycodec.KindUint64:
		return Unsigned
	case keycodec.KindFloat:
		return Float
	case keycodec.KindDouble:
		return Double
	}
	return Signed
}

const signBit = 1 << 63

// Rank returns the rank of a word. All NaNs have the greatest.
func (o Order) Rank(word uint64) int64 {
	switch o {
	case Signed:
		return int64(word)
	case Unsigned:
		return int64(word ^ signBit)
	}
	f := o.float(word)
	if math.IsNaN(f) {
		return math.MaxInt64
	}
	return flipNegative(int64(math.Float64bits(f)))
}

// Word is the inverse of Rank.
func (o Order) Word(rank int64) uint64 {
	switch o {
	case Signed:
		return uint64(rank)
	case Unsigned:
		return uint64(rank) ^ signBit
	case Float:
		return uint64(math.Float32bits(float32(math.Float64frombits(uint64(flipNegative(rank))))))
	}
	return uint64(flipNegative(rank))
}

// flipNegative reverses the order of the negative numbers, whose magnitudes a float stores unsigned.
func flipNegative(n int64) int64 { return n ^ n>>63&math.MaxInt64 }

// IsFloat reports whether o is Float or Double.
func (o Order) IsFloat() bool { return o >= Float }

// float returns the value of a word of the order Float or Double.
func (o Order) float(word uint64) float64 {
	if o == Float {
		return float64(math.Float32frombits(uint32(word)))
	}
	return math.Float64frombits(word)
}
