package sstable

import (
	"math"
	"math/bits"
)

// Sketch is a HyperLogLog of a file's keys, accurate to about 3%. The union of several estimates
// how many rows would remain if their files were compacted together.
type Sketch [1 << sketchBits]uint8

const sketchBits = 10

func (s *Sketch) add(hash uint64) {
	register := &s[hash>>(64-sketchBits)]
	*register = max(*register, uint8(bits.LeadingZeros64(hash<<sketchBits|1))+1)
}

// Union adds the keys of t to s.
func (s *Sketch) Union(t *Sketch) {
	for i := range s {
		s[i] = max(s[i], t[i])
	}
}

// Count estimates the number of distinct keys.
func (s *Sketch) Count() float64 {
	const m = float64(len(s))
	var sum, zeros float64
	for _, rank := range s {
		sum += 1 / float64(uint64(1)<<(rank&63))
		if rank == 0 {
			zeros++
		}
	}
	estimate := 0.7213 / (1 + 1.079/m) * m * m / sum
	if estimate <= 2.5*m && zeros > 0 {
		return m * math.Log(m/zeros)
	}
	return estimate
}
