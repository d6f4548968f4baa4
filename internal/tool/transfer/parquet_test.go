package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/tool/transfer/parquet"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
	"github.com/ringstone/ringstone/keycodec"
)

// piped gives a file as the command gives its standard input.
func piped(t testing.TB, file string) Inputs {
	found, err := FindFiles([]string{StandardStream}, strings.NewReader(file))
	must(t, err)
	t.Cleanup(found.Close)
	return found.Inputs(func(_, _ int64) {})
}

func loadParquet(t testing.TB, db *engine.DB, o Options, file string) error {
	_, err := Import{Options: o, Memory: testMemory}.Run(t.Context(), db, "t", piped(t, file))
	return err
}

// inferParquet returns the columns that the files get with the key k, each as its name and type.
func inferParquet(t testing.TB, files ...string) (columns []string) {
	t.Helper()
	inputs := func(use func(Input) error) (err error) {
		for _, file := range files {
			err = errors.Join(err, piped(t, file)(use))
		}
		return err
	}
	inferred, err := Infer(t.Context(), []engine.Column{{Name: "k", Role: engine.PartitionKey}}, inputs, Options{})
	must(t, err)
	for _, c := range inferred {
		columns = append(columns, c.Name+" "+string(c.Type))
	}
	return columns
}

func wantColumns(t testing.TB, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got the columns\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// parquetOf returns the export of a table with the given columns, whose rows are JSON lines.
func parquetOf(t testing.TB, rows string, columns ...string) string {
	t.Helper()
	db := newTable(t, columns...)
	_, err := load(t, db, Options{}, rows)
	must(t, err)
	file, err := export(t, db, Export{Format: record.Parquet})
	must(t, err)
	return file
}

func TestParquetKeepsColumnTypes(t *testing.T) {
	var others []string
	for typ := range edges {
		others = append(others, fmt.Sprintf("%s %[1]s", typ))
		if typ != keycodec.Counter {
			others = append(others, fmt.Sprintf("%s_map map<%[1]s, frozen<set<%[1]s>>>", typ), fmt.Sprintf("%s_list frozen<list<%[1]s>>", typ))
		}
	}
	slices.Sort(others)
	for _, row := range []string{`{"k":1}`, `{"k":1,"decimal":1E+3,"varint":1E+40,"instant":"0001-01-01T00:00:00Z"}`} {
		file := parquetOf(t, row, append([]string{"k int partition"}, others...)...)
		wantColumns(t, inferParquet(t, file), append([]string{"k int"}, others...)...)
	}
}

func TestParquetFilesOfDifferentTypes(t *testing.T) {
	first := parquetOf(t, `{"k":1}`, "k int partition", "at instant", "v boolean")
	second := parquetOf(t, `{"k":2}`, "k bigint partition", "at timestamp", "v date")
	wantColumns(t, inferParquet(t, first, second), "k bigint", "at instant", "v text")
}

func TestParquetIntoOtherTypes(t *testing.T) {
	file := parquetOf(t, `{"k":1,"at":"2024-01-31T00:00:00.0004Z","name":"0x5a6f65","n":[1.50]}`,
		"k bigint partition", "at instant", "name blob", "n list<decimal>")
	db := newTable(t, "k text partition", "at timestamp", "name text", "n set<double>")
	var o Options
	wantError(t, loadParquet(t, db, o, file), `row 1: column "at": value "2024-01-31T00:00:00.0004`)
	o.Values.Round = true
	must(t, loadParquet(t, db, o, file))
	wantRows(t, db, `"1"|2024-01-31T00:00:00.000Z|"Zoe"|{1.5}`)

	file = parquetOf(t, `{"k":1,"names":["0xff"]}`, "k int partition", "names list<blob>")
	wantError(t, loadParquet(t, newTable(t, "k int partition", "names list<text>"), o, file), "UTF-8")
}

// The library writes a slice without the list tag in the older form, as a repeated field.
func TestParquetOfAnotherWriter(t *testing.T) {
	type point struct {
		X int32 `parquet:"x"`
	}
	type row struct {
		K      int32   `parquet:"k"`
		Old    []int64 `parquet:"old"`
		Points []point `parquet:"points"`
	}
	var file strings.Builder
	stale := library.KeyValueMetadata("ringstone.table", `{"types":{"k":"boolean","old":"set<date>"}}`)
	must(t, library.Write(&file, []row{{1, []int64{2, 1}, []point{{3}, {4}}}, {K: 2}}, stale))
	wantColumns(t, inferParquet(t, file.String()), "k int", "old frozen<list<bigint>>", "points frozen<list<frozen<struct<x int>>>>")
	db := newTable(t, "k int partition", "old frozen<list<bigint>>", "points text")
	must(t, loadParquet(t, db, Options{}, file.String()))
	wantRows(t, db, `1|[2, 1]|"[{\"x\":3},{\"x\":4}]"`, `2|[]|"[]"`)
}

func TestParquetHasRowGroupsWithinTheBudget(t *testing.T) {
	const seed = 1
	t.Log("seed", seed)
	random := rand.NewChaCha8([32]byte{seed})
	columns := []string{"k int partition", "v list<blob>"}
	db := newTable(t, columns...)
	table, err := db.Table("t")
	must(t, err)
	for k := range 500 {
		blobs := make([][]byte, k%100)
		for i := range blobs {
			blobs[i] = make([]byte, 100)
			_, _ = random.Read(blobs[i]) // it never fails
		}
		list, err := keycodec.Type("list<blob>").ValueOf(blobs)
		must(t, err)
		must(t, table.Put(t.Context(), engine.Row{keycodec.FromWord(keycodec.KindInt, uint64(k)), list}))
	}
	ex := Export{Format: record.Parquet, Memory: 8 << 20}
	file, err := export(t, db, ex)
	must(t, err)
	opened, err := library.OpenFile(strings.NewReader(file), int64(len(file)))
	must(t, err)
	for _, group := range opened.Metadata().RowGroups {
		if group.TotalByteSize > ex.Memory/8 {
			t.Errorf("a row group has %d bytes", group.TotalByteSize)
		}
	}
	must(t, roundTrip(t, db, columns, ex))
}

// Pages have checksums. The footer has none, so damage there may also go unseen.
func TestDamagedParquet(t *testing.T) {
	columns := []string{"k int partition", "m map<text, frozen<list<int>>>", "v text"}
	file := parquetOf(t, `{"k":1,"m":{"a":[1,2],"b":[]},"v":"precious"}`+"\n"+`{"k":2}`, columns...)
	db := newTable(t, columns...)
	wantDamaged := func(file string) {
		t.Helper()
		if err := loadParquet(t, db, Options{}, file); !errors.Is(err, parquet.ErrDamaged) {
			t.Errorf("got %v for a damaged file of %d bytes", err, len(file))
		}
	}
	wantDamaged(strings.Replace(file, "precious", "previous", 1))
	for _, size := range []int{len(parquet.Magic), 20, len(file) / 2, len(file) - 1} {
		wantDamaged(file[:size])
	}
	// A version, and then a schema that claims 2^31 - 1 elements.
	wantDamaged("PAR1" + "\x15\x02\x19\xfc\xff\xff\xff\xff\x07" + "\x09\x00\x00\x00PAR1")
	for i := range len(file) {
		for _, flip := range []byte{0x01, 0x02, 0x10, 0x80, 0xff} {
			damaged := []byte(file)
			damaged[i] ^= flip
			if rows, err := countParquetRows(damaged); err == nil && rows != 2 {
				t.Errorf("with byte %d changed by %#x there are %d rows and no error", i, flip, rows)
			}
		}
	}
}

func TestInfiniteTimesInParquetAreRefused(t *testing.T) {
	for _, c := range []struct {
		typ     string
		node    library.Node
		largest int64
	}{
		{"date", library.Date(), math.MaxInt32},
		{"timestamp", library.Timestamp(library.Millisecond), math.MaxInt64},
		{"instant", library.Timestamp(library.Microsecond), math.MaxInt64},
		{"instant", library.TimestampAdjusted(library.Microsecond, false), math.MaxInt64},
		{"instant", library.Timestamp(library.Nanosecond), math.MaxInt64},
	} {
		for _, n := range []int64{c.largest, -c.largest, -c.largest - 1} {
			db := newTable(t, "k int partition", "v "+c.typ)
			wantError(t, loadParquet(t, db, Options{}, parquetOfInteger(t, c.node, n)), "infinity")
			wantRows(t, db)
		}
	}
}

func TestATimeOfDayInParquetDoesNotWrapAround(t *testing.T) {
	db := newTable(t, "k int partition", "v time")
	wantError(t, loadParquet(t, db, Options{}, parquetOfInteger(t, library.Time(library.Microsecond), 1<<61)), `column "v"`)
}

// parquetOfInteger returns another program's file of one row, whose column v stores n.
func parquetOfInteger(t *testing.T, node library.Node, n int64) string {
	t.Helper()
	v := library.Int64Value(n)
	if node.Type().Kind() == library.Int32 {
		v = library.Int32Value(int32(n))
	}
	var file strings.Builder
	w := library.NewGenericWriter[any](&file, library.NewSchema("t", library.Group{"k": library.Int(32), "v": node}))
	_, err := w.WriteRows([]library.Row{{library.Int32Value(1).Level(0, 0, 0), v.Level(0, 0, 1)}})
	must(t, errors.Join(err, w.Close()))
	return file.String()
}

func TestADamagedPageHeaderAllocatesLittle(t *testing.T) {
	type row struct{ K *int64 }
	var file bytes.Buffer
	rows := slices.Repeat([]row{{new(int64)}}, 1000)
	must(t, library.Write(&file, rows, library.PageBufferSize(64), library.DataPageVersion(1), library.Compression(&library.Snappy)))
	const start = len("PAR1")
	for name, damage := range map[string]func(*format.PageHeader){
		"compressed size":   func(h *format.PageHeader) { h.CompressedPageSize = 1 << 30 },
		"uncompressed size": func(h *format.PageHeader) { h.UncompressedPageSize = 1 << 29 },
		"number of values":  func(h *format.PageHeader) { h.DataPageHeader.V.NumValues = 1 << 28 },
	} {
		var header format.PageHeader
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(file.Bytes()[start:])
		must(t, thrift.NewDecoder(reader).Decode(&header))
		damage(&header)
		encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
		must(t, err)
		damaged := slices.Concat(file.Bytes()[:start], encoded, file.Bytes()[start+reader.BytesRead():])

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err = countParquetRows(damaged)
		runtime.ReadMemStats(&after)
		allocated := after.TotalAlloc - before.TotalAlloc
		if !errors.Is(err, parquet.ErrDamaged) || allocated > 64<<20 {
			t.Errorf("with a huge %s: allocated %d bytes, and got %v", name, allocated, err)
		}
	}
}

func countParquetRows(file []byte) (rows int, err error) {
	r, err := parquet.Open(bytes.NewReader(file), int64(len(file)), func(string, []string) (keycodec.Type, bool) { return "", true })
	if err != nil {
		return 0, err
	}
	defer r.Close()
	var row record.Record
	for ; ; rows++ {
		err := r.Next(&row)
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return rows, err
		}
	}
}
