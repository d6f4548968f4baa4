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

// likeness is what two files that are the same must share, and a manifest knows. A number
// says nothing: a database that was restored gives its numbers out again.
type likeness struct {
	table uint32
	size  int64
}

// placeFiles makes the folder hold each of v's files, and returns v's tables with the
// numbers that the files have there.
func (d *destination) placeFiles(ctx context.Context, v *version.Version) ([]manifest.Table, error) {
	unmatched := map[likeness][]uint64{}
	lastUsed := uint64(0)
	if d.current != nil {
		for table, f := range d.current.Files {
			if like := (likeness{table, f.Size}); !slices.Contains(unmatched[like], f.Number) {
				unmatched[like] = append(unmatched[like], f.Number)
			}
		}
		lastUsed = d.current.LastFile
	}
	placed := map[uint64]uint64{}
	for f := range v.Files {
		if _, done := placed[f.Number]; done {
			continue
		}
		like := likeness{f.Table.ID, f.Size}
		i, err := d.find(ctx, f, unmatched[like])
		if err != nil {
			return nil, err
		}
		d.count(f.Size, i < 0)
		if i >= 0 {
			placed[f.Number] = unmatched[like][i]
			unmatched[like] = slices.Delete(unmatched[like], i, i+1)
			continue
		}
		placed[f.Number] = f.Number
		if f.Number <= lastUsed {
			placed[f.Number] = d.newNumber()
		}
		if err := d.add(ctx, f, d.path(sstable.Name(placed[f.Number]))); err != nil {
			return nil, err
		}
	}
	tables := version.Describe(v.Tables)
	for _, t := range tables {
		for _, r := range t.Runs {
			for i, f := range r.Files {
				r.Files[i].Number = placed[f.Number]
			}
		}
	}
	return tables, nil
}

func (d *destination) count(size int64, isNew bool) {
	s := &d.stats
	s.Files, s.Bytes = s.Files+1, s.Bytes+size
	if isNew {
		s.NewFiles++
		s.NewBytes += size
	}
}

// find returns the index of a file among the folder's that can stand for f, or -1.
func (d *destination) find(ctx context.Context, f *version.File, among []uint64) (int, error) {
	for i, number := range among {
		path := d.path(sstable.Name(number))
		if !d.Link && d.local && d.FS.SameFile(f.Path, path) {
			continue // damage to one would be damage to both
		}
		if err := d.compare(ctx, f, path); !errors.Is(err, errDiffers) {
			return i, err
		}
	}
	return -1, nil
}

// errDiffers is also the error of a file in the backup that cannot be read, since a new
// copy mends that too.
var errDiffers = errors.New("files differ")

// compare returns nil if f is sound, and the file at path has just the same bytes.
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

// comparer fails once it is given other bytes than it reads.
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

// add checks f, and links or copies it to path. Its bytes are then durable, though its
// name is not yet.
func (d *destination) add(ctx context.Context, f *version.File, path string) error {
	// In a database that is read-only, f's name may be gone by now, or be another's.
	if d.Link && d.local && d.FS.Link(f.Path, path) == nil {
		if err := d.compare(ctx, f, path); !errors.Is(err, errDiffers) {
			return err
		}
	}
	file, err := d.FS.Create(path)
	if err != nil {
		return err
	}
	if err = f.CopyTo(ctx, io.NewOffsetWriter(file, 0)); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
