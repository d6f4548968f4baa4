package dump_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/keycodec"
	"github.com/ringstone/ringstone/sstable"
)

// keysOf returns the keys of a file that are in use.
func keysOf(t tester, dir string, file manifest.File) row.Range {
	if !file.Bounds.Empty() {
		return file.Bounds
	}
	source, err := dump.Open(disk, filepath.Join(dir, sstable.Name(file.Number)))
	check(t, err)
	defer source.Close()
	return source.SSTs[0].Range
}

// writeFile returns the path and bytes of a file with every stream, and n rows in one
// partition.
func writeFile(t *testing.T, n int32) (string, []byte) {
	dir := t.TempDir()
	ctx := t.Context()
	db, items := openItems(t, dir)
	check(t, items.Route(0).DeleteAll(ctx))
	check(t, items.Partition(0, 0).LT(5).DeleteRange(ctx))
	check(t, items.Partition(0, 0).SetStatics(ctx, engine.Columns{"s": 1}))
	for i := range n {
		check(t, items.Put(ctx, item{C: i, V: int64(row.Mix(uint64(i)))}))
	}
	check(t, db.Close())
	paths, err := filepath.Glob(filepath.Join(dir, "*.sst"))
	check(t, err)
	b, err := os.ReadFile(paths[0])
	check(t, err)
	return paths[0], b
}

func TestDamageIsReportedOrHarmless(t *testing.T) {
	path, sound := writeFile(t, 10)
	_, want, err := dumpOf(t, path)
	check(t, err)
	for i := 0; i < len(sound); i += 3 {
		flipped := bytes.Clone(sound)
		flipped[i] ^= 0x10
		for _, b := range [][]byte{flipped, sound[:i]} {
			check(t, os.WriteFile(path, b, 0o644))
			_, got, err := dumpOf(t, path)
			if err == nil && !bytes.Equal(got, want) || err != nil && !errors.Is(err, errs.ErrCorrupt) && !errors.Is(err, errs.ErrVersion) {
				t.Fatalf("damage at %d of %d bytes: error %v, and\n%s", i, len(b), err, got)
			}
		}
	}
}

func TestDamageAtAPositionCutsThePartitionThere(t *testing.T) {
	path, b := writeFile(t, 3000)
	sound, _, err := dumpOf(t, path)
	check(t, err)
	rows := sound[1].Rows
	position, first := rows[1500].Position, 1500
	for rows[first-1].Position == position {
		first--
	}
	b[position+1] ^= 1
	check(t, os.WriteFile(path, b, 0o644))

	got, _, err := dumpOf(t, path)
	if damage, ok := errors.AsType[*errs.Corruption](err); !ok || damage.File != path || damage.Offset != position {
		t.Fatalf("error %v, want damage to %s at %d", err, path, position)
	}
	if !got[1].Incomplete || !reflect.DeepEqual(got[1].Rows, rows[:first]) {
		t.Errorf("%d rows, incomplete %v; want the %d before the damage, and true", len(got[1].Rows), got[1].Incomplete, first)
	}
}

type largestWrite int

func (l *largestWrite) Write(b []byte) (int, error) {
	*l = max(*l, largestWrite(len(b)))
	return len(b), nil
}

func TestAPartitionIsStreamed(t *testing.T) {
	path, _ := writeFile(t, 10000)
	source, err := dump.Open(disk, path)
	check(t, err)
	defer source.Close()
	var largest largestWrite
	var all bytes.Buffer
	j := dump.NewPrinter(io.MultiWriter(&largest, &all), dump.Options{})
	check(t, errors.Join(j.Add(source.SSTs[0], dump.Everything), j.Close()))
	if int(largest) > all.Len()/10 {
		t.Errorf("%d of %d bytes were written at once", largest, all.Len())
	}
}

func TestNothingIsChanged(t *testing.T) {
	path, _ := writeFile(t, 10)
	dir := filepath.Dir(path)
	check(t, os.Remove(filepath.Join(dir, "LOCK")))
	check(t, os.WriteFile(filepath.Join(dir, sstable.Name(99)), []byte("left by a crash"), 0o644))
	contents := func() map[string]string {
		files := map[string]string{}
		names, err := disk.FS().List(dir)
		check(t, err)
		for _, name := range names {
			b, err := os.ReadFile(filepath.Join(dir, name))
			check(t, err)
			files[name] = string(b)
		}
		return files
	}
	before := contents()
	_, _, err := dumpOf(t, dir)
	check(t, err)
	if !reflect.DeepEqual(contents(), before) {
		t.Error("the folder has changed")
	}
}

