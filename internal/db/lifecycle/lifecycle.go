// Package lifecycle tells the parts of a database whether it is still open, and gives them
// ways to wait that end when it closes.
//
// Close waits for the background goroutines, so none of them may wait without a way out. A wait
// on a Semaphore or a Signal ends when Close begins, and so does a Sleep that is given
// State.Context. Start with State.
package lifecycle

import (
	"context"
	"fmt"
	"sync"

	"github.com/ringstone/ringstone/internal/base/errs"
)

// State says whether a database is open, and whether it may be changed. It is safe for
// concurrent use.
type State struct {
	dir      string
	readOnly bool
	open     context.Context
	cancel   context.CancelFunc

	// Tasks counts the goroutines and jobs that Close waits for.
	Tasks sync.WaitGroup
}

// New returns the state of a database that is open in dir.
func New(dir string, readOnly bool) *State {
	s := &State{dir: dir, readOnly: readOnly}
	s.open, s.cancel = context.WithCancel(context.Background())
	return s
}

// BeginClose ends Context, and with it the waits on semaphores and signals. CheckWritable fails
// from now on.
func (s *State) BeginClose() { s.cancel() }

// Closing reports whether Close has begun.
func (s *State) Closing() bool { return s.open.Err() != nil }

// Context returns a context that ends when Close begins.
func (s *State) Context() context.Context { return s.open }

// UntilClose returns a context that ends with ctx, or when Close begins.
func (s *State) UntilClose(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(s.open, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// ClosedError returns the error for a call on the closed database.
func (s *State) ClosedError() error { return fmt.Errorf("database %s: %w", s.dir, errs.ErrClosed) }

// CheckWritable fails if a change may not begin: the database is closing or read-only, or
// ctx has ended.
func (s *State) CheckWritable(ctx context.Context) error {
	switch {
	case s.Closing():
		return s.ClosedError()
	case s.readOnly:
		return fmt.Errorf("database %s was opened %w", s.dir, errs.ErrReadOnly)
	}
	return ctx.Err()
}
