package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

var errWrittenSince = fmt.Errorf("the range has been written since it was exported: %w", errs.ErrConflict)

// Drop forgets what some tables have in an area.
func (s *Store) Drop(ctx context.Context, selector Selector) error {
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	v, err := s.Tables()
	if err != nil {
		return err
	}
	area, tables, err := selector(v)
	if err != nil {
		return err
	}
	var ids []uint32
	for _, t := range tables {
		ids = append(ids, t.Schema.ID)
	}
	return s.drop(ctx, watchOf(ids, area))
}

// watchOf returns a watch, not yet started, of an area in some tables.
func watchOf(tables []uint32, area parcel.Area) *watch {
	w := new(watch)
	for _, id := range tables {
		for _, keys := range area.Keys() {
			w.keys.add(id, keys)
		}
	}
	w.keys.normalize()
	return w
}

// DropExported forgets what a parcel was made from, if that is still as it was.
func (s *Store) DropExported(ctx context.Context, receipt *parcel.Receipt) error {
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	var ids []uint32
	for _, t := range receipt.Tables {
		ids = append(ids, t.Schema.ID)
	}
	what := watchOf(ids, receipt.Area)
	m, err := s.startWatch(what)
	if err != nil {
		return err
	}
	defer s.watches.stop(what)
	err = s.compare(ctx, m, receipt)
	m.Unpin()
	if err != nil {
		return err
	}
	return s.drop(ctx, what)
}

// compare fails unless m has what a receipt describes.
func (s *Store) compare(ctx context.Context, m version.ReadPoint, receipt *parcel.Receipt) error {
	for _, t := range receipt.Tables {
		here := m.Named(t.Schema.Name)
		if here == nil {
			return NoTable(t.Schema.Name)
		}
		if here.Schema.ID != t.Schema.ID || !here.Schema.SameKey(t.Schema) {
			return fmt.Errorf("table %.100q is not the one that was exported: %w", t.Schema.Name, errs.ErrConflict)
		}
	}
	d, err := s.digest(ctx, m, &receipt.Label)
	if err != nil {
		return err
	}
	now := s.clock.Trusted()
	switch same, wait := receipt.Digest.Compare(d, uint64(max(now-receipt.Now, 0))); {
	case same:
		return nil
	case wait > 0:
		return fmt.Errorf("what has just expired in the range may hide a write since the export; try again in %v, or export again: %w",
			time.Duration(wait)*time.Microsecond, errs.ErrConflict)
	case d.Newest == row.Never:
		return fmt.Errorf("the range is empty: it has already been dropped, or else written since it was exported: %w", errs.ErrConflict)
	}
	return errWrittenSince
}

// drop forgets the watched keys. It fails if the watch has seen a write.
func (s *Store) drop(ctx context.Context, what *watch) error {
	err := s.flushAndCut(ctx, what)
	if errors.Is(err, errs.ErrNoSpace) && !errors.Is(err, manifest.ErrUncertain) && s.freeLog(ctx) == nil {
		err = s.flushAndCut(ctx, what)
	}
	if err != nil {
		return err
	}
	s.freeDropped(ctx, true)
	return nil
}

// flushAndCut cuts keys out of the tables' files, at a moment when no memtable has any of
// them, and so neither has the log.
func (s *Store) flushAndCut(ctx context.Context, what *watch) error {
	if err := s.commitMu.LockContext(ctx); err != nil {
		return err
	}
	unflushed := s.inMemory(what)
	s.commitMu.Unlock()
	// The bulk is flushed while writers go on.
	if unflushed {
		if err := s.Flush(ctx); err != nil {
			return err
		}
	}
	if err := s.acquire(ctx, s.flushing); err != nil {
		return err
	}
	defer func() { <-s.flushing }()
	if err := s.commitMu.LockContext(ctx); err != nil {
		return err
	}
	defer s.commitMu.Unlock()
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	synced, err := s.syncLog()
	if err == nil && (!synced || s.inMemory(what)) {
		err = s.flushWithWritersHeld(ctx)
	}
	if err != nil {
		return err
	} else if what.written.Load() {
		return errWrittenSince
	}
	return s.cut(what)
}

// inMemory reports whether a memtable has any of the watched keys, whenever they were
// written. The caller holds commitMu.
func (s *Store) inMemory(what *watch) bool {
	m, err := s.Pin()
	if err != nil {
		return true
	}
	defer m.Unpin()
	ever := &watch{keys: what.keys}
	return ever.writtenInAny(m.ReadState)
}

// flushWithWritersHeld flushes every commit. The caller has the flushing token and holds
// commitMu, which a flush that purges would need.
func (s *Store) flushWithWritersHeld(ctx context.Context) error {
	for {
		if f := s.frozenAt(0); f != nil {
			if err := s.flushOldest(ctx, f, true); err != nil {
				return err
			}
		} else if s.active.Empty() {
			return nil
		} else if err := s.freeze(); err != nil {
			return err
		}
	}
}

// cut writes the manifest of a drop. The caller holds commitMu.
func (s *Store) cut(what *watch) error {
	s.manifestMu.Lock()
	defer s.manifestMu.Unlock()
	v := s.state.Load().Version
	edges := map[uint64]bool{}
	for f := range v.Files {
		if s.edges[f.Number] {
			edges[f.Number] = true
		}
	}
	var changed []*version.Table
	for id, ranges := range what.keys.byTable {
		t := v.Table(id)
		if t == nil {
			return s.droppedError(id)
		}
		for _, r := range ranges {
			t = t.Excise(r.keys)
		}
		for p := range t.SSTs {
			if ranges.overlap(p.Stats.Keys) {
				edges[p.Number] = true
			}
		}
		// The new schema tells open transactions that the table has changed.
		t, err := redefined(t, t.Schema.Definition)
		if err != nil {
			return err
		}
		changed = append(changed, t)
	}
	err := s.installAlteration(change{tables: v.With(changed...), need: manifest.FreesSpace})
	if err == nil {
		s.edges = edges
	}
	return err
}
