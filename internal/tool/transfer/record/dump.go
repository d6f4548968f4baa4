package record

import (
	"bytes"
	"errors"
)

// The text dumps of PostgreSQL and MySQL write null as dumpNull. The former's may end with
// the line dumpEnd.
const (
	dumpNull = `\N`
	dumpEnd  = `\.`
)

var (
	errDump = errors.New("its backslash may be an escape, as in PostgreSQL's and MySQL's dumps: " +
		"give --escapes once if so, or --escapes none to keep it")
	errDumpNull = errors.New(`it may be null: give --escapes once for a dump of PostgreSQL or MySQL, ` +
		`--null '\N' for null in another file, or --escapes none to keep it`)
)

// dumpSigns gathers what a file's unquoted fields say about whether it is a database's
// text dump. They can prove that it is not, but never that it is.
type dumpSigns struct {
	delimiter    byte
	nullGiven    bool // the user has said how null is written
	null, escape bool // a field has been dumpNull, and one has had another escape
	disproved    bool // a backslash has begun no escape, as in C:\Users
}

func newDumpSigns(d *delimited) *dumpSigns {
	signs := &dumpSigns{delimiter: d.delimiter, nullGiven: d.null != ""}
	if bytes.IndexByte(d.rest(), '\\') < 0 {
		return signs
	}
	for r := range d.preview() {
		for _, f := range r.Fields {
			signs.add(f)
		}
	}
	return signs
}

// add learns from f, and reports whether a dump would mean something else by it.
func (d *dumpSigns) add(f Field) bool {
	if f.Form != Cell || bytes.IndexByte(f.Text, '\\') < 0 || string(f.Text) == dumpEnd {
		return false
	}
	if string(f.Text) == dumpNull {
		d.null = true
		return true
	}
	// A backslash at the end is MySQL's escape of the delimiter or line break after it.
	for at := 0; at < len(f.Text)-1; at++ {
		if f.Text[at] != '\\' {
			continue
		}
		at++
		if _, size := dumpEscapes.read(f.Text[at:]); size == 0 {
			d.disproved = true
			return false
		}
	}
	d.escape = true
	return true
}

// suggestDump reports whether the signs so far call for doubt. Dumps have tabs unless told
// otherwise, so with another delimiter it takes two signs.
func (d *dumpSigns) suggestDump() bool {
	hasBothSigns := d.null && d.escape
	return !d.disproved && (d.delimiter == '\t' || hasBothSigns)
}

// CheckEscapes returns an error if f, which is to be stored as text, may be null or have the
// escapes of a database's text dump. In a column of another type, \N is null in any file.
func (r *Reader) CheckEscapes(f Field) error {
	if r.dump == nil || !r.dump.add(f) {
		return nil
	}
	isNull := string(f.Text) == dumpNull
	switch {
	case isNull && !r.dump.nullGiven:
		return errDumpNull
	case !isNull && r.dump.suggestDump():
		return errDump
	}
	return nil
}

// IsDumpText reports whether a writer must quote field, lest it pass for a dump's.
func IsDumpText(field []byte, delimiter byte) bool {
	var signs dumpSigns
	return signs.add(Field{Text: field, Form: Cell}) && (delimiter == '\t' || signs.null)
}
