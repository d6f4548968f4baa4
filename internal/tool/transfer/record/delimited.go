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
	header *repeatedHeader // nil if there is none, or a row could be the same
	cqlsh  bool
	layers *layers     // nil unless cqlsh
	quotes *quoteSigns // nil unless its quotes may be text
	// quotesAll is set if every field is quoted, so that "" is no more than a blank.
	quotesAll bool
	begun     bool // a good record has been read
}

func (d *delimited) next(r *Record) (err error) {
	for {
		err = d.splitter.next(r)
		if err != nil || r.Problem != nil {
			return err
		}
		skip := d.isEmptyRow(r)
		if !skip && d.header != nil {
			if skip, err = d.header.check(r); err != nil {
				return err
			}
		}
		if !skip {
			r.Problem = d.finish(r)
			return nil
		}
	}
}

// finish gives r one field for each name, or returns its problem.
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
			if err := d.resolve(f); err != nil {
				return err
			}
		}
	}
	r.Names = d.names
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

// resolve tells null from empty text, and undoes escapes.
func (d *delimited) resolve(f *Field) (err error) {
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
		f.Text, err = d.layers.unescape(&d.scratch, *f)
	default:
		f.Text, err = d.scratch.unescape(f.Text, dumpEscapes)
	}
	return err
}

func (d *delimited) isNullMarker(text []byte) bool {
	if d.cqlsh && d.null != "" && bytes.IndexByte(text, '\\') >= 0 { // cqlsh may escape the marker too
		plain, err := d.scratch.unescape(text, cqlshEscapes)
		if err == nil && string(plain) == d.null {
			return true
		}
	}
	return d.null != "" && string(text) == d.null
}

// isEmptyRow reports whether r holds no data, and is to be passed over.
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
		if len(f.Text) > 0 && f.Text[0] > ' ' { // the common case
			return false
		}
		quotedOnPurpose := f.Form == Quoted && !d.quotesAll
		if quotedOnPurpose || len(bytes.Trim(f.Text, " \t\x1a")) > 0 { // old programs end a file with Ctrl-Z
			return false
		}
	}
	return true
}
