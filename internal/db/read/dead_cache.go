package read

import (
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// DeadRangeCache remembers the DeadRanges that the scans of a database, a snapshot or a
// transaction have found. Any goroutine may Load it, but changes must not overlap.
type DeadRangeCache struct {
	contents atomic.Pointer[CachedRanges]
	limit    int // bytes
}

// CachedRanges is the contents of a DeadRangeCache at one time.
type CachedRanges struct {
	DeadRanges
	// epoch counts the calls of Clear. A scan that began in an earlier epoch adds nothing.
	epoch int
}

// Load returns the cache's contents, which never change.
func (c *DeadRangeCache) Load() CachedRanges {
	if contents := c.contents.Load(); contents != nil {
		return *contents
	}
	return CachedRanges{}
}

func (c *DeadRangeCache) copyFrom(other *DeadRangeCache) {
	c.contents.Store(other.contents.Load())
	c.limit = other.limit
}

func (c *DeadRangeCache) store(ranges DeadRanges, epoch int) {
	c.contents.Store(&CachedRanges{DeadRanges: ranges.Trimmed(c.limit), epoch: epoch})
}

// Add remembers some ranges.
func (c *DeadRangeCache) Add(found []DeadRange) {
	old := c.Load()
	ranges := old.DeadRanges
	for _, r := range found {
		ranges = ranges.With(r)
	}
	c.store(ranges, old.epoch)
}

// Invalidate takes out the rows that a batch's operations write. It must be called before they
// are visible.
func (c *DeadRangeCache) Invalidate(ops []byte) {
	old := c.Load()
	if old.Empty() {
		return
	}
	if rest := old.WithoutWrites(ops); rest != old.DeadRanges {
		c.store(rest, old.epoch)
	}
}

// Clear forgets every range, and those that the scans under way will find. A reset of the clock
// calls for that, since it can bring expired rows back.
func (c *DeadRangeCache) Clear() { c.store(DeadRanges{}, c.Load().epoch+1) }

// maxCommitsApart is how many commits a snapshot may be behind, or a transaction ahead, for the
// database's cache to learn from its scans. Each of those commits has to be looked through.
const maxCommitsApart = 256

// shareDeadRanges adds what the reader's scan has found to the cache of its snapshot or
// transaction, and if possible to the database's.
func (r *Reader) shareDeadRanges() {
	found := r.foundDead()
	if len(found) == 0 {
		return
	}
	switch {
	case r.txn != nil:
		r.txn.AddDeadRanges(found, r.own.Commits)
	case r.snapshot != nil:
		r.snapshot.addDeadRanges(found)
	}
	// What a commit has deleted is dead to all only once that commit is visible.
	if r.point.HasUnpublished() || r.own.Commits > maxCommitsApart {
		return
	}
	// A read never waits for a commit: the next scan can try again.
	r.manager.TryExclusive(func() { r.addToDatabaseCache(found) })
}

// addToDatabaseCache runs with commits stopped.
func (r *Reader) addToDatabaseCache(found []DeadRange) {
	latest, err := r.manager.Current.Pin()
	if err != nil {
		return
	}
	defer latest.Unpin()
	then, now := r.point.CommitID(), latest.CommitID()
	farBehind := now.Generation > then.Generation || now.Commit > then.Commit+maxCommitsApart
	if r.snapshot != nil && farBehind {
		return
	}
	cache := &r.manager.DeadRanges
	schemaChanged := latest.Schema(r.sources.Schema.ID) != r.sources.Schema
	writesFlushed := !r.point.ChangesInMemory(latest.ReadState)
	cleared := cache.Load().epoch != r.dead.epoch
	if schemaChanged || writesFlushed || cleared {
		return
	}
	cache.Add(r.stillDead(found, latest.ReadState))
}

// stillDead returns what is left of some dead ranges without the keys that have been written
// since the reader's read point, by any commit or by its own transaction.
func (r *Reader) stillDead(found []DeadRange, latest *version.ReadState) []DeadRange {
	var dead DeadRanges
	for _, f := range found {
		dead = dead.With(f)
	}
	table := r.sources.Schema
	remove := func(keys row.Range) (stop bool) {
		for section := range row.Sections {
			dead = dead.Without(table.ID, section, keys)
		}
		dead = dead.Trimmed(r.manager.DeadRanges.limit)
		return dead.Empty()
	}
	r.point.ChangedInMemory(latest, table.ID, remove)
	if r.own.Memtable != nil {
		r.txn.EachOwnWrite(table, remove)
	}
	return dead.All()
}
