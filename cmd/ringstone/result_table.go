package main

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/cql"
	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/literal"
)

// tablePrinter aligns a result a page at a time, so that its memory is bounded. Columns
// never narrow, and the heading comes again when one widens.
type tablePrinter struct {
	out *bufio.Writer
	tableResult
}

// tableResult is the result that is being printed.
type tableResult struct {
	cql.Header
	rows int64
	// widths are those of the last heading printed. Numbers are aligned to the right.
	widths    []int
	isNumeric []bool
	page      []tableCell
	pageBytes int
}

type tableCell struct {
	text  string
	width int
}

const (
	tablePageRows  = 1000
	tablePageBytes = 1 << 20
	// A value wider than this pushes its own row's later columns aside, and pads no other.
	maxColumnWidth = 80
)

func newTableCell(text string) tableCell {
	text = humanize.Printable(strings.ReplaceAll(text, `\`, `\\`))
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return tableCell{text: text, width: runewidth.StringWidth(text)}
	}
	return tableCell{text: text, width: len(text)}
}

func (p *tablePrinter) Begin(h cql.Header) error {
	p.tableResult = tableResult{Header: h, isNumeric: make([]bool, len(h.Columns))}
	return nil
}

func (p *tablePrinter) Row(row engine.Row) error {
	p.rows++
	if p.Script {
		_, err := fmt.Fprintf(p.out, "%s\n\n", row[len(row)-1])
		return err
	}
	for i, v := range row {
		cell := newTableCell(p.Types[i].Format(v))
		p.page = append(p.page, cell)
		p.pageBytes += len(cell.text)
		p.isNumeric[i] = p.isNumeric[i] || literal.IsNumber(v.Kind())
	}
	if len(p.page) < tablePageRows*len(row) && p.pageBytes < tablePageBytes {
		return nil
	}
	p.printPage()
	return p.out.Flush()
}

func (p *tablePrinter) End(failure error) error {
	if p.Columns != nil && !p.Script && (failure == nil || p.rows > 0) {
		p.printPage()
		if failure != nil {
			fmt.Fprintln(p.out)
		} else if p.rows == 1 {
			fmt.Fprint(p.out, "(1 row)\n\n")
		} else {
			fmt.Fprintf(p.out, "(%d rows)\n\n", p.rows)
		}
	}
	p.tableResult = tableResult{}
	return p.out.Flush()
}

// printPage leaves any error in p.out.
func (p *tablePrinter) printPage() {
	n := len(p.Columns)
	heading := make([]tableCell, n)
	widths := make([]int, n)
	for i, name := range p.Columns {
		heading[i] = newTableCell(name)
	}
	copy(widths, p.widths)
	for i, cell := range slices.Concat(heading, p.page) {
		widths[i%n] = max(widths[i%n], min(cell.width, maxColumnWidth))
	}
	if !slices.Equal(widths, p.widths) {
		if p.widths != nil {
			fmt.Fprintln(p.out)
		}
		p.widths = widths
		p.printLine(heading)
		rules := make([]string, n)
		for i, width := range widths {
			rules[i] = strings.Repeat("-", width+2)
		}
		fmt.Fprintln(p.out, strings.Join(rules, "+"))
	}
	for row := range slices.Chunk(p.page, n) {
		p.printLine(row)
	}
	p.page = p.page[:0]
	p.pageBytes = 0
}

func (p *tablePrinter) printLine(cells []tableCell) {
	line := p.out.AvailableBuffer()
	for i, cell := range cells {
		if i > 0 {
			line = append(line, " |"...)
		}
		before := ""
		after := strings.Repeat(" ", max(p.widths[i]-cell.width, 0))
		if p.isNumeric[i] {
			before, after = after, before
		}
		line = append(line, ' ')
		line = append(line, before...)
		line = append(line, cell.text...)
		if i < len(cells)-1 {
			line = append(line, after...)
		}
	}
	_, _ = p.out.Write(append(line, '\n'))
}
