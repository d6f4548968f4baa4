package compat_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

const (
	// nestedTypes lies beside fixtures, and has sums of its own.
	nestedTypes          = "../nested-types/"
	sumOfNestedTypesSums = "db0a655dc91032a165b5bf241510cb1d81ae36c398e3e5fb33ee8f322e03140a"

	address = "struct address<street text, zip int, floor int>"
)

var nestedSchema = engine.Schema{Name: "t", Columns: []engine.Column{
	{Name: "home", Type: "frozen<" + address + ">", Role: engine.PartitionKey},
	{Name: "tags", Type: "frozen<set<text>>", Role: engine.PartitionKey},
	{Name: "at", Type: "frozen<tuple<int, text>>", Role: engine.ClusteringKey, Descending: true},
	{Name: "path", Type: "frozen<list<frozen<map<text, int>>>>", Role: engine.ClusteringKey},
	{Name: "point", Type: "vector<float, 2>", Role: engine.ClusteringKey},
	{Name: "office", Type: address, Role: engine.Static},
	{Name: "wait", Type: keycodec.Duration},
	{Name: "past", Type: "list<frozen<" + address + ">>"},
	{Name: "pair", Type: "frozen<tuple<duration, vector<float, 1>>>"},
}}

// nestedPartitions is what was written: for each partition its key and static value, and its rows in their order.
var nestedPartitions = []struct {
	home, tags, office string
	rows               []string
}{
	{"{street: 'Main', zip: null, floor: null}", "{}", "{street: null, zip: 7, floor: null}", []string{
		"(1, 'a') | [] | [0.0, 0.0] | 1y2mo3d4h5m6s7ms | [{street: '', zip: -1, floor: null}] | (-90d, [0.5])",
		"(1, null) | [{}] | [-1.5, 2.0] | 0s | null | (null, null)",
		"(1, null) | [{'a': -1}] | [-0.0, NaN] | null | [{street: null, zip: null, floor: null}] | null",
		"(1, null) | [{'a': -1}] | [0.0, -Infinity] | -1mo | null | (null, [-2.0])",
		"(-1, 'z') | [{'a': 1, 'b': 2}, {}] | [1.0, 1.0] | null | null | null",
		"(null, null) | [] | [1.0, 1.0] | 30d | null | null",
	}},
	{"{street: 'Main', zip: null, floor: 3}", "{'a', 'b'}", "{street: 'High', zip: 1, floor: 2}", []string{
		"(2, '') | [] | [1.0, 1.0] | 1h | [{street: 'Low', zip: null, floor: 9}, {street: 'Low', zip: 2, floor: null}] | (1d, null)",
		"(0, 'it''s') | [] | [1.0, 1.0] | 2h | null | null",
		"(0, 'it''s') | [{'': 0}] | [1.0, 1.0] | 3h | null | null",
		"(null, 'a') | [] | [1.0, 1.0] | 4h | null | null",
	}},
}

// checkNested finds each of nestedPartitions by its key, and each of their rows by its own.
func checkNested(t *testing.T, db *engine.DB) {
	t.Helper()
	schema, err := db.Schema("t")
	must(t, err)
	sameLines(t, "the schema", definition(schema), definition(nestedSchema))
	r := reader{t, tableOf(t, db, "t"), schema.Columns}
	rows := 0
	for _, p := range nestedPartitions {
		home, homeErr := schema.Columns[0].Type.Parse(p.home)
		tags, tagsErr := schema.Columns[1].Type.Parse(p.tags)
		must(t, errors.Join(homeErr, tagsErr))
		var got []string
		for _, row := range r.all(r.Partition(home, tags).Query) {
			var cells []string
			for i, v := range row {
				cells = append(cells, schema.Columns[i].Type.Format(v))
			}
			sameLines(t, "the partition", []string{cells[0], cells[1], cells[5]}, []string{p.home, p.tags, p.office})
			got = append(got, strings.Join(slices.Concat(cells[2:5], cells[6:]), " | "))
		}
		sameLines(t, p.home, got, p.rows)
		rows += len(got)
	}
	if all := r.all(r.Scan()); len(all) != rows {
		t.Errorf("the table has %d rows, want %d", len(all), rows)
	}
	r.checkLookups()
}

func TestNestedTypesInAFolder(t *testing.T) {
	unchanged(t, nestedTypes, sumOfNestedTypesSums)
	dir := copyOf(t, nestedTypes+"db")
	verify(t, dir)
	if n := countPackedCommits(t, dir); n != 1 {
		t.Errorf("the log has %d packed commits, want 1", n)
	}
	checkNested(t, open(t, dir, readOnly(at(soon))))

	db := open(t, dir, at(soon))
	must(t, db.Compact(ctx))
	checkNested(t, db)
	types, err := db.Types()
	must(t, err)
	if !slices.Equal(types, []keycodec.Type{"frozen<" + address + ">"}) {
		t.Errorf("the named types are %v", types)
	}
}

func TestNestedTypesInAParcel(t *testing.T) {
	db := open(t, t.TempDir(), at(soon))
	receipt, err := db.ImportRange(ctx, bytes.NewReader(fixture(t, nestedTypes+"all.parcel")))
	must(t, err)
	checkNested(t, db)
	must(t, open(t, copyOf(t, nestedTypes+"db"), at(soon)).DropExported(ctx, receipt))
}

