package engine_test

// This file is the fixture of the corruption tests and the file fuzzers. It builds a small
// database with every kind of page, and reads it in every way. After any damage, a read must
// give the right rows or an error.

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/db/store"
)

const damageDir = "db"

type damageRow struct {
	Tenant string `ringstone:"tenant,partition,routing"`
	Device int32  `ringstone:"device,partition"`
	At     int64  `ringstone:"at,clustering,desc"`
	Label  string `ringstone:"label,static"`
	Temp   float64
	Note   string
}

type damageTable = engine.Table[damageRow]

var (
	damageNow     = time.Unix(1_700_000_000, 0)
	damageTenants = []string{"a", "b", "c"}
)

func damageMust(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// damageImage is the files of a folder, by name.
type damageImage map[string][]byte

func damageCapture(t testing.TB, fs env.FS) damageImage {
	names, err := fs.List(damageDir)
	damageMust(t, err)
	image := damageImage{}
	for _, name := range names {
		file, err := fs.Open(filepath.Join(damageDir, name))
		damageMust(t, err)
		size, err := file.Size()
		damageMust(t, err)
		image[name] = make([]byte, size)
		if size > 0 {
			_, err = file.ReadAt(image[name], 0)
		}
		damageMust(t, errors.Join(err, file.Close()))
	}
	return image
}

// with returns the image with one file replaced, or removed if content is nil.
func (m damageImage) with(name string, content []byte) damageImage {
	m = maps.Clone(m)
	m[name] = content
	if content == nil {
		delete(m, name)
	}
	return m
}

func (m damageImage) names(suffix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

func (m damageImage) mount(t testing.TB) env.FS {
	fs := env.Memory()
	damageMust(t, fs.MkdirAll(damageDir))
	for name, content := range m {
		file, err := fs.Create(filepath.Join(damageDir, name))
		damageMust(t, err)
		_, err = file.WriteAt(content, 0)
		damageMust(t, errors.Join(err, file.Close()))
	}
	return fs
}

// damageOpen opens a database with tiny blocks, a clock that stands still and no
// background work.
func damageOpen(fs env.FS, opts engine.Options) (*engine.DB, error) {
	return engine.OpenWith(damageDir, &opts, func(c *store.Config) {
		c.Env = env.New(fs, func() time.Time { return damageNow })
		c.Manual = true
		c.Files.BlockSize = 96
	})
}

func damageCreate(t testing.TB, opts engine.Options) (env.FS, *engine.DB, *damageTable) {
	fs := env.Memory()
	db, err := damageOpen(fs, opts)
	damageMust(t, err)
	t.Cleanup(func() { _ = db.Close() })
	table, err := engine.OpenTable[damageRow](db, "t", &engine.TableOptions{Grace: new(time.Hour)})
	damageMust(t, err)
	return fs, db, table
}

// damageCommits returns commits that between them write every kind of page: rows in
// shared blocks and under a row index, static rows, spills, a large value and range tombstones.
func damageCommits(db *engine.DB, table *damageTable, large int) []func() error {
	ctx := context.Background()
	puts := func(tenant string, device int32, n int) func() error {
		return func() error {
			b := db.NewBatch()
			for at := range int64(n) {
				r := damageRow{Tenant: tenant, Device: device, At: at, Temp: float64(at*at) / 10, Note: fmt.Sprint("n", at%3)}
				if err := table.In(b).Put(ctx, r); err != nil {
					return err
				}
			}
			return b.Commit(ctx)
		}
	}
	return []func() error{
		puts("a", 0, 12), puts("a", 1, 2), puts("c", 0, 2),
		func() error { return table.Partition("a", 0).SetStatics(ctx, engine.Columns{"label": "first"}) },
		func() error { return table.Partition("a", 0).GE(3).LT(5).DeleteRange(ctx) },
		func() error { return table.Row("a", 0, 7).Delete(ctx) },
		func() error {
			return table.Row("a", 0, 8).Set(ctx, engine.Columns{"note": "brief"}, engine.TTL(time.Hour))
		},
		func() error { return table.Partition("a", 1).DeleteAll(ctx) },
		func() error { return table.Route("c").DeleteAll(ctx) },
		func() error { return table.Put(ctx, damageRow{Tenant: "b", Note: strings.Repeat("large", large)}) },
	}
}

// damageFiles returns a closed database of two files, in which the tombstones of the
// second hide rows of the first.
func damageFiles(t testing.TB, opts engine.Options) damageImage {
	fs, db, table := damageCreate(t, opts)
	commits := damageCommits(db, table, 900)
	for _, commit := range commits[:3] {
		damageMust(t, commit())
	}
	damageMust(t, db.Flush(context.Background()))
	for _, commit := range slices.Concat(commits[:1], commits[3:]) {
		damageMust(t, commit())
	}
	damageMust(t, db.Close())
	return damageCapture(t, fs)
}

// damageAnswer is what one read gave.
type damageAnswer struct {
	rows []damageRow
	err  error
}

// damageRead reads a table in every way. Each read goes on whatever the last one met.
func damageRead(table *damageTable) (answers []damageAnswer) {
	ctx := context.Background()
	queries := []engine.Query[damageRow]{table.Scan(), table.Scan().Partitions(), table.Route("a").Query, table.Partition("a", 0).GT(2).Query}
	for _, q := range queries {
		for _, q := range []engine.Query[damageRow]{q, q.Reverse()} {
			rows, err := q.All(ctx)
			answers = append(answers, damageAnswer{rows, err})
		}
	}
	for _, tenant := range damageTenants {
		for _, at := range []int{0, 3, 7, 8, 11} {
			r, err := table.Get(ctx, tenant, 0, at)
			if errors.Is(err, engine.ErrNotFound) {
				answers = append(answers, damageAnswer{})
			} else {
				answers = append(answers, damageAnswer{[]damageRow{r}, err})
			}
		}
	}
	return answers
}
