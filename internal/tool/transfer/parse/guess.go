package parse

import (
	"bytes"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/internal/tool/literal"
	"github.com/ringstone/ringstone/keycodec"
)

// Guesser finds a type that holds every value of a column, and loses nothing of any.
type Guesser struct {
	// Key is set for a column of the key, in which 3.1 and 3.10 must not become one.
	Key bool
	// Semicolons is set while the fields come from a file that has those between them, as in
	// the countries that write 1.234,5.
	Semicolons bool

	left    []*Parser // the types that fit so far, the preferred first
	seen    bool
	marks   Habit // that the user has given
	numbers notation
}

// NewGuesser returns a guesser that has seen no value.
func NewGuesser(o Options) *Guesser {
	o.Round, o.Epoch = false, ""
	g := &Guesser{marks: o.Habits & Marks}
	for _, t := range []keycodec.Type{
		keycodec.Boolean, keycodec.Bigint, keycodec.Varint, keycodec.Double, keycodec.Decimal,
		keycodec.Date, keycodec.Timestamp, keycodec.Instant, keycodec.Time, keycodec.UUID, keycodec.Blob,
	} {
		g.left = append(g.left, NewParser(t, o))
	}
	return g
}

// Add takes a field of a delimited file, which may be of any type.
func (g *Guesser) Add(text []byte) {
	if text = bytes.TrimSpace(text); g.isNumeric() && !IsNull(text) {
		g.numbers.add(text, g.Semicolons || g.marks == DecimalComma)
	}
	g.keep(text, (*Parser).Parse, func(keycodec.Kind) bool { return true })
}

// AddString takes a string of JSON, which is a number only if JSON has none for it.
func (g *Guesser) AddString(text []byte) {
	g.keep(text, (*Parser).Parse, func(k keycodec.Kind) bool {
		return k != keycodec.KindBoolean && (!literal.IsNumber(k) || isAmong(text, "Infinity", "-Infinity"))
	})
}

// AddLiteral takes a number or a boolean of JSON.
func (g *Guesser) AddLiteral(text []byte) {
	g.keep(text, (*Parser).ParseLiteral, func(k keycodec.Kind) bool { return literal.IsNumber(k) || k == keycodec.KindBoolean })
}

func (g *Guesser) keep(text []byte, parse func(*Parser, []byte) (keycodec.Value, error), allowed func(keycodec.Kind) bool) {
	if text = bytes.TrimSpace(text); IsNull(text) {
		return
	}
	g.seen, g.left = true, slices.DeleteFunc(g.left, func(p *Parser) bool {
		if !allowed(p.kind) {
			return true
		}
		if (p.kind == keycodec.KindVarint || p.kind == keycodec.KindDecimal) && p.isShortNumber(text) {
			return false
		}
		if !p.looksLike(text) {
			return true
		}
		if p.standIn != nil && p.habits&Orders == p.options.Habits&Orders && p.standIn.reads(text) {
			return false
		}
		_, err := parse(p, text)
		return err != nil && (!errors.Is(err, errAmbiguous) || !p.fitsSomehow(text))
	})
}

// fitsSomehow reports whether any reading of an ambiguous text is a value. Loading will
// then settle which, or say how to. An ambiguous number, such as 1,234, always fits.
func (p *Parser) fitsSomehow(text []byte) bool {
	if literal.IsNumber(p.kind) {
		return true
	}
	for _, order := range []Habit{DayFirst, MonthFirst, YearFirst} {
		p.standIn = NewParser(p.typ, Options{Habits: order, FirstYear: 2000, anyZone: true})
		if p.standIn.reads(text) {
			return true
		}
	}
	return false
}

func (p *Parser) reads(text []byte) bool {
	_, err := p.Parse(text)
	return err == nil
}

// isShortNumber spares most values of a column of numbers the two slowest parsers.
func (p *Parser) isShortNumber(text []byte) bool {
	whole, fraction, pointed := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	return len(text) < 100 && len(whole) > 0 && countDigits(whole) == len(whole) && (whole[0] != '0' || len(whole) == 1) &&
		(!pointed || p.kind == keycodec.KindDecimal && p.habits&DecimalPoint != 0 && countDigits(fraction) == len(fraction))
}

// Type returns the best type that fits, which is text if no other does.
func (g *Guesser) Type() keycodec.Type {
	if !g.seen || len(g.left) == 0 || g.isNumeric() && g.numbers.mayBeCodes(g.Key) {
		return keycodec.Text
	}
	return g.left[0].typ
}

// Seen reports whether any value was not null.
func (g *Guesser) Seen() bool { return g.seen }

// isNumeric reports whether some type of number still fits.
func (g *Guesser) isNumeric() bool {
	return slices.ContainsFunc(g.left, func(p *Parser) bool { return literal.IsNumber(p.kind) })
}

// looksLike rules out the spellings that p reads because its column's type is known, but
// that would not lead anyone to choose that type.
func (p *Parser) looksLike(text []byte) bool {
	switch k := p.kind; {
	case k == keycodec.KindBoolean:
		return isAmong(text, "true", "false")
	case k == keycodec.KindUUID:
		return len(text) == 36
	case k == keycodec.KindBlob:
		return bytes.HasPrefix(text, []byte("0x"))
	case k == keycodec.KindTime:
		return bytes.Count(text, []byte(":")) == 2 // 12:30 may be a score or a duration
	case k == keycodec.KindDate && bytes.Contains(text, []byte(":")):
		return false
	case !literal.IsNumber(k):
		return !isPlainNumber(text) && !mayBeCode(text, p.options)
	}
	digits := bytes.TrimPrefix(toASCII(text), []byte("-"))
	points := bytes.Count(digits, []byte("."))
	commas := bytes.Count(digits, []byte(","))
	switch {
	case len(digits) == 0 || digits[0] == '+' || len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9:
		return false // a telephone number, a zip code
	case points+commas == 0 && (bytes.ContainsAny(text, " (") || bytes.HasSuffix(text, []byte("-"))):
		return false
	case points == 3 && commas == 0:
		return false // an address
	case literal.IsInteger(p.kind):
		return !bytes.ContainsAny(digits, "eE") && (points+commas == 0 || points*commas == 0 && points+commas > 1)
	}
	return true
}
