package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxSampled is how many records are searched for a header, and then for its conventions.
const maxSampled = 100

// candidate is one record, as one delimiter splits it, that may be the header.
type candidate struct {
	delimiter byte
	line      int
	names     []string
	known     int // how many of names are of columns
}

// beginDelimited finds the delimiter and the header, and leaves w after that.
func (r *Reader) beginDelimited(w *window, o Options) error {
	first, best := findHeader(w, o)
	d := &delimited{null: o.Null, names: o.Columns, cqlsh: o.Format == CQLSH}
	firstIsHeader := best.leads(first) && !best.reorders(o.Columns)
	hasHeader := o.HeaderLine > 0 || firstIsHeader
	if o.Format == CQLSH && d.names == nil && !hasHeader {
		d.names = o.Order
	}
	switch {
	case first.names == nil && o.HeaderLine > 0:
		return &Error{Line: o.HeaderLine, Err: errors.New("no header begins where --header-line says, within the first 512 KiB")}
	case first.names == nil && !w.whole():
		return &Error{Line: 1, Err: cmp.Or(w.err, errors.New("no row ends in the first 512 KiB"))}
	case first.names == nil && d.names == nil && len(bytes.TrimSpace(w.rest())) == 0:
		r.Note("it is empty") // as an empty table's JSON lines are
		d.splitter = newSplitter(w, ',', o)
		w.take(len(w.rest()))
	case d.names != nil && !hasHeader:
		d.splitter = newSplitter(w, cmp.Or(first.delimiter, ','), o)
	case best.known == 0 && !hasHeader:
		return r.noHeader(w.rest())
	default:
		d.splitter = newSplitter(w, best.delimiter, o)
		if err := r.takeHeader(d, best, o); err != nil {
			return err
		}
	}
	d.quotes = newQuoteSigns(d)
	switch {
	case o.Format == CQLSH:
		d.layers = newLayers(d, o.Escapes)
	case o.Escapes == EscapedOnce:
		d.null = cmp.Or(d.null, dumpNull)
	case o.Escapes == "":
		r.dump = newDumpSigns(d)
	}
	r.Format = cmp.Or(r.Format, CSV)
	r.Delimiter = d.delimiter
	r.next = d.next
	return nil
}

// noHeader says why text seems to have none.
func (r *Reader) noHeader(text []byte) error {
	text = bytes.TrimSpace(text)
	length, _, _ := lineEnd(text, true)
	if !utf8.Valid(text[:length]) {
		return &Error{Line: 1, Err: r.errEncoding}
	}
	const advice = "name the fields with --columns or --rename"
	return fmt.Errorf("no header names a column of the table, and the first line is %.80q: %s", text[:length], advice)
}

// leads reports whether c is the first record, and has mostly known names.
func (c candidate) leads(first candidate) bool {
	return 2*c.known > len(c.names) && c.line == first.line && c.delimiter == first.delimiter
}

// reorders reports whether c has one of the user's names for the fields in another place,
// and so cannot be their header.
func (c candidate) reorders(columns []string) bool {
	if len(c.names) != len(columns) {
		return false
	}
	for i, name := range c.names {
		matches := func(column string) bool { return strings.EqualFold(column, name) }
		if columns[i] != "-" && !matches(columns[i]) && slices.ContainsFunc(columns, matches) {
			return true
		}
	}
	return false
}

// extent counts fields up to the last that is not empty. A spreadsheet pads a title with
// the others.
func extent(fields []string) int {
	n := len(fields)
	for n > 0 && fields[n-1] == "" {
		n--
	}
	return n
}

// DistinctNames returns a name for each field of a header. One without is named by its
// place, as column_1, and a repeated one by its occurrence, as score_2.
func DistinctNames(header []string) []string {
	occurrences := map[string]int{} // of each name that is taken, how many fields have had it
	for _, name := range header {
		occurrences[name] = 0
	}
	names := make([]string, len(header))
	for i, name := range header {
		occurrences[name]++
		number := occurrences[name]
		if name == "" {
			name = "column"
			number = i + 1
		} else if number == 1 {
			names[i] = name
			continue
		}
		for taken := true; taken; number++ {
			names[i] = fmt.Sprintf("%s_%d", name, number)
			_, taken = occurrences[names[i]]
		}
		occurrences[names[i]] = 0
	}
	return names
}

// findHeader returns the first record that is not blank, and that with the most known
// names. Each is split by the delimiter that suits it best.
func findHeader(w *window, o Options) (first, best candidate) {
	delimiters := []byte(",;\t|")
	switch {
	case o.Delimiter != 0:
		delimiters = []byte{o.Delimiter}
	case o.Format == TSV:
		delimiters = []byte{'\t'}
	}
	width := len(o.Columns) // of a row, if that is known
	if o.Format == CQLSH && width == 0 {
		width = len(o.Order)
	}
	for _, delimiter := range delimiters {
		s := newSplitter(w, delimiter, o)
		s.trim = true
		records, candidates := 0, 0
		for r := range s.preview() {
			records++
			if records > maxSampled && r.Line > o.HeaderLine {
				break
			}
			wrongLine := o.HeaderLine > 0 && r.Line != o.HeaderLine
			if wrongLine || len(bytes.TrimSpace(r.Raw)) == 0 {
				continue
			}
			candidates++
			c := s.candidateOf(r, string(delimiters), o)
			if records == 1 && c.known > 1 && c.known == len(c.names) { // no doubt
				return c, c
			}
			splitsBetter := len(first.names) != width && len(c.names) > len(first.names)
			if candidates == 1 && (first.names == nil || splitsBetter) {
				first = c
			}
			if cmp.Or(c.known-best.known, extent(c.names)-extent(best.names)) > 0 {
				best = c
			}
		}
	}
	return first, best
}

