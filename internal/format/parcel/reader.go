package parcel

import (
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/format/block"
)

// Sink takes one table's part of a parcel, as a compaction.Loader does.
type Sink interface {
	row.Sink
	BeginRun(symbols []block.Symbols) error
	// AddBlock must call next until it returns no rows: the block is good only if that
	// gives no error.
	AddBlock(b *block.Rows, next func() (*row.ColumnBatch, error)) error
}

// Reader reads a parcel. It is of no more use after an error.
type Reader struct {
	Label Label

	in input
	// These are of the table being read.
	table   int
	checker *checker
	fit     *Fit
	sink    Sink
	symbols []block.Symbols

	rows            block.Rows
	at              int // the next of them
	batch           row.ColumnBatch
	rangeTombstones block.RangeTombstones
}

// NewReader reads the start of a parcel.
func NewReader(from io.Reader) (*Reader, error) {
	r := &Reader{in: input{r: from}, table: -1}
	features, err := r.in.readPreamble()
	if err == nil {
		err = r.in.next()
	}
	if err != nil {
		return nil, err
	}
	if r.in.kind != labelFrame || !r.Label.read(r.in.payload, features) {
		return nil, r.in.damaged("label is malformed")
	}
	return r, nil
}

// Read checks the rest of the parcel, and hands each table's part, if it has one, to the
// sink that begin returns for it. The rows are as the Fit beside the sink makes them.
func (r *Reader) Read(ctx context.Context, begin func(table int) (*Fit, Sink, error)) (*Receipt, error) {
	for ctx.Err() == nil {
		stream := r.in.kind.stream()
		if err := r.in.next(); err != nil {
			return nil, err
		} else if r.in.kind == endFrame {
			return r.end()
		}
		in := wire.NewReader(r.in.payload)
		var err error
		switch table := in.Upto(len(r.Label.Tables) - 1); {
		case in.Failed() || r.in.kind == labelFrame:
			err = r.in.damaged(malformedFrame)
		case table < r.table || table == r.table && r.in.kind.stream() < stream:
			err = r.in.damaged("frame is out of order")
		case table > r.table:
			r.table, r.checker, r.symbols = table, newChecker(r.Label.Area, r.Label.Tables[table].Schema), nil
			r.fit, r.sink, err = begin(table)
		case r.in.kind.stream() > stream:
			r.checker.restart()
		}
		if err == nil {
			err = r.readFrame(&in)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ctx.Err()
}

func (r *Reader) end() (*Receipt, error) {
	receipt := &Receipt{Label: r.Label, Size: r.in.size}
	if !receipt.Digest.read(r.in.payload) {
		return nil, r.in.damaged(malformedFrame)
	}
	return receipt, nil
}

const malformedBlock = "block is malformed"

func (r *Reader) flawed(corruption string) error {
	return r.in.damaged(fmt.Sprintf("table %.100q: %s", r.Label.Tables[r.table].Schema.Name, corruption))
}

func (r *Reader) readFrame(in *wire.Reader) (err error) {
	switch r.in.kind {
	case runFrame:
		return r.readRun(in)
	case blocksFrame:
		for in.Len() > 0 && err == nil {
			err = r.readBlock(in.Bytes())
		}
		return err
	case rangeTombstonesFrame:
		return r.readRangeTombstones(in.Take(in.Len()))
	}
	r.open(in.Take(in.Len()), nil)
	return r.convertRows(row.Section(r.in.kind))
}

func (r *Reader) readRun(in *wire.Reader) error {
	r.checker.restart()
	for r.symbols = nil; in.Len() > 0; {
		table := block.Symbols(bytes.Clone(in.Bytes()))
		if r.symbols = append(r.symbols, table); !table.Valid() || len(r.symbols) > block.MaxTables {
			return r.flawed("symbol table is malformed")
		}
	}
	if r.fit.renumbers {
		return r.sink.BeginRun(nil) // no block will be kept
	}
	return r.sink.BeginRun(r.symbols)
}

func (r *Reader) open(page []byte, symbols []block.Symbols) {
	r.rows.Open(page, symbols)
	r.rows.RefuseCrowdedSpills()
	r.at = 0
}

// readBlock hands a block on as it is, unless some of its rows must be changed.
func (r *Reader) readBlock(page []byte) error {
	r.open(page, r.symbols)
	keep := !r.fit.renumbers && r.rows.Portable(r.checker.table.Layouts[row.Rows])
	if keep && r.fit.now < r.Label.Now {
		for keep && r.decode(row.Rows) {
			keep = !r.fit.anyEarly(&r.batch, r.Label.Now)
		}
		r.at = 0
	}
	if !keep {
		return r.convertRows(row.Rows)
	}
	return r.sink.AddBlock(&r.rows, func() (*row.ColumnBatch, error) { return r.next(row.Rows) })
}

func (r *Reader) convertRows(section row.Section) error {
	for {
		batch, err := r.next(section)
		if batch != nil {
			err = r.sink.AddRows(section, r.fit.convert(section, batch, r.Label.Now), 0, batch.Len)
		}
		if batch == nil || err != nil {
			return err
		}
	}
}

// decode puts the block's next rows in r.run, and reports whether there were any.
func (r *Reader) decode(section row.Section) bool {
	b := &r.rows
	batch := &r.batch
	layout := r.checker.table.Layouts[section]
	if b.Bad || r.at == b.Len {
		return false
	}
	batch.Reset(layout)
	b.FillKeys(batch, r.at, min(b.Len-r.at, layout.Rows(), r.fit.To.Layouts[section].Rows()), 1)
	if spill := b.FillCells(batch, r.at, 1); spill != nil && !b.Bad {
		b.Spill(batch, batch.Len-1, spill)
	}
	r.at += batch.Len
	b.Bad = b.Bad || batch.Len == 0
	return !b.Bad
}

// next returns the block's next rows once they have been checked, or nil.
func (r *Reader) next(section row.Section) (*row.ColumnBatch, error) {
	if more := r.decode(section); r.rows.Bad {
		return nil, r.flawed(malformedBlock)
	} else if !more {
		return nil, nil
	}
	if corruption := r.checker.checkRows(section, &r.batch); corruption != "" {
		return nil, r.flawed(corruption)
	}
	return &r.batch, nil
}

func (r *Reader) readRangeTombstones(page []byte) error {
	if !r.rangeTombstones.Open(page) {
		return r.flawed(malformedBlock)
	}
	for i := range r.rangeTombstones.Len {
		s, ok := r.rangeTombstones.At(i)
		if !ok {
			return r.flawed(malformedBlock)
		}
		if corruption := r.checker.checkRangeTombstone(s); corruption != "" {
			return r.flawed(corruption)
		}
		if err := r.sink.AddRangeTombstone(s); err != nil {
			return err
		}
	}
	return nil
}

// Verify reads a whole parcel, and keeps nothing of it but the receipt.
func Verify(ctx context.Context, from io.Reader) (*Receipt, error) {
	r, err := NewReader(from)
	if err != nil {
		return nil, err
	}
	return r.Read(ctx, func(table int) (*Fit, Sink, error) {
		t := r.Label.Tables[table].Schema
		fit, err := NewFit(t, t, r.Label.Now)
		return fit, discard{}, err
	})
}

type discard struct{}

func (discard) BeginRun([]block.Symbols) error                        { return nil }
func (discard) AddRows(row.Section, *row.ColumnBatch, int, int) error { return nil }
func (discard) AddRangeTombstone(row.RangeTombstone) error            { return nil }

func (discard) AddBlock(_ *block.Rows, next func() (*row.ColumnBatch, error)) error {
	for {
		if batch, err := next(); batch == nil {
			return err
		}
	}
}
