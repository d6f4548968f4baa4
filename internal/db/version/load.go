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

// Describe returns tables as a manifest lists them.
func Describe(tables []*Table) []manifest.Table {
	listed := make([]manifest.Table, len(tables))
	for i, t := range tables {
		listed[i].Schema, listed[i].Purged = t.Schema, t.Purged
		for _, r := range t.Runs {
			run := manifest.SortedRun{ID: r.ID, Into: r.Into, Files: make([]manifest.File, len(r.SSTs))}
			for j, sst := range r.SSTs {
				run.Files[j] = (manifest.File{Number: sst.Number, Size: sst.Size})
				if sst.Excised() {
					run.Files[j].Bounds = sst.Range
				}
			}
			listed[i].Runs = append(listed[i].Runs, run)
		}
	}
	return listed
}

// Load opens the files that a manifest lists.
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

type loader struct {
	fileCache *sstable.FileCache
	dir       string
	files     map[uint64]*File
}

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
		if f.Size != want.Size || f.Table.ID != table.ID || sst.Empty() || i > 0 && bytes.Compare(sst.Lo, ssts[i-1].Hi) < 0 {
			return nil, errs.Damaged(f.Path, 0, "file is not the one that the manifest lists")
		}
		ssts[i] = sst
		if bytes.Equal(f.Table.Append(nil), table.Append(nil)) {
			f.Table = table // one copy serves all the table's files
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
