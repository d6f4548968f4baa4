package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/db/store"
)

type essay struct {
	N    int `ringstone:"n,partition"`
	Text string
}

func essayOf(n, words int) essay {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "word%c%d ", 'a'+random.IntN(20), random.IntN(30))
	}
	return essay{n, text.String()}
}

// scanEssays checks every row, and returns the size of their text.
func (r *rig) scanEssays(n, words int) (size int64) {
	all := try(try(engine.OpenTable[essay](r.db, "essays", nil)).in(r).Scan().All(ctx)).in(r)
	same(r, len(all), n)
	for _, e := range all {
		same(r, e, essayOf(e.N, words))
		size += int64(len(e.Text))
	}
	return size
}

func TestScanCachesTextExpandedOnlyWhileThereIsRoom(t *testing.T) {
	const n, words = 20_000, 30
	for _, memory := range []int64{64 << 20, 4 << 20} {
		r := newRig(t, func(c *store.Config) { c.Memory = memory })
		load(r, try(engine.OpenTable[essay](r.db, "essays", nil)).in(r), n, func(i int) essay { return essayOf(i, words) })
		r.reopen()
		text := r.scanEssays(n, words)
		atMost(t, "reads of a second scan", r.measure(func() { r.scanEssays(n, words) }).reads, 0)
		cached := r.db.Stats().Cache
		expanded := cached >= text
		hasRoom := memory > 2*text
		if expanded != hasRoom {
			t.Errorf("with a budget of %d, %d bytes of text take %d in the cache", memory, text, cached)
		}
	}
}

func TestScanCachesLargeValues(t *testing.T) {
	const n, words = 20, 3000
	r := newRig(t)
	load(r, try(engine.OpenTable[essay](r.db, "essays", nil)).in(r), n, func(i int) essay { return essayOf(i, words) })
	if r.cold(func() { r.scanEssays(n, words) }).reads < n {
		t.Fatal("the values were not read one by one")
	}
	atMost(t, "reads of a second scan", r.measure(func() { r.scanEssays(n, words) }).reads, 0)
}
