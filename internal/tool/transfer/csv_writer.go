package transfer

import (
	"bufio"
	"bytes"
	"io"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// CSVWriter writes rows as RFC 4180 has them, but with LF at the end of a line. Null is
// an empty field, and empty text is "". Other values are as [keycodec.Type.Format]
// gives them.
type CSVWriter struct {
	// RawText leaves out the apostrophe that keeps a spreadsheet from running text as a
	// formula.
	RawText bool

	out         *bufio.Writer
	delimiter   byte
	line, field []byte
	columns     []literal.Column
	// header has the fields of the header's line, and headerLen is that line's length.
	header    map[string]bool
	headerLen int
}

// NewCSVWriter returns a writer to w, which buffers until Flush.
func NewCSVWriter(w io.Writer) *CSVWriter {
	return &CSVWriter{out: bufio.NewWriterSize(w, writeBuffer), delimiter: ','}
}

// WriteHeader writes the columns' names, and must come before their rows.
func (w *CSVWriter) WriteHeader(columns []literal.Column) error {
	w.columns = columns
	row := make([]keycodec.Value, len(columns))
	for i, c := range columns {
		row[i] = textValue([]byte(c.Name))
	}
	w.header = map[string]bool{}
	w.format(row, func(field []byte) bool {
		w.header[string(field)] = true
		// Unquoted, a name such as {a could make the file pass for JSON.
		return needsQuotes(field) || bytes.ContainsAny(field[:1], "{[/`")
	})
	w.headerLen = len(w.line)
	_, err := w.out.Write(w.line)
	return err
}

// WriteRow writes one row.
func (w *CSVWriter) WriteRow(row []keycodec.Value) error {
	w.format(row, needsQuotes)
	if len(w.line) == w.headerLen { // it must not pass for a second header
		w.format(row, func(field []byte) bool { return needsQuotes(field) || w.header[string(field)] })
	}
	_, err := w.out.Write(w.line)
	return err
}

// format puts a row in w.line.
func (w *CSVWriter) format(row []keycodec.Value, quote func(field []byte) bool) {
	w.line = w.line[:0]
	for i, v := range row {
		if i > 0 {
			w.line = append(w.line, w.delimiter)
		}
		if v.IsNull() {
			continue
		}
		w.field = w.field[:0]
		if literal.IsText(v.Kind()) && !w.RawText && needsGuard(v.Bytes()) {
			w.field = append(w.field, guard)
		}
		if v.Kind().IsNested() {
			w.field = append(w.field, w.columns[i].Type.Format(v)...)
		} else {
			w.field = literal.Append(w.field, v)
		}
		if quote(w.field) || record.IsDumpText(w.field, w.delimiter) {
			w.line = appendQuoted(w.line, w.field)
		} else {
			w.line = append(w.line, w.field...)
		}
	}
	w.line = append(w.line, '\n')
}

// Flush writes out what is buffered.
func (w *CSVWriter) Flush() error { return w.out.Flush() }

// needsQuotes reports whether some reader might split a field, trim it or skip it.
func needsQuotes(field []byte) bool {
	hasOuterSpace := len(bytes.TrimSpace(field)) < len(field)
	return len(field) == 0 || hasOuterSpace || bytes.ContainsAny(field, "\",;|\t\r\n\x1a") || bytes.HasPrefix(field, byteOrderMark)
}

var byteOrderMark = []byte("\uFEFF")

func appendQuoted(dst, field []byte) []byte {
	dst = append(dst, '"')
	for _, c := range field {
		dst = append(dst, c)
		if c == '"' {
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// guard is the formula guard: before text, it makes a spreadsheet show that and not run it.
const guard = '\''

// needsGuard reports whether text begins as a formula does. It looks past apostrophes,
// so text that seems guarded already is guarded again, and unguard is never wrong.
func needsGuard(text []byte) bool {
	text = bytes.TrimLeft(text, "' \n")
	return len(text) > 0 && bytes.IndexByte([]byte("=+-@\t\r"), text[0]) >= 0
}

// unguard returns the text that a CSVWriter was given.
func unguard(field []byte) []byte {
	if len(field) > 0 && field[0] == guard && needsGuard(field) {
		return field[1:]
	}
	return field
}

func textValue(text []byte) keycodec.Value { return keycodec.FromBytes(keycodec.KindText, text) }
