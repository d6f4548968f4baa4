package version

import (
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/memtable"
)

// ReadState is a Version together with the memtables: everything that holds the database's rows.
// It is immutable and reference counted.
type ReadState struct {
	*Version
	// Memtables has the active memtable first, then the immutable ones from newest to oldest.
	Memtables []*memtable.Memtable

	refs atomic.Int64
}

// NewReadState returns a read state with one reference. It takes its own references to v and the
// memtables.
func NewReadState(v *Version, memtables []*memtable.Memtable) *ReadState {
	state := &ReadState{Version: v, Memtables: memtables}
	state.refs.Store(1)
	v.refs.Add(1)
	for _, m := range memtables {
		m.Ref()
	}
	return state
}

// Active returns the memtable that takes writes.
func (s *ReadState) Active() *memtable.Memtable { return s.Memtables[0] }

// Pin adds a reference. It reports false if the read state has already been released.
func (s *ReadState) Pin() bool {
	for n := s.refs.Load(); n > 0; n = s.refs.Load() {
		if s.refs.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

// Unpin drops a reference. The last one releases the Version and the memtables.
func (s *ReadState) Unpin() {
	if s.refs.Add(-1) == 0 {
		for _, m := range s.Memtables {
			m.Unref()
		}
		s.Unref()
	}
}

// ReadPoint returns the read point of the last commit, which may still be waiting for its sync.
func (s *ReadState) ReadPoint() ReadPoint {
	return ReadPoint{ReadState: s, active: s.Memtables[0].Snapshot()}
}

// VisibleReadPoint returns the read point of the last commit that has been published to readers.
func (s *ReadState) VisibleReadPoint() ReadPoint {
	return ReadPoint{ReadState: s, active: s.Memtables[0].Visible(), onlyVisible: true}
}

// MayExpire reports whether a table may hold a value with a TTL. s need not be pinned.
func (s *ReadState) MayExpire(id uint32) bool {
	t := s.Table(id)
	if t == nil {
		return false
	}
	return t.expiring || slices.ContainsFunc(s.Memtables, func(m *memtable.Memtable) bool {
		part, ok := m.Snapshot().Part(t.Schema)
		return ok && part.Expiring()
	})
}

// ReadPoint is a database as of one commit. It is valid while its ReadState is pinned.
type ReadPoint struct {
	*ReadState
	active      memtable.Snapshot
	onlyVisible bool // unpublished commits are excluded, in the immutable memtables too
}

// HasUnpublished reports whether p includes commits that other reads do not see yet.
func (p ReadPoint) HasUnpublished() bool {
	if p.onlyVisible {
		return false
	}
	partlyVisible := func(immutable *memtable.Memtable) bool { return !immutable.AllVisible() }
	return p.active.Commit > p.Memtables[0].Visible().Commit || slices.ContainsFunc(p.Memtables[1:], partlyVisible)
}

// CommitID identifies a commit by the generation of its memtable and its number within that.
// CommitIDs are ordered as the commits are.
type CommitID struct {
	Generation uint64
	Commit     uint32
}

// Before reports whether p is earlier than q.
func (p CommitID) Before(q CommitID) bool {
	if p.Generation != q.Generation {
		return p.Generation < q.Generation
	}
	return p.Commit < q.Commit
}

// CommitID returns the last commit that p includes.
func (p ReadPoint) CommitID() CommitID {
	return CommitID{Generation: p.Memtables[0].Generation, Commit: p.active.Commit}
}

// Sources sets s to a table's memtables and sorted runs, and reports whether the table exists.
func (p ReadPoint) Sources(id uint32, s *Sources) bool {
	t := p.Table(id)
	if t == nil {
		return false
	}
	s.Schema = t.Schema
	s.Runs = t.Runs
	s.Memtables = s.Memtables[:0]
	s.Expiring = t.expiring
	s.RangeTombstones = t.rangeTombstones
	s.Add(p.active)
	for _, immutable := range p.Memtables[1:] {
		if p.onlyVisible {
			s.Add(immutable.Visible())
		} else {
			s.Add(immutable.Snapshot())
		}
	}
	return true
}

// ChangesInMemory reports whether every commit since p is still in a memtable of p or of now.
func (p ReadPoint) ChangesInMemory(now *ReadState) bool {
	oldest := now.Memtables[len(now.Memtables)-1]
	return oldest.Generation <= p.Memtables[0].Generation+1
}

// Changed reports whether a table may have been written between p and now, at keys for which
// touches is true. It also reports true if it cannot tell, because the schema has changed or the
// writes have been flushed. No commit may be in progress.
func (p ReadPoint) Changed(now *ReadState, id uint32, touches func(row.Range) bool) bool {
	t := p.Schema(id)
	return t == nil || now.Schema(id) != t || !p.ChangesInMemory(now) || p.ChangedInMemory(now, id, touches)
}

// ChangedInMemory is like Changed, but considers only the writes that are still in a memtable. The
// table must have the same schema in p and now.
func (p ReadPoint) ChangedInMemory(now *ReadState, id uint32, touches func(row.Range) bool) bool {
	t := p.Schema(id)
	then := p.Memtables[0]
	changed := func(in *memtable.Memtable, after uint32) bool {
		part, ok := in.Snapshot().Part(t)
		return ok && part.Changed(after, touches)
	}
	for _, later := range now.Memtables {
		if later.Generation > then.Generation && changed(later, 0) {
			return true
		}
	}
	for _, immutable := range p.Memtables[1:] {
		if p.onlyVisible && changed(immutable, immutable.Visible().Commit) {
			return true
		}
	}
	return changed(then, p.active.Commit)
}

// Sources lists the memtables and sorted runs, or some of them, that hold one table's rows. It is
// valid while the ReadState that it came from is pinned.
type Sources struct {
	Schema *schema.Table
	// Memtables and Runs are each in order from new to old.
	Memtables []memtable.Part
	Runs      []*SortedRun
	// Expiring and RangeTombstones are false only if no source has a TTL, or a range tombstone.
	Expiring, RangeTombstones bool
}

// Add appends a memtable's part of the table, if it has one, after those added so far.
func (s *Sources) Add(m memtable.Snapshot) {
	if part, ok := m.Part(s.Schema); ok {
		s.Memtables = append(s.Memtables, part)
		s.Expiring = s.Expiring || part.Expiring()
		s.RangeTombstones = s.RangeTombstones || len(part.RangeTombstones()) > 0
	}
}
