package keycodec

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A CalendarDuration is a value of the type [Duration]. As in Cassandra it has three parts, because
// months and days vary in length. No part may be negative if another is positive.
type CalendarDuration struct {
	Months, Days int32 // a year is twelve months, and a week seven days
	Nanoseconds  int64 // all that is given in hours or less
}

const (
	durationLen = 16
	mixedSigns  = "its months, days and nanoseconds differ in sign"
)

// Duration returns a duration. For any other value, or a malformed one, it returns zero.
func (v Value) Duration() CalendarDuration {
	b := v.Bytes()
	if v.kind != KindDuration || len(b) != durationLen {
		return CalendarDuration{}
	}
	return CalendarDuration{
		Months:      int32(binary.BigEndian.Uint32(b)),
		Days:        int32(binary.BigEndian.Uint32(b[4:])),
		Nanoseconds: int64(binary.BigEndian.Uint64(b[8:])),
	}
}

func (d CalendarDuration) isNegative() bool { return d.Months < 0 || d.Days < 0 || d.Nanoseconds < 0 }

func (d CalendarDuration) hasMixedSigns() bool {
	return d.isNegative() && (d.Months > 0 || d.Days > 0 || d.Nanoseconds > 0)
}

func convertDuration(buf []byte, k Kind, d CalendarDuration) (Value, []byte, error) {
	if k != KindDuration {
		return mismatch(buf, k, "a CalendarDuration")
	}
	start := len(buf)
	buf = binary.BigEndian.AppendUint32(buf, uint32(d.Months))
	buf = binary.BigEndian.AppendUint32(buf, uint32(d.Days))
	buf = binary.BigEndian.AppendUint64(buf, uint64(d.Nanoseconds))
	return checkedSuffix(k, buf, start)
}

// durationParts has the magnitudes of a duration's parts.
type durationParts [3]uint64

// The indexes of durationParts.
const (
	monthsPart = iota
	daysPart
	nanosecondsPart
)

// A durationUnit is a multiple of one part of a duration.
type durationUnit struct {
	symbol string
	part   int
	size   uint64
}

// The units of CQL's own form, and of the two halves of ISO 8601's, each from the largest.
var (
	cqlUnits = []durationUnit{
		{"y", monthsPart, 12}, {"mo", monthsPart, 1}, {"w", daysPart, 7}, {"d", daysPart, 1},
		{"h", nanosecondsPart, uint64(time.Hour)}, {"m", nanosecondsPart, uint64(time.Minute)}, {"s", nanosecondsPart, 1e9},
		{"ms", nanosecondsPart, 1e6}, {"us", nanosecondsPart, 1e3}, {"ns", nanosecondsPart, 1},
	}
	isoDateUnits = []durationUnit{{"y", monthsPart, 12}, {"m", monthsPart, 1}, {"w", daysPart, 7}, {"d", daysPart, 1}}
	isoTimeUnits = cqlUnits[4:7]
)

// formatDuration writes a valid duration as Cassandra does, which is without weeks.
func formatDuration(d CalendarDuration) string {
	if d == (CalendarDuration{}) {
		return "0s"
	}
	var text []byte
	parts := durationParts{uint64(d.Months), uint64(d.Days), uint64(d.Nanoseconds)}
	if d.isNegative() {
		text = append(text, '-')
		parts = durationParts{-parts[0], -parts[1], -parts[2]}
	}
	for _, unit := range cqlUnits {
		if count := parts[unit.part] / unit.size; count > 0 && unit.symbol != "w" {
			text = strconv.AppendUint(text, count, 10)
			text = append(text, unit.symbol...)
			parts[unit.part] %= unit.size
		}
	}
	return string(text)
}

// parseDuration reads 1h30m, PT1H30M or P0000-00-00T01:30:00, in any case and with an optional minus.
func parseDuration(buf []byte, text string) (Value, []byte, error) {
	text, negative := strings.CutPrefix(strings.ToLower(text), "-")
	p := durationParser{}
	iso, isISO := strings.CutPrefix(text, "p")
	date, clock, hasClock := strings.Cut(iso, "t")
	switch {
	case !isISO:
		p.addQuantities(strings.ReplaceAll(text, "µ", "u"), cqlUnits)
	case strings.Contains(date, "-"):
		p.addSeparated(date, "-", []durationUnit{isoDateUnits[0], isoDateUnits[1], isoDateUnits[3]})
		p.addSeparated(clock, ":", isoTimeUnits)
	case !hasClock:
		p.addQuantities(date, isoDateUnits)
	case date == "":
		p.addQuantities(clock, isoTimeUnits)
	default:
		p.addQuantities(date, isoDateUnits)
		p.addQuantities(clock, isoTimeUnits)
	}
	for part, limit := range (durationParts{math.MaxInt32, math.MaxInt32, math.MaxInt64}) {
		if negative {
			limit++
		}
		p.tooLarge = p.tooLarge || p.parts[part] > limit
		if negative {
			p.parts[part] = -p.parts[part]
		}
	}
	switch {
	case p.malformed:
		return Value{}, buf, badValue(KindDuration, "it is not like 1y2mo3w4d5h6m7s8ms9us10ns or P1Y2M3DT4H5M6S")
	case p.tooLarge:
		return Value{}, buf, badValue(KindDuration, outOfRange)
	}
	d := CalendarDuration{Months: int32(p.parts[monthsPart]), Days: int32(p.parts[daysPart]), Nanoseconds: int64(p.parts[nanosecondsPart])}
	return convertDuration(buf, KindDuration, d)
}

// A durationParser adds up the quantities of a duration.
type durationParser struct {
	parts               durationParts
	malformed, tooLarge bool
}

// addQuantities adds one or more numbers, each followed by the symbol of a smaller unit than the last.
func (p *durationParser) addQuantities(text string, units []durationUnit) {
	for s := (scanner{text: text}); ; {
		digits := s.digits()
		symbolLen := len(s.text) - len(strings.TrimLeft(s.text, "ymowdhsun"))
		i := slices.IndexFunc(units, func(unit durationUnit) bool { return unit.symbol == s.text[:symbolLen] })
		if i < 0 {
			p.malformed = true
			return
		}
		p.add(digits, units[i])
		units = units[i+1:]
		s.text = s.text[symbolLen:]
		if s.done() {
			return
		}
	}
}

// addSeparated adds a number of each unit.
func (p *durationParser) addSeparated(text, separator string, units []durationUnit) {
	numbers := strings.SplitN(text, separator, len(units))
	p.malformed = p.malformed || len(numbers) != len(units)
	for i, digits := range numbers {
		p.add(digits, units[i])
	}
}

func (p *durationParser) add(digits string, unit durationUnit) {
	count, err := strconv.ParseUint(digits, 10, 64)
	high, amount := bits.Mul64(count, unit.size)
	sum, carry := bits.Add64(p.parts[unit.part], amount, 0)
	p.parts[unit.part] = sum
	p.malformed = p.malformed || errors.Is(err, strconv.ErrSyntax)
	p.tooLarge = p.tooLarge || err != nil || high != 0 || carry != 0
}
