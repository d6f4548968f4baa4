package ingest

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Files is sorted runs of SSTables that no manifest lists yet.
type Files struct {
	config *Config
	runs   []run
	// newest has, by table id, the timestamp that commits after Install must exceed.
	newest map[uint32]int64
}

// run is a sorted run of a table. It may have no file.
type run struct {
	table uint32
	files []*version.File
}

func (f *Files) add(table uint32, files []*version.File) {
	f.runs = append(f.runs, run{table: table, files: files})
}

// takeLast removes and returns the last n runs that were added for a table.
func (f *Files) takeLast(table uint32, n int) (taken [][]*version.File) {
	for i := len(f.runs) - 1; i >= 0 && len(taken) < n; i-- {
		if f.runs[i].table == table {
			taken = append(taken, f.runs[i].files)
			f.runs = slices.Delete(f.runs, i, i+1)
		}
	}
	return taken
}

// Runs returns the sorted runs that have been written for a table.
func (f *Files) Runs(table uint32) (runs [][]*version.File) {
	for _, r := range f.runs {
		if r.table == table {
			runs = append(runs, r.files)
		}
	}
	return runs
}

// All returns the files of every table.
func (f *Files) All() (files []*version.File) {
	for _, r := range f.runs {
		files = append(files, r.files...)
	}
	return files
}

// NoteTimestamp makes a table's commits exceed a timestamp, once Install has succeeded. Install
// itself notes those that are in the files.
func (f *Files) NoteTimestamp(table uint32, timestamp int64) {
	if f.newest == nil {
		f.newest = map[uint32]int64{}
	}
	noted, ok := f.newest[table]
	if !ok || timestamp > noted {
		f.newest[table] = timestamp
	}
}

// SourcesOf makes some sorted runs readable as a table.
func SourcesOf(s *schema.Table, runs [][]*version.File) version.Sources {
	table := version.NewTable(s, nil)
	for i, files := range runs {
		table = table.Edited(version.Edit{Into: uint64(i + 1), Files: files})
	}
	return version.Sources{Schema: s, Runs: table.Runs, RangeTombstones: true}
}

// Install lists the files in the manifest, at one place in the order of commits.
//
// decide is called with commits stopped. It returns the tables with their Runs added, each
// Redefined so that transactions and the dead-range cache notice the new rows. If decide fails,
// Install may be tried again; once it has succeeded, f is empty, even if the manifest cannot be
// written. installed is called for each file once reads see it, before commits go on.
func (f *Files) Install(
	ctx context.Context, decide func(*version.Version) ([]*version.Table, error), installed func(*version.File),
) error {
	c := f.config
	return c.Catalog.Change(ctx, func(v *version.Version) (version.Change, error) {
		tables, err := decide(v)
		if err != nil {
			return version.Change{}, err
		}
		added := f.All()
		f.runs = nil // from here on they are the version set's to discard
		for _, file := range added {
			f.NoteTimestamp(file.Table.ID, file.Stats.MaxTime) // later commits must win over its rows
		}
		onApplied := func() {
			c.Idle.NoteWrite() // as after a commit, there may be new work for when the database is next idle
			for _, file := range added {
				installed(file)
				c.Metrics.Table(file.Table.ID).Flushed.Add(file.Size)
				c.Metrics.SSTableBytes.Add(file.Size)
			}
		}
		return version.Change{Tables: v.With(tables...), Added: added, NewestTimestamps: f.newest, OnApplied: onApplied}, nil
	})
}
