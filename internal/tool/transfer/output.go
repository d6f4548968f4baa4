package transfer

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/ringstone/ringstone/internal/tool/humanize"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// WriteFile makes the file at path from what write gives. A plain file is replaced only
// when the new one is whole and synced. A device, a pipe, and an open descriptor such as
// /dev/stderr, whatever it leads to, are written where they stand.
func WriteFile(path string, write func(io.Writer) error) error {
	_, isDescriptor := descriptorNamed(path)
	info, err := os.Stat(path)
	exists := err == nil
	isSpecial := exists && !info.Mode().IsRegular()
	if isDescriptor || isSpecial {
		device, err := openInPlace(path)
		if err != nil {
			return err
		}
		return errors.Join(write(device), device.Close())
	}
	mode := fs.FileMode(0o666)
	if target, err := filepath.EvalSymlinks(path); err == nil && exists {
		path = target
		mode = info.Mode().Perm()
	}
	draft, err := os.OpenFile(path+"."+rand.Text()[:8]+".draft", os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("%s: %w", humanize.Name(path), errors.Unwrap(err))
	}
	err = write(draft)
	if err == nil {
		err = draft.Sync()
	}
	err = errors.Join(err, draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	if runtime.GOOS == "windows" { // which cannot sync a folder
		return nil
	}
	parent, _ := filepath.Split(path) // filepath.Dir would take "link/.." for "."
	folder, err := os.Open(parent + ".")
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// FormatOf returns the format that a file's name asks for, which is CSV if it asks for none.
func FormatOf(path string) record.Format {
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(path), ".gz"), ".zst")
	format := record.Format(strings.TrimPrefix(filepath.Ext(name), "."))
	switch {
	case format == "ndjson":
		return record.JSONL
	case slices.Contains(record.Formats, format):
		return format
	}
	return record.CSV
}

// IsCompressed reports whether a file's name asks for it to be compressed.
func IsCompressed(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension == ".gz" || extension == ".zst"
}

// CompressedAs returns write with its output compressed, if a file's name asks for that.
func CompressedAs(path string, write func(io.Writer) error) func(io.Writer) error {
	return func(w io.Writer) (err error) {
		var compressor io.WriteCloser
		switch strings.ToLower(filepath.Ext(path)) {
		case ".gz":
			compressor = gzip.NewWriter(w)
		case ".zst":
			if compressor, err = zstd.NewWriter(w, zstd.WithEncoderConcurrency(1)); err != nil {
				return err
			}
		default:
			return write(w)
		}
		if err := write(compressor); err != nil {
			return err
		}
		return compressor.Close()
	}
}
