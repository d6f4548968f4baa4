package parse

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/ringstone/ringstone/keycodec"
)

// spellings gives each text to a new parser. A want that begins with ! is a part of the error.
func spellings(t *testing.T, typ keycodec.Type, o Options, textsAndWants ...string) {
	t.Helper()
	for i := 0; i < len(textsAndWants); i += 2 {
		check(t, NewParser(typ, o), textsAndWants[i], textsAndWants[i+1])
	}
}

func check(t *testing.T, p *Parser, text, want string) {
	t.Helper()
	v, err := p.Parse([]byte(text))
	if cause, fails := strings.CutPrefix(want, "!"); fails != (err != nil) || fails && !strings.Contains(err.Error(), cause) || !fails && v.String() != want {
		t.Errorf("%s %q: got %v, %v; want %s", p.typ, text, v, err, want)
	}
}

func TestNumbers(t *testing.T) {
	spellings(t, keycodec.Int, Options{},
		"12", "12", " -12 ", "-12", "+7", "7", "007", "7", "1e3", "1000", "12.0", "12", "1.20E1", "12", "-0", "0", "0e999", "0",
		"1,234,567", "1234567", "1.234.567", "1234567", "12,34,567", "1234567", "1 234", "1234", "1\u202f234", "1234", "1’234", "1234",
		"(12)", "-12", "12-", "-12", "−12", "-12", "１２", "12", "NA", "null", "null", "null", "NaN", "null", "-", "null", "", "null",
		"2147483647", "2147483647", "2147483648", "!out of range", "-2147483649", "!out of range", "1e30", "!out of range",
		"12.5", "!not a whole number", "1e-1", "!not a whole number", "1,234", "!--decimal-mark", "12.000", "!--decimal-mark",
		"12 34", "!syntax", "1,23,4", "!syntax", "0x10", "!syntax", "1_000", "!syntax", "$5", "!syntax", "5%", "!syntax", "--1", "!syntax",
		"#DIV/0!", "!syntax", "1e", "!syntax", ".", "!syntax", "()", "!syntax", "²", "!syntax")
	spellings(t, keycodec.Uint64, Options{}, "18446744073709551615", "18446744073709551615", "18446744073709551616", "!range", "-1", "!range")
	spellings(t, keycodec.Varint, Options{}, "1e25", "1"+strings.Repeat("0", 25), "1e999999", "!range")
	spellings(t, keycodec.Decimal, Options{}, "1.50", "1.50", "1,50", "1.50", "1.234,50", "1234.50", "1E+3", "1E+3", ".5", "0.5", "0,123", "0.123")
	spellings(t, keycodec.Double, Options{},
		"1,234.5", "1234.5", "12,5", "12.5", "1234,567", "1234.567", "1,5E3", "1500.0", "-0.0", "-0.0", "-0", "-0.0",
		"10.357019999999999", "10.357019999999999", "0.10000000000000001", "0.1", "0.100000000000000000000", "0.1", "4.9E-324", "5.0E-324",
		"nan", "NaN", "-inf", "-Infinity", "N/A", "null", "1e999", "!range",
		"1e-999", "!rounded to 0", "9007199254740993", "!--round", "3.14159265358979323846", "!--round")
	spellings(t, keycodec.Float, Options{}, "0.878", "0.878", "0.10000000149011612", "0.1", "16777217", "!--round", "1.23456789", "!--round")
	spellings(t, keycodec.Float, Options{Round: true}, "16777217", "1.6777216E7")
	spellings(t, keycodec.Double, Options{Conventions: DecimalComma}, "1.234", "1234.0", "1,234", "1.234", "1.5", "!is a comma")
	spellings(t, keycodec.Double, Options{Conventions: DecimalPoint}, "1.234", "1.234", "1,234", "1234.0", "1,5", "!is a point")
}

