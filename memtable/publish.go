package memtable

import (
	"sync"
	"sync/atomic"
)

// visibility is how much of a memtable reads may see. It trails the applied commits while
// one of those waits for its sync.
type visibility struct {
	commits   atomic.Uint32             // written under mu
	directory atomic.Pointer[directory] // written under mu

	mu     sync.Mutex
	sealed bool // guarded by mu
}

// Visible returns m as of its last published commit.
func (m *Memtable) Visible() Snapshot { return snapshotOf(&m.visible.commits, &m.visible.directory) }

// Publish makes the commits up to s visible, and reports whether they are. It fails only
// after Seal.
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

// Seal fixes what is visible for good, so that readers of a frozen memtable need not note
// how much of it they see. Any later commits appear when it is flushed.
func (m *Memtable) Seal() {
	m.visible.mu.Lock()
	defer m.visible.mu.Unlock()
	m.visible.sealed = true
}

// AllVisible reports whether every applied commit has been published.
func (m *Memtable) AllVisible() bool { return m.visible.commits.Load() == m.commits.Load() }
