package transfer

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

func export(t testing.TB, db *engine.DB, ex Export) (string, error) {
	var file strings.Builder
	_, _, err := ex.Run(t.Context(), db, "t", &file)
	return file.String(), err
}

// edges are values of each type. Every format holds those before "|", given a null marker.
var edges = map[keycodec.Type][]string{
	"text": {"a", "", " ", " a ", "k", "v", "NA", "null", "=1+2", "'=1", "''-", "\t@", "'", `"`, `a"b,c;d|e`, `C:\Users`, "é😀\u2028", "\uFEFF", "\x1a", "{\"a\":1}", "[]", "#", "1,5",
		"|", "a\r\nb\r", "\x00", `\n`, `\\`},
	"ascii":    {"a", "", "-"},
	"blob":     {"0x00ff", "0x"},
	"boolean":  {"true", "false"},
	"tinyint":  {"-128", "127"},
	"smallint": {"-32768", "32767"},
	"int":      {"-2147483648", "2147483647"},
	"bigint":   {"-9223372036854775808", "9223372036854775807", "0"},
	"counter":  {"-1", "0", "9223372036854775807"},
	"uint64":   {"0", "18446744073709551615"},
	"varint":   {"-1", "123456789012345678901234567890", "|", "-1" + strings.Repeat("23", 50)},
	"decimal":  {"1.234", "1.50", "0.000", "1E+3", "-1E-130", "|", "1E-2000"},
	"float":    {"1.234", "3.4028235E38", "1.0E-45", "|", "NaN", "-0.0", "-Infinity"},
	"double":   {"1.234", "0.30000000000000004", "1.0E23", "|", "1.7976931348623157E308", "5.0E-324", "NaN", "-0.0", "Infinity"},
	"timestamp": {"2024-01-31T14:05:00.123Z", "0001-01-01T00:00:00.000Z", "0000-12-31T23:59:59.999Z",
		"|", "-292275055-05-16T16:47:04.192Z", "+292278994-08-17T07:12:55.807Z"},
	"instant":  {"0001-01-01T00:00:00Z", "2024-01-31T14:05:00.5Z", "|", "2024-01-31T14:05:00.000000001Z", "+292277024627-12-06T15:30:07.999999999Z"},
	"date":     {"2024-01-31", "0001-01-01", "|", "-5877641-06-23", "+5881580-07-11"},
	"time":     {"00:00:00.000000000", "23:59:59.999999999"},
	"uuid":     {"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-4fff-bfff-ffffffffffff"},
	"timeuuid": {"13814000-1dd2-11b2-8000-000000000000"},
	"inet":     {"10.0.0.1", "::1", "::ffff:10.0.0.1"},
}

func roundTrip(t testing.TB, from *engine.DB, columns []string, ex Export) error {
	t.Helper()
	file, err := export(t, from, ex)
	if err != nil {
		return err
	}
	to := newTable(t, columns...)
	if ex.Format == record.Parquet { // which only Files recognises
		must(t, loadParquet(t, to, Options{}, file))
		wantRows(t, to, contents(t, from)...)
		return to.Close()
	}
	o := Options{RawText: ex.RawText}
	if ex.Format == record.CQLSH { // the others are recognised
		o.File = record.Options{Format: ex.Format, Null: ex.Null}
	}
	_, err = load(t, to, o, file)
	if ex.Format == record.TSV && err != nil && strings.Contains(err.Error(), "join lines that look like rows") {
		o.File.Quoting = record.QuotingCSV // stray quotes make the very same bytes
		_, err = load(t, to, o, file)
	}
	if err != nil {
		t.Errorf("%+v: %v, in\n%s", ex, err, file)
	} else if got, want := contents(t, to), contents(t, from); !slices.Equal(got, want) {
		t.Errorf("%+v: got\n%q, want\n%q, from\n%s", ex, got, want, file)
	}
	must(t, to.Close())
	return nil
}

var everyExport = []Export{
	{Format: record.CSV}, {Format: record.TSV, RawText: true}, {Format: record.JSONL}, {Format: record.JSON},
	{Format: record.CQLSH, Null: "<none>"}, {Format: record.DynamoDB}, {Format: record.Parquet},
}

