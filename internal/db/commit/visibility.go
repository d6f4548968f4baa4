package store

import (
	"context"

	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

// unpublished is the commits that are in the active memtable and that reads do not see yet.
// A synced commit is published only once it is durable. Reads see a prefix of the commits,
// so those behind it wait too, whatever their own durability. The zero value is no commit.
type unpublished struct {
	memtable *memtable.Memtable
	through  memtable.Snapshot
	// They may be published once log is synced up to lastSynced.
	log        *wal.Writer
	lastSynced wal.Position
}

// unpublished returns the commits that wait now. The caller holds commitMu.
func (s *Store) unpublished() unpublished {
	if s.active.AllVisible() {
		return unpublished{}
	}
	return unpublished{memtable: s.active, through: s.active.Snapshot(), log: s.log, lastSynced: s.lastSynced}
}

// publish waits for the sync, and reports whether the commits are then visible. If they
// are not, the log has failed, and they appear when their memtable is flushed.
func (u unpublished) publish() (bool, error) {
	if u.memtable == nil {
		return true, nil
	}
	if err := u.log.Wait(u.lastSynced, wal.Synced); err != nil {
		return false, err
	}
	return u.memtable.Publish(u.through), nil
}

// await returns once a logged commit is as durable as d asks, and visible.
func (s *Store) await(log *wal.Writer, position wal.Position, d wal.Durability, waiting unpublished) error {
	s.background.noteWrite()
	if err := log.Wait(position, d); err != nil {
		return unknownOutcome{err}
	}
	visible, err := waiting.publish()
	if !visible && err == nil {
		// A later commit has failed the log. This one is durable, so its caller cannot give up.
		err = s.flushFrozen(context.Background())
	}
	if err != nil {
		return unknownOutcome{err}
	}
	return nil
}
