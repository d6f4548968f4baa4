package transfer

import (
	"fmt"
	"io"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// source turns one file's records into rows of a table.
type source struct {
	*record.Reader
	*layout
	matcher   *matcher
	ahead     *lookahead      // nil in the source that reads ahead
	guarded   bool            // text may have the apostrophe of a CSVWriter
	parsers   []*parse.Parser // for each column
	isText    []bool
	spaced    string // a column that has had unquoted text with a space at one end
	unguarded string // one that has had text with that apostrophe

	shape  *shape // of the last record
	shapes map[string]*shape
}

// openRecords opens a file whose header names some of columns.
func openRecords(data io.Reader, columns []engine.Column, o Options) (r *record.Reader, m *matcher, guarded bool, err error) {
	m = newMatcher(columns, o)
	o.File.Order = namesOf(columns)
	o.File.Known = func(name string) bool {
		return name != "" && (m.find(name) != unknown || m.find(fieldName(name, true)) != unknown ||
			slices.ContainsFunc(o.File.Columns, func(listed string) bool { return fold(listed) == fold(name) }))
	}
	if r, err = openFile(data, o.File, m, columns); err != nil {
		return nil, nil, false, err
	}
	return r, m, !o.RawText && (r.Format == record.CSV || r.Format == record.TSV), nil
}

// openSource checks the header against the table. Ambiguous values are settled by ahead,
// unless that is nil.
func openSource(data io.Reader, l *layout, o Options, ahead *lookahead) (s *source, err error) {
	s = &source{layout: l, ahead: ahead, shapes: map[string]*shape{}}
	if s.Reader, s.matcher, s.guarded, err = openRecords(data, l.columns, o); err != nil {
		return nil, err
	}
	for i, c := range l.columns {
		values := o.Values
		values.UnpaddedYears = s.Format == record.CQLSH
		if s.Format == record.CQLSH && values.Epoch == "" && c.Type != keycodec.Date {
			values.Epoch = parse.Milliseconds
		}
		p := parse.NewParser(c.Type, values)
		if ahead != nil {
			p.Ask = func(need parse.Need) parse.Habit { return ahead.habit(i, need) }
		}
		s.parsers = append(s.parsers, p)
		s.isText = append(s.isText, literal.IsText(c.Type.Kind()))
	}
	if names := o.File.Columns; names != nil {
		err = s.checkHeader(names)
	} else if s.Header != nil {
		if err = s.checkHeader(s.Header.Names); err != nil {
			err = &record.Error{Line: s.Header.Line, Err: err}
		}
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) notes() []string {
	notes := append(s.Notes(), s.namingNotes()...)
	if slices.ContainsFunc(s.parsers, (*parse.Parser).AssumedUTC) {
		notes = append(notes, "times without a zone were read as UTC; --time-zone names another")
	}
	if s.spaced != "" {
		notes = append(notes, fmt.Sprintf("the spaces around text in column %.100q were kept; --trim drops them", s.spaced))
	}
	if s.unguarded != "" {
		notes = append(notes, fmt.Sprintf("the apostrophe before text such as '=1 in column %.100q was dropped; --raw-text keeps it", s.unguarded))
	}
	return notes
}

// convert fills the row of r's shape, or says why r is bad.
func (s *source) convert(r *record.Record) (*shape, error) {
	if r.Flaw != nil {
		return nil, inRecord(r)
	}
	sh := s.shapeOf(r)
	if sh.err != nil {
		return nil, sh.err
	}
	for i, f := range r.Fields {
		place := sh.places[i]
		switch {
		case place >= 0:
			v, err := s.value(sh.columns[place], f)
			sh.row[place] = v
			if err != nil {
				return nil, s.badValue(sh.columns[place], f, err)
			}
		case place == unknown && f.Form != record.Null && (len(f.Text) > 0 || r.Names[i] != ""):
			return nil, inField(r.Names[i], f.Text, s.noColumn(r.Names[i]))
		}
	}
	return sh, s.completeKey(sh, r)
}

// badValue says where a value was refused and, if that was for want of a flag, which other
// flags the file needs.
func (s *source) badValue(column int, f record.Field, err error) error {
	if s.ahead != nil && len(s.parsers[column].Needs()) > 0 {
		err = s.ahead.withOtherFlags(err)
	}
	return inField(s.columns[column].Name, f.Text, err)
}

func (s *source) value(column int, f record.Field) (keycodec.Value, error) {
	p := s.parsers[column]
	switch {
	case f.Form == record.Blank || f.Form == record.Null:
		return keycodec.Value{}, nil
	case f.Form >= record.Number:
		return p.ParseLiteral(f.Text)
	case s.isText[column]:
		if err := s.CheckEscapes(f); err != nil {
			return keycodec.Value{}, err
		}
		if n := len(f.Text); f.Form == record.Cell && n > 0 && (f.Text[0] == ' ' || f.Text[n-1] == ' ') {
			s.spaced = s.columns[column].Name
		}
		if plain := unguard(f.Text); s.guarded && len(plain) < len(f.Text) {
			f.Text = plain
			s.unguarded = s.columns[column].Name
		}
	}
	return p.Parse(f.Text)
}

// completeKey makes a blank field of the key empty text, since no key is null. The
// exception is a static row, whose clustering key stays null.
func (s *source) completeKey(sh *shape, r *record.Record) error {
	key := sh.row[:s.key]
	if !slices.ContainsFunc(key, keycodec.Value.IsNull) {
		return nil
	}
	if sh.holdsOnlyStatics(s.layout) {
		key = key[:s.partition]
	}
	for i, v := range key {
		c := s.columns[i]
		field := slices.Index(sh.places, i)
		switch {
		case !v.IsNull():
		case field < 0:
			return missingFromKey(c.Name)
		case r.Fields[field].Form == record.Blank && s.isText[i]:
			key[i] = keycodec.FromBytes(c.Type.Kind(), nil)
		default:
			return inField(c.Name, r.Fields[field].Text, errNullKey)
		}
	}
	return nil
}

func (s *source) noColumn(field string) error {
	if field == "" {
		return errNoName
	}
	return fmt.Errorf("the table has no such column: add it, or give --ignore or --rename; its columns are %s", listNames(namesOf(s.columns)))
}
