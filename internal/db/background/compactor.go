package store

import (
	"context"
	"errors"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// picker chooses a step of compaction for a table.
type picker func(*version.Table, compaction.Conditions) (compaction.Plan, bool)

// step is a step of compaction that has been carried out, and is not yet installed.
type step struct {
	outcome
	plan    compaction.Plan
	written int64
	took    time.Duration
}

// takeStep carries out a step in a table, if pick finds one.
func (s *Store) takeStep(ctx context.Context, m version.ReadPoint, id uint32, pick picker) (_ step, found bool, err error) {
	var sources version.Sources
	if !m.Sources(id, &sources) {
		return step{}, false, nil
	}
	c := s.conditions(&sources)
	plan, found := pick(m.Table(id), c)
	if !found {
		return step{}, false, nil
	}
	start := time.Now()
	st := step{plan: plan, outcome: outcome{schema: sources.Schema, edit: plan.Edit}}
	switch plan.Action {
	case compaction.Move:
		st.edit.Files = []*version.File{plan.SST.File}
	case compaction.Drop:
		st.edit.Purged = purged.Map{purged.Over(plan.SST.Range, plan.SST.Stats.MaxTime)}
	case compaction.Rewrite:
		if err := s.manifest.CheckOwn(); err != nil {
			return st, true, err // the new file might replace one of the same name
		}
		result, err := s.compactor.Run(ctx, plan.Job(&sources, c.Now))
		if err != nil {
			return st, true, err
		}
		st.edit.Keys = result.Keys
		st.edit.Purged = result.Purged
		if result.File != nil {
			st.edit.Files = []*version.File{result.File}
			st.written = result.File.Size
		}
	}
	st.took = time.Since(start)
	return st, true, nil
}

// installSteps installs steps of different tables, all or none, with one manifest.
func (s *Store) installSteps(began version.ReadPoint, steps ...step) error {
	var install change
	var outcomes []outcome
	for _, st := range steps {
		outcomes = append(outcomes, st.outcome)
		if st.plan.Action == compaction.Drop {
			install.need = manifest.FreesSpace
		}
	}
	if err := s.conclude(began, outcomes, install); err != nil {
		return err
	}
	for _, st := range steps {
		s.Usage(st.schema.ID).Compacted.Add(st.written)
		s.counters.filed.Add(st.written)
		s.gauge.Note(st.written, st.took)
		s.logger.Info("compacted", "table", st.schema.Name, "reason", st.plan.Reason, "written", st.written, "took", st.took)
	}
	return nil
}

func (s *Store) conditions(sources *version.Sources) compaction.Conditions {
	return compaction.Conditions{Now: s.clock.Trusted(), Oldest: compaction.OldestInMemory(sources), Idle: s.background.idle.Load()}
}

// compactEach takes one step in each table that has one. A table that fails does
// not keep the others from their turn. The caller has the compacting token.
func (s *Store) compactEach(ctx context.Context, pick picker) (worked bool, err error) {
	v := s.state.Load()
	if v == nil {
		return false, s.closedError()
	}
	for rest := v.Tables; len(rest) > 0 && ctx.Err() == nil; {
		n, did, someErr := s.compactSome(ctx, rest, pick)
		rest = rest[n:]
		worked = worked || did
		err = errors.Join(err, someErr)
	}
	return worked, errors.Join(err, ctx.Err())
}

// mostSteps bounds the steps that share a manifest.
const mostSteps = 128

// compactSome takes a step in each of the first n tables. Small steps share a manifest,
// which among many tables costs far more than they do.
func (s *Store) compactSome(ctx context.Context, tables []*version.Table, pick picker) (n int, worked bool, err error) {
	m, err := s.Pin()
	if err != nil {
		return len(tables), false, err
	}
	defer m.Unpin()
	install := func(steps ...step) {
		if installErr := s.installSteps(m, steps...); installErr == nil || errors.Is(installErr, errOvertaken) {
			worked = true
		} else {
			err = errors.Join(err, installErr)
		}
	}
	var steps []step
	for room := s.config.Policy.FileSize / 4; n < len(tables) && len(steps) < mostSteps && room > 0 && ctx.Err() == nil; n++ {
		st, found, stepErr := s.takeStep(ctx, m, tables[n].Schema.ID, pick)
		err = errors.Join(err, stepErr)
		if !found || stepErr != nil {
			continue
		}
		// A purge among callers' timestamps goes alone: it may be overtaken again and again,
		// which would void the others too.
		room -= st.written
		if st.schema.UserTimestamps && st.purges() {
			install(st)
		} else {
			steps = append(steps, st)
		}
	}
	if len(steps) > 0 {
		install(steps...)
	}
	return n, worked, err
}

// Step takes the next step of compaction in each table, as the background does,
// and reports whether there was any.
func (s *Store) Step(ctx context.Context) (bool, error) {
	if err := s.checkWritable(ctx); err != nil {
		return false, err
	}
	if err := s.acquire(ctx, s.compacting); err != nil {
		return false, err
	}
	defer func() { <-s.compacting }()
	return s.compactEach(ctx, s.config.Policy.Pick)
}

// mergesUpTo picks only the merges that levels call for, of at most the given size, and
// the rewriting of the files that still hold rows of a dropped range.
func (s *Store) mergesUpTo(size int64) picker {
	s.manifestMu.Lock()
	edges := s.edges
	s.manifestMu.Unlock()
	return func(t *version.Table, c compaction.Conditions) (compaction.Plan, bool) {
		if plan, ok := s.config.Policy.PickMerge(t, c, size); ok || edges == nil {
			return plan, ok
		}
		return compaction.PickExcised(t, edges)
	}
}
