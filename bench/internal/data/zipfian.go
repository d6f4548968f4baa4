package data

import "math"

// skew is YCSB's default: rank k, counting from 1, is drawn in proportion to 1/k^skew.
const skew = 0.99

// A Zipfian draws ranks as YCSB does, by the approximation in Gray et al.,
// "Quickly Generating Billion-Record Synthetic Databases".
type Zipfian struct {
	ranks    float64
	total    float64 // the weight of all ranks
	firstTwo float64 // the weight of the first two
	eta      float64
}

// NewZipfian returns the distribution over n ranks.
func NewZipfian(n int) *Zipfian {
	z := &Zipfian{ranks: float64(n), firstTwo: 1 + math.Pow(2, -skew)}
	for k := 1; k <= n; k++ {
		z.total += math.Pow(float64(k), -skew)
	}
	z.eta = (1 - math.Pow(2/z.ranks, 1-skew)) / (1 - z.firstTwo/z.total)
	return z
}

// Rank maps a uniform number in [0, 1) to a rank, counting from 0.
func (z *Zipfian) Rank(uniform float64) int {
	switch weight := uniform * z.total; {
	case weight < 1:
		return 0
	case weight < z.firstTwo:
		return 1
	}
	return int(z.ranks * math.Pow(z.eta*(uniform-1)+1, 1/(1-skew)))
}
