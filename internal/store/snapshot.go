package store

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/fault"
	"github.com/ringstone/ringstone/internal/row"
	"github.com/ringstone/ringstone/internal/version"
)

// Snapshot is the database at one commit and one reading of the clock. It is safe
// for concurrent use.
type Snapshot struct {
	store  *Store
	moment version.Moment
	now    row.Now
	closed atomic.Bool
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
	snapshot := &Snapshot{store: s, moment: m, now: s.clock.Now()}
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
	sn.moment.Unpin()
}

// pin returns the snapshot's moment, which the caller must Unpin.
func (sn *Snapshot) pin() (version.Moment, error) {
	if sn.closed.Load() || !sn.moment.Pin() {
		return version.Moment{}, fmt.Errorf("snapshot or transaction: %w", fault.ErrClosed)
	}
	return sn.moment, nil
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
