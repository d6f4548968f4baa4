package transfer

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"

	"github.com/ringstone/ringstone/internal/tool/transfer/parse"
	"github.com/ringstone/ringstone/internal/tool/transfer/record"
)

// Input is a file to import.
type Input struct {
	// Name is for messages.
	Name string
	Data io.Reader
	// Whole reads the same bytes at any offset. It is nil for a pipe.
	Whole io.ReaderAt
}

// Inputs calls use with each file in turn, and returns its first error. Only one file
// need be open at a time.
type Inputs func(use func(Input) error) error

// Options say how to read files. With the zero value everything is found out.
type Options struct {
	// File's Known and Order are set by this package.
	File   record.Options
	Values parse.Options
	// Ignore names the fields to leave out, and Rename maps others to their columns.
	Ignore []string
	Rename map[string]string
	// RawText keeps the apostrophe in CSV text such as '=1+2: see [CSVWriter].
	RawText bool
}

// pipeAhead is how much of a pipe is kept, to look ahead in.
const pipeAhead = 4 << 20

// twice returns the file's bytes, and a second reader of as many as can be had again.
func (in Input) twice() (first, second io.Reader) {
	if file, ok := in.Data.(parquetData); ok {
		return file, parquetData{io.NewSectionReader(in.Whole, 0, file.Size())}
	}
	if in.Whole != nil {
		return in.Data, io.NewSectionReader(in.Whole, 0, math.MaxInt64)
	}
	head, rest := readHead(in.Data, pipeAhead)
	first = io.MultiReader(bytes.NewReader(head), rest)
	if len(head) == pipeAhead {
		rest = errorReader{errors.New("the rest of the pipe is not known yet")}
	}
	return first, io.MultiReader(bytes.NewReader(head), rest)
}

// readHead reads the first n bytes of data. If it gets fewer, rest only repeats the reason.
func readHead(data io.Reader, n int) (head []byte, rest io.Reader) {
	head, err := io.ReadAll(io.LimitReader(data, int64(n)))
	if len(head) < n || err != nil {
		return head, errorReader{cmp.Or(err, io.EOF)} // a terminal would wait for a second end
	}
	return head, data
}

// errorReader fails every read.
type errorReader struct{ err error }

func (f errorReader) Read([]byte) (int, error) { return 0, f.err }
