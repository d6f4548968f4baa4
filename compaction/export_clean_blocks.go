package compaction

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/block"
)

// cleanBlocks is the blocks of an SSTable that can be exported without being decoded.
type cleanBlocks struct {
	offsets []int64 // in ascending order
	// symbols are the file's symbol tables, pruned to what these blocks use.
	symbols []block.Symbols
}

func (c cleanBlocks) has(offset int64) bool {
	_, found := slices.BinarySearch(c.offsets, offset)
	return found
}

// keysOnly is the layout for reading rows without their cells.
var keysOnly = new(row.Layout)

// minCleanShare is the share of an SSTable's rows that must be in clean blocks. With less, the
// symbols that those use would be a poor table for the importer to encode the other rows with.
const minCleanShare = 0.25

// findCleanBlocks finds the clean blocks of sst, which belongs to the run own. A block is clean
// if it is portable, lies wholly within sst's bounds, has no expired value, and has no key at which
// another source may be newer.
func (e *exporter) findCleanBlocks(ctx context.Context, own *version.SortedRun, sst version.VirtualSST) (cleanBlocks, error) {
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
		layout = e.layout() // each cell may have its own expiry
	}
	e.open(own, sst, layout, keysOnly)
	defer e.close()

	var clean cleanBlocks
	var cleanRows, otherRows int
	for e.more() {
		if err := ctx.Err(); err != nil {
			return cleanBlocks{}, err
		}
		b, rows, err := e.checkNext(ctx, sst)
		if err != nil {
			return cleanBlocks{}, err
		}
		if b == nil {
			otherRows += rows
			continue
		}
		b.NoteSymbols(uses)
		if err := e.cursor.SkipBlock(); err != nil {
			return cleanBlocks{}, err
		}
		clean.offsets = append(clean.offsets, e.cursor.Block())
		cleanRows += rows
	}
	if float64(cleanRows) <= minCleanShare*float64(cleanRows+otherRows) {
		return cleanBlocks{}, nil
	}
	for _, use := range uses {
		clean.symbols = append(clean.symbols, use.Pruned())
	}
	return clean, nil
}

// checkNext checks the cursor's next rows, and returns how many they are. If they are a clean
// block it returns that too, for the caller to skip.
func (e *exporter) checkNext(ctx context.Context, sst version.VirtualSST) (clean *block.Rows, rows int, err error) {
	b, err := e.cursor.PeekBlock()
	if err != nil {
		return nil, 0, err
	}
	if b == nil {
		err := e.cursor.Fill(&e.batch, row.MaxRows)
		return nil, e.batch.Len, err
	}
	isClean := b.Portable(e.layout())
	mustReadRows := sst.Stats.Expiring || !e.filter.overlaps.exhausted()
	for read := 0; isClean && mustReadRows && read < b.Len; read += e.batch.Len {
		if err := e.cursor.Fill(&e.batch, row.MaxRows); err != nil {
			return nil, 0, err
		}
		shadowed, err := e.filter.overlaps.mayShadow(ctx, &e.batch, sst.Stats.MinTime)
		if err != nil {
			return nil, 0, err
		}
		isClean = !shadowed && !hasExpiredValue(&e.batch, e.filter.purger.job.Now)
	}
	if !isClean {
		return nil, b.Len, e.cursor.SkipBlock()
	}
	return b, b.Len, nil
}

// hasExpiredValue reports whether a row of the batch still holds a value that has expired by now.
func hasExpiredValue(batch *row.ColumnBatch, now int64) bool {
	if batch.Plain {
		return false
	}
	for i := range batch.Len {
		oneExpiry := batch.Flags[i]&row.Mixed == 0
		if oneExpiry && now < batch.Stamp(i).Expiry() {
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
