package parse

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// dateLayouts has the layouts of time.Parse, by the order that they put a date's parts in.
// Those under 0 leave no doubt of it. Jan stands for January too.
var dateLayouts = map[Convention][]string{
	0: {
		"2006-1-2", "2006/1/2", "2006.1.2", "2006.1.2.", "2006. 1. 2", "2006. 1. 2.", "20060102",
		"2006-Jan-2", "2006/Jan/2", "2006 Jan 2",
		"2 Jan 2006", "2 Jan, 2006", "2. Jan 2006", "2-Jan-2006", "2/Jan/2006", "2.Jan.2006",
		"Jan 2 2006", "Jan 2, 2006", "Jan 2,2006", "Jan-2-2006", "Jan 2 06", "Jan 2, 06", "Jan-2-06",
	},
	DayFirst:   yearLast("2/1/", "2-1-", "2.1.", "2. 1. ", "2-Jan-", "2 Jan ", "2/Jan/"),
	MonthFirst: yearLast("1/2/", "1-2-", "1.2.", "1. 2. ", "2-Jan-", "2 Jan ", "2/Jan/"),
	YearFirst:  {"06/1/2", "06-1-2", "06.1.2", "06. 1. 2.", "06-Jan-2", "06 Jan 2", "06/Jan/2"},
}

func yearLast(starts ...string) (layouts []string) {
	for _, start := range starts {
		layouts = append(layouts, start+"2006", start+"06")
		if strings.Contains(start, ".") {
			layouts = append(layouts, start+"2006.", start+"06.")
		}
	}
	return layouts
}

// extraWords matches what no layout has: any weekday, the st of 31st, the t of Sept, and the
// dot of Jan. 31. What its groups match is kept.
var extraWords = regexp.MustCompile(`(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+|(\d)(?:st|nd|rd|th)\b|(sep)t\b\.?|([a-z])\.( )`)

// errNoLayout is for a text that is no date, and may yet be a number or a far year.
var errNoLayout = errors.New("no layout fits")

// reading is what a date means by one layout.
type reading struct {
	day    time.Time
	layout string
}

func (r reading) fits() bool       { return r.layout != "" }
func (r reading) hasCentury() bool { return strings.Contains(r.layout, "2006") }

// date returns the midnight, in UTC, of a date. It tries the layout of the last one first.
func (p *Parser) date(text []byte) (time.Time, error) {
	r := parseDate(p.layout, text)
	if !r.fits() && bytes.ContainsFunc(text, unicode.IsLetter) {
		text = extraWords.ReplaceAll(text, []byte("$1$2$3$4"))
		r = parseDate(p.layout, text)
	}
	if !r.fits() {
		var err error
		if r, err = p.choose(readingsOf(text)); err != nil {
			return r.day, err
		}
	}
	if r.hasCentury() {
		return r.day, nil
	}
	return p.inCentury(r.day)
}

func parseDate(layout string, text []byte) reading {
	day, err := time.Parse(layout, string(text))
	if err != nil || layout == "" {
		return reading{}
	}
	// time.Parse takes -1 or +1 for a year of two digits.
	signedLast := strings.HasSuffix(layout, "06") && text[len(text)-2] < '0'
	if text[0] < '0' || signedLast {
		return reading{}
	}
	if layout == "20060102" && day.Year() < 1000 { // more likely a day or a month comes first
		return reading{}
	}
	return reading{day: day, layout: layout}
}

// readingsOf tries every layout that has the separator of text, or a month's name as it does.
func readingsOf(text []byte) map[Convention]reading {
	mark := "Jan"
	if !bytes.ContainsFunc(text, unicode.IsLetter) {
		afterDigits := text[countDigits(text):]
		mark = string(afterDigits[:min(len(afterDigits), 1)])
	}
	readings := map[Convention]reading{}
	for order, layouts := range dateLayouts {
		for _, layout := range layouts {
			if !strings.Contains(layout, mark) {
				continue
			}
			r := parseDate(layout, text)
			if !r.fits() && mark == "Jan" {
				r = parseDate(strings.Replace(layout, "Jan", "January", 1), text)
			}
			if r.fits() {
				readings[order] = r
			}
		}
	}
	return readings
}

// choose returns the reading that is meant, and keeps its layout for the dates to come.
func (p *Parser) choose(readings map[Convention]reading) (r reading, err error) {
	dayFirst := readings[DayFirst]
	monthFirst := readings[MonthFirst]
	yearIsLast := dayFirst.hasCentury() || monthFirst.hasCentury()
	order := p.options.Conventions & Orders
	switch {
	case len(readings) == 0:
		return r, errNoLayout
	case readings[0].fits():
		order = 0
	case order == YearFirst && yearIsLast:
		return r, p.refuse("the year is last, and --date-order puts it first")
	case order != 0:
	case strings.Contains(dayFirst.layout, "Jan"):
		order = DayFirst
	case !yearIsLast:
		p.need(Need{Flag: dateOrderFlag})
		if p.options.FirstYear == 0 {
			p.need(Need{Flag: firstYearFlag})
		}
		return r, ambiguous("any part may be the year: give --date-order dmy, mdy or ymd, and --first-year")
	case strings.Contains(dayFirst.layout, "."):
		order = DayFirst
	case strings.Contains(monthFirst.layout, "."):
		p.need(Need{Flag: dateOrderFlag})
		return r, p.refuse("with dots the day is first, unless --date-order is mdy")
	case dayFirst.fits() && monthFirst.fits() && dayFirst.day.Equal(monthFirst.day):
		return dayFirst, nil // 04/04/2024 says nothing of the dates to come
	case dayFirst.fits() && monthFirst.fits():
		if order = p.resolve(Need{Flag: dateOrderFlag, Among: Orders}); order == 0 {
			return r, ambiguous("day or month may be first: give --date-order dmy or mdy")
		}
	case dayFirst.fits() && p.adopt(DayFirst, Orders), monthFirst.fits() && p.adopt(MonthFirst, Orders):
		order = p.conventions & Orders
	default:
		return r, p.refuse("the column's other dates have day and month the other way round (--date-order)")
	}
	if !readings[order].fits() {
		return r, p.refuse(noSuchDay + " in the order that --date-order gives")
	}
	p.layout = readings[order].layout
	return readings[order], nil
}

// inCentury moves a year of two digits from the century of time.Parse to the user's.
func (p *Parser) inCentury(day time.Time) (time.Time, error) {
	first := p.options.FirstYear
	if first == 0 {
		p.need(Need{Flag: firstYearFlag})
		return day, ambiguous("the year has no century: give --first-year, as in --first-year 1950 for 1950 to 2049")
	}
	year := first + (day.Year()%100-first%100+100)%100
	moved := day.AddDate(year-day.Year(), 0, 0)
	if moved.Day() != day.Day() { // 29 February
		return day, p.refuse(noSuchDay)
	}
	return moved, nil
}

const noSuchDay = "there is no such day"
