package parse

import (
	"slices"
)

// The flags of the import command that say how to read values, each with what it takes.
const (
	dateOrderFlag   = "--date-order dmy|mdy|ymd"
	firstYearFlag   = "--first-year YEAR"
	decimalMarkFlag = "--decimal-mark point|comma"
	epochFlag       = "--epoch s|ms|us|ns|excel"
	timeZoneFlag    = "--time-zone ZONE"
	roundFlag       = "--round"
)

// Need is a flag for want of which a value was refused.
type Need struct {
	Flag string
	// Among, if set, has the conventions that read the value differently. Another value of the
	// column that shows one of them does as well as the flag.
	Among Convention
	// Likely is DecimalPoint for a number such as 1.234, and otherwise 0.
	Likely Convention
}

// Needs returns the needs of all the values so far, and of their elements and fields.
func (p *Parser) Needs() []Need {
	if p == nil {
		return nil
	}
	needs := slices.Concat(p.needs, p.key.Needs(), p.elem.Needs())
	for _, field := range p.fields {
		needs = append(needs, field.Needs()...)
	}
	return needs
}

func (p *Parser) need(n Need) {
	if !slices.Contains(p.needs, n) {
		p.needs = append(p.needs, n)
	}
}

// resolve returns the column's convention of n.Among. If nothing shows it, it notes n and returns 0.
func (p *Parser) resolve(n Need) Convention {
	if p.conventions&n.Among == 0 && p.Ask != nil {
		p.conventions |= p.Ask(n)
	}
	if p.conventions&n.Among == 0 {
		p.need(n)
	}
	return p.conventions & n.Among
}

// wouldRound refuses a value that has more digits than its column holds.
func (p *Parser) wouldRound(cause string) error {
	p.need(Need{Flag: roundFlag})
	return p.refuse(cause)
}
