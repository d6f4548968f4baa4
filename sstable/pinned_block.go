package sstable

import (
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// loan is an open block of rows, and every page that its values may lie in.
type pinnedBlock struct {
	path    path
	rows    block.Rows
	page    memory.Page
	value   memory.Page
	pages   [block.MaxTables]memory.Page
	symbols []block.Symbols
	swollen bool // rows may point into a page that exceeds keptBuffer
}

const (
	malformedBlock = "block is malformed"
	outOfOrder     = "block's keys are out of order"
)

// open points l.rows at the payload of the block where the path ends.
func (l *pinnedBlock) open(payload []byte) error {
	if len(l.symbols) < len(l.path.reader.symbolPages) {
		if err := l.borrowSymbols(); err != nil {
			return err
		}
	}
	l.rows.Open(payload, l.symbols)
	l.swollen = l.swollen || len(payload) > keptBuffer
	return l.check()
}

func (l *pinnedBlock) borrowSymbols() error {
	r := l.path.reader
	tables, err := r.residentSymbols()
	for i := len(l.symbols); i < len(r.symbolPages) && err == nil; i++ {
		if tables != nil {
			l.symbols = append(l.symbols, tables[i].symbols)
		} else if l.pages[i], err = r.page(r.symbolPages[i], symbolsPage); err == nil {
			l.symbols = append(l.symbols, l.pages[i].Data)
		}
	}
	return err
}

func (l *pinnedBlock) check() error {
	if l.rows.Bad {
		return l.path.reader.damaged(l.path.block.Offset, malformedBlock)
	}
	return nil
}

// fillCells gives the run's rows, which start at the given one, their cells.
func (l *pinnedBlock) fillCells(batch *row.ColumnBatch, from, dir int, largeValue func(block.Handle) (memory.Page, error)) (err error) {
	l.value.Release()
	if elsewhere := l.rows.FillCells(batch, from, dir); elsewhere != nil && !l.rows.Bad {
		in := wire.NewReader(elsewhere)
		if l.value, err = largeValue(readHandle(&in)); err != nil {
			return err
		}
		l.rows.Spill(batch, batch.Len-1, l.value.Data)
		l.swollen = l.swollen || len(l.value.Data) > keptBuffer
	}
	return l.check()
}

func (l *pinnedBlock) release() {
	if l.path.reader == nil {
		return
	}
	l.path.release()
	l.page.Release()
	l.value.Release()
	for i := range l.symbols {
		l.pages[i].Release()
	}
	l.symbols = l.symbols[:0]
	l.rows.Bad = false
	l.path.reader = nil
	if l.swollen {
		l.rows, l.swollen = block.Rows{}, false
	}
}
