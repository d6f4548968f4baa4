package main

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // for --time-zone where the system has no zones

	"github.com/spf13/cobra"

	"github.com/ringstone/ringstone/cmd/internal/cli"
	"github.com/ringstone/ringstone/internal/tool/transfer"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// importFlags holds the flags of import. Those that need no checking go straight into given.
type importFlags struct {
	opener
	given                  transfer.Options
	key, skipBad           string
	delimiter, zone        string
	renames                []string
	dateOrder, decimalMark parse.Convention
}

func (f *importFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	file := &f.given.File
	values := &f.given.Values
	flags.SortFlags = false
	flags.StringVar(&f.key, "key", "", "create the table from the files, with a primary `KEY` such as '(a, b), c DESC'")
	flags.StringVar(&f.skipBad, "skip-bad", "", "set bad rows aside in `FILE`, and go on")
	cli.ChoiceFlag(cmd, &file.Format, "format", formatsByName(), "the files' `FORMAT`")
	flags.StringVar(&file.Encoding, "encoding", "", "the files' encoding, by a `NAME` such as windows-1252 or shift_jis (default utf-8)")
	flags.StringVar(&f.delimiter, "delimiter", "", "the `CHARACTER` between fields, or tab")
	cli.ChoiceFlag(cmd, &file.Quoting, "quoting", map[string]record.Quoting{"csv": record.QuotingCSV, "none": record.QuotingNone},
		"the `STYLE` of quotes around fields")
	cli.ChoiceFlag(cmd, &file.Escapes, "escapes", map[string]record.Escapes{
		"none": record.NotEscaped, "once": record.EscapedOnce, "twice": record.EscapedTwice,
	}, "how many `TIMES` text was escaped with backslashes")
	flags.IntVar(&file.HeaderLine, "header-line", 0, "the `NUMBER` of the header's line, from 1")
	flags.StringSliceVar(&file.Columns, "columns", nil, "the `NAMES` of the fields in files that have no header, with - for one to leave out")
	flags.StringArrayVar(&f.given.Ignore, "ignore", nil, "leave out the field with this `NAME`; may be repeated")
	flags.StringArrayVar(&f.renames, "rename", nil, "load a field into another column, given as `FIELD=COLUMN`; may be repeated")
	flags.StringVar(&file.Null, "null", "", "the unquoted `TEXT` that means null in any column, in place of an empty field")
	flags.BoolVar(&file.Trim, "trim", false, "drop the spaces around unquoted text")
	flags.BoolVar(&f.given.RawText, "raw-text", false, "keep the apostrophe of text such as '=1+2")
	cli.ChoiceFlag(cmd, &f.decimalMark, "decimal-mark", map[string]parse.Convention{
		"point": parse.DecimalPoint, "comma": parse.DecimalComma,
	}, "the `MARK` before a fraction")
	cli.ChoiceFlag(cmd, &f.dateOrder, "date-order", map[string]parse.Convention{
		"dmy": parse.DayFirst, "mdy": parse.MonthFirst, "ymd": parse.YearFirst,
	}, "the `ORDER` in a date such as 03/04/2024")
	flags.IntVar(&values.FirstYear, "first-year", 0, "the first `YEAR` of the hundred that two digits can mean")
	flags.StringVar(&f.zone, "time-zone", "", "the `ZONE` of times that have none, such as Europe/Paris or +05:30 (default UTC)")
	cli.ChoiceFlag(cmd, &values.Epoch, "epoch", map[string]parse.Epoch{
		"s": parse.Seconds, "ms": parse.Milliseconds, "us": parse.Microseconds, "ns": parse.Nanoseconds, "excel": parse.Excel,
	}, "the `UNIT` of a time that is a number")
	flags.BoolVar(&values.Round, "round", false, "round a float, double or time that has more digits than its column holds")
	f.addMemoryFlag(cmd)
}

// options checks the flags, and returns what they say about reading the files.
func (f *importFlags) options() (o transfer.Options, err error) {
	o = f.given
	o.Values.Conventions = f.dateOrder | f.decimalMark
	switch d := f.delimiter; {
	case d == "tab" || d == `\t`:
		o.File.Delimiter = '\t'
	case len(d) == 1 && d[0] < 0x80 && !strings.Contains("\"\\\r\n", d):
		o.File.Delimiter = d[0]
	case d != "":
		return o, fmt.Errorf("--delimiter is %q, and must be tab or one ASCII character that is no quote, backslash or line end", d)
	}
	o.Rename = map[string]string{}
	for _, rename := range f.renames {
		at := strings.LastIndexByte(rename, '=')
		if at < 0 || at == len(rename)-1 {
			return o, fmt.Errorf("--rename is %q, and must be FIELD=COLUMN", rename)
		}
		o.Rename[rename[:at]] = rename[at+1:]
	}
	if year := o.Values.FirstYear; year != 0 && (year < 1000 || year > 9900) {
		return o, fmt.Errorf("--first-year is %d, and must be from 1000 to 9900", year)
	}
	if err := checkLayout(o.File); err != nil {
		return o, err
	}
	if t, err := time.Parse("-07:00", f.zone); err == nil {
		_, offset := t.Zone()
		o.Values.Zone = time.FixedZone(f.zone, offset)
	} else if f.zone != "" {
		if o.Values.Zone, err = time.LoadLocation(f.zone); err != nil {
			return o, fmt.Errorf("--time-zone is %q, and must be a zone such as Europe/Paris, UTC, Local or +05:30", f.zone)
		}
	}
	return o, record.CheckEncoding(o.File.Encoding)
}

// checkLayout refuses the flags about a file's layout that mean nothing for its format.
func checkLayout(file record.Options) error {
	switch {
	case file.Format.IsJSON() && (file.Columns != nil || file.Delimiter != 0 || file.Null != ""):
		return fmt.Errorf("--format %s takes no --columns, --delimiter or --null", file.Format)
	case file.HeaderLine < 0:
		return fmt.Errorf("--header-line is %d, and must be 1 or more", file.HeaderLine)
	case file.Format.IsJSON() && (file.HeaderLine != 0 || file.Quoting != "" || file.Escapes != ""):
		return fmt.Errorf("--format %s takes no --header-line, --quoting or --escapes", file.Format)
	case file.Format == record.CQLSH && file.Escapes == record.NotEscaped:
		return errors.New("--format cqlsh takes --escapes once or twice")
	case file.Format != record.CQLSH && file.Escapes == record.EscapedTwice:
		return errors.New("--escapes twice is for --format cqlsh")
	}
	return nil
}

func formatsByName() map[string]record.Format {
	formats := map[string]record.Format{}
	for _, f := range record.Formats {
		formats[string(f)] = f
	}
	return formats
}
