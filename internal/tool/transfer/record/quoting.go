package record

import (
	"bytes"
	"errors"
	"slices"
)

// Quoting says what a quote at the start of a field is. With the zero value it opens a
// quoted field, unless the file gives cause for doubt.
type Quoting string

// The ways of quoting.
const (
	QuotingCSV  Quoting = "csv"  // as in RFC 4180
	QuotingNone Quoting = "none" // a quote is text
)

var (
	errJoinsRows = errors.New("its quotes join lines that look like rows: " +
		"give --quoting none if quotes are text, or --quoting csv if they enclose a field")
	errMixedQuote = errors.New("its quotes may be text, since other rows seem written without quoting: " +
		"give --quoting none if so, or --quoting csv if they enclose a field")
)

// quoteSigns finds the records whose quotes may be text. Spreadsheets quote the fields
// between tabs or bars, and most other programs do not. Between semicolons most do, so only
// quotes that join rows are doubted there.
type quoteSigns struct {
	delimiter byte
	width     int  // of a row
	padded    bool // a space may follow a delimiter
	bare      bool // the writer seems not to quote: a field has a bare quote, or is a dump's null
}

// newQuoteSigns returns nil if the meaning of d's quotes is known.
func newQuoteSigns(d *delimited) *quoteSigns {
	if d.quoting != "" || d.backslash || d.delimiter == ',' || extent(d.names) < 2 {
		return nil
	}
	q := &quoteSigns{delimiter: d.delimiter, width: extent(d.names), padded: d.trim}
	for r := range d.preview() {
		_ = q.check(r) // an error is reported when the record is read
	}
	return q
}

// check returns a problem if r could as well be read with its quotes as text.
func (q *quoteSigns) check(r *Record) error {
	if bytes.IndexByte(r.Raw, '"') < 0 && (q.bare || bytes.IndexByte(r.Raw, '\\') < 0) {
		return nil
	}
	needless := false // some field would be the same without its quotes
	for _, f := range r.Fields {
		if f.Form == Quoted {
			needless = needless || !q.needsQuotes(f.Text)
		} else if bytes.IndexByte(f.Text, '"') >= 0 || string(f.Text) == dumpNull {
			q.bare = true
		}
	}
	if q.joinsRows(r.Raw) {
		return errJoinsRows
	}
	if q.bare && needless && q.delimiter != ';' {
		return errMixedQuote
	}
	return nil
}

func (q *quoteSigns) needsQuotes(text []byte) bool {
	return bytes.ContainsAny(text, "\"\r\n") || bytes.IndexByte(text, q.delimiter) >= 0 || len(bytes.TrimSpace(text)) < len(text)
}

// joinsRows reports whether a record's first and last lines both look like rows, or any
// line between them does. One end alone does whenever a cell at the other has a line break.
func (q *quoteSigns) joinsRows(raw []byte) bool {
	if !bytes.ContainsAny(raw, "\r\n") {
		return false
	}
	lines := bytes.FieldsFunc(raw, func(r rune) bool { return r == '\r' || r == '\n' })
	last := len(lines) - 1
	bothEnds := q.isRow(lines[0]) && q.isRow(lines[last])
	return bothEnds || slices.ContainsFunc(lines[1:last], q.isRow)
}

func (q *quoteSigns) isRow(line []byte) bool {
	fields := bytes.Count(line, []byte{q.delimiter}) + 1
	if q.delimiter == ';' && !q.padded {
		fields -= bytes.Count(line, []byte("; ")) // as in prose
	}
	return fields >= q.width
}
