package transfer

import (
	"bytes"
	"compress/gzip"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

var savedColumns = []string{"device_id text partition", "day date clustering", "temp double", "note text"}

const (
	savedCSV   = "device_id,day,temp,note\nd1,2024-04-03,1234,café €\nd2,2024-01-31,-0.25,NA\nd3,2024-01-31,,\n"
	savedJSONL = `{"device_id":"d1","day":"2024-04-03","temp":1234,"note":"café €"}
{"note":"NA","device_id":"d2","day":"2024-01-31","temp":-0.25}
{"device_id":"d3","day":"2024-01-31","temp":null}
`
)

var savedRows = []string{`"d1"|2024-04-03|1234.0|"café €"`, `"d2"|2024-01-31|-0.25|"NA"`, `"d3"|2024-01-31|null|null`}

func encoded(t testing.TB, e encoding.Encoding, text string) string {
	text, err := e.NewEncoder().String(text)
	must(t, err)
	return text
}

func compressed(t testing.TB, codec, text string) string {
	var file bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&file)
	if codec == "zstd" {
		var err error
		w, err = zstd.NewWriter(&file)
		must(t, err)
	}
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return file.String()
}

// savedFiles are the same rows, as people and programs save them.
func savedFiles(t testing.TB) map[string]string {
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(savedCSV) }
	array := "[" + strings.ReplaceAll(savedJSONL, "}\n", "},\n") + "]"
	return map[string]string{
		"clean":                savedCSV,
		"byte-order mark":      "\uFEFF" + savedCSV,
		"UTF-16":               encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), replace(",", "\t", "\n", "\r\n")),
		"CR":                   replace("\n", "\r"),
		"no last line end":     strings.TrimSpace(savedCSV),
		"Ctrl-Z":               savedCSV + "\x1a",
		"Markdown":             "```csv\n" + savedCSV + "```\n",
		"bars":                 replace(",", "|"),
		"German":               "sep=;\n" + replace(",", ";", "1234", "1.234", "-0.25", "-0,25", "2024-04-03", "03.04.2024", "2024-01-31", "31.01.2024"),
		"British":              replace("2024-04-03", "03/04/2024", "2024-01-31", "31/01/2024", "1234", `"1,234"`),
		"American":             replace("2024-04-03", "4/3/2024", "2024-01-31", "1/31/2024", "-0.25", "(0.25)", "1234", "1.234e3"),
		"other header":         replace("device_id,day,temp", "Device ID , DAY,temp "),
		"other order":          "note,temp,day,deviceId\ncafé €,1234,2024/04/03,d1\nNA,-.25,2024/01/31,d2\n,NULL,2024/01/31,d3\n",
		"title":                "\"Readings\" of 2024, all\nday,Monday\n\n" + savedCSV,
		"empty rows":           replace("\nd2", "\n\n  \n,,,\nd2") + ",,,\n\n",
		"padded":               replace("café €", `"café €"`, ",", ", "),
		"trailing delimiters":  replace("\n", ",\n"),
		"all quoted":           `"` + strings.TrimSuffix(replace(",", `","`, "\n", "\"\n\""), `"`),
		"joined":               replace("\nd2", "\n\uFEFFdevice_id,day,temp,note\nd2"),
		"gzip":                 compressed(t, "gzip", savedCSV[:30]) + compressed(t, "gzip", savedCSV[30:]),
		"JSON lines":           savedJSONL,
		"JSON lines, zstd":     compressed(t, "zstd", "\uFEFF"+savedJSONL),
		"JSON array":           array,
		"JSON array, indented": "// readings\r\n" + strings.NewReplacer("{", "\r\n {\r\n  ", `,"`, ",\r\n  \"", "1234", `"1234"`).Replace(array),
		"DynamoDB": `{"Item":{"device_id":{"S":"d1"},"day":{"S":"2024-04-03"},"temp":{"N":"1234"},"note":{"S":"caf\u00e9 €"}}}
{"Item":{"device_id":{"S":"d2"},"day":{"S":"2024-01-31"},"temp":{"N":"-.25"},"note":{"S":"NA"}}}
{"Item":{"device_id":{"S":"d3"},"day":{"S":"2024-01-31"},"temp":{"NULL":true}}}`,
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, file := range savedFiles(t) {
		t.Run(name, func(t *testing.T) {
			db := newTable(t, savedColumns...)
			s, err := Import{Memory: testMemory}.Run(t.Context(), db, "t", func(use func(Input) error) error {
				return use(Input{Name: "pipe", Data: strings.NewReader(file)})
			})
			must(t, err)
			if s.Read != 3 || s.Committed != 3 {
				t.Errorf("got %+v", s)
			}
			wantRows(t, db, savedRows...)
		})
	}
}

