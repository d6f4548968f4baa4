package readonly_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/readonly"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
)

const dir = "db"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sstPath(number uint64) string { return filepath.Join(dir, sstable.Name(number)) }

// install writes an empty file with the given number, and a manifest that lists only that.
func install(t *testing.T, disk env.FS, number uint64) {
	must(t, disk.MkdirAll(dir))
	file, err := disk.Create(sstPath(number))
	must(t, err)
	must(t, file.Close())
	table, err := schema.New(schema.Definition{ID: 1, Name: "t"}.With(schema.Column{Name: "k", Type: "int", Role: schema.Partition}))
	must(t, err)
	run := manifest.SortedRun{ID: 1, Files: []manifest.File{{Number: number}}}
	m := &manifest.Manifest{
		Counters: manifest.Counters{LastTable: 1, LastFile: number},
		Tables:   []manifest.Table{{Schema: table, Runs: []manifest.SortedRun{run}}},
	}
	w := manifest.Writer{FS: disk, Dir: dir}
	must(t, w.Write(m, manifest.NewFiles))
}

// hookFS calls a function before one file is opened, and fails the Open with its error.
type hookFS struct {
	env.FS
	path   string
	before func() error
}

func (h hookFS) Open(path string) (env.File, error) {
	if path == h.path {
		if err := h.before(); err != nil {
			return nil, err
		}
	}
	return h.FS.Open(path)
}

func TestHoldFollowsACompactionAndOutlastsTheNext(t *testing.T) {
	for name, hold := range map[string]func(env.FS, string) (*readonly.Held, error){
		"Hold":        readonly.Hold,
		"HoldCorrupt": readonly.HoldCorrupt,
	} {
		t.Run(name, func(t *testing.T) {
			disk := env.Memory()
			install(t, disk, 2)
			compact := func() error {
				install(t, disk, 3)
				return disk.Remove(sstPath(2))
			}
			held, err := hold(hookFS{FS: disk, path: sstPath(2), before: compact}, dir)
			must(t, err)
			defer held.Close()
			if held.Manifest.LastFile != 3 {
				t.Fatalf("the held manifest lists file %d, want 3", held.Manifest.LastFile)
			}
			must(t, disk.Remove(sstPath(3)))
			for range 2 {
				file, err := held.Overlay().Open(sstPath(3))
				must(t, err)
				_, err = file.Size()
				must(t, errors.Join(err, file.Close()))
			}
		})
	}
}

func TestOnlyHoldCorruptToleratesALostManifest(t *testing.T) {
	disk := env.Memory()
	install(t, disk, 2)
	must(t, disk.Remove(filepath.Join(dir, manifest.Name)))
	if _, err := readonly.Hold(disk, dir); !errors.Is(err, errs.ErrCorrupt) {
		t.Errorf("Hold: got %v, want ErrCorrupt", err)
	}
	held, err := readonly.HoldCorrupt(disk, dir)
	must(t, err)
	defer held.Close()
	if !errors.Is(held.ManifestErr, fs.ErrNotExist) || !slices.Contains(held.Names, sstable.Name(2)) {
		t.Errorf("HoldCorrupt: got the error %v and the names %v", held.ManifestErr, held.Names)
	}
}

func TestOnlyHoldCorruptToleratesAFileThatDoesNotOpen(t *testing.T) {
	disk := hookFS{FS: env.Memory(), path: sstPath(2), before: func() error { return fs.ErrPermission }}
	install(t, disk, 2)
	if _, err := readonly.Hold(disk, dir); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("Hold: got %v, want ErrPermission", err)
	}
	held, err := readonly.HoldCorrupt(disk, dir)
	must(t, err)
	defer held.Close()
	if _, err := held.Overlay().Open(sstPath(2)); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("opening the file: got %v, want ErrPermission", err)
	}
}
