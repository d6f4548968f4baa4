package dump

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
)

// valueFinder finds the value files of one directory by their IDs, however damaged they are. Each is opened
// once, and stays open until its FileCache is closed.
type valueFinder struct {
	disk      env.FS
	fileCache *sstable.FileCache
	dir       string
	manifest  *manifest.Manifest // may be nil
	// files has nil for one that is missing.
	files    map[sstable.FileID]*version.File
	searched bool // every SSTable of the directory has been looked at
}

// finderFor returns the finder for the directory that has the given SSTable.
func (s *FileCache) finderFor(path string) *valueFinder {
	dir := filepath.Dir(path)
	if s.finders[dir] == nil {
		m, _ := manifest.Read(s.disk, dir) // without one the files are searched
		s.useManifest(dir, m)
	}
	return s.finders[dir]
}

func (s *FileCache) useManifest(dir string, m *manifest.Manifest) {
	s.finders[filepath.Clean(dir)] = &valueFinder{
		disk:      s.disk,
		fileCache: s.FileCache,
		dir:       dir,
		manifest:  m,
		files:     map[sstable.FileID]*version.File{},
	}
}

// MapWithValues is MapPages for a map that follows the file's references to its value files. Those
// of a file that is itself only a value file are not followed, since they may have gone.
func (s *FileCache) MapWithValues(path string) (*sstable.PageMap, error) {
	m, err := s.MapPages(path)
	if err != nil || (m.Described && !m.LargeValues.Used()) {
		return m, err
	}
	if finder := s.finderFor(path); !finder.isRetired(m.LargeValues.ID) {
		m.FindValueFile = finder.findReader
	}
	return m, nil
}

// link gives f those of its value files that can be found. Reading a value from any other fails, and says
// which is missing.
func (s *FileCache) link(f *version.File) (err error) {
	f.SetValueFiles(func(id sstable.FileID) *version.File {
		owner, findErr := s.finderFor(f.Path).find(id)
		err = errors.Join(err, findErr)
		return owner
	})
	return err
}

func (v *valueFinder) findReader(id sstable.FileID) (*sstable.Reader, error) {
	f, err := v.find(id)
	if f == nil {
		return nil, err
	}
	return f.Reader, nil
}

// find returns the file with an ID, or nil.
func (v *valueFinder) find(id sstable.FileID) (*version.File, error) {
	if f, known := v.files[id]; known {
		return f, nil
	}
	number, isListed := v.listed(id)
	if !isListed {
		err := v.search()
		return v.files[id], err
	}
	f, err := v.open(number)
	if err != nil {
		return nil, err
	}
	if f != nil && f.LargeValues.ID != id {
		if lostItsID := f.Table == nil && !f.LargeValues.Used(); !lostItsID {
			f.Close()
			f = nil
		}
	}
	v.files[id] = f
	return f, nil
}

// listed returns the number that the manifest gives for a value file.
func (v *valueFinder) listed(id sstable.FileID) (number uint64, isListed bool) {
	if v.manifest == nil {
		return 0, false
	}
	for _, t := range v.manifest.Tables {
		for _, f := range t.ValueFiles {
			if f.ID == id {
				return f.Number, true
			}
		}
	}
	return 0, false
}

// isRetired reports whether the manifest lists a file as a value file, and in no sorted run.
func (v *valueFinder) isRetired(id sstable.FileID) bool {
	number, isListed := v.listed(id)
	if !isListed {
		return false
	}
	listings := 0
	for _, f := range v.manifest.Files {
		if f.Number == number {
			listings++
		}
	}
	return listings == 1
}

// search opens every SSTable of the directory that has an ID.
func (v *valueFinder) search() error {
	if v.searched {
		return nil
	}
	names, err := v.disk.List(v.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		number, isSSTable := sstable.ParseName(name)
		if !isSSTable {
			continue
		}
		f, err := v.open(number)
		switch {
		case errors.Is(err, errs.ErrVersion): // nothing of this format refers to it
		case err != nil:
			return err
		case f == nil:
		case f.LargeValues.Used() && v.files[f.LargeValues.ID] == nil:
			v.files[f.LargeValues.ID] = f
		default:
			f.Close()
		}
	}
	v.searched = true
	return nil
}

// open returns nil for a file that is missing.
func (v *valueFinder) open(number uint64) (*version.File, error) {
	r, err := v.fileCache.OpenValueFile(filepath.Join(v.dir, sstable.Name(number)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &version.File{Reader: r, Number: number}, nil
}
