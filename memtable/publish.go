package memtable

import (
	"sync"
	"sync/atomic"
)

// visibility is how much of a memtable reads may see. A commit that needs a WAL sync is applied
// before the sync and published after it, so that no read sees it while a crash could still lose
// it.
type visibility struct {
	commits   atomic.Uint32             // written under mu
	directory atomic.Pointer[directory] // written under mu

	mu     sync.Mutex
	sealed bool // guarded by mu
}

// Visible returns m as of its last published commit.
func (m *Memtable) Visible() Snapshot { return snapshotOf(&m.visible.commits, &m.visible.directory) }

// Publish makes the commits up to s visible, and reports whether they are. It fails only
// after StopPublishing.
func (m *Memtable) Publish(s Snapshot) bool {
	v := &m.visible
	v.mu.Lock()
	defer v.mu.Unlock()
	if s.Commit <= v.commits.Load() {
		return true
	}
	if v.sealed {
		return false
	}
	if v.directory.Load() != s.directory {
		v.directory.Store(s.directory)
	}
	v.commits.Store(s.Commit)
	return true
}

// StopPublishing stops further publishing, so that all readers of an immutable memtable see the same commits.
// Any that are still unpublished become visible when the memtable is flushed.
func (m *Memtable) StopPublishing() {
	m.visible.mu.Lock()
	defer m.visible.mu.Unlock()
	m.visible.sealed = true
}

// AllVisible reports whether every applied commit has been published.
func (m *Memtable) AllVisible() bool { return m.visible.commits.Load() == m.turns.applied.Load() }
