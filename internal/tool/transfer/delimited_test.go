package transfer

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// reading is a file for the table (k text, v text), and what one import of it gives.
type reading struct {
	file    string
	options record.Options
	rows    []string
	refusal string
}

func checkReadings(t *testing.T, readings map[string]reading) {
	for name, c := range readings {
		t.Run(name, func(t *testing.T) {
			db := newTable(t, "k text partition", "v text")
			_, err := load(t, db, Options{File: c.options}, c.file)
			if c.refusal != "" {
				wantError(t, err, c.refusal)
			} else {
				must(t, err)
			}
			wantRows(t, db, c.rows...)
		})
	}
}

func TestLayersOfCQLSH(t *testing.T) {
	const path = `a,"C:\\new"` + "\r\n"
	cqlsh := record.Options{Format: record.CQLSH}
	once := record.Options{Format: record.CQLSH, Escapes: record.EscapedOnce}
	twice := record.Options{Format: record.CQLSH, Escapes: record.EscapedTwice}
	checkReadings(t, map[string]reading{
		"one, by a line break": {file: path + `b,"x\ny\xa0\""`, options: cqlsh, rows: []string{`"a"|"C:\\new"`, `"b"|"x\ny\u00a0\""`}},
		"one, by another path": {file: path + `b,"C:\\Users"`, options: cqlsh, rows: []string{`"a"|"C:\\new"`, `"b"|"C:\\Users"`}},
		"two, by no quotes":    {file: `a,"x,\\ny"` + "\n" + `b,C:\\\\new`, options: cqlsh, rows: []string{`"a"|"x,\ny"`, `"b"|"C:\\new"`}},
		"no sign":              {file: path, options: cqlsh, refusal: "--escapes once"},
		"signs of both":        {file: path + `b,"x\ny"` + "\n" + `c,x\\ny`, options: cqlsh, refusal: "--escapes once"},
		"told once":            {file: path, options: once, rows: []string{`"a"|"C:\\new"`}},
		"told twice":           {file: path, options: twice, rows: []string{`"a"|"C:\new"`}},
		"told wrongly":         {file: `a,"x\ny"`, options: twice, refusal: "it has one layer"},
		"no escape at all":     {file: `a,C:\Users`, options: cqlsh, refusal: "no known escape"},
		"a marker is no sign": {file: `a,\\N` + "\n" + `b,x\\ny` + "\n" + `c,"\N"`, options: record.Options{Format: record.CQLSH, Null: `\N`},
			rows: []string{`"a"|null`, `"b"|"x\ny"`, `"c"|null`}},
	})
}

