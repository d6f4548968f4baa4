// Package record reads a file as a sequence of records, whose fields are still text. It
// finds out how the file was saved: its compression, format, delimiter and
// header. It knows nothing of types or tables.
//
// A reader holds one record at a time, and for CSV allocates nothing for it. Every byte
// after the header is in some record, unless it is blank or the header again: what
// cannot be read comes as a record with a Problem, or ends the file with an error. Start at [Open].
package record

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"
)

// Format is a kind of file, by the name that users give it.
type Format string

// The formats. The zero Format is whichever a file turns out to be, except CQLSH.
const (
	CSV      Format = "csv"
	TSV      Format = "tsv"
	JSONL    Format = "jsonl"
	JSON     Format = "json"
	CQLSH    Format = "cqlsh"
	DynamoDB Format = "dynamodb"
	Parquet  Format = "parquet" // not text: package parquet reads it
)

// Formats lists them all.
var Formats = []Format{CSV, TSV, JSONL, JSON, Parquet, CQLSH, DynamoDB}

// IsJSON reports whether the records of f are objects, and not delimited fields.
func (f Format) IsJSON() bool { return f == JSONL || f == JSON || f == DynamoDB }

// Form is what a file's syntax says about a field.
type Form uint8

// The forms. From Number on, the text is JSON, in which a blob is a string of 0x and hex.
const (
	Blank  Form = iota // nothing between two delimiters
	Null               // said to be null
	Cell               // text that may stand for anything
	Quoted             // a Cell that was in quotes
	String             // text that the file tells apart from numbers
	Blob               // DynamoDB's B, as 0x and hex
	Number
	Boolean
	Nested  // an array or an object
	Decimal // DynamoDB's N
)

// Field is one value, with its quotes and escapes undone.
type Field struct {
	Text []byte
	Form Form
}

// Record is one row of a file. It is valid until the reader's next call.
type Record struct {
	// Line is where it begins, from 1. Element is its place in a JSON array, or 0.
	Line, Element int
	// Raw is the record as the file has it, in UTF-8, without a line end.
	Raw []byte
	// Problem says why the record is malformed, if it is. Its fields then mean nothing.
	Problem error
	// Names has one for each field. Its elements are never changed, so it may be kept.
	Names  []string
	Fields []Field
	// Attributes has each field with its types, if the record is an item of DynamoDB.
	Attributes []Attribute
	// Change is nil unless the record is from DynamoDB's incremental export.
	Change *Change
}

// Options say what is known about a file. The rest is found out.
type Options struct {
	Format Format
	// Encoding is a name that web browsers know, such as "shift_jis". The default is
	// UTF-8, and a byte-order mark overrides either.
	Encoding string

	// The rest is for delimited files.

	Delimiter byte
	Quoting   Quoting
	Escapes   Escapes
	// HeaderLine, if set, is the line of the only header.
	HeaderLine int
	// Columns names the fields of a file that has no header.
	Columns []string
	// Known reports whether a name is a column's. The header is the line that has most.
	Known func(name string) bool
	// Order is that of the fields in a CQLSH file with neither Columns nor a header.
	Order []string
	// Null, if set, is the unquoted field that means null, in place of an empty one.
	Null string
	// Trim drops the spaces around unquoted fields.
	Trim bool
}

// Reader reads one file's records.
type Reader struct {
	Format Format
	// Delimiter is 0 for JSON.
	Delimiter byte
	// Header is the line that names the last record's fields, if there is one.
	Header *Record
	// Notes say what has been assumed or passed over so far.
	Notes []string

	next   func(*Record) error
	record Record
	dump   *dumpSigns // nil unless the file may be a database's text dump
	close  func()
	// errEncoding is the problem of bytes that do not decode.
	errEncoding error
}

// Open begins to read a file. The reader must be closed, which does not close file.
func Open(file io.Reader, o Options) (*Reader, error) {
	plain, closer, err := decompress(file)
	if err != nil {
		return nil, err
	}
	r := &Reader{Format: o.Format, close: closer, errEncoding: encodingError(o.Encoding)}
	text, err := decode(plain, o.Encoding)
	if err == nil {
		err = r.begin(newWindow(text), o)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// ParquetReader returns a reader of the rows that next fills in, whose fields have the
// given names. Neither the header nor a record has a Line.
func ParquetReader(names []string, next func(*Record) error, closer func()) *Reader {
	return &Reader{Format: Parquet, Header: &Record{Names: names}, next: next, close: closer}
}

// begin finds the format from the first window of text.
func (r *Reader) begin(w *window, o Options) error {
	w.more()
	if len(w.rest()) == 0 && !errors.Is(w.err, io.EOF) {
		return w.err
	}
	if bytes.HasPrefix(w.rest(), []byte("PAR1\x15")) {
		return errors.New("it is a Parquet file within gzip or zstd: pipe it through zcat or zstdcat")
	}
	// Unmarked UTF-16 can be valid UTF-8. It has a NUL by the end of its first line.
	_, firstLine, _ := lineEnd(w.rest(), true)
	if o.Encoding == "" && bytes.IndexByte(w.rest()[:min(firstLine+1, len(w.rest()))], 0) >= 0 {
		return &Error{Line: 1, Err: errNUL}
	}
	if r.Format == "" && o.Delimiter == 0 && o.Columns == nil {
		r.Format = sniffJSON(w.rest())
	}
	if r.Format.IsJSON() {
		if o.Null != "" {
			r.Note("it is JSON, in which --null means nothing")
		}
		r.next = (&objects{window: w, items: r.Format == DynamoDB}).next
		return nil
	}
	return r.beginDelimited(w, o)
}

// Next returns the next record, or io.EOF.
func (r *Reader) Next() (*Record, error) {
	if err := r.next(&r.record); err != nil {
		return nil, err
	}
	if r.Format != Parquet && !utf8.Valid(r.record.Raw) {
		r.record.Problem = r.errEncoding
	}
	return &r.record, nil
}

// Note adds to Notes.
func (r *Reader) Note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// Close frees what decompression holds.
func (r *Reader) Close() { r.close() }

// Error is an error that ends the reading of a file.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line == 0 { // as in Parquet, or for names that a flag gave
		return e.Err.Error()
	}
	return fmt.Sprintf("line %d: %v", e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }
