package read

import (
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

// PrefetchGroup is about how many rows Prefetch should be given. Beyond that, a processor cannot
// wait for more at once.
const PrefetchGroup = 16

// candidate is an SSTable that may have the row at a point.
type candidate struct {
	file  *sstable.Reader
	point *row.Point
	block memory.Address // where the block cache has the row's block, if that is known
}

// Prefetch loads into the CPU cache what gets of some rows will read. A get misses that cache several
// times in turn: at a filter, at a block's headers, and at the row's cells. Taking each step for all
// the rows lets the misses overlap. Each point must have had its key set. The last row that r got is no longer valid.
func (r *Reader) Prefetch(points []row.Point) {
	candidates := r.candidates[:0]
	for i := range points {
		p := &points[i]
		for _, run := range r.sources.Runs {
			if sst := run.Containing(p.Key); sst != nil {
				sst.PrefetchFilter(p)
				candidates = append(candidates, candidate{file: sst.Reader, point: p})
			}
		}
	}
	for i := range candidates {
		c := &candidates[i]
		if may, _ := c.file.MayContainRow(c.point); may { // the get will report any error
			c.block = c.file.PrefetchBlock(c.point)
		}
	}
	rows := &r.getters[row.Rows]
	rows.Release()
	rows.prefetched = true
	finder := &rows.nextProbe().finder
	for _, c := range candidates {
		if c.block != 0 {
			finder.PrefetchRow(c.file, c.block, c.point)
		}
	}
	clear(candidates)
	r.candidates = candidates
}
