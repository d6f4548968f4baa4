package salvage_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/salvage"
)

// twoTables has a flushed row in each of two tables, which then swap names. One is flushed again.
func twoTables() folder {
	return build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) error {
		others, err := engine.OpenTable[item](db, "others", nil)
		return errors.Join(err,
			items.Put(ctx, item{P: 1, N: 1}), others.Put(ctx, item{P: 2, N: 2}), db.Flush(ctx),
			db.RenameTables(ctx, map[string]string{"items": "others", "others": "items"}),
			db.RenameColumns(ctx, "others", map[string]string{"p": "c", "c": "p"}),
			items.Put(ctx, item{P: 3, N: 3}), db.Flush(ctx),
		)
	})
}

func TestRenamesSurviveALostManifest(t *testing.T) {
	f := twoTables()
	if v := verify(t, f.disk(t), "db"); len(v.Problems) > 0 {
		t.Fatalf("verify finds %+v", v.Problems)
	}
	disk := f.with("MANIFEST", remove).disk(t)
	_, got := rescue(t, disk, salvage.Options{})
	same(t, "with the reserve", got, f.rows(t))
	m, err := manifest.Read(disk, "new")
	check(t, err)
	if renamed := m.Tables[0].Schema; renamed.Name != "others" || renamed.Partition[0].Name != "c" {
		t.Errorf("the first table is %+v", renamed.Definition)
	}
}

// The files alone cannot tell a rename from a drop, but a backup that has both tables can.
func TestRenamesWithOnlyTheFilesLeft(t *testing.T) {
	f := twoTables()
	lost := f.with("MANIFEST", remove).with("RESERVE", remove)
	report, _ := rescue(t, lost.disk(t), salvage.Options{})
	if !slices.ContainsFunc(report.Notes, func(note string) bool { return strings.Contains(note, "If the older was renamed") }) {
		t.Errorf("the report is %+v", report)
	}

	disk := lost.disk(t)
	check(t, disk.MkdirAll("backup"))
	check(t, disk.WriteFile("backup/MANIFEST", f["MANIFEST"]))
	_, got := rescue(t, disk, salvage.Options{Schemas: "backup"})
	if want := f.rows(t); len(got) != len(want) {
		t.Errorf("got the rows %v, want %v", got, want)
	}
}