func TestTextDumps(t *testing.T) {
	const postgres = "k\tv\na\tx\\ny\\\\z\nb\t\\N\nc\t\"q\"\nd\t\ne\t\\\\N\n\\.\n"
	const mysql = "k\tv\na\tx\\\ny\\\tz\\0\n"
	once := record.Options{Escapes: record.EscapedOnce}
	checkReadings(t, map[string]reading{
		"PostgreSQL":         {file: postgres, refusal: `line 2: column "v": value "x\\ny\\\\z": its backslash may be an escape`},
		"PostgreSQL, told":   {file: postgres, options: once, rows: []string{`"a"|"x\ny\\z"`, `"b"|null`, `"c"|"\"q\""`, `"d"|""`, `"e"|"\\N"`}},
		"MySQL":              {file: mysql, refusal: "--escapes once"},
		"MySQL, a tab":       {file: "k\tv\na\tx\\\ty\n", refusal: "--escapes once"},
		"MySQL, told":        {file: mysql, options: once, rows: []string{`"a"|"x\ny\tz\x00"`}},
		"MySQL with commas":  {file: "k,v\n\"a\",\"x\\\"y\"\n\"b\",\\N\n", options: once, rows: []string{`"a"|"x\"y"`, `"b"|null`}},
		"only a null":        {file: "k\tv\na\t\\N\n", refusal: "--escapes once"},
		"bars":               {file: "k|v\na|x\\ny\nb|\\N\n", refusal: "--escapes once"},
		"told it is none":    {file: "k\tv\na\tC:\\new\n", options: record.Options{Escapes: record.NotEscaped}, rows: []string{`"a"|"C:\\new"`}},
		"shown to be none":   {file: "k\tv\na\tC:\\new\nb\tC:\\Users\n", rows: []string{`"a"|"C:\\new"`, `"b"|"C:\\Users"`}},
		"CSV has none":       {file: "k,v\na,C:\\new\n", rows: []string{`"a"|"C:\\new"`}},
		"an escaped quote":   {file: "k\tv\na\t\\N\nb\tit\\'s\nc\tx\\ny\n", refusal: "--escapes once"},
		"no null beside it":  {file: "k\tv\na\tx\\ny\nb\tit\\'s\n", refusal: "line 2: "},
		"that quote, told":   {file: "k\tv\na\tit\\'s\n", options: once, rows: []string{`"a"|"it's"`}},
		"a null in CSV":      {file: "k,v\na,\\N\n", refusal: `--null '\N'`},
		"a null by a path":   {file: "k\tv\na\t\\N\nb\tC:\\Users\n", refusal: `--null '\N'`},
		"told it is null":    {file: "k,v\na,\\N\n", options: record.Options{Null: `\N`}, rows: []string{`"a"|null`}},
		"told another is":    {file: "k\tv\na\t\\N\n", options: record.Options{Null: "NULL"}, rows: []string{`"a"|"\\N"`}},
		"told it is text":    {file: "k,v\na,\\N\n", options: record.Options{Escapes: record.NotEscaped}, rows: []string{`"a"|"\\N"`}},
		"quoted, it is text": {file: "k,v\na,\"\\N\"\n", rows: []string{`"a"|"\\N"`}},
		"octal, or a NUL":    {file: "k\tv\na\tx\\001y\n", options: once, refusal: "octal"},
		"octal":              {file: "k\tv\na\tx\\101y\n", options: once, refusal: "no known escape"},
		"hex":                {file: "k\tv\na\tx\\x41y\n", options: once, refusal: "no known escape"},
		"not octal":          {file: "k\tv\na\t\\\\001\\08\n", options: once, rows: []string{`"a"|"\\001\x008"`}},
	})
}

func TestBackslashesRoundTrip(t *testing.T) {
	columns := []string{"k text partition", "v text"}
	db := newTable(t, columns...)
	_, err := load(t, db, Options{}, `{"k":"\\N","v":"\\N"} {"k":"a","v":"it\\'s"} {"k":"b","v":"x\\ny"}`)
	must(t, err)
	must(t, roundTrip(t, db, columns, Export{Format: record.CSV}))
	must(t, roundTrip(t, db, columns, Export{Format: record.TSV}))
}

func TestStrayQuotesSwallowNoRows(t *testing.T) {
	columns := []string{"id int partition", "t text", "n int"}
	for _, file := range []string{
		"id\tt\tn\n1\t\"Giant\n2\tLow\t4\n3\t12\"\t5\n",
		"id;t;n\n1;\"Giant;3\n2;Low;4\n3;12\";5\n",
		"id;t;n\r\n1;\"Giant\r\n2;Low;4\r\n3;12\";5\r\n",
		"id; t; n\n1; \"Giant; 3\n3; 12\"; 5\n",
	} {
		_, err := load(t, newTable(t, columns...), Options{}, file)
		wantError(t, err, "its quotes join lines that look like rows")
	}
	for _, delimiter := range []string{"\t", ";", "|"} {
		db := newTable(t, columns...)
		file := strings.ReplaceAll("id,t,n\r\n1,\"a\n\nb; c; d\ne\",3\r\n", ",", delimiter)
		_, err := load(t, db, Options{}, file)
		must(t, err)
		wantRows(t, db, `1|"a\n\nb; c; d\ne"|3`)
	}
	checkReadings(t, map[string]reading{
		"prose":        {file: "k;v\na;\"x\ny; z\"\n", rows: []string{`"a"|"x\ny; z"`}},
		"mixed quotes": {file: "k;v\na;\"Heroes\"\nb;12\" single\n", rows: []string{`"a"|"Heroes"`, `"b"|"12\" single"`}},
	})
}

