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

// Install gives the files a place in the order of commits. decide is called with commits stopped,
// and returns the tables that have gained them. If it fails, Install may be tried again.
// installed is called for each file once reads see it, before commits go on.
func (f *Files) Install(ctx context.Context, decide func(*version.Version) ([]*version.Table, error), installed func(*version.File)) error {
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
			c.Idle.NoteWrite() // the memtable may now hold back a purge
			for _, file := range added {
				installed(file)
				c.Metrics.Table(file.Table.ID).Flushed.Add(file.Size)
				c.Metrics.SSTableBytes.Add(file.Size)
			}
		}
		return version.Change{Tables: v.With(tables...), Added: added, OnApplied: onApplied}, nil
	})
}
