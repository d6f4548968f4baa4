package dump_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/keycodec"
)

// key is the columns a, b, c and d.
type key [4]int32

var sizes = key{2, 2, 3, 3}

func allKeys(yield func(key) bool) {
	for n := range sizes[0] * sizes[1] * sizes[2] * sizes[3] {
		var k key
		for i := range k {
			k[i], n = n%sizes[i], n/sizes[i]
		}
		if !yield(k) {
			return
		}
	}
}

// latest holds, for each key, the second of the newest put and the newest delete.
type latest struct{ put, deleted map[key]int64 }

func newLatest() latest { return latest{map[key]int64{}, map[key]int64{}} }

func (l latest) delete(at time.Time, covers func(key) bool) {
	for k := range allKeys {
		if covers(k) {
			l.deleted[k] = max(l.deleted[k], at.Unix())
		}
	}
}

// Whatever is written and however its files are excised, the dump alone tells when each
// key was last deleted and whether a put outlives that.
func TestDumpTellsTheHistory(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(base, "")
		check(t, err)
		want := writeHistory(t, dir)
		whole, _, err := dumpOf(t, dir)
		check(t, err)
		splitFiles(t, dir)
		split, text, err := dumpOf(t, dir)
		check(t, err)
		if countRows(split) != countRows(whole) {
			t.Fatalf("%d rows in whole files and %d in their virtual SSTables:\n%s", countRows(whole), countRows(split), text)
		}
		for _, got := range []latest{interpret(t, whole), interpret(t, split)} {
			for k := range allKeys {
				if d := want.deleted[k]; got.deleted[k] != d || max(got.put[k], d) != max(want.put[k], d) {
					t.Fatalf("%v: put at %d and deleted at %d, want %d and %d:\n%s", k, got.put[k], got.deleted[k], want.put[k], d, text)
				}
			}
		}
	})
}

func drawKey(t *rapid.T) (k key) {
	for i := range k {
		k[i] = rapid.Int32Range(0, sizes[i]-1).Draw(t, "column")
	}
	return k
}

func writeHistory(t *rapid.T, dir string) latest {
	ctx := context.Background()
	want := newLatest()
	db, items := openItems(t, dir)
	defer func() { check(t, db.Close()) }()
	for range rapid.IntRange(1, 25).Draw(t, "writes") {
		k := drawKey(t)
		at := time.Unix(rapid.Int64Range(1, 30).Draw(t, "time"), 0)
		stamp := engine.Timestamp(at)
		partition := items.Partition(k[0], k[1])
		under := func(n int) func(key) bool { return func(o key) bool { return slices.Equal(o[:n], k[:n]) } }
		switch rapid.SampledFrom([]string{"put", "range", "put", "range", "row", "static", "partition", "route", "flush"}).Draw(t, "write") {
		case "put":
			check(t, items.Put(ctx, item{A: k[0], B: k[1], C: k[2], D: k[3]}, stamp))
			want.put[k] = max(want.put[k], at.Unix())
		case "static":
			check(t, partition.SetStatics(ctx, engine.Columns{"s": 1}, stamp))
		case "row":
			check(t, items.Row(k[0], k[1], k[2], k[3]).Delete(ctx, stamp))
			want.delete(at, under(4))
		case "partition":
			check(t, partition.DeleteAll(ctx, stamp))
			want.delete(at, under(2))
		case "route":
			check(t, items.Route(k[0]).DeleteAll(ctx, stamp))
			want.delete(at, under(1))
		case "range":
			n := rapid.IntRange(2, 3).Draw(t, "bounded column")
			s := partition.Prefix([]any{k[2]}[:n-2]...)
			test := rapid.IntRange(0, 3).Draw(t, "test")
			check(t, []func(any) engine.Slice[item]{s.LT, s.LE, s.GE, s.GT}[test](k[n]).DeleteRange(ctx, stamp))
			want.delete(at, func(o key) bool {
				return under(n)(o) && []bool{o[n] < k[n], o[n] <= k[n], o[n] >= k[n], o[n] > k[n]}[test]
			})
		case "flush":
			check(t, db.Flush(ctx))
		}
	}
	return want
}

