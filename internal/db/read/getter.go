package read

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Getter reads single rows. Its zero value is ready, and it keeps its memory for
// the next time.
type Getter struct {
	// Asked counts the files that were asked for a row, Read those whose filter
	// said that they might have it, and Found those that did.
	Asked, Read, Found int64

	// probes[:found] hold versions of the row, and the first the merge of them all.
	probes  []*probe
	found   int
	scratch row.Row

	scan            row.Scan
	cover           row.Cover
	rangeTombstones version.RangeTombstoneFinder
}

type probe struct {
	batch  row.ColumnBatch
	finder sstable.Finder
}

// Get returns a run whose only row is the one at p, lent until the next call, or
// nil if no such row is visible at now.
func (g *Getter) Get(s *version.Sources, p *row.Point, now row.Now) (*row.ColumnBatch, error) {
	g.Release()
	deletedAt, err := g.rangeTombstoneTime(s, p)
	if err != nil {
		return nil, err
	}
	for _, part := range s.Memory {
		if part.Has(p.Section) && g.mayChangeResult(p, part.Newest(), deletedAt) && part.Get(p, &g.nextProbe().batch) {
			g.mergeProbe()
		}
	}
	for _, r := range s.Runs {
		if !g.mayChangeResult(p, r.MaxTime, deletedAt) {
			break
		}
		if sst := r.Holding(p.Key); sst != nil {
			if err := g.searchFile(sst.Reader, p); err != nil {
				return nil, err
			}
		}
	}
	if g.found == 0 || !g.probes[0].batch.Reveal(0, deletedAt, now) {
		return nil, nil
	}
	return &g.probes[0].batch, nil
}

// matters reports whether a source whose timestamps are at most newest could
// change the answer.
func (g *Getter) mayChangeResult(p *row.Point, newest, deletedAt int64) bool {
	switch {
	case g.found == 0 || newest <= deletedAt:
		return newest > deletedAt
	case p.Section == row.Statics:
		return !g.probes[0].batch.Complete(0, newest)
	}
	return !g.probes[0].batch.Shadows(0, newest)
}

func (g *Getter) searchFile(file *sstable.Reader, p *row.Point) error {
	g.Asked++
	if may, err := file.MayHold(p); !may {
		return err
	}
	g.Read++
	spare := g.nextProbe()
	found, err := spare.finder.Find(file, p, &spare.batch)
	if found && err == nil {
		g.Found++
		g.mergeProbe()
	}
	return err
}

func (g *Getter) nextProbe() *probe {
	if g.found == len(g.probes) {
		g.probes = append(g.probes, new(probe))
	}
	return g.probes[g.found]
}

// keep counts the version that the spare probe has found.
func (g *Getter) mergeProbe() {
	if g.found > 0 {
		g.probes[0].batch.Absorb(0, &g.probes[g.found].batch, 0, &g.scratch)
	}
	g.found++
}

func (g *Getter) rangeTombstoneTime(s *version.Sources, p *row.Point) (int64, error) {
	if !s.RangeTombstones {
		return row.Never, nil
	}
	g.scan.Range = row.Range{Lo: p.Key, Hi: row.AppendNext(g.scan.Hi[:0], p.Key)}
	g.scan.Partition = p.Key[:p.Split]
	g.cover.Reset(false)
	g.rangeTombstones.Open(s, &g.scan, &g.cover)
	defer g.rangeTombstones.Close()
	tombstone, _, err := g.cover.At(p.Key)
	if tombstone == nil {
		return row.Never, err
	}
	return tombstone.Time, nil
}

// Release ends the loan of the last row.
func (g *Getter) Release() {
	for _, p := range g.probes[:min(g.found+1, len(g.probes))] {
		p.finder.Release()
	}
	g.found = 0
}