// candidateOf takes r for a header, in a file that has one of delimiters.
func (s *splitter) candidateOf(r *Record, delimiters string, o Options) candidate {
	c := candidate{delimiter: s.delimiter, line: r.Line, names: namesOf(r)}
	if s.backslash {
		for i, f := range r.Fields {
			plain, _ := s.scratch.unescape(f.Text, cqlshEscapes) // a bad escape stays in the name
			c.names[i] = string(plain)
		}
	}
	for i, name := range DistinctNames(c.names) {
		// A name with another delimiter in it is a line that was split wrongly. And cqlsh
		// quotes no plain name, so quotes can keep a row from being its header.
		plausible := !strings.ContainsAny(name, delimiters+`"`)
		if r.Fields[i].Form == Quoted {
			plausible = o.Format != CQLSH
		}
		// Of the names that are made up, only that of pandas' index marks a header.
		if plausible && (name == c.names[i] || i == 0) && o.Known(name) {
			c.known++
		}
	}
	return c
}

func namesOf(r *Record) []string {
	names := make([]string, len(r.Fields))
	for i, f := range r.Fields {
		names[i] = string(f.Text)
	}
	return names
}

// takeHeader reads up to the header and through it.
func (r *Reader) takeHeader(d *delimited, header candidate, o Options) error {
	d.trim = true
	var line Record
	hasTitle := false
	rowAbove := 0 // the line of a title that could as well be a row
	for d.splitter.next(&line) == nil && line.Line < header.line {
		if line.Problem == nil && d.isEmptyRow(&line) {
			rowAbove = 0 // a gap sets a title apart
			continue
		}
		hasTitle = true
		if rowAbove == 0 && header.fits(namesOf(&line)) {
			rowAbove = line.Line
		}
	}
	switch {
	case !utf8.Valid(line.Raw):
		return &Error{Line: line.Line, Err: r.errEncoding}
	case o.HeaderLine > 0:
	case rowAbove > 0:
		const cause = "it looks like a header, but line %d above it looks like a row: " +
			"give --header-line %d, or --columns if the file has no header"
		return &Error{Line: line.Line, Err: fmt.Errorf(cause, rowAbove, line.Line)}
	case hasTitle:
		r.Note("the header is on line %d, and what is above it was passed over", line.Line)
	case o.Format == CQLSH || o.Columns != nil:
		r.Note("line %d was taken for a header", line.Line)
	}
	if o.Columns == nil {
		d.names = header.names
		if allQuoted(&line) && d.hasRowNames() {
			d.names = slices.Concat([]string{""}, d.names)
		}
	}
	r.Header = &Record{Line: line.Line, Raw: bytes.Clone(line.Raw), Names: d.names}
	if canTellFromRows(&line) {
		d.header = &repeatedHeader{Record: r.Header, note: r.Note}
		if o.Columns == nil && o.HeaderLine == 0 {
			d.header.sorted = slices.Sorted(slices.Values(namesOf(&line)))
		}
	}
	if hasQuoted(&line) {
		d.quoting = QuotingCSV
	}
	// A writer that quotes even a plain name may quote everything. The rows tell.
	d.quotesAll = slices.ContainsFunc(header.names, isWord) && allQuoted(&line) &&
		d.firstRowsAll(func(row *Record) bool { return len(row.Raw) == 0 || allQuoted(row) })
	d.trim = o.Trim || isPadded(r.Header.Raw, d.delimiter)
	return nil
}

// firstRowsAll reports whether test holds for each of the next maxSampled records.
func (d *delimited) firstRowsAll(test func(*Record) bool) bool {
	n := 0
	for row := range d.preview() {
		n++
		if n > maxSampled {
			break
		}
		if !test(row) {
			return false
		}
	}
	return true
}

// fits reports whether fields could be a row under c: they are as many, and reach past the middle.
func (c candidate) fits(fields []string) bool {
	width := extent(c.names)
	return len(fields) >= width && extent(fields) <= len(c.names) && 2*extent(fields) > width
}

// hasRowNames reports whether the rows are as R's write.table has them: each begins with
// a quoted name of its own, for which the header has no field.
func (d *delimited) hasRowNames() bool {
	seen := map[string]bool{}
	filled := false // the extra field is not just a delimiter at the end of each line
	named := d.firstRowsAll(func(row *Record) bool {
		if row.Problem != nil || d.isEmptyRow(row) {
			return true
		}
		name := row.Fields[0]
		if len(row.Fields) != len(d.names)+1 || name.Form != Quoted || seen[string(name.Text)] {
			return false
		}
		seen[string(name.Text)] = true
		filled = filled || len(row.Fields[len(d.names)].Text) > 0
		return true
	})
	return named && filled
}

func isWord(name string) bool {
	isOther := func(r rune) bool { return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit) }
	return name != "" && !strings.ContainsFunc(name, isOther)
}

func allQuoted(r *Record) bool {
	return !slices.ContainsFunc(r.Fields, func(f Field) bool { return f.Form != Quoted })
}

func hasQuoted(r *Record) bool {
	return slices.ContainsFunc(r.Fields, func(f Field) bool { return f.Form == Quoted })
}

// isPadded reports whether a header has a space after each delimiter. Then the spaces
// around the rows' fields are layout too, and not text.
func isPadded(header []byte, delimiter byte) bool {
	header = bytes.TrimRight(header, string([]byte{delimiter, ' '}))
	padded, quoted := false, false
	for i, c := range header {
		switch {
		case c == '"':
			quoted = !quoted
		case c != delimiter || quoted:
		case header[i+1] != ' ':
			return false
		default:
			padded = true
		}
	}
	return padded
}
