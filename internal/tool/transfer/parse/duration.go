package parse

import (
	"bytes"
	"regexp"
	"strconv"

	"github.com/ringstone/ringstone/keycodec"
)

var (
	// clockDuration is how spreadsheets and PostgreSQL write one, as in 36:05:00.
	clockDuration = regexp.MustCompile(`^(-?\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$`)
	// fractionalSeconds ends a duration as ISO 8601 and Go allow, and CQL does not.
	fractionalSeconds = regexp.MustCompile(`^(.*\d)\.(\d{1,9})[sS]$`)
)

func (p *Parser) duration(text []byte) (keycodec.Value, error) {
	text = clockDuration.ReplaceAll(text, []byte("${1}h${2}m${3}s"))
	parts := fractionalSeconds.FindSubmatch(text)
	if parts == nil {
		return p.canonical(text)
	}
	whole, err := p.canonical([]byte(string(parts[1]) + "s"))
	if err != nil {
		return whole, err
	}
	fraction, _ := strconv.ParseInt((string(parts[2]) + "00000000")[:9], 10, 64) // it has nine digits
	if bytes.HasPrefix(text, []byte("-")) {
		fraction = -fraction
	}
	d := whole.Duration()
	sum := d.Nanoseconds + fraction
	if overflowed := (sum < d.Nanoseconds) != (fraction < 0); overflowed {
		return keycodec.Value{}, p.refuse("it is out of range")
	}
	d.Nanoseconds = sum
	return p.convert(d)
}
