package background

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Reclaimer gives back room on a disk that is full, where the ordinary background work would
// itself fail for want of it. It is safe for concurrent use.
type Reclaimer struct {
	*Config
	Flusher   *Flusher
	Compactor *Compactor
	Scheduler *Scheduler
}

// withReserveIfFull does work that frees more room than it takes. If that finds the disk full,
// it is done again after shrinking the RESERVE file, which holds disk space for just this.
func (c *Config) withReserveIfFull(work func(manifest.WriteFlags) error) error {
	err := work(0)
	if !errors.Is(err, errs.ErrNoSpace) {
		return err
	}
	return c.Versions.Manifest.UseReserve(func() error { return work(manifest.FreesSpace) })
}

// FreeWAL flushes every commit. That gives back the WAL's room, and what was reserved for it,
// less what the rows that are still wanted take in SSTables.
func (r *Reclaimer) FreeWAL(ctx context.Context) error {
	r.Versions.Manifest.NoteFull()
	// A compaction under way may hold dropped files, and would take the reserve's room.
	resume, err := r.Scheduler.pauseCompaction(ctx)
	if err != nil {
		return err
	}
	defer resume()
	err = r.Pipeline.ExclusiveWrite(ctx, func(appender *commit.Appender) error {
		if appender.Empty() {
			return nil
		}
		return appender.SyncAndEndWAL()
	})
	if err != nil {
		return err
	}
	return r.Flusher.flushAndAwaitCleanup(ctx)
}

// AfterTableDrop gives back the room of the rows that were truncated or dropped, if the disk is
// full. Otherwise background work does so in its own time. The drop stands in any case.
func (r *Reclaimer) AfterTableDrop(ctx context.Context) {
	if r.Versions.Manifest.WasFull() {
		r.warn(r.FreeWAL(ctx))
	}
}

// AfterRangeDrop is AfterTableDrop for a drop that may have left files partly in use.
func (r *Reclaimer) AfterRangeDrop(ctx context.Context) {
	if !r.Versions.Manifest.WasFull() {
		return
	}
	err := r.FreeWAL(ctx)
	if err == nil {
		err = r.Compactor.rewriteExcised(ctx)
	}
	if err == nil {
		err = r.Compactor.evictGarbage(ctx)
	}
	r.warn(err)
}

func (r *Reclaimer) warn(err error) {
	if err != nil && !r.Life.Closing() {
		r.Logger.Warn("cannot yet free all the room of the dropped rows", "error", err)
	}
}

// excisedFile is a file that a drop has left partly in use.
type excisedFile struct {
	table  uint32
	number uint64
	size   int64
}

// listExcised returns the files that drops have left partly in use, from small to large.
func (c *Compactor) listExcised() (files []excisedFile) {
	excised := c.Versions.ExcisedFiles()
	state := c.Current.Peek()
	if state == nil {
		return nil
	}
	for _, t := range state.Tables {
		for sst := range t.SSTs {
			if excised[sst.Number] {
				files = append(files, excisedFile{table: t.Schema.ID, number: sst.Number, size: sst.Size})
			}
		}
	}
	slices.SortStableFunc(files, func(a, b excisedFile) int { return cmp.Compare(a.size, b.size) })
	return files
}

// rewriteExcised rewrites what drops have left in use of each file. The smallest goes first,
// since each makes room for the next.
func (c *Compactor) rewriteExcised(ctx context.Context) error {
	files := c.listExcised()
	if len(files) == 0 {
		return nil
	}
	if err := c.running.Acquire(ctx); err != nil {
		return err
	}
	defer c.running.Release()
	ctx, cancel := c.Life.UntilClose(ctx)
	defer cancel()

	for _, file := range files {
		pick := func(t *version.Table, _ compaction.Conditions) (compaction.Plan, bool) {
			return compaction.PickExcised(t, map[uint64]bool{file.number: true})
		}
		if err := c.stepWithReserve(ctx, file.table, pick); err != nil {
			return err
		}
	}
	return nil
}

// evictGarbage evicts the value files that an idle database would.
func (c *Compactor) evictGarbage(ctx context.Context) error {
	state := c.Current.Peek()
	hasValueFiles := func(t *version.Table) bool { return len(t.ValueFiles) > 0 }
	if state == nil || !slices.ContainsFunc(state.Tables, hasValueFiles) {
		return nil
	}
	if err := c.running.Acquire(ctx); err != nil {
		return err
	}
	defer c.running.Release()
	ctx, cancel := c.Life.UntilClose(ctx)
	defer cancel()

	pick := func(t *version.Table, conditions compaction.Conditions) (compaction.Plan, bool) {
		conditions.Idle = true
		return c.Policy.PickGarbage(t, conditions)
	}
	for _, t := range state.Tables {
		if err := c.stepWithReserve(ctx, t.Schema.ID, pick); err != nil {
			return err
		}
	}
	return nil
}

// stepWithReserve takes steps in a table for as long as pick finds any. c.running must be held.
func (c *Compactor) stepWithReserve(ctx context.Context, table uint32, pick picker) error {
	for found := true; found; {
		err := c.withReserveIfFull(func(manifest.WriteFlags) (err error) {
			_, found, err = c.stepTable(ctx, table, pick)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
