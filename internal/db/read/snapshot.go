package store

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Snapshot is the database at one commit and one reading of the clock. It is safe
// for concurrent use.
type Snapshot struct {
	store  *Store
	point  version.ReadPoint
	now    row.Now
	closed atomic.Bool

	mu   sync.Mutex
	dead deadRanges // updated under mu
}

// begin fixes the snapshot at a moment, which it then owns.
func (sn *Snapshot) begin(s *Store, m version.ReadPoint) {
	sn.store, sn.point = s, m
	// Each commit in m has been cut out of the ranges, and the clock is past their expiries.
	sn.dead.known.Store(s.deadRanges.known.Load())
	sn.now = s.clock.Now()
}

func (sn *Snapshot) addDead(found []read.DeadRange) {
	sn.mu.Lock()
	defer sn.mu.Unlock()
	sn.dead.add(found, sn.store.deadLimit())
}

// snapshots lists the open ones, to report what they pin and to close them.
type snapshots struct {
	mu   sync.Mutex
	open map[*Snapshot]struct{} // guarded by mu
}

// Snapshot returns a snapshot, which the caller must close.
func (s *Store) Snapshot() (*Snapshot, error) {
	all := &s.snapshots
	all.mu.Lock()
	defer all.mu.Unlock()
	m, err := s.PinVisible()
	if err != nil {
		return nil, err
	}
	snapshot := new(Snapshot)
	snapshot.begin(s, m)
	if all.open == nil {
		all.open = map[*Snapshot]struct{}{}
	}
	all.open[snapshot] = struct{}{}
	return snapshot, nil
}

// Close lets go of what the snapshot pins, once the reads under way have ended.
func (sn *Snapshot) Close() {
	if sn.closed.Swap(true) {
		return
	}
	all := &sn.store.snapshots
	all.mu.Lock()
	delete(all.open, sn)
	all.mu.Unlock()
	sn.point.Unpin()
}

// pin returns the snapshot's moment, which the caller must Unpin.
func (sn *Snapshot) pin() (version.ReadPoint, error) {
	if sn.closed.Load() || !sn.point.Pin() {
		return version.ReadPoint{}, fmt.Errorf("snapshot or transaction: %w", errs.ErrClosed)
	}
	return sn.point, nil
}

func (all *snapshots) list() []*Snapshot {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.open))
}

func (all *snapshots) closeAll() {
	for _, sn := range all.list() {
		sn.Close()
	}
}
