package txn

import (
	"context"

	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/db/watch"
)

// Validate implements commit.Validator. It fails unless all that the transaction has read is
// unchanged, and looks for those keys among the later writes in the memtables. If some of those
// writes are only in SSTables by now, it asks for Reread.
func (t *Txn) Validate() error {
	latest, err := t.manager.Current.Pin()
	if err != nil {
		return err
	}
	defer latest.Unpin()
	began := t.snapshot.Point
	// A truncation, an import or a drop of a range is in no memtable, but gives the table a new schema value.
	for table := range t.reads.ByTable {
		if began.Schema(table) == nil || latest.Schema(table) != began.Schema(table) {
			return commit.ErrOutdated
		}
	}
	if t.watch != nil {
		if t.watch.WrittenToFiles() || t.watch.WrittenInMemory(latest.ReadState) {
			return commit.ErrOutdated
		}
		return nil
	}
	for table, ranges := range t.reads.ByTable {
		if began.ChangedInMemory(latest.ReadState, table, ranges.Overlap) {
			return commit.ErrOutdated
		}
	}
	if !t.reads.Empty() && !began.ChangesInMemory(latest.ReadState) {
		return commit.ErrNeedReread
	}
	return nil
}

// Reread implements commit.Validator. It validates a long transaction up to the present, by
// reading its keys again and comparing the rows. Writers go on meanwhile, so a watch covers the
// commits from here to the next Validate.
func (t *Txn) Reread(ctx context.Context) error {
	m := t.manager
	w := watch.New(t.reads)
	latest, err := m.Watches.Start(w, m.Current)
	if err != nil {
		return err
	}
	defer latest.Unpin()
	t.watch = w

	// Both sides are judged by one reading of the clock: an expiry is not a write.
	now := m.Clock.Now()
	var comparer read.Comparer
	var before, after version.Sources
	for table, ranges := range t.reads.ByTable {
		exists := t.snapshot.Point.Sources(table, &before) && latest.Sources(table, &after)
		if !exists || before.Schema != after.Schema {
			return commit.ErrOutdated
		}
		for _, r := range ranges {
			same, err := comparer.Same(ctx, &before, &after, r.Keys, now)
			if err != nil {
				return err
			}
			if !same {
				return commit.ErrOutdated
			}
		}
	}
	return nil
}
