package backup

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/sstable"
)

// fileKey is what a manifest knows that identical SSTables have in common. Their numbers prove
// nothing: a database that was restored from a backup uses the same numbers again.
type fileKey struct {
	table uint32
	size  int64
}

// reusableFiles returns the numbers of the SSTables in the last backup.
func (d *destination) reusableFiles() map[fileKey][]uint64 {
	reusable := map[fileKey][]uint64{}
	if d.current == nil {
		return reusable
	}
	for table, f := range d.current.Files {
		key := fileKey{table: table, size: f.Size}
		if !slices.Contains(reusable[key], f.Number) {
			reusable[key] = append(reusable[key], f.Number)
		}
	}
	return reusable
}

// placeFile ensures that the directory has f, and returns its number there. If a file of the last
// backup is identical it uses that one, and takes it out of reusable.
func (d *destination) placeFile(ctx context.Context, f *version.File, reusable map[fileKey][]uint64) (uint64, error) {
	key := fileKey{table: f.Table.ID, size: f.Size}
	i, err := d.findIdentical(ctx, f, reusable[key])
	if err != nil {
		return 0, err
	}
	if i >= 0 {
		number := reusable[key][i]
		reusable[key] = slices.Delete(reusable[key], i, i+1)
		d.count(f.Size, false)
		return number, nil
	}
	number := f.Number
	if d.current != nil && number <= d.current.LastFile {
		number = d.newNumber() // the last backup may use that name
	}
	d.count(f.Size, true)
	return number, d.linkOrCopy(ctx, f, d.path(sstable.Name(number)))
}

// placeFiles ensures that the directory has each of v's files, and returns v's tables with the
// numbers that the files have there.
func (d *destination) placeFiles(ctx context.Context, v *version.Version) ([]manifest.Table, error) {
	reusable := d.reusableFiles()
	placed := map[uint64]uint64{} // from the number in the database to that in the backup
	for f := range v.Files {
		if _, done := placed[f.Number]; done {
			continue
		}
		number, err := d.placeFile(ctx, f, reusable)
		if err != nil {
			return nil, err
		}
		placed[f.Number] = number
	}
	tables := version.Describe(v.Tables)
	for _, t := range tables {
		for _, r := range t.Runs {
			for i, f := range r.Files {
				r.Files[i].Number = placed[f.Number]
			}
		}
		for i, f := range t.ValueFiles {
			t.ValueFiles[i].Number = placed[f.Number]
		}
	}
	return tables, nil
}

func (d *destination) count(size int64, isNew bool) {
	s := &d.stats
	s.Files++
	s.Bytes += size
	if isNew {
		s.NewFiles++
		s.NewBytes += size
	}
}

// findIdentical returns the index in among of a file of the backup that has the same bytes as f, or -1.
func (d *destination) findIdentical(ctx context.Context, f *version.File, among []uint64) (int, error) {
	for i, number := range among {
		path := d.path(sstable.Name(number))
		if !d.Link && d.local && d.FS.SameFile(f.Path, path) {
			continue // a hard link from an earlier backup, where the caller now wants a copy
		}
		if err := d.compare(ctx, f, path); !errors.Is(err, errDiffers) {
			return i, err
		}
	}
	return -1, nil
}

// errDiffers is also the error of a file in the backup that cannot be read, since a new
// copy repairs that too.
var errDiffers = errors.New("files differ")

// compare returns nil if f is sound, and the file at path has exactly the same bytes.
func (d *destination) compare(ctx context.Context, f *version.File, path string) error {
	file, err := d.FS.Open(path)
	if err != nil {
		return errDiffers
	}
	defer func() { _ = file.Close() }() // it was only read
	if size, err := file.Size(); err != nil || size != f.Size {
		return errDiffers
	}
	return f.CopyTo(ctx, &comparer{with: io.NewSectionReader(file, 0, f.Size)})
}

// comparer is an io.Writer that fails with errDiffers unless what is written matches what it reads.
type comparer struct {
	with io.Reader
	buf  []byte
}

func (c *comparer) Write(p []byte) (int, error) {
	c.buf = slices.Grow(c.buf[:0], len(p))[:len(p)]
	if _, err := io.ReadFull(c.with, c.buf); err != nil || !bytes.Equal(p, c.buf) {
		return 0, errDiffers
	}
	return len(p), nil
}

// linkOrCopy checks f, and links or copies it to path. Its bytes are then durable, though its
// name is not yet.
func (d *destination) linkOrCopy(ctx context.Context, f *version.File, path string) error {
	// After a read-only open, the writer may have removed f or reused its name. So a link is compared too.
	if d.Link && d.local && d.FS.Link(f.Path, path) == nil {
		if err := d.compare(ctx, f, path); !errors.Is(err, errDiffers) {
			return err
		}
	}
	file, err := d.FS.Create(path)
	if err != nil {
		return err
	}
	err = f.CopyTo(ctx, io.NewOffsetWriter(file, 0))
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
