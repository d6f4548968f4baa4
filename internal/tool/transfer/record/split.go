package record

import (
	"bytes"
	"cmp"
	"errors"
	"iter"
)

var (
	errOpenQuote  = errors.New("a quote is never closed; --quoting none makes quotes text")
	errAfterQuote = errors.New(`text follows a closing quote: a quote within quotes is written twice, ` +
		`or as \" with --format cqlsh or --escapes once; --quoting none makes quotes text`)
	// errShort means that the record may go on beyond the window.
	errShort = errors.New("the record goes on")
)

// splitter cuts delimited text into fields. A field with neither quotes nor text is
// Blank, and any other is Quoted or a Cell.
type splitter struct {
	*window
	delimiter byte
	quoting   Quoting
	backslash bool // the byte after one ends no field; both stay in the text
	trim      bool

	ends    [256]bool // the bytes that end a field, or begin an escape
	scratch scratch
}

func newSplitter(w *window, delimiter byte, o Options) *splitter {
	s := &splitter{window: w, delimiter: delimiter, quoting: o.Quoting, trim: o.Trim}
	s.backslash = o.Format == CQLSH || o.Escapes == EscapedOnce
	if s.quoting == "" && o.Format != CQLSH && s.backslash && delimiter == '\t' {
		s.quoting = QuotingNone // as in a database's text dump
	}
	s.ends['\\'] = s.backslash
	for _, c := range []byte{delimiter, '\n', '\r'} {
		s.ends[c] = true
	}
	return s
}

// preview yields the records that s has in its window and has not yet read, without
// consuming them. Each is valid until the next.
func (s *splitter) preview() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		ahead := *s
		ahead.window = &window{buf: s.buf, at: s.at, line: s.line, err: cmp.Or(s.err, errShort)}
		ahead.scratch = nil
		var r Record
		for ahead.next(&r) == nil && yield(&r) {
		}
	}
}

// next reads one record, even a blank one. A malformed record is its first line alone,
// so that a stray quote does not take the rows after it along.
func (s *splitter) next(r *Record) error {
	for {
		if text := s.rest(); len(text) > 0 {
			r.Line = s.line
			r.Fields = r.Fields[:0]
			s.scratch = s.scratch[:0]
			end, plain, err := s.split(r, text)
			if err != nil {
				end = 0
				r.Fields = r.Fields[:0]
			}
			length, next, ok := lineEnd(text[end:], s.whole())
			if ok && err != errShort { //nolint:errorlint // never wrapped
				r.Raw = text[:end+length]
				r.Problem = err
				if !plain {
					s.line += countLines(r.Raw)
				}
				s.line++
				s.at += end + next
				return nil
			}
		}
		if !s.more() {
			return s.end()
		}
	}
}

// split appends the fields of text's first record to r, and returns where they end. The
// record is plain if it has no quotes or escapes, and so is one line.
func (s *splitter) split(r *Record, text []byte) (at int, plain bool, err error) {
	for plain = true; ; at++ {
		if s.trim {
			at = s.skipSpaces(text, at)
		}
		start := at
		if at < len(text) && text[at] == '"' && s.quoting != QuotingNone {
			plain = false
			field, end, err := s.quoted(text, at)
			if err == nil {
				r.Fields = append(r.Fields, Field{Text: field, Form: Quoted})
				at = end
				if at == len(text) || text[at] != s.delimiter {
					return at, false, nil
				}
				continue
			}
			// Most programs that write tabs do not quote, so there a stray quote is text.
			mayBeText := s.delimiter == '\t' && s.quoting != QuotingCSV
			if err == errShort || !mayBeText { //nolint:errorlint // never wrapped
				return at, false, err
			}
		}
		for at < len(text) && !s.ends[text[at]] {
			at++
		}
		if s.backslash && at < len(text) && text[at] == '\\' {
			at = s.escapedEnd(text, at)
			plain = false
		}
		field := Field{Text: text[start:at], Form: Cell}
		if s.trim {
			field.Text = bytes.TrimRight(field.Text, " ")
		}
		if len(field.Text) == 0 {
			field.Form = Blank
		}
		r.Fields = append(r.Fields, field)
		if at == len(text) || text[at] != s.delimiter {
			return at, plain, nil
		}
	}
}

func (s *splitter) skipSpaces(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' && s.delimiter != ' ' {
		at++
	}
	return at
}

// escapedEnd returns the end of an unquoted field that has a backslash at at.
func (s *splitter) escapedEnd(text []byte, at int) int {
	for ; at < len(text) && (text[at] == '\\' || !s.ends[text[at]]); at++ {
		if text[at] == '\\' && at+1 < len(text) {
			at++
		}
	}
	return at
}

// quoted reads the field whose opening quote is at open.
func (s *splitter) quoted(text []byte, open int) (field []byte, end int, err error) {
	start := len(s.scratch)
	from := open + 1 // text before from is in scratch
	for at := from; at < len(text); at++ {
		switch c := text[at]; {
		case c == '\\' && s.backslash:
			at++
		case c != '"':
		case at+1 < len(text) && text[at+1] == '"':
			s.scratch = append(s.scratch, text[from:at]...)
			at++
			from = at
		default:
			field = text[from:at]
			if from > open+1 {
				s.scratch = append(s.scratch, field...)
				field = s.scratch[start:]
			}
			at = s.skipSpaces(text, at+1)
			if at < len(text) && text[at] != s.delimiter && text[at] != '\n' && text[at] != '\r' {
				return nil, 0, errAfterQuote
			}
			return field, at, nil
		}
	}
	if s.whole() {
		return nil, 0, errOpenQuote
	}
	return nil, 0, errShort
}
