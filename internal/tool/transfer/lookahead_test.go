package transfer

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

func TestOneColumnNeverSettlesAnother(t *testing.T) {
	for _, c := range []struct{ columnType, file, flag string }{
		{"double", "k,a,b\n1,2.125,\"1,2\"\n", "--decimal-mark"},
		{"double", "k,a,b\n1,\"1,250\",\"1,2\"\n", "--decimal-mark"},
		{"double", "k,a,b\n1,\"1,250\",1.5\n", "--decimal-mark"},
		{"double", "k;a;b\n1;1.250;1.5\n", "--decimal-mark"},
		{"date", "k,a,b\n1,03/04/2024,13/04/2024\n", "--date-order"},
	} {
		db := newTable(t, "k int partition", "a "+c.columnType, "b "+c.columnType)
		_, err := load(t, db, Options{}, c.file)
		wantError(t, err, c.flag)
		wantRows(t, db)
	}
}

func TestAFarCommaSettlesItsColumnWhateverTheOthersShow(t *testing.T) {
	db := newTable(t, "k int partition", "a double", "b double")
	_, err := load(t, db, Options{}, "k\ta\tb\n"+strings.Repeat("1\t1.234\t0.5\n", 2000)+"2\t0,5\t0.5\n")
	must(t, err)
	wantRows(t, db, "1|1234.0|0.5", "2|0.5|0.5")
}

func TestOneMessageGivesEveryFlag(t *testing.T) {
	for rows, want := range map[string]string{
		"1,03/04/24,,\n2,,\"1,250\",\n":                     "--date-order --decimal-mark --first-year",
		"1,,\"1,250\",\n2,31-Jan-24,,1706709900\n":          "--decimal-mark --epoch --first-year",
		"1,,,03/04/24 10:00 CST\n":                          "--date-order --first-year --time-zone",
		"1,,9007199254740993,\n2,03/04/2024,,\n":            "--date-order --round",
		"1,03/04/2024,2.125,\n":                             "--date-order",
		"1,03/04/2024,\"1,250\",45322\n2,13/04/2024,0.5,\n": "--epoch",
	} {
		db := newTable(t, "k int partition", "day date", "amount double", "at timestamp")
		_, err := load(t, db, Options{}, "k,day,amount,at\n"+rows)
		if err == nil {
			t.Fatalf("%q is not refused", rows)
		}
		flags := regexp.MustCompile(`--[a-z-]+`).FindAllString(err.Error(), -1)
		slices.Sort(flags)
		if got := strings.Join(slices.Compact(flags), " "); got != want {
			t.Errorf("%q: got %v\nwant the flags %s", rows, err, want)
		}
	}
}

func TestCQLSHDoesNotPadYears(t *testing.T) {
	const file = "1,1-01-01 00:00:00.000+0000,['999-12-31 23:59:59.999+0000']\n2,24-01-31 00:00:00.000000+0000,\n"
	db := newTable(t, "k int partition", "a timestamp", "b list<timestamp>")
	_, err := load(t, db, Options{File: record.Options{Format: record.CQLSH}}, file)
	must(t, err)
	wantRows(t, db, "1|0001-01-01T00:00:00.000Z|['0999-12-31T23:59:59.999Z']", "2|0024-01-31T00:00:00.000Z|null")
	_, err = load(t, db, Options{}, "k,a\n2,24-01-31 00:00:00.000+0000\n")
	wantError(t, err, "--first-year")
}

func TestOneMessageGivesEscapesToo(t *testing.T) {
	for _, file := range []string{
		"id\ta\tb\n1\t03/04/24\t\\N\n2\t03/05/24\tx\n",
		"id\tb\ta\n1\t\\N\t03/04/24\n2\tx\t03/05/24\n",
	} {
		db := newTable(t, "id int partition", "a date", "b text")
		_, err := load(t, db, Options{}, file)
		for _, flag := range []string{"--date-order", "--first-year", "--escapes"} {
			wantError(t, err, flag)
		}
	}
}
