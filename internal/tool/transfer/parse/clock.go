package parse

import (
	"bytes"
	"regexp"
	"strconv"
	"time"
)

// clock is a time of day, and the zone that was written after it.
type clock struct {
	sinceMidnight time.Duration
	tooFine       bool // there were digits beyond the nanosecond
	zone          zone
}

// zone is ahead of UTC by offset, if it is known. Otherwise its text is empty, or a name such as CET.
type zone struct {
	text   string
	known  bool
	offset time.Duration
}

var (
	// clockLayouts is indexed by the number of colons.
	clockLayouts = [...]string{"150405", "15:04", "15:04:05"}

	// Zones are not left to time.Parse, which takes a name that it does not know for UTC. A
	// name after an offset, as Go, Java and JavaScript write it, adds nothing.
	zoneName   = regexp.MustCompile(`^([A-Z]{3,5})?$`)
	zoneOffset = regexp.MustCompile(`^(?i:Z|UTC|GMT)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))? *(?:\[.*\]|\(.*\)|[A-Z]{3,5})?$`)
)

// clock reads 9:05, 09:05:07.25 or 090507, perhaps with AM or PM, and perhaps a zone.
func (p *Parser) clock(text []byte) (c clock, ok bool) {
	rest := bytes.TrimLeft(text, "0123456789:.,")
	digits := text[:len(text)-len(rest)]
	t, err := time.Parse(clockLayouts[min(bytes.Count(digits, []byte(":")), 2)], string(digits))
	c.sinceMidnight = t.Sub(t.Truncate(24 * time.Hour))
	// time.Parse drops the digits beyond the ninth.
	if mark := bytes.IndexAny(digits, ".,"); mark >= 0 && len(digits) > mark+10 {
		c.tooFine = len(bytes.TrimLeft(digits[mark+10:], "0")) > 0
		if digits[mark+10] >= '5' {
			c.sinceMidnight++
		}
	}
	rest = bytes.TrimSpace(rest)
	half := rest[:min(len(rest), 2)]
	wordEnds := len(rest) <= 2 || rest[2] < 'A' // AMT is a zone
	if wordEnds && isAmong(half, "AM", "PM") {
		if t.Hour() < 1 || t.Hour() > 12 {
			return c, false
		}
		c.sinceMidnight %= 12 * time.Hour
		if isAmong(half, "PM") {
			c.sinceMidnight += 12 * time.Hour
		}
		rest = bytes.TrimSpace(rest[2:])
	}
	c.zone, ok = p.zone(rest)
	return c, ok && err == nil
}

// zone reads nothing, Z, UTC, a name, or an offset: +01, -0500, GMT+5:30. Neighbouring rows
// mostly have one zone, so it remembers the last.
func (p *Parser) zone(text []byte) (z zone, ok bool) {
	if string(text) == p.lastZone.text {
		return p.lastZone, true
	}
	z = zone{text: string(text), known: isAmong(text, "Z", "UTC", "GMT")}
	if parts := zoneOffset.FindStringSubmatch(z.text); parts != nil {
		sign := parts[1]
		hours, _ := strconv.Atoi(sign + parts[2])
		minutes, _ := strconv.Atoi(sign + "0" + parts[3])
		z.known = true
		z.offset = time.Duration(hours*60+minutes) * time.Minute
	} else if !z.known && !zoneName.Match(text) {
		return z, false
	}
	p.lastZone = z
	return z, true
}
