package salvage_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/wire"
	"github.com/ringstone/ringstone/internal/testing/crashfs"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/internal/tool/inspect"
	"github.com/ringstone/ringstone/internal/tool/salvage"
	"github.com/ringstone/ringstone/sstable"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type item struct {
	P    int32 `ringstone:"p,partition"`
	C    int32 `ringstone:"c,clustering"`
	N    int64
	Text string
	S    int32 `ringstone:"s,static"`
}

// folder is a database's files by name.
type folder map[string][]byte

// build returns a directory as a crash would leave it after fill.
func build(fill func(ctx context.Context, db *engine.DB, items *engine.Table[item]) error) folder {
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "salvage")
	must(err)
	defer os.RemoveAll(dir)
	clock := func() time.Time { return time.Date(2024, time.May, 1, 12, 0, 0, 0, time.UTC) }
	db, err := engine.Open(dir, &engine.Options{Durability: engine.Buffered, Memory: 32 << 20, Clock: clock})
	must(err)
	grace := time.Hour
	items, err := engine.OpenTable[item](db, "items", &engine.TableOptions{Grace: &grace})
	must(err)
	must(fill(context.Background(), db, items))
	files := folder{}
	entries, err := os.ReadDir(dir)
	must(err)
	for _, e := range entries {
		if name := e.Name(); name != "LOCK" {
			files[name], err = os.ReadFile(filepath.Join(dir, name))
			must(err)
			if filepath.Ext(name) == ".log" { // most of a segment is reserved space
				files[name] = files[name][:len(bytes.TrimRight(files[name], "\x00"))+64]
			}
		}
	}
	must(db.Close())
	return files
}

func prose(r *rand.Rand, words int) string {
	var b strings.Builder
	for range words {
		b.WriteString([]string{"stone", "ring", "token", "route", "level", "river", "marker", "silent", "under", "the"}[r.IntN(10)] + " ")
	}
	return b.String()
}

func noise(r *rand.Rand, n int) string {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte('!' + r.IntN(90))
	}
	return string(b)
}

const first, second = "000002.sst", "000004.sst"

// varied is one file with every kind of page but a symbol table: small partitions, one
// with a row index, large values, static rows and range tombstones.
var varied = sync.OnceValue(func() folder {
	return build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) (err error) {
		r := rand.New(rand.NewPCG(1, 1))
		for i := range int32(2200) {
			err = errors.Join(err, items.Put(ctx, item{P: max(0, i-1700), C: i, N: r.Int64()}))
		}
		return errors.Join(err,
			items.Put(ctx, item{P: 0, C: 5, Text: noise(r, 5000)}), items.Put(ctx, item{P: 7, C: 5, Text: noise(r, 20000)}),
			items.Partition(0).SetStatics(ctx, engine.Columns{"s": 9}), items.Partition(-1).DeleteAll(ctx), db.Flush(ctx))
	})
})

// small is two files and a log, in which later writes hide earlier ones.
var small = sync.OnceValue(func() folder {
	return build(func(ctx context.Context, db *engine.DB, items *engine.Table[item]) (err error) {
		r := rand.New(rand.NewPCG(2, 2))
		for i := range int32(60) {
			err = errors.Join(err, items.Put(ctx, item{P: i % 6, C: i, N: r.Int64(), Text: noise(r, 20)}))
		}
		err = errors.Join(err, items.Put(ctx, item{P: 9, Text: strings.Repeat("large ", 800)}), db.Flush(ctx),
			items.Partition(1).LT(5).DeleteRange(ctx), items.Row(2, 2).Delete(ctx), items.Put(ctx, item{P: 8}, engine.TTL(time.Hour)),
			items.Partition(3).SetStatics(ctx, engine.Columns{"s": 1}), db.Flush(ctx))
		for i := range int32(4) {
			err = errors.Join(err, items.Put(ctx, item{P: 100 + i, Text: fmt.Sprint("logged ", i)}, engine.Synced))
		}
		return err
	})
})

// with returns f with one file edited, or left out if edit returns nil.
func (f folder) with(name string, edit func([]byte) []byte) folder {
	f = maps.Clone(f)
	if f[name] = edit(bytes.Clone(f[name])); f[name] == nil {
		delete(f, name)
	}
	return f
}

func flip(offset int64) func([]byte) []byte {
	return func(b []byte) []byte { b[offset] ^= 0x41; return b }
}

func remove([]byte) []byte { return nil }

// disk returns a file system with f as the directory "db".
func (f folder) disk(t testing.TB) *crashfs.FS {
	fs := crashfs.New()
	check(t, fs.MkdirAll("db"))
	for name, b := range f {
		check(t, fs.WriteFile(filepath.Join("db", name), b))
	}
	return fs
}

func (f folder) pages(t testing.TB, name string) []*sstable.Page {
	fileCache, err := dump.NewFileCache(env.New(f.disk(t), nil))
	check(t, err)
	defer fileCache.Close()
	s, err := fileCache.MapPages(filepath.Join("db", name))
	check(t, err)
	return s.Pages
}

func (f folder) page(t testing.TB, name, kind string) *sstable.Page {
	pages := f.pages(t, name)
	return pages[slices.IndexFunc(pages, func(p *sstable.Page) bool { return p.Kind() == kind })]
}

// reseal gives a page the checksum of its present bytes.
func reseal(b []byte, p *sstable.Page) {
	end := p.Offset + p.Size - 4
	binary.LittleEndian.PutUint32(b[end:], wire.Checksum(uint32(p.Offset), b[p.Offset:end]))
}

func verify(t testing.TB, fs env.FS, dir string) *inspect.Verdict {
	t.Helper()
	v, err := inspect.Verify(env.New(fs, nil), dir, nil)
	check(t, err)
	check(t, errors.Join(v.Errors...))
	return v
}

// rescue salvages "db" to "new", which must be sound, and returns its rows.
func rescue(t testing.TB, fs *crashfs.FS, o salvage.Options) (*salvage.Report, rows) {
	t.Helper()
	report, err := salvage.Run(t.Context(), env.New(fs, nil), "db", "new", o)
	check(t, err)
	if v := verify(t, fs, "new"); len(v.Problems) > 0 || fs.OpenFiles() > 0 {
		t.Fatalf("the salvage has %+v, and has left %d files open", v.Problems, fs.OpenFiles())
	}
	got, err := read(t, fs, "new")
	check(t, err)
	return report, got
}
