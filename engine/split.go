package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/keycodec"
)

const maxSplits = 1 << 16

// Split divides the token ring into n ranges that hold about equal amounts of the table's data. n
// must be between 1 and 65,536. As with [keycodec.SplitRing], the ranges are in storage order and
// cover each token once, so they can be passed to [Table.Tokens] to divide a scan among
// goroutines. A route is never divided, so a very large one leaves other ranges smaller, or empty.
//
// Split reads the unflushed rows, but only the indexes of large files.
//
//go:noinline
func (t *Table[T]) Split(ctx context.Context, n int) ([]keycodec.TokenRange, error) {
	return (*untypedTable)(t).split(ctx, n)
}

func (t *untypedTable) split(ctx context.Context, n int) ([]keycodec.TokenRange, error) {
	if t.isZero() {
		return nil, errZeroTable
	}
	if n < 1 || n > maxSplits {
		return nil, fmt.Errorf("%w: a table splits into 1 to %d ranges, not %d", ErrInvalid, maxSplits, n)
	}
	w := t.scoped.getWorkspace()
	defer w.release()
	if err := t.scoped.beginRead(ctx, w); err != nil {
		return nil, err
	}
	ranges, err := w.reader.Split(ctx, n)
	if err != nil {
		return nil, inTable(t.scoped.name, err)
	}
	return ranges, nil
}
