package memtable

import (
	"slices"
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
)

// Snapshot is a memtable as of one commit. It is valid while the memtable has a
// reference.
type Snapshot struct {
	Commit    uint32
	directory *directory
}

// Snapshot returns m as of the last commit that was applied.
func (m *Memtable) Snapshot() Snapshot { return snapshotOf(&m.turns.applied, &m.directory) }

func snapshotOf(commits *atomic.Uint32, current *atomic.Pointer[directory]) Snapshot {
	// Apply stores the directory after all its rows, and then the count. So if the directory is newer
	// than the count, its commit is complete, and the snapshot must include all of it.
	commit := commits.Load()
	d := current.Load()
	return Snapshot{Commit: max(commit, d.commit), directory: d}
}

// Part returns what s holds of a table, if anything.
func (s Snapshot) Part(t *schema.Table) (Part, bool) {
	i, ok := s.directory.search(t.ID)
	if !ok || s.directory.tables[i].since != t.CreatedSeq {
		return Part{}, false
	}
	return Part{tableState: s.directory.tables[i], commit: s.Commit}, true
}

// Part is one table's rows in a Snapshot.
type Part struct {
	tableState *tableState
	commit     uint32
}

// RangeTombstones returns the part's range tombstones.
func (p Part) RangeTombstones() row.RangeTombstoneSet { return p.tableState.rangeTombstones }

// Has reports whether the part may have rows of a section.
func (p Part) Has(s row.Section) bool { return p.tableState.has[s].Load() }

// Oldest bounds the timestamps of the part's values from below.
func (p Part) Oldest() int64 { return p.tableState.oldest.Load() }

// Newest bounds all the part's timestamps from above.
func (p Part) Newest() int64 { return p.tableState.newest.Load() }

// WithoutRows returns a part that has only p's bounds on timestamps, and so may outlive the memtable.
func (p Part) WithoutRows() Part {
	t := new(table)
	t.oldest.Store(p.Oldest())
	t.newest.Store(p.Newest())
	return Part{tableState: &tableState{table: t}}
}

// Expiring reports whether some value may have a TTL.
func (p Part) Expiring() bool { return p.tableState.expiring.Load() }

// Scattered reports whether rows arrived in no particular order within their partitions. The
// clustering ranges of flushed files will then overlap, so a flush gives them a filter of rows.
func (p Part) Scattered() bool {
	var all arrivals
	for i := range p.tableState.stripes {
		s := &p.tableState.stripes[i]
		s.mu.Lock()
		all.front += s.arrived.front
		all.middle += s.arrived.middle
		all.back += s.arrived.back
		s.mu.Unlock()
	}
	return all.scattered()
}

// Split returns, in ascending order, the keys that cut the part into at most the given number of token
// ranges, of about equal size and mostly of at least minSize. No commit may be under way.
func (p Part) Split(ranges int, minSize int64) (cuts [][]byte) {
	all := &p.tableState.stripes
	var total int64
	for i := range all {
		total += all[i].size
	}
	count := min(int64(ranges), total/minSize)
	var before int64
	for i := range all {
		size := all[i].size
		// A stripe begins a range if most of it lies in that range's share.
		next := int64(len(cuts) + 1)
		if next < count && before > 0 && size > 0 && (before+size/2)*count >= next*total {
			cuts = append(cuts, []byte{byte(i * 256 / stripes)})
		}
		before += size
	}
	return cuts
}

// HasPartition reports whether the part may have rows of the partition with the given key.
func (p Part) HasPartition(key []byte) bool {
	if !p.Has(row.Rows) {
		return false
	}
	s := &p.tableState.stripes[stripeOf(key)]
	hash := hashOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.find(key, hash) != 0
}

// Get looks up one row, and reports whether it exists. If so it becomes the only row of batch.
// Unless at.Copies is set, its values are valid only while the memtable has a reference.
func (p Part) Get(at *row.Point, batch *row.ColumnBatch) bool {
	key := at.Key[:at.PartitionLen]
	clustering := at.Key[at.PartitionLen:]
	if at.Section == row.Rows && !p.tableState.clustering.admit(clustering) {
		return false
	}
	s := &p.tableState.stripes[stripeOf(key)]
	hash := hashOf(key)
	s.mu.Lock()
	r := s.find(key, hash)
	if r != 0 && at.Section == row.Statics {
		r = partition(s.arena.at(r)).static()
	} else if r != 0 {
		r = s.row(s.arena.at(r), clustering)
	}
	s.mu.Unlock()
	r = s.arena.visible(r, p.commit)
	if r == 0 {
		return false
	}
	batch.Reset(at.Layout)
	body, stamp := entry(s.arena.at(r)).body()
	if at.Copies {
		body = batch.CopyBytes(body)
	}
	batch.SetBody(batch.AddKey(key, clustering), body, stamp)
	return true
}

// Changed reports whether any write after the given commit has keys for which touches returns true.
// Transactions use it to detect conflicts. No commit may be under way.
func (p Part) Changed(after uint32, touches func(row.Range) bool) bool {
	for _, s := range slices.Backward(p.tableState.rangeTombstoneLog) {
		if s.commit <= after {
			break
		}
		if touches(s.keys) {
			return true
		}
	}
	for i := range p.tableState.stripes {
		if s := &p.tableState.stripes[i]; s.lastCommit > after && s.changed(after, touches) {
			return true
		}
	}
	return false
}

// changed is Part.Changed for the rows of one stripe.
func (s *stripe) changed(after uint32, touches func(row.Range) bool) bool {
	a := s.arena
	var next []byte
	for r := s.last; r != 0; {
		e := entry(a.at(r))
		if e.commit() <= after {
			break
		}
		next = row.AppendNext(append(next[:0], partition(a.at(e.partition())).key()...), e.clustering())
		if touches(row.Range{Lo: next[:len(next)-1], Hi: next}) {
			return true
		}
		r = e.previous()
	}
	return false
}
