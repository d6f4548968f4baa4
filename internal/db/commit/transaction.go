package commit

import (
	"context"
	"errors"
)

var (
	// ErrOutdated means that something which a batch was computed from has changed since. The
	// caller must read again, and build a new batch.
	ErrOutdated = errors.New("a write rests on what has since been written")
	// ErrNeedReread means that writes made since a transaction began have left the memtables,
	// so that Validate cannot tell whether they conflict.
	ErrNeedReread = errors.New("transaction is older than the memtables")
)

// Validator checks what a transaction has read.
type Validator interface {
	// Validate is called with commits stopped. It returns ErrOutdated on a conflict.
	Validate() error
	// Reread is called, with commits running, after Validate has returned ErrNeedReread.
	Reread(ctx context.Context) error
}

// Transaction is what the pipeline knows of the transaction whose writes it commits. The zero
// value stands for a plain write.
type Transaction struct {
	Validator Validator
	// Lease, if not nil, is released as soon as the commit is in the memtable.
	Lease *Lease
	// Retry is set if an earlier attempt met a conflict. A retry is exempt from write stalls.
	Retry bool
}
