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

// sampled is how many records are searched for a header, and then for unquoted fields.
const sampled = 100

// candidate is one record, as one delimiter splits it, that may be the header.
type candidate struct {
	delimiter byte
	line      int
	names     []string
	known     int
}

// beginDelimited finds the delimiter and the header, and leaves w after that.
func (r *Reader) beginDelimited(w *window, o Options) error {
	first, best := findHeader(w, o)
	d := &delimited{null: o.Null, names: o.Columns, cqlsh: o.Format == CQLSH}
	hasHeader := o.HeaderLine > 0 || best.leads(first) && !best.reorders(o.Columns)
	if o.Format == CQLSH && d.names == nil && !hasHeader {
		d.names = o.Order
	}
	switch {
	case first.names == nil && o.HeaderLine > 0:
		return &Error{o.HeaderLine, errors.New("no header begins where --header-line says, within the first 512 KiB")}
	case first.names == nil && !w.whole():
		return &Error{1, cmp.Or(w.err, errors.New("no row ends in the first 512 KiB"))}
	case first.names == nil && d.names == nil && len(bytes.TrimSpace(w.rest())) == 0:
		r.notes = append(r.notes, "it is empty") // as an empty table's JSON lines are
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
		return &Error{1, r.errEncoding}
	}
	return fmt.Errorf("no header names a column of the table, and the first line is %.80q: name the fields with --columns or --rename", text[:length])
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
// place, as column_1, and a repeated one by its turn, as score_2.
func DistinctNames(header []string) []string {
	turns := map[string]int{} // of each name that is taken, how many fields have had it
	for _, name := range header {
		turns[name] = 0
	}
	names := make([]string, len(header))
	for i, name := range header {
		turns[name]++
		number := turns[name]
		if name == "" {
			name = "column"
			number = i + 1
		} else if number == 1 {
			names[i] = name
			continue
		}
		for taken := true; taken; number++ {
			names[i] = fmt.Sprintf("%s_%d", name, number)
			_, taken = turns[names[i]]
		}
		turns[names[i]] = 0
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
	var r Record
	for _, delimiter := range delimiters {
		s := newSplitter(w.sample(), delimiter, o)
		s.trim = true
		seen := false
		for index := 0; (index < sampled || s.line <= o.HeaderLine) && s.next(&r) == nil; index++ {
			if len(bytes.TrimSpace(r.Raw)) == 0 || o.HeaderLine > 0 && r.Line != o.HeaderLine {
				continue
			}
			c := candidate{delimiter: delimiter, line: r.Line, names: s.headerNames(&r)}
			for i, name := range DistinctNames(c.names) {
				// A name with another delimiter in it is a line that was split wrongly. And cqlsh
				// quotes no plain name, so quotes can keep a row from being its header.
				plausible := !strings.ContainsAny(name, string(delimiters)+`"`)
				if r.Fields[i].Form == Quoted {
					plausible = o.Format != CQLSH
				}
				// Of the names that are made up, only that of pandas' index marks a header.
				if plausible && (name == c.names[i] || i == 0) && o.Known(name) {
					c.known++
				}
			}
			if index == 0 && c.known > 1 && c.known == len(c.names) { // no doubt
				return c, c
			}
			if !seen && (first.names == nil || len(first.names) != width && len(c.names) > len(first.names)) {
				first = c
			}
			seen = true
			if c.known > best.known || c.known == best.known && extent(c.names) > extent(best.names) {
				best = c
			}
		}
	}
	return first, best
}

// sample returns a window on what w has read, which reads no more.
func (w *window) sample() *window {
	return &window{buf: w.buf, at: w.at, line: w.line, err: cmp.Or(w.err, errShort)}
}

func namesOf(r *Record) []string {
	names := make([]string, len(r.Fields))
	for i, f := range r.Fields {
		names[i] = string(f.Text)
	}
	return names
}

// headerNames returns the fields of r, with no escapes.
func (s *splitter) headerNames(r *Record) []string {
	names := namesOf(r)
	if s.backslash {
		for i, f := range r.Fields {
			plain, _, _ := unescape(nil, f.Text, cqlshEscapes) // a bad escape stays in the name
			names[i] = string(plain)
		}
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
		if line.Flaw == nil && d.isEmptyRow(&line) {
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
		return &Error{line.Line, r.errEncoding}
	case o.HeaderLine > 0:
	case rowAbove > 0:
		return &Error{line.Line, fmt.Errorf("it looks like a header, but line %d above it looks like a row: give --header-line %d, or --columns if the file has no header", rowAbove, line.Line)}
	case hasTitle:
		r.notes = append(r.notes, fmt.Sprintf("the header is on line %d, and what is above it was passed over", line.Line))
	case o.Format == CQLSH || o.Columns != nil:
		r.notes = append(r.notes, fmt.Sprintf("line %d was taken for a header", line.Line))
	}
	if o.Columns == nil {
		d.names = header.names
		if allQuoted(&line) && d.hasRowNames() {
			d.names = slices.Concat([]string{""}, d.names)
		}
	}
	r.Header = &Record{Line: line.Line, Raw: bytes.Clone(line.Raw), Names: d.names}
	r.joints = newJoints(r.Header, &line, o.Columns != nil || o.HeaderLine > 0)
	d.joints = r.joints
	if hasQuoted(&line) {
		d.quoting = QuotingCSV
	}

	// A writer that quotes even a plain name may quote everything. The rows tell.
	if d.quotesAll = slices.ContainsFunc(header.names, isWord) && allQuoted(&line); d.quotesAll {
		s := d.ahead()
		for n := 0; n < sampled && d.quotesAll && s.next(&line) == nil; n++ {
			d.quotesAll = len(line.Raw) == 0 || allQuoted(&line)
		}
	}
	d.trim = o.Trim || isPadded(r.Header.Raw, d.delimiter)
	return nil
}

// fits reports whether fields could be a row under c: they are as many, and reach past the middle.
func (c candidate) fits(fields []string) bool {
	width := extent(c.names)
	return len(fields) >= width && extent(fields) <= len(c.names) && 2*extent(fields) > width
}

// hasRowNames reports whether the rows are as R's write.table has them: each begins with
// a quoted name of its own, for which the header has no field.
func (d *delimited) hasRowNames() bool {
	var row Record
	seen := map[string]bool{}
	filled := false // the extra field is not just a delimiter at the end of each line
	s := d.ahead()
	for n := 0; n < sampled && s.next(&row) == nil; n++ {
		if row.Flaw != nil || d.isEmptyRow(&row) {
			continue
		}
		if len(row.Fields) != len(d.names)+1 || row.Fields[0].Form != Quoted || seen[string(row.Fields[0].Text)] {
			return false
		}
		seen[string(row.Fields[0].Text)] = true
		filled = filled || len(row.Fields[len(d.names)].Text) > 0
	}
	return filled
}

func isWord(name string) bool {
	return name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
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
		if quoted = quoted != (c == '"'); c == delimiter && !quoted {
			if padded = header[i+1] == ' '; !padded {
				return false
			}
		}
	}
	return padded
}
