package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/transfer/parquet"
)

// Files are the files of an import, which it opens one at a time.
type Files struct {
	files []file
	stdin io.Reader
}

type file struct {
	path, name string      // name is for messages
	info       fs.FileInfo // nil unless it is a plain file
	size       int64       // -1 for a pipe, which can be read only once
	spool      *os.File    // a temporary copy of a pipe, or nil
}

// StandardStream is the path that stands for standard input or output.
const StandardStream = "-"

// FindFiles checks that the files exist. They must be closed.
func FindFiles(paths []string, stdin io.Reader) (*Files, error) {
	all := &Files{stdin: stdin}
	for _, path := range paths {
		f := file{path: path, name: humanize.Printable(path), size: -1}
		var info fs.FileInfo
		var err error
		if path != StandardStream {
			info, err = os.Stat(path)
		} else {
			f.name = "standard input"
			if opened, ok := stdin.(*os.File); ok {
				info, _ = opened.Stat() // otherwise it is taken for a pipe
			}
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", f.name, errors.Unwrap(err))
		case info == nil:
		case info.IsDir():
			return nil, fmt.Errorf("%s is a folder: name the files in it", f.name)
		case info.Mode().IsRegular():
			f.info = info
			if path != StandardStream {
				f.size = info.Size()
			}
		}
		all.files = append(all.files, f)
	}
	return all, nil
}

// Include reports whether the file at path is among them, by any name.
func (all *Files) Include(path string) bool {
	info, err := os.Stat(path)
	return err == nil && slices.ContainsFunc(all.files, func(f file) bool { return os.SameFile(f.info, info) })
}

// read calls use with a file's contents, from the start.
func (all *Files) read(f file, use func(Input) error) error {
	switch {
	case f.spool != nil:
		return use(Input{Name: f.name, Data: io.NewSectionReader(f.spool, 0, f.size), Whole: f.spool})
	case f.path == StandardStream:
		return use(Input{Name: f.name, Data: all.stdin})
	}
	opened, err := os.Open(f.path)
	if err != nil {
		return fmt.Errorf("%s: %w", f.name, errors.Unwrap(err))
	}
	defer opened.Close()
	in := Input{Name: f.name, Data: opened}
	if f.size >= 0 {
		in.Data = io.NewSectionReader(opened, 0, 1<<62)
		in.Whole = opened
	}
	return use(in)
}

// SpoolPipes copies each pipe to a temporary file, so that it can be read twice.
func (all *Files) SpoolPipes() error {
	for i, pipe := range all.files {
		if pipe.size >= 0 {
			continue
		}
		err := all.read(pipe, func(in Input) error { return all.files[i].spoolFrom(in.Data) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *file) spoolFrom(pipe io.Reader) (err error) {
	if f.spool, err = os.CreateTemp("", "ringstone-import-"); err == nil {
		_ = os.Remove(f.spool.Name()) // where that works, not even a kill leaves it behind
		f.size, err = io.Copy(f.spool, pipe)
	}
	if err != nil {
		return fmt.Errorf("copying %s to a temporary file: %w", f.name, err)
	}
	return nil
}

// Close removes the copies of pipes.
func (all *Files) Close() {
	for _, f := range all.files {
		if f.spool != nil {
			f.spool.Close()
			os.Remove(f.spool.Name())
		}
	}
}

// Inputs is one pass over the files. Progress is told how many bytes have been read, and of
// how many, which is negative if there is a pipe.
func (all *Files) Inputs(progress func(done, total int64)) Inputs {
	return func(use func(Input) error) error {
		m := &meter{progress: progress}
		for _, f := range all.files {
			m.total += f.size
			if f.size < 0 {
				m.total = -1
				break
			}
		}
		for i := range all.files {
			f := &all.files[i]
			err := all.read(*f, func(in Input) error {
				in, err := f.metered(in, m)
				if err != nil {
					return err
				}
				return use(in)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

// metered returns f's contents with their reads counted by m. Those of a Parquet file are
// a parquetData, for which a pipe is copied first.
func (f *file) metered(in Input, m *meter) (Input, error) {
	head, rest := readHead(in.Data, len(parquet.Magic))
	data := io.MultiReader(bytes.NewReader(head), rest)
	if string(head) != parquet.Magic {
		m.source = data
		in.Data = m
		return in, nil
	}
	if in.Whole == nil {
		if err := f.spoolFrom(data); err != nil {
			return in, err
		}
		in.Whole = f.spool
	}
	m.whole = in.Whole
	in.Data = parquetData{io.NewSectionReader(m, 0, f.size)}
	return in, nil
}

// meter counts the bytes that are read from one file after another, for a progress bar.
type meter struct {
	source      io.Reader
	whole       io.ReaderAt
	progress    func(done, total int64)
	done, total int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.count(n)
	return n, err
}

func (m *meter) ReadAt(p []byte, offset int64) (int, error) {
	n, err := m.whole.ReadAt(p, offset)
	m.count(n)
	return n, err
}

func (m *meter) count(n int) {
	m.done += int64(n)
	if m.total >= 0 {
		m.done = min(m.done, m.total) // some bytes of a Parquet file are read twice
	}
	m.progress(m.done, m.total)
}
