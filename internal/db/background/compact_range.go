package store

import (
	"context"
	"errors"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Compact flushes, and then merges all that a table has within the given ranges of
// keys. No file that held any of them is left, nor any that has learnt their words.
func (s *Store) Compact(ctx context.Context, id uint32, ranges ...row.Range) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	if err := s.acquire(ctx, s.compacting); err != nil {
		return err
	}
	defer func() { <-s.compacting }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.alive, cancel)()

	var err error
	for _, keys := range ranges {
		if err == nil {
			err = s.compactRange(ctx, id, keys)
		}
	}
	if err == nil {
		err = s.pruneSymbols(ctx)
	}
	if err != nil && s.alive.Err() != nil {
		return s.closedError()
	}
	return err
}

// pruneSymbols rewrites the files, of every table, whose symbol tables may hold words of
// other files. The caller has the compacting token.
func (s *Store) pruneSymbols(ctx context.Context) error {
	for {
		worked, err := s.compactEach(ctx, compaction.Unpruned)
		if worked && err == nil {
			err = s.relieveLevels(ctx)
		}
		if !worked || err != nil {
			return err
		}
	}
}

// relieveLevels takes a step of the merges that are overdue, which a long request must not
// hold up. The caller has the compacting token.
func (s *Store) relieveLevels(ctx context.Context) error {
	if s.lag.Load() <= 0 {
		return nil
	}
	_, err := s.compactEach(ctx, s.mergesUpTo(compaction.Fanout*s.config.MemtableSize))
	return err
}

// compactRange merges keys into the table's largest run, and then rewrites what is left of
// the files that it has clipped. The caller has the compacting token.
func (s *Store) compactRange(ctx context.Context, id uint32, keys row.Range) error {
	t := s.state.Load().Table(id)
	if t == nil {
		return s.droppedError(id)
	}
	into := compaction.LargestRun(t)
	left := keys
	touched := map[uint64]bool{}
	var pickErr error
	pick := func(t *version.Table, _ compaction.Conditions) (compaction.Plan, bool) {
		for p := range t.SSTs {
			if p.Stats.Keys.Overlaps(keys) {
				touched[p.Number] = true
			}
		}
		if plan, ok := s.config.Policy.Whole(t, left, into); ok {
			plan.Keys.Hi, pickErr = compaction.EndOfRangeTombstone(t, row.Range{Lo: plan.Keys.Hi, Hi: left.Hi})
			return plan, pickErr == nil
		}
		left.Lo = left.Hi
		return compaction.PickExcised(t, touched)
	}
	for into != 0 {
		done, found, err := s.compactOnce(ctx, id, pick)
		if !left.Empty() {
			left.Lo = done.Hi
		}
		if err == nil {
			err = pickErr
		}
		if found && err == nil {
			err = s.relieveLevels(ctx)
		}
		if !found || err != nil {
			return err
		}
	}
	return nil
}

// compactOnce takes one step in a table, if pick finds one, and returns the keys
// that it dealt with. The caller has the compacting token.
func (s *Store) compactOnce(ctx context.Context, id uint32, pick picker) (done row.Range, found bool, err error) {
	m, err := s.Pin()
	if err != nil {
		return done, false, err
	}
	defer m.Unpin()
	st, found, err := s.takeStep(ctx, m, id, pick)
	if !found || err != nil {
		return done, found, err
	}
	if err = s.installSteps(m, st); errors.Is(err, errOvertaken) {
		return row.Range{Lo: st.plan.Keys.Lo, Hi: st.plan.Keys.Lo}, true, nil
	}
	return st.edit.Keys, true, err
}
