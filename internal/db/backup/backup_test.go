package backup_test

import (
	"path/filepath"
	"testing"

	"github.com/ringstone/ringstone/engine"
)

type item struct {
	Key int32 `ringstone:"key,partition"`
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBackupCopiesOnlyNewFilesAndRemovesObsoleteOnes(t *testing.T) {
	ctx := t.Context()
	db, err := engine.Open(t.TempDir(), &engine.Options{Memory: 16 << 20})
	must(t, err)
	defer func() { must(t, db.Close()) }()
	items, err := engine.OpenTable[item](db, "items", nil)
	must(t, err)

	dest := t.TempDir()
	backUp := func(when string, wantFiles, wantNew int) {
		t.Helper()
		stats, err := db.Backup(ctx, dest)
		must(t, err)
		onDisk, err := filepath.Glob(filepath.Join(dest, "*.sst"))
		must(t, err)
		if stats.Files != wantFiles || stats.NewFiles != wantNew || len(onDisk) != wantFiles {
			t.Errorf("%s: got %+v and the files %v, want %d of which %d are new", when, stats, onDisk, wantFiles, wantNew)
		}
	}
	must(t, items.Put(ctx, item{Key: 1}))
	must(t, db.Flush(ctx))
	backUp("at first", 1, 1)
	backUp("with no change", 1, 0)
	must(t, items.Put(ctx, item{Key: 2}))
	backUp("with a row in the memtable", 2, 1)
	must(t, db.Compact(ctx))
	backUp("after a compaction", 1, 1)
}
