// Package dump shows what SSTables and the write-ahead log (WAL) hold, as they hold it: nothing
// is merged, and tombstones and expired cells are shown with the rest.
//
// It reads through the engine's own readers, takes no lock and writes nothing, so another process
// may be writing to the database. It holds a few blocks at a time, whatever the size of a partition.
//
// Start with Open, which finds the SSTables to show, then Walk, which tells a Visitor what is in
// one, then Printer. Folder holds the files of a live database open, and reads its WAL. Text
// formats keys and cells for every part of sstdump.
package dump

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/memory"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
	"github.com/ringstone/ringstone/wal"
)

// Source is one file, or the files of a database at one instant. They stay open
// until Close, since a writer may remove them.
type Source struct {
	// SSTs are the virtual SSTables, in the manifest's order: table by table, and run by run.
	SSTs []version.VirtualSST
	// Unflushed is set if the WAL holds commits that are in none of the SSTables.
	Unflushed bool
	// Faults says which files of a database, or of its log, could not be read.
	Faults []error
	// Folder is nil for a file that was given by name.
	Folder    *Folder
	FileCache *FileCache
}

// cacheSize is small because only index pages and range tombstones are read more than once.
const cacheSize = 8 << 20

// FileCache is an sstable.FileCache with a small block cache of its own.
type FileCache struct {
	*sstable.FileCache
	Budget *memory.Budget

	disk    env.FS
	finders map[string]*valueFinder // by directory
}

// NewFileCache returns a file cache that keeps every file open until Close.
func NewFileCache(e env.Env) (*FileCache, error) {
	budget := memory.NewBudget(cacheSize)
	fileCache, err := sstable.NewFileCache(e, budget, math.MaxInt)
	return &FileCache{FileCache: fileCache, Budget: budget, disk: e.FS(), finders: map[string]*valueFinder{}}, err
}

// NewFileCache returns a file cache for f's files, which finds value files by f's manifest.
func (f *Folder) NewFileCache() (*FileCache, error) {
	s, err := NewFileCache(f.Env)
	if err == nil {
		s.useManifest(f.Dir, f.Manifest)
	}
	return s, err
}

// Close closes the files and frees the cache.
func (s *FileCache) Close() {
	s.FileCache.Close()
	s.Budget.Close()
}

// Close closes the files.
func (s *Source) Close() {
	s.FileCache.Close()
	if s.Folder != nil {
		s.Folder.Close()
	}
}

// IsFolder reports whether path can be listed. What cannot is taken for a file, and
// opening that tells what is wrong.
func IsFolder(e env.Env, path string) bool {
	_, err := e.FS().List(path)
	return err == nil
}

// Open opens an SSTable, or the directory of a database.
func Open(e env.Env, path string) (*Source, error) {
	if err := e.Check(); err != nil {
		return nil, err
	}
	if IsFolder(e, path) {
		return openFolder(e, path)
	}
	if err := CheckName(path); err != nil {
		return nil, err
	}
	fileCache, err := NewFileCache(env.New(retainingFS{e.FS()}, nil))
	if err != nil {
		return nil, err
	}
	r, err := fileCache.Open(path)
	if err != nil {
		fileCache.Close()
		return nil, err
	}
	file := &version.File{Reader: r}
	if err := fileCache.link(file); err != nil {
		fileCache.Close()
		return nil, err
	}
	return &Source{SSTs: []version.VirtualSST{file.Whole()}, FileCache: fileCache}, nil
}

// retainingFS opens files through env.Retain. That lets a command hold more files than the process
// has descriptors.
type retainingFS struct{ env.FS }

func (k retainingFS) Open(path string) (env.File, error) {
	file, err := k.FS.Open(path)
	if err != nil {
		return nil, err
	}
	return env.Retain(file), nil
}

// CheckName refuses the files of a database that are not SSTables.
func CheckName(path string) error {
	name := filepath.Base(path)
	_, isSegment := wal.ParseName(name)
	metadata := []string{manifest.Name, manifest.DraftName, manifest.JournalName, manifest.ReserveName, manifest.LockName}
	if isSegment || slices.Contains(metadata, name) {
		return fmt.Errorf("%s: not an SSTable; give a .sst file or a database's folder", path)
	}
	return nil
}

func openFolder(e env.Env, dir string) (*Source, error) {
	f, err := Pin(e, dir)
	if err != nil {
		return nil, err
	}
	s := &Source{Folder: f}
	err = f.ManifestErr
	if err == nil {
		s.FileCache, err = f.NewFileCache()
	} else if len(f.Files) > 0 {
		err = fmt.Errorf("%w; the .sst files can be given by name", err)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	// Each file is opened on its own, so that a bad one does not hide the others.
	for _, t := range f.Manifest.Tables {
		for _, run := range t.Runs {
			for _, file := range run.Files {
				sst, err := s.FileCache.SST(dir, t.Schema, file)
				if err != nil {
					s.Faults = append(s.Faults, err)
					continue
				}
				s.SSTs = append(s.SSTs, sst)
			}
		}
	}
	err = f.Replay(func(wal.Record) error {
		s.Unflushed = true
		return nil
	})
	if err != nil {
		s.Faults = append(s.Faults, err)
	}
	return s, nil
}

// SST opens one file that a manifest lists, as the engine would, but for a value file that is missing or
// corrupt. That fails only the reads that need it.
func (s *FileCache) SST(dir string, table *schema.Table, file manifest.File) (version.VirtualSST, error) {
	sst, err := version.LoadSST(s.FileCache, dir, table, file)
	if err != nil {
		return version.VirtualSST{}, err
	}
	sst.Table = sst.Table.NamedAs(table)
	return sst, s.link(sst.File)
}

// Schemas returns the directory's tables, or the file's one.
func (s *Source) Schemas() (tables []*schema.Table) {
	if s.Folder == nil {
		return []*schema.Table{s.SSTs[0].Table}
	}
	for _, t := range s.Folder.Manifest.Tables {
		tables = append(tables, t.Schema)
	}
	return tables
}

// TableOf returns the present definition of an SSTable's table. That may have other names than the
// file's own, and more fields in the structs of its key.
func (s *Source) TableOf(sst version.VirtualSST) *schema.Table {
	for _, t := range s.Schemas() {
		if t.ID == sst.Table.ID {
			return t
		}
	}
	return sst.Table
}

// HasAllOf reports whether every SSTable of one of the directory's tables could be opened.
func (s *Source) HasAllOf(t *version.Table) bool {
	missing := 0
	for _, listed := range s.Folder.Manifest.Tables {
		if listed.Schema.ID != t.Schema.ID {
			continue
		}
		for _, run := range listed.Runs {
			missing += len(run.Files)
		}
	}
	for range t.SSTs {
		missing--
	}
	return missing == 0
}

// Tables returns the directory's tables, with the SSTables that could be opened.
func (s *Source) Tables() (tables []*version.Table) {
	ssts := s.SSTs
	for _, t := range s.Folder.Manifest.Tables {
		var runs []*version.SortedRun
		for _, run := range t.Runs {
			n := 0 // ssts is in the same order as the manifest, less the files that did not open
			for _, file := range run.Files {
				if n < len(ssts) && ssts[n].Number == file.Number {
					n++
				}
			}
			if n > 0 {
				runs = append(runs, version.NewSortedRun(run.ID, run.Into, ssts[:n]))
				ssts = ssts[n:]
			}
		}
		tables = append(tables, version.NewTable(t.Schema, runs))
	}
	return tables
}
