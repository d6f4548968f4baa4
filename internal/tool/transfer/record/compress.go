package record

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const readBuffer = 64 << 10

// unsupported lists the files that users may try and that we do not read, by their first bytes.
var unsupported = []struct{ magic, cause string }{
	{"PK\x03\x04", "it is a zip archive or a spreadsheet: unpack it, or save it as CSV"},
	{"\xd0\xcf\x11\xe0", "it is an Excel workbook: save it as CSV"},
	{"PAR1\x15", "it is a Parquet file: leave out --format"},
	{"SQLite format 3\x00", "it is an SQLite database: export its table as CSV"},
	{"\xfd7zXZ\x00", "it is compressed with xz: pipe it through xzcat"},
	{"BZh91AY&SY", "it is compressed with bzip2: pipe it through bzcat"},
	{"\xff\xfe\x00\x00", "it is in UTF-32: save it as UTF-8"},
	{"\x00\x00\xfe\xff", "it is in UTF-32: save it as UTF-8"},
}

// decompress returns what file holds, and a function that frees the decompressor.
func decompress(file io.Reader) (plain io.Reader, closer func(), err error) {
	in := bufio.NewReaderSize(&stickyReader{source: file}, readBuffer)
	head, _ := in.Peek(16)
	for _, f := range unsupported {
		if strings.HasPrefix(string(head), f.magic) {
			return nil, nil, errors.New(f.cause)
		}
	}
	switch magic := string(head); {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		r, err := gzip.NewReader(in)
		if err != nil {
			return nil, nil, fmt.Errorf("reading gzip: %w", err)
		}
		return &stickyReader{source: r, codec: "gzip"}, func() {}, nil
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"), strings.HasPrefix(magic, "\x50\x2a\x4d\x18"): // pzstd begins with the second
		r, err := zstd.NewReader(in, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, nil, fmt.Errorf("reading zstd: %w", err)
		}
		return &stickyReader{source: r, codec: "zstd"}, r.Close, nil
	}
	return in, func() {}, nil
}

// stickyReader repeats its source's first error, which a bufio.Reader's Peek would use up.
type stickyReader struct {
	source io.Reader
	codec  string // named in the error
	err    error
}

func (s *stickyReader) Read(p []byte) (n int, _ error) {
	if s.err != nil {
		return 0, s.err
	}
	n, s.err = s.source.Read(p)
	if s.err != nil && s.err != io.EOF && s.codec != "" { //nolint:errorlint // as io.Reader has it
		s.err = fmt.Errorf("reading %s: %w", s.codec, s.err)
	}
	return n, s.err
}
