package version

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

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
	return Reload(fileCache, dir, listed, nil)
}

// Reload is Load, but shares the files in reused, which come from Version.Reusable, with the
// version that has them. The caller must hold a reference to that one.
func Reload(fileCache *sstable.FileCache, dir string, listed []manifest.Table, reused map[uint64]*File) (*Version, error) {
	l := loader{fileCache: fileCache, dir: dir, files: map[uint64]*File{}, reused: reused}
	tables := make([]*Table, len(listed))
	for i, t := range listed {
		var err error
		if tables[i], err = l.table(t); err != nil {
			l.closeFiles()
			return nil, err
		}
	}
	return New(tables), nil
}

// Reusable returns, by number, the files of v that a later manifest still lists. Files refer to
// one another, so it returns none if any of them is not as v has it.
func (v *Version) Reusable(later *manifest.Manifest) map[uint64]*File {
	open := map[uint64]*File{}
	for f := range v.Files {
		open[f.Number] = f
	}
	reusable := map[uint64]*File{}
	for table, listed := range later.Files {
		f := open[listed.Number]
		if f == nil {
			continue
		}
		if f.Size != listed.Size || f.Table.ID != table {
			return nil
		}
		reusable[f.Number] = f
	}
	if v.hasRetiredFileOf(later) {
		return nil
	}
	return reusable
}

// hasRetiredFileOf reports whether a file that v keeps only for its large values is in a sorted run
// of m, as when the manifest that retired it was taken back. Its own value files may have been closed.
func (v *Version) hasRetiredFileOf(m *manifest.Manifest) bool {
	retired := map[uint64]bool{}
	for _, t := range v.Tables {
		for _, f := range t.ValueFiles {
			retired[f.Number] = f.Retired
		}
	}
	isRetired := func(f manifest.File) bool { return retired[f.Number] }
	for _, t := range m.Tables {
		for _, r := range t.Runs {
			if slices.ContainsFunc(r.Files, isRetired) {
				return true
			}
		}
	}
	return false
}

// LoadSST opens one virtual SSTable that a manifest lists, as Load would, but not its value files.
func LoadSST(fileCache *sstable.FileCache, dir string, table *schema.Table, listed manifest.File) (VirtualSST, error) {
	l := loader{fileCache: fileCache, dir: dir, files: map[uint64]*File{}}
	ssts, err := l.ssts(table, []manifest.File{listed})
	if err != nil {
		l.closeFiles()
		return VirtualSST{}, err
	}
	return ssts[0], nil
}

// loader opens each file once, even if several virtual SSTables share it.
type loader struct {
	fileCache *sstable.FileCache
	dir       string
	files     map[uint64]*File // those that it has opened
	reused    map[uint64]*File // those that others are reading, which it must not change
}

func (l *loader) closeFiles() {
	for _, f := range l.files {
		f.Close()
	}
}

// find returns a file that is open, or nil.
func (l *loader) find(number uint64) *File { return cmp.Or(l.files[number], l.reused[number]) }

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
	if l.reused[f.Number] != nil {
		return nil
	}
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
	f.SetValueFiles(func(id sstable.FileID) *File { return l.find(listed[id].Number) })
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
		if l.reused[f.Number] == nil && bytes.Equal(f.Table.Append(nil), table.Append(nil)) {
			f.Table = table // share one copy of the schema, to save memory
		}
	}
	return ssts, nil
}

func (l *loader) open(number uint64) (*File, error) {
	if f := l.find(number); f != nil {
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
