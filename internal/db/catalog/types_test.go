package catalog_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/base/usertype"
	"github.com/ringstone/ringstone/internal/testing/storetest"
	"github.com/ringstone/ringstone/keycodec"
)

const point = "frozen<struct point<x int>>"

func addField(typ keycodec.Type) func([]keycodec.Field) ([]keycodec.Field, error) {
	return func(fields []keycodec.Field) ([]keycodec.Field, error) {
		return append(fields, keycodec.Field{Name: "y", Type: typ}), nil
	}
}

// createTable makes a table whose key has the first type, and whose other columns have the rest.
func createTable(t *testing.T, db *storetest.DB, name string, types ...keycodec.Type) {
	t.Helper()
	d := schema.Definition{Name: name}
	for i, typ := range types {
		d.Columns = append(d.Columns, schema.Column{Name: fmt.Sprint("c", i), Type: typ})
	}
	d.Columns[0].Role = schema.Partition
	storetest.Must(t, db.Catalog.Create(t.Context(), d))
}

func expectColumns(t *testing.T, db *storetest.DB, table string, want ...keycodec.Type) {
	t.Helper()
	for i, c := range db.Current.Peek().Named(table).Schema.Columns {
		if c.Type != want[i] {
			t.Errorf("column %d of %s is %s, want %s", i, table, c.Type, want[i])
		}
	}
}

func expectTypes(t *testing.T, db *storetest.DB, want usertype.Set) {
	t.Helper()
	if got := db.Versions.Types(); !maps.Equal(got, want) {
		t.Errorf("got the types %v, want %v", got, want)
	}
}

func TestAlterTypeDurablyChangesEveryUseAndNothingElse(t *testing.T) {
	const grown = "frozen<struct point<x int, y text>>"
	uses := func(p keycodec.Type) []keycodec.Type {
		return []keycodec.Type{
			p, usertype.Unfreeze(p), "map<" + p + ", frozen<tuple<int, frozen<list<" + p + ">>>>>", "frozen<struct line<a " + p + ">>",
			"struct point<x text>", "struct<x int>", `struct<"` + point + `" int>`,
		}
	}
	db := storetest.Open(t)
	storetest.Must(t, db.Catalog.CreateType(t.Context(), point))
	storetest.Must(t, db.Catalog.CreateType(t.Context(), "struct line<a "+point+">"))
	createTable(t, db, "t", uses(point)...)
	storetest.Must(t, db.Catalog.AlterType(t.Context(), "point", addField(keycodec.Text)))
	for seed := range uint64(crashes) {
		t.Log("seed", seed)
		recovered := db.Recover(seed)
		expectTypes(t, recovered, usertype.Set{"point": grown, "line": "frozen<struct line<a " + grown + ">>"})
		expectColumns(t, recovered, "t", uses(grown)...)
	}
}

func TestRefusedChangesToTypesChangeNothing(t *testing.T) {
	db := storetest.Open(t)
	ctx := t.Context()
	storetest.Must(t, db.Catalog.CreateType(ctx, point))
	createTable(t, db, "value", keycodec.Int, point)
	createTable(t, db, "key", point)
	retype := func([]keycodec.Field) ([]keycodec.Field, error) {
		return []keycodec.Field{{Name: "x", Type: keycodec.Text}}, nil
	}
	for _, err := range []error{
		db.Catalog.CreateType(ctx, "struct point<other int>"),
		db.Catalog.CreateType(ctx, "struct fresh<x int>", point),
		db.Catalog.CreateType(ctx, "struct twice<x int>", "struct twice<y int>"),
		db.Catalog.CreateType(ctx, "struct<x int>"),
		db.Catalog.CreateType(ctx, keycodec.Int),
		db.Catalog.CreateType(ctx, "nonsense"),
		db.Catalog.AlterType(ctx, "point", addField(keycodec.Duration)),
		db.Catalog.AlterType(ctx, "point", addField("list<"+point+">")),
		db.Catalog.AlterType(ctx, "point", retype),
		db.Catalog.AlterType(ctx, "missing", addField(keycodec.Int)),
		db.Catalog.DropTypes(ctx, []string{"point"}),
		db.Catalog.DropTypes(ctx, []string{"missing"}),
	} {
		storetest.ExpectError(t, err, errs.ErrSchema)
	}
	expectTypes(t, db, usertype.Set{"point": point})
	expectColumns(t, db, "value", keycodec.Int, point)
}

func TestTypesOutlastAJournalAndTheLastCanBeDropped(t *testing.T) {
	db := storetest.Open(t)
	storetest.Must(t, db.Catalog.CreateType(t.Context(), point))
	for i := range 3 {
		db.CreateTable(fmt.Sprint(strings.Repeat("t", 20<<10), i))
	}
	if !db.Versions.Manifest.HasJournal() {
		t.Fatal("the tables are not in a journal")
	}
	db = db.Recover(0)
	expectTypes(t, db, usertype.Set{"point": point})
	storetest.Must(t, db.Catalog.DropTypes(t.Context(), []string{"point"}))
	expectTypes(t, db.Recover(0), nil)
}
