package transfer

import (
	"bytes"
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

var errPipeAhead = errors.New("the rest of the pipe is not known yet")

// twice returns the file's bytes, and a second reader of as many as can be had again.
func (in Input) twice() (first, second io.Reader) {
	if file, ok := in.Data.(parquetData); ok {
		return file, parquetData{io.NewSectionReader(in.Whole, 0, file.Size())}
	}
	if in.Whole != nil {
		return in.Data, io.NewSectionReader(in.Whole, 0, math.MaxInt64)
	}
	head, err := io.ReadAll(io.LimitReader(in.Data, pipeAhead))
	rest, beyond := in.Data, errPipeAhead
	if err != nil {
		rest = failing{err}
	} else if len(head) < pipeAhead {
		rest, beyond = failing{io.EOF}, io.EOF
	}
	return io.MultiReader(bytes.NewReader(head), rest), io.MultiReader(bytes.NewReader(head), failing{beyond})
}

// peek returns the first n bytes of data, or all that it has, and a reader of the whole.
func peek(data io.Reader, n int64) (head []byte, whole io.Reader) {
	head, err := io.ReadAll(io.LimitReader(data, n))
	if err != nil {
		data = failing{err}
	} else if int64(len(head)) < n {
		data = failing{io.EOF} // a terminal would wait for a second end
	}
	return head, io.MultiReader(bytes.NewReader(head), data)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }
