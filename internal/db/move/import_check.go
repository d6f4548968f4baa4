package move

import (
	"context"
	"fmt"
	"slices"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/base/purged"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/clock"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/ingest"
	"github.com/ringstone/ringstone/internal/db/read"
	"github.com/ringstone/ringstone/internal/db/version"
)

// Compaction purges a tombstone once nothing in its own database is left for it to hide. But the
// other side of an import may still have the deleted row, and the merge would bring it back. So each
// table records the tokens and timestamps of its purges (package purged), a parcel carries that
// record, and this file refuses an import in which a purged tombstone might be missed.

// keepTombstones gives a grace period to the tables that purge a lot, as the import itself
// would. Their record of purges is coarse, so any purge while the parcel is on its way would
// stop the import.
func (im *importer) keepTombstones(ctx context.Context) error {
	v, err := im.Current.Version()
	if err != nil {
		return err
	}
	coarse := func(interval purged.Interval) bool { return !interval.Exact() }
	for _, arriving := range im.label.Tables {
		t := v.Named(arriving.Schema.Name)
		if t == nil || t.Schema.UserTimestamps || !slices.ContainsFunc(t.Purged.Map, coarse) {
			continue
		}
		if err := im.Catalog.EnableUserTimestamps(ctx, t.Schema.ID); err != nil {
			return err
		}
	}
	return nil
}

// checkPurges fails if the import may leave a row visible that one side has deleted. It returns
// the tables that it judged by.
func (im *importer) checkPurges(ctx context.Context, files *ingest.Files) (*version.Version, error) {
	point, err := im.Current.Pin()
	if err != nil {
		return nil, err
	}
	defer point.Unpin()
	expiring := slices.ContainsFunc(files.All(), func(f *version.File) bool { return f.Stats.Expiring })
	if expiring && im.Clock.Now().HidesEarly() {
		return nil, fmt.Errorf("%w: the clock has stepped forward and back, and would hide the parcel's rows that have a TTL; "+
			"call ResetClock first", errs.ErrTimestamp)
	}
	for i, target := range im.targets {
		id := target.converter.To.ID
		check := purgeCheck{area: im.label.Keys(), now: im.Clock.Now()}
		if !point.Sources(id, &check.here) {
			continue
		}
		check.arriving = ingest.SourcesOf(check.here.Schema, files.Runs(id))
		record := point.Table(id).Purged
		err := check.deletedHere(ctx, record.Map, im.label.Now)
		if err == nil && record.Imported {
			err = check.deletedThere(ctx, im.label.Tables[i].Purged, record.ImportedUpTo)
		}
		if err != nil {
			return nil, fmt.Errorf("table %.100q: %w", check.here.Schema.Name, err)
		}
	}
	return point.Version, nil
}

// purgedSince reports whether a target has purged more than it had in an earlier version.
func (im *importer) purgedSince(earlier, latest *version.Version) bool {
	return slices.ContainsFunc(im.targets, func(t target) bool {
		before := earlier.Table(t.converter.To.ID)
		after := latest.Table(t.converter.To.ID)
		if before == nil || after == nil {
			return false
		}
		return !slices.Equal(before.Purged.Map, after.Purged.Map) || before.Purged.Imported != after.Purged.Imported
	})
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
	for _, interval := range purges {
		// A coarse interval has grown over tokens that were never this database's, as those of a
		// range that it now takes over. It counts only against a parcel that is older.
		if !interval.Exact() && interval.Time < exportedAt {
			continue
		}
		found, err := c.mayRevive(ctx, &c.here, interval)
		if err != nil {
			return err
		}
		if found {
			return fmt.Errorf("%w: the parcel may bring back a row that was deleted here up to %s, and has been purged; "+
				"export it again if it is older than that, or allow this with "+commit.ForgetHint, errs.ErrTimestamp, clock.Format(interval.Time))
		}
	}
	return nil
}

// deletedThere fails if the table has a row from an earlier parcel that the exporter may
// since have deleted.
func (c *purgeCheck) deletedThere(ctx context.Context, purges purged.Map, importedUpTo int64) error {
	for _, interval := range purges {
		interval.Time = min(interval.Time, importedUpTo)
		found, err := c.mayRevive(ctx, &c.arriving, interval)
		if err != nil {
			return err
		}
		if found {
			return fmt.Errorf("%w: a row here may have come from an earlier parcel, and since have been deleted and purged at its source; "+
				"drop the range here first, or keep such rows with "+commit.ForgetHint, errs.ErrTimestamp)
		}
	}
	return nil
}

// mayRevive reports whether the import would show a value, of those that an interval may have
// deleted, which one side lacks.
func (c *purgeCheck) mayRevive(ctx context.Context, side *version.Sources, interval purged.Interval) (bool, error) {
	both := c.here
	both.Runs = slices.Concat(c.here.Runs, c.arriving.Runs)
	both.RangeTombstones = true
	for _, keys := range c.area {
		keys = keys.Intersect(interval.Keys())
		if found, err := c.comparer.HasValueOutside(ctx, &both, side, keys, interval.Time, c.now); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
