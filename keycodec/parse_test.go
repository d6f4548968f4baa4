package keycodec

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestParseGivesCanonicalText(t *testing.T) {
	for k, cases := range map[Kind]map[string]string{
		KindBlob:      {"0X00Ff": "0x00ff", "0x": "0x"},
		KindBoolean:   {"TRUE": "true", "False": "false"},
		KindInt:       {"+7": "7", "-012": "-12"},
		KindUint64:    {"+18446744073709551615": "18446744073709551615"},
		KindVarint:    {"-0": "0", "+0018446744073709551616": "18446744073709551616"},
		KindDecimal:   {"1.50": "1.50", "1e3": "1E+3", ".5": "0.5", "5.": "5", "-10e-131": "-1.0E-130", "0.00": "0.00"},
		KindFloat:     {"1": "1.0", "0.1": "0.1", "1e7": "1.0E7", "-0": "-0.0"},
		KindDouble:    {"15e-8": "1.5E-7", "0.001": "0.001", "+Infinity": "Infinity", "NaN": "NaN"},
		KindTimestamp: {"2013-12-30 18:00:00-05:00": "2013-12-30T23:00:00.000Z", "1969-12-31T23:59:59.9Z": "1969-12-31T23:59:59.900Z"},
		KindInstant:   {"2000-01-01T00:00:00.000+00:10": "1999-12-31T23:50:00Z"},
		KindDate:      {"-0044-03-15": "-0044-03-15", "+10000-01-01": "+10000-01-01", "+2000-02-29": "2000-02-29"},
		KindTime:      {"23:00:00.5": "23:00:00.500000000"},
		KindUUID:      {"13814000-1DD2-11B2-8000-000000000000": "13814000-1dd2-11b2-8000-000000000000"},
		KindInet:      {"2001:DB8:0::1": "2001:db8::1", "::ffff:1.2.3.4": "::ffff:1.2.3.4"},
	} {
		for text, want := range cases {
			if v, err := typeOf(k).Parse(text); err != nil || v.String() != want {
				t.Errorf("Parse(%v, %q) = %v, %v; want %s", k, text, v, err, want)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for k, texts := range map[Kind][]string{
		KindNull:      {"", "null"},
		kindCount:     {"1"},
		KindASCII:     {"é"},
		KindText:      {"\xff"},
		KindBlob:      {"", "00", "0x0", "0xzz"},
		KindBoolean:   {"", "1", "tRUE"},
		KindTinyint:   {"128", "-129"},
		KindBigint:    {"", " 1", "1.0", "0x1", "1_0", "9223372036854775808"},
		KindUint64:    {"-1", "++1", "18446744073709551616"},
		KindVarint:    {"", "-", "1.", "1e3", strings.Repeat("9", maxDigits+1)},
		KindDecimal:   {".", "1e", "1e+", "NaN", "1.2.3", "1E-2147483648", "1E+2147483649"},
		KindFloat:     {"1e39", "inf", "nan", "0x1p2", "1_0"},
		KindTimestamp: {"2013-12-30", "2013-12-30T23:00:00", "2013-12-30T23:00:00.0001Z", "+292278995-01-01T00:00:00Z"},
		KindInstant:   {"2013-12-30T23:00:60Z", "-292277024626-01-27T08:29:51Z", "+292277024627-12-06T15:30:08Z"},
		KindDate:      {"1900-02-29", "2013-00-01", "2013-1-01", "10000-01-01", "+5881581-01-01", "-5877642-01-01"},
		KindTime:      {"24:00:00", "12:00", "12:00:00.", "12:00:00.0000000001"},
		KindUUID:      {"138140001dd211b28000000000000000", "1381400g-1dd2-11b2-8000-000000000000"},
		KindTimeUUID:  {"13814000-1dd2-41b2-8000-000000000000"},
		KindInet:      {"", "1.2.3", "fe80::1%eth0"},
	} {
		for _, text := range texts {
			if v, err := typeOf(k).Parse(text); !errors.Is(err, ErrBadValue) || !v.IsNull() {
				t.Errorf("Parse(%v, %.40q) = %.40q, %v; want ErrBadValue", k, text, v, err)
			}
		}
	}
}

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	check(t, func(t *rapid.T) {
		sec := rapid.Int64Range(-62167219200, 253402300799).Draw(t, "seconds") // the years 0 to 9999
		when := time.Unix(sec, rapid.Int64Range(0, 1e9-1).Draw(t, "nanoseconds")).UTC()
		if got, want := must(Instant.ValueOf(when)).String(), when.Format(time.RFC3339Nano); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
