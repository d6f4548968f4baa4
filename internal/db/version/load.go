package version

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
)

// Describe converts tables to the form that a manifest stores. It is the inverse of Load.
func Describe(tables []*Table) []manifest.Table {
	listed := make([]manifest.Table, len(tables))
	for i, t := range tables {
		listed[i].Schema = t.Schema
		listed[i].Purged = t.Purged
		for _, r := range t.Runs {
			run := manifest.SortedRun{ID: r.ID, Into: r.Into, Files: make([]manifest.File, len(r.SSTs))}
			for j, sst := range r.SSTs {
				run.Files[j] = manifest.File{Number: sst.Number, Size: sst.Size}
				if sst.Excised() {
					run.Files[j].Bounds = sst.Range
				}
			}
			listed[i].Runs = append(listed[i].Runs, run)
		}
	}
	return listed
}

// Load opens the SSTables that a manifest lists, and returns them as a Version with one reference.
func Load(fileCache *sstable.FileCache, dir string, listed []manifest.Table) (*Version, error) {
	l := loader{fileCache: fileCache, dir: dir, files: map[uint64]*File{}}
	tables := make([]*Table, len(listed))
	for i, t := range listed {
		runs := make([]*SortedRun, len(t.Runs))
		for j, r := range t.Runs {
			ssts, err := l.ssts(t.Schema, r.Files)
			if err != nil {
				for _, f := range l.files {
					f.Close()
				}
				return nil, err
			}
			runs[j] = NewSortedRun(r.ID, r.Into, ssts)
		}
		tables[i] = NewTable(t.Schema, runs)
		tables[i].Purged = t.Purged
	}
	return New(tables), nil
}

// loader opens each file once, even if several virtual SSTables share it.
type loader struct {
	fileCache *sstable.FileCache
	dir       string
	files     map[uint64]*File
}

// ssts opens the virtual SSTables of one sorted run, and checks them against the manifest.
func (l *loader) ssts(table *schema.Table, listed []manifest.File) ([]VirtualSST, error) {
	ssts := make([]VirtualSST, len(listed))
	for i, want := range listed {
		f, err := l.open(want.Number)
		if err != nil {
			return nil, err
		}
		sst := f.Whole()
		if !want.Bounds.Empty() {
			sst.Range = sst.Intersect(want.Bounds)
		}
		wrongFile := f.Size != want.Size || f.Table.ID != table.ID
		overlapsPrevious := i > 0 && bytes.Compare(sst.Lo, ssts[i-1].Hi) < 0
		if wrongFile || sst.Empty() || overlapsPrevious {
			return nil, errs.Corrupt(f.Path, 0, "file is not the one that the manifest lists")
		}
		ssts[i] = sst
		if bytes.Equal(f.Table.Append(nil), table.Append(nil)) {
			f.Table = table // share one copy of the schema, to save memory
		}
	}
	return ssts, nil
}

func (l *loader) open(number uint64) (*File, error) {
	if f := l.files[number]; f != nil {
		return f, nil
	}
	r, err := l.fileCache.Open(filepath.Join(l.dir, sstable.Name(number)))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: the manifest lists a file that is missing: %w", errs.ErrCorrupt, err)
	}
	if err != nil {
		return nil, err
	}
	l.files[number] = &File{Reader: r, Number: number}
	return l.files[number], nil
}
