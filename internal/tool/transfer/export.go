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
	switch ex.Format {
	case record.CSV, record.TSV:
		csv := NewCSVWriter(w)
		csv.RawText = ex.RawText
		if ex.Format == record.TSV {
			csv.delimiter = '\t'
		}
		out = csv
		err = csv.WriteHeader(namesAndTypes(columns))
	case record.JSONL, record.JSON:
		out = &jsonWriter{Writer: bufio.NewWriterSize(w, writeBuffer), columns: namesAndTypes(columns), isArray: ex.Format == record.JSON}
	case record.CQLSH:
		out = &cqlshWriter{Writer: bufio.NewWriterSize(w, writeBuffer), Export: ex, layout: l, header: newMatcher(l.columns, Options{})}
	case record.DynamoDB:
		out, err = newItemWriter(w, l)
	case record.Parquet:
		scan := func(use func(engine.Row) error) error { return eachRow(ctx, table, use) }
		out, err = parquet.NewWriter(w, columns, scan, ex.Memory)
	default:
		err = fmt.Errorf("unknown format %q", ex.Format)
	}
	if err != nil {
		return 0, nil, err
	}
	err = eachRow(ctx, table, func(row engine.Row) error {
		rows++
		return out.WriteRow(row)
	})
	if err != nil {
		return 0, nil, err
	}
	if noter, ok := out.(interface{ Notes() []string }); ok {
		notes = noter.Notes()
	}
	return rows, notes, out.Flush()
}

func namesAndTypes(columns []engine.Column) []literal.Column {
	named := make([]literal.Column, len(columns))
	for i, c := range columns {
		named[i] = literal.Column{Name: c.Name, Type: c.Type}
	}
	return named
}

// rowWriter writes one format. It may also have a method Notes, for the file's user.
type rowWriter interface {
	WriteRow(row []keycodec.Value) error
	// Flush is called once, after the last row.
	Flush() error
}

// eachRow calls use with each of a table's rows, static ones included. A row is valid only
// during that call.
func eachRow(ctx context.Context, table *engine.Table[engine.Row], use func(engine.Row) error) error {
	cursor := table.Scan().StaticRows().Cursor(ctx)
	defer cursor.Close()
	for cursor.Next() {
		if err := use(cursor.Row()); err != nil {
			return err
		}
	}
	return cursor.Err()
}

const writeBuffer = 64 << 10

// writeLine writes the text that encode appends for a row, which must begin with l's key.
// If the format cannot hold the row, the error gives that key.
func writeLine(w *bufio.Writer, l *layout, row engine.Row, encode func(dst []byte, row engine.Row) ([]byte, error)) error {
	line, err := encode(w.AvailableBuffer(), row)
	if err != nil {
		return fmt.Errorf("the row with %s: %w", describeKey(l, row), err)
	}
	_, err = w.Write(line)
	return err
}

func describeKey(l *layout, row engine.Row) string {
	parts := make([]string, l.key)
	for i, c := range l.columns[:l.key] {
		parts[i] = fmt.Sprintf("%.100q = %s", c.Name, excerpt([]byte(c.Type.Format(row[i]))))
	}
	return strings.Join(parts, ", ")
}

// jsonWriter writes a JSON object on each line, perhaps within an array.
type jsonWriter struct {
	*bufio.Writer
	columns []literal.Column
	isArray bool
	begun   bool
}

func (w *jsonWriter) WriteRow(row []keycodec.Value) error {
	before, after := "", "\n"
	if w.isArray {
		before, after = ",\n", ""
	}
	if w.isArray && !w.begun {
		before = "[\n"
	}
	w.begun = true
	line := literal.AppendJSONObject(append(w.AvailableBuffer(), before...), w.columns, row)
	_, err := w.Write(append(line, after...))
	return err
}

func (w *jsonWriter) Flush() error {
	if w.isArray && w.begun {
		_, _ = w.WriteString("\n]\n") // Flush returns its error
	} else if w.isArray {
		_, _ = w.WriteString("[]\n")
	}
	return w.Writer.Flush()
}
