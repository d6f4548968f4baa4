package compaction

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// RunSink is a row.Sink whose rows come in pieces. Each is in order, and they may overlap.
type RunSink interface {
	row.Sink
	// BeginRun starts a piece, whose blocks may use the symbol tables.
	BeginRun(symbols []block.Symbols) error
	// AddBlock takes rows that are already encoded, and portable.
	AddBlock(page []byte) error
}

const (
	// A table is merged for shipping if this share of it is dead.
	shipDead = 0.25
	// So is a run that has under this share of a file to ship, which its symbol tables might outweigh.
	shipLeast = 1.0 / 128
)

// Ship is Walk for a sink that takes pieces, and gives it the same cells.
//
// Encoding is most of what a merge costs, so each file of a large run is a piece of its own.
// Its clean blocks, which have nothing dead and nothing outside the ranges, go as they lie,
// with only the symbols that they use. Its other rows go through a sieve.
func (w *Worker) Ship(ctx context.Context, sources version.Sources, ranges []row.Range, now int64, sink RunSink) error {
	e := Estimated(&version.Table{Schema: sources.Schema, Runs: sources.Runs}, Conditions{Now: now})
	if e.Stale+e.Dead >= shipDead*e.Bytes {
		return w.Walk(ctx, sources, ranges, now, sink)
	}
	w.beginWalk(sources, now)
	s := &shipper{all: sources, sink: sink, sieve: sieve{Sink: sink, ctx: ctx, purger: &w.purger}}
	var small, large []*version.SortedRun
	for _, r := range sources.Runs {
		ssts, size, err := w.within(r, ranges)
		if err != nil {
			return err
		}
		if float64(size) < shipLeast*float64(w.output.Options.FileSize) {
			small = append(small, r)
			continue
		}
		large = append(large, r)
		for _, sst := range ssts {
			if err := s.shipPiece(ctx, r, sst); err != nil {
				return err
			}
		}
	}
	if len(large) == 0 {
		return w.Walk(ctx, sources, ranges, now, sink)
	}
	if err := s.shipMerged(ctx, w, ranges, small, large); err != nil {
		return err
	}
	if err := w.walkStream(ctx, sstable.StaticStream, ranges, sink); err != nil {
		return err
	}
	return w.walkStream(ctx, sstable.RangeTombstoneStream, ranges, sink)
}

// within returns the parts of a run that may have rows in some ranges, and about how many
// bytes those take.
func (w *Worker) within(r *version.SortedRun, ranges []row.Range) (ssts []version.VirtualSST, size int64, _ error) {
	defer w.purger.finder.Release()
	for _, keys := range ranges {
		for _, p := range r.Overlapping(keys) {
			if p.Stats.Entries[sstable.RowStream] == 0 {
				continue
			}
			p.Range = p.Intersect(keys)
			n, err := w.purger.finder.Measure(p.Reader, p.Range)
			if err != nil {
				return nil, 0, err
			}
			ssts = append(ssts, p)
			size += n
		}
	}
	return ssts, size, nil
}

// shipper ships the rows of one table.
type shipper struct {
	all    version.Sources
	sink   RunSink
	sieve  sieve
	cursor sstable.Cursor
	batch  row.ColumnBatch
}

func (s *shipper) layout() *row.Layout { return s.all.Schema.Layouts[row.Rows] }

// shipMerged ships the rows of the memtables and the small runs as one piece.
func (s *shipper) shipMerged(ctx context.Context, w *Worker, ranges []row.Range, small, large []*version.SortedRun) error {
	if err := s.sink.BeginRun(nil); err != nil {
		return err
	}
	oldest := OldestInMemory(&s.all)
	for _, r := range small {
		for _, sst := range r.SSTs {
			oldest = min(oldest, sst.Stats.MinTime)
		}
	}
	others := version.Sources{Schema: s.all.Schema, Runs: reaching(large, oldest)}
	s.sieve.rivals.open(&others, &s.all, row.Everything, s.layout())
	defer s.sieve.rivals.close()
	w.job.Inputs.Runs = small
	defer func() { w.job.Inputs.Runs = s.all.Runs }()
	return w.walkStream(ctx, sstable.RowStream, ranges, &s.sieve)
}

// reaching returns the runs that have a timestamp of at least oldest. No other can hide
// anything written since.
func reaching(runs []*version.SortedRun, oldest int64) (found []*version.SortedRun) {
	for _, r := range runs {
		if r.MaxTime >= oldest {
			found = append(found, r)
		}
	}
	return found
}

// open readies the cursor for a piece of the run own, and the sieve for its rows.
func (s *shipper) open(own *version.SortedRun, sst version.VirtualSST, layout, rivalLayout *row.Layout) {
	others := version.Sources{Schema: s.all.Schema, Memory: s.all.Memory}
	for _, r := range reaching(s.all.Runs, sst.Stats.MinTime) {
		if r != own {
			others.Runs = append(others.Runs, r)
		}
	}
	s.sieve.rivals.open(&others, &s.all, sst.Range, rivalLayout)
	s.cursor.Open(sst.Reader, &row.Scan{Range: sst.Range, Layout: layout, Bulk: true, Once: true}, sst.Range)
}

func (s *shipper) close() {
	s.cursor.Close()
	s.sieve.rivals.close()
}

// more reports whether the cursor may have rows left.
func (s *shipper) more() bool {
	_, more := s.cursor.Bound()
	return more
}

// shipPiece reads a piece twice, since its symbol tables go before the blocks that decide
// what is in them.
func (s *shipper) shipPiece(ctx context.Context, own *version.SortedRun, sst version.VirtualSST) error {
	clean, err := s.screen(ctx, own, sst)
	if err != nil {
		return err
	}
	if err := s.sink.BeginRun(clean.symbols); err != nil {
		return err
	}
	s.open(own, sst, s.layout(), s.layout())
	defer s.close()
	for s.more() {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.shipNext(clean); err != nil {
			return err
		}
	}
	return nil
}

// shipNext ships the cursor's next block if that is clean, and otherwise its next rows.
func (s *shipper) shipNext(clean cleanBlocks) error {
	b, err := s.cursor.PeekBlock()
	if err != nil {
		return err
	}
	if b != nil && clean.has(s.cursor.Block()) {
		if err := s.sink.AddBlock(b.Page()); err != nil {
			return err
		}
		return s.cursor.SkipBlock()
	}
	if err := s.cursor.Fill(&s.batch, row.MaxRows); err != nil {
		return err
	}
	return s.sieve.AddRows(row.Rows, &s.batch, 0, s.batch.Len)
}
