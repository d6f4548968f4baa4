package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

const (
	// largeRow is the size from which a deleted row is counted by its own size. EstimateTable takes
	// the others to be of the table's average size.
	largeRow = 4 << 10
	// The stride between sampled tombstones doubles after this many probes.
	probesPerStride = 16
)

// prober looks up a sample of a job's row tombstones in the other files, to find large rows under
// them. That way deleting a few large rows among many small ones still starts a merge.
type prober struct {
	sinceProbe int // tombstones since the last that was looked up
	probes     int
	// hiddenBytes estimates by how much the large deleted rows exceed average ones, in all.
	hiddenBytes int64

	point  row.Point
	finder sstable.Finder
	found  row.ColumnBatch
}

func (p *prober) reset() {
	p.sinceProbe = 0
	p.probes = 0
	p.hiddenBytes = 0
}

// noteRowTombstone counts the tombstone that is row i, and looks it up if it is in the sample.
func (p *prober) noteRowTombstone(others *version.Sources, batch *row.ColumnBatch, i int) {
	stride := 1 << (p.probes / probesPerStride)
	p.sinceProbe++
	if p.sinceProbe < stride {
		return
	}
	p.sinceProbe = 0
	p.probes++
	p.point.Section = row.Rows
	p.point.KeepReferences = true
	p.point.Layout = others.Schema.Layouts[row.Rows]
	p.point.SetKey(batch.Key(i), int(batch.PartitionLen[i]))
	for _, r := range others.Runs {
		if sst := r.Containing(p.point.Key); sst != nil {
			average := r.Size / max(r.Entries[sstable.RowStream], 1)
			if size := p.rowSize(sst); size >= max(largeRow, 2*average) {
				p.hiddenBytes += int64(stride) * (size - average)
			}
		}
	}
}

// rowSize returns the size of the row at p.point. A file that cannot be read counts for
// nothing: an estimate must not fail a flush, and whoever needs the file will report it.
func (p *prober) rowSize(sst *version.VirtualSST) (size int64) {
	if may, err := sst.MayContainRow(&p.point); !may || err != nil {
		return 0
	}
	defer p.finder.Release()
	defer p.found.Forget()
	if found, err := p.finder.Find(sst.Reader, &p.point, &p.found); !found || err != nil {
		return 0
	}
	for _, c := range p.found.Row(0).Cells {
		size += c.ValueLen()
	}
	return size
}
