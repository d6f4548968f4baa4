package version_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/sstable"
)

var table, _ = schema.New(schema.Definition{ID: 1, Name: "t"}.With(schema.Column{Name: "k", Type: "int", Role: schema.Partition}))

func keys(lo, hi string) row.Range { return row.Range{Lo: []byte(lo), Hi: []byte(hi)} }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFolder returns a file cache, and a function that writes a file of one range tombstone.
func newFolder(t *testing.T) (*sstable.FileCache, func(number uint64, lo, hi string) []*version.File) {
	e := env.New(env.Memory(), nil)
	budget := memory.NewBudget(4 << 20)
	t.Cleanup(budget.Close)
	must(t, e.FS().MkdirAll("d"))
	fileCache, err := sstable.NewFileCache(e, budget, 9)
	must(t, err)
	w, err := sstable.NewWriter(e, sstable.Options{BlockSize: 64})
	must(t, err)
	return fileCache, func(number uint64, lo, hi string) []*version.File {
		path := "d/" + sstable.Name(number)
		must(t, w.Begin(path, table, false))
		w.AddRangeTombstone(row.RangeTombstone{Range: keys(lo, hi), Time: int64(number)}, 0)
		must(t, w.Finish(0))
		r, err := fileCache.Open(path)
		must(t, err)
		return []*version.File{{Reader: r, Number: number}}
	}
}

func describe(t *version.Table) (text string) {
	for _, r := range t.Runs {
		text += fmt.Sprintf("(%d>%d", r.ID, r.Into)
		for _, p := range r.SSTs {
			text += fmt.Sprintf(" %d:%s-%s", p.Number, p.Lo, p.Hi)
		}
		text += ")"
	}
	return text
}

func TestEditsExciseKeysAndSurviveTheManifest(t *testing.T) {
	fileCache, file := newFolder(t)
	current := version.NewTable(table, nil)
	for _, step := range []struct {
		edit                  version.Edit
		runs, rangeTombstones string
	}{
		{version.Edit{Into: 1, Files: file(1, "a", "z")}, "(1>0 1:a-z)", "a-z@1 "},
		{version.Edit{Into: 2, Files: file(2, "c", "x")}, "(2>0 2:c-x)(1>0 1:a-z)", "a-c@1 c-x@2 x-z@1 "},
		{
			version.Edit{Keys: keys("b", "m"), From: []uint64{2}, Into: 1, Files: file(3, "d", "k"), Continues: true},
			"(1>0 1:a-b 3:d-k 1:m-z)(2>1 2:m-x)", "a-b@1 d-k@3 m-x@2 x-z@1 ",
		},
		{version.Edit{Keys: keys("m", "z"), From: []uint64{2}, Into: 1}, "(1>0 1:a-b 3:d-k)", "a-b@1 d-k@3 "},
	} {
		current = current.Edited(step.edit)
		loaded, err := version.Load(fileCache, "d", version.Describe([]*version.Table{current}))
		must(t, err)
		if describe(current) != step.runs || describe(loaded.Table(1)) != step.runs {
			t.Errorf("got %s, loaded as %s; want %s", describe(current), describe(loaded.Table(1)), step.runs)
		}
		var m version.Merger
		var tombstones string
		m.Open(&version.Sources{Schema: table, Runs: current.Runs, RangeTombstones: true}, &row.Scan{Range: row.Everything}, 1)
		must(t, m.RangeTombstones.Each(row.Everything, func(tombstone row.RangeTombstone) bool {
			tombstones += fmt.Sprintf("%s-%s@%d ", tombstone.Lo, tombstone.Hi, tombstone.Time)
			return true
		}))
		m.Close()
		if tombstones != step.rangeTombstones {
			t.Errorf("in force: %s; want %s", tombstones, step.rangeTombstones)
		}
	}
}

func TestFileGoesWithItsLastReader(t *testing.T) {
	_, file := newFolder(t)
	var removed []string
	files := file(1, "a", "z")
	files[0].Remove = func(path string) { removed = append(removed, path) }
	whole := version.NewTable(table, nil).Edited(version.Edit{Into: 1, Files: files})
	first := version.New([]*version.Table{whole})
	second := version.New([]*version.Table{whole.Edited(version.Edit{Keys: keys("g", "m"), Into: 1})})
	state := version.NewReadState(second, nil)
	first.Unref()
	second.Unref()
	if !state.Pin() {
		t.Fatal("a live read state cannot be pinned")
	}
	state.Unpin()
	if len(removed) > 0 {
		t.Fatal("the file was removed under a read state")
	}
	state.Unpin()
	if !slices.Equal(removed, []string{files[0].Path}) || state.Pin() {
		t.Errorf("removed %q, or the released read state can be pinned", removed)
	}
}
