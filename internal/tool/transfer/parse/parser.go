// Package parse reads values as people and their programs spell them, where keycodec
// reads only the canonical forms.
//
// A text gives exactly the value that it means, or an error that says why not and names
// the flag that helps. Some texts mean two things, as 03/04/2024 and 1,234 do. A [Parser]
// learns from its column's other values which is meant, and never guesses. Start there.
//
// What is a valid value is for keycodec to say. The numbers, times and nested values here
// are wider grammars that end in its values, and each reads keycodec's text as keycodec does.
package parse

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// Convention is a set of ways to write dates and numbers. A column has at most one of Orders and one of Marks.
type Convention uint8

// The conventions.
const (
	DayFirst Convention = 1 << iota
	MonthFirst
	YearFirst // matters only where the year has two digits
	DecimalPoint
	DecimalComma

	Orders = DayFirst | MonthFirst | YearFirst
	Marks  = DecimalPoint | DecimalComma
)

// Options are what the user has said about a file's values.
type Options struct {
	Conventions Convention
	// Zone is that of times that have none. Nil is UTC.
	Zone *time.Location
	// Epoch says what a number means as a date or a timestamp.
	Epoch Epoch
	// FirstYear, if set, begins the century in which a year of two digits lies.
	FirstYear int
	// Round allows a float, double or timestamp more digits than it holds.
	Round bool
	// UnpaddedYears reads 1-01-01 00:00:00+0000 as cqlsh means it, in the year 1.
	UnpaddedYears bool
	// NullField is a bare word for a null field of a struct or a tuple, besides null and nothing at all.
	NullField string

	anyZone bool // a zone's name is passed over, for a Guesser
}

// Parser reads the values of one column.
type Parser struct {
	// Ask, if set, is called for a text that two conventions read differently. It returns the
	// one that the rest of the column shows, or 0.
	Ask func(Need) Convention

	typ         keycodec.Type
	kind        keycodec.Kind
	options     Options
	conventions Convention // given or learnt
	needs       []Need
	zoneless    bool   // see AssumedUTC
	buf         []byte // holds the last value
	digits      []byte // holds the last numeral

	// These are for a nested type.
	shape      *literal.Shape
	key, elem  *Parser
	fields     []*Parser
	knownNames map[string]int // the index of each field, by the names that the file has had for it

	layout string // of time.Parse, for the last date
	// assuming has the options that made sense of the last ambiguous date, for a Guesser.
	// Trying it first spares a search of the layouts.
	assuming     *Parser
	lastZone     zone
	lastDate     [dateLen]byte // see isoTimestamp
	lastMidnight int64
}

// NewParser returns a parser for a column of type t.
func NewParser(t keycodec.Type, o Options) *Parser {
	p := &Parser{typ: t, kind: t.Kind(), options: o, conventions: o.Conventions}
	if !p.kind.IsNested() {
		return p
	}
	p.shape = literal.ShapeOf(t)
	p.knownNames = map[string]int{}
	if p.shape.Key != nil {
		p.key = NewParser(p.shape.Key.Type, o)
	}
	if p.shape.Elem != nil {
		p.elem = NewParser(p.shape.Elem.Type, o)
	}
	for _, field := range p.shape.Fields {
		p.fields = append(p.fields, NewParser(field.Type, o))
	}
	return p
}

// Conventions returns those that were given, and those that the values so far have shown.
func (p *Parser) Conventions() Convention { return p.conventions }

// AssumedUTC reports whether a time has had no zone, and Options no Zone.
func (p *Parser) AssumedUTC() bool {
	return p != nil && (p.zoneless || p.key.AssumedUTC() || p.elem.AssumedUTC() || slices.ContainsFunc(p.fields, (*Parser).AssumedUTC))
}

// Parse returns the value that text spells. Text is itself. Any other value may have
// spaces around it, and is null if it is empty or a word such as NA. The value's bytes
// are text's, or the parser's until its next call.
func (p *Parser) Parse(text []byte) (keycodec.Value, error) {
	if literal.IsText(p.kind) {
		return p.text(text)
	}
	if p.kind == keycodec.KindTimestamp {
		if v, ok := p.isoTimestamp(text); ok {
			return v, nil
		}
	} else if v, ok := p.plainNumber(text); ok {
		return v, nil
	}
	text = bytes.TrimSpace(text)
	isNaN := literal.IsFloat(p.kind) && isAmong(text, "NaN")
	isTupleOfNull := p.kind == keycodec.KindTuple && isAmong(text, "(null)")
	if !isNaN && !isTupleOfNull && isNull(text) {
		return keycodec.Value{}, nil
	}
	switch k := p.kind; {
	case literal.IsNumber(k):
		return p.number(text)
	case k == keycodec.KindTimestamp || k == keycodec.KindInstant || k == keycodec.KindDate:
		return p.timestamp(text)
	case k == keycodec.KindTime:
		return p.timeOfDay(text)
	case k == keycodec.KindBoolean:
		return p.boolean(text)
	case k == keycodec.KindBlob:
		return p.blob(text)
	case k == keycodec.KindUUID || k == keycodec.KindTimeUUID:
		return p.uuid(text)
	case k == keycodec.KindDuration:
		return p.duration(text)
	case k.IsNested():
		return p.nested(scanner{rest: text})
	}
	return p.canonical(text)
}