// splitFiles lists each file as two virtual SSTables, as a compaction that was interrupted may.
func splitFiles(t *rapid.T, dir string) {
	m, err := manifest.Read(disk.FS(), dir)
	check(t, err)
	table := m.Tables[0]
	for i, run := range table.Runs {
		var values []keycodec.Value
		for _, n := range drawKey(t) {
			values = append(values, keycodec.FromWord(keycodec.KindInt, uint64(n)))
		}
		cut, err := table.Schema.Codec.AppendPartition(nil, values[:2])
		check(t, err)
		cut, err = table.Schema.Codec.AppendClustering(cut, 0, values[2:rapid.IntRange(2, 4).Draw(t, "cut")])
		check(t, err)
		cut = append(cut, rapid.SampledFrom([]string{"", "\x00", "\xff"}).Draw(t, "side")...)
		table.Runs[i].Files = nil
		for _, file := range run.Files {
			keys := keysOf(t, dir, file)
			for _, side := range []row.Range{{Hi: cut}, {Lo: cut, Hi: row.Everything.Hi}} {
				if file.Bounds = keys.Intersect(side); !file.Bounds.Empty() {
					table.Runs[i].Files = append(table.Runs[i].Files, file)
				}
			}
		}
	}
	check(t, os.WriteFile(filepath.Join(dir, manifest.Name), m.Encode(), 0o644))
}

func countRows(elements []element) (n int) {
	for _, e := range elements {
		for _, r := range e.Rows {
			if r.Start == nil && r.End == nil {
				n++
			}
		}
	}
	return n
}

// compare says whether a row lies before (-1) or after (1) the rows that b names.
func (b *bound) compare(k key) int {
	for i, direction := range []int{-1, 1}[:len(b.Clustering)] {
		if n, ok := b.Clustering[i].(float64); ok && int32(n) != k[2+i] {
			return direction * cmp.Compare(k[2+i], int32(n))
		}
	}
	return 0
}

func (b *bound) admits(k key, side int) bool {
	return b.compare(k) == side || b.compare(k) == 0 && b.Type == "inclusive"
}

func interpret(t *rapid.T, elements []element) latest {
	got := newLatest()
	for _, e := range elements {
		h := cmp.Or(e.Partition, e.Route)
		owns := func(k key) bool { return fmt.Sprint(k[:len(h.Key)]) == fmt.Sprint(h.Key) }
		if h.Deletion != nil {
			got.delete(h.Deletion.Time, owns)
		}
		var start *bound
		var before []key
		for _, r := range e.Rows {
			if (r.End != nil) != (start != nil) && r.Type != "row" {
				t.Fatalf("partition %v: starts and ends do not alternate", h.Key)
			}
			if r.End != nil {
				got.delete(start.Deletion.Time, func(k key) bool { return owns(k) && start.admits(k, 1) && r.End.admits(k, -1) })
			}
			for _, k := range before {
				if r.Start != nil && r.Start.admits(k, 1) || r.End != nil && !r.End.admits(k, -1) {
					t.Fatalf("row %v comes before a bound that it lies after", k)
				}
			}
			if r.Type != "row" {
				start = r.Start
				continue
			}
			k := key{2: r.Clustering[0], 3: r.Clustering[1]}
			_, err := fmt.Sscan(h.Key[0]+" "+h.Key[1], &k[0], &k[1])
			check(t, err)
			before = append(before, k)
			if start != nil && !start.admits(k, 1) {
				t.Fatalf("row %v comes after a bound that it lies before", k)
			}
			if r.Liveness != nil {
				got.put[k] = max(got.put[k], r.Liveness.Tstamp.Unix())
			}
			if r.Deletion != nil {
				got.delete(r.Deletion.Time, func(o key) bool { return o == k })
			}
		}
		if start != nil {
			t.Fatalf("partition %v: a range does not end", h.Key)
		}
	}
	return got
}
