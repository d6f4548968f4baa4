package ingest

import (
	"context"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Files is the SSTables that a Job has written, and that no manifest lists yet.
type Files struct {
	config *Config
	tables []tableFiles
}

type tableFiles struct {
	id     uint32
	loader *compaction.Loader
}

// Runs returns the sorted runs that have been written for a table.
func (f *Files) Runs(table uint32) (runs [][]*version.File) {
	for _, t := range f.tables {
		if t.id == table {
			runs = append(runs, t.loader.Runs...)
		}
	}
	return runs
}

// All returns the files of every table.
func (f *Files) All() (files []*version.File) {
	for _, t := range f.tables {
		files = append(files, slices.Concat(t.loader.Runs...)...)
	}
	return files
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
		f.tables = nil // from here on they are the version set's to discard
		for _, file := range added {
			c.Timestamps.Accept(file.Table.ID, file.Stats.MaxTime) // later commits must win over its rows
		}
		onApplied := func() {
			c.Idle.NoteWrite() // as after a commit, there may be new work for when the database is next idle
			for _, file := range added {
				installed(file)
				c.Metrics.Table(file.Table.ID).Flushed.Add(file.Size)
				c.Metrics.SSTableBytes.Add(file.Size)
			}
		}
		return version.Change{Tables: v.With(tables...), Added: added, OnApplied: onApplied}, nil
	})
}
