package engine_test

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// drawLargeValues draws when values are stored apart, and when a flush leaves them uncompressed. In half of
// the histories none is. It has a generator of its own, so that it changes no other draw.
func (s *sim) drawLargeValues() (options sstable.LargeValueOptions, hurried func() bool) {
	random := rand.New(rand.NewPCG(s.seed, 1<<62))
	options.MinSize = []int{0, 0, 0, 0, 1, 1, 20, 5000}[random.IntN(8)]
	options.MinFileBytes = []int64{0, 0, 0, 100}[random.IntN(4)]
	// Random IDs would compress differently from run to run, and the history would not replay.
	var ids, calls atomic.Uint64
	options.NewID = func() (id sstable.FileID) {
		binary.BigEndian.PutUint64(id[:], ids.Add(1)*0x9E3779B97F4A7C15)
		return id
	}
	calmEvery := 1 + random.Uint64N(4)
	return options, func() bool { return calls.Add(1)%calmEvery != 0 }
}

func (s *sim) countValueFiles() {
	for _, t := range s.db.Store().Current.Peek().Tables {
		if slices.ContainsFunc(t.ValueFiles, func(f version.ValueFile) bool { return f.Retired }) {
			s.valueFileSteps++
			return
		}
	}
}
