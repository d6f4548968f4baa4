package parse

import (
	"strings"
	"testing"

	"github.com/ringstone/ringstone/keycodec"
)

func TestCodesStayText(t *testing.T) {
	for column, want := range map[string]keycodec.Type{
		"1E2|3E4|12E1": "text", "120|4e5": "text", "0e1234": "text", "12E-3": "text", "-1E2": "text",
		"1e-05|2e+06": "double", "1.0E7|2.5E8": "double", "1e3|0.25": "double",
		"3.9|3.10": "text", "1.1|1.2|1.20|2": "text", "3.9|3.10|-1|-1.0": "text", "-0.50|1.5": "text", "1E2|3E4|12E1|7E-1": "text",
		"-0.50|1.25": "double", "1e3|1.5e-08": "double",
		"3.10|12.00|4": "double", "3.0|3.15": "double", "1,234.50|3.5": "double", "0.50|1.5e-08|0.032": "double",
		"2024.1.3": "text", "2024.10.12": "text", "2024.01.03": "text", "6.1.7601": "text", "1234-5-6": "text", "3-4-1001": "text",
		"2024. 01. 03.": "date", "2024.1.3 10:00": "timestamp", "3.1.2024": "date", "31.12.9999": "date", "0001-01-01": "date", "2024-1-3": "date",
	} {
		g := NewGuesser(Options{})
		for text := range strings.SplitSeq(column, "|") {
			g.Add([]byte(text))
		}
		if g.Type() != want {
			t.Errorf("%q is taken for %s, want %s", column, g.Type(), want)
		}
	}
}

func TestCollectionsOfBareTimes(t *testing.T) {
	spellings(t, "list<time>", Options{}, "[12:30:00.000000000, 01:02:03.000000004]", "['12:30:00.000000000', '01:02:03.000000004']", "[null]", "!null")
	spellings(t, "map<time, time>", Options{}, "{12:30:00.000000000: 13:00:00.000000000}", "{'12:30:00.000000000': '13:00:00.000000000'}")
}

// These are what time.Parse alone would refuse or misread.
func TestDatesBeyondTheLayouts(t *testing.T) {
	spellings(t, keycodec.Date, Options{},
		"Sept. 2nd, 2024", "2024-09-02", "Tues 3 SEPTEMBER 2024", "2024-09-03", "Wed, 31.01.2024", "2024-01-31", "2024-Jan-31", "2024-01-31",
		"Jan. 31, 2024", "2024-01-31", "Friday, May 31st, 2024", "2024-05-31", "1 Marble 2024", "!syntax", "2024-01/31", "!syntax", "1 2 2024", "!syntax", "01021012", "!ambiguous", "31/31/2024", "!no such day")
	spellings(t, keycodec.Date, Options{Conventions: DayFirst, FirstYear: 1900}, "29/02/00", "!no such day", "1/2/68", "1968-02-01", "1/2/-1", "!syntax")
	spellings(t, keycodec.Date, Options{Conventions: YearFirst, FirstYear: 2000}, "24-Jan-31", "2024-01-31", "31 Jan 2024", "2024-01-31")
	spellings(t, keycodec.Timestamp, Options{},
		"2024-01-31 19:35 GMT+5:30", "2024-01-31T14:05:00.000Z", "2024-01-31 2:05PM -03", "2024-01-31T17:05:00.000Z",
		"2024-01-31 2:05 AMT", "!--time-zone", "2024-01-31 14:05+24:00", "!syntax", "2024-01-3114:05", "!syntax")
	spellings(t, keycodec.Time, Options{Round: true}, "00:00:00.9999999996", "00:00:01.000000000")
}

func TestReadingATimeAllocatesNothing(t *testing.T) {
	for _, text := range []string{"2024-01-31 14:05:00.123+05:30", "1/31/2024 2:05 PM", "31.01.2024", "31 Jan 2024 14:05:00 GMT"} {
		p := NewParser(keycodec.Timestamp, Options{})
		field := []byte(text)
		allocations := testing.AllocsPerRun(10, func() {
			if _, err := p.Parse(field); err != nil {
				t.Fatal(err)
			}
		})
		if allocations != 0 {
			t.Errorf("%q takes %v allocations", text, allocations)
		}
	}
}

func BenchmarkLocalTime(b *testing.B) {
	p := NewParser(keycodec.Timestamp, Options{})
	text := []byte("2024-01-31 14:05:00")
	for b.Loop() {
		if _, err := p.Parse(text); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAYearOfOneDigit(t *testing.T) {
	spellings(t, keycodec.Date, Options{Conventions: YearFirst, FirstYear: 2000}, "4/1/3", "!two digits or four", "04/1/3", "2004-01-03", "04/2/30", "!no such day")
}

func TestTheLastLayoutDecidesNothingInDoubt(t *testing.T) {
	p := NewParser(keycodec.Date, Options{})
	check(t, p, "04/04/2024", "2024-04-04")
	check(t, p, "03/04/2024", "!--date-order")
	check(t, p, "03.04.2024", "2024-04-03")
	check(t, p, "03/04/2024", "!--date-order")
	check(t, p, "04/13/2024", "2024-04-13")
	check(t, p, "03-04-2024", "2024-03-04")
}
