package compaction

import (
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

const (
	// largeRow is the size from which a deleted row is weighed. Estimated takes the others
	// to be of the table's average size.
	largeRow = 4 << 10
	// The stride between probes doubles after this many.
	probesPerStride = 16
)

// prober looks under a sample of a job's row tombstones for large rows, so that deleting
// a few of them among many small ones still starts a merge.
type prober struct {
	seen, probes int
	// hides is about how far the large rows under the tombstones so far exceed the average.
	hides int64

	point  row.Point
	finder sstable.Finder
	found  row.ColumnBatch
}

// note takes the tombstone that is row i of run.
func (p *prober) note(others *version.Sources, batch *row.ColumnBatch, i int) {
	stride := 1 << (p.probes / probesPerStride)
	p.seen++
	if p.seen < stride {
		return
	}
	p.seen, p.probes = 0, p.probes+1
	p.point.Section = row.Rows
	p.point.Layout = others.Schema.Layouts[row.Rows]
	p.point.Locate(batch.Key(i), int(batch.Split[i]))
	for _, r := range others.Runs {
		if sst := r.Holding(p.point.Key); sst != nil {
			average := r.Size / max(r.Entries[sstable.RowStream], 1)
			if size := p.weigh(sst); size >= max(largeRow, 2*average) {
				p.hides += int64(stride) * (size - average)
			}
		}
	}
}

// weigh returns the size of the row at p.point. A file that cannot be read counts for
// nothing: a guess must not fail a flush, and whoever needs the file will report it.
func (p *prober) weigh(sst *version.VirtualSST) (size int64) {
	if may, err := sst.MayHold(&p.point); !may || err != nil {
		return 0
	}
	defer p.finder.Release()
	defer p.found.Forget()
	if found, err := p.finder.Find(sst.Reader, &p.point, &p.found); !found || err != nil {
		return 0
	}
	for _, c := range p.found.Row(0).Cells {
		size += int64(len(c.Bytes))
	}
	return size
}
