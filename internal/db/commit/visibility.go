package commit

import (
	"context"
	"errors"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

// Unpublished is the commits that are in the active memtable but that reads do not see yet. A
// synced commit is published only once it is durable. Reads see a prefix of the commits, so
// those behind it wait too, whatever their own durability. The zero value is no commit.
type Unpublished struct {
	memtable *memtable.Memtable
	through  memtable.Snapshot
	// They may be published once the WAL is synced up to syncTarget.
	wal        *wal.Writer
	syncTarget wal.Position
}

// Unpublished returns the commits that have been applied and wait now. The result may be used without the commit lock.
func (a *Appender) Unpublished() Unpublished {
	if a.active.AllVisible() {
		return Unpublished{}
	}
	return Unpublished{memtable: a.active, through: a.active.Snapshot(), wal: a.wal, syncTarget: a.syncTarget}
}

// Publish waits for the sync, and makes the commits visible. It returns errNeedFlush if a later
// commit has made the WAL fail: they then become visible when their memtable is flushed.
func (u Unpublished) Publish() error {
	if u.memtable == nil {
		return nil
	}
	if err := u.wal.Wait(u.syncTarget, wal.Synced); err != nil {
		return err
	}
	if !u.memtable.Publish(u.through) {
		return errNeedFlush
	}
	return nil
}

// appendedCommit is a commit that is in the WAL's buffer, and has begun in the memtable.
type appendedCommit struct {
	position wal.Position
	rows     *memtable.Commit // nil once it has been applied
	// syncedCommit is the last commit up to this one that asked for a sync, as in Appender.
	syncedCommit uint32
	unpublished  Unpublished
	visible      bool
}

// apply adds the commit's rows to the memtable. It is then visible at once, unless it or an earlier one
// waits for a sync.
func (c *appendedCommit) apply() {
	u := &c.unpublished
	u.through = c.rows.Apply()
	c.rows = nil
	behindSync := u.memtable.Visible().Commit < c.syncedCommit
	c.visible = !behindSync && u.memtable.Publish(u.through)
}

// awaitVisible returns once a commit is as durable as d asks, and visible. p.mu must not be held.
func (p *Pipeline) awaitVisible(c *appendedCommit, d wal.Durability) error {
	if err := c.unpublished.wal.Wait(c.position, d); err != nil {
		return errs.UnknownOutcome{Cause: err}
	}
	if c.visible {
		return nil
	}
	err := c.unpublished.Publish()
	if errors.Is(err, errNeedFlush) {
		// The commit is durable, so its caller cannot give up waiting.
		err = p.FlushImmutables(context.Background())
	}
	if err != nil {
		return errs.UnknownOutcome{Cause: err}
	}
	return nil
}
