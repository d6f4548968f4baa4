package memtable_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/testing/scheduler"
	"github.com/ringstone/ringstone/memtable"
)

// overlappingCommits makes random commits to few rows from several writers, and checks each commit's
// snapshot against a map. begin runs its argument with no other call of it under way.
func overlappingCommits(t *testing.T, e env.Env, seed uint64, begin func(func())) {
	f := newFixtureIn(t, e)
	random := rand.New(rand.NewPCG(seed, 0))
	model := map[string]uint64{}
	e.Parallel(4, func(writer int) {
		for range 12 {
			var commit *memtable.Commit
			var want map[string]uint64
			begin(func() {
				writes := make([]write, []int{1, 10, 100, 2100}[random.IntN(13)/4])
				partitions := 1 + random.IntN(40)
				for i := range writes {
					// The keys differ within their first eight bytes, so some rows are placed by those alone.
					key := fmt.Sprintf("%s\x40%02d", partitionKey(random.IntN(partitions)), random.IntN(20))
					writes[i] = write{key: key, value: 1 + random.Uint64N(1000)}
					model[key] = writes[i].value
				}
				want = maps.Clone(model)
				f.seq++
				commit = f.Begin(&batch.Header{Seq: f.seq, Time: int64(f.seq)}, batchOf(writes).Contents(), f)
			})
			part, _ := commit.Apply().Part(f.table)
			checkAgainst(t, rand.New(rand.NewPCG(seed, uint64(writer))), part, want)
		}
	})
	if t.Failed() {
		t.Fatalf("seed %d", seed)
	}
}

func TestInterleavedCommitsActInOrder(t *testing.T) {
	for seed := range uint64(5) {
		turns := scheduler.New(seed)
		locked := false
		overlappingCommits(t, env.New(env.Memory(), nil).WithScheduler(turns), seed, func(begin func()) {
			for locked {
				turns.Switch()
			}
			locked = true
			begin()
			locked = false
		})
		if turns.Switches < 100 {
			t.Errorf("seed %d: only %d switches", seed, turns.Switches)
		}
	}
}

func TestParallelCommitsActInOrder(t *testing.T) {
	var mu sync.Mutex
	overlappingCommits(t, env.New(env.Memory(), nil), 1, func(begin func()) {
		mu.Lock()
		defer mu.Unlock()
		begin()
	})
}