// TestRoundTrip has each edge value in every place that its type can be.
func TestRoundTrip(t *testing.T) {
	for typ, texts := range edges {
		columns := []string{"k int partition", "v " + string(typ), "s " + string(typ) + " static", "c int clustering"}
		collections := []keycodec.Type{"list<T>", "set<T>", "map<T, T>", "frozen<map<frozen<set<T>>, frozen<list<T>>>>"}
		if typ == keycodec.Counter {
			collections = nil
		} else {
			columns = append(columns, "p "+string(typ)+" partition", "d "+string(typ)+" clustering")
		}
		for i := range collections {
			collections[i] = keycodec.Type(strings.ReplaceAll(string(collections[i]), "T", string(typ)))
			columns = append(columns, fmt.Sprintf("c%d %s", i, collections[i]))
		}
		db := newTable(t, columns...)
		table, err := db.Table("t")
		must(t, err)
		checkAll := func(mayRefuse bool) {
			for _, ex := range everyExport {
				err := roundTrip(t, db, columns, ex)
				if limited := ex.Format == record.CQLSH || ex.Format == record.DynamoDB; err != nil && (!mayRefuse || !limited) {
					t.Errorf("%s, %+v: %v", typ, ex, err)
				}
			}
		}
		mayRefuse := false
		for i, text := range texts {
			if text == "|" {
				checkAll(false)
				mayRefuse = true
				continue
			}
			v, err := typ.Parse(text)
			must(t, err)
			number := func(n int) keycodec.Value { return keycodec.FromWord(keycodec.KindInt, uint64(n)) }
			row := engine.Row{number(i), v, {}, number(0)}
			extra := []any{}
			if typ != keycodec.Counter {
				key := map[bool]any{true: "key", false: v}[text == ""] // DynamoDB's maps have no empty key
				row = append(row, v, v)
				extra = append(extra, v)
				for j, x := range []any{[]any{v, v}, []any{v}, [][2]any{{key, v}}, [][2]any{{[]any{v}, []any{v}}, {[]any{}, []any{}}}} {
					c, err := collections[j].ValueOf(x)
					must(t, err)
					row = append(row, c)
				}
			}
			must(t, table.Put(t.Context(), row))
			row[3], row[1] = number(1), keycodec.Value{}
			clear(row[len(row)-len(collections):])
			must(t, table.Put(t.Context(), row))
			for _, k := range []int{i, -1 - i} { // the second partition has no rows
				must(t, table.Partition(append([]any{k}, extra...)...).SetStatics(t.Context(), engine.Columns{"s": v}))
			}
			if mayRefuse {
				checkAll(true)
				must(t, db.Truncate(t.Context(), "t"))
			}
		}
		checkAll(false)
	}
}

