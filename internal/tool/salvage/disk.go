package salvage

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/ringstone/ringstone/internal/base/env"
)

// zeroFillFS reads zeros in place of the sectors that the disk cannot read. Checksums
// then fail for those alone, where the error would have cost a whole read or a file.
type zeroFillFS struct {
	env.FS
	failures map[string]error // the last of each file
	hidden   string           // the path of a file that is treated as missing
}

const sector = 512

func (d *zeroFillFS) Open(path string) (env.File, error) {
	if path == d.hidden {
		return nil, fs.ErrNotExist
	}
	file, err := d.FS.Open(path)
	if err != nil {
		return nil, err
	}
	return &zeroFillFile{File: file, path: path, disk: d}, nil
}

type zeroFillFile struct {
	env.File
	path string
	disk *zeroFillFS
}

// Retain implements env.Retainer.
func (f *zeroFillFile) Retain() env.File {
	f.File = env.Retain(f.File)
	return f
}

func (f *zeroFillFile) ReadAt(b []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(b, offset)
	if n == len(b) || errors.Is(err, io.EOF) {
		return n, err
	}
	for n < len(b) {
		at := offset + int64(n)
		part := b[n:min(len(b), n+int(sector-at%sector))]
		got, err := f.File.ReadAt(part, at)
		if errors.Is(err, io.EOF) {
			return n + got, err
		}
		if got < len(part) {
			clear(part)
			f.disk.failures[f.path] = err
		}
		n += len(part)
	}
	return n, nil
}

func (j *job) noteReadErrors() {
	for _, path := range slices.Sorted(maps.Keys(j.disk.failures)) {
		j.report.note("%s: the disk could not read all of it: %v", path, j.disk.failures[path])
	}
}
