package transfer

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// source turns one file's records into rows of a table.
type source struct {
	*reader
	parsers    []*parse.Parser // one for each column
	isText     []bool          // likewise
	keepsTypes []bool          // likewise: it takes DynamoDB's attributes, and has anyValueType in it

	mapping  *mapping // of the last record
	mappings map[string]*mapping

	// These name a column, for a note.
	spaced    string // it has had unquoted text with a space at one end
	unguarded string // it has had text with a formula guard
}

// openSource opens a file, and checks its header against the table. Ambiguous values are
// resolved by ahead, unless that is nil.
func openSource(data io.Reader, l *layout, o Options, ahead *lookahead) (*source, error) {
	file, err := openReader(data, l, o)
	if err != nil {
		return nil, err
	}
	s := &source{reader: file, mappings: map[string]*mapping{}}
	for i, c := range l.columns {
		values := o.Values
		values.UnpaddedYears = s.Format == record.CQLSH
		if s.Format == record.CQLSH && values.Epoch == "" && c.Type != keycodec.Date {
			values.Epoch = parse.Milliseconds
		}
		if s.Format == record.CQLSH {
			values.NullField = o.File.Null
		}
		p := parse.NewParser(c.Type, values)
		if ahead != nil {
			p.Ask = func(need parse.Need) parse.Convention { return ahead.convention(i, need) }
		}
		s.parsers = append(s.parsers, p)
		s.isText = append(s.isText, literal.IsText(c.Type.Kind()))
		s.keepsTypes = append(s.keepsTypes, s.Format == record.DynamoDB && hasAnyValue(l.shapes[i]))
	}
	header := s.Header
	if o.File.Columns != nil {
		header = &record.Record{Names: o.File.Columns}
	}
	if header == nil {
		return s, nil
	}
	if err := s.checkHeader(header.Names); err != nil {
		s.Close()
		return nil, &record.Error{Line: header.Line, Err: err}
	}
	return s, nil
}

// noteValues adds to the file's notes what was assumed about its values.
func (s *source) noteValues() {
	if slices.ContainsFunc(s.parsers, (*parse.Parser).AssumedUTC) {
		s.Note("times without a zone were read as UTC; --time-zone names another")
	}
	if s.spaced != "" {
		s.Note("the spaces around text in column %.100q were kept; --trim drops them", s.spaced)
	}
	if s.unguarded != "" {
		s.Note("the apostrophe before text such as '=1 in column %.100q was dropped; --raw-text keeps it", s.unguarded)
	}
}

// convert fills the row of r's mapping, or says why r is bad.
func (s *source) convert(r *record.Record) (_ *mapping, err error) {
	if r.Problem != nil {
		return nil, inRecord(r)
	}
	m := s.mappingOf(r.Names)
	if m.err != nil {
		return nil, m.err
	}
	for i, f := range r.Fields {
		slot := m.slots[i]
		if slot >= 0 {
			if m.row[slot], err = s.fieldValue(m.columns[slot], r, i); err != nil {
				return nil, inField(s.columns[m.columns[slot]].Name, f.Text, err)
			}
			continue
		}
		isPadding := len(f.Text) == 0 && r.Names[i] == ""
		if slot == unknown && f.Form != record.Null && !isPadding {
			return nil, inField(r.Names[i], f.Text, s.noColumn(r.Names[i]))
		}
	}
	if m.nullsSlot >= 0 {
		if m.row[m.nullsSlot], err = s.nullAttributes(m, r); err != nil {
			return nil, err
		}
	}
	return m, s.completeKey(m, r)
}

// fieldValue is value for field i of a record, and keeps DynamoDB's types where the column can.
func (s *source) fieldValue(column int, r *record.Record, i int) (keycodec.Value, error) {
	shape := s.shapes[column]
	if !s.keepsTypes[column] || r.Fields[i].Form == record.Null && !isAnyValue(shape) {
		return s.value(column, r.Fields[i])
	}
	text, err := appendAttributeFor(nil, shape, r.Attributes[i])
	if err != nil {
		return keycodec.Value{}, err
	}
	return s.parsers[column].ParseJSON(text)
}

// value reads a field for a column. The result is valid until the next record.
func (s *source) value(column int, f record.Field) (keycodec.Value, error) {
	p := s.parsers[column]
	switch {
	case f.Form == record.Blank || f.Form == record.Null:
		return keycodec.Value{}, nil
	case f.Form == record.Nested:
		return p.ParseJSON(f.Text)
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
func (s *source) completeKey(m *mapping, r *record.Record) error {
	key := m.row[:s.key]
	if !slices.ContainsFunc(key, keycodec.Value.IsNull) {
		return nil
	}
	if m.holdsOnlyStatics(s.layout) {
		key = key[:s.partition]
	}
	for i, v := range key {
		c := s.columns[i]
		field := slices.Index(m.slots, i)
		switch {
		case !v.IsNull():
		case field < 0:
			return missingFromKey(c.Name)
		case r.Fields[field].Form == record.Blank && s.isText[i]:
			key[i] = keycodec.FromBytes(c.Type.Kind(), nil)
		default:
			return inField(c.Name, r.Fields[field].Text, errors.New("a column of the key cannot be null"))
		}
	}
	return nil
}

func (s *source) noColumn(field string) error {
	if field == "" {
		return errors.New(`the header gives this field no name: leave it out with --ignore ""`)
	}
	columns := listNames(namesOf(s.columns))
	return fmt.Errorf("the table has no such column: add it, or give --ignore or --rename; its columns are %s", columns)
}
