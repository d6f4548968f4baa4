package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

var readingColumns = []string{"device text partition", "at timestamp clustering", "temp double", "n int", "status text"}

// readings returns a CSV file of n rows with different keys.
func readings(n int) string {
	var file strings.Builder
	file.WriteString("device,at,temp,n,status\n")
	for i := range n {
		fmt.Fprintf(&file, "dev-%05d,2026-01-01T%02d:%02d:00.125Z,%d.5,%d,ok\n", i%1000, i/60000, i/1000%60, i%40, i%100)
	}
	return file.String()
}

func TestLaterRowsWin(t *testing.T) {
	db := newTable(t, "k decimal partition", "a text", "b counter", "c int")
	s, err := load(t, db, Options{}, "k,a,b,c\n1,z,9,1\n2,z,9,2\n3,z,9,3\n1.00,a,5,\n", `{"k":2,"a":null,"b":1}`+"\n"+`{"k":3,"c":0}`)
	must(t, err)
	if s.Read != 6 || s.Committed != 6 || s.Compared != 6 || s.Repeated != 3 {
		t.Errorf("got %+v", s)
	}
	wantRows(t, db, `1|"a"|5|null`, `2|null|1|2`, `3|"z"|9|0`)
}

func TestStaticsAndEmptyKeys(t *testing.T) {
	db := newTable(t, "k int partition", "c text clustering", "s text static", "v int")
	_, err := load(t, db, Options{}, "k,c,s,v\n1,a,x,1\n1,b,,2\n2,,x,\n3,\"\",x,\n4,,,\n5,a,x,\n5,b,y,\n5,c,x,\n6,,x,6\n", "k,s\n7,x\n")
	must(t, err)
	wantRows(t, db, `1|"a"|"x"|1`, `1|"b"|"x"|2`, `2|null|"x"|null`, `3|""|"x"|null`, `4|""|null|null`,
		`5|"a"|"x"|null`, `5|"b"|"x"|null`, `5|"c"|"x"|null`, `6|""|"x"|6`, `7|null|"x"|null`)
}

func TestStaticsTakeTheTableTTL(t *testing.T) {
	db := newTable(t, "k int partition", "c int clustering", "s text static")
	must(t, db.SetTableOptions(t.Context(), "t", engine.TableOptions{TTL: time.Hour}))
	_, err := load(t, db, Options{}, "k,c,s\n1,1,x\n")
	must(t, err)
	table, err := db.Table("t", "s")
	must(t, err)
	c := table.Scan().Cursor(t.Context())
	defer c.Close()
	c.Next()
	must(t, c.Err())
	if info, _ := c.Info(0); info.Expires.Sub(info.Written).Round(time.Minute) != time.Hour {
		t.Errorf("got %+v, want a TTL of an hour", info)
	}
}

func TestTextIsKeptAsItIs(t *testing.T) {
	const file = "k,v\n1, a \n2,'=1\n3,'a\n4,\"\"\n5,5'11\"\n"
	db := newTable(t, "k int partition", "v text")
	s, err := load(t, db, Options{}, file, "k\tv\n6\t\"Big\" Joe\n7\t\" \"\n")
	must(t, err)
	if !slices.Equal(s.Notes, []string{`f: the spaces around text in column "v" were kept; --trim drops them`,
		`f: the apostrophe before text such as '=1 in column "v" was dropped; --raw-text keeps it`}) {
		t.Errorf("got the notes %q", s.Notes)
	}
	wantRows(t, db, `1|" a "`, `2|"=1"`, `3|"'a"`, `4|""`, `5|"5'11\""`, `6|"\"Big\" Joe"`, `7|" "`)
	_, err = load(t, db, Options{RawText: true, File: record.Options{Trim: true}}, file)
	must(t, err)
	wantRows(t, db, `1|"a"`, `2|"'=1"`, `3|"'a"`, `4|""`, `5|"5'11\""`, `6|"\"Big\" Joe"`, `7|" "`)
}

func TestABadRowKeepsAllBeforeIt(t *testing.T) {
	const good = 20_000 // several batches, and more keys than are remembered
	db := newTable(t, readingColumns...)
	s, err := load(t, db, Options{}, readings(good)+"d,2026-01-01,warm,1,ok\nd,2026-01-01,1,1,ok\n")
	if bad, ok := errors.AsType[*RowError](err); !ok || bad.Line != good+2 || !errors.Is(err, engine.ErrBadValue) {
		t.Fatalf("got %v", err)
	}
	if n := len(contents(t, db)); n != good || s.Committed != good || s.Compared != testMemory>>10 || s.Repeated != 0 {
		t.Errorf("got %d rows and %+v", n, s)
	}
}

