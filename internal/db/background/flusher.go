package store

import (
	"context"
	"errors"
	"time"

	"github.com/ringstone/ringstone/compaction"
	"github.com/ringstone/ringstone/internal/base/row"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/manifest"
)

// Flush writes every commit made so far to files, and removes its log.
func (s *Store) Flush(ctx context.Context) error {
	if err := s.checkWritable(ctx); err != nil {
		return err
	}
	// At most one memtable waits while another fills.
	if err := s.flushFrozen(ctx); err != nil {
		return err
	}
	if err := s.Freeze(ctx); err != nil {
		return err
	}
	return s.flushFrozen(ctx)
}

// Freeze hands the active memtable to the flusher, unless it is empty.
func (s *Store) Freeze(ctx context.Context) error {
	if err := s.commitMu.LockContext(ctx); err != nil {
		return err
	}
	defer s.commitMu.Unlock()
	if err := s.checkWritable(ctx); err != nil || s.active.Empty() {
		return err
	}
	return s.freeze()
}

// flushFrozen flushes the memtables that are frozen now.
func (s *Store) flushFrozen(ctx context.Context) error {
	newest := s.frozenAt(-1)
	if newest == nil {
		return nil
	}
	if err := s.acquire(ctx, s.flushing); err != nil {
		return err
	}
	defer func() { <-s.flushing }()
	return s.flushThrough(ctx, newest)
}

// frozenAt returns the oldest frozen memtable for 0 and the newest for -1, or nil.
func (s *Store) frozenAt(i int) *frozen {
	s.viewMu.Lock()
	defer s.viewMu.Unlock()
	if len(s.frozen) == 0 {
		return nil
	}
	return s.frozen[(i+len(s.frozen))%len(s.frozen)]
}

// flushThrough flushes the frozen memtables up to and with newest. The caller has the
// flushing token.
func (s *Store) flushThrough(ctx context.Context, newest *frozen) error {
	for {
		f := s.frozenAt(0)
		if f == nil || f.memtable.Generation > newest.memtable.Generation {
			return nil
		}
		if err := s.flushOldest(ctx, f, false); err != nil {
			return err
		}
	}
}

// flushOldest flushes f, the oldest frozen memtable, and removes its log. On a full disk it
// uses the room that was reserved as that log grew. The caller has the flushing token.
func (s *Store) flushOldest(ctx context.Context, f *frozen, keepTombstones bool) error {
	attempt := func(need manifest.Need) error {
		err := s.flush(ctx, f, keepTombstones, need)
		if errors.Is(err, errOvertaken) {
			err = s.flush(ctx, f, true, need) // with no purge it cannot be overtaken again
		}
		if err == nil {
			s.dropLog(f)
		}
		return err
	}
	return s.withReserveIfFull(attempt)
}

// flush writes f, the oldest frozen memtable, to a new run of each table. The caller has
// the flushing token.
func (s *Store) flush(ctx context.Context, f *frozen, keepTombstones bool, need manifest.Need) error {
	if err := s.manifest.CheckOwn(); err != nil {
		return err // a new file might replace one of the same name
	}
	m, err := s.Pin()
	if err != nil {
		return err
	}
	defer m.Unpin()
	start := time.Now()
	now := s.clock.Trusted()
	var outcomes []outcome
	for _, t := range m.Tables {
		job := compaction.Job{Inputs: version.Sources{Schema: t.Schema}, Keys: row.Everything, Now: now, KeepTombstones: keepTombstones}
		job.Inputs.Add(f.memtable.Snapshot())
		if len(job.Inputs.Memory) == 0 {
			continue
		}
		m.Sources(t.Schema.ID, &job.Others)
		job.Others.Memory = job.Others.Memory[:len(job.Others.Memory)-1] // less the one being flushed
		o := outcome{schema: t.Schema, edit: version.Edit{Into: s.lastFile.Add(1)}}
		o.edit.Files, o.edit.Purged, err = s.flusher.RunAll(ctx, job)
		outcomes = append(outcomes, o)
		if err != nil {
			s.discard(filesOf(outcomes), false)
			return err
		}
	}
	s.watches.noteFlush(m, f.memtable)
	c := change{flushed: true, need: need, count: func(c *manifest.Counters) { c.Log = f.resume }}
	if err := s.conclude(m, outcomes, c); err != nil {
		return err
	}
	var written int64
	for _, o := range outcomes {
		written += sizeOf(o.edit.Files)
		s.Usage(o.schema.ID).Flushed.Add(sizeOf(o.edit.Files))
	}
	s.counters.filed.Add(written)
	s.counters.flushed.Add(written)
	s.logger.Info("flushed", "memory", f.memtable.Size(), "tables", len(outcomes), "written", written, "took", time.Since(start))
	return nil
}

// dropLog removes the part of the log that a flush has made needless.
func (s *Store) dropLog(f *frozen) {
	for _, path := range f.segments {
		s.remove(path)
	}
	switch {
	case f.log == nil:
		s.manifest.Refund(f.segmentsSize)
	case f.resume == 0:
		f.log.Discard()
	default:
		if err := f.log.Retire(f.resume); err != nil {
			s.logger.Warn("cannot remove a log that is no longer used", "error", err)
		}
	}
}

func filesOf(outcomes []outcome) (files []*version.File) {
	for _, o := range outcomes {
		files = append(files, o.edit.Files...)
	}
	return files
}

func sizeOf(files []*version.File) (n int64) {
	for _, f := range files {
		n += f.Size
	}
	return n
}
