package sstable_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ringstone/ringstone/internal/base/env"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/sstable"
)

// countingFS counts the files that are open for reading.
type countingFS struct {
	env.FS
	open atomic.Int64
}

type countedFile struct {
	env.File
	fs *countingFS
}

func (fs *countingFS) Open(name string) (env.File, error) {
	file, err := fs.FS.Open(name)
	if err != nil {
		return nil, err
	}
	fs.open.Add(1)
	return countedFile{file, fs}, nil
}

func (f countedFile) Close() error {
	f.fs.open.Add(-1)
	return f.File.Close()
}

func countRows(c *sstable.Cursor, r *sstable.Reader, keys row.Range) (n int, err error) {
	c.Open(r, &row.Scan{Range: keys, Layout: table.Layouts[row.Rows], Bulk: true}, row.Everything)
	defer c.Close()
	var batch row.ColumnBatch
	for _, more := c.Bound(); more && err == nil; _, more = c.Bound() {
		err = c.Fill(&batch, row.MaxRows)
		n += batch.Len
	}
	return n, err
}

func TestFileCacheBoundsOpenFiles(t *testing.T) {
	const limit, files = 3, 12
	fs := &countingFS{FS: env.Memory()}
	d := newDisk(t, fs, sstable.Options{BlockSize: 64}, limit)
	var readers []*sstable.Reader
	for i := range files {
		readers = append(readers, d.write(fmt.Sprint("d/", i), onePartition(50+i, 8)))
	}
	var wg sync.WaitGroup
	for g := range limit {
		wg.Go(func() {
			for i := range 3 * files {
				k := (i + 5*g) % files
				if n, err := countRows(new(sstable.Cursor), readers[k], row.Everything); n != 50+k || err != nil || fs.open.Load() > limit {
					t.Errorf("file %d: %d rows, %v, with %d files open", k, n, err, fs.open.Load())
				}
			}
		})
	}
	wg.Wait()
	uncached := d.write("d/last", onePartition(1, 8))
	d.fileCache.Close()
	if _, err := countRows(new(sstable.Cursor), uncached, row.Everything); !errors.Is(err, errs.ErrClosed) || fs.open.Load() != 0 {
		t.Errorf("after Close: %v, with %d files open", err, fs.open.Load())
	}
}

func TestAbortLeavesNothingBehind(t *testing.T) {
	d := simpleDisk(t, 64)
	must(t, d.writer.Begin("d/aborted", table, false))
	d.add(onePartition(3000, 8))
	d.writer.Abort()
	n, err := countRows(new(sstable.Cursor), d.write("d/next", onePartition(7, 8)), row.Everything)
	if names, _ := d.fs.List("d"); n != 7 || err != nil || len(names) != 1 {
		t.Errorf("the next file has %d rows, %v; the folder has %q", n, err, names)
	}
}

func TestZeroEnvIsRefused(t *testing.T) {
	_, writerErr := sstable.NewWriter(env.Env{}, sstable.Options{})
	_, fileCacheErr := sstable.NewFileCache(env.Env{}, nil, 1)
	if !errors.Is(writerErr, errs.ErrInvalid) || !errors.Is(fileCacheErr, errs.ErrInvalid) {
		t.Errorf("got %v and %v, want ErrInvalid", writerErr, fileCacheErr)
	}
}