// Each dump taken while a writer flushes and compacts has every row up to some commit,
// once.
func TestDumpIsConsistentWhileAWriterCompacts(t *testing.T) {
	const rows = 150
	dir := t.TempDir()
	ctx := context.Background()
	db, items := openItems(t, dir)
	defer func() { check(t, db.Close()) }()
	done := make(chan error, 1)
	go func() {
		var err error
		for i := int32(0); i < rows && err == nil; i++ {
			err = errors.Join(items.Put(ctx, item{A: i % 7, C: i}), db.Flush(ctx))
			if i%2 == 0 {
				err = errors.Join(err, db.Compact(ctx))
			}
		}
		done <- err
	}()
	for last, writing := 0, true; writing; {
		select {
		case err := <-done:
			check(t, err)
			last, writing = rows, false
		default:
		}
		elements, _, err := dumpOf(t, dir)
		check(t, err)
		n := countRows(elements)
		seen := map[int32]bool{}
		for _, e := range elements {
			for _, r := range e.Rows {
				if c := r.Clustering[0]; seen[c] || int(c) >= n {
					t.Fatalf("row %d is there twice, or is among only %d", c, n)
				}
				seen[r.Clustering[0]] = true
			}
		}
		if n < last {
			t.Fatalf("%d rows, want at least %d", n, last)
		}
		last = n
	}
}

// interrupted runs a function just before the first file of some kind is opened.
type interrupted struct {
	env.FS
	ext string
	by  func()
}

func (f *interrupted) Open(name string) (env.File, error) {
	if by := f.by; by != nil && filepath.Ext(name) == f.ext {
		f.by = nil
		by()
	}
	return f.FS.Open(name)
}

func TestWriterRemovesWhatTheManifestListed(t *testing.T) {
	for ext, want := range map[string]struct {
		rows      int64
		unflushed bool
	}{".sst": {2, false}, ".log": {2, false}} {
		dir := t.TempDir()
		ctx := t.Context()
		db, items := openItems(t, dir)
		check(t, errors.Join(items.Put(ctx, item{C: 1}), db.Flush(ctx), items.Put(ctx, item{C: 2}, engine.Written)))
		source, err := dump.Open(env.New(&interrupted{env.OS(), ext, func() { check(t, db.Compact(ctx)) }}, nil), dir)
		check(t, errors.Join(err, db.Close()))
		check(t, errors.Join(source.Faults...))
		check(t, dump.NewPrinter(io.Discard, dump.Options{}).Add(source.SSTs[0], dump.Everything))
		if rows := source.SSTs[0].Stats.Entries[sstable.RowStream]; rows != want.rows || source.Unflushed != want.unflushed {
			t.Errorf("before a %s: %d rows and unflushed %v, want %+v", ext, rows, source.Unflushed, want)
		}
		source.Close()
	}
}

// A file's keys end just after its last row, so a neighbour can be excised there.
func TestRangeExcisedJustAfterARow(t *testing.T) {
	path, _ := writeFile(t, 0)
	source, err := dump.Open(disk, path)
	check(t, err)
	defer source.Close()
	sst := source.SSTs[0]
	zero := keycodec.FromWord(keycodec.KindInt, 0)
	key, err := sst.Table.Codec.AppendPartition(nil, []keycodec.Value{zero, zero})
	check(t, err)
	key, err = sst.Table.Codec.AppendClustering(key, 0, []keycodec.Value{zero, zero})
	check(t, err)
	sst.Lo = row.AppendNext(nil, key)

	var out bytes.Buffer
	var got []element
	j := dump.NewPrinter(&out, dump.Options{})
	check(t, errors.Join(j.Add(sst, dump.Everything), j.Close(), json.Unmarshal(out.Bytes(), &got)))
	if start := got[1].Rows[0].Start; start.Type != "exclusive" || !reflect.DeepEqual(start.Clustering, []any{0.0, 0.0}) {
		t.Errorf("the range starts at %+v, want after (0, 0)", start)
	}
}
