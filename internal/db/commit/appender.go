package commit

import (
	"cmp"
	"errors"

	"github.com/ringstone/ringstone/internal/base/errs"
	"github.com/ringstone/ringstone/internal/db/version"
	"github.com/ringstone/ringstone/internal/format/batch"
	"github.com/ringstone/ringstone/internal/format/manifest"
	"github.com/ringstone/ringstone/memtable"
	"github.com/ringstone/ringstone/wal"
)

// Appender owns the WAL that commits are appended to, and the active memtable. Only the holder
// of the commit lock may use it; see Pipeline.Exclusive.
//
// A WAL is a series of segments, one or more for each memtable. It begins at the first commit,
// and ends at Close, when the disk is full, or when a write to it fails. Replay never passes
// from one WAL to another, so the next can begin only once every memtable has been flushed.
type Appender struct {
	config *Config
	wal    *wal.Writer        // nil until a commit needs one
	active *memtable.Memtable // empty while wal is nil; the read state holds the reference
	// syncTarget is the end, in the WAL, of the last commit that asked for a sync. That sync may
	// still be pending.
	syncTarget wal.Position
	header     []byte // scratch
}

// Empty reports whether the active memtable has no commit.
func (a *Appender) Empty() bool { return a.active.Empty() }

// makeRoomForWrite ensures that the WAL is open, and that the active memtable has room for a
// batch of the given size. It returns errNeedFlush if an immutable memtable must be flushed first.
func (a *Appender) makeRoomForWrite(size int) error {
	if versions := a.config.Versions; versions.Uncertain() {
		if err := versions.Rewrite(); err != nil {
			return err
		}
	}
	fits := a.active.Empty() || a.active.Size()+int64(size) < a.config.Throttle.MemtableLimit()
	switch {
	case a.wal != nil && fits:
		return nil
	case a.config.Current.ImmutableCount() > 0:
		return errNeedFlush
	case a.wal == nil:
		return a.beginWAL()
	}
	if err := a.Rotate(); err != nil {
		return err
	}
	if a.wal == nil {
		return errNeedFlush
	}
	return nil
}

// append adds a commit to the WAL's buffer and to the active memtable.
func (a *Appender) append(header *batch.Header, ops []byte, d wal.Durability) (appendedCommit, error) {
	a.header = header.Append(a.header[:0])
	position, err := a.wal.Append(a.header, ops)
	if err != nil {
		return appendedCommit{}, cmp.Or(a.handleWALError(err), errNeedFlush)
	}
	a.config.Versions.LastSequence.Store(header.Seq)
	a.config.Metrics.WALBytes.Add(int64(len(a.header) + len(ops)))
	a.config.DeadRanges.Invalidate(ops)

	// A commit is visible at once, unless it or an earlier one waits for a sync; see Unpublished.
	behindSync := !a.active.AllVisible()
	a.active.Apply(header, ops, a.config.Current.Peek().Version)
	if d == wal.Synced {
		a.syncTarget = position
	} else if !behindSync {
		a.active.Publish(a.active.Snapshot())
	}
	return appendedCommit{wal: a.wal, position: position, unpublished: a.Unpublished()}, nil
}

// beginWAL creates a WAL, and records its first segment in the manifest.
func (a *Appender) beginWAL() error {
	versions := a.config.Versions
	segment := versions.LastSegment.Add(1)
	log, err := wal.CreateCharged(a.config.Env, versions.Manifest, versions.Manifest.Dir, segment)
	if err != nil {
		return err
	}
	err = versions.BeginWAL(segment)
	switch {
	case err == nil:
		a.wal = log
	case errors.Is(err, manifest.ErrUncertain):
		_ = log.Close() // it holds no record
		versions.Manifest.Refund(log.Size())
	default:
		log.Discard()
	}
	return err
}

// Rotate makes the active memtable immutable, and goes on in a new segment. If the disk has no
// room for one, or the WAL has failed, the WAL ends. The memtable must not be empty.
func (a *Appender) Rotate() error {
	if err := a.Unpublished().Publish(); err != nil && !errors.Is(err, errNeedFlush) {
		return a.handleWALError(err)
	}
	err := a.wal.Rotate()
	if errors.Is(err, errs.ErrNoSpace) {
		return a.SyncAndEndWAL()
	}
	if err != nil {
		return a.handleWALError(err)
	}
	segment := a.wal.Segment()
	a.config.Versions.LastSegment.Store(segment)
	return a.SwapMemtable(&version.Immutable{WAL: a.wal, NextSegment: segment})
}

// EndWAL makes the active memtable immutable, and leaves no WAL to write to, so that writers
// wait for the flush. It does nothing if there is no WAL.
func (a *Appender) EndWAL() error {
	if a.wal == nil {
		return nil
	}
	// If the WAL has failed, its unsynced commits become visible with the flush.
	_ = a.Unpublished().Publish()
	return a.endWAL(false)
}

// SyncAndEndWAL is EndWAL, but syncs the WAL first. A table can then be dropped without a
// flush, for which the disk may have no room.
func (a *Appender) SyncAndEndWAL() error {
	synced, err := a.Sync()
	if err != nil || a.wal == nil {
		return err
	}
	return a.endWAL(synced)
}

func (a *Appender) endWAL(synced bool) error {
	immutable := &version.Immutable{WAL: a.wal, Synced: synced}
	a.wal = nil
	a.syncTarget = 0
	return a.SwapMemtable(immutable)
}

// SwapMemtable gives the active memtable to immutable, which says where its commits are logged, and
// starts a new one.
func (a *Appender) SwapMemtable(immutable *version.Immutable) error {
	next, err := memtable.New(a.config.Env, a.config.Budget, a.active.Generation+1)
	if err != nil {
		return err
	}
	a.active.StopPublishing()
	immutable.Memtable = a.active
	a.active = next
	a.config.Current.AddImmutable(immutable, next)
	next.Unref() // the read states hold it from now on
	a.config.OnRotate()
	return nil
}

// handleWALError returns err if the WAL is still sound. If the WAL has failed for good, it ends
// it and returns nil, since a flush can still make its commits durable.
func (a *Appender) handleWALError(err error) error {
	if a.wal.Err() == nil {
		return err
	}
	a.config.Logger.Error("the log has failed; writes resume once its commits are flushed", "error", a.wal.Err())
	return a.EndWAL()
}

// Sync tries to make every commit durable and visible by syncing the WAL, and reports whether
// they are. If the WAL has failed, only a flush can make them so.
func (a *Appender) Sync() (synced bool, err error) {
	err = a.sync()
	if errors.Is(err, errNeedFlush) {
		return false, nil
	}
	return err == nil, err
}

// sync makes every commit durable and visible, or returns errNeedFlush if only a flush can.
func (a *Appender) sync() error {
	if a.wal == nil {
		if newest := a.config.Current.NewestImmutable(); newest != nil && !newest.Synced {
			return errNeedFlush
		}
		return nil
	}
	if err := a.wal.Wait(a.wal.End(), wal.Synced); err != nil {
		return cmp.Or(a.handleWALError(err), errNeedFlush)
	}
	return a.Unpublished().Publish()
}
