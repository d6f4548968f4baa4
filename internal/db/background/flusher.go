package background

import (
	"context"
	"errors"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/commit"
	"github.com/ringstone/ringstone/internal/db/lifecycle"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
)

// Flusher writes immutable memtables to SSTables, oldest first, and removes their part of the
// WAL. It works on the goroutine that calls it, and is safe for concurrent use.
type Flusher struct {
	*Config
	running *lifecycle.Semaphore
	team    *compaction.Team // used by the holder of running
}

// NewFlusher returns a flusher. That of a read-only database needs no team.
func NewFlusher(config *Config, team *compaction.Team) *Flusher {
	return &Flusher{Config: config, running: config.Life.NewSemaphore(), team: team}
}

// Flush writes every commit made so far to SSTables.
func (f *Flusher) Flush(ctx context.Context) error {
	if err := f.Life.CheckWritable(ctx); err != nil {
		return err
	}
	// At most one memtable waits while another fills.
	if err := f.FlushImmutables(ctx); err != nil {
		return err
	}
	if err := f.Pipeline.Rotate(ctx); err != nil {
		return err
	}
	return f.FlushImmutables(ctx)
}

// FlushImmutables flushes the memtables that are immutable now, or waits for whoever is doing so.
func (f *Flusher) FlushImmutables(ctx context.Context) error {
	newest := f.Current.NewestImmutable()
	if newest == nil {
		return nil
	}
	if err := f.running.Acquire(ctx); err != nil {
		return err
	}
	defer f.running.Release()
	return f.flushThrough(ctx, newest)
}

// flushAndAwaitCleanup is FlushImmutables, but also waits for a flush that has been installed
// and has yet to remove its WAL.
func (f *Flusher) flushAndAwaitCleanup(ctx context.Context) error {
	if err := f.running.Acquire(ctx); err != nil {
		return err
	}
	defer f.running.Release()
	return f.flushThrough(ctx, f.Current.NewestImmutable())
}

// Exclusive calls fn with commits stopped and durable, and with no flush under way. It first
// flushes every memtable if mustFlush, called with commits stopped, returns true, or if the WAL
// cannot be synced.
func (f *Flusher) Exclusive(ctx context.Context, mustFlush func() bool, fn func() error) error {
	if err := f.running.Acquire(ctx); err != nil {
		return err
	}
	defer f.running.Release()
	return f.Pipeline.ExclusiveWrite(ctx, func(appender *commit.Appender) error {
		synced, err := appender.Sync()
		if err != nil {
			return err
		}
		if !synced || mustFlush() {
			if err := f.flushWithCommitsStopped(ctx, appender); err != nil {
				return err
			}
		}
		return fn()
	})
}

// flushWithCommitsStopped flushes every memtable. It keeps all tombstones, since installing a
// purge may need the commit lock, which the caller holds. f.running must be held.
func (f *Flusher) flushWithCommitsStopped(ctx context.Context, appender *commit.Appender) error {
	for {
		var err error
		switch oldest := f.Current.OldestImmutable(); {
		case oldest != nil:
			err = f.flushOldest(ctx, oldest, keepTombstones)
		case appender.Empty():
			return nil
		default:
			err = appender.Rotate()
		}
		if err != nil {
			return err
		}
	}
}

// Stop waits for the flush under way, and admits no other. Only Drain may follow.
func (f *Flusher) Stop() { f.running.AcquireForClose() }

// Drain flushes the immutable memtables, after Stop.
func (f *Flusher) Drain() error {
	return f.flushThrough(context.Background(), f.Current.NewestImmutable())
}

// purgeMode says whether a flush may purge tombstones.
type purgeMode bool

const (
	purgeTombstones purgeMode = false
	keepTombstones  purgeMode = true
)

// flushThrough flushes the immutable memtables up to and including newest, which may be nil.
// f.running must be held.
func (f *Flusher) flushThrough(ctx context.Context, newest *version.Immutable) error {
	for newest != nil {
		oldest := f.Current.OldestImmutable()
		if oldest == nil || oldest.Memtable.Generation > newest.Memtable.Generation {
			break
		}
		if err := f.flushOldest(ctx, oldest, purgeTombstones); err != nil {
			return err
		}
	}
	return nil
}

