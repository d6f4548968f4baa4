package store

import (
	"context"
	"errors"

	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
)

var (
	// ErrOutdated means that a write rests on what has since changed, and must be made anew.
	ErrOutdated = errors.New("a write rests on what has since been written")
	// errNeedReread means that writes made since a transaction began have left the memtables.
	errNeedReread = errors.New("transaction is older than the memtables")
)

// validate fails unless all that the transaction has read is unchanged. It looks for the
// keys among the later writes in the memtables. The caller holds commitMu.
func (tx *Tx) validate() error {
	now, err := tx.snapshot.store.Pin()
	if err != nil {
		return err
	}
	defer now.Unpin()
	began := tx.snapshot.point
	for table := range tx.reads.byTable {
		if began.Schema(table) == nil || now.Schema(table) != began.Schema(table) {
			return ErrOutdated
		}
	}
	if tx.watch != nil {
		if tx.watch.written.Load() || tx.watch.writtenInAny(now.ReadState) {
			return ErrOutdated
		}
		return nil
	}
	for table, ranges := range tx.reads.byTable {
		if began.ChangedInMemory(now.ReadState, table, ranges.overlap) {
			return ErrOutdated
		}
	}
	if len(tx.reads.ranges) > 0 && !began.Reaches(now.ReadState) {
		return errNeedReread
	}
	return nil
}

// reread validates a long transaction up to the present, by reading its keys again and
// comparing the rows. Writers go on meanwhile, so from here on a watch looks at their
// memtables as they are flushed.
func (tx *Tx) reread(ctx context.Context) error {
	s := tx.snapshot.store
	w := &watch{keys: tx.reads}
	now, err := s.startWatch(w)
	if err != nil {
		return err
	}
	defer now.Unpin()
	tx.watch = w

	// Both sides are judged by one reading of the clock: an expiry is not a write.
	clock := s.clock.Now()
	var comparer read.Comparer
	var before, after version.Sources
	for table, ranges := range tx.reads.byTable {
		exists := tx.snapshot.point.Sources(table, &before) && now.Sources(table, &after)
		if !exists || before.Schema != after.Schema {
			return ErrOutdated
		}
		for _, r := range ranges {
			same, err := comparer.Same(ctx, &before, &after, r.keys, clock)
			if err != nil {
				return err
			}
			if !same {
				return ErrOutdated
			}
		}
	}
	return nil
}