func TestTimes(t *testing.T) {
	for _, text := range []string{
		"2024-01-31T14:05:00Z", "2024-01-31 14:05", "2024/01/31 14:05:00.000000", "2024.1.31 2:05 pm", "20240131T140500Z", "31.01.2024 14:05",
		"31/01/2024, 14:05:00", "1/31/2024 2:05:00\u202fPM", "31-Jan-2024 14:05", "31. January 2024 14:05 UTC", "January 31st, 2024 14:05",
		"Wed, 31 Jan 2024 14:05:00 GMT", "2024-01-31T19:35:00+05:30", "2024-01-31 09:05:00-0500", "2024-01-31 15:05:00+01",
		"2024-01-31 15:05:00 +0100 CET", "2024-01-31T15:05+01:00[Europe/Paris]", "Wed Jan 31 2024 15:05:00 GMT+0100 (Central European Time)",
		"2024-01-31t14:05:00,0z", "2024-02-01 00:05+10:00", "2024. 01. 31. 14:05",
	} {
		spellings(t, keycodec.Timestamp, Options{}, text, "2024-01-31T14:05:00.000Z")
	}
	spellings(t, keycodec.Timestamp, Options{},
		"2024-01-31 12:30 AM", "2024-01-31T00:30:00.000Z", "2024-01-31 12:30 PM", "2024-01-31T12:30:00.000Z", "2024-01-31 13:30 PM", "!syntax",
		"+10000-01-01T00:00:00.000Z", "+10000-01-01T00:00:00.000Z", "2024-01-31 00:00:00.0005", "!--round", "1706709900", "!--epoch",
		"2024-01-31 14:05 CST", "!--time-zone", "2024-01-31 24:00", "!syntax", "2024-01-31 23:59:60", "!syntax", "2024-01-31 14:05+01 BC", "!syntax")
	spellings(t, keycodec.Timestamp, Options{Round: true}, "2024-01-31 00:00:00.0005", "2024-01-31T00:00:00.001Z")
	spellings(t, keycodec.Instant, Options{}, "2024-01-31 00:00:00.1234567890", "2024-01-31T00:00:00.123456789Z", "2024-01-31 00:00:00.1234567891", "!--round")
	spellings(t, keycodec.Date, Options{},
		"2024. 1. 31.", "2024-01-31", "31.1.2024.", "2024-01-31", "2024-01-31.", "!syntax",
		"03.04.2024", "2024-04-03", "04/04/2024", "2024-04-04", "20240131", "2024-01-31", "2024-02-29 00:00:00", "2024-02-29", "-0044-03-15", "-0044-03-15",
		"03/04/2024", "!--date-order", "01.31.2024", "!--date-order", "31/01/24", "!--date-order", "31-Jan-24", "!--first-year",
		"2023-02-29", "!no such day", "2024-13-01", "!no such day", "0000-00-00", "!no such day", "2024-01-31 10:00", "!cut off", "45322", "!--epoch")
	spellings(t, keycodec.Date, Options{Conventions: MonthFirst, FirstYear: 1950}, "3/4/49", "2049-03-04", "3.4.50", "1950-03-04", "13/4/2024", "!no such day")
	spellings(t, keycodec.Date, Options{Conventions: YearFirst, FirstYear: 2000}, "24/01/31", "2024-01-31", "31/01/2024", "!year is last")
	spellings(t, keycodec.Time, Options{}, "9:05", "09:05:00.000000000", "9:05:07.25 pm", "21:05:07.250000000", "25:00", "!syntax", "09:05+01", "!syntax")
	spellings(t, keycodec.Timestamp, Options{Epoch: Seconds}, "1706709900", "2024-01-31T14:05:00.000Z", "-0.25", "1969-12-31T23:59:59.750Z", "1.0001", "!--round")
	spellings(t, keycodec.Instant, Options{Epoch: Nanoseconds}, "1706709900000000001", "2024-01-31T14:05:00.000000001Z")
	spellings(t, keycodec.Timestamp, Options{Epoch: Excel}, "45322", "2024-01-31T00:00:00.000Z", "45322,5868055556", "2024-01-31T14:05:00.000Z", "12", "!March 1900")

	paris, err := time.LoadLocation("Europe/Paris")
	if err != nil {
		t.Fatal(err)
	}
	spellings(t, keycodec.Timestamp, Options{Zone: paris},
		"2024-01-31 15:05", "2024-01-31T14:05:00.000Z", "2024-07-31 15:05", "2024-07-31T13:05:00.000Z", "2024-07-31 15:05Z", "2024-07-31T15:05:00.000Z",
		"2024-03-31 02:30", "!never", "2024-10-27 02:30", "!twice", "2024-10-27 02:30 CET", "2024-10-27T01:30:00.000Z", "2024-01-31 15:05 EST", "!never")
}