// TestAnyTextRoundTrips has the names of columns drawn too, and rows that look like them.
func TestAnyTextRoundTrips(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "B", "n", ",", ";", "\t", "|", `"`, "'", `\`, "\n", "\r", "=", "-", "{", "[", "]", "\uFEFF", "é", "_", "\u00a0", "//"})
	words := rapid.Map(rapid.SliceOfN(pieces, 1, 3), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(r *rapid.T) {
		names := rapid.SliceOfNDistinct(words, 1, 3, rapid.ID).Draw(r, "names")
		columns := []string{names[0] + " text partition"}
		for _, name := range names[1:] {
			columns = append(columns, name+" text")
		}
		db := newTable(t, columns...)
		defer db.Close()
		table, err := db.Table("t")
		must(t, err)
		for _, texts := range rapid.SliceOfN(rapid.SliceOfN(rapid.OneOf(words, rapid.SampledFrom(names)), len(names), len(names)), 1, 3).Draw(r, "rows") {
			var row engine.Row
			for i, text := range texts {
				row = append(row, textValue([]byte(text)))
				if i > 0 && text == "n" {
					row[i] = textValue(nil)
				}
			}
			must(t, table.Put(t.Context(), row))
		}
		ex := rapid.SampledFrom(everyExport).Draw(r, "export")
		if err := roundTrip(failer{t, r}, db, columns, ex); err != nil && ex.Format != record.CQLSH {
			r.Fatal(err)
		}
	})
}

// failer gives failures to rapid, which shrinks them.
type failer struct {
	testing.TB
	rapid *rapid.T
}

func (f failer) Errorf(format string, args ...any) { f.rapid.Errorf(format, args...) }

func TestFarTimestampsRoundTripOutsideTheClusteringKey(t *testing.T) {
	columns := []string{"k timestamp partition", "v timestamp", "l list<timestamp>"}
	db := newTable(t, columns...)
	for _, text := range []string{"-292275055-05-16T16:47:04.192Z", "+292278994-08-17T07:12:55.807Z"} {
		_, err := load(t, db, Options{}, fmt.Sprintf(`{"k":%q,"v":%[1]q,"l":[%[1]q]}`, text))
		must(t, err)
	}
	for _, ex := range everyExport {
		must(t, roundTrip(t, db, columns, ex))
	}
}

func TestExportedForms(t *testing.T) {
	db := newTable(t, "k text partition", "z boolean", "at timestamp clustering", "=m map<int, text>", "e text")
	_, err := load(t, db, Options{}, `{"k":"-a\"b,c","at":"2020-01-02T03:04:05.678Z","z":true,"=m":{"1":"it's"}}`)
	must(t, err)
	for format, want := range map[record.Format]string{
		record.CSV:      "k,z,at,'=m,e\n" + `"'-a""b,c",true,2020-01-02T03:04:05.678Z,{1: 'it''s'},` + "\n",
		record.JSONL:    `{"k":"-a\"b,c","z":true,"at":"2020-01-02T03:04:05.678Z","=m":{"1":"it's"},"e":null}` + "\n",
		record.CQLSH:    `"\-a\"b,c",1577934245678,{1: 'it''s'},,True` + "\r\n",
		record.DynamoDB: `{"Item":{"k":{"S":"-a\"b,c"},"at":{"S":"2020-01-02T03:04:05.678Z"},"=m":{"M":{"1":{"S":"it's"}}},"z":{"BOOL":true}}}` + "\n",
	} {
		if got, err := export(t, db, Export{Format: format}); got != want || err != nil {
			t.Errorf("%s: got %s%v, want %s", format, got, err, want)
		}
	}
}

func TestWhatCopyFromReads(t *testing.T) {
	db := newTable(t, "k int partition", "at list<timestamp>", "long text", "m map<text, text>")
	long := strings.Repeat("é", 131_072)
	_, err := load(t, db, Options{}, `{"k":1,"at":["2004-06-01T00:00:00.001Z","1969-12-31T23:59:59.999Z"],"long":"`+long+`","m":{"NULL":"none"}}`)
	must(t, err)
	got, err := export(t, db, Export{Format: record.CQLSH, Null: "NULL"})
	if want := `1,"[1086048000001, -1]",` + long + ",{'NULL': 'none'}\r\n"; got != want || err != nil {
		t.Errorf("got %.60s, %v; want %.60s", got, err, want)
	}
	_, err = export(t, db, Export{Format: record.CQLSH, Null: "none"})
	wantError(t, err, "null marker")
}

func TestAddedKeys(t *testing.T) {
	columns := []string{"pk text partition", "b boolean partition", "c text clustering", "sk int static"}
	db := newTable(t, columns...)
	_, err := load(t, db, Options{}, "pk,b,c,sk\n#,true,,1\n#,false,\"\",\n")
	must(t, err)
	file, err := export(t, db, Export{Format: record.DynamoDB})
	must(t, err)
	for _, want := range []string{`"_pk":{"S":"#\\##true"},"_sk":{"S":"static"}`, `"_pk":{"S":"#\\##false"},"_sk":{"S":"#"}`} {
		if !strings.Contains(file, want) {
			t.Errorf("%s lacks %s", file, want)
		}
	}
	must(t, roundTrip(t, db, columns, Export{Format: record.DynamoDB}))
	inferred, err := Infer(t.Context(), []engine.Column{{Name: "pk", Role: engine.PartitionKey}, {Name: "b", Role: engine.PartitionKey}}, files(file), Options{})
	must(t, err)
	if slices.Contains(namesOf(inferred), "_pk") {
		t.Errorf("inferred %v", inferred)
	}
	_, err = export(t, newTable(t, "_pk boolean partition"), Export{Format: record.DynamoDB})
	wantError(t, err, `column "_pk" has the name`)
}

func TestExportRefusesByName(t *testing.T) {
	for _, c := range []struct {
		format           record.Format
		typ, value, want string
	}{
		{record.CQLSH, "text", `""`, `the row with "k" = "1": column "v": value "": cqlsh reads empty text as null: give --null`},
		{record.CQLSH, "list<text>", `["a\nb"]`, "line breaks"},
		{record.CQLSH, "text", `"C:\\new"`, "backslash"},
		{record.CQLSH, "instant", `"2024-01-31T00:00:00.0001Z"`, "Cassandra's timestamp"},
		{record.CQLSH, "date", `"0000-01-01"`, "years 1 to 9999"},
		{record.CQLSH, "text", `"` + strings.Repeat("é", 131_073) + `"`, "over 131,072 characters"},
		{record.CQLSH, "blob", `"0x` + strings.Repeat("00", 65_536) + `"`, "over 131,072 characters"},
		{record.CQLSH, "map<int, text>", `{"1":""}`, "null marker"},
		{record.CQLSH, "list<frozen<map<int, text>>>", `[{"1":""}]`, "null marker"},
		{record.CQLSH, "list<ascii>", `[""]`, "null marker"},
		{record.DynamoDB, "set<double>", `["NaN"]`, "no NaN"},
		{record.DynamoDB, "double", `-0.0`, "negative zero"},
		{record.DynamoDB, "double", `1e126`, "in size"},
		{record.DynamoDB, "decimal", `0.9e-130`, "in size"},
		{record.DynamoDB, "varint", strings.Repeat("1", 39), "38 digits"},
		{record.DynamoDB, "map<text, int>", `{"":1}`, "cannot be empty"},
		{record.DynamoDB, "text clustering", `""`, "1 to 1024 bytes"},
		{record.DynamoDB, "instant clustering", `"+10000-01-01T00:00:00Z"`, `column "v": value "+10000-01-01T00:00:00Z": DynamoDB sorts`},
		{record.DynamoDB, "timestamp clustering", `"-0001-12-31T23:59:59.999Z"`, "years 0 to 9999"},
		{record.DynamoDB, "date clustering", `"+10000-01-01"`, "years 0 to 9999"},
		{record.DynamoDB, "text", `"` + strings.Repeat("x", 400<<10) + `"`, "400 KB"},
	} {
		db := newTable(t, "k int partition", "v "+c.typ)
		_, err := load(t, db, Options{}, `{"k":1,"v":`+c.value+"}")
		must(t, err)
		_, err = export(t, db, Export{Format: c.format})
		wantError(t, err, c.want)
	}
}
