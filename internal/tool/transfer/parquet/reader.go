// Package parquet reads and writes Parquet files. The library of the same name does the
// pages, their encodings and their compression. This package maps the types, and turns
// nested values into Parquet's repetition and definition levels and back.
//
// A [Reader] gives each value as text, as JSON would have it, so the rules for a value
// that meets a column of another type are those of every format. A [Writer] gives a
// column a type of Parquet's only if that holds all its values exactly, and otherwise
// writes their text. Start at [Open] and [NewWriter].
package parquet

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// Magic is how a file begins. Its last byte opens the first header, and tells the file
// from a CSV whose first column is named PAR1.
const Magic = "PAR1\x15"

// ErrDamaged means that a file breaks the format, or fails a checksum.
var ErrDamaged = errors.New("the Parquet file is damaged or cut short")

// Destination says what becomes of the field with the given name, among all the names
// of a file: whether it is wanted, and the type of its column, if that is known.
type Destination func(name string, all []string) (t keycodec.Type, wanted bool)

// Reader reads one file's rows, and holds a page of each column at a time.
type Reader struct {
	// Names has the name of each of the file's fields.
	Names []string
	// Exported is set if a [Writer] wrote the file.
	Exported bool

	file    *parquet.File
	widened *parquet.File // nil until a chunk hasNarrowDeltas
	fields  []*field      // one for each name; nil if it is not wanted
	cursors []*cursor     // of all the fields

	groupsBegun int
	rowsLeft    int64 // in the current row group
	row         int   // the number of the last row, from 1
}

// Open reads a file's schema. The reader must be closed, which does not close data.
func Open(data io.ReaderAt, size int64, destination Destination) (_ *Reader, err error) {
	defer recoverDamage(&err)
	file, err := openFile(data, size)
	if err != nil {
		return nil, damaged(err)
	}
	r := &Reader{file: file}
	var rows int64
	for _, group := range file.RowGroups() {
		rows += group.NumRows()
	}
	if rows < file.NumRows() {
		return nil, damaged(fmt.Errorf("its row groups have %d of its %d rows", rows, file.NumRows()))
	}
	columns := file.Root().Columns()
	for _, column := range columns {
		r.Names = append(r.Names, column.Name())
	}
	r.fields = make([]*field, len(columns))
	schema := newSchema(file)
	r.Exported = schema.exported
	for i, column := range columns {
		target, wanted := destination(column.Name(), r.Names)
		if !wanted {
			continue
		}
		r.fields[i], err = schema.field(column, levels{}, target)
		if err != nil {
			return nil, fmt.Errorf("column %.100q: %w: leave it out with --ignore", column.Name(), err)
		}
		r.cursors = append(r.cursors, r.fields[i].cursors...)
	}
	return r, nil
}

// Next fills in the next row, or returns io.EOF. Its Element is the row's number, and its
// Raw the row as a JSON object. A field that is not wanted is null.
func (r *Reader) Next(row *record.Record) (err error) {
	defer recoverDamage(&err)
	for r.rowsLeft == 0 {
		if err := r.nextGroup(); err != nil {
			return err
		}
	}
	r.rowsLeft--
	r.row++
	if err := r.assemble(row); err != nil {
		return fmt.Errorf("row %d: %w", r.row, damaged(err))
	}
	return nil
}

func (r *Reader) nextGroup() error {
	for _, c := range r.cursors {
		if err := c.finish(); err != nil {
			return fmt.Errorf("row %d: %w", r.row, damaged(err))
		}
	}
	if r.groupsBegun == len(r.file.RowGroups()) {
		return io.EOF
	}
	group := r.groupsBegun
	r.groupsBegun++
	r.rowsLeft = r.file.RowGroups()[group].NumRows()
	if r.rowsLeft == 0 { // its chunks may point at no page
		return nil
	}
	for _, c := range r.cursors {
		if err := r.beginChunk(c, group); err != nil {
			return damaged(err)
		}
	}
	return nil
}

func (r *Reader) beginChunk(c *cursor, group int) (err error) {
	file := r.file
	chunk := &file.Metadata().RowGroups[group].Columns[c.column].MetaData
	if err := checkPages(file, chunk); err != nil {
		return err
	}
	c.widened = hasNarrowDeltas(chunk)
	if c.widened {
		if r.widened == nil {
			if r.widened, err = widen(r.file); err != nil {
				return err
			}
		}
		file = r.widened
	}
	c.source = parquet.NewColumnChunkValueReader(file.RowGroups()[group].ColumnChunks()[c.column])
	return nil
}

// assemble builds a row from the next values of its columns, as in the Dremel paper.
func (r *Reader) assemble(row *record.Record) error {
	for _, c := range r.cursors {
		if err := c.checkRowStart(); err != nil {
			return err
		}
	}
	row.Names = r.Names
	row.Element = r.row
	row.Problem = nil
	row.Fields = row.Fields[:0]
	out := assembler{json: append(row.Raw[:0], '{')}
	for i, f := range r.fields {
		out.member(r.Names[i])
		value, err := out.topValue(f)
		if err != nil {
			return err
		}
		if out.problem != nil && row.Problem == nil {
			row.Problem = fmt.Errorf("column %.100q: %w", r.Names[i], out.problem)
		}
		row.Fields = append(row.Fields, value)
	}
	row.Raw = append(out.json, '}')
	return nil
}

// Close frees the pages.
func (r *Reader) Close() {
	for _, c := range r.cursors {
		c.close()
	}
}

// damaged does not wrap cause, which may be an io.EOF that must not pass for the end.
func damaged(cause any) error { return fmt.Errorf("%w: %v", ErrDamaged, cause) }

// recoverDamage is deferred around the library, which panics at some kinds of damage.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}