func TestQuotesBetweenTabs(t *testing.T) {
	const stray = "k\tv\na\t\"Giant\nb\tPipe 12\"\n"
	checkReadings(t, map[string]reading{
		"stray":           {file: stray, refusal: "its quotes join lines that look like rows"},
		"stray, in bars":  {file: strings.ReplaceAll(stray, "\t", "|"), refusal: "--quoting none"},
		"told none":       {file: stray, options: record.Options{Quoting: record.QuotingNone}, rows: []string{`"a"|"\"Giant"`, `"b"|"Pipe 12\""`}},
		"told csv":        {file: stray, options: record.Options{Quoting: record.QuotingCSV}, rows: []string{`"a"|"Giant\nb\tPipe 12"`}},
		"a spreadsheet's": {file: "k\tv\na\t\"x\ny\"\n", rows: []string{`"a"|"x\ny"`}},
		"a title":         {file: "k\tv\na\t\"Heroes\"\nb\t12\" single\n", refusal: "its quotes may be text"},
		"R's escapes":     {file: "\"k\"\t\"v\"\n\"a\"\t\"x\\\"y\"\n", refusal: "text follows a closing quote"},
	})
}

func TestRowsAreNotTakenForHeaders(t *testing.T) {
	columns := record.Options{Columns: []string{"k", "v"}}
	checkReadings(t, map[string]reading{
		"second":         {file: "a,b\nv,k\nc,d\n", refusal: "line 2: it looks like a header, but line 1 above it looks like a row"},
		"second, told":   {file: "a,b\nv,k\nc,d\n", options: record.Options{HeaderLine: 2}, rows: []string{`"d"|"c"`}},
		"first":          {file: "v,k\nc,d\n", options: columns, rows: []string{`"c"|"d"`, `"v"|"k"`}},
		"after a gap":    {file: "Report,2024\n\nv,k\nc,d\n", rows: []string{`"d"|"c"`}},
		"later":          {file: "k,v\nv,k\nc,d\n", refusal: "line 2: it has the header's names in another order"},
		"later, told":    {file: "k,v\nv,k\nc,d\n", options: record.Options{HeaderLine: 1}, rows: []string{`"c"|"d"`, `"v"|"k"`}},
		"beyond the end": {file: "k,v\n", options: record.Options{HeaderLine: 3}, refusal: "--header-line"},
	})
}

