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
	// AddBlock must call next until it returns no rows: the block is valid only if that
	// gives no error.
	AddBlock(b *block.Rows, next func() (*row.ColumnBatch, error)) error
}

// Reader reads a parcel. It must not be used after an error.
type Reader struct {
	Label Label

	in input
	// These are of the table being read.
	table   int
	checker *checker
	fit     *Converter
	sink    Sink
	symbols []block.Symbols

	rows            block.Rows
	at              int // the next of those rows to decode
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

// Read checks the rest of the parcel. For each table that has any data it calls begin, converts
// the rows with the Converter that this returns, and passes them to the Sink.
func (r *Reader) Read(ctx context.Context, begin func(table int) (*Converter, Sink, error)) (*Receipt, error) {
	for ctx.Err() == nil {
		previousStream := r.in.kind.stream()
		if err := r.in.next(); err != nil {
			return nil, err
		}
		if r.in.kind == endFrame {
			return r.end()
		}
		in := wire.NewReader(r.in.payload)
		table := in.Upto(len(r.Label.Tables) - 1)
		stream := r.in.kind.stream()
		streamGoesBack := table == r.table && stream < previousStream
		switch {
		case in.Failed() || r.in.kind == labelFrame:
			return nil, r.in.damaged(malformedFrame)
		case table < r.table || streamGoesBack:
			return nil, r.in.damaged("frame is out of order")
		case table > r.table:
			r.table = table
			r.checker = newChecker(r.Label.Area, r.Label.Tables[table].Schema)
			r.symbols = nil
			var err error
			if r.fit, r.sink, err = begin(table); err != nil {
				return nil, err
			}
		case stream > previousStream:
			r.checker.restart()
		}
		if err := r.readFrame(&in); err != nil {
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

func (r *Reader) corrupt(problem string) error {
	return r.in.damaged(fmt.Sprintf("table %.100q: %s", r.Label.Tables[r.table].Schema.Name, problem))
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
	r.symbols = nil
	for in.Len() > 0 {
		table := block.Symbols(bytes.Clone(in.Bytes()))
		r.symbols = append(r.symbols, table)
		if !table.Valid() || len(r.symbols) > block.MaxTables {
			return r.corrupt("symbol table is malformed")
		}
	}
	if r.fit.renumbers {
		return r.sink.BeginRun(nil) // no block will be kept
	}
	return r.sink.BeginRun(r.symbols)
}

func (r *Reader) open(page []byte, symbols []block.Symbols) {
	r.rows.Open(page, symbols)
	r.rows.CheckSpillSizes()
	r.at = 0
}

// readBlock passes a block on as it is, unless some of its rows must be changed.
func (r *Reader) readBlock(page []byte) error {
	r.open(page, r.symbols)
	keep := !r.fit.renumbers && r.rows.Portable(r.checker.table.Layouts[row.Rows])
	if keep && r.fit.now < r.Label.Now {
		for keep && r.decode(row.Rows) {
			keep = !r.fit.anyExpiredOnlyThere(&r.batch, r.Label.Now)
		}
		r.at = 0
	}
	if !keep {
		return r.convertRows(row.Rows)
	}
	return r.sink.AddBlock(&r.rows, func() (*row.ColumnBatch, error) { return r.next(row.Rows) })
}

// convertRows decodes the open block, and passes its rows on in the layout of the importing table.
func (r *Reader) convertRows(section row.Section) error {
	for {
		batch, err := r.next(section)
		if batch == nil {
			return err
		}
		converted := r.fit.convert(section, batch, r.Label.Now)
		if err := r.sink.AddRows(section, converted, 0, batch.Len); err != nil {
			return err
		}
	}
}

// decode puts the block's next rows in r.batch, and reports whether there were any.
func (r *Reader) decode(section row.Section) bool {
	b := &r.rows
	batch := &r.batch
	layout := r.checker.table.Layouts[section]
	if b.Bad || r.at == b.Len {
		return false
	}
	batch.Reset(layout)
	maxRows := min(b.Len-r.at, layout.Rows(), r.fit.To.Layouts[section].Rows())
	b.FillKeys(batch, r.at, maxRows, 1)
	if spill := b.FillCells(batch, r.at, 1); spill != nil && !b.Bad {
		b.Spill(batch, batch.Len-1, spill)
	}
	r.at += batch.Len
	b.Bad = b.Bad || batch.Len == 0
	return !b.Bad
}

// next returns the block's next rows once they have been checked, or nil at its end or with an
// error. They are valid until the next call.
func (r *Reader) next(section row.Section) (*row.ColumnBatch, error) {
	more := r.decode(section)
	if r.rows.Bad {
		return nil, r.corrupt(malformedBlock)
	}
	if !more {
		return nil, nil
	}
	if problem := r.checker.checkRows(section, &r.batch); problem != "" {
		return nil, r.corrupt(problem)
	}
	return &r.batch, nil
}

func (r *Reader) readRangeTombstones(page []byte) error {
	if !r.rangeTombstones.Open(page) {
		return r.corrupt(malformedBlock)
	}
	for i := range r.rangeTombstones.Len {
		tombstone, ok := r.rangeTombstones.At(i)
		if !ok {
			return r.corrupt(malformedBlock)
		}
		if problem := r.checker.checkRangeTombstone(tombstone); problem != "" {
			return r.corrupt(problem)
		}
		if err := r.sink.AddRangeTombstone(tombstone); err != nil {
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
	return r.Read(ctx, func(table int) (*Converter, Sink, error) {
		t := r.Label.Tables[table].Schema
		fit, err := NewConverter(t, t, r.Label.Now)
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
