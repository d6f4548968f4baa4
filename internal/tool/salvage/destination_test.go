package salvage_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/tool/salvage"
)

func damagedDisk(t *testing.T) *crashfs.FS {
	f := small()
	return f.with(first, flip(f.page(t, first, "filter").Offset+9)).disk(t)
}

// wholeOrNothing wants "new" to be the whole database, or to be none and be made again.
func wholeOrNothing(t *testing.T, what string, fs *crashfs.FS) {
	t.Helper()
	got, err := read(t, fs, "new")
	if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, errs.ErrNoDatabase) {
		_, got = rescue(t, fs, salvage.Options{})
	} else {
		check(t, err)
	}
	same(t, what, got, small().rows(t))
}

func TestCrashLeavesNoPartialDatabase(t *testing.T) {
	fs := damagedDisk(t)
	images := map[string]*crashfs.FS{}
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind.Mutates() && !strings.HasPrefix(op.Name, "new") {
			t.Errorf("the source is changed: %v", op)
		}
		if op.Kind.Mutates() {
			n := uint64(len(images))
			images[fmt.Sprint("killed before ", n, op)] = fs.Kill()
			images[fmt.Sprint("crashed before ", n, op)] = fs.Crash(n)
		}
		return nil
	})
	_, want := rescue(t, fs, salvage.Options{})
	for what, image := range images {
		wholeOrNothing(t, what, image)
	}
	got, err := read(t, fs.Crash(0), "new")
	check(t, err)
	same(t, "after it has returned", got, want)
}

func TestFailureLeavesNoPartialDatabase(t *testing.T) {
	kinds := []crashfs.Kind{crashfs.Create, crashfs.Write, crashfs.Sync, crashfs.Rename, crashfs.SyncDir, crashfs.List}
	for n := 1; ; n++ {
		fs := damagedDisk(t)
		fs.SetHook(crashfs.FailOnce(n, kinds...))
		_, err := salvage.Run(t.Context(), env.New(fs, nil), "db", "new", salvage.Options{})
		if fs.Count(kinds...) < n {
			return
		}
		fs.SetHook(nil)
		if err != nil && !errors.Is(err, crashfs.ErrInjected) || fs.OpenFiles() > 0 {
			t.Fatalf("call %d: error %v, with %d files open", n, err, fs.OpenFiles())
		}
		wholeOrNothing(t, fmt.Sprint("call ", n), fs)
	}
}

func TestCancelLeavesNoDatabase(t *testing.T) {
	fs := damagedDisk(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := salvage.Run(ctx, env.New(fs, nil), "db", "new", salvage.Options{Progress: func(done, total int64) {
		if done > total/2 {
			cancel()
		}
	}})
	if names, _ := fs.List("new"); !errors.Is(err, context.Canceled) || len(names) != 2 {
		t.Fatalf("error %v, and the folder has %v", err, names)
	}
	wholeOrNothing(t, "cancelled", fs)
}

func TestADatabaseIsNeverReplaced(t *testing.T) {
	fs := damagedDisk(t)
	rescue(t, fs, salvage.Options{})
	fs.SetHook(func(op crashfs.Op) error {
		if op.Kind.Mutates() {
			t.Errorf("it does %v", op)
		}
		return nil
	})
	for _, dest := range []string{"new", "db"} {
		if _, err := salvage.Run(t.Context(), env.New(fs, nil), "db", dest, salvage.Options{}); !errors.Is(err, errs.ErrInvalid) {
			t.Errorf("to %s: error %v", dest, err)
		}
	}
}
