package compat_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/store"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/tool/dump"
	"github.com/ringstone/ringstone/sstable"
)

const (
	midwayDB   = midway + "db"
	afterLeap  = midway + "db.txt"
	afterReset = midway + "db-reset.txt"

	// The clock leapt from the first seconds after origin to leapt.
	leapt    = 2 * 365 * 24 * time.Hour
	holdEnds = leapt + 24*time.Hour
)

func manifestOf(t *testing.T, dir string) *manifest.Manifest {
	t.Helper()
	m, err := manifest.Read(env.OS(), dir)
	must(t, err)
	return m
}

// merging returns the runs of a table that are being merged into another of its runs.
func merging(table manifest.Table) []manifest.SortedRun {
	return slices.DeleteFunc(slices.Clone(table.Runs), func(r manifest.SortedRun) bool {
		return !slices.ContainsFunc(table.Runs, func(into manifest.SortedRun) bool { return into.ID == r.Into })
	})
}

func isExcised(f manifest.File) bool { return !f.Bounds.Empty() }

func TestMidwayHasHalfAMerge(t *testing.T) {
	c := census{}
	for _, table := range manifestOf(t, filepath.Join(fixtures, midwayDB)).Tables {
		for _, run := range table.Runs {
			c.note(run.Into == 0 && len(run.Files) > 1 && isExcised(run.Files[len(run.Files)-1]), table.Schema.Name+": merged part")
		}
		for _, run := range merging(table) {
			c.note(isExcised(run.Files[0]), table.Schema.Name+": excised input")
		}
	}
	for name := range expected(t, afterLeap) {
		c.has(t, name+": merged part", name+": excised input")
	}
}

func TestMidwayHasAHold(t *testing.T) {
	m := manifestOf(t, filepath.Join(fixtures, midwayDB))
	since := func(micros int64) time.Duration { return time.UnixMicro(micros).Sub(origin) }
	from := since(m.Steps[0].From)
	clock := since(m.Clock)
	until := since(m.Steps[0].Until)
	if from <= 0 || from >= soon || clock < leapt || clock >= until || until != holdEnds {
		t.Errorf("the hold is from %v until %v, and the clock reads %v", from, until, clock)
	}
}

// cutRangeTombstones is a visitor that notes the range tombstones that begin before a virtual SSTable and end in it.
type cutRangeTombstones struct {
	census
	table  string
	bounds row.Range
}

func (c cutRangeTombstones) RangeTombstone(tombstone row.RangeTombstone) error {
	c.note(bytes.Compare(tombstone.Lo, c.bounds.Lo) < 0 && tombstone.Overlaps(c.bounds), fmt.Sprintf("%s: cut extent %d", c.table, tombstone.Extent))
	return nil
}

func TestMidwayHasExcisedRangeTombstones(t *testing.T) {
	dir := filepath.Join(fixtures, midwayDB)
	fileCache, err := sstable.NewFileCache(env.New(env.OS(), nil), memory.NewBudget(32<<20), 4)
	must(t, err)
	defer fileCache.Close()
	c := census{}
	for _, f := range manifestOf(t, dir).Files {
		if isExcised(f) {
			s, err := fileCache.MapPages(filepath.Join(dir, sstable.Name(f.Number)))
			must(t, err)
			_, err = s.Read(s.Table, cutRangeTombstones{c, s.Table.Name, f.Bounds})
			s.Close()
			must(t, err)
		}
	}
	c.has(t, "range: cut extent 0", "partition: cut extent 1", "purged: cut extent 1", "route: cut extent 2")
}

func TestMidwayHasATornTail(t *testing.T) {
	// The last frame's payload should run from before cut to after it.
	const segment, frameHeader, cut = "000005.log", 26, 1536
	folder, err := dump.Pin(env.New(env.OS(), nil), copyOf(t, midwayDB))
	must(t, err)
	defer folder.Close()
	var gaps []dump.Gap
	must(t, folder.Commits(folder.Tables(), func(*dump.Commit) error { return nil }, func(g *dump.Gap) error {
		gaps = append(gaps, *g)
		return nil
	}))
	if len(gaps) != 1 || !gaps[0].Torn || gaps[0].After == nil || gaps[0].Before != nil {
		t.Fatalf("the log's gaps are %+v, want a torn end after whole commits", gaps)
	}
	log := fixture(t, filepath.Join(midwayDB, segment))
	start := int(gaps[0].Offset)
	written := len(bytes.TrimRight(log, "\x00"))
	end := start + frameHeader + int(le.Uint32(log[start+2:]))
	if written != cut || start+frameHeader >= cut || end <= cut || end >= len(log) {
		t.Errorf("the last frame is from %d to %d, and zeros from %d to %d", start, end, written, len(log))
	}
}