func TestFilesThatNeedAFlag(t *testing.T) {
	const header = "device_id,day,temp,note\n"
	for _, c := range []struct {
		file, refusal string
		options       Options
		row           string
	}{
		{header + "d,03/04/2024,,", `f: line 2: column "day": value "03/04/2024": it is ambiguous: day or month may be first: give --date-order`,
			Options{Values: parse.Options{Conventions: parse.MonthFirst}}, `"d"|2024-03-04|null|null`},
		{"device_id;day;temp\nd;2024-03-04;1.234", "--decimal-mark", Options{Values: parse.Options{Conventions: parse.DecimalComma}}, `"d"|2024-03-04|1234.0|null`},
		{"title\ndevice_id,day,x\nd,2024-03-04,1", `f: line 2: column "x": the table has no such column`, Options{Ignore: []string{"X"}}, `"d"|2024-03-04|null|null`},
		{`{"device_id":"d","day":"2024-03-04","x":[1, 2]}`, `column "x": value "[1,2]": the table has no such column`,
			Options{Rename: map[string]string{"x": "note"}}, `"d"|2024-03-04|null|"[1,2]"`},
		{",device_id,day\n0,d,2024-03-04", `--ignore ""`, Options{Ignore: []string{""}}, `"d"|2024-03-04|null|null`},
		{"d;x;2024-03-04", "--columns", Options{File: record.Options{Columns: []string{"device_id", "-", "day"}}}, `"d"|2024-03-04|null|null`},
		{"device_id:day\nd:2024-03-04", "no header names", Options{File: record.Options{Delimiter: ':'}}, `"d"|2024-03-04|null|null`},
		{header + encoded(t, charmap.Windows1251, "d,2024-03-04,,привет"), "--encoding", Options{File: record.Options{Encoding: "cp1251"}}, `"d"|2024-03-04|null|"привет"`},
		{header + `d,2024-03-04,,"a\"b,\\\\\\n\\x01"`, "--format cqlsh", Options{File: record.Options{Format: record.CQLSH, Escapes: record.EscapedTwice}}, `"d"|2024-03-04|null|"a\"b,\\\n\x01"`},
		{header + "d,2024-03-04,?,?", "invalid syntax", Options{File: record.Options{Null: "?"}}, `"d"|2024-03-04|null|null`},
	} {
		db := newTable(t, savedColumns...)
		_, err := load(t, db, Options{}, c.file)
		wantError(t, err, c.refusal)
		wantRows(t, db)
		_, err = load(t, db, c.options, c.file)
		must(t, err)
		wantRows(t, db, c.row)
	}
}

func TestFilesOfCQLSH(t *testing.T) {
	const file = "d1,2024-04-03,café €,1234\r\n \r\nd2,2024-01-31,NA,-0.25\r\nd3,2024-01-31,,\r\n,,,\r\n"
	for _, file := range []string{file, strings.ReplaceAll(file, ",", "|"), "device_id,day,note,temp\r\n" + file} {
		db := newTable(t, savedColumns...)
		_, err := load(t, db, Options{File: record.Options{Format: record.CQLSH}}, file)
		must(t, err)
		wantRows(t, db, savedRows...)
	}
}

func TestRefusals(t *testing.T) {
	const header, object = "device_id,day,note\n", `{"device_id":"d","day":"2024-01-01"`
	packed := compressed(t, "gzip", savedCSV)
	db := newTable(t, savedColumns...)
	for file, want := range map[string]string{
		"PK\x03\x04":                                         "save it as CSV",
		packed[:len(packed)-4]:                               "reading gzip: unexpected EOF",
		"device_id,note\n":                                   `column "day" of the key is missing`,
		"device_id,day,Note,note\n":                          `both "Note" and "note" name the column "note"`,
		header + "d,2024-01-01":                              `line 2: "d,2024-01-01": the number of fields is 2, not 3`,
		header + "d,2024-01-01,a,b":                          "the number of fields is 4, not 3",
		header + "d,NA,":                                     `column "day": value "NA": a column of the key cannot be null`,
		header + ",2024-01-01,":                              "empty",
		header + "d,2024-01-01,\"a":                          "a quote is never closed",
		header + "d,\x1b[2J,":                                `value "\x1b[2J"`,
		header + "d,2024-01-01,\x81":                         "not characters in the file's encoding",
		header + "é,2024-01-01,\"\n\r\n\"\n\xe9,2024-01-01,": "line 5: ",
		header + strings.Repeat("d", 70000) + ",2024-01-01,": "65,535",
		`{"device_id":"d"}`:                                  `column "day" of the key is missing`,
		object + `,"note":"\ud800"}`:                         "not characters",
		object + `,"note":"a","note":"b"}`:                   "both",
		object + "\n" + object + "}":                         "line 1: " + `"{\"device_id\":\"d\",\"day\":\"2024-01-01\"": the JSON is cut short`,
		"[" + object + "},\n7]":                              "line 2: element 2: \"7\": a row must be a JSON object",
		"[" + object + "},\n":                                "the array is never closed",
		"[" + object + ",\n\n'note'}]":                       `line 3: not JSON: invalid character '\''`,
		`{"Item":{"device_id":{"N":"x"}}}`:                   `attribute "device_id": "\"x\"" is not a value of the type N`,
		`{"Item":{"note":{"S":"a","N":"1"}}}`:                "one of DynamoDB's types",
	} {
		_, err := load(t, db, Options{}, file)
		wantError(t, err, want)
	}
}

// FuzzImport takes any file through every stage, and checks that each row is accounted for.
func FuzzImport(f *testing.F) {
	for _, file := range savedFiles(f) {
		f.Add(file, false)
	}
	f.Add("d1,2024-01-31,\"a\\\\n\\\"\",1.5\r\n", true)
	db := newTable(f, append(savedColumns, "s set<int> static")...)
	f.Fuzz(func(t *testing.T, file string, cqlsh bool) {
		im := Import{Memory: testMemory, Skip: func(bad *RowError) error {
			if strings.ContainsAny(bad.Error(), "\x1b\r\n") {
				t.Errorf("the error %q has control characters", bad)
			}
			return nil
		}}
		if cqlsh {
			im.File.Format = record.CQLSH
		}
		if s, _ := im.Run(t.Context(), db, "t", files(file)); s.Read != s.Committed+s.Skipped {
			t.Errorf("got %+v", s)
		}
		_, _ = Infer(t.Context(), []engine.Column{{Name: "device_id", Role: engine.PartitionKey}}, files(file), im.Options)
	})
}
