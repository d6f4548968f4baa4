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

	candidates []*Parser // for the types that fit so far, the preferred first
	seen       bool
	marks      Convention // that the user has given
	numbers    notation
}

// NewGuesser returns a guesser that has seen no value.
func NewGuesser(o Options) *Guesser {
	o.Round = false
	o.Epoch = ""
	g := &Guesser{marks: o.Conventions & Marks}
	for _, t := range []keycodec.Type{
		keycodec.Boolean, keycodec.Bigint, keycodec.Varint, keycodec.Double, keycodec.Decimal,
		keycodec.Date, keycodec.Timestamp, keycodec.Instant, keycodec.Time, keycodec.UUID, keycodec.Blob,
	} {
		g.candidates = append(g.candidates, NewParser(t, o))
	}
	return g
}

// Add takes a field of a delimited file, which may be of any type.
func (g *Guesser) Add(text []byte) {
	text = bytes.TrimSpace(text)
	if g.isNumeric() && !isNull(text) {
		g.numbers.add(text, g.Semicolons || g.marks == DecimalComma)
	}
	g.keep(text, (*Parser).Parse, func(keycodec.Kind) bool { return true })
}

// AddString takes a string of JSON, which is a number only if JSON has none for it.
func (g *Guesser) AddString(text []byte) {
	g.keep(text, (*Parser).Parse, func(k keycodec.Kind) bool {
		if literal.IsNumber(k) {
			return isAmong(text, "Infinity", "-Infinity")
		}
		return k != keycodec.KindBoolean
	})
}

// AddLiteral takes a number or a boolean of JSON.
func (g *Guesser) AddLiteral(text []byte) {
	g.keep(text, (*Parser).ParseLiteral, func(k keycodec.Kind) bool { return literal.IsNumber(k) || k == keycodec.KindBoolean })
}

// keep drops the candidates whose kind is not allowed, or that cannot hold text.
func (g *Guesser) keep(text []byte, parse parseFunc, allowed func(keycodec.Kind) bool) {
	text = bytes.TrimSpace(text)
	if isNull(text) {
		return
	}
	g.seen = true
	g.candidates = slices.DeleteFunc(g.candidates, func(p *Parser) bool { return !allowed(p.kind) || !p.holds(text, parse) })
}

type parseFunc func(*Parser, []byte) (keycodec.Value, error)

// holds reports whether text suggests p's type, and is a value of it. Any reading of an
// ambiguous text will do: loading will resolve which is meant, or say how to.
func (p *Parser) holds(text []byte, parse parseFunc) bool {
	orderIsUnknown := p.conventions&Orders == p.options.Conventions&Orders
	switch {
	case p.isShortNumber(text):
		return true
	case !p.looksLike(text):
		return false
	case p.assuming != nil && orderIsUnknown && p.assuming.reads(text):
		return true
	}
	_, err := parse(p, text)
	if !errors.Is(err, errAmbiguous) {
		return err == nil
	}
	if literal.IsNumber(p.kind) { // such as 1,234
		return true
	}
	return slices.ContainsFunc([]Convention{DayFirst, MonthFirst, YearFirst}, func(order Convention) bool {
		p.assuming = NewParser(p.typ, Options{Conventions: order, FirstYear: 2000, anyZone: true})
		return p.assuming.reads(text)
	})
}

func (p *Parser) reads(text []byte) bool {
	_, err := p.Parse(text)
	return err == nil
}

// isShortNumber reports whether p is for varint or decimal, and text is plainly one. It
// spares most values of a column of numbers those two parsers, which are the slowest.
func (p *Parser) isShortNumber(text []byte) bool {
	if p.kind != keycodec.KindVarint && p.kind != keycodec.KindDecimal {
		return false
	}
	whole, fraction, hasPoint := bytes.Cut(bytes.TrimPrefix(text, []byte("-")), []byte("."))
	if len(text) >= 100 || len(whole) == 0 || !allDigits(whole) || hasLeadingZero(whole) {
		return false
	}
	takesPoint := p.kind == keycodec.KindDecimal && p.conventions&DecimalPoint != 0
	return !hasPoint || (takesPoint && allDigits(fraction))
}

func hasLeadingZero(text []byte) bool { return len(text) > 1 && text[0] == '0' && isDigit(text[1]) }

// Type returns the best type that fits, which is text if no other does.
func (g *Guesser) Type() keycodec.Type {
	mayBeCodes := g.isNumeric() && g.numbers.mayBeCodes(g.Key)
	if !g.seen || len(g.candidates) == 0 || mayBeCodes {
		return keycodec.Text
	}
	return g.candidates[0].typ
}

// Seen reports whether any value was not null.
func (g *Guesser) Seen() bool { return g.seen }

// isNumeric reports whether some type of number still fits.
func (g *Guesser) isNumeric() bool {
	return slices.ContainsFunc(g.candidates, func(p *Parser) bool { return literal.IsNumber(p.kind) })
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
	case len(digits) == 0 || digits[0] == '+' || hasLeadingZero(digits):
		return false // a telephone number, a zip code
	case points+commas == 0 && (bytes.ContainsAny(text, " (") || bytes.HasSuffix(text, []byte("-"))):
		return false // a telephone number, a part of a code
	case points == 3 && commas == 0:
		return false // an address
	case literal.IsInteger(p.kind):
		mayHaveFraction := points+commas == 1 || min(points, commas) > 0
		return !mayHaveFraction && !bytes.ContainsAny(digits, "eE")
	}
	return true
}
