package record

import (
	"bytes"
	"fmt"
)

// delimited reads the records that follow a header.
type delimited struct {
	*splitter
	names  []string
	null   string
	joints *joints // or nil
	cqlsh  bool
	layers *layers     // if cqlsh
	quotes *quoteSigns // nil unless its quotes may be text
	// quotesAll is set if every field is quoted, so that "" is no more than a blank.
	quotesAll bool
	begun     bool
}

func (d *delimited) next(r *Record) error {
	for {
		if err := d.splitter.next(r); err != nil {
			return err
		}
		if r.Flaw != nil {
			return nil
		}
		if d.joints != nil && d.joints.take(r) || d.isEmptyRow(r) {
			continue
		}
		if d.joints != nil && d.joints.isReordered(r) {
			// It is no mere flaw: were it skipped, the rows after it might be swapped.
			return &Error{r.Line, fmt.Errorf("it has the header's names in another order: if files were joined here, import them apart; if it is a row, give --header-line %d", d.joints.header.Line)}
		}
		r.Flaw = d.finish(r)
		return nil
	}
}

// finish gives r one field for each name, or returns its flaw.
func (d *delimited) finish(r *Record) error {
	if d.quotes != nil {
		if err := d.quotes.check(r); err != nil {
			return err
		}
	}
	for len(r.Fields) > len(d.names) && len(r.Fields[len(r.Fields)-1].Text) == 0 {
		r.Fields = r.Fields[:len(r.Fields)-1]
	}
	for len(r.Fields) < len(d.names) && d.names[len(r.Fields)] == "" {
		r.Fields = append(r.Fields, Field{})
	}
	if len(r.Fields) != len(d.names) {
		return fmt.Errorf("the number of fields is %d, not %d%s", len(r.Fields), len(d.names), d.widthAdvice(r))
	}
	for i := range r.Fields {
		if f := &r.Fields[i]; f.Form == Quoted || d.null != "" || d.backslash {
			if err := d.settle(f); err != nil {
				return err
			}
		}
	}
	r.Names = d.names
	r.Renamed = !d.begun
	d.begun = true
	return nil
}

// widthAdvice names the flag that may help a record with too many or too few fields.
func (d *delimited) widthAdvice(r *Record) string {
	switch {
	case !d.backslash && (bytes.HasSuffix(r.Raw, []byte{'\\'}) || bytes.Contains(r.Raw, []byte{'\\', d.delimiter})):
		return "; if its backslash is an escape, as in MySQL's dumps, give --escapes once"
	case d.quotes != nil && hasQuoted(r):
		return "; if its quotes are text, give --quoting none"
	case !d.begun && len(r.Fields) == len(d.names)+1:
		return "; if the header lacks a name, as for R's row names, name all the fields with --columns"
	}
	return ""
}

// settle gives a field its final form and text.
func (d *delimited) settle(f *Field) (err error) {
	if f.Form == Blank {
		f.Form = Cell // empty text, unless that is how null is written
	}
	mayBeNull := f.Form != Quoted || d.quotesAll || d.cqlsh
	switch {
	case mayBeNull && d.null == "" && len(f.Text) == 0:
		f.Form = Blank
	case mayBeNull && d.isNullMarker(f.Text):
		*f = Field{Form: Null}
	case !d.backslash || bytes.IndexByte(f.Text, '\\') < 0:
	case d.cqlsh:
		f.Text, d.scratch, err = d.layers.unescape(d.scratch, *f)
	default:
		f.Text, d.scratch, err = unescape(d.scratch, f.Text, dumpEscapes)
	}
	return err
}

func (d *delimited) isNullMarker(text []byte) bool {
	if d.cqlsh && d.null != "" && bytes.IndexByte(text, '\\') >= 0 { // cqlsh may escape the marker too
		plain, _, err := unescape(nil, text, cqlshEscapes)
		if err == nil && string(plain) == d.null {
			return true
		}
	}
	return d.null != "" && string(text) == d.null
}

func (d *delimited) isEmptyRow(r *Record) bool {
	if d.backslash && !d.cqlsh && string(r.Raw) == dumpEnd {
		return true
	}
	if d.backslash && (d.null != "" || len(d.names) == 1) { // bare commas are then empty texts, and spaces a text
		return len(r.Raw) == 0
	}
	if string(r.Raw) == "```" && len(d.names) > 1 { // the end of a table copied from Markdown
		return true
	}
	for _, f := range r.Fields {
		// Old programs end a file with Ctrl-Z.
		if len(f.Text) > 0 && f.Text[0] > ' ' || f.Form == Quoted && !d.quotesAll || len(bytes.Trim(f.Text, " \t\x1a")) > 0 {
			return false
		}
	}
	return true
}
