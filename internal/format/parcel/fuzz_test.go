package parcel_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/parcel"
	"github.com/ringstone/ringstone/keycodec"
)

func open(t *testing.T) *engine.DB {
	db := must(engine.Open("", &engine.Options{InMemory: true, Memory: 4 << 20, Clock: func() time.Time { return time.UnixMicro(150) }}))
	t.Cleanup(func() { must(0, db.Close()) })
	return db
}

// contents returns all of a database, having checked that each way to read a row agrees.
func contents(t *testing.T, db *engine.DB) (all string) {
	for _, s := range must(db.Schemas()) {
		table := must(db.Table(s.Name))
		rows := must(table.Scan().All(ctx))
		mirror := must(table.Scan().Reverse().All(ctx))
		slices.Reverse(mirror)
		if fmt.Sprint(mirror) != fmt.Sprint(rows) {
			t.Fatalf("forward %v, in reverse %v", rows, mirror)
		}
		for _, r := range rows {
			var key []any
			for _, role := range []engine.Role{engine.PartitionKey, engine.ClusteringKey} {
				for i, c := range s.Columns {
					if c.Role == role {
						key = append(key, r[i])
					}
				}
			}
			if got, err := table.Get(ctx, key...); err != nil || fmt.Sprint(got) != fmt.Sprint(r) {
				t.Fatalf("a scan gives %v, and a get %v, %v", r, got, err)
			}
		}
		all += fmt.Sprint(s.Name, rows)
	}
	return all
}

// checkImport holds any bytes to this: they are refused by name, or give a database that
// works, and that can be compacted and moved on.
func checkImport(t *testing.T, b []byte) (accepted bool) {
	if _, err := engine.ReadReceipt(ctx, bytes.NewReader(b)); errors.Is(err, engine.ErrCorrupt) || errors.Is(err, engine.ErrVersion) {
		return false
	}
	db := open(t)
	next := open(t)
	must(db.ImportRange(ctx, bytes.NewReader(b)))
	want := contents(t, db)
	var onward bytes.Buffer
	exportTo(db, &onward, engine.Range{WholeRing: true})
	must(next.ImportRange(ctx, &onward))
	must(0, db.Compact(ctx))
	if compacted, moved := contents(t, db), contents(t, next); compacted != want || moved != want {
		t.Fatalf("imported %s\ncompacted %s\nmoved on %s", want, compacted, moved)
	}
	return true
}

func FuzzImport(f *testing.F) {
	f.Add(sample(f))
	f.Add(documented(f))
	f.Add(build(f, parcel.Area{Route: route("a")}, stored(table.Layouts[row.Rows], put(1, "a"), put(2, "bb"), put(3, "ccc"))))
	f.Fuzz(func(t *testing.T, b []byte) {
		checkImport(t, b)
		checkImport(t, resealed(b))
	})
}

func TestSampleImports(t *testing.T) {
	db := open(t)
	must(db.ImportRange(ctx, bytes.NewReader(sample(t))))
	const want = "t[[a 1 a 9 null 7 null] [a 2 a 1 null null null] [a 2 b null one null null] [a 2 c, a long one null two null null] " +
		"[a 2 d 3 null null null] [a 3 a null null null null] [a 4 a 4 null null null] [a 5  null null null null] [a 9 é null null null null]]"
	if got := contents(t, db); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

func TestEachByteChangedUnderGoodChecksums(t *testing.T) {
	good := sample(t)
	accepted := 0
	step := 1
	if testing.Short() {
		step = 7
	}
	for i := 0; i < len(good); i += step {
		b := bytes.Clone(good)
		b[i] ^= 1 << (i % 3)
		if checkImport(t, resealed(b)) {
			accepted++
		}
	}
	t.Logf("%d of %d accepted", accepted, len(good)/step)
	if accepted == 0 {
		t.Error("the checksums were not made good")
	}
}

// A cell of an unknown column must not wait in a file for a column to be given its id.
func TestAKeptBlockHoldsNoOtherColumn(t *testing.T) {
	const next = list + 1
	wider := &row.Layout{Columns: append(slices.Clone(table.Layouts[row.Rows].Columns), row.Column{ID: next})}
	spilled := word(next, 1)
	spilled.Time--
	db := open(t)
	must(db.ImportRange(ctx, bytes.NewReader(build(t, parcel.Area{}, stored(wider, put(1, "a", word(next, 1))), stored(wider, put(2, "a", spilled))))))
	must(0, db.AddColumns(ctx, "t", engine.Column{Name: "new", Type: keycodec.Int}))
	if got := fmt.Sprint(must(must(db.Table("t", "new")).Scan().All(ctx))); got != "[[null] [null]]" {
		t.Errorf("the new column holds %s", got)
	}
}