func TestEncodingsAreNotGuessed(t *testing.T) {
	const text = "k,v\na,\uFFFD😀ň\uFFFD\n"
	rows := []string{"\"a\"|\"\uFFFD😀ň\uFFFD\""}
	marked := encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), text)
	unmarked := encoded(t, unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), text)
	czech := encoded(t, charmap.Windows1250, "k,v\na,Plzeň\n")
	checkReadings(t, map[string]reading{
		"UTF-8":                 {file: text, rows: rows},
		"a mark overrides":      {file: "\uFEFF" + text, options: record.Options{Encoding: "windows-1252"}, rows: rows},
		"UTF-16":                {file: marked, rows: rows},
		"UTF-16, half a pair":   {file: marked + "b\x00,\x00\x00\xd8\n\x00", rows: rows, refusal: "--encoding"},
		"UTF-16, cut short":     {file: marked + "b\x00,\x00x", rows: rows, refusal: "line 3: "},
		"UTF-16, unmarked":      {file: unmarked, refusal: "--encoding utf-16le"},
		"UTF-16, told":          {file: unmarked, options: record.Options{Encoding: "utf-16be"}, rows: rows},
		"GB18030":               {file: encoded(t, simplifiedchinese.GB18030, text), options: record.Options{Encoding: "gb18030"}, rows: rows},
		"Windows-1250":          {file: czech, refusal: "--encoding"},
		"Windows-1250, told":    {file: czech, options: record.Options{Encoding: "windows-1250"}, rows: []string{`"a"|"Plzeň"`}},
		"not in the named one":  {file: "k,v\na,\x81\n", options: record.Options{Encoding: "shift_jis"}, refusal: "--encoding"},
		"no advice to repeat":   {file: "k,v\na,\x81\n", options: record.Options{Encoding: "windows-1252"}, refusal: "--encoding windows-1252 does not fit"},
		"macroman":              {file: "k,v\na,\x8e\n", options: record.Options{Encoding: "MacRoman"}, rows: []string{`"a"|"é"`}},
		"mac-roman":             {file: "k,v\na,\x8e\n", options: record.Options{Encoding: "mac-roman"}, rows: []string{`"a"|"é"`}},
		"an unknown name":       {file: "k,v\n", options: record.Options{Encoding: "apple"}, refusal: "macintosh"},
		"in the header":         {file: "k,v\xe9\na,b\n", refusal: "line 1: it has bytes that are not characters"},
		"in a header with none": {file: "cl\xe9\na\n", refusal: "--encoding"},
	})
}

func TestRowsAfterUndecodableOnesAreRead(t *testing.T) {
	db := newTable(t, "k text partition", "v text")
	im := Import{Memory: testMemory, Skip: func(*RowError) error { return nil }}
	_, err := im.Run(t.Context(), db, "t", files("k,v\na,S\xe8te \xe9t\xe9\nb,Zürich\n"))
	must(t, err)
	wantRows(t, db, `"b"|"Zürich"`)
}

func TestUnnamedAndRepeatedColumns(t *testing.T) {
	const unnamed = `f: field 1 has no name, and is the column "column_1"`
	for _, c := range []struct{ file, key, columns, row, note string }{
		{",k,v\n0,a,b\n", "k", "k column_1 v", `"a"|"0"|"b"`, unnamed},
		{",k,v\n0,a,b\n", "column_1", "column_1 k v", `"0"|"a"|"b"`, unnamed},
		{"k,v,,\na,b,c,\n", "k", "k v column_3", `"a"|"b"|"c"`, `f: field 3 has no name, and is the column "column_3"`},
		{"\"k\"\t\"v\"\n\"1\"\t\"a\"\t2\n", "k", "k column_1 v", `"a"|"1"|"2"`, unnamed},
		{"k,v,v,v_2\na,b,c,d\n", "k", "k v v_3 v_2", `"a"|"b"|"c"|"d"`, `f: field 3 repeats the name "v", and is the column "v_3"`},
	} {
		inferred, err := Infer(t.Context(), []engine.Column{{Name: c.key, Role: engine.PartitionKey}}, files(c.file), Options{})
		must(t, err)
		names := namesOf(inferred)
		if strings.Join(names, " ") != c.columns {
			t.Fatalf("%q: got the columns %q, want %s", c.file, names, c.columns)
		}
		columns := []string{c.key + " text partition"}
		for _, name := range names[1:] {
			columns = append(columns, name+" text")
		}
		db := newTable(t, columns...)
		summary, err := load(t, db, Options{}, c.file)
		must(t, err)
		wantRows(t, db, c.row)
		if !slices.Equal(summary.Notes, []string{c.note}) {
			t.Errorf("%q: got the notes %q", c.file, summary.Notes)
		}
	}
	checkReadings(t, map[string]reading{
		"no column for it":   {file: "k,v,v\na,b,c\n", refusal: `the header repeats "v", so field 3 is "v_2"`},
		"unquoted row names": {file: "k\tv\n1\ta\tb\n", refusal: "--columns"},
		"those, told":        {file: "k\tv\n1\ta\tb\n", options: record.Options{Columns: []string{"-", "k", "v"}}, rows: []string{`"a"|"b"`}},
	})
}
