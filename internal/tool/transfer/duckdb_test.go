package transfer

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// duckDB runs SQL in a folder, and returns each value that it prints as "name = value".
func duckDB(t *testing.T, folder, sql string) []string {
	t.Helper()
	if _, err := exec.LookPath("duckdb"); err != nil {
		t.Skip("there is no duckdb on PATH; .ci/run shows how to install it")
	}
	cmd := exec.Command("duckdb", "-init", os.DevNull, "-batch", "-line", "-nullvalue", "NULL", "-c", "SET autoinstall_known_extensions = false; "+sql)
	cmd.Dir = folder
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("duckdb: %v: %s", err, &complaints)
	}
	var values []string
	for line := range strings.Lines(string(out)) {
		values = append(values, strings.TrimSpace(line))
	}
	return values
}

func TestDuckDBReadsOurParquet(t *testing.T) {
	cases := []struct{ typ, json, expression, want string }{
		{"ascii", `""`, "length(%)", "VARCHAR 0"},
		{"text", `"=Zoë"`, "%", "VARCHAR =Zoë"},
		{"blob", `"0x00ff"`, "hex(%)", "BLOB 00FF"},
		{"boolean", `true`, "%", "BOOLEAN true"},
		{"tinyint", `-128`, "%", "TINYINT -128"},
		{"smallint", `-32768`, "%", "SMALLINT -32768"},
		{"int", `null`, "% IS NULL", "INTEGER true"},
		{"bigint", `-9223372036854775808`, "%", "BIGINT -9223372036854775808"},
		{"counter", `7`, "%", "BIGINT 7"},
		{"uint64", `18446744073709551615`, "%", "UBIGINT 18446744073709551615"},
		{"varint", `-123456789012345678901234567890`, "%", "DECIMAL(38,0) -123456789012345678901234567890"},
		{"decimal", `-1.50`, "%", "DECIMAL(38,2) -1.50"},
		{"decimal", `1E+3`, "%", "VARCHAR 1E+3"},
		{"float", `0.1`, "%", "FLOAT 0.1"},
		{"double", `"NaN"`, "%", "DOUBLE nan"},
		{"timestamp", `"1969-12-31T23:59:59.999Z"`, "epoch_ms(%)", "TIMESTAMP WITH TIME ZONE -1"},
		{"instant", `"1970-01-01T00:00:01.000002Z"`, "epoch_us(%)", "TIMESTAMP WITH TIME ZONE 1000002"},
		{"instant", `"0001-01-01T00:00:00Z"`, "%", "VARCHAR 0001-01-01T00:00:00Z"},
		{"date", `"1969-07-20"`, "%", "DATE 1969-07-20"},
		{"time", `"23:59:59.999999"`, "%", "TIME 23:59:59.999999"},
		{"uuid", `"00112233-4455-4677-8899-aabbccddeeff"`, "%", "UUID 00112233-4455-4677-8899-aabbccddeeff"},
		{"timeuuid", `"13814000-1dd2-11b2-8000-000000000000"`, "%", "UUID 13814000-1dd2-11b2-8000-000000000000"},
		{"inet", `"::1"`, "%", "VARCHAR ::1"},
		{"set<int>", `[2,1]`, "%", "INTEGER[] [1, 2]"},
		{"frozen<list<int>>", `[]`, "%", "INTEGER[] []"},
		{"map<text, frozen<list<frozen<set<int>>>>>", `{"a":[[1,2],[],[3]],"b":[]}`, "%", "MAP(VARCHAR, INTEGER[][]) {a=[[1, 2], [], [3]], b=[]}"},
		{"struct<z int, a text>", `{"z":1}`, "%", "STRUCT(z INTEGER, a VARCHAR) {'z': 1, 'a': NULL}"},
		{"list<frozen<tuple<int, frozen<list<int>>>>>", `[[null,[1,2]],[3]]`, "%", "STRUCT(_1 INTEGER, _2 INTEGER[])[] [{'_1': NULL, '_2': [1, 2]}, {'_1': 3, '_2': NULL}]"},
		{"vector<float, 2>", `[0.5,1]`, "%::FLOAT[2]", "FLOAT[] [0.5, 1.0]"},
		{"duration", `"1y2d3h4ms"`, "%", "INTERVAL 1 year 2 days 03:00:00.004"},
		{"duration", `"-1ns"`, "%", "VARCHAR -1ns"},
		{"map<frozen<list<int>>, int>", `{"[1, 2]":3}`, "map_keys(%)", "MAP(INTEGER[], INTEGER) [[1, 2]]"},
	}
	columns := []string{"k int partition"}
	row := `{"k":1`
	var selected, want []string
	for i, c := range cases {
		name := fmt.Sprint("c", i)
		columns = append(columns, name+" "+c.typ)
		row += fmt.Sprintf(",%q:%s", name, c.json)
		expression := strings.ReplaceAll(c.expression, "%", name)
		selected = append(selected, fmt.Sprintf("typeof(%s) || ' ' || (%s)::VARCHAR AS %[1]s", name, expression))
		want = append(want, name+" = "+c.want)
	}
	folder := t.TempDir()
	file := parquetOf(t, row+"}\n"+`{"k":2}`, columns...)
	must(t, os.WriteFile(filepath.Join(folder, "t.parquet"), []byte(file), 0o666))
	got := duckDB(t, folder, "SELECT "+strings.Join(selected, ", ")+" FROM 't.parquet' t WHERE k = 1")
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// writtenByDuckDB returns the result of a query as a file, with the given options of COPY.
func writtenByDuckDB(t *testing.T, query, options string) string {
	t.Helper()
	folder := t.TempDir()
	duckDB(t, folder, "COPY ("+query+") TO 't.parquet' (FORMAT parquet, "+options+")")
	file, err := os.ReadFile(filepath.Join(folder, "t.parquet"))
	must(t, err)
	return string(file)
}

func TestImportParquetOfDuckDB(t *testing.T) {
	cases := []struct{ sql, typ, want string }{
		{"true", "boolean", "true"},
		{"(-128)::TINYINT", "tinyint", "-128"},
		{"255::UTINYINT", "smallint", "255"},
		{"4294967295::UINTEGER", "bigint", "4294967295"},
		{"[-2147483647, 2147483647, -2147483647, 5]::INTEGER[]", "frozen<list<int>>", "[-2147483647, 2147483647, -2147483647, 5]"},
		{"[0, 4294967295, 0, 0, 0, 0, 0, 0, 0, 0]::UINTEGER[]", "frozen<list<bigint>>", "[0, 4294967295, 0, 0, 0, 0, 0, 0, 0, 0]"},
		{"18446744073709551615::UBIGINT", "uint64", "18446744073709551615"},
		{"(-1.50)::DECIMAL(4, 2)", "decimal", "-1.50"},
		{"2.125::DECIMAL(18, 3)", "decimal", "2.125"},
		{"'-12345678901234567890123.45'::DECIMAL(38, 2)", "decimal", "-12345678901234567890123.45"},
		{"0.1::FLOAT", "float", "0.1"},
		{"['nan', '-inf']::DOUBLE[]", "frozen<list<double>>", "[NaN, -Infinity]"},
		{"'2024-01-31'", "text", `"2024-01-31"`},
		{"'''=NA'", "text", `"'=NA"`},
		{"NULL::VARCHAR", "text", "null"},
		{`'\x00\xFF'::BLOB`, "blob", "0x00ff"},
		{"'b'::ENUM('a', 'b')", "text", `"b"`},
		{"'00112233-4455-4677-8899-aabbccddeeff'::UUID", "uuid", "00112233-4455-4677-8899-aabbccddeeff"},
		{"DATE '1969-07-20'", "date", "1969-07-20"},
		{"TIME '12:30:00.000001'", "time", "12:30:00.000001000"},
		{"TIMESTAMPTZ '1969-12-31 23:59:59.999999+00'", "instant", "1969-12-31T23:59:59.999999Z"},
		{"TIMESTAMP_MS '2024-01-31 14:05:00.123'", "timestamp", "2024-01-31T13:05:00.123Z"},
		{"TIMESTAMP_NS '2024-01-31 14:05:00.000000001'", "instant", "2024-01-31T13:05:00.000000001Z"},
		{"INTERVAL '14 months 2 days 3.004 seconds'", "duration", "1y2mo2d3s4ms"},
		{"[]::INTEGER[]", "frozen<list<int>>", "[]"},
		{"[1, NULL]", "text", `"[1,null]"`},
		{"MAP {1: [['a'], []], 2: []}", "frozen<map<int, frozen<list<frozen<list<text>>>>>>", "{1: [['a'], []], 2: []}"},
		{"{a: 1, b: [{c: 'd'}, NULL]}", "frozen<struct<a int, b text>>", `(1, '[{"c":"d"},null]')`},
		{"[{Z: NULL::INT, a: {b: [1.5::FLOAT]::FLOAT[1]}}]", `frozen<list<frozen<struct<"Z" int, a frozen<struct<b frozen<list<float>>>>>>>>`, "[(null, ([1.5]))]"},
	}
	query := "SELECT 1 AS k"
	want := "1"
	var columns []string
	for i, c := range cases {
		query += fmt.Sprintf(", %s AS c%d", c.sql, i)
		want += "|" + c.want
		columns = append(columns, fmt.Sprintf("c%d %s", i, c.typ))
	}
	var o Options
	o.Values.Zone = time.FixedZone("+01:00", 3600)
	for _, options := range []string{"COMPRESSION snappy", "COMPRESSION zstd, PARQUET_VERSION v2", "COMPRESSION gzip", "COMPRESSION lz4", "COMPRESSION brotli"} {
		file := writtenByDuckDB(t, query, options)
		wantColumns(t, inferParquet(t, file), append([]string{"k int"}, columns...)...)
		db := newTable(t, append([]string{"k int partition"}, columns...)...)
		must(t, loadParquet(t, db, o, file))
		wantRows(t, db, want)
	}
}

func TestImportRowGroupsOfDuckDB(t *testing.T) {
	const rows = 5000
	query := fmt.Sprintf("SELECT i AS k, 'name' || i %% 3 AS v, range(i %% 3) AS l FROM range(%d) t(i)", rows)
	var want []string
	for i := range rows {
		want = append(want, fmt.Sprintf(`%d|"name%d"|%s`, i, i%3, []string{"[]", "[0]", "[0, 1]"}[i%3]))
	}
	slices.Sort(want)
	db := newTable(t, "k int partition", "v text", "l frozen<list<int>>")
	must(t, loadParquet(t, db, Options{}, writtenByDuckDB(t, query, "ROW_GROUP_SIZE 2048")))
	wantRows(t, db, want...)
}

func TestInfinityOfDuckDBIsRefused(t *testing.T) {
	for _, typ := range []string{"DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_MS", "TIMESTAMP_NS"} {
		for _, value := range []string{"infinity", "-infinity"} {
			file := writtenByDuckDB(t, "SELECT 1 AS k, '"+value+"'::"+typ+" AS v", "COMPRESSION snappy")
			wantError(t, loadParquet(t, newTable(t, "k int partition", "v text"), Options{}, file), "infinity")
		}
	}
}

func TestParquetVariantMustBeIgnored(t *testing.T) {
	file := writtenByDuckDB(t, "SELECT 1 AS k, 2::VARIANT AS v", "COMPRESSION snappy")
	db := newTable(t, "k int partition", "v text")
	wantError(t, loadParquet(t, db, Options{}, file), `column "v": Parquet's VARIANT cannot be imported: leave it out with --ignore`)
	must(t, loadParquet(t, db, Options{Ignore: []string{"v"}}, file))
	wantRows(t, db, "1|null")
}
