package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// alter makes a change that is in no log, at one place in the order of commits.
// decide returns the new tables.
func (s *Store) alter(ctx context.Context, need manifest.Need, decide func(v *version.Version) ([]*version.Table, error)) error {
	if err := s.lockSynced(ctx); err != nil {
		return err
	}
	defer s.commitMu.Unlock()
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	tables, err := decide(s.state.Load().Version)
	if err != nil {
		return err
	}
	return s.installAlteration(change{tables: tables, need: need})
}

// installAlteration is the end of alter. The caller holds commitMu and manifestMu, and
// every commit is durable.
func (s *Store) installAlteration(c change) error {
	count := c.count
	c.count = func(counters *manifest.Counters) {
		if count != nil {
			count(counters)
		}
		counters.Changes++
		if len(c.tables) > 0 {
			counters.LastTable = max(counters.LastTable, c.tables[len(c.tables)-1].Schema.ID)
		}
	}
	err := s.install(c)
	if errors.Is(err, manifest.ErrUncertain) {
		// A reader may have seen that manifest, so the next must not bear its count.
		s.saved.Changes += 2
		s.unsettled.Store(true)
		return unknownOutcome{err}
	}
	return err
}

// CreateTable makes a table. It gives the definition its ids.
func (s *Store) CreateTable(ctx context.Context, d schema.Definition) error {
	if err := s.lockSynced(ctx); err != nil {
		return err
	}
	defer s.commitMu.Unlock()
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	if s.state.Load().Named(d.Name) != nil {
		return fmt.Errorf("table %.100q: %w", d.Name, errs.ErrTableExists)
	}
	columns := d.Columns
	d.ID = s.saved.LastTable + 1
	d.Since = s.seq.Load()
	d.Columns = nil
	t, err := schema.New(d.With(columns...))
	if err != nil {
		return err
	}
	count := func(counters *manifest.Counters) { counters.LastTable = t.ID }
	return s.installAlteration(change{created: t, count: count})
}

// alterOne replaces a table with what decide returns.
func (s *Store) alterOne(ctx context.Context, id uint32, need manifest.Need, decide func(*version.Table) (*version.Table, error)) error {
	return s.alter(ctx, need, func(v *version.Version) ([]*version.Table, error) {
		t := v.Table(id)
		if t == nil {
			return nil, s.droppedError(id)
		}
		t, err := decide(t)
		if err != nil {
			return nil, err
		}
		return v.With(t), nil
	})
}

// AlterTable replaces a table's definition with what edit makes of it.
func (s *Store) AlterTable(ctx context.Context, id uint32, edit func(schema.Definition) (schema.Definition, error)) error {
	return s.alterOne(ctx, id, 0, func(t *version.Table) (*version.Table, error) {
		d, err := edit(t.Schema.Definition)
		if err != nil {
			return nil, err
		}
		return redefined(t, d)
	})
}

// redefined returns t with a new schema.
func redefined(t *version.Table, d schema.Definition) (*version.Table, error) {
	checked, err := schema.New(d)
	if err != nil {
		return nil, err
	}
	return t.With(checked, t.Purged), nil
}

// DropTables forgets all of the tables, or none.
func (s *Store) DropTables(ctx context.Context, ids []uint32) error {
	defer s.background.noteForgotten()
	err := s.alter(ctx, manifest.FreesSpace, func(v *version.Version) ([]*version.Table, error) {
		for _, id := range ids {
			t := v.Table(id)
			if t == nil {
				return nil, s.droppedError(id)
			}
			s.dropped.Store(id, t.Schema.Name)
		}
		return slices.DeleteFunc(slices.Clone(v.Tables), func(t *version.Table) bool { return slices.Contains(ids, t.Schema.ID) }), nil
	})
	if err != nil {
		return err
	}
	for _, id := range ids {
		s.counters.tables.Delete(id)
		s.timestamps.Forget(id)
	}
	s.freeDropped(ctx, false)
	return nil
}

// Truncate forgets a table's rows.
func (s *Store) Truncate(ctx context.Context, id uint32) error {
	defer s.background.noteForgotten()
	err := s.alterOne(ctx, id, manifest.FreesSpace, func(t *version.Table) (*version.Table, error) {
		d := t.Schema.Definition
		d.Since = s.seq.Load()
		return redefined(new(version.Table), d)
	})
	if err == nil {
		s.freeDropped(ctx, false)
	}
	return err
}

func (s *Store) droppedError(id uint32) error {
	name, _ := s.dropped.Load(id)
	return fmt.Errorf("table %.100q has been dropped: %w", name, errs.ErrNoTable)
}

// ForgetPurges makes some tables forget the deletes that have left no tombstone.
func (s *Store) ForgetPurges(ctx context.Context, ids []uint32) error {
	return s.alter(ctx, 0, func(v *version.Version) ([]*version.Table, error) {
		var changed []*version.Table
		for _, id := range ids {
			t := v.Table(id)
			if t == nil {
				return nil, s.droppedError(id)
			}
			changed = append(changed, t.With(t.Schema, purged.Record{}))
		}
		return v.With(changed...), nil
	})
}

// ResetClock sets the expiry clock to the wall clock, even if that is earlier, and believes it.
func (s *Store) ResetClock(ctx context.Context) error {
	for {
		// Replay would raise the clock again, so the log must be empty.
		if err := s.Flush(ctx); err != nil {
			return err
		}
		if done, err := s.resetClockIfFlushed(ctx); done {
			return err
		}
	}
}

func (s *Store) resetClockIfFlushed(ctx context.Context) (done bool, err error) {
	if err := s.commitMu.LockContext(ctx); err != nil {
		return true, err
	}
	defer s.commitMu.Unlock()
	if err := s.checkWritable(ctx); err != nil {
		return true, err
	}
	if !s.active.Empty() || s.waiting.Load() > 0 {
		// With no log to write to, writers too must wait for the next flush.
		if s.log != nil {
			err = s.endLog()
		}
		return err != nil, err
	}
	s.clock.Reset()
	s.deadRanges.Forget()
	return true, s.settle()
}
