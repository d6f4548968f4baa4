package transfer

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/parquet"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// Export writes a table as a file.
type Export struct {
	Format record.Format
	// RawText writes text that looks like a formula as it is: see [CSVWriter].
	RawText bool
	// Null is what stands for null in the format of cqlsh, in place of an empty field.
	Null string
	// Memory is the database's budget, of which Parquet takes a small share besides.
	Memory int64
}

// rowWriter is one format. Its WriteRow returns an unfit error for what it cannot hold.
type rowWriter interface {
	WriteRow(row []keycodec.Value) error
	// Flush is called once, after the last row.
	Flush() error
}

// Run writes one snapshot of the table to w, and returns the number of rows and what the
// file's user should know. A partition with static values and no rows is one row, whose
// other columns are null. After an error the file is not whole.
func (ex Export) Run(ctx context.Context, db *engine.DB, name string, w io.Writer) (rows int64, notes []string, err error) {
	schema, err := db.Schema(name)
	if err != nil {
		return 0, nil, err
	}
	l := layoutOf(schema)
	columns := schema.Columns
	if ex.Format == record.CQLSH || ex.Format == record.DynamoDB {
		columns = l.columns
	}
	table, err := db.Table(name, namesOf(columns)...)
	if err != nil {
		return 0, nil, err
	}
	snapshot, err := db.Snapshot() // Parquet may read the rows twice
	if err != nil {
		return 0, nil, err
	}
	defer snapshot.Close()
	table = table.In(snapshot)
	var out rowWriter
	if ex.Format == record.Parquet {
		out, err = ex.parquetWriter(ctx, w, columns, table)
	} else {
		out, err = ex.writer(w, l, namesOf(columns))
	}
	if err != nil {
		return 0, nil, err
	}
	cursor := table.Scan().StaticRows().Cursor(ctx)
	defer cursor.Close()
	for ; cursor.Next(); rows++ {
		if err := out.WriteRow(cursor.Row()); err != nil {
			if _, ok := err.(unfit); ok { //nolint:errorlint // never wrapped
				err = fmt.Errorf("the row with %s: %w", describeKey(l, cursor.Row()), err)
			}
			return rows, nil, err
		}
	}
	if err := cursor.Err(); err != nil {
		return rows, nil, err
	}
	if noter, ok := out.(interface{ notes() []string }); ok {
		notes = noter.notes()
	}
	return rows, notes, out.Flush()
}

func (ex Export) writer(w io.Writer, l *layout, names []string) (rowWriter, error) {
	switch ex.Format {
	case record.CSV, record.TSV:
		out := NewCSVWriter(w)
		out.RawText = ex.RawText
		if ex.Format == record.TSV {
			out.delimiter = '\t'
		}
		return out, out.WriteHeader(names)
	case record.JSONL, record.JSON:
		return &objectWriter{Writer: bufio.NewWriterSize(w, writeBuffer), names: names, array: ex.Format == record.JSON}, nil
	case record.CQLSH:
		return &cqlshWriter{Writer: bufio.NewWriterSize(w, writeBuffer), Export: ex, layout: l, header: newMatcher(l.columns, Options{})}, nil
	case record.DynamoDB:
		return newItemWriter(bufio.NewWriterSize(w, writeBuffer), l)
	}
	return nil, fmt.Errorf("unknown format %q", ex.Format)
}

// parquetWriter has the notes of its plan.
type parquetWriter struct {
	*parquet.Writer
	plan *parquet.Plan
}

func (w parquetWriter) notes() []string { return w.plan.Notes() }

func (ex Export) parquetWriter(ctx context.Context, w io.Writer, columns []engine.Column, table *engine.Table[engine.Row]) (rowWriter, error) {
	plan := parquet.NewPlan(columns)
	if plan.NeedsRows() {
		cursor := table.Scan().StaticRows().Cursor(ctx)
		defer cursor.Close()
		for cursor.Next() {
			plan.Observe(cursor.Row())
		}
		if err := cursor.Err(); err != nil {
			return nil, err
		}
	}
	out, err := parquet.NewWriter(w, plan, ex.Memory)
	return parquetWriter{out, plan}, err
}

// unfit is the error for a row that a format cannot hold. Only the formats whose rows
// begin with the key have any.
type unfit struct{ error }

func describeKey(l *layout, row engine.Row) string {
	parts := make([]string, l.key)
	for i, c := range l.columns[:l.key] {
		parts[i] = fmt.Sprintf("%.100q = %s", c.Name, excerpt([]byte(row[i].String())))
	}
	return strings.Join(parts, ", ")
}

// objectWriter writes a JSON object on each line, perhaps within an array.
type objectWriter struct {
	*bufio.Writer
	names        []string
	array, begun bool
}

func (w *objectWriter) WriteRow(row []keycodec.Value) error {
	line := w.AvailableBuffer()
	if w.array && w.begun {
		line = append(line, ",\n"...)
	} else if w.array {
		line = append(line, "[\n"...)
	}
	line = literal.AppendJSONObject(line, w.names, row)
	w.begun = true
	if !w.array {
		line = append(line, '\n')
	}
	_, err := w.Write(line)
	return err
}

func (w *objectWriter) Flush() error {
	if w.array && w.begun {
		_, _ = w.WriteString("\n]\n") // Flush has its error
	} else if w.array {
		_, _ = w.WriteString("[]\n")
	}
	return w.Writer.Flush()
}
