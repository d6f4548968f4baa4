package read

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Snapshot is the database at one commit and one reading of the clock. It works by pinning
// that commit's memtables and files, so compaction knows nothing of it. It is safe for
// concurrent use.
type Snapshot struct {
	// Point and Now never change. Point stays pinned until Close.
	Point version.ReadPoint
	Now   row.Now
	// DeadRanges starts as the database's, and gains what the snapshot's own scans find. It is
	// changed under mu or, in a transaction's snapshot, under the transaction's lock.
	DeadRanges DeadRangeCache

	manager *Manager
	mu      sync.Mutex
	stopped atomic.Bool
}

// NewSnapshot returns a snapshot of the visible commits, which the caller must Close.
func (m *Manager) NewSnapshot() (*Snapshot, error) {
	list := &m.snapshots
	list.mu.Lock()
	defer list.mu.Unlock()
	point, err := m.Current.PinVisible()
	if err != nil {
		return nil, err
	}
	snapshot := new(Snapshot)
	snapshot.Init(m, point)
	if list.open == nil {
		list.open = map[*Snapshot]struct{}{}
	}
	list.open[snapshot] = struct{}{}
	return snapshot, nil
}

// Clone returns a snapshot of the same instant as s, which came from NewSnapshot. The caller must Close it.
func (s *Snapshot) Clone() (*Snapshot, error) {
	list := &s.manager.snapshots
	list.mu.Lock()
	defer list.mu.Unlock()
	if s.manager.Current.Peek() == nil {
		return nil, errSnapshotClosed // the manager may have closed all that it will
	}
	point, err := s.Pin()
	if err != nil {
		return nil, err
	}
	clone := &Snapshot{Point: point, Now: s.Now, manager: s.manager}
	clone.DeadRanges.copyFrom(&s.DeadRanges)
	list.open[clone] = struct{}{}
	return clone, nil
}

var errSnapshotClosed = fmt.Errorf("snapshot or transaction: %w", errs.ErrClosed)

// Init makes s a snapshot that the manager does not list, as a transaction needs. In place of
// Close, its owner calls StopReads and unpins the point.
func (s *Snapshot) Init(m *Manager, point version.ReadPoint) {
	s.manager = m
	s.Point = point
	// The order matters. A commit's keys are cut out of the dead ranges before it is visible, so ranges
	// loaded after the pin hide no write in point. And a clock read after that is past the expiry of
	// every row in them.
	s.DeadRanges.copyFrom(&m.DeadRanges)
	s.Now = m.Clock.Now()
}

// StopReads makes every later read of the snapshot fail.
func (s *Snapshot) StopReads() { s.stopped.Store(true) }

// Stopped reports whether StopReads or Close has been called.
func (s *Snapshot) Stopped() bool { return s.stopped.Load() }

// Close releases what the snapshot pins, once the reads under way have ended.
func (s *Snapshot) Close() {
	if s.stopped.Swap(true) {
		return
	}
	list := &s.manager.snapshots
	list.mu.Lock()
	delete(list.open, s)
	list.mu.Unlock()
	s.Point.Unpin()
}

// Pin returns the snapshot's read point, which the caller must Unpin.
func (s *Snapshot) Pin() (version.ReadPoint, error) {
	if s.Stopped() || !s.Point.Pin() {
		return version.ReadPoint{}, errSnapshotClosed
	}
	return s.Point, nil
}

func (s *Snapshot) addDeadRanges(found []DeadRange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.DeadRanges.Add(found)
}

// snapshotList lists the open snapshots, to report what they pin and to close them.
type snapshotList struct {
	mu   sync.Mutex
	open map[*Snapshot]struct{} // guarded by mu
}

func (l *snapshotList) all() []*Snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Collect(maps.Keys(l.open))
}
