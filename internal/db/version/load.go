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
			run := manifest.Run{ID: r.ID, Into: r.Into, Files: make([]manifest.File, len(r.Pieces))}
			for j, p := range r.Pieces {
				if run.Files[j] = (manifest.File{Number: p.Number, Size: p.Size}); p.Clipped() {
					run.Files[j].Clip = p.Range
				}
			}
			listed[i].Runs = append(listed[i].Runs, run)
		}
	}
	return listed
}

// Load opens the files that a manifest lists.
func Load(shelf *sstable.Shelf, dir string, listed []manifest.Table) (*Version, error) {
	l := loader{shelf: shelf, dir: dir, files: map[uint64]*File{}}
	tables := make([]*Table, len(listed))
	for i, t := range listed {
		runs := make([]*Run, len(t.Runs))
		for j, r := range t.Runs {
			pieces, err := l.pieces(t.Schema, r.Files)
			if err != nil {
				for _, f := range l.files {
					f.Close()
				}
				return nil, err
			}
			runs[j] = NewRun(r.ID, r.Into, pieces)
		}
		tables[i] = NewTable(t.Schema, runs)
		tables[i].Purged = t.Purged
	}
	return New(tables), nil
}

type loader struct {
	shelf *sstable.Shelf
	dir   string
	files map[uint64]*File
}

func (l *loader) pieces(table *schema.Table, listed []manifest.File) ([]Piece, error) {
	pieces := make([]Piece, len(listed))
	for i, want := range listed {
		f, err := l.open(want.Number)
		if err != nil {
			return nil, err
		}
		p := f.Whole()
		if !want.Clip.Empty() {
			p.Range = p.Intersect(want.Clip)
		}
		if f.Size != want.Size || f.Table.ID != table.ID || p.Empty() || i > 0 && bytes.Compare(p.Lo, pieces[i-1].Hi) < 0 {
			return nil, errs.Damaged(f.Path, 0, "file is not the one that the manifest lists")
		}
		if pieces[i] = p; bytes.Equal(f.Table.Append(nil), table.Append(nil)) {
			f.Table = table // one copy serves all the table's files
		}
	}
	return pieces, nil
}

func (l *loader) open(number uint64) (*File, error) {
	if f := l.files[number]; f != nil {
		return f, nil
	}
	r, err := l.shelf.Open(filepath.Join(l.dir, sstable.Name(number)))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: the manifest lists a file that is missing: %w", errs.ErrCorrupt, err)
	}
	if err != nil {
		return nil, err
	}
	l.files[number] = &File{Reader: r, Number: number}
	return l.files[number], nil
}
