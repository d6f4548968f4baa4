package memtable

import (
	"testing"

	"github.com/ringstone/ringstone/internal/base/memory"
)

func TestAnyVersionIsFewStepsAway(t *testing.T) {
	const versions = 100_000
	a := &allocator{arena: &arena{budget: memory.NewBudget(32 << 20)}}
	defer a.release()
	var newest ref
	for commit := range uint32(versions) {
		r, e := a.allocAfter(newest, entryHeader)
		le.PutUint32(e, uint32(newest))
		le.PutUint32(e[4:], commit+1)
		newest = r
	}
	for want := uint32(1); want <= versions; want += 997 {
		steps := 0
		for r := newest; entry(a.at(r)).commit() > want; r = a.stepBack(r, want) {
			steps++
		}
		if got := entry(a.at(a.visible(newest, want))).commit(); got != want || steps > 50 {
			t.Fatalf("version %d is found as %d, in %d steps", want, got, steps)
		}
	}
}
