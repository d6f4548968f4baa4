package parse

import (
	"slices"
	"strings"
)

// Flag is a flag of the import command that says how to read values, with what it takes.
type Flag string

const (
	dateOrderFlag   Flag = "--date-order dmy|mdy|ymd"
	firstYearFlag   Flag = "--first-year YEAR"
	decimalMarkFlag Flag = "--decimal-mark point|comma"
	epochFlag       Flag = "--epoch s|ms|us|ns|excel"
	timeZoneFlag    Flag = "--time-zone ZONE"
	roundFlag       Flag = "--round"
)

// Name returns the flag without what it takes.
func (f Flag) Name() string {
	name, _, _ := strings.Cut(string(f), " ")
	return name
}

// Need is a flag for want of which a value was refused.
type Need struct {
	Flag Flag
	// Among, if set, has the habits that read the value differently. Another value of the
	// column that shows one of them does as well as the flag.
	Among Habit
	// Likely is DecimalPoint for a number such as 1.234, and otherwise 0.
	Likely Habit
}

// Needs returns those of all the values so far.
func (p *Parser) Needs() []Need {
	if p == nil {
		return nil
	}
	return slices.Concat(p.needs, p.key.Needs(), p.elem.Needs())
}

func (p *Parser) need(n Need) {
	if !slices.Contains(p.needs, n) {
		p.needs = append(p.needs, n)
	}
}

// settle returns the column's habit of n.Among. If nothing shows it, it notes n and returns 0.
func (p *Parser) settle(n Need) Habit {
	if p.habits&n.Among == 0 && p.Ask != nil {
		p.habits |= p.Ask(n)
	}
	if p.habits&n.Among == 0 {
		p.need(n)
	}
	return p.habits & n.Among
}

// wouldRound refuses a value that has more digits than its column holds.
func (p *Parser) wouldRound(cause string) error {
	p.need(Need{Flag: roundFlag})
	return p.refuse(cause)
}