// flushOldest flushes the oldest immutable memtable, and removes its WAL. On a full disk it uses
// the room that was reserved as that WAL grew. f.running must be held.
func (f *Flusher) flushOldest(ctx context.Context, oldest *version.Immutable, mode purgeMode) error {
	return f.withReserveIfFull(func(flags manifest.WriteFlags) error {
		err := f.writeAndInstall(ctx, oldest, mode, flags)
		if errors.Is(err, errStaleJob) {
			err = f.writeAndInstall(ctx, oldest, keepTombstones, flags) // only a purge makes a flush stale
		}
		if err != nil {
			return err
		}
		f.removeWAL(oldest)
		return nil
	})
}

// writeAndInstall writes a memtable to a new sorted run of each table that it has rows of.
func (f *Flusher) writeAndInstall(ctx context.Context, oldest *version.Immutable, mode purgeMode, flags manifest.WriteFlags) error {
	if err := f.Versions.Manifest.CheckOwnership(); err != nil {
		return err // a new file might replace another database's of the same name
	}
	point, err := f.Current.Pin()
	if err != nil {
		return err
	}
	defer point.Unpin()
	defer f.Throttle.TimeFlush(oldest.Memtable.Size())()
	start := time.Now()
	outputs, err := f.write(ctx, point, oldest.Memtable, mode)
	if err != nil {
		for _, o := range outputs {
			f.Versions.Folder.Discard(o.edit.Files)
		}
		return err
	}
	f.lastFlushHurried.Store(f.Hurried != nil && f.Hurried())
	f.Watches.NoteFlush(point.Version, oldest.Memtable)
	if err := f.validateAndInstall(point.Version, outputs, version.Change{Flushed: oldest, Flags: flags}); err != nil {
		return err
	}
	var written int64
	for _, o := range outputs {
		size := totalSize(o.edit.Files)
		f.Metrics.Table(o.schema.ID).Flushed.Add(size)
		written += size
	}
	f.Metrics.SSTableBytes.Add(written)
	f.Metrics.FlushedBytes.Add(written)
	f.Logger.Info("flushed", "memory", oldest.Memtable.Size(), "tables", len(outputs), "written", written, "took", time.Since(start))
	return nil
}

// write writes the files of a flush. It returns those that it has written even after an error.
func (f *Flusher) write(ctx context.Context, point version.ReadPoint, m *memtable.Memtable, mode purgeMode) (outputs []output, err error) {
	now := f.Clock.PurgeTime()
	var jobs []compaction.Job
	var parts []int // how many of jobs are those of each output
	for _, table := range point.Tables {
		job := compaction.Job{
			Inputs:         version.Sources{Schema: table.Schema},
			Keys:           row.Everything,
			Now:            now,
			KeepTombstones: mode == keepTombstones,
			Hurried:        f.Hurried,
		}
		job.Inputs.Add(m.Snapshot())
		if len(job.Inputs.Memtables) == 0 {
			continue
		}
		point.Sources(table.Schema.ID, &job.Others)
		job.Others.Memtables = job.Others.Memtables[:len(job.Others.Memtables)-1] // less the one being flushed

		split := f.team.SplitFlush(job)
		jobs = append(jobs, split...)
		parts = append(parts, len(split))
		outputs = append(outputs, output{schema: table.Schema, edit: version.Edit{Into: f.Versions.NewFileNumber()}})
	}
	written, err := f.team.RunAll(ctx, jobs)
	for i, n := range parts {
		run := compaction.Joined(written[:n])
		outputs[i].edit.Files = run.Files
		outputs[i].edit.Purged = run.Purged
		written = written[n:]
	}
	return outputs, err
}

// removeWAL removes the WAL segments that a flush has made obsolete.
func (f *Flusher) removeWAL(flushed *version.Immutable) {
	switch {
	case flushed.WAL == nil: // recovery found the segments
		for _, path := range flushed.Segments {
			f.Versions.Folder.Delete(path)
		}
	case flushed.NextSegment == 0: // the WAL ended with this memtable
		flushed.WAL.Discard()
	default:
		if err := flushed.WAL.Retire(flushed.NextSegment); err != nil {
			f.Logger.Warn("cannot remove a log that is no longer used", "error", err)
		}
	}
	if flushed.Reserved > 0 {
		f.Versions.Manifest.Refund(flushed.Reserved)
	}
}

func totalSize(files []*version.File) (size int64) {
	for _, f := range files {
		size += f.Size
	}
	return size
}
