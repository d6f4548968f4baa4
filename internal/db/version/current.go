package version

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

// Current holds the read state that new reads begin from, and the immutable memtables that
// wait for their flush. It is safe for concurrent use, and Peek and Pin take no lock.
type Current struct {
	life *lifecycle.State
	// onPublish is called, with mu held, whenever the read state has been replaced.
	onPublish func()

	mu             sync.Mutex
	state          atomic.Pointer[ReadState] // written under mu; nil once closed
	immutables     []*Immutable              // guarded by mu: from old to new
	immutableCount atomic.Int32              // written under mu
}

// Immutable is a memtable that takes no more writes, and the part of the WAL that has its
// commits.
type Immutable struct {
	Memtable *memtable.Memtable
	// WAL is the log that the commits were written to. It is nil for one found by recovery,
	// whose files are Segments instead.
	WAL      *wal.Writer
	Segments []string
	// Reserved is the room that has been reserved for the flush, beyond what WAL itself accounts for.
	Reserved int64
	// NextSegment is where replay starts once the memtable is flushed. It is zero if the WAL
	// ends with this memtable.
	NextSegment uint64
	// Synced is set if the WAL has ended, and all of it is known to be durable.
	Synced bool
}

// NewCurrent publishes the first read state, which takes its own references to v and active.
func NewCurrent(life *lifecycle.State, v *Version, active *memtable.Memtable, onPublish func()) *Current {
	c := &Current{life: life, onPublish: onPublish}
	c.state.Store(NewReadState(v, []*memtable.Memtable{active}))
	return c
}

// Peek returns the read state without pinning it, or nil once the database is closed. The
// caller may look at schemas and statistics, but must not read rows.
func (c *Current) Peek() *ReadState { return c.state.Load() }

// Version is Peek for a caller who wants only the tables.
func (c *Current) Version() (*Version, error) {
	state := c.state.Load()
	if state == nil {
		return nil, c.life.ClosedError()
	}
	return state.Version, nil
}

// MayExpire reports whether a table may hold a value with a TTL.
func (c *Current) MayExpire(id uint32) bool {
	state := c.state.Load()
	return state != nil && state.MayExpire(id)
}

// Pin returns the database as of its last commit, which may still be waiting for its sync.
// The caller must Unpin it.
func (c *Current) Pin() (ReadPoint, error) { return c.pin(false) }

// PinVisible is Pin as of the last commit that reads may see.
func (c *Current) PinVisible() (ReadPoint, error) { return c.pin(true) }

// PinFiles returns the current version, whose files stay open until the caller calls Unref. Unlike Pin, it
// keeps no memtable from being freed.
func (c *Current) PinFiles() (*Version, error) {
	point, err := c.Pin()
	if err != nil {
		return nil, err
	}
	defer point.Unpin()
	point.Version.refs.Add(1)
	return point.Version, nil
}

func (c *Current) pin(onlyVisible bool) (ReadPoint, error) {
	for {
		state := c.state.Load()
		if state == nil {
			return ReadPoint{}, c.life.ClosedError()
		}
		if !state.Pin() {
			continue
		}
		var point ReadPoint
		if onlyVisible {
			point = state.VisibleReadPoint()
		} else {
			point = state.ReadPoint()
		}
		// If the state has been replaced, point may have a commit that was made under a later
		// schema, which must not be read under this one.
		if c.state.Load() == state {
			return point, nil
		}
		state.Unpin()
	}
}

// AddImmutable queues the active memtable for its flush, and publishes next in its place.
func (c *Current) AddImmutable(immutable *Immutable, next *memtable.Memtable) {
	c.mu.Lock()
	c.immutables = append(c.immutables, immutable)
	old := c.publish(c.state.Load().Version, next)
	c.mu.Unlock()
	old.Unpin()
}

// ImmutableCount returns how many memtables wait for their flush.
func (c *Current) ImmutableCount() int { return int(c.immutableCount.Load()) }

// OldestImmutable returns the memtable that is next to be flushed, or nil.
func (c *Current) OldestImmutable() *Immutable {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.immutables) == 0 {
		return nil
	}
	return c.immutables[0]
}

// NewestImmutable returns the memtable that was last queued, or nil if all are flushed.
func (c *Current) NewestImmutable() *Immutable {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.immutables) == 0 {
		return nil
	}
	return c.immutables[len(c.immutables)-1]
}

// setVersion publishes a version, and takes over its reference. If flushed is set, the
// oldest immutable memtable is in its files, and leaves the read state in the same step.
func (c *Current) setVersion(next *Version, flushed bool) {
	c.mu.Lock()
	if flushed {
		c.immutables = c.immutables[1:]
	}
	old := c.publish(next, c.state.Load().Active())
	c.mu.Unlock()
	old.Unpin()
	next.Unref()
}

// replace publishes a version and an active memtable together, in a database that has no immutable one.
func (c *Current) replace(v *Version, active *memtable.Memtable) {
	c.mu.Lock()
	old := c.publish(v, active)
	c.mu.Unlock()
	old.Unpin()
}

// publish replaces the read state, and returns the old one. c.mu must be held, and must be
// released before the old state is unpinned, since that may delete files.
func (c *Current) publish(v *Version, active *memtable.Memtable) *ReadState {
	memtables := []*memtable.Memtable{active}
	for _, immutable := range slices.Backward(c.immutables) {
		memtables = append(memtables, immutable.Memtable)
	}
	c.immutableCount.Store(int32(len(c.immutables)))
	old := c.state.Swap(NewReadState(v, memtables))
	c.onPublish()
	return old
}

// Close makes every later Pin fail. Reads under way keep what they have pinned.
func (c *Current) Close() {
	c.mu.Lock()
	old := c.state.Swap(nil)
	c.mu.Unlock()
	if old != nil {
		old.Unpin()
	}
}
