package compaction

import (
	"context"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
	"github.com/ringstone/ringstone/sstable"
)

// PieceSink is a Sink whose rows come in pieces. Each is in order, and they may overlap.
type PieceSink interface {
	Sink
	// BeginPiece starts a piece, whose blocks may use the symbol tables.
	BeginPiece(symbols []block.Symbols) error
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
func (w *Worker) Ship(ctx context.Context, sources version.Sources, ranges []row.Range, now int64, sink PieceSink) error {
	e := Estimated(&version.Table{Schema: sources.Schema, Runs: sources.Runs}, Conditions{Now: now})
	if e.Stale+e.Dead >= shipDead*e.Bytes {
		return w.Walk(ctx, sources, ranges, now, sink)
	}
	w.beginWalk(sources, now)
	s := &shipper{all: sources, sink: sink, sieve: sieve{Sink: sink, ctx: ctx, sweep: &w.sweep}}
	var small, large []*version.Run
	for _, r := range sources.Runs {
		pieces, size, err := w.within(r, ranges)
		if err != nil {
			return err
		}
		if float64(size) < shipLeast*float64(w.output.Options.FileSize) {
			small = append(small, r)
			continue
		}
		large = append(large, r)
		for _, piece := range pieces {
			if err := s.shipPiece(ctx, r, piece); err != nil {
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
	return w.walkStream(ctx, sstable.SpanStream, ranges, sink)
}

// within returns the parts of a run that may have rows in some ranges, and about how many
// bytes those take.
func (w *Worker) within(r *version.Run, ranges []row.Range) (pieces []version.Piece, size int64, _ error) {
	defer w.sweep.finder.Release()
	for _, keys := range ranges {
		for _, p := range r.Overlapping(keys) {
			if p.Stats.Entries[sstable.RowStream] == 0 {
				continue
			}
			p.Range = p.Intersect(keys)
			n, err := w.sweep.finder.Measure(p.Reader, p.Range)
			if err != nil {
				return nil, 0, err
			}
			pieces = append(pieces, p)
			size += n
		}
	}
	return pieces, size, nil
}

// shipper ships the rows of one table.
type shipper struct {
	all    version.Sources
	sink   PieceSink
	sieve  sieve
	cursor sstable.Cursor
	run    row.Run
}

func (s *shipper) layout() *row.Layout { return s.all.Schema.Layouts[row.Rows] }

// shipMerged ships the rows of the memtables and the small runs as one piece.
func (s *shipper) shipMerged(ctx context.Context, w *Worker, ranges []row.Range, small, large []*version.Run) error {
	if err := s.sink.BeginPiece(nil); err != nil {
		return err
	}
	oldest := OldestInMemory(&s.all)
	for _, r := range small {
		for _, piece := range r.Pieces {
			oldest = min(oldest, piece.Stats.MinTime)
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
func reaching(runs []*version.Run, oldest int64) (found []*version.Run) {
	for _, r := range runs {
		if r.MaxTime >= oldest {
			found = append(found, r)
		}
	}
	return found
}

// open readies the cursor for a piece of the run own, and the sieve for its rows.
func (s *shipper) open(own *version.Run, piece version.Piece, layout, rivalLayout *row.Layout) {
	others := version.Sources{Schema: s.all.Schema, Memory: s.all.Memory}
	for _, r := range reaching(s.all.Runs, piece.Stats.MinTime) {
		if r != own {
			others.Runs = append(others.Runs, r)
		}
	}
	s.sieve.rivals.open(&others, &s.all, piece.Range, rivalLayout)
	s.cursor.Open(piece.Reader, &row.Scan{Range: piece.Range, Layout: layout, Bulk: true, Once: true}, piece.Range)
}

func (s *shipper) close() {
	s.cursor.Close()
	s.sieve.rivals.close()
}

// more reports whether the cursor may have rows left.
func (s *shipper) more() bool {
	_, more := s.cursor.Edge()
	return more
}

// shipPiece reads a piece twice, since its symbol tables go before the blocks that decide
// what is in them.
func (s *shipper) shipPiece(ctx context.Context, own *version.Run, piece version.Piece) error {
	clean, err := s.screen(ctx, own, piece)
	if err != nil {
		return err
	}
	if err := s.sink.BeginPiece(clean.symbols); err != nil {
		return err
	}
	s.open(own, piece, s.layout(), s.layout())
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
	if err := s.cursor.Fill(&s.run, row.MaxRows); err != nil {
		return err
	}
	return s.sieve.AddRows(row.Rows, &s.run, 0, s.run.Len)
}