func TestSkip(t *testing.T) {
	db := newTable(t, "k text partition", "v text")
	bad := []string{`b,"stray`, `,no key`, strings.Repeat("k", 1<<16) + ",long key"}
	if !testing.Short() {
		bad = append(bad, "big,"+strings.Repeat("v", 64<<20))
	}
	var skipped []string
	im := Import{Memory: testMemory, Skip: func(e *RowError) error {
		skipped = append(skipped, string(e.Raw))
		return nil
	}}
	s, err := im.Run(t.Context(), db, "t", files("k,v\na,1\n"+bad[0]+"\nc,\"2\"\n"+strings.Join(bad[1:], "\n")+"\nd,3\n"))
	must(t, err)
	if !slices.Equal(skipped, bad) || s.Committed != 3 || s.Skipped != int64(len(bad)) {
		t.Errorf("got %+v, having skipped %.20q", s, skipped)
	}
	wantRows(t, db, `"a"|"1"`, `"c"|"2"`, `"d"|"3"`)
}

// Keys are checked in another way once there are too many to remember.
func TestBadKeysLateInAFile(t *testing.T) {
	const memory, good = 32 << 20, 33_000
	var file strings.Builder
	for i := range good {
		fmt.Fprintln(&file, i)
	}
	for _, c := range [][2]string{{"text", `""`}, {"text", strings.Repeat("k", 1<<16)}, {"decimal", "1e200000"}} {
		db := newTable(t, "k "+c[0]+" partition")
		im := Import{Memory: memory, Skip: func(*RowError) error { return nil }}
		s, err := im.Run(t.Context(), db, "t", files("k\n"+file.String()+c[1]+"\n-1\n"+c[1]+"\n-2\n"))
		must(t, err)
		if s.Compared >= good || s.Committed != good+2 || s.Skipped != 2 {
			t.Errorf("%.20q: got %+v", c, s)
		}
	}
}

func TestAFarValueSettlesAnAmbiguousOne(t *testing.T) {
	db := newTable(t, "k int partition", "a date", "b date", "pad text")
	file := "k,a,b,pad\n1,03/04/2024,05/06/2024,\n" + strings.Repeat("2,,,"+strings.Repeat("x", 1<<16)+"\n", pipeAhead>>16) + "2,14/06/2024,13/06/2024,\n"
	_, err := Import{Memory: testMemory}.Run(t.Context(), db, "t", func(use func(Input) error) error {
		return use(Input{Name: "pipe", Data: strings.NewReader(file)})
	})
	wantError(t, err, "--date-order")
	_, err = load(t, db, Options{}, file)
	must(t, err)
	wantRows(t, db, "1|2024-04-03|2024-06-05|null", "2|2024-06-14|2024-06-13|null")
}

func TestALikelyDecimalPointIsTheLastResort(t *testing.T) {
	db := newTable(t, "k int partition", "v double")
	file := "k\tv\n" + strings.Repeat("1\t1.234\n", 2000)
	s, err := load(t, db, Options{}, file)
	must(t, err)
	if len(s.Notes) != 1 || !strings.Contains(s.Notes[0], "--decimal-mark comma") {
		t.Errorf("got the notes %q", s.Notes)
	}
	wantRows(t, db, "1|1.234")
	s, err = load(t, db, Options{}, file+"2\t0,5\n")
	must(t, err)
	if s.Notes != nil {
		t.Errorf("got the notes %q", s.Notes)
	}
	wantRows(t, db, "1|1234.0", "2|0.5")
}

func TestAFlagTakesOnlyTheFieldThatItNames(t *testing.T) {
	db := newTable(t, "k int partition", "id int", "v int", "w int")
	o := Options{Ignore: []string{"_id", "V"}, Rename: map[string]string{"@k": "w"}}
	_, err := load(t, db, o, "k,_id,id,V,v,@K\n1,2,3,4,5,6\n", `{"k":2,"id":3}`)
	must(t, err)
	wantRows(t, db, "1|3|5|6", "2|3|null|null")
}

func TestANullMarkerMeansNothingInJSON(t *testing.T) {
	s, err := load(t, newTable(t, "k int partition"), Options{File: record.Options{Null: "?"}}, `{"k":1}`)
	must(t, err)
	if len(s.Notes) != 1 || !strings.Contains(s.Notes[0], "--null") {
		t.Errorf("got the notes %q", s.Notes)
	}
}

