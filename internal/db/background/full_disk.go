package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// withReserveIfFull does work that frees more room than it takes. If that finds the disk
// full, it is done again in the reserve's room.
func (s *Store) withReserveIfFull(work func(manifest.Need) error) error {
	err := work(0)
	if !errors.Is(err, errs.ErrNoSpace) {
		return err
	}
	return s.manifest.UseReserve(func() error { return work(manifest.FreesSpace) })
}

// freeLog flushes every commit on a disk that is full. That gives back the log's room, and
// what was reserved for it, less what the rows that are still wanted take in files.
func (s *Store) freeLog(ctx context.Context) error {
	s.manifest.NoteFull()
	// A compaction under way may hold dropped files, and would take the room that is lent.
	if err := s.acquire(ctx, s.background.step); err != nil {
		return err
	}
	defer func() { <-s.background.step }()
	if err := s.commitMu.LockContext(ctx); err != nil {
		return err
	}
	err := s.checkWritable(ctx)
	if err == nil && !s.active.Empty() {
		err = s.syncAndEndLog()
	}
	s.commitMu.Unlock()
	if err != nil {
		return err
	}
	// A flush that is under way has the token until it has removed its log.
	if err := s.acquire(ctx, s.flushing); err != nil {
		return err
	}
	defer func() { <-s.flushing }()
	if newest := s.frozenAt(-1); newest != nil {
		return s.flushThrough(ctx, newest)
	}
	return nil
}

// freeDropped gives back the room of the rows that a truncate or drop has forgotten, if the
// disk is full. Otherwise background work does so in its own time. The drop stands whether
// or not this succeeds. clipped is set if the drop has left parts of files in use.
func (s *Store) freeDropped(ctx context.Context, clipped bool) {
	if !s.manifest.WasFull() {
		return
	}
	err := s.freeLog(ctx)
	if err == nil && clipped {
		err = s.rewriteEdges(ctx)
	}
	if err != nil && s.alive.Err() == nil {
		s.logger.Warn("cannot yet free all the room of the dropped rows", "error", err)
	}
}

// edge is a file that a drop has clipped.
type edge struct {
	table  uint32
	number uint64
	size   int64
}

// listEdges returns the edges, from small to large.
func (s *Store) listEdges() (edges []edge) {
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	state := s.state.Load()
	if state == nil {
		return nil
	}
	for _, t := range state.Tables {
		for p := range t.SSTs {
			if s.edges[p.Number] {
				edges = append(edges, edge{t.Schema.ID, p.Number, p.Size})
			}
		}
	}
	slices.SortStableFunc(edges, func(a, b edge) int { return cmp.Compare(a.size, b.size) })
	return edges
}

// rewriteEdges writes again what is left of the files that drops have clipped. The smallest
// goes first, since each makes room for the next.
func (s *Store) rewriteEdges(ctx context.Context) error {
	edges := s.listEdges()
	if len(edges) == 0 {
		return nil
	}
	if err := s.acquire(ctx, s.compacting); err != nil {
		return err
	}
	defer func() { <-s.compacting }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.alive, cancel)()

	for _, e := range edges {
		pick := func(t *version.Table, _ compaction.Conditions) (compaction.Plan, bool) {
			return compaction.PickExcised(t, map[uint64]bool{e.number: true})
		}
		for found := true; found; {
			err := s.withReserveIfFull(func(manifest.Need) (err error) {
				_, found, err = s.compactOnce(ctx, e.table, pick)
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
