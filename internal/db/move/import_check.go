package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/base/schema"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/parcel"
)

// A parcel and a table merge rightly only while each still has the tombstones that the
// other's rows need. This file refuses an import in which a purged one might be missed.

// keepTombstones makes the tables that purge a lot keep their tombstones from now on, as
// they would after the import. Where many have been purged it is not known just which, so
// any purged while the parcel was on its way would stop the import.
func (s *Store) keepTombstones(ctx context.Context, label *parcel.Label) error {
	v, err := s.Tables()
	if err != nil {
		return err
	}
	for _, arriving := range label.Tables {
		t := v.Named(arriving.Schema.Name)
		if t == nil || t.Schema.UserTimestamps || !slices.ContainsFunc(t.Purged.Map, func(s purged.Interval) bool { return !s.Exact() }) {
			continue
		}
		if err := s.markStamped(ctx, t.Schema.ID); err != nil {
			return err
		}
	}
	return nil
}

// checkPurges fails if the import may leave a row visible that one side has deleted. It
// returns the tables that it judged by.
func (im *importer) checkPurges(ctx context.Context) (*version.Version, error) {
	m, err := im.store.Pin()
	if err != nil {
		return nil, err
	}
	defer m.Unpin()
	expiring := slices.ContainsFunc(im.files(), func(f *version.File) bool { return f.Stats.Expiring })
	if expiring && im.store.clock.Now().HidesEarly() {
		return nil, fmt.Errorf("%w: the clock has stepped forward and back, and would hide the parcel's rows that have a TTL; call ResetClock first", errs.ErrTimestamp)
	}
	for i, a := range im.arrivals {
		var here version.Sources
		if !m.Sources(a.fit.To.ID, &here) {
			continue
		}
		c := purgeCheck{area: im.label.Keys(), now: im.store.clock.Now(), here: here, arriving: a.sources(here.Schema)}
		record := m.Table(a.fit.To.ID).Purged
		err := c.deletedHere(ctx, record.Map, im.label.Now)
		if err == nil && record.Imported {
			err = c.deletedThere(ctx, im.label.Tables[i].Purged, record.ImportedUpTo)
		}
		if err != nil {
			return nil, fmt.Errorf("table %.100q: %w", here.Schema.Name, err)
		}
	}
	return m.Version, nil
}

// purgedSince reports whether a table of the import has purged more than it had in an
// earlier version.
func (im *importer) purgedSince(earlier, now *version.Version) bool {
	return slices.ContainsFunc(im.arrivals, func(a arrival) bool {
		before := earlier.Table(a.fit.To.ID)
		after := now.Table(a.fit.To.ID)
		return before != nil && after != nil && (!slices.Equal(before.Purged.Map, after.Purged.Map) || before.Purged.Imported != after.Purged.Imported)
	})
}

// sources returns the files that have been written for a table.
func (a arrival) sources(t *schema.Table) version.Sources {
	table := version.NewTable(t, nil)
	if a.loader != nil {
		for i, files := range a.loader.Runs {
			table = table.Edited(version.Edit{Into: uint64(i + 1), Files: files})
		}
	}
	return version.Sources{Schema: t, Runs: table.Runs, RangeTombstones: true}
}

// purgeCheck compares one table with what a parcel has for it.
type purgeCheck struct {
	area           []row.Range
	now            row.Now
	here, arriving version.Sources
	comparer       read.Comparer
}

// deletedHere fails if the parcel has a row that the table may have deleted.
func (c *purgeCheck) deletedHere(ctx context.Context, purges purged.Map, exportedAt int64) error {
	for _, s := range purges {
		// A wide stretch has grown over tokens that were never this database's, as those of a
		// range that it now takes over. It counts only against a parcel that is older.
		if !s.Exact() && s.Time < exportedAt {
			continue
		}
		found, err := c.hasStray(ctx, &c.here, s)
		if err != nil {
			return err
		}
		if found {
			return fmt.Errorf("%w: the parcel may bring back a row that was deleted here up to %s, and has been purged; "+
				"export it again if it is older than that, or allow this with "+forgetHint, errs.ErrTimestamp, spellTime(s.Time))
		}
	}
	return nil
}

// deletedThere fails if the table has a row from an earlier parcel that the exporter may
// since have deleted.
func (c *purgeCheck) deletedThere(ctx context.Context, purges purged.Map, importedUpTo int64) error {
	for _, s := range purges {
		s.Time = min(s.Time, importedUpTo)
		found, err := c.hasStray(ctx, &c.arriving, s)
		if err != nil {
			return err
		}
		if found {
			return fmt.Errorf("%w: a row here may have come from an earlier parcel, and since have been deleted and purged at its source; "+
				"drop the range here first, or keep such rows with "+forgetHint, errs.ErrTimestamp)
		}
	}
	return nil
}

// hasStray reports whether the import would show a value, of those that a stretch may have
// deleted, which one side lacks.
func (c *purgeCheck) hasStray(ctx context.Context, side *version.Sources, s purged.Interval) (bool, error) {
	both := c.here
	both.Runs = slices.Concat(c.here.Runs, c.arriving.Runs)
	both.RangeTombstones = true
	for _, keys := range c.area {
		keys = keys.Intersect(s.Keys())
		if found, err := c.comparer.HasStray(ctx, &both, side, keys, s.Time, c.now); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
