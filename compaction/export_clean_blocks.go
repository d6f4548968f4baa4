package compaction

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
)

// cleanBlocks is the blocks of a piece that can be shipped as they lie.
type cleanBlocks struct {
	offsets []int64 // in ascending order
	// symbols are the file's tables, pruned to what these blocks use.
	symbols []block.Symbols
}

func (c cleanBlocks) has(offset int64) bool {
	_, found := slices.BinarySearch(c.offsets, offset)
	return found
}

// keysOnly is the layout for reading rows without their cells.
var keysOnly = new(row.Layout)

// shipClean is the share of a piece's rows that must be in clean blocks. With less, the symbols
// that those use would be a poor table for the importer to code the other rows with.
const shipClean = 0.25

// screen finds the clean blocks of a piece of the run own. A block is clean if it is portable,
// lies wholly in the piece, has no expired value, and has no key at which anything else may
// be newer.
func (s *shipper) screen(ctx context.Context, own *version.SortedRun, sst version.VirtualSST) (cleanBlocks, error) {
	tables, err := sst.Symbols()
	if err != nil {
		return cleanBlocks{}, err
	}
	var uses []*block.SymbolUse
	for _, table := range tables {
		uses = append(uses, block.NewSymbolUse(table))
	}
	layout := keysOnly
	if sst.Stats.Expiring {
		layout = s.layout() // each cell may have its own expiry
	}
	s.open(own, sst, layout, keysOnly)
	defer s.close()

	var clean cleanBlocks
	var cleanRows, otherRows int
	for s.more() {
		if err := ctx.Err(); err != nil {
			return cleanBlocks{}, err
		}
		b, rows, err := s.screenNext(ctx, sst)
		if err != nil {
			return cleanBlocks{}, err
		}
		if b == nil {
			otherRows += rows
			continue
		}
		b.NoteSymbols(uses)
		if err := s.cursor.SkipBlock(); err != nil {
			return cleanBlocks{}, err
		}
		clean.offsets = append(clean.offsets, s.cursor.Block())
		cleanRows += rows
	}
	if float64(cleanRows) <= shipClean*float64(cleanRows+otherRows) {
		return cleanBlocks{}, nil
	}
	for _, use := range uses {
		clean.symbols = append(clean.symbols, use.Pruned())
	}
	return clean, nil
}

// screenNext judges the cursor's next rows, and returns how many they are. If they are a clean
// block it returns that too, for the caller to skip.
func (s *shipper) screenNext(ctx context.Context, sst version.VirtualSST) (clean *block.Rows, rows int, err error) {
	b, err := s.cursor.PeekBlock()
	if err != nil {
		return nil, 0, err
	}
	if b == nil {
		err := s.cursor.Fill(&s.batch, row.MaxRows)
		return nil, s.batch.Len, err
	}
	isClean := b.Portable(s.layout())
	atRisk := sst.Stats.Expiring || !s.sieve.rivals.exhausted()
	for read := 0; isClean && atRisk && read < b.Len; read += s.batch.Len {
		if err := s.cursor.Fill(&s.batch, row.MaxRows); err != nil {
			return nil, 0, err
		}
		contested, err := s.sieve.rivals.contest(ctx, &s.batch, sst.Stats.MinTime)
		if err != nil {
			return nil, 0, err
		}
		isClean = !contested && !hasExpiredValue(&s.batch, s.sieve.purger.job.Now)
	}
	if !isClean {
		return nil, b.Len, s.cursor.SkipBlock()
	}
	return b, b.Len, nil
}

// hasExpiredValue reports whether a row of run still holds a value that has expired by now.
func hasExpiredValue(batch *row.ColumnBatch, now int64) bool {
	for i := 0; i < batch.Len && !batch.Plain; i++ {
		if batch.Flags[i]&row.Mixed == 0 && now < batch.Stamp(i).Expiry() {
			continue
		}
		for _, cell := range batch.Row(i).Cells {
			if cell.State == row.Live && cell.Expiry() <= now {
				return true
			}
		}
	}
	return false
}
