package parse

import (
	"bytes"
	"errors"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ringstone/ringstone/keycodec"
)

// timestamp reads a timestamp, an instant or a date: a date, and perhaps a time and a zone.
func (p *Parser) timestamp(text []byte) (keycodec.Value, error) {
	text = toASCII(text)
	if p.options.Epoch != "" && isPlainNumber(text) {
		return p.sinceEpoch(text)
	}
	if p.options.UnpaddedYears && p.options.FirstYear == 0 && countDigits(text) < 4 && isUnpadded(text) {
		text = append([]byte("000")[countDigits(text)-1:], text...)
	}
	date, timeOfDay := splitTimestamp(text)
	var c clock
	if len(timeOfDay) > 0 {
		var ok bool
		if c, ok = p.clock(timeOfDay); !ok {
			return keycodec.Value{}, p.malformed()
		}
	}
	if !c.zone.known && c.zone.text != "" && p.options.Zone == nil && p.kind != keycodec.KindDate {
		p.need(Need{Flag: timeZoneFlag}) // now, since the date may be refused first
	}
	day, err := p.date(date)
	switch {
	case err == nil:
		return p.fromCivil(day, c)
	case !errors.Is(err, errNoLayout):
		return keycodec.Value{}, err
	case isPlainNumber(text):
		p.need(Need{Flag: epochFlag})
		return keycodec.Value{}, ambiguous("a number may count seconds, milliseconds or days: give --epoch s, ms, us, ns or excel")
	case isNumericDate(date) && !mayHaveYear(date):
		return keycodec.Value{}, p.refuse("a year needs two digits or four")
	case isNumericDate(date):
		return keycodec.Value{}, p.refuse(noSuchDay)
	}
	return p.canonical(text) // a year before 0 or after 9999
}

var (
	isUnpadded    = regexp.MustCompile(`^\d+-\d\d-\d\d \d\d:\d\d:[\d.]+[+-]\d{4}$`).Match
	mayHaveYear   = regexp.MustCompile(`^(\d\d){1,2}\D|\D(\d\d){1,2}$`).Match
	isNumericDate = regexp.MustCompile(`^\d{1,4}(-\d\d?-|/\d\d?/|\.\d\d?\.)\d{1,4}$`).Match
)

// splitTimestamp cuts text where its time of day begins, if it has one.
func splitTimestamp(text []byte) (date, timeOfDay []byte) {
	const compactLen = len("20240131")
	start := 0
	if countDigits(text) == compactLen && len(text) > compactLen+1 {
		start = compactLen + 1
	} else if colon := bytes.IndexByte(text, ':'); colon >= 0 {
		start = len(bytes.TrimRight(text[:colon], "0123456789"))
	}
	if start == 0 || !strings.ContainsRune("Tt ,\t", rune(text[start-1])) {
		return text, nil
	}
	return bytes.TrimRight(text[:start-1], " ,"), text[start:]
}

// isPlainNumber reports whether text is digits, with perhaps a minus sign and a fraction.
func isPlainNumber(text []byte) bool {
	text = bytes.TrimPrefix(text, []byte("-"))
	return wellFormed(text, '.', false) || wellFormed(text, ',', false)
}

// fromCivil makes a value of the parts as they were written. Day is a midnight in UTC.
func (p *Parser) fromCivil(day time.Time, c clock) (keycodec.Value, error) {
	if c.tooFine && !p.options.Round {
		return keycodec.Value{}, p.wouldRound(tooFine)
	}
	if p.kind == keycodec.KindDate {
		if c.sinceMidnight != 0 {
			return keycodec.Value{}, p.refuse("it has a time of day, which would be cut off")
		}
		return p.convert(day)
	}
	if c.zone.known || p.options.anyZone {
		return p.fromTime(day.Add(c.sinceMidnight - c.zone.offset))
	}
	t, err := p.localize(day.Add(c.sinceMidnight), c.zone.text)
	if err != nil {
		return keycodec.Value{}, err
	}
	return p.fromTime(t)
}

const tooFine = "it has more digits of a second than the column holds, and --round allows rounding"

func (p *Parser) fromTime(t time.Time) (keycodec.Value, error) {
	if p.kind == keycodec.KindTimestamp && t.Nanosecond()%1e6 != 0 {
		if !p.options.Round {
			return keycodec.Value{}, p.wouldRound(tooFine)
		}
		t = t.Round(time.Millisecond)
	}
	return p.convert(t)
}

