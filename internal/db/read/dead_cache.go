package store

import (
	"sync/atomic"

	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
)

// deadRanges is what the scans of the database, of a snapshot or of a transaction know of
// dead rows. The zero value knows nothing.
type deadRanges struct {
	known atomic.Pointer[knownDead]
}

type knownDead struct {
	read.DeadRanges
	// resets counts the resets of the clock, which can bring dead rows back.
	resets int
}

func (d *deadRanges) load() knownDead {
	if known := d.known.Load(); known != nil {
		return *known
	}
	return knownDead{}
}

// Updates must not overlap.

func (d *deadRanges) store(known knownDead) { d.known.Store(&known) }

// cut takes out the rows that a batch writes. It must be called before they are visible.
func (d *deadRanges) cut(ops []byte, limit int) {
	known := d.load()
	if rest := known.WithoutWrites(ops); rest != known.DeadRanges {
		d.store(knownDead{rest.Trimmed(limit), known.resets})
	}
}

func (d *deadRanges) add(found []read.DeadRange, limit int) {
	known := d.load()
	for _, r := range found {
		known.DeadRanges = known.With(r)
	}
	d.store(knownDead{known.Trimmed(limit), known.resets})
}

// Forget drops every range, and those of the scans under way.
func (d *deadRanges) Forget() { d.store(knownDead{resets: d.load().resets + 1}) }

// deadLimit bounds the bytes of one set of dead ranges.
func (s *Store) deadLimit() int { return int(min(max(s.config.Memory/128, 512<<10), 16<<20)) }

// mostBehind is how many commits a snapshot may be behind, or a transaction ahead, for the
// database to learn from its scans. Each of them has to be looked through.
const mostBehind = 256

// rememberDead passes on the dead ranges that the reader's scan has found.
func (r *Reader) rememberDead() {
	found := r.Found()
	if len(found) == 0 {
		return
	}
	switch {
	case r.tx != nil:
		r.tx.addDead(found, r.steps)
	case r.snapshot != nil:
		r.snapshot.addDead(found)
	}
	// What a commit has deleted is dead to all only once that is visible.
	s := r.store
	if r.point.HasUnpublished() || r.steps > mostBehind {
		return
	}
	// A read never waits for a commit: the next scan can try again.
	if !s.commitMu.TryLock() {
		return
	}
	defer s.commitMu.Unlock()
	now, err := s.Pin()
	if err != nil {
		return
	}
	defer now.Unpin()
	then := r.point.CommitID()
	table := r.sources.Schema
	behind := now.CommitID().Generation > then.Generation || now.CommitID().Commit > then.Commit+mostBehind
	if r.snapshot != nil && behind || now.Schema(table.ID) != table || !r.point.Reaches(now.ReadState) || s.deadRanges.load().resets != r.dead.resets {
		return
	}
	s.deadRanges.add(r.stillDead(found, now.ReadState), s.deadLimit())
}

// stillDead returns what is left of some dead ranges without the keys that the reader's
// transaction has written, or any commit since its moment. The caller holds commitMu.
func (r *Reader) stillDead(found []read.DeadRange, now *version.ReadState) []read.DeadRange {
	var dead read.DeadRanges
	for _, f := range found {
		dead = dead.With(f)
	}
	table := r.sources.Schema
	cut := func(keys row.Range) (stop bool) {
		for section := range row.Sections {
			dead = dead.Without(table.ID, section, keys)
		}
		dead = dead.Trimmed(r.store.deadLimit())
		return dead.Empty()
	}
	r.point.ChangedInMemory(now, table.ID, cut)
	if r.private != nil {
		r.tx.eachOwnWrite(table, cut)
	}
	return dead.All()
}
