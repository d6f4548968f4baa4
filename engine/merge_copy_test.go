package engine_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/testing/scheduler"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/sstable"
)

// dialectProse returns a sentence of words that only the given dialect has.
func dialectProse(random *rand.Rand, dialect string) string {
	var words []string
	for range 8 + random.IntN(8) {
		words = append(words, fmt.Sprintf("%s%x", dialect, random.IntN(1+random.IntN(300))*7919))
	}
	return strings.Join(words, " ")
}

// blocks returns the blocks of rows in the database's files.
func (r *rig) blocks() map[string]bool {
	pages := map[string]bool{}
	for f := range try(r.db.Store().Current.Version()).in(r).Files {
		var cursor sstable.Cursor
		scan := row.Scan{Range: row.Everything, Layout: new(row.Layout), Bulk: true, BypassCache: true}
		cursor.Open(f.Reader, &scan, f.Stats.Keys)
		for b := try(cursor.PeekBlock()).in(r); b != nil; b = try(cursor.PeekBlock()).in(r) {
			pages[string(b.Page())] = true
			r.ok(cursor.SkipBlock())
		}
		cursor.Close()
	}
	return pages
}

// Merges copy coded text and whole blocks where they can, and split among workers. Whichever they do, the
// rows and the files must be sound.
func TestMergesThatCopy(t *testing.T) {
	type shape struct {
		partitionOf func(flush, i int) int
		dialectOf   func(flush int) string
		reopen      bool
		minCopied   float64 // the least share of the output that is copied; the start of each file never is
		maxGrowth   float64 // the share by which the output may exceed the inputs
	}
	oneDialect := func(int) string { return "lorem" }
	for name, s := range map[string]shape{
		"large partitions in time order": {partitionOf: func(_, i int) int { return i % 3 }, dialectOf: oneDialect, minCopied: 0.4},
		"small partitions, mostly in one file": {
			partitionOf: func(flush, i int) int { return []int{i / 3, i % 10 * 97}[min(flush, 1)] }, dialectOf: oneDialect, minCopied: 0.4,
		},
		"text that changes": {
			partitionOf: func(_, i int) int { return i % 500 }, dialectOf: func(flush int) string { return []string{"lorem", "ZYXWV"}[flush/2] },
			maxGrowth: 0.1, // each input had a table for its own dialect, and the output has one for both
		},
		"tables from before an open": {partitionOf: func(_, i int) int { return i % 3 }, dialectOf: oneDialect, reopen: true},
	} {
		t.Run(name, func(t *testing.T) {
			const seed, flushes, rowsPerFlush = 1, 4, 3000
			random := rand.New(rand.NewPCG(seed, 0))
			r := newRig(t, severalWorkers, func(c *store.Config) {
				c.Env = c.Env.WithScheduler(scheduler.New(seed))
				c.MinPartSize = 100 << 10
				c.Files.BlockSize = 384
				c.Files.FileSize = 128 << 10
				c.Policy.FileSize = c.Files.FileSize
			})
			open := func() *engine.Table[note] { return try(engine.OpenTable[note](r.db, "notes", nil)).in(t) }
			want := map[note]bool{}
			for flush := range flushes {
				b := r.db.NewBatch()
				notes := open().In(b)
				for i := range rowsPerFlush {
					n := note{P: fmt.Sprint("p", s.partitionOf(flush, i)), C: flush*rowsPerFlush + i, Text: dialectProse(random, s.dialectOf(flush))}
					want[n] = true
					r.ok(notes.Put(ctx, n))
				}
				r.ok(b.Commit(ctx))
				r.flush()
			}
			if s.reopen {
				r.crash()
			}
			before := r.stats("notes").Bytes
			inputs := r.blocks()
			r.compact()
			outputs := r.blocks()
			copied := 0
			for page := range outputs {
				if inputs[page] {
					copied++
				}
			}
			atMost(t, "the share of blocks that must be copied", s.minCopied, float64(copied)/float64(len(outputs)))
			atMost(t, "bytes after the merge", float64(r.stats("notes").Bytes), float64(before)*(1+s.maxGrowth))

			got := map[note]bool{}
			for _, n := range try(open().Scan().All(ctx)).in(t) {
				got[try(open().Get(ctx, n.P, n.C)).in(t)] = true
			}
			same(t, got, want)
			report := try(inspect.Verify(env.New(r.fs, nil), rigDir, nil)).in(t)
			same(t, len(report.Problems)+len(report.Errors), 0)
		})
	}
}