// localize returns the instant for a wall-clock time of the user's zone, which is given
// as if it were in UTC. A name, such as CEST, must be the zone's at that time.
func (p *Parser) localize(wall time.Time, name string) (time.Time, error) {
	zone := p.options.Zone
	if zone == nil && name == "" {
		p.zoneless = true
		return wall, nil
	}
	if zone == nil {
		return wall, ambiguous("zones in several countries may have such a name: give --time-zone, as in --time-zone Europe/Paris")
	}
	found := make([]time.Time, 0, 2)
	for _, near := range [...]time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(near).In(zone).Zone()
		t := wall.Add(-time.Duration(offset) * time.Second)
		actualName, actual := t.In(zone).Zone()
		nameFits := name == "" || strings.EqualFold(name, actualName)
		if actual == offset && nameFits && !slices.ContainsFunc(found, t.Equal) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return wall, p.refuse("the clocks of " + zone.String() + " never showed it")
	case 2:
		return wall, ambiguous("the clocks of " + zone.String() + " showed it twice: add its offset")
	}
	return found[0], nil
}

func (p *Parser) timeOfDay(text []byte) (keycodec.Value, error) {
	c, ok := p.clock(toASCII(text))
	if !ok || c.zone.text != "" {
		return keycodec.Value{}, p.malformed()
	}
	if c.tooFine && !p.options.Round {
		return keycodec.Value{}, p.wouldRound(tooFine)
	}
	v := keycodec.FromWord(p.kind, uint64(c.sinceMidnight))
	return v, v.Check()
}

// Epoch says what a number counts from, and in which unit.
type Epoch string

// The epochs. All but Excel count from 1970 in UTC.
const (
	Seconds      Epoch = "s"
	Milliseconds Epoch = "ms"
	Microseconds Epoch = "us"
	Nanoseconds  Epoch = "ns"
	// Excel counts days from 1899-12-30, on the clocks of Options.Zone.
	Excel Epoch = "excel"
)

var units = map[Epoch]time.Duration{
	Seconds: time.Second, Milliseconds: time.Millisecond, Microseconds: time.Microsecond, Nanoseconds: 1, Excel: 24 * time.Hour,
}

func (p *Parser) sinceEpoch(text []byte) (keycodec.Value, error) {
	if len(text) > 64 {
		return keycodec.Value{}, p.refuse("out of range")
	}
	unit := units[p.options.Epoch]
	if unit <= time.Second && allDigits(text) && len(text) <= int64Digits {
		n, _ := strconv.ParseInt(string(text), 10, 64)
		perSecond := int64(time.Second / unit)
		return p.fromTime(time.Unix(n/perSecond, n%perSecond*int64(unit)))
	}
	count, _ := new(big.Rat).SetString(string(bytes.Replace(text, []byte(","), []byte("."), 1)))
	count.Mul(count, big.NewRat(int64(unit), 1))
	if p.options.Epoch == Excel {
		return p.fromSerial(count)
	}
	if !count.IsInt() && !p.options.Round {
		return keycodec.Value{}, p.wouldRound(tooFine)
	}
	count.Add(count, big.NewRat(1, 2))
	rounded := new(big.Int).Div(count.Num(), count.Denom())
	sec, nsec := new(big.Int).DivMod(rounded, big.NewInt(1e9), new(big.Int))
	if sec.BitLen() > 62 {
		return keycodec.Value{}, p.refuse("out of range")
	}
	return p.fromTime(time.Unix(sec.Int64(), nsec.Int64()))
}

// fromSerial takes the nanoseconds of a spreadsheet's date. That is a fraction of a day,
// which stands for the nearest millisecond.
func (p *Parser) fromSerial(count *big.Rat) (keycodec.Value, error) {
	const day, unixEpoch = 86_400_000, 25569
	nanoseconds, _ := count.Float64()
	// Excel has a 29 February 1900, so its earlier days differ from other programs'.
	if ms := nanoseconds / 1e6; ms >= 61*day && ms < 2_958_466*day {
		t := time.UnixMilli(int64(ms+0.5) - unixEpoch*day).UTC()
		midnight := t.Truncate(24 * time.Hour)
		return p.fromCivil(midnight, clock{sinceMidnight: t.Sub(midnight)})
	}
	return keycodec.Value{}, p.refuse("it is not a day from March 1900 to 9999")
}