// The leap stands whether or not the system's clock has been put right.
func TestMidwayReadOnly(t *testing.T) {
	dir := copyOf(t, midwayDB)
	before := sums(t, dir)
	verify(t, dir)
	for _, d := range []time.Duration{soon, leapt + soon} {
		expected(t, afterLeap).check(t, open(t, dir, readOnly(at(d))))
	}
	sameFiles(t, sums(t, dir), before)
}

func TestMidwayRecovery(t *testing.T) {
	dir := copyOf(t, midwayDB)
	want := expected(t, afterLeap)
	db := open(t, dir, at(soon))
	want.check(t, db)
	for _, name := range []string{"partition", "range", "route"} {
		for _, n := range []int{6, 150} { // under the range tombstone, on either side of the cut
			late := tableOf(t, db, name).Row("big", "roof", n)
			must(t, late.Set(ctx, engine.Columns{"v": []byte("late")}, engine.Timestamp(origin)))
		}
	}
	want.check(t, db)
	must(t, db.Compact(ctx))
	want.check(t, db)
	must(t, db.Close())
	verify(t, dir)
}

func TestMidwayMergeIsFinished(t *testing.T) {
	dir := copyOf(t, midwayDB)
	want := expected(t, afterLeap)
	c := store.Config{
		Env: env.New(env.OS(), at(soon).Clock), Dir: dir, Logger: slog.New(slog.DiscardHandler),
		Memory: 32 << 20, OpenFiles: 64, Manual: true,
	}
	c.Tune()
	s, err := store.Open(c)
	must(t, err)
	defer s.Close()
	for more := true; more; more = underWay(t, dir) {
		if worked, err := s.Compactor.Step(ctx); err != nil || !worked {
			t.Fatalf("a step of the merge gives %v, %v", worked, err)
		}
		want.check(t, open(t, dir, readOnly(at(soon))))
	}
	for _, f := range manifestOf(t, dir).Files {
		if isExcised(f) {
			t.Errorf("file %d is still excised", f.Number)
		}
	}
	must(t, s.Close())
	verify(t, dir)

	db := open(t, dir, at(soon))
	must(t, db.ResetClock(ctx))
	expected(t, afterReset).check(t, db)
}

func underWay(t *testing.T, dir string) bool {
	t.Helper()
	return slices.ContainsFunc(manifestOf(t, dir).Tables, func(table manifest.Table) bool { return len(merging(table)) > 0 })
}

func TestMidwayResetClock(t *testing.T) {
	want := expected(t, afterReset)
	for name, dir := range map[string]string{"at once": copyOf(t, midwayDB), "compacted in the hold": compactedAt(t, holdEnds-soon)} {
		t.Run(name, func(t *testing.T) {
			db := open(t, dir, at(soon))
			must(t, db.ResetClock(ctx))
			want.check(t, db)
			must(t, db.Close())
			want.check(t, open(t, dir, readOnly(at(soon))))
		})
	}
}

func TestMidwayHoldEnds(t *testing.T) {
	db := open(t, compactedAt(t, holdEnds), at(soon))
	must(t, db.ResetClock(ctx))
	if got, err := tableOf(t, db, "purged").Get(ctx, "ann", "roof", 1); !errors.Is(err, engine.ErrNotFound) {
		t.Errorf("a row that the leap expired reads as %v, %v", got, err)
	}
}

// compactedAt returns a copy of the database that was compacted some time after origin.
func compactedAt(t *testing.T, d time.Duration) string {
	t.Helper()
	dir := copyOf(t, midwayDB)
	db := open(t, dir, at(d))
	must(t, errors.Join(db.Compact(ctx), db.Close()))
	return dir
}