func TestNestedTypesInASealedBatch(t *testing.T) {
	db := open(t, t.TempDir(), at(soon))
	must(t, db.CreateTable(ctx, nestedSchema))
	b := db.NewBatch()
	must(t, b.AddSealed(fixture(t, nestedTypes+"batch.sealed")))
	must(t, b.Commit(ctx))
	checkNested(t, db)
}

// These find the feature of nested types where docs/format puts it, and not by the code's own constants.

func manifestIsMarked(t *testing.T, dir string) bool {
	t.Helper()
	b, err := os.ReadFile(filepath.Join(dir, "MANIFEST"))
	must(t, err)
	return le.Uint32(b[12:])&0x40 != 0
}

func countMarkedSSTables(t *testing.T, dir string) (marked, all int) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.sst"))
	must(t, err)
	for _, path := range paths {
		b, err := os.ReadFile(path)
		must(t, err)
		if le.Uint32(b[len(b)-footerSize+16:])&0x40 != 0 {
			marked++
		}
	}
	return marked, len(paths)
}

func parcelIsMarked(t *testing.T, db *engine.DB, tables ...string) bool {
	t.Helper()
	snapshot, err := db.Snapshot()
	must(t, err)
	defer snapshot.Close()
	var parcel bytes.Buffer
	_, err = snapshot.ExportRange(ctx, &parcel, engine.Range{Tables: tables, WholeRing: true})
	must(t, err)
	return le.Uint16(parcel.Bytes()[10:])&0x40 != 0
}

func sealedIsMarked(t *testing.T, table *engine.Table[engine.Row], b *engine.Batch, row engine.Row) bool {
	t.Helper()
	must(t, table.In(b).Put(ctx, row))
	sealed, err := b.Seal()
	must(t, err)
	return sealed[4]>>4&0x8 != 0
}

// Each case has a table "plain", and a table "other" with one column of the type under test.
func TestNestedTypesMarkOnlyWhatUsesThem(t *testing.T) {
	for _, c := range []struct {
		column keycodec.Type
		role   engine.Role
		value  string
		marks  bool
	}{
		{"map<text, frozen<list<int>>>", engine.Regular, "{'a': [1]}", false},
		{"frozen<set<int>>", engine.Regular, "{}", false},
		{"frozen<set<int>>", engine.ClusteringKey, "{}", true},
		{"frozen<list<int>>", engine.PartitionKey, "[1]", true},
		{"struct<a int>", engine.Regular, "{a: 1}", true},
		{"frozen<tuple<int>>", engine.Regular, "(1)", true},
		{"duration", engine.Regular, "1d", true},
		{"vector<float, 1>", engine.Regular, "[1]", true},
		{"map<int, frozen<list<duration>>>", engine.Regular, "{1: [1d]}", true},
		{"map<frozen<tuple<int>>, int>", engine.Regular, "{(1): 1}", true},
	} {
		t.Run(fmt.Sprint(c.column, " ", c.role), func(t *testing.T) {
			expect := func(what string, got, want bool) {
				t.Helper()
				if got != want {
					t.Errorf("%s has the feature: %v, want %v", what, got, want)
				}
			}
			dir := t.TempDir()
			db := open(t, dir, at(soon))
			key := engine.Column{Name: "k", Type: keycodec.Int, Role: engine.PartitionKey}
			column := engine.Column{Name: "v", Type: c.column, Role: c.role}
			must(t, db.CreateTable(ctx, engine.Schema{Name: "plain", Columns: []engine.Column{key}}))
			must(t, db.CreateTable(ctx, engine.Schema{Name: "other", Columns: []engine.Column{key, column}}))
			expect("the manifest", manifestIsMarked(t, dir), c.marks)

			plain, other := tableOf(t, db, "plain"), tableOf(t, db, "other")
			one := keycodec.FromWord(keycodec.KindInt, 1)
			value, err := c.column.Parse(c.value)
			must(t, err)
			must(t, errors.Join(plain.Put(ctx, engine.Row{one}), other.Put(ctx, engine.Row{one, value}), db.Flush(ctx)))
			marked, all := countMarkedSSTables(t, dir)
			expect("some SSTable", marked > 0, c.marks)
			expect("every SSTable", marked == all, false)
			expect("a parcel of the plain table", parcelIsMarked(t, db, "plain"), false)
			expect("a parcel of both", parcelIsMarked(t, db, "plain", "other"), c.marks)
			expect("a batch for the plain table", sealedIsMarked(t, plain, db.NewBatch(), engine.Row{one}), false)
			expect("a batch for the other", sealedIsMarked(t, other, db.NewBatch(), engine.Row{one, value}), c.marks)

			must(t, errors.Join(db.DropTable(ctx, "other"), db.Close()))
			marked, _ = countMarkedSSTables(t, dir)
			expect("after the drop, some file", marked > 0 || manifestIsMarked(t, dir), false)
		})
	}
}

func TestANamedTypeMarksTheManifestUntilItIsDropped(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir, at(soon))
	must(t, db.CreateType(ctx, "frozen<"+address+">"))
	if !manifestIsMarked(t, dir) {
		t.Error("the manifest lacks the feature")
	}
	must(t, db.DropType(ctx, "address"))
	if manifestIsMarked(t, dir) {
		t.Error("the manifest keeps the feature")
	}
}
