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
	probes      []*probe
	found       int
	holdsBlocks bool // some probe's finder is to be released
	prefetched  bool // Reader.Prefetch has done what locate would
	// deletedAt is the timestamp of the newest range tombstone over the row, or row.Never.
	deletedAt int64
	scratch   row.Row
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
	if _, err := g.search(s, p, nil, nil); err != nil {
		return nil, err
	}
	return g.resolve(&now), nil
}

// getValues is Get that sets get.Values, and reports whether the row is visible. For a static row
// only the values tell: they are null if it is not.
func (g *Getter) getValues(s *version.Sources, get *row.Get, clock *clockReading) (bool, error) {
	settled, err := g.search(s, &get.Point, get, clock)
	if settled || err != nil {
		return settled, err
	}
	var batch *row.ColumnBatch
	if g.found > 0 {
		batch = g.resolve(clock.read())
	}
	if batch == nil && get.Section == row.Rows {
		return false, nil
	}
	for i := range get.Outputs {
		get.Values[get.Outputs[i].Index] = get.Outputs[i].First(batch)
	}
	return batch != nil, nil
}

// search merges the row's versions in the first probe. If get is not nil, and the first version settles
// its values, it sets those instead, and reports true.
func (g *Getter) search(s *version.Sources, p *row.Point, get *row.Get, clock *clockReading) (settled bool, err error) {
	g.Release()
	g.deletedAt = row.Never
	several := len(s.Runs)+len(s.Memtables) > 1
	if several {
		g.locate(s, p)
	}
	if s.RangeTombstones {
		if g.deletedAt, err = g.rangeTombstoneTime(s, p); err != nil {
			return false, err
		}
	}
	for _, part := range s.Memtables {
		if part.Has(p.Section) && g.mayChangeResult(p, part.Newest()) && part.Get(p, &g.nextProbe().batch) {
			g.mergeProbe()
		}
	}
	for i, r := range s.Runs {
		if !g.mayChangeResult(p, r.MaxTime) {
			break // the remaining runs are older still
		}
		var file *sstable.Reader
		if several {
			file = g.files[i]
		} else {
			file = fileOf(r, p)
		}
		next, err := g.seek(file, p)
		if err != nil {
			return false, err
		}
		if next == nil {
			continue
		}
		if get != nil && g.found == 0 {
			get.Horizon = clock.read().Horizon()
			get.Newest = max(g.deletedAt, g.newestAfter(s, i))
			if next.finder.ReadValues(get) {
				return true, nil
			}
		}
		if err := next.finder.Fill(p, &next.batch); err != nil {
			return false, err
		}
		g.mergeProbe()
	}
	return false, nil
}

// resolve returns the merged versions, if they make a row that is visible at now.
func (g *Getter) resolve(now *row.Now) *row.ColumnBatch {
	if g.found == 0 || !g.probes[0].batch.ResolveVisible(0, g.deletedAt, *now) {
		return nil
	}
	return &g.probes[0].batch
}

// newestAfter bounds the timestamps of the row's versions in the sorted runs after the given one.
func (g *Getter) newestAfter(s *version.Sources, run int) int64 {
	for i := run + 1; i < len(s.Runs); i++ {
		if g.files[i] != nil {
			return s.Runs[i].MaxTime
		}
	}
	return row.Never
}

// fileOf returns the SSTable of a sorted run whose range holds p, or nil.
func fileOf(r *version.SortedRun, p *row.Point) *sstable.Reader {
	if r.Entries[p.Section] == 0 {
		return nil
	}
	if sst := r.Containing(p.Key); sst != nil {
		return sst.Reader
	}
	return nil
}

// locate sets g.files. It prefetches their filters, so that those CPU cache misses overlap with each
// other and with the search of the memtables.
func (g *Getter) locate(s *version.Sources, p *row.Point) {
	g.files = g.files[:0]
	for _, r := range s.Runs {
		file := fileOf(r, p)
		if file != nil && !g.prefetched {
			file.PrefetchFilter(p)
		}
		g.files = append(g.files, file)
	}
}

// mayChangeResult reports whether a source whose timestamps are at most newest could change the
// result, given the versions found so far.
func (g *Getter) mayChangeResult(p *row.Point, newest int64) bool {
	switch {
	case newest <= g.deletedAt:
		return false
	case g.found == 0:
		return true
	case p.Section == row.Statics:
		return !g.probes[0].batch.Complete(0, newest)
	}
	return !g.probes[0].batch.Shadows(0, newest)
}

// seek looks for the row in an SSTable, which may be nil, checking its filter first. It returns the probe
// whose finder is at the row, or nil.
func (g *Getter) seek(file *sstable.Reader, p *row.Point) (*probe, error) {
	if file == nil {
		return nil, nil
	}
	g.FilesChecked++
	if may, err := file.MayContainRow(p); !may {
		return nil, err
	}
	g.FilesRead++
	g.holdsBlocks = true
	next := g.nextProbe()
	if found, err := next.finder.Seek(file, p); !found {
		return nil, err
	}
	g.FilesFound++
	return next, nil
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
	if g.holdsBlocks {
		g.releaseBlocks()
	}
	g.found = 0
}

func (g *Getter) releaseBlocks() {
	for _, p := range g.probes[:min(g.found+1, len(g.probes))] {
		p.finder.Release()
	}
	g.holdsBlocks = false
}