// A failure to read must not pass for the end of the file, or of its last row.
func TestARowThatIsCutOffIsNotLoaded(t *testing.T) {
	for _, start := range []string{"k,v\n1,10\n2,2", "{\"k\":1,\"v\":10}\n{\"k\":2,\"v\":2"} {
		db := newTable(t, "k int partition", "v int")
		s, err := Import{Memory: testMemory}.Run(t.Context(), db, "t", func(use func(Input) error) error {
			return use(Input{Name: "pipe", Data: io.MultiReader(strings.NewReader(start), errorReader{io.ErrClosedPipe})})
		})
		if !errors.Is(err, io.ErrClosedPipe) || s.Committed != 1 {
			t.Errorf("got %+v, %v", s, err)
		}
		wantRows(t, db, "1|10")
	}
}

func TestAnImportThatIsStopped(t *testing.T) {
	for want, stop := range map[error]func(*engine.DB, context.CancelFunc){
		context.Canceled:  func(_ *engine.DB, cancel context.CancelFunc) { cancel() },
		engine.ErrNoTable: func(db *engine.DB, _ context.CancelFunc) { must(t, db.DropTable(t.Context(), "t")) },
	} {
		db := newTable(t, readingColumns...)
		ctx, cancel := context.WithCancel(t.Context())
		im := Import{Memory: testMemory, Skip: func(*RowError) error { stop(db, cancel); return nil }}
		s, err := im.Run(ctx, db, "t", files(readings(10)+"bad\n", readings(10_000)))
		cancel()
		if !errors.Is(err, want) || s.Committed > 10 || errors.Is(err, context.Canceled) && len(contents(t, db)) != 10 {
			t.Errorf("got %+v, %v; want %v", s, err, want)
		}
	}
}

func TestReadingCSVAllocatesNothing(t *testing.T) {
	schema, err := newTable(t, readingColumns...).Schema("t")
	must(t, err)
	src, err := openSource(strings.NewReader(readings(1000)), layoutOf(schema), Options{}, nil)
	must(t, err)
	defer src.Close()
	if n := testing.AllocsPerRun(900, func() {
		r, err := src.Next()
		must(t, err)
		_, err = src.convert(r)
		must(t, err)
	}); n != 0 {
		t.Errorf("a row takes %v allocations", n)
	}
}

func TestInfer(t *testing.T) {
	key := []engine.Column{{Name: "zip", Role: engine.PartitionKey}}
	for _, c := range []struct {
		files []string
		want  string
	}{
		{[]string{"Report\nWind Speed (m/s);ZIP;seenAt\n1,5;10001;31.01.2024 10:00\n", "zip,wind_speed_m_s,ok\n02134,2,true\n"},
			"zip text, wind_speed_m_s double, seen_at timestamp, ok boolean"},
		{[]string{"zip,a b,a_b,%\n1,2,3,x\n"}, "zip bigint, a b bigint, a_b bigint, % text"},
		{[]string{"zip,a\n"}, "zip text, a text"},
		{[]string{"zip,a\n1,2\nzip,a\n3,4\n"}, "zip bigint, a bigint"},
		{[]string{"ZIP,,\nzip,a,b\n1,2,3\n"}, "zip bigint, a bigint, b bigint"},
		{[]string{"zip,a\n3.1,3.1\n3.10,3.10\n"}, "zip text, a text"},
		{[]string{"zip\n3.15\n3.10\n4\n"}, "zip double"},
		{[]string{"zip\n3.15\n3.0\n"}, "zip double"},
		{[]string{`{"zip":"10001","n":1,"o":{}} {"zip":"1","n":2.5,"d":"2024-01-31","o":1}`}, "zip text, n double, o text, d date"},
		{[]string{`{"Item":{"zip":{"N":"1"},"dayOf":{"S":"2024-01-31"},"b":{"BS":["AA=="]},"m":{"N":"1"}}} {"Item":{"m":{"S":"1"}}}`},
			"zip decimal, dayOf text, b set<blob>, m frozen<struct dynamodb_value<json text>>"},
	} {
		columns, err := Infer(t.Context(), key, files(c.files...), Options{})
		must(t, err)
		var got []string
		for _, c := range columns {
			got = append(got, c.Name+" "+string(c.Type))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%q: got %q, want %s", c.files, got, c.want)
		}
	}
	_, err := Infer(t.Context(), key, files(`{"code":1}`), Options{})
	wantError(t, err, `no field is named "zip", as the key has it; the others are "code"`)
	_, err = Infer(t.Context(), key, files("zip,a,b\n1,2,3\n"), Options{Rename: map[string]string{"b": "a"}})
	wantError(t, err, `f: line 1: both "a" and "b" name the column "a"`)
}

func BenchmarkImport(b *testing.B) {
	const rows = 400_000
	file := readings(rows)
	for b.Loop() {
		_, err := load(b, newTable(b, readingColumns...), Options{}, file)
		must(b, err)
	}
	b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
}
