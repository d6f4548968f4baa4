package wal

import (
	"math/rand/v2"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
)

func looksCut(t *testing.T, fs env.FS) (cut bool) {
	t.Helper()
	ok(t, Scavenge(env.New(fs, nil), dir, []uint64{1}, func(Record) error { return nil }, func(g Gap) error {
		cut = cut || g.Cut
		return nil
	}))
	return cut
}

func TestCutsAreToldFromCrashes(t *testing.T) {
	for name, c := range map[string]struct{ records, size, stride int }{
		"within the first reservation": {10, 300, 1},
		"after several":                {300, 1000, 997},
	} {
		m := newModel(t, 1)
		for range c.records {
			ok(t, m.put(c.size, Synced))
		}
		whole := m.readSegment(1)
		cuts, found := 0, 0
		for length := segmentHeaderSize; length < m.end(); length += c.stride {
			cuts++
			if looksCut(t, m.with(1, whole[:length])) {
				found++
			}
		}
		t.Logf("%s: %d of %d cuts are found", name, found, cuts)
		if found < cuts*97/100 {
			t.Errorf("%s: that is too few", name)
		}
		if looksCut(t, m.with(1, whole[:m.end()+trailerSize])) {
			t.Errorf("%s: a segment that has lost only zeros looks cut", name)
		}
	}
}

// putAny appends a record that is small, or now and then larger than a step.
func (m *model) putAny(r *rand.Rand) error {
	size := 1 + r.IntN([]int{50, 3000, 3000, 20_000, 20_000, 200_000}[r.IntN(6)])
	if r.IntN(8) == 0 {
		return m.mark()
	}
	return m.put(size, []Durability{Buffered, Buffered, Written, Synced}[r.IntN(4)])
}

func TestNoCrashOnADiskWithRoomLooksCut(t *testing.T) {
	for seed := range byte(12) {
		m := seeded(t, seed)
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		for range 25 {
			ok(t, m.putAny(r))
			for crash := range uint64(12) {
				if looksCut(t, m.fs.Crash(crash*r.Uint64())) {
					t.Fatalf("a crash after %d records looks cut", len(m.records))
				}
			}
		}
	}
}

// The disk fills and empties, and a crash leaves any length that the Writer has asked for.
func TestNoLengthThatAWriterAsksForLooksCut(t *testing.T) {
	for seed := range byte(12) {
		fs := crashfs.New()
		r := rand.New(rand.NewPCG(uint64(seed), 0))
		fs.SetCapacity(1000)
		m := newModelOn(t, fs, 1, seed)
		lengths := map[int64]bool{m.w.current.reserved: true}
		for range 25 {
			fs.SetCapacity(fs.Used() + []int64{30_000, 30_000, 1 << 20}[r.IntN(3)])
			_ = m.putAny(r) // the disk may refuse it
			lengths[m.w.current.reserved] = true
		}
		ok(t, m.close())
		fs.SetCapacity(crashfs.Unlimited)
		whole := m.readSegment(1)
		for length := range lengths {
			if looksCut(t, m.with(1, whole[:length])) {
				t.Errorf("seed %d: a length of %d looks cut", seed, length)
			}
		}
	}
}
