// Package total counts, sums and filters columns of numbers.
//
// A Total takes numbers in two forms: decoded, from a column batch, or as the summary of a vector
// that is still bit-packed in its block. A scan uses the second wherever a block's rows are
// known to be visible and to have no other version, and the results are the same either way, but
// for the rounding of a sum of floats.
//
// Start with Total. Order lets one comparison serve every type of number.
package total

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/simd"
)

// Range is a filter that keeps the rows in which a column is not null, and has a rank from Lo to Hi.
type Range struct {
	Column row.Column
	Order  Order
	Lo, Hi int64
	// Scaled is where blocks remember, for each power of ten by which they scale floats, the range
	// of scaled integers that is kept.
	Scaled [10]ScaledRange
}

// ScaledRange is the integers from Lo to Hi, once Known is set.
type ScaledRange struct {
	Lo, Hi int64
	Known  bool
}

// Narrow clears selected[i] unless r keeps words[i], whose state is states[i].
func (r *Range) Narrow(selected []bool, states []row.State, words []uint64) {
	for i, word := range words[:len(selected)] {
		rank := r.Order.Rank(word)
		selected[i] = selected[i] && states[i] == row.Live && r.Lo <= rank && rank <= r.Hi
	}
}

// Total is the count, sum, minimum and maximum of a column. It is not safe for concurrent use.
type Total struct {
	// Column is what is totalled. If its ID is zero, there is only a count of rows.
	Column row.Column
	Order  Order

	// Count leaves out nulls. Min and Max are ranks, and mean nothing while it is zero.
	Count    int64
	Min, Max int64

	// The ranks of integers are summed exactly, in 128 bits.
	sumHigh int64
	sumLow  uint64
	// Floats are summed with Neumaier's compensation: lost is what rounding has taken from sum.
	sum, lost float64
}

// AddWord adds one value.
func (t *Total) AddWord(word uint64) {
	rank := t.Order.Rank(word)
	t.extend(1, rank, rank)
	if t.Order.IsFloat() {
		t.addFloat(t.Order.float(word))
	} else {
		t.addInteger(rank>>63, uint64(rank))
	}
}

// AddRanks adds the summary of the ranks of some integers.
func (t *Total) AddRanks(s simd.Summary) {
	t.extend(int64(s.Count), s.Min, s.Max)
	t.addInteger(s.SumHigh, s.SumLow)
}

// AddScaled adds the summary of some integers, each of which stands for a double: itself over power.
func (t *Total) AddScaled(s simd.Summary, power float64) {
	rank := func(n int64) int64 { return Double.Rank(math.Float64bits(float64(n) / power)) }
	t.extend(int64(s.Count), rank(s.Min), rank(s.Max))
	// With its low half taken as signed, a sum that fits 64 bits has a high half of zero.
	high := s.SumHigh + int64(s.SumLow>>63)
	t.addFloat((float64(high)*(1<<64) + float64(int64(s.SumLow))) / power)
}

// Add adds another total of the same column.
func (t *Total) Add(other *Total) {
	t.extend(other.Count, other.Min, other.Max)
	t.addInteger(other.sumHigh, other.sumLow)
	t.addFloat(other.sum)
	t.lost += other.lost
}

// extend counts some values, whose ranks are from least to greatest.
func (t *Total) extend(count, least, greatest int64) {
	if count == 0 {
		return
	}
	if t.Count == 0 || least < t.Min {
		t.Min = least
	}
	if t.Count == 0 || greatest > t.Max {
		t.Max = greatest
	}
	t.Count += count
}

func (t *Total) addInteger(high int64, low uint64) {
	var carry uint64
	t.sumLow, carry = bits.Add64(t.sumLow, low, 0)
	t.sumHigh += high + int64(carry)
}

func (t *Total) addFloat(x float64) {
	sum := t.sum + x
	if math.Abs(t.sum) >= math.Abs(x) {
		t.lost += t.sum - sum + x
	} else {
		t.lost += x - sum + t.sum
	}
	t.sum = sum
}

// FloatSum returns the sum of a column of floats.
func (t *Total) FloatSum() float64 {
	if math.IsInf(t.sum, 0) {
		return t.sum // lost is NaN
	}
	return t.sum + t.lost
}

// IntegerSum returns the sum of a column of integers.
func (t *Total) IntegerSum() *big.Int {
	sum := new(big.Int).Lsh(big.NewInt(t.sumHigh), 64)
	sum.Add(sum, new(big.Int).SetUint64(t.sumLow))
	if t.Order == Unsigned { // each rank is 2^63 less than its value
		sum.Add(sum, new(big.Int).Lsh(big.NewInt(t.Count), 63))
	}
	return sum
}

// Request asks a source to add to a Total the rows that are visible and that every range of
// Where keeps.
type Request struct {
	*Total
	Where []Range
	// Horizon is that of the read's row.Now.
	Horizon int64
}
