package read

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

// Getter performs point lookups. Its zero value is ready to use, and it reuses its memory across
// calls. It is for one goroutine at a time.
type Getter struct {
	// FilesChecked counts the SSTables whose key range held a wanted key, FilesRead those whose filter did not
	// rule it out, and FilesFound those that had the row.
	FilesChecked, FilesRead, FilesFound int64

	// probes[:found] hold the versions of the row found so far. The later ones are merged into
	// probes[0].
	probes  []*probe
	found   int
	scratch row.Row
	// files has, for each sorted run, the SSTable whose range holds the key, or nil.
	files []*sstable.Reader

	// These are used to find the range tombstones that cover the row.
	scan            row.Scan
	cover           row.Cover
	rangeTombstones version.RangeTombstoneFinder
}

// probe holds one source's version of the row, and the pinned block that its bytes point into.
type probe struct {
	batch  row.ColumnBatch
	finder sstable.Finder
}

// Get returns a column batch that holds only the row at p, or nil if no such row is visible at
// now. The batch is valid until the next call.
//
// Unlike LevelDB, Get cannot stop at the first version that it finds, since each cell of a row may
// come from a different source. It searches the memtables and then the sorted runs, newest first,
// merging versions until no older source could change the result.
func (g *Getter) Get(s *version.Sources, p *row.Point, now row.Now) (*row.ColumnBatch, error) {
	g.Release()
	g.locate(s, p)
	deletedAt, err := g.rangeTombstoneTime(s, p)
	if err != nil {
		return nil, err
	}
	for _, part := range s.Memtables {
		if !part.Has(p.Section) || !g.mayChangeResult(p, part.Newest(), deletedAt) {
			continue
		}
		if part.Get(p, &g.nextProbe().batch) {
			g.mergeProbe()
		}
	}
	for i, r := range s.Runs {
		if !g.mayChangeResult(p, r.MaxTime, deletedAt) {
			break // the remaining runs are older still
		}
		if file := g.files[i]; file != nil {
			if err := g.searchFile(file, p); err != nil {
				return nil, err
			}
		}
	}
	if g.found == 0 || !g.probes[0].batch.ResolveVisible(0, deletedAt, now) {
		return nil, nil
	}
	return &g.probes[0].batch, nil
}

// locate sets g.files. It prefetches their filters, so that those CPU cache misses overlap with each
// other and with the search of the memtables.
func (g *Getter) locate(s *version.Sources, p *row.Point) {
	g.files = g.files[:0]
	alone := len(s.Runs)+len(s.Memtables) == 1
	for _, r := range s.Runs {
		var file *sstable.Reader
		if sst := r.Containing(p.Key); sst != nil && r.Entries[p.Section] > 0 {
			file = sst.Reader
		}
		if file != nil && !alone {
			file.PrefetchFilter(p)
		}
		g.files = append(g.files, file)
	}
}

// mayChangeResult reports whether a source whose timestamps are at most newest could change the
// result, given the versions found so far and a range tombstone at deletedAt.
func (g *Getter) mayChangeResult(p *row.Point, newest, deletedAt int64) bool {
	switch {
	case newest <= deletedAt:
		return false
	case g.found == 0:
		return true
	case p.Section == row.Statics:
		return !g.probes[0].batch.Complete(0, newest)
	}
	return !g.probes[0].batch.Shadows(0, newest)
}

// searchFile looks for the row in one SSTable, checking its filter first.
func (g *Getter) searchFile(file *sstable.Reader, p *row.Point) error {
	g.FilesChecked++
	if may, err := file.MayContainRow(p); !may {
		return err
	}
	g.FilesRead++
	next := g.nextProbe()
	found, err := next.finder.Find(file, p, &next.batch)
	if found && err == nil {
		g.FilesFound++
		g.mergeProbe()
	}
	return err
}

// nextProbe returns the first unused probe.
func (g *Getter) nextProbe() *probe {
	if g.found == len(g.probes) {
		g.probes = append(g.probes, new(probe))
	}
	return g.probes[g.found]
}

// mergeProbe merges the version that was read into nextProbe with those found before.
func (g *Getter) mergeProbe() {
	if g.found > 0 {
		g.probes[0].batch.MergeRow(0, &g.probes[g.found].batch, 0, &g.scratch)
	}
	g.found++
}

// rangeTombstoneTime returns the timestamp of the newest range tombstone that covers p, or
// row.Never.
func (g *Getter) rangeTombstoneTime(s *version.Sources, p *row.Point) (int64, error) {
	if !s.RangeTombstones {
		return row.Never, nil
	}
	g.scan.Range = row.Range{Lo: p.Key, Hi: row.AppendNext(g.scan.Hi[:0], p.Key)}
	g.scan.Partition = p.Key[:p.PartitionLen]
	g.cover.Reset(false)
	g.rangeTombstones.Open(s, &g.scan, &g.cover)
	defer g.rangeTombstones.Close()
	tombstone, _, err := g.cover.At(p.Key)
	if tombstone == nil {
		return row.Never, err
	}
	return tombstone.Time, nil
}

// Release unpins the blocks of the last row, which is then no longer valid.
func (g *Getter) Release() {
	for _, p := range g.probes[:min(g.found+1, len(g.probes))] {
		p.finder.Release()
	}
	g.found = 0
}
