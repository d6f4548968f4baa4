package engine_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/keycodec"
)

func TestNamedTypesReachCopiesAndReaders(t *testing.T) {
	ctx := t.Context()
	root := t.TempDir()
	open := func(name string, readOnly bool) *engine.DB {
		t.Helper()
		db, err := engine.Open(filepath.Join(root, name), &engine.Options{ReadOnly: readOnly, Memory: 16 << 20})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { db.Close() })
		return db
	}
	db := open("db", false)
	follower := open("db", true)
	if err := db.CreateType(ctx, "struct point<x int>"); err != nil {
		t.Fatal(err)
	}
	_, err := db.Backup(ctx, filepath.Join(root, "backup"))
	if err := errors.Join(err, db.Checkpoint(ctx, filepath.Join(root, "checkpoint")), follower.CatchUp(ctx)); err != nil {
		t.Fatal(err)
	}
	for name, other := range map[string]*engine.DB{
		"backup": open("backup", false), "checkpoint": open("checkpoint", false), "reader": open("db", true), "follower": follower,
	} {
		if got, err := other.Types(); err != nil || !slices.Equal(got, []keycodec.Type{"frozen<struct point<x int>>"}) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}

	if err := follower.DropType(ctx, "point"); !errors.Is(err, engine.ErrReadOnly) {
		t.Errorf("a reader's DropType gave %v", err)
	}
	if err := db.RenameFields(ctx, "point", map[string]string{"y": "z"}); !errors.Is(err, engine.ErrSchema) {
		t.Errorf("renaming a missing field gave %v", err)
	}
	db.Close()
	if _, err := db.Types(); !errors.Is(err, engine.ErrClosed) {
		t.Errorf("after Close, Types gave %v", err)
	}
}
