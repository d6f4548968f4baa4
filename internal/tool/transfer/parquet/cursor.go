package parquet

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
)

var errUneven = errors.New("a column has more or fewer values than its rows need")

// cursor reads the values of one leaf column, in one row group at a time.
type cursor struct {
	column int
	source parquet.ColumnChunkValueReader // nil between row groups
	buffer [32]parquet.Value
	ahead  []parquet.Value // the part of buffer that has not been taken
	// widened is set if source gives INT64 values, of which only the low 32 bits count.
	widened bool
}

// more reports whether the row group has another value.
func (c *cursor) more() (bool, error) {
	if len(c.ahead) > 0 || c.source == nil {
		return len(c.ahead) > 0, nil
	}
	n, err := c.source.ReadValues(c.buffer[:])
	c.ahead = c.buffer[:n]
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failure
		c.close()
		return false, nil
	}
	return n > 0, err
}

// peek returns the next value, which must be there.
func (c *cursor) peek() (parquet.Value, error) {
	more, err := c.more()
	if err != nil {
		return parquet.Value{}, err
	}
	if !more {
		return parquet.Value{}, errUneven
	}
	return c.ahead[0], nil
}

// take is peek, and moves on. The value's bytes are valid until the cursor's next call.
func (c *cursor) take() (parquet.Value, error) {
	v, err := c.peek()
	if err != nil {
		return v, err
	}
	c.ahead = c.ahead[1:]
	if c.widened && !v.IsNull() {
		return parquet.Int32Value(int32(v.Int64())), nil
	}
	return v, nil
}

// repeats reports whether the next value continues a collection at the given level.
func (c *cursor) repeats(level int) (bool, error) {
	more, err := c.more()
	return more && c.ahead[0].RepetitionLevel() == level, err
}

func (c *cursor) checkRowStart() error {
	v, err := c.peek()
	if err == nil && v.RepetitionLevel() != 0 {
		return errUneven
	}
	return err
}

// finish checks that the row group's rows have taken all of its values.
func (c *cursor) finish() error {
	more, err := c.more()
	if more {
		return errUneven
	}
	return err
}

func (c *cursor) close() {
	if c.source != nil {
		c.source.Close()
		c.source = nil
	}
}
