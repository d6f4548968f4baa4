package read

import (
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/memtable"
)

// Config is what a Manager works with.
type Config struct {
	Current *version.Current
	Clock   *clock.Clock
	// Memory is the database's memory budget, of which the dead-range cache takes a small share.
	Memory int64
	// TryExclusive calls fn with commits stopped, unless it would have to wait for that.
	TryExclusive func(fn func())
}

// Manager holds what the reads of one database share. It is safe for concurrent use.
type Manager struct {
	Config
	// DeadRanges is what all scans have found. It is changed only with commits stopped.
	DeadRanges DeadRangeCache

	snapshots snapshotList
	cursors   cursorList
}

// NewManager returns a manager with no snapshot or cursor.
func NewManager(config Config) *Manager {
	m := &Manager{Config: config}
	m.DeadRanges.limit = int(min(max(config.Memory/128, 512<<10), 16<<20))
	return m
}

// OnPublish must be called when the read state has been replaced. From then on, the open
// cursors may hold memtables or files that nothing else needs.
func (m *Manager) OnPublish() { m.cursors.watchAll() }

// Close releases what the snapshots and cursors pin. It waits for a cursor that is in the
// middle of a read, and the cursor's later reads fail with cause.
func (m *Manager) Close(cause error) {
	for _, lease := range m.cursors.watchAll() {
		lease.revoke(cause)
	}
	for _, snapshot := range m.snapshots.all() {
		snapshot.Close()
	}
}

// Pinned is what the open snapshots and cursors keep from being freed.
type Pinned struct {
	Snapshots, Cursors int
	// OldestSnapshot is the clock's reading when the oldest was taken.
	OldestSnapshot int64
	// Memory and Disk are the bytes of memtables and files that are no longer live.
	Memory, Disk int64
}

// Pinned measures what is pinned beyond the live read state.
func (m *Manager) Pinned(live *version.ReadState) Pinned {
	var pinned Pinned
	states := m.cursors.states()
	pinned.Cursors = len(states)
	for _, snapshot := range m.snapshots.all() {
		states = append(states, snapshot.Point.ReadState)
		pinned.Snapshots++
		if pinned.Snapshots == 1 || snapshot.Now.Clock < pinned.OldestSnapshot {
			pinned.OldestSnapshot = snapshot.Now.Clock
		}
	}

	seenFiles := map[*version.File]bool{}
	seenMemtables := map[*memtable.Memtable]bool{}
	unseenBytes := func(state *version.ReadState) (memory, disk int64) {
		for _, m := range state.Memtables {
			if !seenMemtables[m] {
				seenMemtables[m] = true
				memory += m.Size()
			}
		}
		for f := range state.Files {
			if !seenFiles[f] {
				seenFiles[f] = true
				disk += f.Size
			}
		}
		return memory, disk
	}
	unseenBytes(live)
	for _, state := range states {
		memory, disk := unseenBytes(state)
		pinned.Memory += memory
		pinned.Disk += disk
	}
	return pinned
}
