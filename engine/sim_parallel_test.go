package engine_test

import (
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/engine"
	"github.com/ringstone/ringstone/internal/testing/model"
)

// This file has the operations whose parts run side by side: overlapping commits, and bulk loads.

// simParallel is what a history knows of its parallel work.
type simParallel struct {
	// commitsOverlap is set if every commit is applied outside the commit lock.
	commitsOverlap bool
	// blindOnly makes the writes that are drawn read nothing, and have no user timestamp.
	blindOnly bool

	overlapped, bulkLoads int // how many of each operation have run to their end
}

// drawBlindWrites returns some writes that a bulk load can hold, of which the first is a put.
func (s *sim) drawBlindWrites(n int) (parts []simWrite) {
	s.blindOnly = true
	defer func() { s.blindOnly = false }()
	t := s.anyTable()
	parts = append(parts, s.drawPut(t, s.drawKey(t, -1)))
	for len(parts) < n {
		parts = append(parts, s.drawBlindWrite(s.anyTable()))
	}
	return parts
}

// afterCommit returns the model after one more commit, whose timestamp several writes share.
func (s *sim) afterCommit(before model.DB, what string, writes []model.Write) model.DB {
	next := before.Commit(s.now, writes...)
	s.logWrites(fmt.Sprint(what, ", at ", next.Last%simEpoch), writes)
	s.sharedTimestamps[next.Last] = true
	return next
}

// overlapCommits commits two batches at once. The first takes its place in the order first, and from then
// on the scheduler decides. No fault is injected, since the model could not tell which commit it fails.
func (s *sim) overlapCommits() {
	if !s.commitsOverlap || s.wasFull || s.background {
		return
	}
	var batches [2]*engine.Batch
	var durabilities [2]engine.Durability
	states := []model.DB{s.state().DB}
	for i := range batches {
		batches[i] = s.db.NewBatch()
		durabilities[i] = simPick(s, s.modes...)
		var writes []model.Write
		for _, w := range s.drawBlindWrites(simPick(s, 1, 5, 40)) {
			s.must(w.call(simCtx, batches[i]))
			writes = append(writes, w.writes...)
		}
		states = append(states, s.afterCommit(states[i], "overlapping batch", writes))
	}
	s.states = append(slices.Clip(s.states), &simState{DB: states[1]})
	s.withoutFaults(func() {
		s.change(durabilities[1], true, func() error {
			s.intend(states[2])
			s.scheduler.Parallel(len(batches), func(i int) { s.must(batches[i].Commit(simCtx, durabilities[i])) })
			return nil
		})
	})
	s.overlapped++
}

// bulkLoad loads some writes, with reads and maintenance among them. To the model each batch that the load
// sorts is a commit, though none shows until the last.
func (s *sim) bulkLoad() {
	parts := s.drawBlindWrites(simPick(s, 1, 5, 25, 100))
	next := s.state().DB
	fill := func(load *engine.BulkLoad) error {
		var unsorted []model.Write
		for i, w := range parts {
			if err := w.call(simCtx, load); err != nil {
				return err
			}
			unsorted = append(unsorted, w.writes...)
			if len(unsorted) > 0 && (load.Unsorted() == 0 || i == len(parts)-1) {
				next = s.afterCommit(next, "bulk load", unsorted)
				unsorted = nil
			}
			if s.oneIn(20) {
				s.interleaving = true // so that no write interrupts these
				s.do([]simOp{{3, (*sim).readOne}, {1, (*sim).flush}, {1, (*sim).compactStep}})
				s.interleaving = false
			}
		}
		s.intend(next)
		return nil
	}
	s.change(engine.Synced, false, func() error {
		err := s.db.BulkLoad(simCtx, fill)
		if err == nil {
			s.bulkLoads++
		}
		return err
	})
}
