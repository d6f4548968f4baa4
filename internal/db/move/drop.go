package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/db/watch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

var errWrittenSince = fmt.Errorf("the range has been written since it was exported: %w", errs.ErrConflict)

// Drop removes all that the selected tables have in an area, tombstones included. It leaves no
// tombstone of its own, so the same rows can be imported again.
func (m *Mover) Drop(ctx context.Context, selector Selector) error {
	if err := m.Life.CheckWritable(ctx); err != nil {
		return err
	}
	v, err := m.Current.Version()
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
	return m.drop(ctx, keysOf(ids, area), nil)
}

// DropExported is Drop of what a parcel was made from. It fails with ErrConflict if that has changed
// since the export, so no write is lost that the parcel lacks.
func (m *Mover) DropExported(ctx context.Context, receipt *parcel.Receipt) error {
	if err := m.Life.CheckWritable(ctx); err != nil {
		return err
	}
	var ids []uint32
	for _, t := range receipt.Tables {
		ids = append(ids, t.Schema.ID)
	}
	keys := keysOf(ids, receipt.Area)
	// The digest covers the writes up to the read point, and the watch those after it.
	w := watch.New(keys)
	point, err := m.Watches.Start(w, m.Current)
	if err != nil {
		return err
	}
	defer m.Watches.Stop(w)
	err = m.checkUnchanged(ctx, point, receipt)
	point.Unpin()
	if err != nil {
		return err
	}
	return m.drop(ctx, keys, w)
}

func keysOf(tables []uint32, area parcel.Area) (keys watch.KeySet) {
	for _, id := range tables {
		for _, r := range area.Keys() {
			keys.Add(id, r)
		}
	}
	keys.Normalize()
	return keys
}

// checkUnchanged fails unless the database has, at point, what a receipt describes.
func (m *Mover) checkUnchanged(ctx context.Context, point version.ReadPoint, receipt *parcel.Receipt) error {
	for _, t := range receipt.Tables {
		here := point.Named(t.Schema.Name)
		if here == nil {
			return version.NoTable(t.Schema.Name)
		}
		if here.Schema.ID != t.Schema.ID || !here.Schema.KeyHolds(t.Schema) {
			return fmt.Errorf("table %.100q is not the one that was exported: %w", t.Schema.Name, errs.ErrConflict)
		}
	}
	digest, err := m.digest(ctx, point, &receipt.Label)
	if err != nil {
		return err
	}
	sinceExport := max(m.Clock.PurgeTime()-receipt.Now, 0)
	same, wait := receipt.Digest.Compare(digest, uint64(sinceExport))
	switch {
	case same:
		return nil
	case wait > 0:
		return fmt.Errorf("what has just expired in the range may hide a write since the export; try again in %v, or export again: %w",
			time.Duration(wait)*time.Microsecond, errs.ErrConflict)
	case digest.Newest == row.Never:
		return fmt.Errorf("the range is empty: it has already been dropped, or else written since it was exported: %w", errs.ErrConflict)
	}
	return errWrittenSince
}

// drop removes some keys, unless guard, which may be nil, has seen a write.
func (m *Mover) drop(ctx context.Context, keys watch.KeySet, guard *watch.Watch) error {
	err := m.flushAndExcise(ctx, keys, guard)
	diskFull := errors.Is(err, errs.ErrNoSpace) && !errors.Is(err, manifest.ErrUncertain)
	if diskFull && m.Reclaimer.FreeWAL(ctx) == nil {
		err = m.flushAndExcise(ctx, keys, guard)
	}
	if err != nil {
		return err
	}
	m.Reclaimer.AfterRangeDrop(ctx)
	return nil
}

// flushAndExcise excises keys from the SSTables, at a time when no memtable has any of them, and
// so neither has the WAL.
func (m *Mover) flushAndExcise(ctx context.Context, keys watch.KeySet, guard *watch.Watch) error {
	var unflushed bool
	err := m.Pipeline.Exclusive(ctx, func(*commit.Appender) error {
		unflushed = m.inMemory(keys)
		return nil
	})
	if err != nil {
		return err
	}
	// Most is flushed here, while writers go on. Only what they add meanwhile is flushed with commits stopped.
	if unflushed {
		if err := m.Flusher.Flush(ctx); err != nil {
			return err
		}
	}
	mustFlush := func() bool { return m.inMemory(keys) }
	return m.Flusher.Exclusive(ctx, mustFlush, func() error {
		if guard != nil && guard.WrittenToFiles() {
			return errWrittenSince
		}
		return m.Versions.ApplyUnlogged(func(v *version.Version) (version.Change, error) { return m.excise(v, keys) })
	})
}

// inMemory reports whether a memtable has any of the keys. Commits must be stopped.
func (m *Mover) inMemory(keys watch.KeySet) bool {
	point, err := m.Current.Pin()
	if err != nil {
		return true
	}
	defer point.Unpin()
	return watch.New(keys).WrittenInMemory(point.ReadState)
}

// excise returns the change that takes keys out of v's files.
func (m *Mover) excise(v *version.Version, keys watch.KeySet) (version.Change, error) {
	change := version.Change{Flags: manifest.FreesSpace}
	var tables []*version.Table
	for id, ranges := range keys.ByTable {
		table := v.Table(id)
		if table == nil {
			return change, m.Versions.DroppedError(id)
		}
		for _, r := range ranges {
			table = table.Excise(r.Keys)
		}
		for sst := range table.SSTs {
			if ranges.Overlap(sst.Stats.Keys) {
				change.Excised = append(change.Excised, sst.Number)
			}
		}
		table, err := table.Redefined(table.Schema.Definition)
		if err != nil {
			return change, err
		}
		tables = append(tables, table)
	}
	change.Tables = v.With(tables...)
	return change, nil
}
