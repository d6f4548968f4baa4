package compaction

import (
	"cmp"
	"slices"

	"github.com/ringstone/ringstone/internal/db/version"
)

// This file picks the work that frees value files. A merge leaves large values where they are, so those
// that it drops stay on disk as garbage. A value file is evicted by rewriting each SSTable that refers to
// it, and copying the values that are still in use. It is deleted when the last has gone.

const (
	// Value files are evicted, worst first, while garbage is at least this share of a table's disk.
	garbageShareBusy = 0.3
	garbageShareIdle = 0.05
	// All of a table's runs are merged early when garbage and shadowed rows together come to this. That
	// keeps the table under twice its live size, and spares evictions from copying values that are dead.
	deadShareBusy = 0.4
	// A file is written again if this share of it is values that a hurried flush left uncompressed.
	deferredShare = 1.0 / 16
)

// eviction is the files to be evicted next. The first is seen through, and the others gain from the same steps.
type eviction []version.ValueFile

// numbers returns a value for Plan.Evict.
func (e eviction) numbers() map[uint64]bool {
	if len(e) == 0 {
		return nil
	}
	numbers := map[uint64]bool{}
	for _, f := range e {
		numbers[f.Number] = true
	}
	return numbers
}

// pick returns the rewriting of an SSTable that keeps the first file on disk.
func (e eviction) pick(t *version.Table, reason string) (Plan, bool) {
	if len(e) == 0 {
		return Plan{}, false
	}
	for _, r := range t.Runs {
		for _, sst := range r.SSTs {
			if needs(sst, e[0].File) {
				plan := singleFilePlan(r, sst, Rewrite, reason)
				plan.Evict = e.numbers()
				return plan, true
			}
		}
	}
	return Plan{}, false
}

// needs reports whether sst is a part of f, or refers to it.
func needs(sst version.VirtualSST, f *version.File) bool {
	for valueFile := range sst.ValueFiles {
		if valueFile == f {
			return true
		}
	}
	return sst.File == f
}

// newEviction takes the first few candidates. Their copies need room before any of them is freed, so it takes
// only two files' worth, or else as much as the keys and references that must be rewritten with them.
func (p Policy) newEviction(t *version.Table, candidates []version.ValueFile) eviction {
	if len(candidates) == 0 {
		return nil
	}
	var referring int64
	for sst := range t.SSTs {
		if sst.LargeValues.Linked > 0 {
			referring += sst.Size - sst.LargeValues.Own
		}
	}
	room := max(2*p.FileSize, referring) - candidates[0].Referenced
	n := 1
	for ; n < len(candidates) && candidates[n].Referenced <= room; n++ {
		room -= candidates[n].Referenced
	}
	return candidates[:n]
}

// mostGarbage returns the value files that are most worth evicting, and whether the table has so much
// garbage that this is due. A file with no garbage is never among them, and the files that an eviction
// writes have none, so this cannot loop.
func (p Policy) mostGarbage(t *version.Table, c Conditions) (worst eviction, due bool) {
	minShare := garbageShareBusy
	if c.Idle {
		minShare = garbageShareIdle
	}
	shareOf := func(f version.ValueFile) float64 { return float64(f.Garbage()) / float64(f.Size) }
	var candidates []version.ValueFile
	for _, f := range t.ValueFiles {
		if shareOf(f) >= minShare {
			candidates = append(candidates, f)
		}
	}
	if len(candidates) == 0 {
		return nil, false
	}
	slices.SortStableFunc(candidates, func(a, b version.ValueFile) int { return cmp.Compare(shareOf(b), shareOf(a)) })
	_, size := t.OnDisk()
	return p.newEviction(t, candidates), float64(garbageOf(t)) >= minShare*float64(size)
}

func garbageOf(t *version.Table) (garbage int64) {
	for _, f := range t.ValueFiles {
		garbage += f.Garbage()
	}
	return garbage
}

// PickGarbage returns a step of evicting the value files with the most garbage, if that is due.
func (p Policy) PickGarbage(t *version.Table, c Conditions) (Plan, bool) {
	worst, due := p.mostGarbage(t, c)
	if !due {
		return Plan{}, false
	}
	return worst.pick(t, "dead values")
}

// uncompressed returns the next files whose values a hurried flush has left uncompressed, unless writers are
// still in a hurry. Evicting them compresses the values, and defers none, so this cannot loop.
func (p Policy) uncompressed(t *version.Table, c Conditions) eviction {
	if c.Hurried {
		return nil
	}
	return p.evictionOf(t, func(f *version.File) bool {
		deferred := f.LargeValues.Deferred
		return deferred > 0 && float64(deferred) >= deferredShare*float64(f.Size)
	})
}

// PickEviction returns a step of getting rid of the files with the given numbers, for as long as one of
// them is a value file, or is in a sorted run and has large values.
func (p Policy) PickEviction(t *version.Table, numbers map[uint64]bool) (Plan, bool) {
	return p.evictionOf(t, func(f *version.File) bool { return numbers[f.Number] }).pick(t, "request")
}

// evictionOf returns the oldest few of the chosen files, among those that have large values.
func (p Policy) evictionOf(t *version.Table, chosen func(*version.File) bool) eviction {
	var candidates []version.ValueFile
	for _, f := range t.ValueFiles {
		if f.Retired && chosen(f.File) {
			candidates = append(candidates, f)
		}
	}
	for sst := range t.SSTs {
		if sst.LargeValues.Own > 0 && chosen(sst.File) {
			candidates = append(candidates, version.ValueFile{File: sst.File, Referenced: sst.LargeValues.Own})
		}
	}
	slices.SortFunc(candidates, func(a, b version.ValueFile) int { return cmp.Compare(a.Number, b.Number) })
	return p.newEviction(t, slices.Compact(candidates))
}