func TestOtherTypes(t *testing.T) {
	const id = "13814000-1dd2-11b2-8000-00000000000a"
	spellings(t, keycodec.Text, Options{}, " NA ", " NA ", "", "", "caf\xe9", "!--encoding")
	spellings(t, keycodec.ASCII, Options{}, "café", "!0x7f")
	spellings(t, keycodec.Boolean, Options{}, "TRUE", "true", "n", "false", "1", "true", "2", "!syntax")
	spellings(t, keycodec.Blob, Options{}, "0x", "0x", `\xCAFE`, "0xcafe", "cafe", "!0x", "0xf", "!pairs")
	spellings(t, keycodec.TimeUUID, Options{}, "{"+strings.ToUpper(id)+"}", id, strings.ReplaceAll(id, "-", ""), id, strings.Replace(id, "11b2", "41b2", 1), "!version 1")
	spellings(t, "set<text>", Options{}, `{'it''s', 'NA'}`, "{'NA', 'it''s'}", `["b", "\u0061",]`, "{'a', 'b'}", "[b, a]", "{'a', 'b'}", "[]", "null",
		"[null]", "!null", "a", "!brackets", "['a'", "!comma", "['a", "!never closed", "[a] b", "!follows")
	spellings(t, "list<text>", Options{}, `[1,{"a":[2]}]`, `['1', '{"a":[2]}']`)
	spellings(t, "list<double>", Options{Conventions: DecimalComma}, `[1.234, "NaN"]`, "[1.234, NaN]", `["NA"]`, "!null")
	spellings(t, "list<double>", Options{Conventions: DecimalComma}, `["1,234"]`, "[1.234]")
	spellings(t, "struct<price decimal>", Options{}, `{"price": "1,234"}`, "!--decimal-mark", `{"price": "1.234"}`, "(1.234)", `{price: '1,234.5'}`, "(1234.5)")
	spellings(t, "map<frozen<list<int>>, timestamp>", Options{}, `{"[1, 2]": "2024-01-31"}`, "{[1, 2]: '2024-01-31T00:00:00.000Z'}",
		`{[]: '2020-01-02 03:04:05.678+0000'}`, "{[]: '2020-01-02T03:04:05.678Z'}", `{[1]: '2024-01-31', [1]: '2024-01-30'}`, "!twice", "{[1]}", "!colon")
}

func TestAColumnKeepsItsHabits(t *testing.T) {
	p := NewParser(keycodec.Date, Options{})
	check(t, p, "01/31/2024", "2024-01-31")
	check(t, p, "03/04/2024", "2024-03-04")
	check(t, p, "31/01/2024", "!other way round")
	p = NewParser(keycodec.Double, Options{})
	if v, err := p.ParseLiteral([]byte("1.234")); err != nil || v.Float64() != 1.234 {
		t.Errorf("got %v, %v", v, err)
	}
	check(t, p, "12,5", "12.5")
	check(t, p, "1.234", "1234.0")
	check(t, p, "12.5", "!is a comma")
}

