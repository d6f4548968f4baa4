package engine

import (
	"context"
	"fmt"

	"github.com/ringstone/ringstone/keycodec"
)

const maxSplits = 1 << 16

// Split cuts the ring into n ranges, from 1 to 65,536, in which the table's rows take
// about equal bytes. Like those of [keycodec.SplitRing] they are in storage order and hold
// each token once, so with [Table.Tokens] they divide a scan among goroutines. No route
// is divided, so one that is larger than a share leaves other ranges with less, or nothing.
//
// It reads the rows that are not yet flushed, and of large files only the indexes.
func (t *Table[T]) Split(ctx context.Context, n int) ([]keycodec.TokenRange, error) {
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
