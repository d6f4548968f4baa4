package record

import (
	"bytes"
	"errors"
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
	errJoinsRows  = errors.New("its quotes join lines that look like rows: give --quoting none if quotes are text, or --quoting csv if they enclose a field")
	errMixedQuote = errors.New("its quotes may be text, since other rows seem written without quoting: give --quoting none if so, or --quoting csv if they enclose a field")
)

// quoteSigns finds the records whose quotes may be text. Spreadsheets quote the fields
// between tabs or bars, and most other programs do not.
type quoteSigns struct {
	delimiter byte
	width     int  // of a row
	bare      bool // the writer seems not to quote: a field has a bare quote, or is a dump's null
}

// newQuoteSigns returns nil if the meaning of d's quotes is known.
func newQuoteSigns(d *delimited) *quoteSigns {
	if d.quoting != "" || d.backslash || d.delimiter == ',' || d.delimiter == ';' || extent(d.names) < 2 {
		return nil
	}
	q := &quoteSigns{delimiter: d.delimiter, width: extent(d.names)}
	var r Record
	for ahead := d.ahead(); !q.bare && ahead.next(&r) == nil; {
		_ = q.check(&r) // its flaw is reported when its turn comes
	}
	return q
}

// check returns a flaw if r could as well be read with its quotes as text.
func (q *quoteSigns) check(r *Record) error {
	if bytes.IndexByte(r.Raw, '"') < 0 && (q.bare || bytes.IndexByte(r.Raw, '\\') < 0) {
		return nil
	}
	needless := false // some field would be the same without its quotes
	for _, f := range r.Fields {
		q.bare = q.bare || f.Form == Cell && (bytes.IndexByte(f.Text, '"') >= 0 || string(f.Text) == dumpNull)
		needless = needless || f.Form == Quoted && !q.needsQuotes(f.Text)
	}
	if firstEnd := bytes.IndexAny(r.Raw, "\r\n"); firstEnd >= 0 {
		lastStart := bytes.LastIndexAny(r.Raw, "\r\n") + 1
		if q.isRow(r.Raw[:firstEnd]) && q.isRow(r.Raw[lastStart:]) {
			return errJoinsRows
		}
	}
	if q.bare && needless {
		return errMixedQuote
	}
	return nil
}

func (q *quoteSigns) needsQuotes(text []byte) bool {
	return bytes.ContainsAny(text, "\"\r\n") || bytes.IndexByte(text, q.delimiter) >= 0 || len(bytes.TrimSpace(text)) < len(text)
}

func (q *quoteSigns) isRow(line []byte) bool {
	return bytes.Count(line, []byte{q.delimiter})+1 >= q.width
}