// The short way must agree with keycodec whichever byte of a timestamp is changed.
func TestISOTimestamps(t *testing.T) {
	p := NewParser(keycodec.Timestamp, Options{})
	for _, base := range []string{"2024-02-20T13:05:07.123Z", "1899-12-31T23:59:59Z", "2023-02-28T20:50:50Z"} {
		for i := range base {
			for _, c := range "01234569/:-.TZ\x00" {
				text := base[:i] + string(c) + base[i+1:]
				want, err := keycodec.Timestamp.Parse(text)
				if got, ok := p.isoTimestamp([]byte(text)); ok != (err == nil) || ok && got.Word() != want.Word() {
					t.Errorf("%q: got %v, %v; want %v, %v", text, got, ok, want, err)
				}
			}
		}
	}
}

func TestGuess(t *testing.T) {
	for column, want := range map[string]keycodec.Type{
		"1|-2|NA|": "bigint", "1|99999999999999999999": "varint", "1|2.5|1e3|NaN|inf": "double", "1.234|12,000": "double", "1,5|(2,25)": "text",
		"0.1|3.14159265358979323846": "decimal", "9007199254740993|0.5": "decimal", "1,234,567": "bigint", "0|1": "bigint", "20240131": "bigint",
		"10001|02134": "text", "+4930123456": "text", "555 123 456": "text", "192.168.100.200": "text", "1.2.10": "text", "12-34-56": "text",
		"true|FALSE": "boolean", "yes|no": "text", "NA|": "text", "1|x": "text", "12:30": "text", "12:30:00": "time", "0xcafe": "blob",
		"2024-01-31|03/04/2024": "date", "1/31/24": "date", "2024-01-31|2024-01-31 00:00": "timestamp", "2024-01-31T00:00:00.000001Z": "instant",
		"1.5|2,5": "text", "2,5|1.5": "text", "03/04/2024 - 05/04/2024": "text", "1.2.34-beta": "text", "45/67/89 10:00": "text",
		"03/04/2024 10:00:00.123456": "instant", "2024-01-31 10:00:00.123456 CST": "instant", "99/12/31": "date",
		"13814000-1dd2-11b2-8000-00000000000a": "uuid", "138140001dd211b2800000000000000a": "text",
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

// FuzzParse checks that a value is valid and reads back, and that it is keycodec's
// wherever that reads the text too.
func FuzzParse(f *testing.F) {
	types := []keycodec.Type{
		"tinyint", "bigint", "uint64", "varint", "decimal", "float", "double", "timestamp", "instant", "date", "time", "boolean",
		"blob", "timeuuid", "inet", "ascii", "list<text>", "map<frozen<set<double>>, timestamp>",
		"duration", "vector<float, 2>", `struct<a text, "B" frozen<tuple<duration, frozen<list<int>>>>>`,
	}
	for _, seed := range []string{"-12.5e1", "1,234.5", "0.1", "-0", "2024-01-31T14:05:00.25+01:00", "31 Jan 2024 2:05 PM", "1/2/24", "0xff", "::1", `['a', "b"]`, "{{1.5}: '2024-01-31'}",
		"-1h2.5s", "[1, 0.5]", `{a: 'x', "B": (1d, [2])}`, `{"b": [null, []]}`} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(7))
	}
	f.Fuzz(func(t *testing.T, text string, n uint8) {
		o := Options{Conventions: DecimalPoint | [...]Convention{0, DayFirst, MonthFirst, YearFirst}[n%4], Epoch: [...]Epoch{"", Seconds, Excel}[n%3], FirstYear: int(n%2) * 1950}
		NewGuesser(o).Add([]byte(text))
		for _, typ := range types {
			v, err := NewParser(typ, o).Parse([]byte(text))
			if err != nil || v.IsNull() {
				continue
			}
			if want, err := typ.Parse(text); err == nil && want.String() != v.String() {
				t.Fatalf("%s %q: got %v, and keycodec %v", typ, text, v, want)
			}
			if again, err := NewParser(typ, o).Parse([]byte(v.String())); err != nil || v.Check() != nil || again.String() != v.String() {
				t.Fatalf("%s %q gives %v, and that %v, %v", typ, text, v, again, err)
			}
		}
	})
}
