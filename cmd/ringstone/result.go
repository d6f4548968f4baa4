package main

import (
	"bufio"
	"io"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer"
)

// resultPrinter prints the outcomes of statements in one format, as their rows come.
type resultPrinter interface {
	Begin(cql.Header) error
	Row(engine.Row) error
	// End follows every statement, with its error if it failed, and flushes. It returns
	// any error that writing has met.
	End(failure error) error
}

// resultFormats makes the printer of each --format.
var resultFormats = map[string]func(io.Writer) resultPrinter{
	"table": func(w io.Writer) resultPrinter { return &tablePrinter{out: buffered(w)} },
	"csv":   func(w io.Writer) resultPrinter { return csvPrinter{transfer.NewCSVWriter(w)} },
	"jsonl": func(w io.Writer) resultPrinter { return &jsonlPrinter{out: buffered(w)} },
	"json":  func(w io.Writer) resultPrinter { return &jsonPrinter{out: buffered(w)} },
}

func buffered(w io.Writer) *bufio.Writer { return bufio.NewWriterSize(w, 64<<10) }

// resultColumns returns the columns of a result, or nil if the statement has none.
func resultColumns(h cql.Header) (columns []literal.Column) {
	for i, name := range h.Columns {
		columns = append(columns, literal.Column{Name: name, Type: h.Types[i]})
	}
	return columns
}

type csvPrinter struct{ out *transfer.CSVWriter }

func (p csvPrinter) Begin(h cql.Header) error { return p.out.WriteHeader(resultColumns(h)) }
func (p csvPrinter) Row(row engine.Row) error { return p.out.WriteRow(row) }
func (p csvPrinter) End(error) error          { return p.out.Flush() }

type jsonlPrinter struct {
	out     *bufio.Writer
	columns []literal.Column
}

func (p *jsonlPrinter) Begin(h cql.Header) error {
	p.columns = resultColumns(h)
	return nil
}

func (p *jsonlPrinter) Row(row engine.Row) error {
	_, err := p.out.Write(append(literal.AppendJSONObject(p.out.AvailableBuffer(), p.columns, row), '\n'))
	return err
}

func (p *jsonlPrinter) End(error) error { return p.out.Flush() }

// jsonPrinter writes one line for each statement. One that fails after its first row has
// "error" beside its "columns" and "rows".
type jsonPrinter struct {
	out     *bufio.Writer
	columns []literal.Column
	// open is set once the line has begun.
	open bool
}

func (p *jsonPrinter) Begin(h cql.Header) error {
	p.columns = resultColumns(h)
	return nil
}

func (p *jsonPrinter) appendOpening(line []byte) []byte {
	line = append(line, `{"columns":[`...)
	for i, c := range p.columns {
		if i > 0 {
			line = append(line, ',')
		}
		line = literal.AppendJSONString(line, c.Name)
	}
	return append(line, `],"rows":[`...)
}

func (p *jsonPrinter) Row(row engine.Row) error {
	line := p.out.AvailableBuffer()
	if p.open {
		line = append(line, ',')
	} else {
		line = p.appendOpening(line)
		p.open = true
	}
	line = append(line, '[')
	for i, v := range row {
		if i > 0 {
			line = append(line, ',')
		}
		line = literal.AppendJSON(line, p.columns[i].Type, v)
	}
	_, err := p.out.Write(append(line, ']'))
	return err
}

func (p *jsonPrinter) End(failure error) error {
	var line []byte
	switch {
	case failure != nil && p.open:
		line = literal.AppendJSONString([]byte(`],"error":`), failure.Error())
	case failure != nil:
		line = literal.AppendJSONString([]byte(`{"error":`), failure.Error())
	case p.open:
		line = []byte("]")
	case p.columns != nil:
		line = append(p.appendOpening(nil), ']')
	default:
		line = []byte(`{"ok":true`)
	}
	p.columns = nil
	p.open = false
	if _, err := p.out.Write(append(line, "}\n"...)); err != nil {
		return err
	}
	return p.out.Flush()
}
