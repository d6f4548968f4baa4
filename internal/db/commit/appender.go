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
	// syncedCommit is that commit's number in the active memtable, or zero if it is not there.
	syncedCommit uint32
	// Packing has saved some bytes of the active memtable's WAL, and room is reserved for at least those.
	saved, reserved int64

	header []byte // scratch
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
	fits := a.active.Empty() || a.active.ExpectedSize()+int64(size) < a.config.Throttle.MemtableLimit()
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

// append adds a commit to the WAL's buffer, and begins it in the active memtable. packed is
// b.Packed.
func (a *Appender) append(c *appendedCommit, header *batch.Header, b *batch.Batch, packed []byte, d wal.Durability) error {
	logged := b.Bytes()
	if packed != nil {
		if err := a.reserveForFlush(len(logged) - len(packed)); err != nil {
			return err
		}
		logged = packed
		header.Packed = true
	}
	a.header = header.Append(a.header[:0])
	position, err := a.wal.Append(a.header, logged)
	if err != nil {
		return cmp.Or(a.handleWALError(err), errNeedFlush)
	}
	a.config.Versions.LastSequence.Store(header.Seq)
	a.config.Metrics.WALBytes.Add(int64(len(a.header) + len(logged)))
	a.config.DeadRanges.Invalidate(b.Bytes())

	c.rows = a.active.Begin(header, b.Contents(), a.config.Current.Peek().Version)
	if d == wal.Synced {
		a.syncTarget = position
		a.syncedCommit = a.active.LastBegun()
	}
	c.position = position
	c.syncedCommit = a.syncedCommit
	c.unpublished = Unpublished{memtable: a.active, wal: a.wal, syncTarget: a.syncTarget}
	return nil
}

// reserveForFlush reserves disk for the n bytes that packing has saved. The WAL reserves as much room for
// its flush as it takes itself, which covers only rows that are not packed.
func (a *Appender) reserveForFlush(n int) error {
	const minStep, maxStep = 64 << 10, 4 << 20
	need := a.saved + int64(n) - a.reserved
	if need > 0 {
		step := max(need, min(max(a.reserved, minStep), maxStep))
		err := a.config.Versions.Manifest.Charge(step)
		if errors.Is(err, errs.ErrNoSpace) && step > need {
			step = need
			err = a.config.Versions.Manifest.Charge(step)
		}
		if err != nil {
			return err
		}
		a.reserved += step
	}
	a.saved += int64(n)
	a.config.Metrics.PackingSaved.Add(int64(n))
	return nil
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
	a.active.Drain()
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
	a.active.Drain()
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
	immutable.Reserved += a.reserved
	a.active = next
	a.syncedCommit = 0
	a.saved = 0
	a.reserved = 0
	a.config.Current.AddImmutable(immutable, next)
	next.Unref() // the read states hold it from now on
	a.config.OnRotate()
	return nil
}

// Follow is version.Set.Follow, and makes the memtable the active one.
func (a *Appender) Follow(counters manifest.Counters, v *version.Version, active *memtable.Memtable) {
	a.active = active
	a.config.Versions.Follow(counters, v, active)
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
