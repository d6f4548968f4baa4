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
func (m *Memtable) Snapshot() Snapshot { return snapshotOf(&m.commits, &m.directory) }

func snapshotOf(commits *atomic.Uint32, latest *atomic.Pointer[directory]) Snapshot {
	// A directory that is newer than the count is of a commit that is complete.
	commit := commits.Load()
	d := latest.Load()
	return Snapshot{Commit: max(commit, d.commit), directory: d}
}

// Part returns what s holds of a table, if anything.
func (s Snapshot) Part(t *schema.Table) (Part, bool) {
	i, ok := s.directory.search(t.ID)
	if !ok || s.directory.tables[i].since != t.Since {
		return Part{}, false
	}
	return Part{listing: s.directory.tables[i], commit: s.Commit}, true
}

// Part is one table's rows in a Snapshot.
type Part struct {
	listing *listing
	commit  uint32
}

// RangeTombstones returns the part's spans.
func (p Part) RangeTombstones() row.RangeTombstoneSet { return p.listing.rangeTombstones }

// Has reports whether the part may have rows of a section.
func (p Part) Has(s row.Section) bool { return p.listing.has[s].Load() }

// Oldest bounds the timestamps of the part's values from below.
func (p Part) Oldest() int64 { return p.listing.oldest.Load() }

// Newest bounds all the part's timestamps from above.
func (p Part) Newest() int64 { return p.listing.newest.Load() }

// Expiring reports whether some value may have a TTL.
func (p Part) Expiring() bool { return p.listing.expiring.Load() }

// Scattered reports whether rows came in no order within their partitions, so
// that their range will not tell one file from another.
func (p Part) Scattered() bool { return p.listing.scattered.Load() }

// Get makes the row at a point, if there is one, the only row of run. Its values are
// lent for as long as the memtable has a reference.
func (p Part) Get(at *row.Point, batch *row.ColumnBatch) bool {
	key := at.Key[:at.Split]
	clustering := at.Key[at.Split:]
	s := &p.listing.stripes[stripeOf(key)]
	hash := hashOf(key)
	s.mu.Lock()
	r := s.find(key, hash)
	if r != 0 && at.Section == row.Statics {
		r = partition(s.arena.at(r)).static()
	} else if r != 0 {
		r = s.row(s.arena.at(r), clustering)
	}
	s.mu.Unlock()
	if r = s.arena.visible(r, p.commit); r == 0 {
		return false
	}
	batch.Reset(at.Layout)
	body, stamp := entry(s.arena.at(r)).body()
	if at.Copies {
		body = batch.Keep(body)
	}
	batch.SetBody(batch.AddKey(key, clustering), body, stamp)
	return true
}

// Changed reports whether touches is true of the keys of any write after the
// given commit. No commit may be under way.
func (p Part) Changed(after uint32, touches func(row.Range) bool) bool {
	for _, s := range slices.Backward(p.listing.rangeTombstoneLog) {
		if s.commit <= after {
			break
		}
		if touches(s.keys) {
			return true
		}
	}
	a := p.listing.stripes[0].arena
	var next []byte
	for r := p.listing.last; r != 0; {
		e := entry(a.at(r))
		if e.commit() <= after {
			break
		}
		next = row.AppendNext(append(next[:0], partition(a.at(e.partition())).key()...), e.clustering())
		if touches(row.Range{Lo: next[:len(next)-1], Hi: next}) {
			return true
		}
		r = e.before()
	}
	return false
}
