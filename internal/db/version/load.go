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
		for _, f := range t.ValueFiles {
			listed[i].ValueFiles = append(listed[i].ValueFiles, manifest.ValueFile{Number: f.Number, Size: f.Size, ID: f.LargeValues.ID})
		}
	}
	return listed
}

// Load opens the SSTables that a manifest lists, and returns them as a Version with one reference.
func Load(fileCache *sstable.FileCache, dir string, listed []manifest.Table) (*Version, error) {
	l := loader{fileCache: fileCache, dir: dir, files: map[uint64]*File{}}
	tables := make([]*Table, len(listed))
	for i, t := range listed {
		var err error
		if tables[i], err = l.table(t); err != nil {
			for _, f := range l.files {
				f.Close()
			}
			return nil, err
		}
	}
	return New(tables), nil
}

// LoadSST opens one virtual SSTable that a manifest lists, as Load would, but not its value files.
func LoadSST(fileCache *sstable.FileCache, dir string, table *schema.Table, listed manifest.File) (VirtualSST, error) {
	l := loader{fileCache: fileCache, dir: dir, files: map[uint64]*File{}}
	ssts, err := l.ssts(table, []manifest.File{listed})
	if err != nil {
		for _, f := range l.files {
			f.Close()
		}
		return VirtualSST{}, err
	}
	return ssts[0], nil
}

// loader opens each file once, even if several virtual SSTables share it.
type loader struct {
	fileCache *sstable.FileCache
	dir       string
	files     map[uint64]*File
}

const notAsListed = "file is not the one that the manifest lists"

func (l *loader) table(listed manifest.Table) (*Table, error) {
	valueFiles := map[sstable.FileID]manifest.ValueFile{}
	for _, f := range listed.ValueFiles {
		valueFiles[f.ID] = f
	}
	runs := make([]*SortedRun, len(listed.Runs))
	for i, r := range listed.Runs {
		ssts, err := l.ssts(listed.Schema, r.Files)
		if err != nil {
			return nil, err
		}
		for _, sst := range ssts {
			if err := l.openValueFiles(sst.File, valueFiles); err != nil {
				return nil, err
			}
		}
		runs[i] = NewSortedRun(r.ID, r.Into, ssts)
	}
	t := NewTable(listed.Schema, runs)
	t.Purged = listed.Purged
	return t, nil
}

// openValueFiles opens the files that f refers to, and checks them against the manifest.
func (l *loader) openValueFiles(f *File, listed map[sstable.FileID]manifest.ValueFile) error {
	for _, link := range f.LargeValues.Links {
		want, isListed := listed[link.ID]
		if !isListed {
			return errs.Corrupt(f.Path, 0, fmt.Sprintf("file refers to a value file with the ID %v, which the manifest does not list", link.ID))
		}
		owner, err := l.open(want.Number)
		if err != nil {
			return err
		}
		if owner.LargeValues.ID != link.ID || owner.Size != want.Size || owner.Table.ID != f.Table.ID {
			return errs.Corrupt(owner.Path, 0, notAsListed)
		}
	}
	f.SetValueFiles(func(id sstable.FileID) *File { return l.files[listed[id].Number] })
	return nil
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
			return nil, errs.Corrupt(f.Path, 0, notAsListed)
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
