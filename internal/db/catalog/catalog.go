// Package catalog creates, alters, renames, truncates and drops tables, and keeps the named types.
//
// These changes are in the manifest alone, and in no WAL. Each is written with commits stopped
// and the WAL synced, which gives it a place in the order of commits that recovery keeps.
// Start with Catalog.Change.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/background"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/metrics"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Config is what a Catalog works with.
type Config struct {
	Metrics    *metrics.Counters
	Timestamps *clock.Timestamps
	Versions   *version.Set
	Pipeline   *commit.Pipeline
	Idle       *background.IdleMonitor
	Reclaimer  *background.Reclaimer
}

// Catalog changes a database's tables. It has no state of its own, and is safe for concurrent use.
type Catalog struct{ Config }

// Change makes a change that is in no WAL, at one place in the order of commits. decide is
// called with commits stopped and synced, and must not call the version.Set's locking methods.
func (c *Catalog) Change(ctx context.Context, decide func(*version.Version) (version.Change, error)) error {
	return c.Pipeline.ExclusiveSynced(ctx, func() error { return c.Versions.ApplyUnlogged(decide) })
}

// Create makes a table, and assigns its id and those of its columns. The id is never given out again.
func (c *Catalog) Create(ctx context.Context, d schema.Definition) error {
	columns := d.Columns
	d.Columns = nil
	// This is Change, except that NextTableID locks the version.Set, and so cannot be called by decide.
	return c.Pipeline.ExclusiveSynced(ctx, func() error {
		d.ID = c.Versions.NextTableID()
		d.CreatedSeq = c.Versions.LastSequence.Load()
		return c.Versions.ApplyUnlogged(func(v *version.Version) (version.Change, error) {
			if v.Named(d.Name) != nil {
				return version.Change{}, fmt.Errorf("table %.100q: %w", d.Name, errs.ErrTableExists)
			}
			table, err := schema.New(d.With(columns...))
			return version.Change{Created: table}, err
		})
	})
}

// Alter replaces a table's definition with what edit makes of it.
func (c *Catalog) Alter(ctx context.Context, id uint32, edit func(schema.Definition) (schema.Definition, error)) error {
	return c.replace(ctx, []uint32{id}, 0, func(t *version.Table) (*version.Table, error) {
		d, err := edit(t.Schema.Definition)
		if err != nil {
			return nil, err
		}
		return t.Redefined(d)
	})
}

// Rename gives each table whose name is a key of names the name that it maps to, with one manifest.
func (c *Catalog) Rename(ctx context.Context, names map[string]string) error {
	return c.Change(ctx, func(v *version.Version) (version.Change, error) {
		var renamed []*version.Table
		given := map[string]bool{}
		for _, from := range slices.Sorted(maps.Keys(names)) {
			table := v.Named(from)
			if table == nil {
				return version.Change{}, version.NoTable(from)
			}
			to := names[from]
			_, vacated := names[to]
			if given[to] || v.Named(to) != nil && !vacated {
				return version.Change{}, fmt.Errorf("cannot rename table %.100q to %.100q: %w", from, to, errs.ErrTableExists)
			}
			given[to] = true
			d := table.Schema.Definition
			d.Name = to
			table, err := table.Redefined(d)
			if err != nil {
				return version.Change{}, fmt.Errorf("cannot rename table %.100q: %w", from, err)
			}
			renamed = append(renamed, table)
		}
		return version.Change{Tables: v.With(renamed...)}, nil
	})
}

// EnableUserTimestamps records that a table takes timestamps that the user chooses, and must come
// before the first such write. Those can be older than a delete, so from now on the table keeps its
// tombstones for a grace period. The error is never ErrOutcomeUnknown.
func (c *Catalog) EnableUserTimestamps(ctx context.Context, id uint32) error {
	err := c.Alter(ctx, id, func(d schema.Definition) (schema.Definition, error) {
		d.UserTimestamps = true
		return d, nil
	})
	if unknown, ok := errors.AsType[errs.UnknownOutcome](err); ok {
		return unknown.Cause // the caller's own write has certainly not happened
	}
	return err
}

// Truncate removes a table's rows, and writes no tombstone. Its SSTables leave the manifest. Its
// rows in the memtables and the WAL, which all tables share, stay there but are ignored: the
// schema's CreatedSeq is raised to the last sequence number, and only later commits count.
func (c *Catalog) Truncate(ctx context.Context, id uint32) error {
	defer c.Idle.NoteDrop()
	err := c.replace(ctx, []uint32{id}, manifest.FreesSpace, func(t *version.Table) (*version.Table, error) {
		d := t.Schema.Definition
		d.CreatedSeq = c.Versions.LastSequence.Load()
		return new(version.Table).Redefined(d)
	})
	if err != nil {
		return err
	}
	c.Reclaimer.AfterTableDrop(ctx)
	return nil
}

// Drop removes the given tables with one manifest, so either all of them go or none does.
func (c *Catalog) Drop(ctx context.Context, ids []uint32) error {
	defer c.Idle.NoteDrop()
	err := c.Change(ctx, func(v *version.Version) (version.Change, error) {
		for _, id := range ids {
			table := v.Schema(id)
			if table == nil {
				return version.Change{}, c.Versions.DroppedError(id)
			}
			c.Versions.NoteDropped(table)
		}
		dropped := func(t *version.Table) bool { return slices.Contains(ids, t.Schema.ID) }
		return version.Change{Tables: slices.DeleteFunc(slices.Clone(v.Tables), dropped), Flags: manifest.FreesSpace}, nil
	})
	if err != nil {
		return err
	}
	for _, id := range ids {
		c.Metrics.ForgetTable(id)
		c.Timestamps.Forget(id)
	}
	c.Reclaimer.AfterTableDrop(ctx)
	return nil
}

// ForgetPurges makes some tables forget which tombstones they have purged, so that they no
// longer refuse the back-dated writes that those would have hidden.
func (c *Catalog) ForgetPurges(ctx context.Context, ids []uint32) error {
	return c.replace(ctx, ids, 0, func(t *version.Table) (*version.Table, error) {
		return t.With(t.Schema, purged.Record{}), nil
	})
}

// replace replaces each of some tables with what edit makes of it, in one change.
func (c *Catalog) replace(
	ctx context.Context, ids []uint32, flags manifest.WriteFlags, edit func(*version.Table) (*version.Table, error),
) error {
	return c.Change(ctx, func(v *version.Version) (version.Change, error) {
		var edited []*version.Table
		for _, id := range ids {
			table := v.Table(id)
			if table == nil {
				return version.Change{}, c.Versions.DroppedError(id)
			}
			table, err := edit(table)
			if err != nil {
				return version.Change{}, err
			}
			edited = append(edited, table)
		}
		return version.Change{Tables: v.With(edited...), Flags: flags}, nil
	})
}
