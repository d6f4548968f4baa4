package read_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
)

func TestDeadRangesAreTheKeysAddedAndNotWritten(t *testing.T) {
	const keys = 200
	tables := []*schema.Table{{Definition: schema.Definition{ID: 1}}, {Definition: schema.Definition{ID: 2}}}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		var dead read.DeadRanges
		var want [2][keys]bool
		holds := func(d read.DeadRanges) (got [2][keys]bool) {
			for _, r := range d.All() {
				for key := r.Lo[0]; key < r.Hi[0]; key++ {
					if got[r.Schema.ID-1][key] {
						t.Fatalf("seed %d: key %d is in two ranges", seed, key)
					}
					got[r.Schema.ID-1][key] = true
				}
			}
			return got
		}
		for step := range 300 {
			earlier, wantEarlier := dead, want
			table := random.IntN(2)
			lo := random.IntN(keys - 20)
			hi := lo + 1 + random.IntN(20)
			adds := random.IntN(2) == 0
			r := row.Range{Lo: []byte{byte(lo)}, Hi: []byte{byte(hi)}}
			if adds {
				dead = dead.With(read.DeadRange{Range: r, Schema: tables[table], Work: hi - lo})
			} else {
				dead = dead.Without(tables[table].ID, row.Rows, r)
			}
			for key := lo; key < hi; key++ {
				want[table][key] = adds
			}
			if holds(dead) != want || holds(earlier) != wantEarlier {
				t.Fatalf("seed %d: wrong after step %d", seed, step)
			}
		}
	}
}

func TestTrimmingKeepsTheCostliestRanges(t *testing.T) {
	var dead read.DeadRanges
	table := &schema.Table{Definition: schema.Definition{ID: 1}}
	for key := range byte(100) {
		dead = dead.With(read.DeadRange{Range: row.Range{Lo: []byte{2 * key}, Hi: []byte{2*key + 1}}, Schema: table, Work: int(key % 10)})
	}
	kept := dead.Trimmed(dead.Size() * 2 / 5).All()
	if len(kept) != 20 || slices.ContainsFunc(kept, func(r read.DeadRange) bool { return r.Work < 8 }) {
		t.Errorf("kept %d: %v", len(kept), kept)
	}
}
