package compaction

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// RunSink is a row.Sink whose rows come as sorted runs. Each is in key order, and they may overlap.
type RunSink interface {
	row.Sink
	// BeginRun starts a sorted run, whose blocks may use the symbol tables.
	BeginRun(symbols []block.Symbols) error
	// AddBlock takes a portable block: rows that are already encoded.
	AddBlock(page []byte) error
}

const (
	// From this share of dead data, a table is exported by a full merge.
	maxDeadShare = 0.25
	// A run is exported by a merge if it has under this share of a file's target size to export.
	// Its symbol tables might otherwise outweigh its rows.
	minRunShare = 1.0 / 128
)

// Export exports a table's sources within some ranges of keys. It gives the sink the same cells as
// Walk does, but avoids most of the encoding, which is most of what a merge costs.
//
// Each SSTable of a large run is exported as a sorted run of its own. Its clean blocks, which have
// nothing dead and nothing outside the ranges, are copied as they are, with only the symbols that they
// use. Its other rows go through a shadowFilter. The memtables and small runs are merged into one more run.
func (w *Worker) Export(ctx context.Context, sources version.Sources, ranges []row.Range, now int64, sink RunSink) error {
	estimate := EstimateTable(&version.Table{Schema: sources.Schema, Runs: sources.Runs}, Conditions{Now: now})
	if estimate.Shadowed+estimate.Dead >= maxDeadShare*estimate.Bytes {
		return w.Walk(ctx, sources, ranges, now, sink)
	}
	w.beginWalk(sources, now)
	e := &exporter{all: sources, sink: sink, filter: shadowFilter{Sink: sink, ctx: ctx, purger: &w.purger}}
	var small, large []*version.SortedRun
	for _, r := range sources.Runs {
		ssts, size, err := w.partsWithin(r, ranges)
		if err != nil {
			return err
		}
		if float64(size) < minRunShare*float64(w.output.Options.FileSize) {
			small = append(small, r)
			continue
		}
		large = append(large, r)
		for _, sst := range ssts {
			if err := e.exportSST(ctx, r, sst); err != nil {
				return err
			}
		}
	}
	if len(large) == 0 {
		return w.Walk(ctx, sources, ranges, now, sink)
	}
	if err := e.exportMerged(ctx, w, ranges, small, large); err != nil {
		return err
	}
	if err := w.walkStream(ctx, sstable.StaticStream, ranges, sink); err != nil {
		return err
	}
	return w.walkStream(ctx, sstable.RangeTombstoneStream, ranges, sink)
}

// partsWithin returns the parts of a run that may have rows in some ranges, and about how many
// bytes those take.
func (w *Worker) partsWithin(r *version.SortedRun, ranges []row.Range) (ssts []version.VirtualSST, size int64, _ error) {
	defer w.purger.finder.Release()
	for _, keys := range ranges {
		for _, sst := range r.Overlapping(keys) {
			if sst.Stats.Entries[sstable.RowStream] == 0 {
				continue
			}
			sst.Range = sst.Intersect(keys)
			n, err := w.purger.finder.EstimateSize(sst.Reader, sst.Range)
			if err != nil {
				return nil, 0, err
			}
			ssts = append(ssts, sst)
			size += n
		}
	}
	return ssts, size, nil
}

// exporter exports the rows of one table, for Export.
type exporter struct {
	all    version.Sources
	sink   RunSink
	filter shadowFilter
	cursor sstable.Cursor
	batch  row.ColumnBatch
}

func (e *exporter) layout() *row.Layout { return e.all.Schema.Layouts[row.Rows] }

// exportMerged merges the rows of the memtables and the small runs into one sorted run.
func (e *exporter) exportMerged(ctx context.Context, w *Worker, ranges []row.Range, small, large []*version.SortedRun) error {
	if err := e.sink.BeginRun(nil); err != nil {
		return err
	}
	oldest := OldestInMemory(&e.all)
	for _, r := range small {
		for _, sst := range r.SSTs {
			oldest = min(oldest, sst.Stats.MinTime)
		}
	}
	others := version.Sources{Schema: e.all.Schema, Runs: runsNotOlderThan(large, oldest)}
	e.filter.overlaps.open(&others, &e.all, row.Everything, e.layout())
	defer e.filter.overlaps.close()
	w.job.Inputs.Runs = small
	defer func() { w.job.Inputs.Runs = e.all.Runs }()
	return w.walkStream(ctx, sstable.RowStream, ranges, &e.filter)
}

// runsNotOlderThan returns the runs that have a timestamp of at least oldest. No other
// can shadow anything that was written from then on.
func runsNotOlderThan(runs []*version.SortedRun, oldest int64) (found []*version.SortedRun) {
	for _, r := range runs {
		if r.MaxTime >= oldest {
			found = append(found, r)
		}
	}
	return found
}

// open positions the cursor on sst, which belongs to the run own, and prepares the filter for its rows.
func (e *exporter) open(own *version.SortedRun, sst version.VirtualSST, layout, overlapLayout *row.Layout) {
	others := version.Sources{Schema: e.all.Schema, Memtables: e.all.Memtables}
	for _, r := range runsNotOlderThan(e.all.Runs, sst.Stats.MinTime) {
		if r != own {
			others.Runs = append(others.Runs, r)
		}
	}
	e.filter.overlaps.open(&others, &e.all, sst.Range, overlapLayout)
	e.cursor.Open(sst.Reader, &row.Scan{Range: sst.Range, Layout: layout, Bulk: true, BypassCache: true}, sst.Range)
}

func (e *exporter) close() {
	e.cursor.Close()
	e.filter.overlaps.close()
}

// more reports whether the cursor may have rows left.
func (e *exporter) more() bool {
	_, more := e.cursor.Bound()
	return more
}

// exportSST exports one SSTable of the run own. It reads it twice: the symbol tables must be sent
// first, but are pruned to what the clean blocks use.
func (e *exporter) exportSST(ctx context.Context, own *version.SortedRun, sst version.VirtualSST) error {
	clean, err := e.findCleanBlocks(ctx, own, sst)
	if err != nil {
		return err
	}
	if err := e.sink.BeginRun(clean.symbols); err != nil {
		return err
	}
	e.open(own, sst, e.layout(), e.layout())
	defer e.close()
	for e.more() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := e.exportNext(clean); err != nil {
			return err
		}
	}
	return nil
}

// exportNext exports the cursor's next block if that is clean, and otherwise its next rows.
func (e *exporter) exportNext(clean cleanBlocks) error {
	b, err := e.cursor.PeekBlock()
	if err != nil {
		return err
	}
	if b != nil && clean.has(e.cursor.Block()) {
		if err := e.sink.AddBlock(b.Page()); err != nil {
			return err
		}
		return e.cursor.SkipBlock()
	}
	if err := e.cursor.Fill(&e.batch, row.MaxRows); err != nil {
		return err
	}
	return e.filter.AddRows(row.Rows, &e.batch, 0, e.batch.Len)
}