// ParseLiteral is Parse for a value of JSON or CQL, whose decimal mark is always a point.
func (p *Parser) ParseLiteral(text []byte) (keycodec.Value, error) {
	marks := p.conventions & Marks
	p.conventions = p.conventions&^Marks | DecimalPoint
	v, err := p.Parse(text)
	p.conventions = p.conventions&^Marks | marks
	return v, err
}

// ParseJSON is ParseLiteral for an array or an object that is known to be JSON.
func (p *Parser) ParseJSON(text []byte) (keycodec.Value, error) {
	if p.kind.IsNested() {
		return p.nested(scanner{rest: text, isJSON: true})
	}
	return p.ParseLiteral(text)
}

// canonical reads text as keycodec does.
func (p *Parser) canonical(text []byte) (keycodec.Value, error) {
	v, err := p.typ.Parse(string(text))
	if cause := errors.Unwrap(err); cause != nil {
		return v, cause // without the text, which the caller gives as it was written
	}
	return v, err
}

// convert makes a value of a Go value, with its bytes in p.buf.
func (p *Parser) convert(x any) (v keycodec.Value, err error) {
	v, p.buf, err = keycodec.AppendValue(p.buf[:0], p.kind, x)
	return v, err
}

func (p *Parser) malformed() error { return p.refuse("invalid syntax") }

func (p *Parser) refuse(cause string) error {
	return fmt.Errorf("%w for %.100s: %s", keycodec.ErrBadValue, p.typ, cause)
}

// errAmbiguous is the error for a text that has two meanings.
var errAmbiguous = errors.New("it is ambiguous")

func ambiguous(cause string) error { return fmt.Errorf("%w: %s", errAmbiguous, cause) }

// adopt notes that a value shows the convention c of among, and reports whether the column's
// other values allow that.
func (p *Parser) adopt(c, among Convention) bool {
	if p.conventions&among == 0 {
		p.conventions |= c
	}
	return p.conventions&c != 0
}

// isNull reports whether text is empty, or a word that programs write for no value.
func isNull(text []byte) bool {
	if len(text) == 0 {
		return true
	}
	return !isDigit(text[0]) && isAmong(text, "NA", "NULL", "N/A", "NaN", "None", "nil", `\N`, "#N/A", "<NA>", "NaT", "(null)", "-")
}

// isAmong reports whether text is one of words, in any case.
func isAmong(text []byte, words ...string) bool {
	for _, word := range words {
		if len(text) == len(word) && strings.EqualFold(string(text), word) {
			return true
		}
	}
	return false
}

func (p *Parser) text(text []byte) (keycodec.Value, error) {
	v := keycodec.FromBytes(p.kind, text)
	err := v.Check()
	if err != nil && !utf8.Valid(text) {
		err = p.refuse("it has bytes that are not characters in the file's encoding, which --encoding names")
	}
	return v, err
}

func (p *Parser) boolean(text []byte) (keycodec.Value, error) {
	switch {
	case isAmong(text, "true", "t", "yes", "y", "on", "1", "1.0", "wahr", "vrai", "verdadero"):
		return keycodec.FromWord(p.kind, 1), nil
	case isAmong(text, "false", "f", "no", "n", "off", "0", "0.0", "falsch", "faux", "falso"):
		return keycodec.FromWord(p.kind, 0), nil
	}
	return keycodec.Value{}, p.malformed()
}

// blob needs the prefix, since bare hex is good base64 too.
func (p *Parser) blob(text []byte) (_ keycodec.Value, err error) {
	if len(text) >= 2 && isAmong(text[:2], "0x", `\x`) {
		if p.buf, err = hex.AppendDecode(p.buf[:0], text[2:]); err == nil {
			return keycodec.FromBytes(p.kind, p.buf), nil
		}
	}
	return keycodec.Value{}, p.refuse("a blob is 0x and pairs of hex digits")
}

func (p *Parser) uuid(text []byte) (keycodec.Value, error) {
	text = bytes.TrimPrefix(text, []byte("urn:uuid:"))
	if len(text) == 38 && text[0] == '{' && text[37] == '}' {
		text = text[1:37]
	}
	if len(text) == 32 {
		p.digits = fmt.Appendf(p.digits[:0], "%s-%s-%s-%s-%s", text[:8], text[8:12], text[12:16], text[16:20], text[20:])
		text = p.digits
	}
	return p.canonical(text)
}
